"""Which of the campaign's names each column of a sheet stands for."""

import re
from difflib import get_close_matches

from labtrio.experiments.sheets.cells import folded
from labtrio.schema.bench import LOAD_COLUMNS
from labtrio.schema.errors import LabtrioError
from labtrio.schema.spec import RESERVED, Spec

MISHAP = "mishap"
STAMP = "sheet id"
_WORDS_FOR_NOTE = ("notes", "comment", "comments", "remarks")
_MISSPELT = 0.8  # how alike two names have to be, by difflib's ratio, for one to be a slip for the other


def own_names(spec: Spec) -> set[str]:
    """The names that mean something to the campaign. Any other column is an extra."""
    bench = spec.bench
    # A load or a row that differs by a factor's setting is no nuisance, and a replicated run has no one well.
    of_the_bench = [*bench.amount_columns.values(), *(LOAD_COLUMNS if bench.shared else ())]
    of_the_bench += ["position"] if bench.gradient or bench.replicates > 1 else []
    return {*RESERVED, MISHAP, STAMP, *_units(spec), *spec.fixed, *of_the_bench}


def column_names(columns: list[str], spec: Spec) -> dict[str, str]:
    """Columns are matched whatever their case and spacing, and with or without their units."""
    spellings, exact = _spellings(spec), {*spec.factors, *spec.responses, *spec.fixed}
    names: dict[str, str] = {}
    for column in columns:
        name = column if column in exact else spellings.get(folded(column), column.strip().casefold())
        twins = [other for other, taken in names.items() if taken == name]
        if twins and name != "note":
            raise LabtrioError(f"the columns {twins[0]!r} and {column!r} both stand for {name}; keep one")
        names[column] = name
    # Where the campaign gives no unit, any will do, unless two columns claim the name.
    unmatched = [column for column in columns if folded(column) not in spellings]
    for name, unit in _units(spec).items():
        claims = _in_another_unit(name, unmatched)
        if not unit and len(claims) == 1 and name not in names.values():
            names[claims[0]] = name
    return names


def refuse_near_misses(names: dict[str, str], spec: Spec) -> None:
    """Results under a misspelt name, or settings in another unit, would pass for a nuisance variable."""
    known = own_names(spec) | spec.outcomes
    extras = {folded(column): column for column, name in names.items() if name not in known}
    for name, unit in _units(spec).items():
        if name in names.values():
            continue
        if others := _in_another_unit(name, list(extras.values())):
            wanted = f"{name} ({unit})" if unit else name
            raise LabtrioError(
                f"the column {others[0]!r} is not the campaign's {wanted!r}; convert or rename it"
            )
        if name in spec.measured and (near := get_close_matches(folded(name), extras, 1, _MISSPELT)):
            raise LabtrioError(
                f"the sheet has no column {name!r}; rename {extras[near[0]]!r} if that is it, "
                f"or else add an empty {name!r}"
            )


def _spellings(spec: Spec) -> dict[str, str]:
    spellings = {name: name for name in (*RESERVED, MISHAP, STAMP)} | dict.fromkeys(_WORDS_FOR_NOTE, "note")
    spellings |= {folded(name): name for name in spec.bench.amount_columns.values()}
    for name, each in (spec.factors | spec.responses).items():
        spellings[folded(f"{name} {each.unit}")] = name
    for name, factor in spec.factors.items():
        for form in (f"actual {name}", f"{name} actual", f"{name} {factor.unit} actual"):
            spellings[folded(form)] = spellings[folded(f"{form} {factor.unit}")] = f"actual {name}"
    return spellings | {folded(name): name for name in (*spec.factors, *spec.responses, *spec.fixed)}


def _units(spec: Spec) -> dict[str, str]:
    actual = {f"actual {name}": factor for name, factor in spec.factors.items()}
    return {name: each.unit for name, each in (spec.factors | spec.responses | actual).items()}


def _in_another_unit(name: str, columns: list[str]) -> list[str]:
    """The columns that have this name, once a unit in brackets is left off."""
    return [each for each in columns if folded(re.sub(r"[(\[][^(\[]*[)\]]\s*$", "", each)) == folded(name)]
