"""What an analysis returns."""

from typing import Literal

from labtrio.schema.base import Frozen, Interval
from labtrio.schema.responses import Side
from labtrio.schema.roles import ModelName
from labtrio.stats.summary import Summary

Method = Literal["classical", "welch", "huber", "repeated", "lenth", "logistic", "counts", "censored"]
Size = Literal["tiny", "small", "medium", "large"]


class TermResult(Frozen):
    """A term that cannot be estimated has `df` 0, no numbers, and the reason in `note`.

    `effect` is in the response's units, for the comparison that `contrast` names; `estimate` is its value,
    given also where no interval can be. `standardized` is the effect in SDs, and `ratio` is the odds ratio
    or rate ratio of a GLM. `df_error` is None where the variance is known, as for pass/fail.
    `pure` is the response of a mixture's component on its own, where the runs come near that.
    """

    role: Literal["factor", "nuisance", "unit"]
    estimable: bool
    df: int
    df_error: float | None = None
    F: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    ss: float | None = None
    ss_error: float | None = None
    stratum: Literal["rows", "within units", "between units"] = "rows"
    contrast: str = ""
    estimate: float | None = None
    effect: Interval | None = None
    standardized: Interval | None = None
    partial_eta_squared: float | None = None
    ratio: Interval | None = None
    pure: Interval | None = None
    size: Size | None = None
    note: str = ""


class Comparison(Frozen):
    """`high` minus `low`. The interval and `p` hold for all of the factor's comparisons together."""

    factor: str
    high: str
    low: str
    difference: Interval
    p: float


class Evidence(Frozen):
    """One thing that was looked at to choose the method."""

    check: str
    finding: str
    value: float | None = None
    p: float | None = None


class LackOfFit(Frozen):
    """The model's misfit against the scatter of repeated runs."""

    df: int
    df_error: int
    F: float
    p: float
    pure_error_sd: float


class Optimum(Frozen):
    """Where the fitted surface is flat. `certainty` is the share of plausible surfaces of the same kind."""

    kind: Literal["maximum", "minimum", "saddle"]
    settings: dict[str, Interval]
    predicted: Interval
    outside_data: bool
    certainty: float
    eigenvalues: list[float]


class Dropped(Frozen):
    """`position` counts from 0; `row` is the file's line, or the row's number from 1."""

    position: int
    row: str
    reason: str


class CensoredResult(Frozen):
    """A result, written as `cell`, that was taken to lie on this `side` of `limit`."""

    position: int
    row: str
    cell: str
    side: Side
    limit: float


class Output(Frozen):
    """`rows` is the size of the table: `n` were used, and `dropped` names every other.

    The `censored` results are among those used. `summary` and `groups` count each of them at its limit.
    """

    response: str
    answer: list[str]
    model: ModelName
    method: Method
    terms: dict[str, TermResult]
    not_estimable: list[str]
    comparisons: list[Comparison]
    evidence: list[Evidence]
    rows: int
    n: int
    dropped: list[Dropped]
    censored: list[CensoredResult] = []
    residual_sd: float | None
    unit_sd: float | None
    r_squared: float | None
    lack_of_fit: LackOfFit | None
    stationary_point: dict[str, float] | None
    optimum: Optimum | None
    summary: Summary
    groups: dict[str, dict[str, Summary]]
    notes: list[str]
