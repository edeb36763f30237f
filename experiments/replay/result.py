"""What a replay found, and what it could not look at."""

from typing import Literal

from labtrio.formats.page import Block, Bullets, Heading, Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.words import counted, joined


class Replay(Frozen):
    """`matches` speaks only of what was checked: the record's hashes, and the steps in `rerun`.

    `rerun` counts steps by their kind, and `not_rerun` by their name and the reason. `exact` means that
    numbers had to agree in every digit.
    """

    matches: bool
    whole: bool = True
    mode: Literal["exact", "stepwise"]
    events: int = 0
    digest: str = ""
    first_difference: str | None = None
    rerun: dict[str, int] = {}
    not_rerun: dict[str, int] = {}
    notes: list[str] = []

    def page(self) -> Page:
        notes: list[Block] = [Text(note) for note in self.notes]
        if not self.matches:
            return Page(f"The replay differs: {self.first_difference}", notes)
        record = f"{self.events} events, digest {self.digest}."
        rerun = joined(counted(count, kind) for kind, count in self.rerun.items())
        blocks: list[Block] = [
            Text(f"Rerun, with the same result: {rerun}." if rerun else "Nothing was rerun.")
        ]
        if not self.not_rerun:
            return Page(f"The replay matches: {record}", [*blocks, *notes])
        left = [f"{step}: {count}" for step, count in self.not_rerun.items()]
        blocks += [Heading("Taken from the record, and not rerun"), Bullets(left)]
        return Page(f"The record is whole: {record}", [*blocks, *notes])
