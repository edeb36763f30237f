"""The most used skills as plain functions. Further keywords are the fields of the skill's `Input`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, cast

from labtrio.skills import load_skill

if TYPE_CHECKING:
    import pandas as pd

    from labtrio.skills.allocate import Output as Allocation
    from labtrio.skills.analyze import Output as Analysis
    from labtrio.skills.assay import Output as Assay
    from labtrio.skills.design import Output as Design
    from labtrio.skills.power import Output as Power
    from labtrio.skills.review import Output as Review
    from labtrio.skills.size import Output as SampleSize

    TableLike = pd.DataFrame | str | PathLike[str]


def review(
    table: TableLike,
    response: str | None = None,
    order: str | None = None,
    effect: float | None = None,
    sd: float | None = None,
    **roles: Any,
) -> Review:
    """Find what is wrong with a plan or a finished experiment."""
    inputs = {"table": table, "response": response, "order": order, "effect": effect, "sd": sd}
    return cast("Review", load_skill("review").execute(inputs | roles))


def analyze(table: TableLike, response: str | list[str], model: str = "auto", **roles: Any) -> Analysis:
    """Test each term and estimate its effect, by a method that suits the data."""
    inputs = {"table": table, "response": response, "model": model}
    return cast("Analysis", load_skill("analyze").execute(inputs | roles))


def power(
    table: TableLike,
    effect: float | None = None,
    sd: float | None = None,
    alpha: float = 0.05,
    model: str = "main",
    **roles: Any,
) -> Power:
    """The chance that these runs detect `effect`, for each term."""
    inputs = {"table": table, "effect": effect, "sd": sd, "alpha": alpha, "model": model}
    return cast("Power", load_skill("power").execute(inputs | roles))


def sample_size(effect: float | None = None, sd: float | None = None, **options: Any) -> SampleSize:
    """How many runs each group needs, to detect an `effect` or to tell two `proportions` or `rates` apart."""
    return cast("SampleSize", load_skill("size").execute({"effect": effect, "sd": sd} | options))


def assay(export: TableLike, layout: TableLike | None = None, **options: Any) -> Assay:
    """One result for each well of an instrument's export, with the plate's controls judged."""
    source = {"path": fspath(export)} if isinstance(export, str | PathLike) else {"readings": export}
    plate_map = fspath(layout) if isinstance(layout, PathLike) else layout
    return cast("Assay", load_skill("assay").execute({**source, "layout": plate_map, **options}))


def design(
    factors: Mapping[str, Any],
    strategy: str = "auto",
    model: str = "main",
    runs: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Design:
    """A randomised run sheet. `factors` is as in a campaign file."""
    inputs = {"factors": factors, "strategy": strategy, "model": model, "runs": runs, "seed": seed}
    return cast("Design", load_skill("design").execute(inputs | options))


def allocate(
    samples: TableLike,
    batches: int | Sequence[int] | None = None,
    balance: Sequence[str] | None = None,
    together: str | Sequence[str] | None = None,
    plate: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Allocation:
    """Deal samples to batches, plates and wells, so that no recorded trait goes with the batch."""
    inputs = {"table": samples, "batches": batches, "balance": balance, "plate": plate, "seed": seed}
    inputs["together"] = [] if together is None else together
    return cast("Allocation", load_skill("allocate").execute(inputs | options))
