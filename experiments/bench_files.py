"""What goes to the bench: a run sheet to fill in, a work order to print, and a list of transfers."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from labtrio.formats.wells import row_letter
from labtrio.formats.writing import write_table
from labtrio.schema.bench import PLATES
from labtrio.schema.plates import Load
from labtrio.schema.spec import Spec
from labtrio.skills.protocol import Output
from labtrio.skills.protocol.page import strip_table, work_order
from labtrio.skills.protocol.tables import mixing_tables, transfer_list

_MOST_MAPS = 50  # in a workbook, where each is a sheet; the printed page has them all


class BenchFiles(NamedTuple):
    """All three are named after the run sheet."""

    spec: Spec
    protocol: Output
    table: pd.DataFrame
    sheet: Path

    @property
    def printed(self) -> Path:
        return self.sheet.with_suffix(".html")

    @property
    def transfers(self) -> Path | None:
        is_liquid_handling = self.protocol.transfers and any(load.size for load in self.protocol.loads)
        return self.sheet.with_name(f"{self.sheet.stem}-transfers.csv") if is_liquid_handling else None

    def write_sheet(self, overwrite: bool = False) -> None:
        """A workbook also has every other table of the printed page."""
        loads = self.protocol.loads
        further = mixing_tables(self.spec, self.protocol, loads)
        for load in loads[:_MOST_MAPS]:
            further |= {load.name.capitalize(): _map(load)} if load.size else {}
            further |= {f"Strips of {load.name}": strip_table(load)} if load.strips else {}
        write_table(self.table, self.sheet, overwrite, further)

    def write_the_rest(self, title: str, stamp: str = "", overwrite: bool = True) -> None:
        """`stamp` is a column that has one value, which the page gives once at its head."""
        shown = self.table.drop(columns=[stamp] if stamp else [])
        head = f"{stamp.capitalize()}: {self.table[stamp].iloc[0]}" if stamp else ""
        work_order(self.spec, title, self.protocol, shown, head).save(self.printed)
        if self.transfers:
            write_table(transfer_list(self.spec, self.protocol), self.transfers, overwrite)


def _map(load: Load) -> pd.DataFrame:
    """Under bare numbers it would be read as a layout, in place of the run sheet, which says more."""
    rows, columns = PLATES[load.size or 96]
    labels = {place.position: place.label for place in load.places}
    letters = [row_letter(row) for row in range(1, rows + 1)]
    grid = {f"column {at}": [labels.get(f"{row}{at}") for row in letters] for at in range(1, columns + 1)}
    return pd.DataFrame({"row": letters} | grid)
