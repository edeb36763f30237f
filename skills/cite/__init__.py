"""Check each reference's DOI, title and year against Crossref."""

from typing import Any, Literal

from pydantic import Field

from labtrio.formats.prose import words
from labtrio.formats.references import Papers
from labtrio.formats.references.matching import same_title, title_words
from labtrio.formats.references.paper import Paper
from labtrio.formats.references.structured import record_fields
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.skills.cite.crossref import Crossref

MAX_REFERENCES = 2000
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
        dates = ("issued", "published", "published-print", "published-online")
        self.years = {year for key in dates if (year := Paper.of({"year": fields.get(key, ())}, "").year)}
        updates = message.get("updated-by")
        kinds = (
            [each.get("type") for each in updates if isinstance(each, dict)]
            if isinstance(updates, list)
            else []
        )
        self.retracted = self.paper.retracted or any(
            k in ("retraction", "withdrawal", "removal") for k in kinds
        )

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
    def result(status: Status, reason: str, work: _Work | None = None) -> Check:
        retracted = bool(work and work.retracted)
        return Check(
            reference=paper.citation or paper.source,
            status=status,
            reason=reason + ("; it has been retracted" if retracted else ""),
            registered=work.paper if work else None,
            retracted=retracted,
        )

    if paper.malformed_doi and not paper.doi:
        return result("unverified", f"{paper.malformed_doi!r} is not a well-formed DOI")
    if not paper.doi and not (paper.title and paper.year):
        return result("unverified", "it has neither a DOI nor a title and a year")
    if not crossref:
        return result("unverified", "offline, so Crossref was not asked")
    try:
        works = _by_doi(paper, crossref) if paper.doi else _by_search(paper, crossref)
    except LabtrioError as error:
        return result("unverified", f"Crossref could not be used: {error}")
    if not works and paper.doi:
        return result("unverified", "Crossref has no such DOI; another agency, such as DataCite, may")
    if len(works) != 1:
        return result("unverified", f"{len(works) or 'no'} Crossref records match its title, year and author")
    work = works[0]
    if not paper.title or not work.titles:
        return result("unverified", "the DOI exists, but there is no title to compare", work)
    if differences := work.differences(paper):
        return result("mismatch", f"the DOI exists, but {' and '.join(differences)}", work)
    if paper.year and not work.years:
        return result("unverified", "the title agrees, but Crossref has no year for it", work)
    agreed = (["DOI"] if paper.doi else []) + ["title"] + (["year"] if paper.year else [])
    return result("verified", f"Crossref agrees on {', '.join(agreed)}", work)


def _by_doi(paper: Paper, crossref: Crossref) -> list[_Work]:
    return [_Work(message)] if (message := crossref.work(paper.doi)) else []


def _by_search(paper: Paper, crossref: Crossref) -> list[_Work]:
    """A search always returns something, so only a record that agrees in every way counts."""
    surname = set(words(paper.surname))
    works = [
        work
        for work in map(_Work, crossref.search(paper.citation))
        if not work.differences(paper)
        and (surname <= set(words(" ".join(work.paper.authors[:1]))) if surname else len(paper.title) > 24)
    ]
    return list({work.paper.doi: work for work in works}.values())
