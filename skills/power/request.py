"""What power is asked for."""

from typing import Self

from pydantic import Field, model_validator

from labtrio.domain.study.expected import Expected
from labtrio.formats.table import Table


class Input(Expected):
    table: Table = Field(description="The runs, planned or made.")
    alpha: float = Field(0.05, ge=1e-12, lt=1, description="The false-positive rate of each two-sided test.")
    target: float = Field(0.8, gt=0, lt=1, description="The power that counts as enough.")
    simulations: int = Field(
        1000, ge=100, le=100_000, description="For each term, where there is no formula."
    )
    seed: int = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.target <= self.alpha:
            raise ValueError(f"target = {self.target:g} should be above alpha = {self.alpha:g}")
        wants_sd = self.is_measured and (self.effect is not None or self.unit_sd)
        if wants_sd and self.sd is None and self.response is None:
            raise ValueError("sd is missing: give it, or a response from which to estimate it")
        return self
