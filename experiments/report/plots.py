"""The figures of a campaign's report."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, ScalarFormatter

from labtrio.agents.state import State
from labtrio.formats.figures import BLUE, GREEN, GREY, ORANGE, RED, SCREEN, Medium
from labtrio.formats.page import Picture
from labtrio.schema.messages import Analysis, Message, Order
from labtrio.schema.runs import Recommendation
from labtrio.skills.profile import Output as Profile


def _labelled(state: State, name: str) -> str:
    unit = (state.spec.factors.get(name) or state.spec.responses[name]).unit
    return f"{name} ({unit})" if unit else name


def _axis(axes: Axes, which: str, state: State, name: str) -> None:
    axes.set(**{f"{which}label": _labelled(state, name)})
    axis, factor = getattr(axes, f"{which}axis"), state.factors[name]
    if factor.scale == "log":
        axes.set(**{f"{which}scale": "log"})
        axis.set_major_locator(LogLocator(subs=(1, 3) if factor.bounds[1] < 300 * factor.bounds[0] else (1,)))
        axis.set_major_formatter(ScalarFormatter())
        axis.set_minor_formatter(NullFormatter())
    elif not factor.categorical:
        axis.set_major_locator(MaxNLocator(4))


def _row_or_stack(panels: int, medium: Medium) -> tuple[int, int]:
    return (1, panels) if medium.across(panels, 50) == panels else (panels, 1)


def effects(
    state: State, best: Recommendation, profile: Profile, medium: Medium = SCREEN
) -> Iterator[Picture]:
    for index, (response, curves) in enumerate(profile.curves.items()):
        names = sorted(curves, key=lambda name: -curves[name].swing)[:12]
        across = medium.across(len(names) if len(names) <= 4 else 3 if len(names) in (5, 6, 9) else 4)
        down = math.ceil(len(names) / across)

        def draw(
            figure: Figure,
            response: str = response,
            names: list[str] = names,
            grid: tuple[int, int] = (down, across),
        ) -> None:
            seen = [each.values[response] for each in state.observations if response in each.values]
            seen += [each.value for name in names for each in profile.curves[response][name].predicted]
            margin = 0.2 * (max(seen) - min(seen)) or 1
            for place, name in enumerate(names):
                axes, curve = figure.add_subplot(*grid, place + 1), profile.curves[response][name]
                value, low, high = (
                    np.array([getattr(p, end) for p in curve.predicted]) for end in ("value", "low", "high")
                )
                if state.factors[name].categorical:
                    colours = [GREEN if level == best.settings[name] else BLUE for level in curve.settings]
                    axes.vlines(range(len(value)), low, high, colors=colours)
                    axes.scatter(range(len(value)), value, c=colours, s=20)
                    turn = 90 if len(value) > 3 else 0
                    axes.set_xticks(
                        range(len(value)), [str(level)[:16] for level in curve.settings], rotation=turn
                    )
                    axes.set_xlim(-0.6, len(value) - 0.4)
                else:
                    along = np.array(curve.settings, dtype=float)
                    axes.fill_between(along, low, high, color=BLUE, alpha=0.15, linewidth=0)
                    axes.plot(along, value, color=BLUE)
                    axes.axvline(float(best.settings[name]), color=GREEN, linestyle="--", linewidth=1)
                    tried = [float(each.settings[name]) for each in state.observations]
                    axes.plot(
                        tried, [0.02] * len(tried), "|", color=GREY, transform=axes.get_xaxis_transform()
                    )
                _axis(axes, "x", state, name)
                axes.set_ylim(min(seen) - margin, max(seen) + margin)
                axes.yaxis.set_major_locator(MaxNLocator(4))
                axes.set_ylabel("" if place % grid[1] else _labelled(state, response))

        caption = (
            f"Predicted {response} along each factor, strongest first, "
            "with the others at the recommendation (green). "
            "Bands are 95% intervals, and ticks mark the settings that were run."
        )
        yield medium.picture(f"effects-{index + 1}", draw, 8.6 if across > 2 else 6, 2.2 * down, caption)


def contours(
    state: State, best: Recommendation, profile: Profile, medium: Medium = SCREEN
) -> Iterator[Picture]:
    grids = [np.array(each.predicted, dtype=float) for each in profile.contours]
    shown = [
        (each, grid)
        for each, grid in zip(profile.contours, grids, strict=True)
        if np.isfinite(grid).sum() > 60
    ]
    values = np.concatenate([grid[np.isfinite(grid)] for _, grid in shown] or [np.zeros(1)])
    if values.min() == values.max():
        return
    panels = _row_or_stack(len(shown), medium)

    def draw(figure: Figure) -> None:
        # Colours are spent on the range that was seen, not on what the model extrapolates to.
        seen = [
            each.values[state.spec.primary]
            for each in state.observations
            if state.spec.primary in each.values
        ]
        seen.append(best.predicted[state.spec.primary].value)
        levels = MaxNLocator(10).tick_values(min(seen), max(seen))
        for axes, (contour, grid) in zip(figure.subplots(*panels, squeeze=False).flat, shown, strict=True):
            filled = axes.contourf(contour.x, contour.y, grid, levels=levels, cmap="viridis", extend="both")
            tried = [[float(each.settings[name]) for each in state.observations] for name in contour.factors]
            axes.plot(*tried, ".", color="white", markersize=3)
            axes.plot(
                *(best.settings[name] for name in contour.factors),
                "*",
                color=RED,
                markersize=11,
                clip_on=False,
            )
            for which, name in zip("xy", contour.factors, strict=True):
                _axis(axes, which, state, name)
        figure.colorbar(filled, ax=figure.axes, label=_labelled(state, state.spec.primary))

    caption = (
        "The strongest factors in pairs. Dots are runs, "
        "at whatever other settings; the star is the recommendation."
    )
    yield medium.picture("contours", draw, 8.6 if len(shown) > 1 else 4.5, 2.7 * panels[0], caption)


def trade_offs(
    state: State, best: Recommendation, profile: Profile, medium: Medium = SCREEN
) -> Iterator[Picture]:
    primary = state.spec.primary
    if not (others := [name for name in profile.options if name != primary][:3]):
        return
    panels = _row_or_stack(len(others), medium)

    def draw(figure: Figure) -> None:
        for axes, name in zip(figure.subplots(*panels, squeeze=False).flat, others, strict=True):
            axes.plot(
                profile.options[name],
                profile.options[primary],
                ".",
                color=GREY,
                alpha=0.25,
                label="predicted",
            )
            runs = [each.values for each in state.observations if {name, primary} <= each.values.keys()]
            axes.plot(
                [r[name] for r in runs],
                [r[primary] for r in runs],
                "o",
                color=BLUE,
                markersize=3,
                label="run",
            )
            axes.plot(
                best.predicted[name].value,
                best.predicted[primary].value,
                "*",
                color=RED,
                markersize=12,
                label="recommended",
            )
            for line, each in ((axes.axvline, name), (axes.axhline, primary)):
                for limit in (state.spec.responses[each].min, state.spec.responses[each].max):
                    if limit is not None:
                        line(limit, color=ORANGE, linestyle="--")
            axes.set(xlabel=_labelled(state, name), ylabel=_labelled(state, primary))
        figure.axes[0].legend()

    caption = f"What {primary} costs in the other responses. Dashed lines are limits."
    yield medium.picture("trade-offs", draw, 8.6 if len(others) > 1 else 5.5, 3 * panels[0], caption)


def progress(state: State, messages: Sequence[Message], medium: Medium = SCREEN) -> Picture:
    name, batch, bests = state.spec.primary, 0, {}
    for message in messages:
        if isinstance(message, Order):
            batch = message.runs[0].block
        elif isinstance(message, Analysis) and message.best and name in message.best.predicted:
            bests[batch] = message.best.predicted[name]

    def draw(figure: Figure) -> None:
        axes, runs = figure.add_subplot(), [each for each in state.observations if name in each.values]
        along = [max(each.block, 0) - 0.12 for each in runs]
        axes.plot(
            along,
            [each.values[name] for each in runs],
            "o",
            color=GREY,
            alpha=0.6,
            markersize=4,
            label="runs",
        )
        value, low, high = (
            np.array([getattr(p, end) for p in bests.values()]) for end in ("value", "low", "high")
        )
        axes.errorbar(
            list(bests), value, [value - low, high - value], fmt="o-", color=BLUE, label="predicted best"
        )
        seen = [*value, *(each.values[name] for each in runs)]
        margin = 0.3 * (max(seen) - min(seen)) or 1  # an early interval may run off the plot
        axes.set_ylim(min(seen) - margin, max(seen) + margin)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(
            xlabel="batch" + (" (0 is earlier runs)" if 0 in bests else ""), ylabel=_labelled(state, name)
        )
        figure.legend(loc="outside right upper")

    return medium.picture(
        "progress", draw, 8.6, 2.8, "Each batch's runs, and the best setting's prediction after it."
    )


def residuals(state: State, profile: Profile, medium: Medium = SCREEN) -> Picture:
    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        values = [each.residual for each in profile.fitted]
        left.scatter([each.fitted for each in profile.fitted], values, s=14, color=BLUE)
        right.scatter(
            range(1, len(values) + 1),
            values,
            s=14,
            c=[(BLUE, ORANGE)[each.block % 2] for each in profile.fitted],
        )
        left.set(xlabel=f"fitted {_labelled(state, state.spec.primary)}", ylabel="residual")
        right.set(xlabel="runs in order, coloured by batch")
        for axes in (left, right):
            axes.axhline(0, color=GREY, linewidth=0.8)

    caption = (
        "Each run against what all the others predict for it. "
        "Lone runs far from the rest are hard to predict."
    )
    return medium.picture("residuals", draw, 8.6, 2.6, caption)
