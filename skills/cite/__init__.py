"""Check each reference's DOI, title and year against Crossref."""

from typing import Any, Literal

from pydantic import Field

from labtrio.formats.prose import words
from labtrio.formats.references import Papers
from labtrio.formats.references.matching import same_title, title_words
from labtrio.formats.references.paper import Paper
from labtrio.formats.references.structured import record_fields
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError, MissingExtra
from labtrio.skills.cite.crossref import Crossref

MAX_REFERENCES = 2000
_LONGEST_COMMON_TITLE = 24  # characters; many papers are called "Editorial" or "Reply to the editor"
Status = Literal["verified", "mismatch", "unverified"]


class Input(Typed):
    references: Papers = Field(description="A reference file, or records with a doi, title and year.")
    mailto: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9._+-]+@[A-Za-z0-9.-]+$",
        description="Sent to Crossref, for its polite pool.",
    )
    offline: bool = Field(False, description="Send nothing; every reference is then unverified.")
    timeout: float = Field(20, gt=0, le=120, description="Seconds for each request.")


class Check(Frozen):
    """`registered` is Crossref's record, given only where the DOI, or else the title and year, led to it."""

    reference: str
    status: Status
    reason: str
    registered: Paper | None = None
    retracted: bool = False
    notices: list[str] = Field([], description="Each retraction, concern, correction or other update.")


class Output(Frozen):
    checks: list[Check]
    verified: int
    mismatch: int
    unverified: int


class _Work:
    """A Crossref record. A paper may be cited with or without its subtitle, and by any year it came out."""

    def __init__(self, message: dict[str, Any]) -> None:
        fields = record_fields(message)
        self.paper = Paper.of(fields, "Crossref").but(abstract="")
        titles = [Paper.of({"title": [each]}, "").title for each in fields.get("title", ())]
        self.titles = [*titles, *(f"{self.paper.title} {each}" for each in fields.get("subtitle", ()))]
        dates = ("issued", "published", "publishedprint", "publishedonline")
        self.years = {year for key in dates if (year := Paper.of({"year": fields.get(key, ())}, "").year)}

    def differences(self, paper: Paper) -> list[str]:
        found = []
        if paper.title and not any(same_title(title_words(paper.title), title_words(t)) for t in self.titles):
            found.append(f"its title is {self.paper.title!r}")
        if paper.year and self.years and paper.year not in self.years:
            found.append(f"its year is {' or '.join(map(str, sorted(self.years)))}, not {paper.year}")
        return found


def run(request: Input) -> Output:
    if len(request.references) > MAX_REFERENCES:
        raise LabtrioError(
            f"there are {len(request.references):,} references; the limit is {MAX_REFERENCES:,}"
        )
    crossref = None if request.offline else Crossref(request.mailto, request.timeout)
    distinct = {(paper.citation, paper.malformed_doi): paper for paper in request.references}
    done = {key: _check(paper, crossref) for key, paper in distinct.items()}
    checks = [done[paper.citation, paper.malformed_doi] for paper in request.references]
    statuses = [each.status for each in checks]
    return Output(
        checks=checks,
        verified=statuses.count("verified"),
        mismatch=statuses.count("mismatch"),
        unverified=statuses.count("unverified"),
    )


def _check(paper: Paper, crossref: Crossref | None) -> Check:
    reference = paper.citation or paper.source
    try:
        work = _registered(paper, crossref)
    except MissingExtra:
        raise
    except LabtrioError as error:
        return Check(reference=reference, status="unverified", reason=str(error))
    status, reason = _compared(paper, work)
    notices = list(work.paper.notices)
    updates = dict.fromkeys(notice.partition(" in: ")[0].lower() for notice in notices)
    if warning := work.paper.warning or (updates and f"it has been updated ({', '.join(updates)})"):
        reason += f"; {warning}"
    return Check(
        reference=reference,
        status=status,
        reason=reason,
        registered=work.paper,
        retracted=work.paper.retracted,
        notices=notices,
    )


def _registered(paper: Paper, crossref: Crossref | None) -> _Work:
    """The one record that a reference leads to. The error says why there is none."""
    _require_something_to_look_up(paper)
    if not crossref:
        raise LabtrioError("offline, so Crossref was not asked")
    try:
        works = _by_doi(paper, crossref) if paper.doi else _by_search(paper, crossref)
    except MissingExtra:
        raise
    except LabtrioError as error:
        raise LabtrioError(f"Crossref could not be used: {error}") from None
    if not works and paper.doi:
        raise LabtrioError("Crossref has no such DOI; another agency, such as DataCite, may")
    if len(works) != 1:
        raise LabtrioError(f"{len(works) or 'no'} Crossref records match its title, year and author")
    return works[0]


def _require_something_to_look_up(paper: Paper) -> None:
    if paper.doi:
        return
    if paper.malformed_doi:
        raise LabtrioError(f"{paper.malformed_doi!r} is not a well-formed DOI")
    if not (paper.title and paper.year):
        raise LabtrioError("it has neither a DOI nor a title and a year")


def _compared(paper: Paper, work: _Work) -> tuple[Status, str]:
    if not paper.title or not work.titles:
        return "unverified", "the DOI exists, but there is no title to compare"
    if differences := work.differences(paper):
        return "mismatch", f"the DOI exists, but {' and '.join(differences)}"
    if paper.year and not work.years:
        return "unverified", "the title agrees, but Crossref has no year for it"
    agreed = {"DOI": paper.doi, "title": paper.title, "year": paper.year}
    return "verified", f"Crossref agrees on {', '.join(name for name, given in agreed.items() if given)}"


def _by_doi(paper: Paper, crossref: Crossref) -> list[_Work]:
    return [_Work(message)] if (message := crossref.work(paper.doi)) else []


def _by_search(paper: Paper, crossref: Crossref) -> list[_Work]:
    """A search always returns something, so only a record that agrees in every way counts."""
    works = map(_Work, crossref.search(paper.citation))
    agreeing = {work.paper.doi: work for work in works if _is_the_same(paper, work)}
    return list(agreeing.values())


def _is_the_same(paper: Paper, work: _Work) -> bool:
    if work.differences(paper):
        return False
    if surname := set(words(paper.surname)):
        first_author = " ".join(work.paper.authors[:1])
        return surname <= set(words(first_author))
    return len(paper.title) > _LONGEST_COMMON_TITLE
