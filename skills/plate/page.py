"""What an export held, for a person to check against the instrument's screen."""

from labtrio.formats.page import Block, Grid, Page, Text
from labtrio.skills.plate import Measure, Output

_MOST_ROWS = 40  # a spectrum has a measure for each of hundreds of wavelengths


def page(result: Output, out: str | None = None) -> Page:
    rows = [list(each.model_dump().values()) for each in result.measures]
    blocks: list[Block] = [Grid(list(Measure.model_fields), rows[:_MOST_ROWS])]
    if len(rows) > _MOST_ROWS:
        blocks.append(Text(f"{len(rows) - _MOST_ROWS:,} more measures follow.", "small"))
    blocks += [Text(note, "warning") for note in result.notes]
    columns = ", ".join(result.table.columns)
    where = f"Wrote {out}" if out else "--out FILE writes a row for each reading,"
    blocks.append(Text(f"{where} with the columns {columns}.", "small"))
    readings = sum(each.readings for each in result.measures)
    return Page(f"{readings:,} readings from {result.table['well'].nunique():,} wells", blocks)
