"""What each well is, going by a plate map's labels."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from labtrio.schema.bench import CONTROL, CONTROL_KIND, ControlKind
from labtrio.schema.errors import LabtrioError
from labtrio.schema.plates import Place

OF_A_READING = ("plate", "well", "measure", "time", "value", "cycle", "flag", "omit")
_CONTROL = r"[ _-]?(?:control|ctrl|ctl)"
# "Positive" alone may be a diagnosis, so it names a control only in a column of roles.
_ANYWHERE: dict[ControlKind, str] = {
    "no-template": rf"ntc|no[ _-]?template(?:{_CONTROL})?",
    "blank": r"blanks?|blk",
    "negative": rf"neg(?:ative)?{_CONTROL}|nrt|no[ _-]?rt",
    "positive": rf"pos(?:itive)?{_CONTROL}",
    "standard": r"standards?(?= ?[\d.]|$)|std",
}
_AMONG_ROLES: dict[ControlKind, str] = {"negative": "neg(?:ative)?|nc", "positive": "pos(?:itive)?|pc"}
_NUMBERED = r"(?:[ _-]*\d[\d.e+-]*)?"
_OF_A_DESIGN = re.compile(r"(?P<name>.*?)(?: of run (?P<run>\d+)| (?P<quantity>\d[\d.e+-]*))?")
_ROLES = re.compile(r"(?:well|sample)?[ _.]?(?:role|type|kind|task|content|control)s?", re.IGNORECASE)
_QUANTITY = re.compile(r"(?:starting )?quantity|copies|conc(?:entration)?|amount|sq|qty", re.IGNORECASE)
_COUNTS_WELLS = re.compile(
    r"(?:tech\w*[ _.]?)?(?:rep(?:licate)?|reading)s?|row|col(?:umn)?|dye", re.IGNORECASE
)


def label_columns(readings: pd.DataFrame) -> list[str]:
    return [name for name in readings.columns if name not in OF_A_READING]


def places_of(
    labels: pd.DataFrame, named: Mapping[str, ControlKind], by: Sequence[str], quantity: str | None
) -> list[Place]:
    """`labels` are indexed by well. Samples whose labels agree are replicates, and count as one run."""
    quantity = quantity or next((name for name in labels.columns if _QUANTITY.fullmatch(str(name))), None)
    # An instrument writes each sample's computed quantity in the same column as the standards' true ones.
    is_computed = quantity and "task" in labels
    keys = list(by) or [
        name
        for name in labels.columns
        if not _COUNTS_WELLS.fullmatch(str(name)) and not (is_computed and name == quantity)
    ]
    is_design = (
        "run" in labels and labels["run"].dtype.kind in "iuf" and {"reading", CONTROL_KIND} & set(labels)
    )
    keys = ["run"] if is_design and not by else keys
    groups: dict[object, int] = {}
    places = []
    for well, row in labels.to_dict("index").items():
        cells = {str(name): cell for name, cell in row.items() if not pd.isna(cell)}
        if control := _control(str(well), cells, named, quantity):
            places.append(control)
            continue
        key = tuple(cells.get(name) for name in keys) if cells.keys() & keys else well
        number = (
            cells["run"]
            if is_design and not by and "run" in cells
            else groups.setdefault(key, len(groups) + 1)
        )
        places.append(Place(position=str(well), run=int(number)))
    return places


def _control(
    well: str, cells: dict[str, object], named: Mapping[str, ControlKind], quantity: str | None
) -> Place | None:
    if (stated := cells.get(CONTROL_KIND)) in _ANYWHERE and (
        label := _OF_A_DESIGN.fullmatch(str(cells.get(CONTROL)))
    ):
        name = label["name"] if label["run"] or stated == "standard" else label[0]
        place = _place(well, name, stated, label["quantity"])
        return place.but(run=label["run"] and int(label["run"]))
    for column, cell in cells.items():
        text = str(cell).strip()
        if text in named:
            return _place(well, text, named[text], cells.get(quantity or ""))
        is_role = bool(_ROLES.fullmatch(column))
        for kind, words in (*_ANYWHERE.items(), *(_AMONG_ROLES.items() if is_role else ())):
            found = re.fullmatch(f"(?:{words}){_NUMBERED}", text, re.IGNORECASE)
            # "Standard" may as well be a treatment, unless it stands among roles or has a quantity.
            if found and (kind != "standard" or is_role or quantity in cells):
                name = text if kind in ("positive", "negative") else kind
                return _place(well, name, kind, cells.get(quantity or ""))
    return None


def _place(well: str, label: str, kind: ControlKind, quantity: object) -> Place:
    amount = None
    if kind == "standard" and quantity is not None:
        try:
            amount = float(str(quantity))
        except ValueError:
            raise LabtrioError(
                f"the standard in {well} has the quantity {quantity!r}, which is no number"
            ) from None
    is_usable = amount is not None and 0 < amount < float("inf")
    return Place(position=well, control=label, kind=kind, quantity=amount if is_usable else None)
