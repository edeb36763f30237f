"""What power is asked for."""

from typing import Self

from pydantic import Field, model_validator

from labtrio.formats.table import Table
from labtrio.schema.factors import LARGEST
from labtrio.schema.roles import ModelName, StudyRoles


class Input(StudyRoles):
    table: Table = Field(description="The runs, planned or made.")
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
    alpha: float = Field(0.05, ge=1e-12, lt=1, description="The false-positive rate of each two-sided test.")
    target: float = Field(0.8, gt=0, lt=1, description="The power that counts as enough.")
    model: ModelName = "main"
    response: str | None = Field(None, description="Pilot results, to estimate an sd or a baseline from.")
    simulations: int = Field(
        1000, ge=100, le=100_000, description="For each term, where there is no formula."
    )
    seed: int = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.target <= self.alpha:
            raise ValueError(f"target = {self.target:g} should be above alpha = {self.alpha:g}")
        if self.below is not None and self.above is not None:
            raise ValueError("give below or above, not both")
        if self.is_censored and not (self.is_measured and self.sd):
            raise ValueError("below and above are for a measurement, and need its sd")
        wants_sd = self.is_measured and (self.effect is not None or self.unit_sd)
        if wants_sd and self.sd is None and self.response is None:
            raise ValueError("sd is missing: give it, or a response from which to estimate it")
        return self

    @property
    def is_measured(self) -> bool:
        return self.stated_kind in (None, "measurement")

    @property
    def is_censored(self) -> bool:
        return self.below is not None or self.above is not None
