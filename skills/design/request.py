"""What a design is asked to be."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from labtrio.formats.table import Table
from labtrio.schema.base import Typed, validated
from labtrio.schema.constraints import Constraint, Listed, check_constraints
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.factors import Factor
from labtrio.schema.packed import PackedTable
from labtrio.schema.roles import ModelName
from labtrio.schema.spec import MAX_RUNS

MAX_FACTORS = 60
MOST_FULLY_CROSSED = 10

Strategy = Literal[
    "auto",
    "full",
    "fractional",
    "orthogonal",
    "plackett-burman",
    "central-composite",
    "box-behnken",
    "d-optimal",
    "i-optimal",
    "definitive-screening",
    "latin-square",
    "crossover",
    "strip-plot",
    "incomplete-blocks",
]
OWN_BLOCKS = {
    "latin-square": ("row", "column"),
    "crossover": ("subject", "period"),
    "strip-plot": ("block", "row_strip", "column_strip"),
    "incomplete-blocks": ("block",),
}
"""The strategies that bring their own blocks, with the columns that they add to the sheet."""


class Input(Typed):
    factors: dict[str, Factor] = Field(
        min_length=1, max_length=MAX_FACTORS, description="As in a campaign file."
    )
    strategy: Strategy = "auto"
    model: ModelName = Field("main", description="What the runs must be able to estimate.")
    runs: int | None = Field(None, gt=0, le=MAX_RUNS, description="Rows in all, with replicates and centres.")
    seed: int = 0
    resolution: int | None = Field(None, ge=3, description="The least that a fraction may have.")
    constraints: tuple[Constraint, ...] = ()
    candidates: Table | None = Field(None, description="Only these rows can be run.")
    blocks: int = Field(1, gt=0, le=200, description="How many days, plates or batches the runs need.")
    block_size: int | None = Field(None, ge=2, description="How many runs an incomplete block holds.")
    replicates: int | None = Field(None, gt=0, le=MAX_RUNS, description="How often the design is run.")
    center_points: int | None = Field(None, ge=0, le=MAX_RUNS, description="In all, shared among the blocks.")
    whole_plots: int | None = Field(None, gt=0, le=MAX_RUNS, description="How often hard factors can be set.")
    rotatable: bool = Field(False, description="Shrink a central composite's cube inside its star.")
    existing: Table | None = Field(None, description="Runs already made. The new ones go in a new block.")
    block_column: str | None = Field(None, description="Names the existing runs' blocks, if not 'block'.")

    def with_candidates(self) -> Self:
        """The same request, with the list among its constraints. Its other columns are left out."""
        assert self.candidates is not None
        if not (names := [name for name in self.factors if name in self.candidates]):
            raise LabtrioError(
                f"candidates: it has {unknown('column', next(iter(self.factors)), self.candidates)}"
            )
        constraints = (
            *self.constraints,
            Listed(candidates=PackedTable.of(self.candidates[names], "the candidates")),
        )
        return validated(type(self), self.given() | {"constraints": constraints, "candidates": None})

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}

    @property
    def hard(self) -> list[str]:
        return [name for name, factor in self.factors.items() if factor.hard_to_change]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_constraints(self.factors, self.constraints)
        for name in self.factors:
            if name.strip().casefold() in (
                "",
                "run",
                "block",
                "whole_plot",
                *OWN_BLOCKS.get(self.strategy, ()),
            ):
                raise ValueError(f"factors: the run sheet cannot have a factor named {name!r}; rename it")
        return self

    @model_validator(mode="after")
    def _suits_the_strategy(self) -> Self:
        if self.block_size and self.strategy != "incomplete-blocks":
            raise ValueError(
                f"block_size belongs to strategy 'incomplete-blocks', not {self.strategy!r}; use blocks"
            )
        unsuited = {
            "existing runs": self.existing is not None,
            "centre points": self.center_points,
            "whole plots": self.whole_plots or (self.hard and self.strategy != "strip-plot"),
        }
        if self.strategy in OWN_BLOCKS and (
            given := [name for name, is_given in unsuited.items() if is_given]
        ):
            raise ValueError(f"strategy {self.strategy!r} has no place for {given[0]}")
        if self.resolution and self.strategy not in ("auto", "fractional"):
            raise ValueError(f"resolution belongs to strategy 'fractional', not {self.strategy!r}")
        if self.rotatable and self.strategy != "central-composite":
            raise ValueError(f"rotatable belongs to strategy 'central-composite', not {self.strategy!r}")
        return self

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.whole_plots and not self.hard:
            raise ValueError("whole_plots needs a factor with hard_to_change = true")
        if self.block_column and self.existing is None:
            raise ValueError("block_column needs the existing runs")
        if self.model == "full" and len(self.factors) > MOST_FULLY_CROSSED:
            raise ValueError(f"model 'full' takes up to {MOST_FULLY_CROSSED} factors; use 'interactions'")
        if self.runs and self.whole_plots and self.whole_plots > self.runs:
            raise ValueError(f"whole_plots = {self.whole_plots} should be at most runs = {self.runs}")
        if self.runs and self.blocks > max(self.runs // 2, 1):
            raise ValueError(f"{self.blocks} blocks need at least {2 * self.blocks} runs, not {self.runs}")
        return self
