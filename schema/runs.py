"""Runs as planned, and readings as taken."""

from typing import Literal

from labtrio.schema.base import Frozen, Level
from labtrio.schema.responses import Side

Status = Literal["ok", "lost", "infeasible", "withdrawn"]
"""`lost` is bad luck, and the run is repeated; `infeasible` is the setting's fault, and is avoided."""


class Run(Frozen):
    """Runs are numbered in run order. Those from before the campaign have negative numbers and blocks.

    `serves` says what a run is for: the ids of hypotheses and anomalies, or words such as `the optimum`.
    """

    run: int
    block: int
    settings: dict[str, Level]
    repeats: int | None = None
    serves: tuple[str, ...] = ()


class Reading(Frozen):
    """One raw row. `actual` has the settings, fixed ones too, that differed from the plan."""

    run: int
    reading: int = 1
    numbered: bool = False  # whether the sheet numbered its readings
    values: dict[str, float] = {}
    censored: dict[str, Side] = {}  # such a response's value is its limit, or absent if none was given
    status: Status = "ok"
    actual: dict[str, Level] = {}
    nuisance: dict[str, Level] = {}
    observed: dict[str, Level] = {}
    note: str = ""
    mishap: str = ""  # whatever a person wrote to say that the result is not to be used

    @property
    def has_result(self) -> bool:
        return bool(self.values or self.censored)

    @property
    def label(self) -> str:
        run = f"run {self.run}" if self.run > 0 else f"earlier run {-self.run}"
        return f"{run}, reading {self.reading}" if self.numbered else run

    def __str__(self) -> str:
        cells: dict[str, Level] = {**self.values, **self.actual}
        for name, side in self.censored.items():
            cells[name] = f"{side} {self.values[name]:g}" if name in self.values else f"{side} the limit"
        said = ", ".join(
            f"{name} {v:g}" if isinstance(v, float) else f"{name} {v}" for name, v in cells.items()
        )
        return f"{self.label} is {said if self.status == 'ok' else self.status}"
