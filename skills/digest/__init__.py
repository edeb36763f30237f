"""What is new, changed or gone between two exports of one search, with the evidence."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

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


def run(request: Input) -> Output:
    exports = (request.previous, request.current, request.relevant or [])
    papers = [paper for export in exports for paper in export]
    sides = [side for side, export in enumerate(exports) for _ in export]
    groups: dict[int, tuple[list[Paper], ...]] = defaultdict(lambda: ([], [], []))
    copies: dict[Paper, int] = {}  # a record too bare to match anything is still its own copy
    for paper, side, same in zip(papers, sides, match(papers), strict=True):
        groups[copies.setdefault(paper.but(source=""), same.first)][side].append(paper)
    new, changed, gone, unchanged, passed_over = [], [], [], 0, 0
    for before, now, relevant in groups.values():
        if now and before:
            changes = list(_changes(merged(before), merged(now)))
            changed += [_entry(merged(now)).but(changes=changes)] if changes else []
            unchanged += not changes
        elif now and (relevant or request.relevant is None):
            new.append(_entry(merged(now)).but(quotes=_own_results(merged(now))))
        elif now:
            passed_over += 1
        elif before:
            gone.append(_entry(merged(before)))
    result = Output(
        current=sum(bool(now) for _, now, _ in groups.values()),
        new=new,
        new_not_relevant=passed_over,
        changed=sorted(changed, key=lambda each: (not each.retracted, not each.warning)),
        unchanged=unchanged,
        gone=gone,
        out=str(request.out) if request.out else None,
    )
    if request.out:
        page = Page("Literature digest", list(_blocks(result)))
        save_text(request.out, {".html": page.html, ".md": page.markdown}, request.overwrite)
    return result


def _entry(paper: Paper) -> Entry:
    return Entry(
        citation=paper.citation, source=paper.source, retracted=paper.retracted, warning=paper.warning
    )


def _own_results(paper: Paper) -> list[str]:
    own = [
        each for each in read_sentences(paper.abstract, True) if each.origin(len(each.text)) == "first-hand"
    ]
    measured = [each.text for each in own if any(e.origin == "first-hand" for e in effects(each))]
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
    for field in ("title", "year", "journal", "doi"):
        old, new = (str(getattr(paper, field) or "") for paper in (before, after))
        if new and old != new and words(old) != words(new):
            yield Change(field=field, before=old, after=new)
    if added := [each for each in after.notices if each not in before.notices]:
        yield Change(field="notices", before="; ".join(before.notices), after="; ".join(added))
    if (
        after.abstract
        and before.abstract != after.abstract
        and _gist(before.abstract) != _gist(after.abstract)
    ):
        olds, news = sentences(before.abstract), sentences(after.abstract)
        yield Change(
            field="abstract",
            before=" ".join(each for each in olds if each not in news),
            after=" ".join(each for each in news if each not in olds),
        )


def _blocks(result: Output) -> Iterator[Block]:
    yield Text(
        f"{len(result.new)} new, {len(result.changed)} changed and {result.unchanged} unchanged; "
        f"{len(result.gone)} no longer in the search.",
        "answer",
    )
    if result.new_not_relevant:
        yield Text(f"New but screened out, and not listed: {result.new_not_relevant}.", "small")
    for heading, entries in (("Changed", result.changed), ("New", result.new)):
        yield from [Heading(heading)] if entries else []
        for entry in entries:
            yield Heading(entry.citation, 3)
            if entry.warning:
                yield Text(f"This paper{entry.warning.removeprefix('it')}.", "blocker")
            if entry.changes:
                yield Grid(["field", "before", "now"], [[c.field, c.before, c.after] for c in entry.changes])
            if entry.quotes:
                yield Bullets([f"“{quote}”" for quote in entry.quotes])
            yield Text(entry.source, "small")
    if result.gone:
        yield Heading("No longer in the search")
        yield Bullets([f"{each.citation} ({each.source})" for each in result.gone])
