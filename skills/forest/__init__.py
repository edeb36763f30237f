"""A forest plot of effects with their intervals, pooled on request."""

import math
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import chdtrc, ndtri, stdtrit

from labtrio.formats.figures import render
from labtrio.formats.forest import Line, draw_forest, forest_height
from labtrio.formats.page import Picture
from labtrio.formats.saving import save_text
from labtrio.schema.base import Frozen, Interval, Typed
from labtrio.schema.errors import LabtrioError

MAX_EFFECTS = 200
_LARGEST_LOG = 700  # a float cannot hold the exponential of much more


class Effect(Typed):
    """An estimate with its 95% interval. `p` is accepted, as other skills give it, and is not drawn."""

    label: str
    value: float
    low: float
    high: float
    p: float | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.low <= self.value <= self.high or self.low == self.high:
            raise ValueError(f"{self.label}: {self.value:g} should lie inside {self.low:g} to {self.high:g}")
        return self


class Input(Typed):
    effects: list[Effect] = Field(min_length=1, max_length=MAX_EFFECTS)
    ratio: bool = Field(description="True for hazard, odds or risk ratios; false for differences.")
    measure: str = Field("effect", description="The axis's label.")
    pool: bool = Field(False, description="Combine them; only for independent studies of one effect.")
    out: Path | None = Field(None, description="Write the plot here, as .svg.")
    overwrite: bool = Field(False, description="Replace that file if it exists.")


class Pooled(Frozen):
    """`tau2` is the variance between studies, in logs for ratios. `i2` and `weights` are shares of 1."""

    effect: Interval
    tau2: float
    i2: float
    heterogeneity_p: float
    weights: list[float]


class Output(Frozen):
    figures: list[Picture]
    pooled: Pooled | None


def run(request: Input) -> Output:
    if request.ratio and (bad := [each for each in request.effects if each.low <= 0]):
        raise LabtrioError(f"{bad[0].label}: a ratio's interval has to lie above 0, not from {bad[0].low:g}")
    pooled = _pooled(request) if request.pool else None
    weights = pooled.weights if pooled else [None] * len(request.effects)
    lines = [
        Line(each.label, Interval(value=each.value, low=each.low, high=each.high), weight)
        for each, weight in zip(request.effects, weights, strict=True)
    ]
    caption = f"Each {request.measure} with its 95% interval; the dashed line is no effect."
    if pooled:
        lines.append(Line("pooled", pooled.effect, pooled=True))
        caption += (
            f" The diamond is the random-effects mean, and squares grow with weight; I² is {pooled.i2:.0%}."
        )
    svg = render(
        lambda figure: draw_forest(figure, lines, request.measure, request.ratio), 7, forest_height(lines)
    )
    if request.out:
        save_text(request.out, {".svg": lambda: svg}, request.overwrite)
    return Output(figures=[Picture("forest", svg, caption)], pooled=pooled)


def _pooled(request: Input) -> Pooled:
    """DerSimonian and Laird's weights with Hartung and Knapp's interval, which holds for few studies.

    statsmodels' `combine_effects` lets the variance between studies go below zero, so it is not used.
    """
    if (df := len(request.effects) - 1) < 1:
        raise LabtrioError("pooling takes at least two effects")
    given = np.array([[each.value, each.low, each.high] for each in request.effects]).T
    values, lows, highs = np.log(given) if request.ratio else given
    precision = (2 * ndtri(0.975) / (highs - lows)) ** 2
    # Cochran's Q, and from it the variance between studies.
    q = float(precision @ (values - np.average(values, weights=precision)) ** 2)
    tau2 = max((q - df) / (precision.sum() - precision @ precision / precision.sum()), 0.0)
    weights = 1 / (1 / precision + tau2)
    mean = float(np.average(values, weights=weights))
    # Studies that agree by luck may not make the interval narrower than their own errors allow.
    scatter = float(stdtrit(df, 0.975)) * math.sqrt(weights @ (values - mean) ** 2 / df)
    margin = max(scatter, float(ndtri(0.975))) / math.sqrt(weights.sum())
    ends = np.array([mean, mean - margin, mean + margin])
    value, low, high = (np.exp(np.minimum(ends, _LARGEST_LOG)) if request.ratio else ends).tolist()
    return Pooled(
        effect=Interval(value=value, low=low, high=high),
        tau2=tau2,
        i2=max(1 - df / q, 0) if q else 0,
        heterogeneity_p=float(chdtrc(df, q)),
        weights=(weights / weights.sum()).tolist(),
    )
