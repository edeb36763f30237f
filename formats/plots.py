"""Box plots, scatter plots and histograms, laid out as panels of one picture."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from labtrio.formats.figures import BLUE, GREY, ORANGE, RED, render
from labtrio.formats.page import Picture, printable

Values = NDArray[Any]
Panel = Callable[[Axes], object]

MAX_PANELS = 12
_GOLDEN_STEP = 0.618  # spreads points sideways evenly, and the same way every time
_MAX_POINTS = 600  # in a panel; more would only swell the page


def panels(name: str, caption: str, drawings: Sequence[Panel]) -> Picture:
    shown = drawings[:MAX_PANELS]
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    rows = math.ceil(len(shown) / columns)

    def draw(figure: Figure) -> None:
        for index, drawing in enumerate(shown, start=1):
            drawing(figure.add_subplot(rows, columns, index))

    more = f" The first {MAX_PANELS} of {len(drawings)} are shown." if len(drawings) > MAX_PANELS else ""
    return Picture(name, render(draw, min(2.2 + 2.4 * columns, 8.5), 2.6 * rows), caption + more)


def short(text: str, most: int = 32) -> str:
    return printable(text if len(text) <= most else text[: most - 1] + "…")


def thinned(count: int) -> Values:
    """Positions of few enough points to draw, spread evenly over all of them."""
    return np.unique(np.linspace(0, count - 1, min(count, _MAX_POINTS)).round().astype(int))


def against(
    name: str, x: Values, labels: Sequence[str] | None, response: str, y: Values, sides: Values | None = None
) -> Panel:
    """Boxes if `x` holds positions in `labels`, or else a scatter plot.

    `sides` is +1 or -1 for a result that lies above or below the value given, and 0 for a measured one.
    """
    sides = np.zeros(len(y)) if sides is None else sides
    if labels is None:
        return partial(_scatter, name, x, response, y, sides)
    return partial(_boxes, name, x, labels, response, y, sides)


def histogram(name: str, values: Values) -> Panel:
    def draw(axes: Axes) -> None:
        # Bins need digits to differ in.
        low = values.min() if np.ptp(values) < 1e-9 * np.abs(values).max() else 0
        axes.hist(values - low, bins=min(max(int(len(values) ** 0.5), 5), 40), color=BLUE, edgecolor="white")
        axes.set(xlabel=short(name) + (f" - {low:.12g}" if low else ""), ylabel="rows")

    return draw


def _points(x: Values, y: Values, sides: Values, size: float, axes: Axes) -> None:
    """Dots, and for a censored result a triangle at its limit that points to where it lies."""
    axes.plot(x[sides == 0], y[sides == 0], "o", markersize=size, alpha=0.6, markeredgewidth=0, color=BLUE)
    for side, marker in ((1, "^"), (-1, "v")):
        if (beyond := sides == side).any():
            axes.plot(x[beyond], y[beyond], marker, markersize=2 * size, markeredgewidth=0, color=RED)


def _scatter(name: str, x: Values, response: str, y: Values, sides: Values, axes: Axes) -> None:
    order = np.argsort(y, kind="stable")[thinned(len(y))]  # by size, so that the extremes are among them
    _points(x[order], y[order], sides[order], 3.5, axes)
    axes.set(xlabel=short(name), ylabel=short(response))


def _boxes(
    name: str, codes: Values, labels: Sequence[str], response: str, y: Values, sides: Values, axes: Axes
) -> None:
    # The quartiles of a group with censored results are not known, so it gets no box.
    has_box = np.bincount(codes, sides != 0, len(labels)) == 0
    groups = [y[(codes == level) & has_box[level]] for level in range(len(labels))]
    grey = {"color": GREY}
    axes.boxplot(
        groups,
        widths=0.55,
        showfliers=False,
        boxprops=grey,
        whiskerprops=grey,
        capprops=grey,
        medianprops={"color": ORANGE, "linewidth": 2},
    )
    shown = np.argsort(y, kind="stable")[thinned(len(y))]
    jitter = 0.36 * (np.arange(len(shown)) * _GOLDEN_STEP % 1 - 0.5)
    _points(codes[shown] + 1 + jitter, y[shown], sides[shown], 3, axes)
    ticks = [short(label, 16) for label in labels]
    crowded = max(map(len, ticks)) * len(ticks) > 28
    axes.set_xticks(
        range(1, len(ticks) + 1), ticks, rotation=45 * crowded, ha="right" if crowded else "center"
    )
    axes.set(xlabel=short(name), ylabel=short(response))
