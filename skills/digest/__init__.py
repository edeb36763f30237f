"""What is new, changed or gone between two exports of one search, with the evidence."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Text
from labtrio.formats.paper_results import effects, read_sentences
from labtrio.formats.prose import sentences, words
from labtrio.formats.references import Papers
from labtrio.formats.references.matching import match, merged
from labtrio.formats.references.paper import Paper
from labtrio.formats.saving import save_text
from labtrio.schema.base import Frozen, Typed

MOST_QUOTES = 3


class Input(Typed):
    current: Papers = Field(description="This week's export.")
    previous: Papers = Field(description="Last week's.")
    relevant: Papers | None = Field(None, description="List a new paper only if it is among these.")
    out: Path | None = Field(None, description="Write the digest here, as .html or .md.")
    overwrite: bool = Field(False, description="Replace that file if it exists.")


class Change(Frozen):
    field: str
    before: str
    after: str


class Entry(Frozen):
    """`source` is the record's place in its export, and `quotes` are its own results in its own words."""

    citation: str
    source: str
    retracted: bool
    warning: str = ""
    quotes: list[str] = []
    changes: list[Change] = []


class Output(Frozen):
    """`current` counts distinct papers: the new, `new_not_relevant`, the changed and `unchanged`."""

    current: int
    new: list[Entry]
    new_not_relevant: int
    changed: list[Entry]
    unchanged: int
    gone: list[Entry]
    out: str | None


class _Copies(NamedTuple):
    """One paper's records in each of the exports."""

    previous: list[Paper]
    current: list[Paper]
    relevant: list[Paper]


def run(request: Input) -> Output:
    papers = _copies(request)
    arrived = [each for each in papers if each.current and not each.previous]
    stayed = [each for each in papers if each.current and each.previous]
    new = _new(arrived, screened=request.relevant is not None)
    changed = _changed(stayed)
    result = Output(
        current=len(arrived) + len(stayed),
        new=new,
        new_not_relevant=len(arrived) - len(new),
        changed=changed,
        unchanged=len(stayed) - len(changed),
        gone=_gone(papers),
        out=str(request.out) if request.out else None,
    )
    if request.out:
        page = Page("Literature digest", list(_blocks(result)))
        save_text(request.out, {".html": page.html, ".md": page.markdown}, request.overwrite)
    return result


def _copies(request: Input) -> list[_Copies]:
    exports = (request.previous, request.current, request.relevant or [])
    records = [(export, paper) for export, papers in enumerate(exports) for paper in papers]
    matches = match([paper for _, paper in records])
    groups: dict[int, _Copies] = defaultdict(lambda: _Copies([], [], []))
    first_of: dict[Paper, int] = {}  # a record too bare to match anything is still its own copy
    for (export, paper), same in zip(records, matches, strict=True):
        first = first_of.setdefault(paper.but(source=""), same.first)
        groups[first][export].append(paper)
    return list(groups.values())


def _new(arrived: list[_Copies], screened: bool) -> list[Entry]:
    listed = [merged(each.current) for each in arrived if each.relevant or not screened]
    return [_entry(paper).but(quotes=_own_results(paper)) for paper in listed]


def _changed(stayed: list[_Copies]) -> list[Entry]:
    """Retractions come first, and then other warnings."""
    entries = []
    for each in stayed:
        now = merged(each.current)
        if changes := list(_changes(merged(each.previous), now)):
            entries.append(_entry(now).but(changes=changes))
    return sorted(entries, key=lambda entry: (not entry.retracted, not entry.warning))


def _gone(papers: list[_Copies]) -> list[Entry]:
    return [_entry(merged(each.previous)) for each in papers if each.previous and not each.current]


def _entry(paper: Paper) -> Entry:
    return Entry(
        citation=paper.citation, source=paper.source, retracted=paper.retracted, warning=paper.warning
    )


def _own_results(paper: Paper) -> list[str]:
    """The sentences that give its own effects, or else its last sentence, which is usually its conclusion."""
    own = [each for each in read_sentences(paper.abstract, True) if each.last_origin == "first-hand"]
    measured = [each.text for each in own if "first-hand" in {effect.origin for effect in effects(each)}]
    return measured[:MOST_QUOTES] or [each.text for each in own[-1:]]


def _gist(text: str) -> list[str]:
    """Case and punctuation differ between databases; a sign or a decimal point does not."""
    return [
        *words(text),
        *re.findall(r"[<>]|(?<![\w%])-?\d+(?:\.\d+)?", text.replace("−", "-").replace("·", ".")),
    ]


def _changes(before: Paper, after: Paper) -> Iterator[Change]:
    """A field that this week's export leaves empty is no news about the paper."""
    if after.retracted and not before.retracted:
        yield Change(field="status", before="not retracted", after="retracted")
    yield from _in_citation(before, after)
    if added := [each for each in after.notices if each not in before.notices]:
        yield Change(field="notices", before="; ".join(before.notices), after="; ".join(added))
    if after.abstract and after.abstract != before.abstract:
        yield from _in_abstract(before.abstract, after.abstract)


def _in_citation(before: Paper, after: Paper) -> Iterator[Change]:
    for field in ("title", "year", "journal", "doi"):
        old, new = str(getattr(before, field) or ""), str(getattr(after, field) or "")
        if new and old != new and words(old) != words(new):
            yield Change(field=field, before=old, after=new)


def _in_abstract(before: str, after: str) -> Iterator[Change]:
    """Only the sentences that differ are given."""
    if _gist(before) != _gist(after):
        old, new = sentences(before), sentences(after)
        dropped = [each for each in old if each not in new]
        added = [each for each in new if each not in old]
        yield Change(field="abstract", before=" ".join(dropped), after=" ".join(added))


def _blocks(result: Output) -> Iterator[Block]:
    yield Text(
        f"{len(result.new)} new, {len(result.changed)} changed and {result.unchanged} unchanged; "
        f"{len(result.gone)} no longer in the search.",
        "answer",
    )
    if result.new_not_relevant:
        yield Text(f"New but screened out, and not listed: {result.new_not_relevant}.", "small")
    for heading, entries in (("Changed", result.changed), ("New", result.new)):
        if entries:
            yield Heading(heading)
        for entry in entries:
            yield from _entry_blocks(entry)
    if result.gone:
        yield Heading("No longer in the search")
        yield Bullets([f"{each.citation} ({each.source})" for each in result.gone])


def _entry_blocks(entry: Entry) -> Iterator[Block]:
    yield Heading(entry.citation, 3)
    if entry.warning:
        yield Text(f"This paper{entry.warning.removeprefix('it')}.", "blocker")
    if entry.changes:
        yield Grid(
            ["field", "before", "now"], [[each.field, each.before, each.after] for each in entry.changes]
        )
    if entry.quotes:
        yield Bullets([f"“{quote}”" for quote in entry.quotes])
    yield Text(entry.source, "small")
