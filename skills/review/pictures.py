"""A picture for each finding, drawn from its evidence alone."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes

from labtrio.domain.bench.pictures import residual_map
from labtrio.domain.critic.checks.power import TARGET_POWER
from labtrio.formats.figures import BLUE, GREY, ORANGE, RED
from labtrio.formats.page import Picture
from labtrio.formats.plots import panels, short
from labtrio.schema.findings import Finding

Evidence = dict[str, Any]


def picture(finding: Finding, number: int) -> Picture:
    if isinstance(residuals := finding.evidence.get("plate"), dict):
        return residual_map(f"finding-{number}", cast("dict[str, float]", residuals))
    keys = [key for key in _DRAWINGS if key in finding.evidence]
    keys = [key for key in keys if key != "table" or "sequence" not in keys]
    chosen = [_DRAWINGS[key] for key in keys] or [(_columns, "The columns concerned.")]
    drawings = [partial(draw, finding.evidence, finding.columns) for draw, _ in chosen]
    return panels(f"finding-{number}", " ".join(caption for _, caption in chosen), drawings)


def _table(evidence: Evidence, columns: list[str], axes: Axes) -> None:
    table = evidence["table"]
    counts = np.array(table["counts"])
    axes.pcolormesh(counts, cmap="Blues", vmin=0, vmax=1.6 * counts.max(), edgecolors="white")
    for (row, column), number in np.ndenumerate(counts):
        axes.text(
            column + 0.5, row + 0.5, f"{number}", ha="center", va="center", color="black" if number else RED
        )
    across, down = ([short(label, 18) for label in table[key]] for key in ("column_labels", "row_labels"))
    crowded = max(map(len, across)) * len(across) > 30
    axes.set_xticks(
        np.arange(len(across)) + 0.5, across, rotation=40 * crowded, ha="right" if crowded else "center"
    )
    axes.set_yticks(np.arange(len(down)) + 0.5, down)
    axes.set(xlabel=short(table["columns"]), ylabel=short(table["rows"]))


def _sequence(evidence: Evidence, columns: list[str], axes: Axes) -> None:
    sequence = evidence["sequence"]
    for start in sequence["block_starts"]:
        axes.axvline(start - 0.5, color=GREY, linewidth=0.5)
    axes.plot(sequence["runs"], sequence["classes"], "o", markersize=3.5)
    axes.set_yticks(range(len(sequence["labels"])), [short(label, 18) for label in sequence["labels"]])
    axes.set(xlabel="run", ylabel=short(columns[0]), ylim=(-0.5, len(sequence["labels"]) - 0.5))


def _effects(evidence: Evidence, columns: list[str], axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.8)
    for place, (key, colour) in enumerate((("effect_before", ORANGE), ("effect_after", BLUE))):
        axes.plot([place, place], [evidence[key]["low"], evidence[key]["high"]], color=colour)
        axes.plot(place, evidence[key]["value"], "o", color=colour)
    axes.set_xticks([0, 1], ["before adjusting", "after"])
    axes.set(xlim=(-0.6, 1.6), ylabel=short(evidence["comparison"]))


def _aliases(evidence: Evidence, columns: list[str], axes: Axes) -> None:
    links = [alias.replace(" ~ ", " = ").partition(" = ")[::2] for alias in evidence["aliases"][:10]]
    _links(links, axes)


def _columns(evidence: Evidence, columns: list[str], axes: Axes) -> None:
    _links([(columns[0], other) for other in columns[1:10] or ["anything unrecorded"]], axes)


def _links(links: list[tuple[str, str]], axes: Axes) -> None:
    left, right = (list(dict.fromkeys(side)) for side in zip(*links, strict=True))
    for names, x, align in ((left, -0.1, "right"), (right, 1.1, "left")):
        for index, name in enumerate(names):
            axes.text(x, -(index + 0.5) / len(names), short(name, 24), ha=align, va="center")
    for a, b in links:
        heights = [-(left.index(a) + 0.5) / len(left), -(right.index(b) + 0.5) / len(right)]
        axes.plot([0, 1], heights, "o-", color=RED, markersize=3, linewidth=1)
    axes.set(xlim=(-2, 3), ylim=(-1, 0))
    axes.set_axis_off()


def _curve(evidence: Evidence, columns: list[str], axes: Axes) -> None:
    runs, power = np.transpose(evidence["curve"])
    axes.axhline(TARGET_POWER, color=GREY, linewidth=0.8, linestyle="--")
    axes.plot(runs, power)
    axes.plot(runs[0], power[0], "o", color=RED)
    axes.set(xlabel="runs", ylabel="power", ylim=(0, 1))


def _residuals(evidence: Evidence, columns: list[str], axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.axvline(evidence["after_run"] + 0.5, color=RED, linewidth=1)
    axes.plot(*np.transpose(evidence["residuals"]), "o", markersize=3.5)
    axes.set(xlabel="run", ylabel="residual")


def _bars(values: dict[str, float], label: str, axes: Axes) -> None:
    names = sorted(values, key=values.__getitem__)[-12:]
    axes.bar_label(axes.barh(range(len(names)), [values[name] for name in names], 0.5), fmt="%.3g", padding=3)
    axes.set_yticks(range(len(names)), [short(name, 24) for name in names])
    axes.set(xlabel=label, ylim=(-1, len(names)))


def _detectable(evidence: Evidence, columns: list[str], axes: Axes) -> None:
    _bars(evidence["detectable_in_sds"], "effect in SDs", axes)


def _spent(evidence: Evidence, columns: list[str], axes: Axes) -> None:
    _bars(
        {"used by the model": evidence["replicates"], "left for error": evidence["df_error"]},
        "degrees of freedom",
        axes,
    )


_DRAWINGS: dict[str, tuple[Callable[[Evidence, list[str], Axes], None], str]] = {
    "table": (_table, "The number of runs in each cell."),
    "sequence": (_sequence, "The factor run by run."),
    "aliases": (_aliases, "Joined terms are aliased."),
    "effect_before": (_effects, "The effect with its 95% interval."),
    "curve": (_curve, "Power by the number of runs; the dot is this plan."),
    "residuals": (_residuals, "Residuals in run order."),
    "detectable_in_sds": (_detectable, "The smallest effect that each term can show."),
    "df_error": (_spent, "Where the independent runs go."),
}
