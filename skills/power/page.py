"""Power as a page, with its curves."""

from typing import Any

from labtrio.formats.page import Block, Bullets, Grid, Page, Picture, Text, cell
from labtrio.skills.power import Output

_MOST_CURVES = 6
_HEADER = ("term", "df", "error df", "stratum", "power", "detectable effect", "runs needed", "exaggeration")


def page(result: Output, with_picture: bool = False) -> Page:
    strata = {name: None if t.stratum == "rows" else t.stratum for name, t in result.terms.items()}
    rows = [
        [name, t.df, t.df_error, strata[name], t.power, t.detectable_effect, t.runs_needed, t.exaggeration]
        for name, t in result.terms.items()
    ]
    given = {"effect": result.effect, "sd": result.sd, "unit sd": result.unit_sd, "alpha": result.alpha}
    assumed = ", ".join(f"{name} {cell(value)}" for name, value in given.items() if value is not None)
    blocks: list[Block] = [
        Text(_answer(result), "answer"),
        Grid(_HEADER, rows).without_empty_columns(),
        Text(f"For {assumed} and the {result.model} model. {_legend(result)}", "small"),
        *(Text(note, "note") for note in result.notes),
    ]
    if problems := [f"{name}: {term.note}" for name, term in result.terms.items() if term.note]:
        blocks.append(Bullets(problems))
    if result.dropped:
        blocks.append(Text(f"Left out: {', '.join(result.dropped)}.", "note"))
    if with_picture and any(term.curve for term in result.terms.values()):
        blocks.append(_curves(result))
    return Page(f"Power of {result.runs:,} runs", blocks)


def _legend(result: Output) -> str:
    if result.effect is None:
        return "Give the effect that matters to get its power, and the runs that it needs."
    return (
        f"The detectable effect and the runs needed are for {result.target:.0%} power. "
        "Exaggeration is how many times too large a significant estimate would be."
    )


def _in_sds(result: Output) -> bool:
    return result.kind == "measurement" and not result.sd


def _answer(result: Output) -> str:
    reach = {name: term.detectable_effect for name, term in result.terms.items() if term.detectable_effect}
    untested = [name for name in result.terms if name not in reach]
    if not reach:
        return "These runs cannot test any term."
    name = max(reach, key=lambda each: round(reach[each] / max(reach.values()), 9))
    rest = f" They cannot test {len(untested)} of the {len(result.terms)} terms." if untested else ""
    weakest, effect = f"The weakest test, of {name},", f"an effect of {cell(result.effect)}"
    if (power := result.terms[name].power) is None:
        size = f"{cell(reach[name])}{' SDs' if _in_sds(result) else ''}"
        return f"{weakest} detects an effect of {size} with {result.target:.0%} power.{rest}"
    if power >= result.target:
        return f"Every test has at least {int(100 * power)}% power for {effect}.{rest}"
    runs = result.terms[name].runs_needed
    remedy = f"; about {runs:,} runs would give {result.target:.0%}" if runs else ""
    return f"{weakest} has {int(100 * power)}% power for {effect}{remedy}.{rest}"


def _curves(result: Output) -> Picture:
    from labtrio.formats.figures import GREY, render
    from labtrio.formats.plots import short

    alike: dict[tuple[float, ...], list[str]] = {}
    for name, term in result.terms.items():
        if term.curve:
            alike.setdefault(tuple(round(power, 3) for power in term.curve), []).append(name)

    def draw(figure: Any) -> None:
        axes = figure.add_subplot()
        shown = sorted(alike, key=sum)[:_MOST_CURVES]
        lines = [axes.plot(result.effects, curve)[0] for curve in shown]
        axes.axhline(result.target, color=GREY, linewidth=0.8, linestyle=":")
        if result.effect:
            axes.axvline(abs(result.effect), color=GREY, linewidth=0.8, linestyle=":")
        axes.set(xlabel="effect in SDs" if _in_sds(result) else "effect", ylabel="power", ylim=(0, 1.02))
        figure.legend(lines, [short(", ".join(alike[curve])) for curve in shown], loc="outside right upper")

    which = f", for the {_MOST_CURVES} weakest tests" if len(alike) > _MOST_CURVES else ""
    return Picture("power", render(draw), f"Power against the size of the effect{which}.")
