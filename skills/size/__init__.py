"""How many runs each group needs, before there is any sheet."""

from bisect import bisect_left
from collections.abc import Callable
from math import sqrt
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import chdtri, ndtr, ndtri, stdtrit

from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import LARGEST
from labtrio.stats.power import MAX_RUNS, f_power

Chance = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, le=LARGEST)]

_QUANTILES = 400  # of the estimated SD, over which the power to show equivalence is averaged


class Input(Typed):
    effect: float | None = Field(
        None, ge=-LARGEST, le=LARGEST, description="The difference between two means."
    )
    sd: float | None = Field(
        None, ge=1 / LARGEST, le=LARGEST, description="The noise within a group, or a unit."
    )
    groups: int = Field(2, ge=2, le=1000, description="With more than two, the rest lie midway.")
    paired: bool = Field(False, description="Whether each unit gets every treatment.")
    margin: float | None = Field(None, gt=0, description="To show equivalence within this, not a difference.")
    proportions: tuple[Chance, Chance] | None = Field(
        None, description="Two chances of a pass to tell apart."
    )
    rates: tuple[Rate, Rate] | None = Field(None, description="Two mean counts to tell apart.")
    power: float = Field(0.8, gt=0, lt=1)
    alpha: float = Field(0.05, ge=1e-12, lt=0.5, description="The false-positive rate, two-sided.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        measured = self.effect is not None or self.margin is not None
        if [measured, bool(self.proportions), bool(self.rates)].count(True) != 1:
            raise ValueError("give one of: effect or margin with sd; proportions; rates")
        if measured != bool(self.sd):
            raise ValueError("sd is missing" if measured else "sd belongs with an effect or a margin")
        if (self.paired and not measured) or (self.groups > 2 and (self.margin or not measured)):
            raise ValueError("this compares two independent groups; for other designs, use power on a sheet")
        if self.power <= self.alpha:
            raise ValueError(f"power = {self.power:g} should be above alpha = {self.alpha:g}")
        if self.margin and abs(self.effect or 0) >= self.margin:
            raise ValueError(f"effect = {self.effect:g} should lie within margin = {self.margin:g}")
        return self


class Output(Frozen):
    per_group: int = Field(description="The fewest runs in each group; for paired runs, the units.")
    total: int = Field(description="Runs in all.")
    power: float = Field(description="What that many achieve.")
    answer: str


def run(request: Input) -> Output:
    power, aim = _question(request)
    sizes = range(2, MAX_RUNS)
    if power(sizes[-1]) < request.power:
        raise LabtrioError(f"not even {MAX_RUNS:,} runs a group would do; the difference is too small")
    size = sizes[bisect_left(sizes, True, key=lambda count: power(count) >= request.power)]
    total = size * request.groups
    count = f"{size:,} units with every treatment" if request.paired else f"{size:,} runs a group"
    answer = f"{count} ({total:,} runs in all) give {power(size):.1%} power to {aim}"
    answer += f", at alpha = {request.alpha:g}."
    return Output(per_group=size, total=total, power=power(size), answer=answer)


def _question(request: Input) -> tuple[Callable[[int], float], str]:
    """The power at each size of group, and what it is the power to do."""
    alpha, groups = request.alpha, request.groups
    if pair := request.proportions or request.rates:
        variance = (lambda mean: mean * (1 - mean)) if request.proportions else float
        return lambda size: _score_power(pair, variance, size, alpha), f"tell {pair[0]:g} from {pair[1]:g}"
    assert request.sd
    effect, margin = (request.effect or 0.0) / request.sd, (request.margin or 0.0) / request.sd
    df_per_run = groups - request.paired
    if margin:
        aim = f"show equivalence within {request.margin:g}"
        return lambda size: _equivalence_power(effect, margin, size, (size - 1) * df_per_run, alpha), aim
    aim = f"detect a difference of {request.effect:g}"
    return lambda size: f_power(
        groups - 1, (size - 1) * df_per_run, size * min(effect**2, LARGEST) / 2, alpha
    ), aim


def _score_power(
    means: tuple[float, float], variance: Callable[[float], float], size: int, alpha: float
) -> float:
    """The normal approximation without a continuity correction, as in R's `power.prop.test`."""
    needed = ndtri(1 - alpha / 2) * sqrt(2 * variance(sum(means) / 2))
    gap, spread = sqrt(size) * abs(means[1] - means[0]), sqrt(sum(map(variance, means))) or 1e-300
    return float(ndtr((gap - needed) / spread) + ndtr((-gap - needed) / spread)) if gap else alpha


def _equivalence_power(effect: float, margin: float, size: int, df: int, alpha: float) -> float:
    """That both one-sided tests reject. `effect` and `margin` are in SDs."""
    error = sqrt(2 / size)
    reach = stdtrit(df, 1 - alpha) * np.sqrt(chdtri(df, (np.arange(_QUANTILES) + 0.5) / _QUANTILES) / df)
    inside = ndtr((margin - effect) / error - reach) - ndtr((-margin - effect) / error + reach)
    return float(inside.clip(min=0).mean())
