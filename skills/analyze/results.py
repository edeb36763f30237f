"""What an analysis returns."""

from typing import Literal

from labtrio.schema.base import Frozen, Interval
from labtrio.schema.responses import Kind, Side
from labtrio.schema.roles import ModelName
from labtrio.stats.summary import Summary

Size = Literal["tiny", "small", "medium", "large"]


class TermResult(Frozen):
    """A term that cannot be estimated has `df` 0, no numbers, and the reason in `note`.

    `effect` is in the response's units, for the comparison that `contrast` names; `estimate` is its value,
    given also where no interval can be. `standardized` is the effect in SDs, and `ratio` is the same
    comparison as an odds ratio, a rate ratio or a ratio of geometric means. On logs, `effect` too is between
    geometric means. `df_error` is None where the variance is known, as for pass/fail. `equivalent` says
    whether every difference lies within the margin.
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
    equivalent: bool | None = None
    note: str = ""


class Comparison(Frozen):
    """`high` minus `low`, and as a `ratio`. Intervals and `p` hold for all of a factor's pairs at once."""

    factor: str
    high: str
    low: str
    difference: Interval
    ratio: Interval | None = None
    p: float


class Variance(Interval):
    """A variance with its 95% interval, its square root, and its share of the total."""

    sd: float
    share: float


class Gauge(Frozen):
    """The SDs of a gauge study. `gauge` is repeatability and reproducibility together.

    `percent` is its share of the total SD, and `categories` is how many classes of part it can tell apart.
    """

    part: str
    repeatability: Interval
    reproducibility: Interval
    gauge: Interval
    parts: Interval
    percent: float
    categories: int


class Curve(Frozen):
    """A logistic in log dose between two plateaus. `slope` is Hill's, and is negative for a falling curve.

    Where the doses do not pin a number down, it is None and `note` says why. `p` tests for any change.
    """

    ec50: Interval | None = None
    slope: Interval | None = None
    bottom: Interval | None = None
    top: Interval | None = None
    p: float | None = None
    note: str = ""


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
    """Where the fitted surface is flat. `certainty` is the share of plausible surfaces of the same kind.

    A `plateau` is a fitted maximum or minimum beyond which the runs show no turn.
    """

    kind: Literal["maximum", "minimum", "saddle", "plateau"]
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


class Analysis(Frozen):
    """`rows` is the size of the table: `n` cases were used, and `dropped` names every row that was not.

    The `censored` results are among those used.
    Under a log, `means` are geometric, and the SDs, variances and sums of squares are those of natural logs.
    """

    response: str
    answer: list[str]
    questions: list[str] = []
    model: ModelName | Literal["dose-response"]
    method: str
    kind: Kind = "measurement"
    transform: Literal["log", "none"] = "none"
    ratio_name: str = ""
    terms: dict[str, TermResult]
    not_estimable: list[str]
    comparisons: list[Comparison]
    means: dict[str, dict[str, Interval]] = {}
    variances: dict[str, Variance] = {}
    gauge: Gauge | None = None
    curves: dict[str, Curve] = {}
    evidence: list[Evidence]
    rows: int
    n: int
    dropped: list[Dropped]
    censored: list[CensoredResult] = []
    residual_sd: float | None = None
    unit_sd: float | None = None
    r_squared: float | None = None
    lack_of_fit: LackOfFit | None = None
    stationary_point: dict[str, float] | None = None
    optimum: Optimum | None = None
    summary: Summary
    groups: dict[str, dict[str, Summary]]
    notes: list[str]
    methods: str = ""
    r_call: str = ""


class Output(Analysis):
    """With several responses, `responses` has each one's analysis, and the other fields are the first's."""

    responses: dict[str, Analysis] = {}
