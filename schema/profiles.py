"""A fitted model as numbers to plot and to tabulate."""

from pydantic import Field

from labtrio.schema.base import Frozen, Interval, Level
from labtrio.schema.roles import ModelName


class Curve(Frozen):
    """Settings that a constraint rules out are left out."""

    settings: list[Level]
    predicted: list[Interval]

    @property
    def swing(self) -> float:
        values = [each.value for each in self.predicted] or [0.0]
        return max(values) - min(values)


class Contour(Frozen):
    """`predicted[row][column]` is at `y[row]` and `x[column]`, and None where a constraint rules it out."""

    factors: tuple[str, str]
    x: list[float]
    y: list[float]
    predicted: list[list[float | None]]


class Prediction(Frozen):
    """`predicted` is the mean over days. A setting that the campaign could not run is not `allowed`."""

    settings: dict[str, Level]
    predicted: dict[str, Interval]
    allowed: bool = True


class Fitted(Frozen):
    """`residual` is against what all the other runs predict, block offsets and drift included.

    `left_out` is that prediction, with the range that should hold the result 95% of the time. For a
    `censored` result the residual is only a limit. A `discounted` one is an outlier, and not followed.
    """

    run: int
    block: int
    observed: float
    fitted: float
    residual: float
    censored: bool = False
    discounted: bool = False
    left_out: Interval | None = None


class Profile(Frozen):
    """`curves` is by response, then factor. `options` has every response's prediction at many settings."""

    curves: dict[str, dict[str, Curve]]
    contours: list[Contour]
    fitted: list[Fitted]
    options: dict[str, list[float]]
    trade_off: list[Prediction] = []
    predicted_share: float | None = Field(
        None, description="Of the results' variance, by leaving each run out."
    )


class TestedTerm(Frozen):
    """`ratio` is there for counts and passes, and `pure` for a mixture's components."""

    df: int
    df_error: float | None
    F: float | None
    p: float | None
    effect: Interval | None
    ratio: Interval | None
    pure: Interval | None


class Classical(Frozen):
    model: ModelName
    terms: dict[str, TestedTerm]
