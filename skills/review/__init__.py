"""Find what is wrong with a plan or a finished experiment."""

from pydantic import Field, JsonValue

from labtrio.domain.critic import check
from labtrio.domain.critic.question import Question
from labtrio.domain.critic.reviewed import reviewed
from labtrio.formats.table import Table
from labtrio.schema.base import Frozen
from labtrio.schema.findings import Finding


class Input(Question):
    table: Table = Field(description="A run sheet or a table of results, one row for each run or reading.")


class Output(Frozen):
    findings: list[Finding] = Field(description="Blockers first, then warnings, then notes.")
    unchecked: list[str] = Field(description="What the review could not check, and why.")
    assumed: dict[str, JsonValue] = Field(
        description="The roles that were guessed: all if no factor was named, or else only the plain ones."
    )
    runs: int = Field(description="The rows that were reviewed.")

    @property
    def blocked(self) -> bool:
        return any(finding.severity == "blocker" for finding in self.findings)


def run(request: Input) -> Output:
    assumed = request.guessed_roles(request.table)
    study = reviewed(request.table, request.but(**assumed))
    findings = check(study)
    if study.assumed_unit:
        assumed["unit"] = study.assumed_unit
    return Output(findings=findings, unchecked=study.unchecked, assumed=assumed, runs=study.layout.n)
