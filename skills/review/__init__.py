"""Find what is wrong with a plan or a finished experiment."""

from pydantic import Field, JsonValue

from labtrio.domain.critic import check
from labtrio.domain.critic.question import Question
from labtrio.domain.critic.roles import propose_roles
from labtrio.domain.critic.study import read_study
from labtrio.formats.table import Table
from labtrio.schema.base import Frozen
from labtrio.schema.findings import Finding


class Input(Question):
    table: Table = Field(description="A run sheet or a table of results, one row for each run or reading.")


class Output(Frozen):
    findings: list[Finding] = Field(description="Blockers first, then warnings, then notes.")
    unchecked: list[str] = Field(description="What the review could not check, and why.")
    assumed: dict[str, JsonValue] = Field(
        description="The roles that were guessed because no factor was named."
    )
    runs: int = Field(description="The rows that were reviewed.")

    @property
    def blocked(self) -> bool:
        return any(finding.severity == "blocker" for finding in self.findings)


def run(request: Input) -> Output:
    assumed = {} if request.factors else propose_roles(request.table, request)
    study = read_study(request.table, request.but(**assumed))
    findings = check(study, request.table)
    return Output(findings=findings, unchecked=study.unchecked, assumed=assumed, runs=study.layout.n)
