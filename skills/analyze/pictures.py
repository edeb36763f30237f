"""The figures of an analysis: effects, the data, residuals and the fitted surface."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from labtrio.formats.figures import BLUE, GREY, RED, render
from labtrio.formats.page import Picture
from labtrio.formats.plots import Panel, against, panels, short, thinned
from labtrio.skills.analyze import Input, prepared
from labtrio.skills.analyze.results import Optimum, Output
from labtrio.stats.anova import Fit
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.summary import group_labels

_MOST_TERMS = 25


def pictures(request: Input, result: Output) -> dict[str, Picture]:
    """By name: `data`, and where they apply `effects`, `residuals` and `surface`."""
    runs = prepared(request)[1]
    layout, y = runs.layout, runs.y
    drawings = []
    for column in (layout.columns[name] for name in (*layout.factors, *layout.nuisance)):
        labels = group_labels(column)
        if labels or not column.categorical:
            drawings.append(
                against(column.name, column.codes if labels else column.values, labels, result.response, y)
            )
    found = (
        [panels("data", f"{result.response} against each column, unadjusted.", drawings)] if drawings else []
    )
    if any(term.effect for term in result.terms.values() if term.role == "factor"):
        found.append(_effects(result))
    if result.residual_sd:
        fit = Fit(Model.named(layout, result.model), y)
        versus = against("fitted", y - fit.residuals, None, "residual", fit.residuals)
        caption = (
            "Least-squares residuals: a level band on the left and a straight line on the right are good."
        )
        found.append(panels("residuals", caption, [versus, partial(_normal_plot, fit.residuals)]))
        if result.optimum and len(result.optimum.settings) > 1:
            caption = "The fitted surface with other factors at their middle, the runs, and the flat point."
            found.append(panels("surface", caption, _contours(fit, result.optimum)))
    return {picture.name: picture for picture in found}


def _effects(result: Output) -> Picture:
    effects = [(name, t.effect) for name, t in result.terms.items() if t.role == "factor" and t.effect]
    shown = sorted(effects, key=lambda each: abs(each[1].value))[-_MOST_TERMS:]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        axes.axvline(0, color=GREY, linewidth=0.8)
        for place, (_, effect) in enumerate(shown):
            colour = BLUE if effect.low * effect.high > 0 else GREY
            axes.plot([effect.low, effect.high], [place, place], color=colour)
            axes.plot(effect.value, place, "o", color=colour)
        axes.set_yticks(range(len(shown)), [short(name) for name, _ in shown])
        axes.set(xlabel=f"effect on {short(result.response)}", ylim=(-0.6, len(shown) - 0.4))

    which = f"The {_MOST_TERMS} largest effects" if len(effects) > _MOST_TERMS else "Effects"
    return Picture("effects", render(draw, 7, 0.9 + 0.26 * len(shown)), f"{which} with their 95% intervals.")


def _normal_plot(residuals: Array, axes: Axes) -> None:
    shown = thinned(len(residuals))
    expected = ndtri((shown + 0.625) / (len(residuals) + 0.25))
    axes.axline((0, 0), slope=float(residuals.std()), color=GREY, linewidth=0.8)
    axes.plot(expected, np.sort(residuals)[shown], "o", markersize=3.5, alpha=0.6, markeredgewidth=0)
    axes.set(xlabel="normal quantile", ylabel="residual")


def _contours(fit: Fit, optimum: Optimum) -> list[Panel]:
    layout: Layout = fit.model.layout
    names = list(optimum.settings)
    slope = {
        term: fit.coefficients[span.start] for term, span in fit.model.spans.items() if span.stop > span.start
    }
    steps = np.linspace(-1, 1, 31)
    u, v = np.meshgrid(steps, steps)
    average = fit.model.total.products[0] / layout.n
    spans = [fit.model.spans[term] for term in fit.model.factor_terms]
    centre = fit.y.mean() - sum(average[span] @ fit.coefficients[span] for span in spans)

    def draw(one: str, other: str, axes: Axes) -> None:
        x, y = layout.columns[one], layout.columns[other]
        parts = {(one,): u, (other,): v, (one, other): u * v, (one, one): u**2, (other, other): v**2}
        heights = centre + sum(slope[term] * part for term, part in parts.items())
        lines = axes.contour(
            x.middle + x.half_range * u, y.middle + y.half_range * v, heights, cmap="viridis"
        )
        axes.clabel(lines, fontsize=7)
        shown = thinned(layout.n)
        axes.plot(x.values[shown], y.values[shown], ".", color=GREY, clip_on=False)
        if not optimum.outside_data:
            axes.plot(optimum.settings[one].value, optimum.settings[other].value, "X", color=RED)
        axes.set(xlabel=short(one), ylabel=short(other))

    return [partial(draw, one, other) for index, one in enumerate(names) for other in names[index + 1 :]]
