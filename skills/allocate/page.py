"""An allocation for a person to read."""

from labtrio.domain.traits import share
from labtrio.formats.page import Block, Grid, Page, Text
from labtrio.skills.allocate import Output


def page(result: Output, pictures: bool = False) -> Page:
    rows = [
        [each.column, each.measure, share(each.before), share(each.by_chance), share(each.after)]
        for each in result.balance
    ]
    blocks: list[Block] = [Text(result.summary, "answer")]
    if rows and len(result.sizes) > 1:
        blocks.append(Grid(["trait", "imbalance as", "before", "a random deal", "now"], rows))
        if pictures:
            from labtrio.skills.allocate.picture import picture

            blocks.append(picture(result))
    return Page("Samples into batches", [*blocks, *(Text(note, "note") for note in result.notes)])
