"""The figures of an analysis: effects, the data, residuals and the fitted surface."""

from functools import partial
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter
from scipy.special import ndtri, stdtrit

from labtrio.formats.figures import BLUE, GREY, RED, render
from labtrio.formats.page import Picture
from labtrio.formats.plots import Panel, against, panels, short, thinned
from labtrio.schema.base import Interval
from labtrio.skills.analyze.problem import Problem
from labtrio.skills.analyze.request import Input
from labtrio.skills.analyze.results import Analysis, Optimum, Output
from labtrio.stats.column import Column
from labtrio.stats.curves import Logistic
from labtrio.stats.fitted import Fitted
from labtrio.stats.matrix import Array
from labtrio.stats.summary import MAX_GROUPS, has_groups

_MOST_TERMS = 25
_MOST_CURVES = 10  # as many as have colours of their own
_MOST_LEVEL_LETTERS = 24  # that fit side by side under a panel
_STEPS = np.linspace(-1, 1, 41)  # across a coded range


def pictures(request: Input, result: Output) -> dict[str, dict[str, Picture]]:
    """For each response, `fit` and, where they apply, `data`, `effects`, `residuals` and `surface`."""
    analyses = result.responses or {result.response: result}
    return {
        name: {picture.name: picture for picture in _pictures(Problem(request, name), analysis)}
        for name, analysis in analyses.items()
    }


def _pictures(problem: Problem, result: Analysis) -> list[Picture]:
    if result.curves:
        return [_curves(problem, result)]
    layout, plain, found = problem.layout, problem.worked.plain, []
    if fits := [partial(_with_fit, problem, result, column) for column in _shown(problem, layout.factors)]:
        caption = "The results in blue, and in red the fit with its 95% interval, other factors averaged."
        caption += " A triangle is a result beyond its limit." if result.censored else ""
        found.append(panels("fit", caption, fits))
    groups = dict.fromkeys([*layout.nuisance, *(group[0] for group in layout.groupings if len(group) == 1)])
    if others := [_results(problem, column) for column in _shown(problem, tuple(groups))]:
        found.append(
            panels("data" if fits else "fit", f"{result.response} against each column, unadjusted.", others)
        )
    if any(term.effect for term in result.terms.values() if term.role == "factor"):
        found.append(_effects(result))
    if result.residual_sd and layout.factors:
        versus = against("fitted", plain.y - plain.residuals, None, "residual", plain.residuals)
        caption = (
            "Least-squares residuals: a level band on the left and a straight line on the right are good."
        )
        found.append(panels("residuals", caption, [versus, partial(_normal_plot, plain.residuals)]))
    if result.optimum and len(result.optimum.settings) > 1:
        caption = "The fitted surface with other factors at their middle, the runs, and the flat point."
        found.append(panels("surface", caption, _contours(problem.worked.fitted, result.optimum)))
    return found


def _shown(problem: Problem, names: tuple[str, ...]) -> list[Column]:
    columns = (problem.layout.columns[name] for name in names)
    return [column for column in columns if not column.categorical or len(column.levels) <= MAX_GROUPS]


def _results(problem: Problem, column: Column) -> Panel:
    if problem.response.kind == "pass-fail" and not problem.request.trials and has_groups(column):
        return partial(_shares, problem, column)
    labels = column.labels if _as_labels(column) else None
    x = column.codes if labels else column.values
    return against(column.name, x, labels, problem.label, problem.response.values, problem.study.sides)


def _shares(problem: Problem, column: Column, axes: Axes) -> None:
    """Each level's share of passes, since single outcomes hide one another at 0 and 1."""
    shares = np.bincount(column.codes, problem.response.values) / column.counts
    places = np.arange(len(shares)) + 1 if _as_labels(column) else column.levels
    axes.plot(places, shares, "o", color=BLUE)
    if _as_labels(column):
        labels = [short(label) for label in column.labels]
        crowded = len("".join(labels)) > _MOST_LEVEL_LETTERS
        axes.set_xticks(places, labels, rotation=45 * crowded, ha="right" if crowded else "center")
        axes.set_xlim(0.5, len(places) + 0.85)
    outcome = problem.layout.outcome or problem.label
    axes.set(xlabel=short(column.name), ylabel=f"share of {short(outcome)}", ylim=(-0.04, 1.04))


def _as_labels(column: Column) -> bool:
    return has_groups(column) and (column.categorical or len(column.levels) == 2)


def _with_fit(problem: Problem, result: Analysis, column: Column, axes: Axes) -> None:
    _results(problem, column)(axes)
    if problem.response.logs:
        axes.set_yscale("log")
        _plain_log_ticks(axes.yaxis)
    if column.name in result.means:
        for level, label in enumerate(column.labels):
            if mean := result.means[column.name].get(label):
                _mark(axes, level + 1.35 if _as_labels(column) else column.levels[level], mean)
    elif column.name not in problem.layout.components:
        fitted = problem.worked.judge((column.name,))
        line = fitted.predict({column.name: _STEPS[:, None]})
        x, margins = column.middle + column.half_range * _STEPS, stdtrit(line.df, 0.975) * line.errors
        axes.plot(x, fitted.link.mean(line.values), color=RED)
        band = (fitted.link.mean(line.values + sign * margins) for sign in (-1, 1))
        axes.fill_between(x, next(band), next(band), color=RED, alpha=0.15, linewidth=0)


def _plain_log_ticks(axis: Axis) -> None:
    """Matplotlib writes powers as formulas, which our figures show as typed."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(LogFormatter())


def _mark(axes: Axes, place: float, mean: Interval) -> None:
    axes.plot([place, place], [mean.low, mean.high], color=RED)
    axes.plot(place, mean.value, "D", color=RED, markersize=4)


def _curves(problem: Problem, result: Analysis) -> Picture:
    doses, y = problem.doses, problem.response.values
    given = doses.dose.values.astype(float)
    lowest, highest = given[given > 0].min(), given.max()
    x = np.where(given > 0, given, lowest / 10)  # a dose of zero has no place on a log axis
    steps = np.geomspace(x.min(), highest, 100)

    def draw(figure: Figure) -> None:
        axes, marks = figure.add_subplot(), []
        for level, fit in enumerate(doses.fits[:_MOST_CURVES]):
            rows = np.flatnonzero(doses.by.codes == level)
            rows, colour = rows[thinned(len(rows))], f"C{level}"
            marks += axes.plot(x[rows], y[rows], "o", markersize=4, alpha=0.7, color=colour)
            if isinstance(fit, Logistic) and (ec50 := result.curves[doses.by.label(level)].ec50):
                axes.plot(steps, fit.at(steps), color=colour)
                axes.plot(
                    [ec50.low, ec50.high], [fit.values[:2].mean()] * 2, "|-", color=colour, linewidth=0.8
                )
        axes.set(xscale="log", xlim=(x.min() / 1.5, highest * 1.5))
        axes.set(xlabel=short(doses.dose.name), ylabel=short(problem.label))
        _plain_log_ticks(axes.xaxis)
        if len(marks) > 1:
            figure.legend(marks, map(short, doses.by.labels[: len(marks)]), loc="outside right upper")

    zero = " A dose of zero is drawn at a tenth of the lowest." if (given == 0).any() else ""
    some = f" The first {_MOST_CURVES} are shown." if len(doses.fits) > _MOST_CURVES else ""
    return Picture(
        "fit", render(draw), f"The results, the fitted curves, and each EC50's 95% interval.{zero}{some}"
    )


def _effects(result: Analysis) -> Picture:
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


def _contours(fitted: Fitted, optimum: Optimum) -> list[Panel]:
    layout = fitted.model.layout
    u, v = np.meshgrid(_STEPS, _STEPS)
    middle = {name: np.zeros((u.size, 1)) for name in layout.factors if name not in layout.categorical}

    def draw(one: str, other: str, axes: Axes) -> None:
        x, y = layout.columns[one], layout.columns[other]
        rows = fitted.model.reference_rows(middle | {one: u.reshape(-1, 1), other: v.reshape(-1, 1)})
        heights = fitted.link.mean(rows @ fitted.coefficients).reshape(u.shape)
        lines = axes.contour(
            x.middle + x.half_range * u, y.middle + y.half_range * v, heights, cmap="viridis"
        )
        axes.clabel(lines, fontsize=7)
        shown = thinned(layout.n)
        axes.plot(x.values[shown], y.values[shown], ".", color=GREY, clip_on=False)
        if not optimum.outside_data:
            axes.plot(optimum.settings[one].value, optimum.settings[other].value, "X", color=RED)
        axes.set(xlabel=short(one), ylabel=short(other))

    return [partial(draw, one, other) for one, other in combinations(optimum.settings, 2)]
