"""A campaign file."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Self

from pydantic import Field, model_validator

from labtrio.schema.base import Level, Typed
from labtrio.schema.bench import Bench
from labtrio.schema.constraints import Constraint, constraint_problems
from labtrio.schema.errors import Problems, unknown
from labtrio.schema.factors import Factor
from labtrio.schema.hypotheses import Hypothesis
from labtrio.schema.responses import Response, measured, objectives, primary
from labtrio.schema.roles import ModelName

MAX_FACTORS, MAX_BATCH, MAX_RUNS = 40, 1536, 5000
MAX_RESPONSES, MAX_TABLES, MAX_SOURCES = 30, 200, 12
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
    if hypothesis.response and responses[hypothesis.response].terms:
        return f"{hypothesis.response} is known by its terms, so there is nothing to test"
    for name in (hypothesis.factor, hypothesis.other, *hypothesis.held):
        if name is not None and name not in factors:
            return unknown("factor", name, factors)
    if hypothesis.shape in ("peaks", "dips") and factors[hypothesis.factor].categorical:
        return f"shape = {hypothesis.shape!r} needs a numeric factor; {hypothesis.factor} is a category"
    settings = [(hypothesis.factor, end) for end in hypothesis.between or ()]
    settings += hypothesis.held.items()
    return next(
        (f"{name}: {why}" for name, value in settings if (why := factors[name].unsettable(value))), None
    )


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
    candidates: str | None = Field(None, description="A table; only its rows can be run.")
    related: tuple[str, ...] = Field((), max_length=MAX_SOURCES, description="Tables of similar processes.")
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
        problems = [
            *self._on_names(),
            *self._on_responses(),
            *constraint_problems(self.factors, self.constraints),
            *self._on_safety(),
        ]
        for index, hypothesis in enumerate(self.hypotheses):
            if problem := inoperable(hypothesis, self.factors, self.responses):
                problems.append(f"hypotheses.{index}: {problem}")
        try:
            self.bench.check_against(self)
        except ValueError as error:
            problems.append(str(error))
        if problems:
            raise Problems(*problems)
        return self

    def _on_names(self) -> Iterator[str]:
        """Each name heads a column of the run sheet, where case does not count."""
        taken = dict.fromkeys(RESERVED, "a column of every run sheet") | {"": "blank"}
        if self.bench.positions:
            taken["position"] = "the run sheet's column for bench.positions"
        for section in ("factors", "responses", "fixed"):
            for name in getattr(self, section):
                column = name.strip().casefold()
                if column in taken:
                    yield f"{section}.{name}: choose another name; this is {taken[column]}"
                taken[column] = f"already in {section}"
        if len({PurePath(each).name for each in self.related}) < len(self.related):
            yield "related: two files have the same name, by which the report tells them apart; rename one"

    def _on_responses(self) -> Iterator[str]:
        if not objectives(self.responses):
            yield "responses: give one a goal ('maximize' or 'minimize') or a target"
        elif (first := self.responses[self.primary]).terms or not first.is_wanted:
            yield "responses: give one that is measured a goal, a target or a limit; a formula needs no runs"
        for name, response in self.responses.items():
            yield from (f"responses.{name}.terms: {each}" for each in response.unpriced(self.factors))

    def _on_safety(self) -> Iterator[str]:
        numeric = [name for name, factor in self.factors.items() if not factor.categorical]
        for index, limit in enumerate(self.safety):
            if limit.factor not in numeric:
                yield f"safety.{index}.factor: {unknown('numeric factor', limit.factor, numeric)}"
            if limit.min is None and limit.max is None:
                yield f"safety.{index}: give min or max"

    @property
    def measured(self) -> dict[str, Response]:
        """The responses that have a column in the run sheet."""
        return measured(self.responses)

    @property
    def outcomes(self) -> set[str]:
        """The `observed` columns, spelt as a sheet's extra columns are."""
        return {name.strip().casefold() for name in self.observed}

    @property
    def primary(self) -> str:
        return primary(self.responses)
