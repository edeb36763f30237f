"""A protocol as a page to print and fill in at the bench."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Picture, Text
from labtrio.formats.plate_map import Mark, plate_svg, tint
from labtrio.formats.wells import well_of
from labtrio.schema.base import Level
from labtrio.schema.bench import CONTROL, LOAD_COLUMNS, PLATES
from labtrio.schema.plates import Load, Place
from labtrio.schema.spec import Spec
from labtrio.skills.protocol import Output
from labtrio.skills.protocol.tables import mixing_tables

_LETTERS_A_LINE = 140  # what a landscape page holds in the type of a printed table
_WRITING_ROOM = 5  # letters, in a column that is filled in by hand
_LONGEST_UNBROKEN = 48  # a longer word is folded, by the page's style
_NAMING = ("run", "reading", "position", "well", "mix", "strip", CONTROL, *LOAD_COLUMNS)
_SHORT = {"no-template": "NTC", "blank": "blank", "negative": "neg", "positive": "pos", "standard": "std"}


def work_order(spec: Spec, title: str, protocol: Output, sheet: pd.DataFrame, stamp: str = "") -> Page:
    """`sheet` is the run sheet as it is saved, so that paper and file cannot differ."""
    blocks: list[Block] = [
        Text(f"Date: ____________   Operator: ____________   Lots: ____________   {stamp}".strip()),
        *(Text(each, "warning") for each in protocol.cautions),
    ]
    for load in protocol.loads:
        about = list(_load(spec, protocol, load))
        is_named = load.size or load.shared or len(protocol.loads) > 1
        blocks += [Heading(load.name.capitalize()), *about] if about and is_named else about
    units = {name: f"{name} {each.unit}".strip() for name, each in (spec.factors | spec.responses).items()}
    if len(blocks) > 1 + len(protocol.cautions):
        blocks.append(Heading("What each one holds, and its results"))
    blocks += _grids(sheet.rename(columns=units))
    blocks += [
        Heading("Steps"),
        Bullets(protocol.steps),
        Heading("Quality controls"),
        Grid(["check", "if it fails"], [[each.check, each.if_it_fails] for each in protocol.controls]),
    ]
    return Page(title, blocks, is_form=True)


def _load(spec: Spec, protocol: Output, load: Load) -> Iterator[Block]:
    if programme := _programme(spec, load):
        yield Text(programme)
    if load.size:
        yield plate_picture(load)
    yield from _controls(spec, load)
    for title, table in mixing_tables(spec, protocol, [load]).items():
        yield Heading(title, 3)
        yield from _grids(table)
    if load.strips:
        yield Heading("Strips for the multichannel pipette", 3)
        yield from _grids(strip_table(load))


def _spelt(spec: Spec, settings: Mapping[str, Level]) -> str:
    return ", ".join(f"{name} {value} {spec.factors[name].unit}".strip() for name, value in settings.items())


def _programme(spec: Spec, load: Load) -> str:
    """What the instrument is set to."""
    sentences = [f"Set {_spelt(spec, load.shared)} for all of it."] if load.shared else []
    for factor, by_line in load.zones.items():
        lines: dict[Level, list[str]] = {}
        for line, setting in by_line.items():
            lines.setdefault(setting, []).append(line)
        axis = "columns" if next(iter(by_line)).isdigit() else "rows"
        zones = [
            f"{_spelt(spec, {factor: setting})} in {axis if len(names) > 1 else axis[:-1]} {', '.join(names)}"
            for setting, names in lines.items()
        ]
        whole = f"{_spelt(spec, {factor: next(iter(lines))})} for all of it, with no gradient"
        sentences.append(f"Set {'; '.join(zones) if len(lines) > 1 else whole}.")
    return " ".join(sentences)


def plate_picture(load: Load) -> Picture:
    colours = {run: tint(number) for number, run in enumerate(load.runs)}
    marks = {}
    for place in load.places:
        if well := well_of(place.position):
            colour = {} if place.run is None else {"colour": colours[place.run]}
            marks[well] = Mark(_short_label(load, place), ringed=bool(place.control), **colour)
    zones = next(iter(load.zones.values()), {})
    rows = {ord(line) - ord("A") + 1: str(each) for line, each in zones.items() if not line.isdigit()}
    columns = {int(line): str(each) for line, each in zones.items() if line.isdigit()}
    caption = "Each well shows its run, and each run has a colour."
    if any(place.control for place in load.places):
        caption += " Controls have a heavy outline."
    if zones:
        caption += f" The {'right' if rows else 'lower'} margin gives {next(iter(load.zones))}."
    return Picture(f"plate-{load.number}", plate_svg(PLATES[load.size or 96], marks, rows, columns), caption)


def _short_label(load: Load, place: Place) -> str:
    """A run's number, or a control's kind with a number where the plate has several of that kind."""
    if not place.kind:
        return str(place.run)
    alike = [each for each in load.places if each.kind == place.kind and each.run is None]
    labels = list(dict.fromkeys(each.label for each in alike))
    if place.run is not None:
        return f"{_SHORT[place.kind]} {place.run}"
    return _SHORT[place.kind] + (
        "" if len(labels) == 1 else f" {chr(ord('a') + labels.index(place.label) % 26)}"
    )


def _controls(spec: Spec, load: Load) -> Iterator[Block]:
    groups: dict[str, list[Place]] = {}
    for place in load.places:
        if place.control and place.run is None:
            groups.setdefault(place.label, []).append(place)
    rows = [
        [
            _short_label(load, each[0]),
            label,
            " ".join(p.position for p in each),
            _spelt(spec, each[0].settings),
        ]
        for label, each in groups.items()
    ]
    if rows:
        yield Grid(["on the map", CONTROL, "positions", "settings"], rows)


def strip_table(load: Load) -> pd.DataFrame:
    """Which mix goes in each tube of a strip, and where the first and the last tip land."""
    labels = {place.position: place.label for place in load.places}
    rows = []
    for number, passes in enumerate(load.strips, 1):
        tubes = {f"tube {tube}": labels.get(well, "empty") for tube, well in enumerate(passes[0], 1)}
        rows.append(
            {"strip": number, "first tube to last": "; ".join(f"{p[0]} to {p[-1]}" for p in passes)} | tubes
        )
    return pd.DataFrame(rows, dtype=object)


def _grids(table: pd.DataFrame) -> Iterator[Grid]:
    """As many tables as it takes to get every column on paper. Each repeats the columns that name a row."""
    # Numbers are shown whole: the page's usual four digits would move a setting off its step.
    cells = {str(name): [_shown(cell) for cell in column.tolist()] for name, column in table.items()}
    naming = [name for name in cells if name in _NAMING]
    room = _LETTERS_A_LINE - sum(_width(name, cells[name]) for name in naming)
    parts: list[set[str]] = [set()]
    used = 0
    for name in (each for each in cells if each not in naming):
        if used and used + _width(name, cells[name]) > room:
            parts, used = [*parts, set()], 0
        parts[-1].add(name)
        used += _width(name, cells[name])
    for part in parts:
        header = [name for name in cells if name in part or name in naming]
        yield Grid(header, list(zip(*(cells[name] for name in header), strict=True)))


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.12g}"
    return "" if cell is None else str(cell)


def _width(name: str, cells: Sequence[str]) -> int:
    """In letters, with the rules on either side. Cells fold at their spaces."""
    longest = max(len(word) for text in (name, *cells) for word in text.split() or [""])
    return min(max(longest, _WRITING_ROOM * (not all(cells))), _LONGEST_UNBROKEN) + 2
