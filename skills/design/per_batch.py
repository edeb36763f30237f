"""Designs in which a batch may have only one value of a factor, or only a few."""

from collections.abc import Callable

from labtrio.domain.planner.per_batch import too_many_values
from labtrio.formats.table import to_records
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.words import joined
from labtrio.skills.design.request import OWN_BLOCKS, Input
from labtrio.skills.design.result import Output


def within_what_batches_share(design: Callable[[Input], Output], request: Input) -> Output:
    """Use the ordinary design if it keeps to the limits, and else a split plot that does."""
    shared = [name for name, each in request.factors.items() if each.per_batch]
    most = min(int(request.factors[name].per_batch) for name in shared)
    if most > 1 or request.strategy in OWN_BLOCKS:
        made = design(request)
        if not (why := _breach(request, made)):
            return made
        if request.strategy in OWN_BLOCKS:
            raise LabtrioError(f"in strategy {request.strategy!r}, {why}")
    factors = request.factors | {name: request.factors[name].but(hard_to_change=True) for name in shared}
    inputs = request.given() | {"factors": factors}
    if most > 1:
        return design(validated(Input, inputs | {"whole_plots": request.blocks * most}))
    batches = request.blocks if request.blocks > 1 else request.whole_plots
    made = design(validated(Input, inputs | {"blocks": 1, "whole_plots": batches}))
    note = f"Each whole plot is a batch, since a batch has one value of {joined(shared)}."
    return made.but(table=made.table.assign(block=made.table["whole_plot"]), notes=[note, *made.notes])


def _breach(request: Input, made: Output) -> str | None:
    batches = [rows for _, rows in made.table.groupby("block")] if "block" in made.table else [made.table]
    return next(filter(None, (too_many_values(request.factors, to_records(each)) for each in batches)), None)
