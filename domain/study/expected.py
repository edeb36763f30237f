"""What the results are expected to be like, as `power` and `review` are told it."""

from typing import Self

from pydantic import Field, model_validator

from labtrio.schema.factors import LARGEST
from labtrio.schema.roles import ModelName, StudyRoles


class Expected(StudyRoles):
    effect: float | None = Field(
        None,
        ge=-LARGEST,
        le=LARGEST,
        description="The change in the mean between a factor's lowest and highest value.",
    )
    sd: float | None = Field(
        None, ge=1 / LARGEST, description="The noise within a unit, in the response's units."
    )
    unit_sd: float | None = Field(None, ge=0, description="The noise between units; by default equal to sd.")
    baseline: float | list[float] | None = Field(
        None, description="The mean that the effect is added to; for grades, the share of each."
    )
    below: float | None = Field(None, description="Results under this will be known only by the limit.")
    above: float | None = Field(None, description="Results over this will be known only by the limit.")
    model: ModelName = Field("main", description="The model that the runs have to support.")
    response: str | None = Field(None, description="Pilot results, to estimate an sd or a baseline from.")

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if self.below is not None and self.above is not None:
            raise ValueError("give below or above, not both")
        if self.is_censored and not (self.is_measured and self.sd):
            raise ValueError("below and above are for a measurement, and need its sd")
        return self

    @property
    def is_measured(self) -> bool:
        return self.stated_kind in (None, "measurement")

    @property
    def is_censored(self) -> bool:
        return self.below is not None or self.above is not None
