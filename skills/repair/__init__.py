"""Turn a flawed plan into one that passes review, or add the runs that finished data lacks."""

from typing import Literal

import pandas as pd
from pydantic import Field

from labtrio.domain.critic import alarming
from labtrio.domain.study.names import hint, names_a_date
from labtrio.domain.study.spare import is_row_number
from labtrio.formats.reading.censoring import with_censored_words
from labtrio.formats.table import Table
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.findings import Finding
from labtrio.schema.lab import stream
from labtrio.schema.words import counted, listed
from labtrio.skills.repair import movable, samples
from labtrio.skills.repair.augmenting import add_runs, is_history
from labtrio.skills.repair.labels import with_labels
from labtrio.skills.repair.plan import repair_plan
from labtrio.skills.repair.request import TIES, Draft, Input

__all__ = ["Input", "Output", "run"]

# These need results, or need to know which runs have them.
_NEED_RESULTS = ("lost_runs", "residual_shift", "ruled_out", "edge_effect", "plate_gradient")
_BEYOND_REDESIGN = {
    "ruled_out": "only a plan with no results yet is given other settings",
    "pseudoreplication": "it is removed by the analysis, not by other runs",
    "after_treatment": "it is removed by the analysis, not by other runs",
    "lost_runs": "other runs cannot say what the lost ones would have given",
    "residual_shift": "the change has already happened",
    "edge_effect": "the plate has already been read",
    "plate_gradient": "the plate has already been read",
    "constant": "the table shows no other level to use",
    "no_control": "the table shows no other level to use, and no control was named",
    "off_total": "only you can say what those amounts should be",
    "causal_claim": "it is about what is claimed",
    "extrapolation": "it is about what is claimed",
}


class Output(Frozen):
    table: Table = Field(description="The new plan, or the finished runs followed by the extra ones.")
    kind: Literal["plan", "finished"]
    actions: list[str]
    added: int
    passes: bool = Field(description="No blocker is left, and no warning that a redesign could remove.")
    remaining: list[Finding] = Field(description="The blockers and warnings that a review of `table` gives.")
    why: list[str] = Field(description="For each of those, why no repair removes it.")


def run(request: Input) -> Output:
    start = _starting_point(request)
    finished = start.study.y is not None
    draft, actions = start, list[str]()
    if start.faults:
        repair = add_runs if finished else repair_plan
        draft, actions = repair(start, stream(request.seed, "repair"))
    table = with_labels(start, draft.table) if actions else draft.table
    added = len(table) - len(start.table)
    remaining, faults = _review_again(start, draft, table)
    unrepaired = [each for each in faults if not (finished and is_history(start, each))]
    unsettled = any(each.severity == "blocker" or start.without_role(each) for each in remaining)
    unsettled |= any(each.code == "ruled_out" for each in remaining)
    return Output(
        table=table,
        kind="finished" if finished else "plan",
        actions=actions + samples.balance_in_words(start, table) + _reminders(start, added)
        if actions
        else [],
        added=added,
        passes=not (unrepaired or unsettled),
        remaining=remaining,
        why=[_why_it_stays(start, each, faults, request) for each in remaining],
    )


def _review_again(start: Draft, draft: Draft, table: pd.DataFrame) -> tuple[list[Finding], list[Finding]]:
    """The blockers and warnings of the repaired table, and those of them that a redesign could remove."""
    if start.study.y is not None and len(table) > len(start.table):
        draft = start.extended(table)  # the new runs have no results yet, and are not lost
        findings = [each for each in draft.findings if each.code not in _NEED_RESULTS]
        findings += [each for each in start.findings if each.code in _NEED_RESULTS]
        return alarming(findings), [each for each in draft.faults if each.code not in _NEED_RESULTS]
    if not table.equals(draft.table):
        draft = Draft(table, start.request)
    return alarming(draft.findings), draft.faults


def _starting_point(request: Input) -> Draft:
    """The table with its roles settled, so that every attempt is read as the first one was."""
    table = with_censored_words(request.table)
    request = request.but(**request.guessed_roles(table))
    if request.frequency:
        raise LabtrioError(f"a repair takes one row for each run, not a table of {request.frequency}")
    for name in request.assigned:
        if name not in request.factors or name in request.observed:
            raise LabtrioError(
                unknown("assignable factor", name, set(request.factors) - set(request.observed))
            )
    draft = Draft(table, request)
    question = draft.study.question
    nuisance = [*question.nuisance, *_tied_schedule(draft)]
    for name in request.closed or ():
        if name not in nuisance:
            raise LabtrioError(unknown("nuisance column", name, nuisance))
    settled = request.but(unit=question.unit, nuisance=nuisance, observed=movable.unassignable(draft))
    return Draft(table, settled)


def _tied_schedule(draft: Draft) -> list[str]:
    """Columns such as plate that were given no role, but are tied to a factor and can be dealt over."""
    names = [name for name in draft.study.spare if hint(name) in ("period", "place")]
    if movable.has_identities(draft):  # a sample's date may be when it was taken
        names = [name for name in names if not names_a_date(name)]
    return [name for name in names if any(name in each.columns for each in alarming(draft.findings))]


def _reminders(start: Draft, added: int) -> list[str]:
    layout, reminders = start.study.layout, []
    if added and (amounts := [name for name in layout.nuisance if name not in layout.categorical]):
        reminders.append(f"In the new runs, {listed(amounts)} holds values to aim for: record the real ones.")
    measured = [name for name in start.study.spare if _may_be_results(start.table[name])]
    if measured and not start.request.response:
        reminders.append(
            f"This was taken for a plan. If {measured[0]} holds results, name it as the response."
        )
    return reminders


def _may_be_results(cells: pd.Series) -> bool:
    is_measured = cells.dtype.kind in "iuf" and cells.nunique() > 2 and not is_row_number(cells)
    return is_measured and hint(str(cells.name)) in (None, "response")


def _why_it_stays(start: Draft, finding: Finding, faults: list[Finding], asked: Input) -> str:
    request = start.request
    observed = [name for name in finding.columns if name in request.observed]
    if spare := start.without_role(finding):
        why = f"{listed(spare)} has no role; name it as a factor, a nuisance or the order"
    elif finding not in faults:
        why = _BEYOND_REDESIGN.get(finding.code, "other runs would not remove it")
    elif start.study.y is not None and is_history(start, finding):
        partners = listed(name for name in finding.columns if name not in request.factors)
        why = f"runs already made keep their {partners}; the effects can be separated, so fit {partners} too"
    elif observed and finding.code in (*TIES, "ruled_out"):
        why = _cannot_assign(start, finding, observed, asked)
    else:
        limits = " within the constraints" if request.constraints else ""
        more = counted(request.max_runs, "more run")
        why = f"the search found no design{limits} that removes it within {more}"
    return f"{finding.code} ({listed(finding.columns)}) stays: {why}."


def _cannot_assign(start: Draft, finding: Finding, observed: list[str], asked: Input) -> str:
    if set(observed) <= set(asked.observed):
        return f"{listed(observed)} is observed, so it cannot be assigned"
    if results := movable.unnamed_results(start):
        return f"{results[0]} seems to hold results, so no setting is changed; name it as the response"
    remedy = "if you choose it, name it as assigned"
    blocks = start.study.layout.categorical.intersection(start.request.nuisance)
    if block := next((name for name in finding.columns if name in blocks), None):
        remedy += f", or if rows can go to another {block}, name that as closed"
    return f"{listed(observed)} is taken to be observed; {remedy}"
