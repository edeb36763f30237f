"""Falsifiable hypotheses, and the one rule that turns an effect into a verdict."""

from typing import Literal, Self

from pydantic import Field, model_validator

from labtrio.schema.base import Frozen, Interval, Level, Typed

Outcome = Literal["supported", "refuted", "inconclusive"]


GIVEN = "from the campaign file"


class Hypothesis(Typed):
    """A response `rises`, `falls` or `peaks` (or `dips`) along a factor, or two factors interact.

    `between` is the two settings compared, or the range that holds the peak; by default, the span run.
    `interacts` claims that the effect of `factor` grows as `other` goes from its first to its last setting,
    and `offsets` that it shrinks. Factors not `held` at a stated value are held at the recommendation.
    """

    factor: str
    shape: Literal["rises", "falls", "peaks", "dips", "interacts", "offsets"]
    response: str | None = None
    between: tuple[Level, Level] | None = None
    other: str | None = None
    smallest_effect: float | None = Field(None, gt=0)
    held: dict[str, Level] = {}
    source: str = ""

    @model_validator(mode="after")
    def _other_only_for_interactions(self) -> Self:
        if (self.shape in ("interacts", "offsets")) != (self.other not in (None, self.factor)):
            raise ValueError("other names a second factor, and goes with the shapes interacts and offsets")
        return self

    @property
    def varied(self) -> tuple[str, ...]:
        """The factors whose settings it compares."""
        return (self.factor, self.other) if self.other else (self.factor,)

    def __str__(self) -> str:
        ends = self.between or ("its lowest", "its highest setting run")
        first, last = (f"{end:g}" if isinstance(end, float) else end for end in ends)
        span = f"{self.factor} goes from {first} to {last}"
        if self.other:
            way = "more" if self.shape == "interacts" else "less"
            return f"{self.response} gains {way} as {span} when {self.other} is at its upper end"
        if self.between and any(isinstance(end, str) for end in self.between):
            way = "higher" if self.shape == "rises" else "lower"
            return f"{self.response} is {way} with {self.factor} {last} than with {first}"
        if self.shape in ("peaks", "dips"):
            return f"{self.response} {self.shape} with {self.factor} between {first} and {last}"
        return f"{self.response} {self.shape} as {span}"


class Stated(Frozen):
    """A hypothesis on record. One that data suggested is tested only on batches from `fresh_from` on."""

    id: str
    hypothesis: Hypothesis
    basis: str
    fresh_from: int | None = None


class Verdict(Frozen):
    """`effect` is positive in the stated direction. `peak` is where a peak or dip lies."""

    id: str
    statement: str
    outcome: Outcome
    effect: Interval | None
    smallest_effect: float | None
    runs: int
    held: dict[str, Level] = {}
    peak: Interval | None = None
    beyond_runs: bool = False
    limits: tuple[str, ...] = ()


def verdict(effect: Interval, smallest: float) -> Outcome:
    """Judge an effect that is positive in the stated direction."""
    if effect.high < smallest:
        return "refuted"
    return "supported" if effect.low > 0 else "inconclusive"
