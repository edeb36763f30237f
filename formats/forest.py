"""Draws effects and their intervals, one to a line, with the numbers beside them."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from labtrio.formats.figures import BLUE, GREY, RED, tick_log_axis
from labtrio.formats.plots import short
from labtrio.schema.base import Interval


class Line(NamedTuple):
    label: str
    effect: Interval
    weight: float | None = None
    pooled: bool = False


def forest_height(lines: Sequence[Line]) -> float:
    return 0.8 + 0.26 * len(lines)


def draw_forest(figure: Figure, lines: Sequence[Line], measure: str, ratio: bool) -> None:
    axes, heaviest = figure.add_subplot(), max(line.weight or 0 for line in lines)
    for row, line in enumerate(lines):
        value, low, high = line.effect.value, line.effect.low, line.effect.high
        if line.pooled:
            axes.fill([low, value, high, value], [row, row - 0.3, row, row + 0.3], color=RED)
        else:
            size = 3 + 7 * (line.weight / heaviest) ** 0.5 if line.weight else 5
            axes.plot([low, high], [row, row], color=BLUE, linewidth=1.2)
            axes.plot(value, row, "s", color=BLUE, markersize=size)
    axes.axvline(float(ratio), color=GREY, linestyle="--", linewidth=0.8)
    if ratio:
        axes.set_xscale("log")
        tick_log_axis(axes.xaxis, *axes.get_xlim())
    numbers = axes.twinx()
    for side, labels in (
        (axes, [short(line.label, 40) for line in lines]),
        (numbers, [_spelt(line.effect, ratio) for line in lines]),
    ):
        side.set_yticks(range(len(lines)), labels)
        side.set_ylim(len(lines) - 0.4, -0.6)
        side.tick_params(axis="y", length=0)
        side.spines["left"].set_visible(False)
    axes.set_xlabel(f"{short(measure, 60)} (95% interval)")


def _spelt(effect: Interval, ratio: bool) -> str:
    if ratio and effect.high > 1.2 * effect.low:
        return f"{effect.value:.3g} ({effect.low:.3g} to {effect.high:.3g})"
    return str(effect).replace("95% interval ", "")
