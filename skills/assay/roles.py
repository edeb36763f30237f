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
    "no-template": rf"ntc|nrt|no[ _-]?(?:template|rt)(?:{_CONTROL})?",
    "blank": r"blanks?|blk",
    "negative": rf"neg(?:ative)?{_CONTROL}",
    "positive": rf"pos(?:itive)?{_CONTROL}",
    "standard": r"standards?(?= ?[\d.]|$)|std",
}
_AMONG_ROLES: dict[ControlKind, str] = {"negative": "neg(?:ative)?|nc", "positive": "pos(?:itive)?|pc"}
_EMPTY = ("", "na", "n/a", "-", "empty")
_NUMBERED = r"(?:[ _-]*\d[\d.e+-]*)?"
_OF_A_DESIGN = re.compile(r"(?P<name>.*?)(?: of run (?P<run>\d+)| (?P<quantity>\d[\d.e+-]*))?")
_ROLES = re.compile(r"(?:well|sample)?[ _.]?(?:role|type|kind|task|content|control)s?", re.IGNORECASE)
_QUANTITY = re.compile(r"(?:starting )?quantity|copies|conc(?:entration)?|amount|sq|qty", re.IGNORECASE)
_COUNTS_WELLS = re.compile(
    r"(?:tech\w*[ _.]?)?(?:rep(?:licate)?|reading)s?|row|col(?:umn)?|dye", re.IGNORECASE
)


def label_columns(readings: pd.DataFrame) -> list[str]:
    return [name for name in readings.columns if name not in OF_A_READING]


def without_empty_wells(labels: pd.DataFrame) -> pd.DataFrame:
    """A plate reader reads the wells that the map leaves empty too."""
    words = labels.astype(str).apply(lambda cells: cells.str.strip().str.casefold())
    is_empty: pd.Series = (labels.isna() | words.isin(_EMPTY)).all(axis=1)
    return labels[~is_empty]


def places_of(
    labels: pd.DataFrame, named: Mapping[str, ControlKind], by: Sequence[str], quantity: str | None
) -> tuple[list[Place], dict[str, str]]:
    """What each well of `labels` is, and its set of replicates: the wells whose labels agree."""
    quantity = quantity or next((name for name in labels.columns if _QUANTITY.fullmatch(str(name))), None)
    is_design = (
        "run" in labels
        and labels["run"].dtype.kind in "iuf"
        and bool({"reading", CONTROL_KIND} & set(labels))
    )
    keys = list(by) or (["run"] if is_design else _telling_columns(labels, quantity))
    places, replicates = [], {}
    for well, row in labels.to_dict("index").items():
        cells = {str(name): cell for name, cell in row.items() if not pd.isna(cell)}
        run = int(cells["run"]) if is_design and "run" in cells else None
        place = _control(str(well), cells, named, quantity) or Place(position=str(well), run=run)
        is_known = place.control or cells.keys() & keys
        replicates[place.position] = (
            repr((place.label, [cells.get(name) for name in keys])) if is_known else place.position
        )
        places.append(place)
    return places, replicates


def _telling_columns(labels: pd.DataFrame, quantity: str | None) -> list[str]:
    """An instrument writes each sample's computed quantity in the same column as the standards' true ones."""
    computed = quantity if "task" in labels else None
    return [name for name in labels.columns if name != computed and not _COUNTS_WELLS.fullmatch(name)]


def _control(
    well: str, cells: dict[str, object], named: Mapping[str, ControlKind], quantity: str | None
) -> Place | None:
    stated, label = cells.get(CONTROL_KIND), _OF_A_DESIGN.fullmatch(str(cells.get(CONTROL)))
    if stated in _ANYWHERE and label:
        name = label["name"] if label["run"] or stated == "standard" else label[0]
        return _place(well, name, stated, label["quantity"]).but(run=label["run"] and int(label["run"]))
    for column, cell in cells.items():
        text = str(cell).strip()
        if text in named:
            return _place(well, text, named[text], cells.get(quantity or ""))
        is_role = bool(_ROLES.fullmatch(column))
        for kind, words in (*_ANYWHERE.items(), *(_AMONG_ROLES.items() if is_role else ())):
            found = re.fullmatch(f"(?:{words}){_NUMBERED}", text, re.IGNORECASE)
            # "Standard" may as well be a treatment, unless it stands among roles or has a quantity.
            if found and (kind != "standard" or is_role or quantity in cells):
                return _place(well, kind, kind, cells.get(quantity or ""))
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
