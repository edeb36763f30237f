"""The parts that a table's columns play."""

from typing import Literal

from pydantic import Field

from labtrio.schema.base import Typed
from labtrio.schema.constraints import Constraint

ModelName = Literal["main", "interactions", "full", "quadratic"]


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
