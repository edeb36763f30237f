"""Tables of wells, drawn on their plates."""

from collections.abc import Iterator

import pandas as pd

from labtrio.formats.page import Picture, cell
from labtrio.formats.plate_map import WHITE, Mark, plate_svg, shade
from labtrio.formats.wells import SHAPES, place_of

_TINTS = ("#a6d3f0", "#f5cf7f", "#e6bcd3", "#80cfb9", "#f7f1a0", "#d1d5db")  # Okabe and Ito's, made pale


def reading_maps(readings: pd.DataFrame, measure: str) -> Iterator[Picture]:
    """Each plate of an export, with the last reading of each well."""
    chosen = readings[readings["measure"] == measure]
    for name, rows in chosen.groupby("plate", sort=False):
        values = rows.drop_duplicates("well", keep="last").set_index("well")["value"]
        depths = ((values - values.min()) / (values.max() - values.min())).fillna(0)
        marks = {
            place_of(well): Mark(cell(values[well]) or "none", shade(-depths[well])) for well in values.index
        }
        shape = next(
            each
            for each in SHAPES.values()
            if all(row <= each[0] and column <= each[1] for row, column in marks)
        )
        which = ", at each well's last reading" * (len(values) < len(rows))
        yield Picture(
            f"plate-{name}", plate_svg(shape, marks), f"Plate {name}: {measure}{which}. Darker is higher."
        )


def label_maps(table: pd.DataFrame, plate: str, column: str, size: int) -> Iterator[Picture]:
    """Each plate, by the column `plate`, with the cells of another column in its wells."""
    labels = table[column].dropna().unique()
    tints = dict(zip(labels, _TINTS, strict=False)) if len(labels) <= len(_TINTS) else {}
    for name, rows in table.groupby(plate):
        pairs = zip(rows["well"], rows[column], strict=True)
        marks = {place_of(well): Mark(cell(label), tints.get(label, WHITE)) for well, label in pairs}
        yield Picture(f"plate-{name}", plate_svg(SHAPES[size], marks), f"Plate {name}: {column}.")
