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
_LONGEST_TERM = 100
_QUOTE_REACH = 250  # characters on each side of a term, so that its sentence fits a quote
_DENIAL_REACH = 40  # characters, for a denial and two words after it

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


def unclear_because(reason: str) -> Judgement:
    return Judgement(answer="unclear", confidence="low", reason=reason[:LONGEST_TEXT])


def by_rule(criterion: Criterion, paper: Paper, texts: dict[str, str]) -> Judgement:
    """`texts` are the paper's, from `searchable`."""
    if criterion.from_year or criterion.to_year:
        return _by_year(criterion, paper.year)
    denied = None
    for place, text in texts.items():
        for found in criterion.pattern.finditer(text):
            if not (criterion.none_of and _is_denied(found)):
                return _with_term(criterion, paper, place, found)
            denied = found
    if denied:
        return unclear_because(f"{denied[0][:_LONGEST_TERM]!r} appears only as denied")
    return _without_term(criterion, paper)


def _by_year(criterion: Criterion, year: int | None) -> Judgement:
    if year is None:
        return unclear_because("the record has no year")
    inside = (criterion.from_year or year) <= year <= (criterion.to_year or year)
    return Judgement(answer="met" if inside else "unmet", confidence="high", reason=f"published in {year}")


def _is_denied(found: re.Match[str]) -> bool:
    """As in "without diabetes" or "mice were excluded", which are no reason to rule a paper out."""
    text = found.string
    before = text[max(found.start() - _DENIAL_REACH, 0) : found.start()]
    same_clause = re.split("[.;]", before)[-1]
    return bool(_DENIED.search(same_clause) or _LEFT_OUT.match(text, found.end()))


def _with_term(criterion: Criterion, paper: Paper, place: str, found: re.Match[str]) -> Judgement:
    return Judgement(
        answer="met" if criterion.any_of else "unmet",
        confidence="medium" if place == "abstract" else "high",
        reason=f"{found[0][:_LONGEST_TERM]!r} is in the {place}",
        quote=_context(paper, place, found)[:LONGEST_TEXT],
    )


def _without_term(criterion: Criterion, paper: Paper) -> Judgement:
    if paper.abstract:
        reason = "no term is in the title, keywords or abstract"
        return Judgement(answer="unmet" if criterion.any_of else "met", confidence="medium", reason=reason)
    reason = "no term is in the title, and there is no abstract"
    return Judgement(answer="unclear" if criterion.any_of else "met", confidence="low", reason=reason)


def _context(paper: Paper, place: str, found: re.Match[str]) -> str:
    """The keyword or the sentence that holds a term, as the record spells it."""
    if place == "keywords":
        return next((tag for tag in (*paper.keywords, *paper.types) if found.re.search(folded(tag))), "")
    text: str = getattr(paper, place)
    near = sentences(text[max(found.start() - _QUOTE_REACH, 0) : found.end() + _QUOTE_REACH])
    return next((each for each in near if found[0] in folded(each)), "")


def by_model(criterion: Criterion, paper: Paper, model: Model) -> Judgement:
    """A model's yes or no counts only with a quote that is in the record."""
    source = f"{paper.title}\n\n{paper.abstract}"

    def check(reply: Judgement) -> str | None:
        needed = reply.answer != "unclear" or reply.quote
        if needed and not quoted(reply.quote, source):
            return "the quote is not in the title or abstract"
        return None

    facts = {"criterion": criterion.question, "title": paper.title, "abstract": paper.abstract}
    try:
        reply = model.ask(_TASK, facts, Judgement, check=check)
        if problem := check(reply):
            raise NoReply(problem)
    except NoReply as error:
        return unclear_because(f"no usable reply: {error}")
    quote = whole_sentences(reply.quote, source)
    if len(quote) > LONGEST_TEXT:
        quote = quoted(reply.quote, source) or ""
    return reply.but(reason=f"model: {reply.reason}"[:LONGEST_TEXT], quote=quote)
