"""Finished runs as a model sees them, and what it makes of them."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from labtrio.schema.base import Frozen, Interval, Level, Typed
from labtrio.schema.constraints import Constraint
from labtrio.schema.factors import Factor
from labtrio.schema.packed import PackedTable
from labtrio.schema.responses import Response, Side, primary

MOST_LABELS_A_RUN = 0.6  # a column with more different labels than this only names the rows
UNCONFIRMED = "This is unconfirmed: it rests on one result, far better than the other runs would suggest"
NOT_RECORDED = "not recorded"
PLAUSIBILITY = "plausibility"  # the source of advice that comes from the model's view of a reading


class Observation(Typed):
    """A run as it was really done, with the mean of its readings. List them in run order."""

    run: int = 0
    settings: dict[str, Level]
    values: dict[str, float] = {}
    censored: dict[str, Side] = Field({}, description="The values that are only limits on the true result.")
    block: int = 1
    nuisance: dict[str, Level] = {}
    infeasible: bool = False
    planned: dict[str, Level] = Field(
        {}, description="What was asked for, where `settings` departed from it."
    )
    vouched: bool = Field(False, description="Its values are known to be right, however surprising.")


class CampaignData(Typed):
    """What the skills that model a campaign all take."""

    factors: dict[str, Factor] = Field(min_length=1)
    responses: dict[str, Response] = Field(min_length=1)
    constraints: tuple[Constraint, ...] = ()
    observations: tuple[Observation, ...] = ()
    related: tuple[PackedTable, ...] = Field((), description="Runs of similar processes, which may mislead.")
    conditions: dict[str, Level] = Field(
        {}, description="Recorded columns that change the factors' effects, each at the label to predict for."
    )
    seed: int = 0

    @property
    def primary(self) -> str:
        return primary(self.responses)

    def as_fields(self) -> dict[str, Any]:
        """To begin the input of a skill that takes more."""
        return {name: getattr(self, name) for name in CampaignData.model_fields}


class Recommendation(Frozen):
    """`predicted` is the mean over days. `chance_within_limits` is None where no response has a limit.

    It is `unconfirmed` if it rests on one surprising result that no repeat or person has borne out.
    """

    settings: dict[str, Level]
    predicted: dict[str, Interval]
    chance_within_limits: float | None = None
    runs: int
    unconfirmed: bool = False

    def __str__(self) -> str:
        predicted = "; ".join(f"{name} {interval}" for name, interval in self.predicted.items())
        words = f"{spelt(self.settings)}, with predicted {predicted}"
        return f"{words}. {UNCONFIRMED}" if self.unconfirmed else words


class Outlook(Frozen):
    """There is a 90% chance that no setting beats the best so far by more than `gain` in `response`."""

    response: str
    gain: float
    worthwhile: float

    @property
    def advises_stopping(self) -> bool:
        return self.gain < self.worthwhile

    def __str__(self) -> str:
        opening = "are unlikely to find a better setting" if self.advises_stopping else "may still pay"
        return (
            f"More runs {opening}. By the model, there is a 90% chance that no setting improves "
            f"{self.response} by more than {self.gain:g}, where {self.worthwhile:g} would be worth having."
        )


class CarryOver(Frozen):
    """`correlation` is between a source's predictions and this campaign's results.

    `share` is how much of the differences that the model predicts between settings it takes from that source.
    """

    source: str
    runs: int
    correlation: Interval | None
    share: float

    def __str__(self) -> str:
        opening = f"{self.source} ({self.runs} runs)"
        weight = f"It accounts for {self.share:.0%} of the differences that the model predicts."
        if not (r := self.correlation):
            return f"{opening} cannot yet be judged by this campaign's results. {weight}"
        verdict = (
            "carries over"
            if r.low > 0
            else "points the wrong way"
            if r.high < 0
            else "has not been shown to carry over"
        )
        return f"{opening} {verdict}: its predictions have a correlation of {r} with these results. {weight}"


def spelt(settings: dict[str, Level]) -> str:
    return ", ".join(
        f"{name} {v:g}" if isinstance(v, float) else f"{name} {v}" for name, v in settings.items()
    )


def recorded_nuisance(runs: Sequence[Observation]) -> dict[str, list[Level]]:
    """The lab's extra columns that can explain something: those that vary and are not just names of rows."""
    columns: dict[str, list[Level]] = {}
    for name in dict.fromkeys(name for each in runs for name in each.nuisance):
        cells = [each.nuisance.get(name) for each in runs]
        known = [cell for cell in cells if cell is not None]
        if len(set(known)) < 2:
            continue
        if len(known) == len(cells) and not any(isinstance(cell, str) for cell in known):
            columns[name] = known
        elif len(set(known)) <= MOST_LABELS_A_RUN * len(known):
            columns[name] = [NOT_RECORDED if cell is None else str(cell) for cell in cells]
    return columns
