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

    @property
    def is_missing(self) -> bool:
        return self.items is None and self.records is None and self.figures is None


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
    blocks = list(_opening(request))
    if request.findings is not None:
        blocks += _review(request.findings)
    missing = [each.heading for each in request.sections if each.is_missing]
    for section in request.sections:
        if section.heading in missing:
            blocks += [Heading(section.heading), Text("Missing.", "warning")]
        elif content := list(_content(section)):
            blocks += [Heading(section.heading), *content]
    Page(request.title, blocks).save(request.out)
    return Output(out=request.out, rows=request.rows, missing=missing)


def _opening(request: Input) -> Iterator[Block]:
    """A blocker stands above the answer, which is then not highlighted."""
    if request.rows is not None:
        yield Text(f"From {request.rows:,} rows.", "small")
    blockers = [each for each in request.findings or () if each.severity == "blocker"]
    yield from map(_finding, blockers)
    for sentence in request.answer:
        yield Text(sentence, "plain" if blockers else "answer")


def _review(findings: list[Finding]) -> Iterator[Block]:
    yield Heading("Review")
    others = [each for each in findings if each.severity != "blocker"]
    yield from map(_finding, others)
    if not others:
        yield Text("The review found nothing else." if findings else "The review found nothing.")


def _finding(finding: Finding) -> Text:
    return Text(f"{finding.message} {finding.fix}", finding.severity)


def _content(section: Section) -> Iterator[Block]:
    if section.items:
        yield Bullets(section.items)
    if section.records:
        yield _grid(section.records, section.columns)
        if len(section.records) > MOST_ROWS:
            yield Text(f"These are the first {MOST_ROWS} of {len(section.records):,}.", "small")
    yield from section.figures or ()


def _grid(records: list[dict[str, Any]] | dict[str, dict[str, Any]], columns: list[str]) -> Grid:
    """Records that have names get a first column for them."""
    shown = list(records.values() if isinstance(records, dict) else records)[:MOST_ROWS]
    columns = columns or list(shown[0])
    header = [column.rpartition(".")[2] for column in columns]
    rows = [[_cell(record, column) for column in columns] for record in shown]
    if isinstance(records, list):
        return Grid(header, rows)
    return Grid(["", *header], [[name, *row] for name, row in zip(records, rows, strict=False)])


def _cell(record: Any, column: str) -> object:
    for key in [column] if column in record else column.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    is_interval = isinstance(record, dict) and record.keys() == Interval.model_fields.keys()
    return Interval(**record) if is_interval else record
