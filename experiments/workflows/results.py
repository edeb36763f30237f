"""What came of a workflow."""

from typing import Any, Literal

from labtrio.formats.page import Grid, Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.consultation import Usage


class StepResult(Frozen):
    """`missing` is an optional step that failed. `resumed` means that the output came from the journal."""

    status: Literal["done", "missing", "failed", "not run"]
    tries: int = 0
    resumed: bool = False
    error: str | None = None
    output: dict[str, Any] | None = None


class CheckResult(Frozen):
    """A term from a missing step is left out, and `passed` is None where fewer than two remain."""

    about: str
    passed: bool | None
    values: dict[str, Any]

    def __str__(self) -> str:
        verdict = {True: "Passed", False: "FAILED", None: "Not checked"}[self.passed]
        return f"{verdict}: {self.about} ({', '.join(f'{k} = {v}' for k, v in self.values.items())})"


class Outcome(Frozen):
    """`ok` is true when every critical step is done and no check failed."""

    ok: bool
    folder: str
    steps: dict[str, StepResult]
    checks: list[CheckResult]
    files: list[str]
    usage: Usage

    def page(self) -> Page:
        rows = [
            [name, "done earlier" if step.resumed else step.status, step.error]
            for name, step in self.steps.items()
        ]
        checks = [Text(str(each), "plain" if each.passed else "blocker") for each in self.checks]
        return Page(
            f"The workflow {'is done' if self.ok else 'failed'}; its journal is in {self.folder}",
            [
                Grid(["step", "status", "why"], rows),
                *checks,
                *(Text(f"Wrote {file}") for file in self.files),
                *([Text(f"Model {self.usage}")] if self.usage.calls else []),
            ],
        )
