"""Turn a flawed plan into one that passes review, or add the runs that finished data lacks."""

from typing import Literal

from pydantic import Field

from labtrio.domain.critic import alarming
from labtrio.domain.critic.roles import propose_roles
from labtrio.formats.table import Table
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.findings import Finding
from labtrio.schema.lab import stream
from labtrio.schema.words import counted, listed
from labtrio.skills.repair.extra import add_runs, is_history
from labtrio.skills.repair.plan import repair_plan
from labtrio.skills.repair.request import Draft, Input
from labtrio.skills.repair.slots import is_row_number, with_labels

__all__ = ["Input", "Output", "run"]

_BEYOND_REDESIGN = {
    "pseudoreplication": "it is removed by the analysis, not by other runs",
    "after_treatment": "it is removed by the analysis, not by other runs",
    "lost_runs": "other runs cannot say what the lost ones would have given",
    "residual_shift": "the change has already happened",
    "constant": "the table shows no other level to use",
    "no_control": "the table shows no other level to use, and no control was named",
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
    if not request.factors:
        request = request.but(**propose_roles(request.table, request))
    for name in request.closed or ():
        if name not in request.nuisance:
            raise LabtrioError(unknown("nuisance column", name, request.nuisance))
    start = Draft(request.table, request)
    finished, rng = start.study.y is not None, stream(request.seed, "repair")
    draft, actions = (add_runs if finished else repair_plan)(start, rng) if start.faults else (start, [])
    added = len(draft.table) - len(start.table)
    # The new runs have no results yet, and are not lost.
    checked = start.extended(draft.table) if finished and added else draft
    remaining, faults = alarming(checked.findings), checked.faults
    if checked is not draft:
        remaining += [
            each for each in alarming(start.findings) if each.code in ("lost_runs", "residual_shift")
        ]
    stuck = [each for each in faults if not (finished and is_history(start, each))]
    return Output(
        table=with_labels(start, draft.table) if actions else draft.table,
        kind="finished" if finished else "plan",
        actions=actions + _reminders(start, added) if actions else [],
        added=added,
        passes=not stuck and all(each.severity != "blocker" for each in remaining),
        remaining=remaining,
        why=[
            f"{each.code} ({listed(each.columns)}) stays: {_why(start, each, faults, stuck)}."
            for each in remaining
        ],
    )


def _reminders(start: Draft, added: int) -> list[str]:
    layout, reminders = start.study.layout, []
    if added and (amounts := [name for name in layout.nuisance if name not in layout.categorical]):
        reminders.append(f"In the new runs, {listed(amounts)} holds values to aim for: record the real ones.")
    numbers = start.table[start.idle].select_dtypes("number")
    measured = [
        name for name in numbers.columns if numbers[name].nunique() > 2 and not is_row_number(numbers[name])
    ]
    if measured and not start.request.response:
        reminders.append(
            f"This was taken for a plan. If {measured[0]} holds results, name it as the response."
        )
    return reminders


def _why(start: Draft, finding: Finding, faults: list[Finding], stuck: list[Finding]) -> str:
    request = start.request
    if finding not in faults:
        return _BEYOND_REDESIGN[finding.code]
    if finding not in stuck:
        partners = listed(name for name in finding.columns if name not in request.factors)
        return f"runs already made keep their {partners}; the effects can be separated, so fit {partners} too"
    if observed := [name for name in finding.columns if name in request.observed]:
        return f"{listed(observed)} is observed, so it cannot be assigned"
    limits = " within the constraints" if request.constraints else ""
    return (
        f"the search found no design{limits} that removes it within {counted(request.max_runs, 'more run')}"
    )
