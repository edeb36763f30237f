"""An agent's claims, and how each stands against the truth."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from labtrio.experiments.arena.truth import Question, Truth
from labtrio.schema.base import Frozen, Level, Typed

Shape = Literal["rises", "falls", "peaks", "dips", "interacts", "offsets", "none"]
WHOLE_RANGE = 0.8  # the share of a range that passes for all of it, since runs seldom reach both ends


class Claim(Typed):
    """A hypothesis as in a campaign file, or the shape `none`. The brief's smallest effect is what counts."""

    factor: str
    shape: Shape
    other: str | None = Field(None, description="The second factor of an interaction.")
    between: tuple[Level, Level] | None = None
    held: dict[str, Level] = {}
    response: str | None = None
    smallest_effect: float | None = None
    source: str = ""

    @model_validator(mode="after")
    def _other_goes_with_interactions(self) -> Self:
        if self.shape in ("interacts", "offsets") and self.other in (None, self.factor):
            raise ValueError(f"shape = {self.shape!r} needs a second factor as `other`")
        if self.other and (self.shape not in ("interacts", "offsets", "none") or self.other == self.factor):
            raise ValueError("other names a second factor, and goes with interacts, offsets or none")
        return self


class Mark(Frozen):
    """One claim, or one answer that was not given. `truth` has the shapes that hold over the whole range.

    A claim is `beside the point` if it is true but answers nothing, as when two factors do not interact.
    """

    factor: str
    other: str | None = None
    claimed: str | None = None
    truth: list[str]
    outcome: Literal["right", "wrong", "missed", "beside the point"]


def marks(claims: Sequence[Claim], truth: Truth) -> list[Mark]:
    """A question earns one `right` at most, and a claim that is repeated counts once."""
    found: dict[tuple[Question, str, str], Mark] = {}
    answered: set[Question] = set()
    for claim in claims:
        question = tuple(name for name in truth.space.names if name in (claim.factor, claim.other))
        mark = _mark(claim, truth)
        if mark.outcome == "right" and question in answered:
            continue
        if mark.outcome == "right":
            answered.add(question)
        found.setdefault((question, claim.shape, mark.outcome), mark)
    missed = [
        Mark(factor=question[0], other=next(iter(question[1:]), None), truth=shapes, outcome="missed")
        for question, shapes in truth.answers.items()
        if question not in answered
    ]
    return [*found.values(), *missed]


def _mark(claim: Claim, truth: Truth) -> Mark:
    if claim.other:
        overall = truth.pair_shapes(claim.factor, claim.other)
        answers = claim.shape in overall and claim.shape != "none"
    else:
        overall = truth.answers.get((claim.factor,), [])
        # Two categories may be compared in either order, and any real difference shows that they matter.
        compares = claim.between and truth.space.factors[claim.factor].categorical
        answers = claim.shape in overall or bool(compares and claim.shape != "none")
        answers = answers and not _is_hedged(claim, truth)
    outcome = "wrong" if not _holds(claim, truth) else "right" if answers else "beside the point"
    return Mark(factor=claim.factor, other=claim.other, claimed=claim.shape, truth=overall, outcome=outcome)


def _is_hedged(claim: Claim, truth: Truth) -> bool:
    """`none` is true of any factor over a short enough range, so there it could be claimed without risk."""
    if claim.shape != "none":
        return False
    if claim.held or not claim.between:
        return bool(claim.held)
    first, last = (truth.coordinate(claim.factor, end) for end in claim.between)
    has_other_levels = truth.space.categories[truth.space.names.index(claim.factor)] > 2
    return bool(has_other_levels or abs(last - first) < WHOLE_RANGE)


def _holds(claim: Claim, truth: Truth) -> bool:
    """Whether the claim is true as it was stated, with its own range and held settings."""
    if claim.other:
        return claim.shape in truth.pair_shapes(claim.factor, claim.other, claim.between, claim.held)
    if claim.between and claim.shape in ("peaks", "dips"):  # the range is then where the summit lies
        has_summit = claim.shape in truth.shapes(claim.factor, held=claim.held)
        return has_summit and truth.summit_within(claim.factor, claim.shape, claim.between)
    return claim.shape in truth.shapes(claim.factor, claim.between, claim.held)
