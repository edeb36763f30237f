"""The figures of a campaign's report."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from labtrio.agents.state import State
from labtrio.formats.figures import BLUE, GREEN, GREY, ORANGE, RED, SCREEN, Medium, tick_log_axis
from labtrio.formats.page import Picture
from labtrio.schema.base import Interval, Level
from labtrio.schema.messages import Analysis, Message, Order
from labtrio.schema.observations import Recommendation
from labtrio.schema.profiles import Curve, Profile
from labtrio.stats.matrix import Array

MOST_LEVELS_DRAWN = 24
# A result that is only a limit points to where the truth lies.
_RESULT_MARKS = {None: ("o", "runs"), "above": ("^", "above this"), "below": ("v", "below this")}


def _labelled(state: State, name: str) -> str:
    unit = (state.spec.factors.get(name) or state.spec.responses[name]).unit
    return f"{name} ({unit})" if unit else name


def _axis(axes: Axes, which: str, state: State, name: str) -> None:
    axes.set(**{f"{which}label": _labelled(state, name)})
    axis, factor = getattr(axes, f"{which}axis"), state.factors[name]
    if factor.scale == "log":
        axes.set(**{f"{which}scale": "log"})
        tick_log_axis(axis, *factor.bounds)
    elif not factor.categorical:
        axis.set_major_locator(MaxNLocator(4))


def _row_or_stack(panels: int, medium: Medium) -> tuple[int, int]:
    return (1, panels) if medium.across(panels, 50) == panels else (panels, 1)


def _readings(state: State, name: str) -> list[float]:
    return [each.values[name] for each in state.observations if name in each.values]


def _ends(intervals: Iterable[Interval]) -> Array:
    """A row each of values, lows and highs."""
    return np.array([[each.value, each.low, each.high] for each in intervals]).reshape(-1, 3).T


def _view(seen: Sequence[float], intervals: Array) -> tuple[float, float]:
    """Room for the intervals too, unless they are so wide that they would flatten all else."""
    least, most = min([*seen, *intervals[0]]), max([*seen, *intervals[0]])
    span = most - least or 1
    low = max(intervals[1].min(initial=least), least - span)
    high = min(intervals[2].max(initial=most), most + span)
    margin = 0.05 * span  # so that a point on a bound is drawn whole
    return low - margin, high + margin


def effects(
    state: State, best: Recommendation, profile: Profile, medium: Medium = SCREEN
) -> Iterator[Picture]:
    for number, (response, curves) in enumerate(profile.curves.items(), start=1):
        strongest = {name: curves[name] for name in sorted(curves, key=lambda name: -curves[name].swing)[:12]}
        count = len(strongest)
        across = medium.across(count if count <= 4 else 3 if count in (5, 6, 9) else 4)
        down = math.ceil(count / across)
        draw = partial(_draw_effects, state, best, response, strongest, (down, across))
        caption = (
            f"Predicted {response} along each factor, strongest first, "
            "with the others at the recommendation (green). "
            "Bands are 95% intervals, and ticks mark the settings that were run."
        )
        if any(
            state.factors[name].categorical and len(each.settings) > MOST_LEVELS_DRAWN
            for name, each in strongest.items()
        ):
            caption += f" Of many levels, the {MOST_LEVELS_DRAWN} closest rivals are shown."
        if best.unconfirmed and response == state.spec.primary:
            caption += " The star is the unconfirmed result."
        yield medium.picture(
            f"effects-{number}",
            draw,
            8.6 if across > 2 else 6,
            (2.2 + _room_for_labels(state, strongest)) * down,
            caption,
        )


def _room_for_labels(state: State, curves: dict[str, Curve]) -> float:
    """In inches, for the levels' names where there are so many that they stand upright."""
    upright = (
        curve for name, curve in curves.items() if state.factors[name].categorical and len(curve.settings) > 3
    )
    return 0.06 * max((len(str(level)[:16]) for curve in upright for level in curve.settings), default=0)


def _draw_effects(
    state: State,
    best: Recommendation,
    response: str,
    curves: dict[str, Curve],
    grid: tuple[int, int],
    figure: Figure,
) -> None:
    predicted = [each for curve in curves.values() for each in curve.predicted]
    view = _view(_readings(state, response), _ends(predicted))
    for place, (name, curve) in enumerate(curves.items()):
        axes = figure.add_subplot(*grid, place + 1)
        if state.factors[name].categorical:
            curve = (
                _nearest_to(curve, best.settings[name]) if len(curve.settings) > MOST_LEVELS_DRAWN else curve
            )
            _draw_levels(axes, curve, best.settings[name])
        else:
            _draw_curve(axes, curve, float(best.settings[name]), _tried(state, name))
        if best.unconfirmed and response == state.spec.primary:
            setting = best.settings[name]
            place_on_axis = curve.settings.index(setting) if state.factors[name].categorical else setting
            axes.plot(place_on_axis, best.predicted[response].value, "*", color=RED, markersize=11)
        _axis(axes, "x", state, name)
        axes.set(ylim=view, ylabel="" if place % grid[1] else _labelled(state, response))
        axes.yaxis.set_major_locator(MaxNLocator(4))


def _tried(state: State, factor: str) -> list[float]:
    return [float(each.settings[factor]) for each in state.observations]


def _draw_levels(axes: Axes, curve: Curve, chosen: Level) -> None:
    value, low, high = _ends(curve.predicted)
    places, colours = range(len(value)), [GREEN if level == chosen else BLUE for level in curve.settings]
    axes.vlines(places, low, high, colors=colours)
    axes.scatter(places, value, c=colours, s=20)
    axes.set_xticks(places, [str(each)[:16] for each in curve.settings], rotation=90 if len(value) > 3 else 0)
    axes.set_xlim(-0.6, len(value) - 0.4)


def _nearest_to(curve: Curve, chosen: Level) -> Curve:
    """The levels whose predictions are nearest to the chosen one's, which are its rivals."""
    values = np.array([each.value for each in curve.predicted])
    centre = values[curve.settings.index(chosen)] if chosen in curve.settings else values.max()
    kept = np.argsort(np.abs(values - centre), kind="stable")[:MOST_LEVELS_DRAWN].tolist()
    return Curve(
        settings=[curve.settings[each] for each in kept], predicted=[curve.predicted[each] for each in kept]
    )


def _draw_curve(axes: Axes, curve: Curve, chosen: float, tried: list[float]) -> None:
    value, low, high = _ends(curve.predicted)
    along = np.array(curve.settings, dtype=float)
    axes.fill_between(along, low, high, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(along, value, color=BLUE)
    axes.axvline(chosen, color=GREEN, linestyle="--", linewidth=1)
    axes.plot(tried, [0.02] * len(tried), "|", color=GREY, transform=axes.get_xaxis_transform())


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
        seen = [*_readings(state, state.spec.primary), best.predicted[state.spec.primary].value]
        levels = np.array(MaxNLocator(10).tick_values(min(seen), max(seen)))
        within_bounds = np.unique(levels.clip(*state.spec.responses[state.spec.primary].possible))
        levels = within_bounds if len(within_bounds) > 1 else levels
        for axes, (contour, grid) in zip(figure.subplots(*panels, squeeze=False).flat, shown, strict=True):
            filled = axes.contourf(contour.x, contour.y, grid, levels=levels, cmap="viridis", extend="both")
            axes.plot(*(_tried(state, name) for name in contour.factors), ".", color="white", markersize=3)
            chosen = [best.settings[name] for name in contour.factors]
            axes.plot(*chosen, "*", color=RED, markersize=11, clip_on=False)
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
            pair = (name, primary)
            runs = [each.values for each in state.observations if set(pair) <= each.values.keys()]
            options = [profile.options[each] for each in pair]
            results = [[run[each] for run in runs] for each in pair]
            chosen = [best.predicted[each].value for each in pair]
            axes.plot(*options, ".", color=GREY, alpha=0.25, label="predicted")
            axes.plot(*results, "o", color=BLUE, markersize=3, label="run" if runs else None)
            if front := [
                [option.predicted[each].value for option in profile.trade_off]
                for each in pair
                if profile.trade_off
            ]:
                joined = "-" if len(others) == 1 else ""  # with more responses the front is no line
                axes.plot(*front, f"s{joined}", color=GREEN, markersize=4, label="options")
            axes.plot(*chosen, "*", color=RED, markersize=12, label="recommended")
            for line, each in ((axes.axvline, name), (axes.axhline, primary)):
                for limit in (state.spec.responses[each].min, state.spec.responses[each].max):
                    if limit is not None:
                        line(limit, color=ORANGE, linestyle="--")
            axes.set(xlabel=_labelled(state, name), ylabel=_labelled(state, primary))
            axes.xaxis.set_major_locator(MaxNLocator(4))
        figure.axes[0].legend()

    caption = f"What {primary} costs in the other responses."
    if any(state.spec.responses[name].limited for name in (primary, *others)):
        caption += " Dashed lines are limits."
    yield medium.picture("trade-offs", draw, 8.6 if len(others) > 1 else 5.5, 3 * panels[0], caption)


def progress(state: State, messages: Sequence[Message], medium: Medium = SCREEN) -> Picture:
    name, batch, bests = state.spec.primary, 0, {}
    for message in messages:
        if isinstance(message, Order):
            batch = message.runs[0].block
        elif isinstance(message, Analysis) and message.best and name in message.best.predicted:
            bests[batch] = message.best.predicted[name]

    def draw(figure: Figure) -> None:
        axes, readings = figure.add_subplot(), _readings(state, name)
        for side, (marker, label) in _RESULT_MARKS.items():
            runs = [each for each in state.measured if each.censored.get(name) == side]
            along = [max(each.block, 0) - 0.12 for each in runs]  # beside the prediction, not under it
            results = [each.values[name] for each in runs]
            if runs:
                axes.plot(along, results, marker, color=GREY, alpha=0.6, markersize=4, label=label)
        value, low, high = predicted = _ends(bests.values())
        reach = [value - low, high - value]
        axes.errorbar(list(bests), value, reach, fmt="o-", color=BLUE, label="predicted best")
        axes.set_ylim(_view(readings, predicted))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(
            xlabel="batch" + (" (0 is earlier runs)" if 0 in bests else ""), ylabel=_labelled(state, name)
        )
        figure.legend(loc="outside right upper")

    return medium.picture(
        "progress", draw, 8.6, 2.8, "Each batch's runs, and the best setting's prediction after it."
    )


def left_out(state: State, profile: Profile, medium: Medium = SCREEN) -> Picture:
    runs = [each for each in profile.fitted if not each.censored]
    observed = np.array([each.observed for each in runs])
    value, low, high = predicted = _ends(each.left_out for each in runs if each.left_out)
    name = _labelled(state, state.spec.primary)

    def draw(figure: Figure) -> None:
        axes, view = figure.add_subplot(), _view(observed.tolist(), predicted)
        axes.vlines(observed, low, high, color=BLUE, alpha=0.25)
        axes.plot(observed, value, "o", color=BLUE, markersize=3.5)
        axes.plot(view, view, color=GREY, linewidth=0.8)
        axes.set(xlim=view, ylim=view, xlabel=f"measured {name}", ylabel="predicted without that run")

    caption = "Each result against what the other runs predict for it, with its 95% range."
    return medium.picture("leave-one-out", draw, 4.6, 3.6, caption)


def residuals(state: State, profile: Profile, medium: Medium = SCREEN) -> Picture:
    sides = {each.run: each.censored.get(state.spec.primary) for each in state.observations}
    markers = np.array(
        ["x" if each.discounted else _RESULT_MARKS[sides[each.run]][0] for each in profile.fitted]
    )

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        fitted, values = np.array([[each.fitted, each.residual] for each in profile.fitted]).T
        order = np.arange(len(values)) + 1
        colours = np.array([(BLUE, ORANGE)[each.block % 2] for each in profile.fitted])
        for marker in dict.fromkeys(markers.tolist()):
            rows = markers == marker
            left.scatter(fitted[rows], values[rows], s=14, color=BLUE, marker=marker)
            right.scatter(order[rows], values[rows], s=14, c=colours[rows], marker=marker)
        left.set(xlabel=f"fitted {_labelled(state, state.spec.primary)}", ylabel="residual")
        right.set(xlabel="runs in order, coloured by batch")
        for axes in (left, right):
            axes.axhline(0, color=GREY, linewidth=0.8)

    caption = (
        "Each run against what all the others predict for it. "
        "Lone runs far from the rest are hard to predict."
    )
    if any(each.censored for each in profile.fitted):
        caption += " A triangle is only a limit, and points to where the result lies."
    if any(each.discounted for each in profile.fitted):
        caption += " A cross is an outlier, which the model does not follow."
    return medium.picture("residuals", draw, 8.6, 2.6, caption)
