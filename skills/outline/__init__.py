"""A paper's sections, with a word budget and what each has to cover, by article type and journal profile."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError, unknown

_PLAIN_ABSTRACT = "The question, the design, the main result with its interval, and its meaning"


class Journal(Typed):
    """`words` is the main text's limit, and `headings` renames sections."""

    words: int | None = Field(None, ge=100, le=100_000)
    abstract_words: int = Field(250, gt=0)
    abstract_parts: list[str] = []
    methods_last: bool = False
    results_with_discussion: bool = False
    headings: dict[str, str] = {}
    statements: list[str] = ["Data availability", "Funding", "Competing interests"]
    single_column_mm: float = Field(89, ge=50, le=300)
    double_column_mm: float = Field(183, ge=50, le=300)


class Input(Typed):
    article: Literal["research", "letter", "method", "review"] = "research"
    journal: Journal | str = Field(
        "standard", description="standard, methods-last, chemistry or clinical, or a profile of your own."
    )


class Section(Frozen):
    """`units` are the paragraphs that `draft` writes here, and `points` are left to the author."""

    heading: str
    words: int | None
    points: list[str]
    units: list[str] = []


class Output(Frozen):
    """`words` is the main text: the sections' budgets add up to it, the abstract aside."""

    sections: list[Section]
    words: int
    journal: Journal


@cache
def _profiles() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("profiles.toml").read_text(encoding="utf-8"))


def run(request: Input) -> Output:
    article = _profiles()["articles"][request.article]
    journal = _journal(request.journal)
    words = journal.words or article["words"]
    body = _in_house_style(_budgeted(article["sections"], words), journal)
    summary = journal.abstract_parts or [_PLAIN_ABSTRACT]
    sections = [Section(heading="Abstract", words=journal.abstract_words, points=summary), *body]
    for name in journal.statements:
        sections.append(Section(heading=name, words=None, points=["The authors' statement"]))
    sections.append(Section(heading="References", words=None, points=["Check each one with the cite skill"]))
    return Output(sections=sections, words=words, journal=journal)


def _journal(given: Journal | str) -> Journal:
    if isinstance(given, str):
        profiles = _profiles()["journals"]
        if given not in profiles:
            raise LabtrioError(unknown("journal profile", given, profiles))
        return Journal(**profiles[given])
    articles = _profiles()["articles"].values()
    known = dict.fromkeys(section["name"] for article in articles for section in article["sections"])
    for name in given.headings:
        if name not in known:
            raise LabtrioError(f"journal.headings: {unknown('section', name, known)}")
    return given


def _budgeted(sections: list[dict[str, Any]], words: int) -> dict[str, Section]:
    """The running total is rounded, so that the budgets add up exactly."""
    body = {}
    spent = 0.0
    for each in sections:
        name = each["name"]
        budget = round(words * (spent + each["share"])) - round(words * spent)
        body[name] = Section(heading=name, words=budget, points=each["points"], units=each.get("units", []))
        spent += each["share"]
    return body


def _in_house_style(body: dict[str, Section], journal: Journal) -> list[Section]:
    if journal.results_with_discussion:
        results, discussion = body["Results"], body.pop("Discussion")
        body["Results"] = results.but(
            heading="Results and discussion",
            words=(results.words or 0) + (discussion.words or 0),
            points=results.points + discussion.points,
        )
    if journal.methods_last:
        body["Methods"] = body.pop("Methods")
    return [each.but(heading=journal.headings.get(name, each.heading)) for name, each in body.items()]
