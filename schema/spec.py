"""A campaign file."""

from typing import Self

from pydantic import Field, model_validator

from labtrio.schema.base import Level, Typed
from labtrio.schema.bench import Bench
from labtrio.schema.constraints import Constraint, check_constraints
from labtrio.schema.errors import unknown
from labtrio.schema.factors import Factor
from labtrio.schema.hypotheses import Hypothesis
from labtrio.schema.responses import Response, objectives
from labtrio.schema.roles import ModelName

MAX_FACTORS, MAX_BATCH, MAX_RUNS = 40, 1536, 5000
MAX_RESPONSES, MAX_TABLES = 30, 200
RESERVED = ("run", "reading", "block", "status", "note")


class SafetyLimit(Typed):
    factor: str
    min: float | None = None
    max: float | None = None
    reason: str = "a safety limit"


class FixedDesign(Typed):
    """A classical design to run first, in place of the researcher's own screen."""

    strategy: str = "auto"
    model: ModelName = "main"
    runs: int | None = Field(None, gt=0)
    replicates: int | None = Field(None, gt=0)
    resolution: int | None = None


def inoperable(
    hypothesis: Hypothesis, factors: dict[str, Factor], responses: dict[str, Response]
) -> str | None:
    """Why a hypothesis names something that cannot be set or measured, if it does."""
    if hypothesis.response not in (None, *responses):
        return unknown("response", hypothesis.response, responses)
    for name in (hypothesis.factor, hypothesis.other, *hypothesis.held):
        if name is not None and name not in factors:
            return unknown("factor", name, factors)
    if hypothesis.shape in ("peaks", "dips") and factors[hypothesis.factor].categorical:
        return f"shape = {hypothesis.shape!r} needs a numeric factor; {hypothesis.factor} is a category"
    settings = [(hypothesis.factor, end) for end in hypothesis.between or ()]
    settings += hypothesis.held.items()
    problems = (_unsettable(name, value, factors[name]) for name, value in settings)
    return next(filter(None, problems), None)


def _unsettable(name: str, value: Level, factor: Factor) -> str | None:
    if not factor.categorical:
        return f"{name} = {value!r} should be a number" if isinstance(value, str) else None
    levels = factor.levels or ()
    return None if value in levels else f"{name}: {unknown('level', value, levels)}"


class Spec(Typed):
    name: str = "campaign"
    goal: str = Field("", max_length=20_000, description="In words, for a language model to read.")
    literature: tuple[str, ...] = Field((), max_length=1000, description="Summaries, for that model too.")
    budget: int = Field(gt=0, le=MAX_RUNS)
    batch: int = Field(8, gt=0, le=MAX_BATCH)
    lab: str | None = None
    lab_timeout: float = Field(
        3600, gt=0, le=1e6, description="Seconds that a simulator may take over a batch."
    )
    history: str | None = None
    factors: dict[str, Factor] = Field(min_length=1, max_length=MAX_FACTORS)
    responses: dict[str, Response] = Field(min_length=1, max_length=MAX_RESPONSES)
    constraints: tuple[Constraint, ...] = Field((), max_length=MAX_TABLES)
    safety: tuple[SafetyLimit, ...] = Field((), max_length=MAX_TABLES)
    hypotheses: tuple[Hypothesis, ...] = Field((), max_length=MAX_TABLES)
    design: FixedDesign | None = None
    fixed: dict[str, Level] = {}
    observed: tuple[str, ...] = ()
    bench: Bench = Bench()
    rules: tuple[str, ...] = ()
    notebook: str | None = None
    planner: str = "optimise"

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        self._check_names()
        if not objectives(self.responses):
            raise ValueError("responses: give one a goal ('maximize' or 'minimize') or a target")
        check_constraints(self.factors, self.constraints)
        self.bench.check_against(self)
        for index, limit in enumerate(self.safety):
            self._check_safety(f"safety.{index}", limit)
        for index, hypothesis in enumerate(self.hypotheses):
            if problem := inoperable(hypothesis, self.factors, self.responses):
                raise ValueError(f"hypotheses.{index}: {problem}")
        return self

    def _check_names(self) -> None:
        """Each name heads a column of the run sheet, where case does not count."""
        taken = dict.fromkeys(RESERVED, "a column of every run sheet") | {"": "blank"}
        if self.bench.positions:
            taken["position"] = "the run sheet's column for bench.positions"
        for section in ("factors", "responses", "fixed"):
            for name in getattr(self, section):
                column = name.strip().casefold()
                if column in taken:
                    raise ValueError(f"{section}.{name}: choose another name; this is {taken[column]}")
                taken[column] = f"already in {section}"

    def _check_safety(self, key: str, limit: SafetyLimit) -> None:
        numeric = [name for name, factor in self.factors.items() if not factor.categorical]
        if limit.factor not in numeric:
            raise ValueError(f"{key}.factor: {unknown('numeric factor', limit.factor, numeric)}")
        if limit.min is None and limit.max is None:
            raise ValueError(f"{key}: give min or max")

    @property
    def outcomes(self) -> set[str]:
        """The `observed` columns, spelt as a sheet's extra columns are."""
        return {name.strip().casefold() for name in self.observed}

    @property
    def primary(self) -> str:
        return objectives(self.responses)[0]
