"""Inclusion criteria, and how rules or a model judge a paper against one."""

import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from labtrio.formats.prose import folded, quoted, sentences, term_pattern, whole_sentences, words
from labtrio.formats.references.paper import Paper
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.model import CHECKED, Model, NoReply

Answer = Literal["met", "unmet", "unclear"]
Confidence = Literal["high", "medium", "low"]

LONGEST_TEXT = 600  # characters of a reason or a quote

_DENIED = re.compile(r"\b(no|not|non|without|except|excluding|unlike|rather than)\W+(\w+\W+){0,2}$")
_LEFT_OUT = re.compile(r"[^.]{0,40}\b(was|were) excluded|-free\b")
_TASK = (
    "Say whether the paper meets the criterion, from its title and abstract alone. For met or unmet, quote "
    "the words that show it, exactly. If they do not say, answer unclear."
)


class Judgement(Frozen):
    """`confidence` grades the evidence and is no probability."""

    answer: Answer
    confidence: Confidence
    reason: str = Field(max_length=LONGEST_TEXT)
    quote: Annotated[str, CHECKED] = Field("", max_length=LONGEST_TEXT)


class Criterion(Typed):
    """Give one kind: `any_of`, `none_of`, years, or a `question`."""

    any_of: list[str] = Field([], description="Terms of which a paper needs one; * allows any ending.")
    none_of: list[str] = Field([], description="Terms that rule a paper out.")
    from_year: int | None = None
    to_year: int | None = None
    question: str = Field("", description="What a language model should find true of the paper.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.any_of, self.none_of, self.from_year or self.to_year, self.question))) != 1:
            raise ValueError("give one of any_of, none_of, from_year and to_year, or question")
        if self.from_year and self.to_year and self.from_year > self.to_year:
            raise ValueError(f"from_year = {self.from_year} should be at most to_year = {self.to_year}")
        for term in (*self.any_of, *self.none_of):
            if not words(term):
                raise ValueError(f"the term {term!r} has no letter or digit")
        return self

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return term_pattern(self.any_of or self.none_of)


def searchable(paper: Paper) -> dict[str, str]:
    tags = " ;;; ".join((*paper.keywords, *paper.types))  # wide enough that no phrase spans two
    return {"title": folded(paper.title), "keywords": folded(tags), "abstract": folded(paper.abstract)}


def by_rule(criterion: Criterion, paper: Paper, texts: dict[str, str]) -> Judgement:
    if criterion.from_year or criterion.to_year:
        if paper.year is None:
            return Judgement(answer="unclear", confidence="low", reason="the record has no year")
        inside = (criterion.from_year or 0) <= paper.year <= (criterion.to_year or 9999)
        return Judgement(
            answer="met" if inside else "unmet", confidence="high", reason=f"published in {paper.year}"
        )
    denied = None
    for place, text in texts.items():
        for found in criterion.pattern.finditer(text):
            before = text[max(found.start() - 40, 0) : found.start()].rpartition(".")[2].rpartition(";")[2]
            if criterion.none_of and (_DENIED.search(before) or _LEFT_OUT.match(text, found.end())):
                denied = found
                continue
            return Judgement(
                answer="met" if criterion.any_of else "unmet",
                confidence="medium" if place == "abstract" else "high",
                reason=f"{found[0][:100]!r} is in the {place}",
                quote=_context(paper, place, found),
            )
    if denied:
        return Judgement(
            answer="unclear", confidence="low", reason=f"{denied[0][:100]!r} appears only as denied"
        )
    if not paper.abstract:
        answer: Answer = "unclear" if criterion.any_of else "met"
        return Judgement(
            answer=answer, confidence="low", reason="no term is in the title, and there is no abstract"
        )
    reason = "no term is in the title, keywords or abstract"
    return Judgement(answer="unmet" if criterion.any_of else "met", confidence="medium", reason=reason)


def _context(paper: Paper, place: str, found: re.Match[str]) -> str:
    if place == "keywords":
        return next((tag for tag in (*paper.keywords, *paper.types) if found.re.search(folded(tag))), "")[
            :LONGEST_TEXT
        ]
    text: str = getattr(paper, place)
    near = sentences(text[max(found.start() - 250, 0) : found.end() + 250])
    return next((each for each in near if found[0] in folded(each)), "")[:LONGEST_TEXT]


def by_model(criterion: Criterion, paper: Paper, model: Model) -> Judgement:
    """A model's yes or no counts only with a quote that is in the record."""
    source = f"{paper.title}\n\n{paper.abstract}"

    def check(reply: Judgement) -> str | None:
        needed = reply.answer != "unclear" or reply.quote
        return (
            "the quote is not in the title or abstract"
            if needed and not quoted(reply.quote, source)
            else None
        )

    facts = {"criterion": criterion.question, "title": paper.title, "abstract": paper.abstract}
    try:
        reply = model.ask(_TASK, facts, Judgement, check=check)
        if problem := check(reply):
            raise NoReply(problem)
    except NoReply as error:
        return Judgement(
            answer="unclear", confidence="low", reason=f"no usable reply: {error}"[:LONGEST_TEXT]
        )
    quote = whole_sentences(reply.quote, source)
    if len(quote) > LONGEST_TEXT:
        quote = quoted(reply.quote, source) or ""
    return reply.but(reason=f"model: {reply.reason}"[:LONGEST_TEXT], quote=quote)
