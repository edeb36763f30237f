"""The parts that a table's columns play."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, WithJsonSchema, model_validator

from labtrio.schema.base import Typed
from labtrio.schema.constraints import Constraint
from labtrio.schema.responses import Kind

ModelName = Literal["main", "interactions", "full", "quadratic"]

_ONE_OR_SEVERAL = {
    "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}, {"type": "null"}]
}
_MOST_UNITS = 6


class Roles(Typed):
    factors: list[str] = Field([], description="Columns that the experimenter set or wants to study.")
    nuisance: list[str] = Field([], description="Blocks, days, operators, positions and covariates.")
    unit: str | None = Field(None, description="The subject, plot or sample that several rows can share.")
    categorical: list[str] = Field([], description="Number columns to read as categories.")


class StudyRoles(Roles):
    """All that settles how a table is read. `review`, `repair`, `analyze` and `power` take the same."""

    covariates: list[str] = Field([], description="Nuisance columns of numbers to fit as straight lines.")
    constraints: list[Constraint] = Field(
        [], description="Limits that tie factors together on purpose. An equality makes them a mixture."
    )
    unit: Annotated[str | None, WithJsonSchema(_ONE_OR_SEVERAL)] = Field(
        None, description="The subject, plot or sample that several rows share. List several, largest first."
    )
    other_units: list[str] = Field(
        [], max_length=_MOST_UNITS - 1, description="Those listed before the last."
    )
    random: list[str] = Field([], description="Groupings whose scatter is the question; 'a:b' is b within a.")
    kind: Kind | None = Field(None, description="What the response is; a grade is an ordered category.")
    grades: list[str] = Field([], description="The grades from lowest to highest, where they are words.")
    trials: str | None = Field(None, description="The column of attempts, where the response counts passes.")
    exposure: str | None = Field(None, description="The column of time or area over which a count was made.")
    frequency: str | None = Field(None, description="The column of how many cases each row stands for.")
    censored: str | None = Field(
        None, description="A column that is true where the truth lies above the result."
    )
    transform: Literal["auto", "log", "none"] | None = Field(
        None, description="Whether to analyse logs. By default 'auto' for the model 'auto', else 'none'."
    )

    @model_validator(mode="before")
    @classmethod
    def _several_units(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(data.get("unit"), list | tuple)):
            return data
        *larger, smallest = data["unit"] or [None]
        return data | {"unit": smallest, "other_units": [*data.get("other_units", ()), *larger]}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        implied = self._implied_kinds()
        if len(set(implied.values())) > 1:
            reasons = ", and ".join(f"{key} makes it {kind!r}" for key, kind in implied.items())
            raise ValueError(f"the response can be of only one kind, but {reasons}")
        if self.other_units and not self.unit:
            raise ValueError("other_units needs a unit")
        return self

    def _implied_kinds(self) -> dict[str, Kind]:
        kinds: dict[str, tuple[object, Kind]] = {
            "kind": (self.kind, self.kind or "measurement"),
            "trials": (self.trials, "pass-fail"),
            "exposure": (self.exposure, "count"),
            "grades": (self.grades, "grade"),
            "censored": (self.censored, "measurement"),
            "transform": (self.transform == "log", "measurement"),
        }
        return {key: kind for key, (given, kind) in kinds.items() if given}

    @property
    def stated_kind(self) -> Kind | None:
        """As named, or as follows from a keyword that only one kind takes."""
        return next(iter(self._implied_kinds().values()), None)

    @property
    def about_results(self) -> list[str]:
        """The columns that say how to read each result."""
        return list(filter(None, (self.trials, self.exposure, self.frequency, self.censored)))
