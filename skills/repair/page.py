"""A repair for a person to read."""

from labtrio.formats.page import Block, Bullets, Heading, Text
from labtrio.schema.words import counted
from labtrio.skills.repair import Output


def blocks(repair: Output, file: str) -> list[Block]:
    outcome = (
        "No blocker is left, and no warning that a redesign could remove."
        if repair.passes
        else "It still fails review."
    )
    change = "" if repair.actions else ", unchanged"
    summary = Text(f"Wrote {counted(len(repair.table), 'run')} to {file}{change}. {outcome}", "answer")
    return [Heading("Repair"), summary, Bullets([*repair.actions, *repair.why])]
