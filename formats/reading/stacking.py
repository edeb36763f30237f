"""A wide table, with a column for each condition, made long, with a row for each result."""

from collections.abc import Sequence

import numpy as np

from labtrio.formats.reading.grid import check_size
from labtrio.formats.reading.names import unique
from labtrio.formats.reading.region import Region
from labtrio.schema.errors import LabtrioError, unknown


def stacked(region: Region, wanted: Sequence[str]) -> Region:
    """The `wanted` columns become two, `condition` and `value`. The others are repeated beside them.

    Where the others do not tell the old rows apart, `record` numbers them, so that pairs stay known.
    """
    chosen = sorted({column for each in wanted for column in _columns(each, region.names)})
    kept = [column for column in range(len(region.names)) if column not in chosen]
    check_size(len(region.cells) * len(chosen), len(kept) + 3)
    rows, places = np.divmod(np.arange(len(region.cells) * len(chosen)), len(chosen))
    names, values = np.array(region.names, dtype=object), region.cells[:, chosen].ravel()
    parts = [region.cells[:, kept][rows], names[chosen][places], values]
    added = ["condition", "value"]
    if not kept or len({tuple(row) for row in region.cells[:, kept].tolist()}) < len(region.cells):
        parts.insert(1, (rows + 1).astype(str).astype(object))
        added.insert(0, "record")
    # Beside a subject's name a gap is a missing result. Among bare columns it is only the end of a short one.
    is_row = np.full(len(rows), True) if kept else values != ""
    lines = None if region.lines is None else region.lines[rows[is_row]]
    cells = np.column_stack(parts)[is_row]
    return Region(unique([*names[kept], *added]), cells, lines, region.separator, region.notes)


def _columns(wanted: str, names: list[str]) -> range:
    """A name, or FIRST..LAST, in which either may be left out."""
    first, _, last = (wanted, "", wanted) if wanted in names or ".." not in wanted else wanted.partition("..")
    for name in filter(None, (first, last)) if wanted else [wanted]:
        if name not in names:
            raise LabtrioError(unknown("column", name, names))
    columns = range(names.index(first) if first else 0, names.index(last) + 1 if last else len(names))
    if not columns:
        raise LabtrioError(f"{last!r} stands before {first!r}; write {last}..{first}")
    return columns
