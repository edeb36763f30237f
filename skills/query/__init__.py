"""A Boolean search from concepts: OR within a concept, AND between them."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.skills.query.terms import cleaned, for_pubmed, for_web_of_science

FIRST_YEAR, LAST_YEAR = 1500, 2100  # both databases want two ends to a range of years


class Concept(Typed):
    """One idea in all its wordings. A bare string or list stands for `terms`."""

    terms: list[str] = Field([], max_length=200, description="Synonyms; a final * allows any ending.")
    mesh: list[str] = Field([], max_length=200, description="MeSH headings.")

    @model_validator(mode="before")
    @classmethod
    def _from_terms(cls, data: Any) -> Any:
        return {"terms": [data] if isinstance(data, str) else data} if isinstance(data, str | list) else data


class Input(Typed):
    concepts: list[Concept] = Field(min_length=1, max_length=50, description="A paper has to match each.")
    exclude: list[Concept] = Field([], max_length=50, description="A paper may match none.")
    database: Literal["pubmed", "wos"] = Field("pubmed", description="PubMed, or Web of Science.")
    from_year: int | None = Field(None, ge=FIRST_YEAR, le=LAST_YEAR)
    to_year: int | None = Field(None, ge=FIRST_YEAR, le=LAST_YEAR)

    @model_validator(mode="after")
    def _years_in_order(self) -> Self:
        if self.from_year and self.to_year and self.from_year > self.to_year:
            raise ValueError(f"from_year = {self.from_year} should be at most to_year = {self.to_year}")
        return self


class Output(Frozen):
    query: str
    notes: list[str]


def run(request: Input) -> Output:
    block = _pubmed_block if request.database == "pubmed" else _web_of_science_block
    if not all(concept.terms or concept.mesh for concept in (*request.concepts, *request.exclude)):
        raise LabtrioError("each concept needs a term or a MeSH heading")
    wanted = [block(concept) for concept in request.concepts]
    if request.from_year or request.to_year:
        wanted.append(_years(request))
    query = " AND ".join(wanted)
    if request.exclude:
        query = f"({query}) NOT " + " NOT ".join(map(block, request.exclude))
    return Output(query=query, notes=list(dict.fromkeys(_notes(request, query))))


def _years(request: Input) -> str:
    first, last = request.from_year or FIRST_YEAR, request.to_year or LAST_YEAR
    return f"{first}:{last}[dp]" if request.database == "pubmed" else f"PY=({first}-{last})"


def _pubmed_block(concept: Concept) -> str:
    if any("*" in heading for heading in concept.mesh):
        raise LabtrioError("a MeSH heading cannot have a *; put it among the terms")
    headings = [f"{for_pubmed(each)}[Mesh]" for each in concept.mesh]
    terms = [f"{for_pubmed(each)}[tiab]" for each in concept.terms]
    return f"({' OR '.join(dict.fromkeys(headings + terms))})"


def _web_of_science_block(concept: Concept) -> str:
    terms = [each for term in (*concept.terms, *concept.mesh) for each in for_web_of_science(term)]
    return f"TS=({' OR '.join(dict.fromkeys(terms))})"


def _notes(request: Input, query: str) -> Iterator[str]:
    concepts, pubmed = [*request.concepts, *request.exclude], request.database == "pubmed"
    for term in (term for concept in concepts for term in (*concept.mesh, *concept.terms)):
        if cleaned(term) != " ".join(term.split()).strip('"'):
            yield f"{term!r} is searched as {cleaned(term)!r}."
    if request.exclude:
        yield "NOT also drops papers that mention an excluded term in passing; `screen` is safer."
    if any(concept.mesh for concept in concepts):
        if pubmed:
            yield "The MeSH headings are as given and were not looked up."
        else:
            yield "Web of Science has no MeSH, so the headings are searched as ordinary terms."
    if not pubmed and '"' in query:
        yield "Web of Science finds no plural or other spelling of a quoted phrase; add them, or use *."
