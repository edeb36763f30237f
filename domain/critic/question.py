"""What a review is asked, apart from the table itself."""

from typing import Any

import pandas as pd
from pydantic import Field

from labtrio.domain.study.guessing import WHOLE_PLOT, guess_roles
from labtrio.schema.base import Level, Typed
from labtrio.schema.roles import ModelName, StudyRoles


class Claim(Typed):
    """Something that the study is meant to show."""

    cause: str | None = Field(None, description="A factor that is said to cause the response to change.")
    at: dict[str, Level] = Field({}, description="Settings at which the response is said to be known.")


class Question(StudyRoles):
    response: str | None = Field(None, description="The result. Absent or all empty for a plan.")
    order: str | None = Field(None, description="Run order: numbers, dates or times. May restart in a block.")
    effect: float | None = Field(None, gt=0, description="The smallest difference that matters.")
    sd: float | None = Field(None, gt=0, description="The noise SD within a unit, known beforehand.")
    unit_sd: float | None = Field(None, ge=0, description="The noise SD between units.")
    model: ModelName = Field("main", description="The model that the runs have to support.")
    after_treatment: list[str] = Field([], description="Columns measured after the factors were applied.")
    hard_to_change: list[str] = Field([], description="Factors that the plan sets once for a whole unit.")
    observed: list[str] = Field([], description="Factors that were only observed, not assigned.")
    control: dict[str, Level] = Field({}, description="The control level of each factor that needs one.")
    claims: list[Claim] = Field([], description="Conclusions that the design has to carry.")

    def guessed_roles(self, table: pd.DataFrame) -> dict[str, Any]:
        """Values for the roles that are open, where no factor was named."""
        if self.factors:
            return {}
        given = self.model_dump(
            include={"nuisance", "covariates", "after_treatment", "unit", "order", "response"}
        )
        known = [
            name for name in (*self.hard_to_change, *self.observed, *self.control) if name in table.columns
        ]
        roles = guess_roles(table, given, known)
        if roles.get("unit") == WHOLE_PLOT:
            changes = table.groupby(WHOLE_PLOT)[roles["factors"]].nunique().max()
            roles["hard_to_change"] = [name for name in roles["factors"] if changes[name] == 1]
        return roles
