"""An assay for a person to read."""

from labtrio.domain.bench.pictures import plate_blocks
from labtrio.formats.page import Block, Grid, Heading, Page, Text
from labtrio.formats.wells import plate_size, wells_of
from labtrio.schema.words import counted
from labtrio.skills.assay import Output

MOST_ROWS = 96


def page(assay: Output, out: str | None = None) -> Page:
    blocks: list[Block] = [Text(note, "note") for note in assay.notes]
    table = assay.table
    for number, result in enumerate(assay.plates, 1):
        own = table[(table["plate"] == result.plate) & (table["measure"] == result.response)]
        controls = list(own.loc[own["kind"].notna(), "well"]) if "kind" in own else []
        name = f"Plate {result.plate}" if str(result.plate).isdigit() else result.plate
        blocks.append(Heading(f"{name}: {result.response}"))
        blocks.append(
            Text(f"{counted(len(own) - len(controls), 'well')} of samples, and {len(controls)} of controls.")
        )
        blocks += plate_blocks(result, f"plate-{number}", plate_size(wells_of(own["well"])), controls)
    if out:
        blocks.append(Text(f"The results are in {out}."))
    else:
        shown = table.head(MOST_ROWS).astype(object)
        blocks += [
            Heading("Results"),
            Grid(list(table.columns), shown.where(shown.notna(), None).to_numpy().tolist()),
        ]
        if len(table) > MOST_ROWS:
            blocks.append(
                Text(f"These are the first {MOST_ROWS} of {len(table):,} rows; --out writes them all.")
            )
    return Page("Assay", blocks)
