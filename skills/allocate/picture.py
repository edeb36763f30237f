"""Each batch's make-up before and after: the more alike the bars of a panel, the better."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from labtrio.formats.figures import BLUE, SCREEN
from labtrio.formats.page import Picture
from labtrio.schema.words import one_line
from labtrio.skills.allocate import Output
from labtrio.skills.allocate.balance import Balance, Profile

_MOST_TRAITS = 6
_MOST_BATCHES = 120  # beyond this a bar is thinner than a line
_LONGEST_NAME = 22  # letters


def picture(result: Output) -> Picture:
    worst_first = sorted(result.balance, key=lambda each: -each.before)[:_MOST_TRAITS]

    def draw(figure: Figure) -> None:
        panels = figure.subplots(len(worst_first), 2, sharex="col", sharey="row", squeeze=False)
        for (before, after), trait in zip(panels, worst_first, strict=True):
            _panel(before, trait, trait.batches_before)
            _panel(after, trait, trait.batches_after)
            before.set_ylabel(_short(trait.column))
            if trait.measure != "eta squared":
                names = [_short(part) for part in trait.parts]
                after.legend(
                    after.containers[::-1],
                    names[::-1],
                    loc="center left",
                    bbox_to_anchor=(1, 0.5),
                    fontsize=7,
                )
        for top, bottom, title in zip(panels[0], panels[-1], ("Before", "Now"), strict=True):
            top.set_title(title)
            bottom.set_xlabel("batch")
            bottom.xaxis.set_major_locator(MaxNLocator(integer=True))

    caption = (
        "Each batch's shares of a category, or the median and the middle half of a number. "
        f"Before is {result.compared_with}."
    )
    if len(worst_first) < len(result.balance):
        caption += f" These {_MOST_TRAITS} traits were the least even."
    if len(result.sizes) > _MOST_BATCHES:
        caption += f" The first {_MOST_BATCHES} batches are shown."
    return SCREEN.picture("balance", draw, 7.5, 0.7 + 1.25 * len(worst_first), caption)


def _panel(axes: Axes, trait: Balance, profile: Profile) -> None:
    parts = np.array(profile[:_MOST_BATCHES], dtype=float).T
    batches = np.arange(1, parts.shape[1] + 1)
    if trait.measure == "eta squared":
        axes.vlines(batches, parts[0], parts[2], color=BLUE, alpha=0.5)
        axes.plot(batches, parts[1], "o", color=BLUE, markersize=3)
        return
    for shares, below in zip(parts, parts.cumsum(axis=0) - parts, strict=True):
        axes.bar(batches, shares, bottom=below)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _short(name: str) -> str:
    name = one_line(name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
