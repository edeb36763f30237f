"""A batch's protocol as a page to print and fill in at the bench."""

from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Text
from labtrio.schema.spec import Spec
from labtrio.skills.protocol import Output


def work_order(spec: Spec, batch: int, protocol: Output) -> Page:
    factors = [f"{name} {each.unit}" for name, each in spec.factors.items()]
    stocks = [
        f"{name} stock {spec.bench.unit}".replace("with stock", "with") for name in protocol.lines[0].amounts
    ]
    to_fill = [*(f"{name} {each.unit}" for name, each in spec.measured.items()), "mishap", "note"]
    header = [each.strip() for each in ("run", "position", *factors, *stocks, *to_fill)]
    blanks = [""] * len(to_fill)
    rows = [
        [line.run, line.position, *map(str, (*line.settings.values(), *line.amounts.values())), *blanks]
        for line in protocol.lines
    ]
    blocks: list[Block] = [
        Text("Date: ____________   Operator: ____________   Lots: ____________"),
        Grid(header, rows),
        Heading("Steps"),
        Bullets(protocol.steps),
        Heading("Quality controls"),
        Grid(["check", "if it fails"], [[each.check, each.if_it_fails] for each in protocol.controls]),
    ]
    return Page(f"{spec.name}: batch {batch}", blocks)
