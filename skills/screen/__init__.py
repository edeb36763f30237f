"""De-duplicate search results, and include or exclude each paper with a reason for each criterion."""

from collections import Counter, defaultdict

from pydantic import Field

from labtrio.formats.references import Papers
from labtrio.formats.references.matching import match, merged
from labtrio.formats.references.paper import Paper
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.schema.model import Model
from labtrio.skills.screen.criteria import (
    Criterion,
    Judgement,
    by_model,
    by_rule,
    searchable,
    unclear_because,
)


class Input(Typed):
    papers: Papers = Field(description="Search exports, or records.")
    criteria: dict[str, Criterion] = Field({}, max_length=50, description="By name; a paper has to meet all.")


class Decision(Frozen):
    """A paper that fails no criterion is included. `check` asks for a person's look at an unclear one."""

    title: str
    source: str
    included: bool
    check: bool
    reason: str
    criteria: dict[str, Judgement]


class Duplicate(Frozen):
    source: str
    same_as: str
    why: str


class Prisma(Frozen):
    """identified = duplicates + screened, and screened = excluded + included.

    `excluded_by` counts a paper under the first criterion that it fails. `to_check` are among the included.
    """

    identified: int
    duplicates: int
    screened: int
    excluded: int
    excluded_by: dict[str, int]
    included: int
    to_check: int


class Output(Frozen):
    prisma: Prisma
    included: list[Paper]
    decisions: list[Decision]
    duplicates: list[Duplicate]


def run(request: Input, model: Model | None = None) -> Output:
    if not model and (asked := [name for name, each in request.criteria.items() if each.question]):
        raise LabtrioError(
            f"criterion {asked[0]!r} is a question, which needs a language model, and none is configured; "
            "keyword and year criteria need none"
        )
    papers, duplicates = _deduplicated(request.papers)
    decisions = [_decide(paper, request.criteria, model) for paper in papers]
    included = [paper for paper, each in zip(papers, decisions, strict=True) if each.included]
    prisma = _flow(request, decisions)
    return Output(prisma=prisma, included=included, decisions=decisions, duplicates=duplicates)


def _deduplicated(records: list[Paper]) -> tuple[list[Paper], list[Duplicate]]:
    groups, duplicates = defaultdict(list), []
    for paper, same in zip(records, match(records), strict=True):
        groups[same.first].append(paper)
        if same.why:
            duplicates.append(
                Duplicate(source=paper.source, same_as=records[same.first].source, why=same.why)
            )
    return [merged(group) for group in groups.values()], duplicates


def _flow(request: Input, decisions: list[Decision]) -> Prisma:
    """The counts of a PRISMA flow diagram."""
    failed = Counter(_first(each.criteria, "unmet") for each in decisions if not each.included)
    return Prisma(
        identified=len(request.papers),
        duplicates=len(request.papers) - len(decisions),
        screened=len(decisions),
        excluded=failed.total(),
        excluded_by={name: failed[name] for name in request.criteria},
        included=len(decisions) - failed.total(),
        to_check=sum(each.check for each in decisions),
    )


def _first(judged: dict[str, Judgement], answer: str) -> str | None:
    return next((name for name, each in judged.items() if each.answer == answer), None)


def _judged(paper: Paper, criteria: dict[str, Criterion], model: Model | None) -> dict[str, Judgement]:
    """The rules go first, so that no model is paid to read a paper that is already out."""
    texts = searchable(paper)
    judged = {name: by_rule(each, paper, texts) for name, each in criteria.items() if not each.question}
    for name, criterion in criteria.items():
        if not (criterion.question and model):
            continue
        if _first(judged, "unmet") is None:
            judged[name] = by_model(criterion, paper, model)
        else:
            judged[name] = unclear_because("not asked: already excluded")
    return {name: judged[name] for name in criteria}


def _decide(paper: Paper, criteria: dict[str, Criterion], model: Model | None) -> Decision:
    judged = _judged(paper, criteria, model)
    failed, unclear = _first(judged, "unmet"), _first(judged, "unclear")
    deciding = unclear if failed is None else failed
    reason = "meets every criterion" if deciding is None else f"{deciding}: {judged[deciding].reason}"
    return Decision(
        title=paper.title,
        source=paper.source,
        included=failed is None,
        check=failed is None and (unclear is not None or bool(paper.warning)),
        reason="; ".join(filter(None, [reason, paper.warning])),
        criteria=judged,
    )
