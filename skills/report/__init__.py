"""Other skills' outputs as one self-contained HTML page."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Picture, Text
from labtrio.schema.base import Frozen, Interval, Typed
from labtrio.schema.findings import Finding

MOST_ROWS = 200


class Section(Typed):
    """One given no content at all is marked as missing, and one whose content is empty is left out."""

    heading: str
    items: list[str] | None = None
    records: list[dict[str, Any]] | dict[str, dict[str, Any]] | None = None
    columns: list[str] = Field([], description="The records' fields to show; `a.b` reaches into one.")
    figures: list[Picture] | None = None


class Input(Typed):
    out: str = Field(pattern=r"\.html?$", description="The HTML file to write.")
    title: str
    rows: int | None = Field(None, ge=0, description="How many rows of data the page is about.")
    findings: list[Finding] | None = Field(None, description="A review's; blockers go above the answer.")
    answer: list[str] = Field([], description="The sentences to lead with.")
    sections: list[Section] = []


class Output(Frozen):
    out: str
    rows: int | None
    missing: list[str]


def run(request: Input) -> Output:
    findings = request.findings or []
    blockers = [each for each in findings if each.severity == "blocker"]
    blocks: list[Block] = [Text(f"From {request.rows:,} rows.", "small")] if request.rows is not None else []
    blocks += [Text(f"{each.message} {each.fix}", "blocker") for each in blockers]
    blocks += [Text(sentence, "plain" if blockers else "answer") for sentence in request.answer]
    if request.findings is not None:
        others = [
            Text(f"{each.message} {each.fix}", each.severity) for each in findings if each not in blockers
        ]
        blocks += [
            Heading("Review"),
            *(others or [Text(f"The review found nothing{' else' * bool(blockers)}.")]),
        ]
    missing = [s.heading for s in request.sections if (s.items, s.records, s.figures) == (None, None, None)]
    for section in request.sections:
        if section.heading in missing:
            blocks += [Heading(section.heading), Text("Missing.", "warning")]
        elif content := list(_content(section)):
            blocks += [Heading(section.heading), *content]
    Page(request.title, blocks).save(request.out)
    return Output(out=request.out, rows=request.rows, missing=missing)


def _content(section: Section) -> Iterator[Block]:
    if section.items:
        yield Bullets(section.items)
    if records := section.records:
        keyed = isinstance(records, dict)
        named = list(records.items() if isinstance(records, dict) else enumerate(records))
        columns = section.columns or list(named[0][1])
        rows = [[*[name] * keyed, *(_cell(record, c) for c in columns)] for name, record in named[:MOST_ROWS]]
        yield Grid([*[""] * keyed, *(column.rpartition(".")[2] for column in columns)], rows)
        if len(named) > MOST_ROWS:
            yield Text(f"These are the first {MOST_ROWS} of {len(named):,}.", "small")
    yield from section.figures or ()


def _cell(record: Any, column: str) -> object:
    for key in [column] if column in record else column.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    is_interval = isinstance(record, dict) and record.keys() == Interval.model_fields.keys()
    return Interval(**record) if is_interval else record
