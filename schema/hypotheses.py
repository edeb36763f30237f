"""Falsifiable hypotheses, and the one rule that turns an effect into a verdict."""

from statistics import NormalDist
from typing import Literal, Self

from pydantic import Field, model_validator

from labtrio.schema.base import Frozen, Interval, Level, Typed

Outcome = Literal["supported", "refuted", "inconclusive"]
Shape = Literal["rises", "falls", "peaks", "dips", "none", "interacts", "offsets"]

RIVAL_SHAPES: tuple[Shape, ...] = ("peaks", "dips", "rises", "falls", "none")
"""What one factor can do. A curve that turns may also end higher or lower, so the turns come first."""
GIVEN = "from the campaign file"
CONTRADICTED = "but this campaign's runs contradict that."


class Hypothesis(Typed):
    """A response `rises`, `falls` or `peaks` (or `dips`) along a factor, or two factors interact.

    `none` claims that the factor changes the response by less than the smallest effect that matters.
    `between` is the two settings compared, or the range that holds the peak; by default, the span run.
    `interacts` claims that the effect of `factor` grows as `other` goes from its first to its last setting,
    and `offsets` that it shrinks. Factors not `held` at a stated value are held at the recommendation.
    """

    factor: str
    shape: Shape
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

    @property
    def turns(self) -> bool:
        return self.shape in ("peaks", "dips")

    def __str__(self) -> str:
        return self.spelt()

    def spelt(self, other_ends: tuple[Level, Level] | None = None) -> str:
        first, last = map(_short, self.between or ("", ""))
        span = f"from {first} to {last}" if self.between else "across its range"
        of_categories = any(isinstance(end, str) for end in self.between or ())
        if self.other and not (self.between or other_ends):
            way = "reinforce" if self.shape == "interacts" else "offset"
            return f"{self.factor} and {self.other} {way} each other in {self.response}"
        if self.other:
            way = "more positive" if self.shape == "interacts" else "more negative"
            low, high = map(_short, other_ends or ("at its first setting", "at its last setting"))
            return (
                f"the effect of {self.factor} on {self.response}, "
                f"{span}, is {way} with {self.other} {high} than {low}"
            )
        if self.shape == "none":
            where = f" between {first} and {last}" if self.between else ""
            return f"{self.factor} makes no difference that matters to {self.response}{where}"
        if of_categories:
            way = "higher" if self.shape == "rises" else "lower"
            return f"{self.response} is {way} with {self.factor} {last} than with {first}"
        if self.turns:
            where = f"between {first} and {last}" if self.between else "inside its range"
            return f"{self.response} {self.shape} with {self.factor} {where}"
        return f"{self.response} {self.shape} as {self.factor} goes {span}"


def _short(level: Level) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)


class Stated(Frozen):
    """A hypothesis on record.

    One that data suggested has to pay for that in one of two ways. It is tested only on the batches from
    `fresh_from` on, or it meets a stricter standard, for the number of rivals that it was picked from
    `among`.
    """

    id: str
    hypothesis: Hypothesis
    basis: str
    fresh_from: int | None = None
    among: int = Field(1, ge=1)

    @property
    def is_asked_for(self) -> bool:
        """It came from outside, or the lab said what effect matters, and so asked which factors have one."""
        return self.among == 1 or bool(self.hypothesis.smallest_effect and not self.hypothesis.other)


class OpenQuestion(Typed):
    """A hypothesis that is still to be settled. At a `weight` of 1 it counts as much as the optimum does.

    Unless it is `insisted` on, it counts only as far as its runs would also tell about the optimum.
    """

    stated: Stated
    weight: float = Field(1.0, gt=0)
    insisted: bool = False
    runs: int | None = Field(None, description="Once it has the worth of this many runs, it counts no more.")


class Verdict(Frozen):
    """`effect` is positive in the stated direction; for the shape `none` it is the largest difference.

    `peak` is where a peak or dip lies. `rivals` has the chance of each shape that the factor could have.
    `runs_needed` is about how many more runs at the settings compared would settle an inconclusive one.
    """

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
    factor: str | None = None
    other: str | None = None
    shape: Shape | None = None
    response: str | None = None
    between: tuple[Level, Level] | None = None
    rivals: dict[Shape, float] = {}
    runs_needed: int | None = None

    def about(self, claim: Hypothesis) -> Self:
        """With the fields that say what was claimed."""
        return self.but(
            factor=claim.factor,
            other=claim.other,
            shape=claim.shape,
            response=self.response or claim.response,
            between=self.between or claim.between,
        )


def verdict(effect: Interval, smallest: float, shape: Shape | None = None) -> Outcome:
    if shape == "none":
        if effect.high < smallest:
            return "supported"
        return "refuted" if effect.low > smallest else "inconclusive"
    if effect.high < smallest:
        return "refuted"
    return "supported" if effect.low > 0 else "inconclusive"


def allowing_for_rivals(effect: Interval, among: int) -> Interval:
    """Widen the interval of a claim that was picked from `among` several, for looking best.

    Such an estimate errs in the claim's favour. Bonferroni's level gives the picked intervals their stated
    coverage (Benjamini and Yekutieli 2005, J. American Statistical Association 100:71).
    """
    quantile = NormalDist().inv_cdf
    more = quantile(0.025 / among) / quantile(0.025) - 1
    low, high = (end + more * (end - effect.value) for end in (effect.low, effect.high))
    return effect.but(low=low, high=high)
