"""What a review is asked, apart from the table itself."""

from typing import Any

import pandas as pd
from pydantic import Field

from labtrio.domain.study.expected import Expected
from labtrio.domain.study.guessing import STRIPS, WHOLE_PLOT, guess_roles
from labtrio.domain.study.unasked import plain_roles
from labtrio.schema.base import Level, Typed


class Claim(Typed):
    """Something that the study is meant to show."""

    cause: str | None = Field(None, description="A factor that is said to cause the response to change.")
    at: dict[str, Level] = Field({}, description="Settings at which the response is said to be known.")


class Question(Expected):
    response: str | None = Field(None, description="The result. Absent or all empty for a plan.")
    order: str | None = Field(None, description="Run order: numbers, dates or times. May restart in a block.")
    effect: float | None = Field(None, gt=0, description="The smallest difference that matters.")
    sd: float | None = Field(None, gt=0, description="The noise SD within a unit, known beforehand.")
    after_treatment: list[str] = Field([], description="Columns measured after the factors were applied.")
    hard_to_change: list[str] = Field([], description="Factors that the plan sets once for a whole unit.")
    observed: list[str] = Field([], description="Factors that were only observed, not assigned.")
    control: dict[str, Level] = Field({}, description="The control level of each factor that needs one.")
    claims: list[Claim] = Field([], description="Conclusions that the design has to carry.")

    @property
    def noise_keyword(self) -> str:
        """What power needs beside the effect. Counts, passes and grades scatter as their mean dictates."""
        if not self.is_measured:
            return "baseline"
        return "sd and baseline" if self.transform == "log" or self.is_censored else "sd"

    @property
    def states_noise(self) -> bool:
        if not self.is_measured:
            return self.baseline is not None or bool(self.sd)
        return bool(self.sd) and (self.noise_keyword == "sd" or self.baseline is not None)

    def guessed_roles(self, table: pd.DataFrame) -> dict[str, Any]:
        """Values for the open roles: those that `analyze` would fill, and all if no factor was named."""
        roles = plain_roles(table, self, self.response)
        if not (self.unit or self.random) and set(STRIPS) <= set(table.columns) - {
            *self.factors,
            *self.nuisance,
        }:
            roles |= {"other_units": [STRIPS[0]], "unit": STRIPS[1]}
        if self.factors or self.random:
            return roles
        roles |= self.but(**roles)._guessed(table)
        return roles | (
            plain_roles(table, self.but(**roles), roles["response"]) if "response" in roles else {}
        )

    def _guessed(self, table: pd.DataFrame) -> dict[str, Any]:
        given = self.model_dump(
            include={"nuisance", "covariates", "after_treatment", "unit", "order", "response"}
        )
        given["others"] = [*self.other_units, *self.about_results]
        known = [
            name for name in (*self.hard_to_change, *self.observed, *self.control) if name in table.columns
        ]
        roles = guess_roles(table, given, known)
        if roles.get("unit") == WHOLE_PLOT:
            changes = table.groupby(WHOLE_PLOT)[roles["factors"]].nunique().max()
            roles["hard_to_change"] = [name for name in roles["factors"] if changes[name] == 1]
        return roles
