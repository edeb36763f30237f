"""Splits a design into blocks that fit a lab's batch."""

from collections.abc import Callable
from math import ceil

from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.skills.design import Input, Output
from labtrio.skills.design.request import OWN_BLOCKS

SMALLEST_BLOCK = 3  # a smaller batch cannot be a block, and its runs are simply taken in turn


def in_batches(design: Callable[[Input], Output], request: Input, batch: int) -> Output:
    """Call the design skill with more blocks until each fits. A new block can itself call for more runs."""
    if request.strategy == "incomplete-blocks":
        return design(request.but(block_size=request.block_size or batch))
    if batch < SMALLEST_BLOCK or request.strategy in OWN_BLOCKS:
        return design(request)
    blocks = ceil((request.runs or 1) / batch)
    while True:
        try:
            made = design(validated(Input, request.given() | {"blocks": blocks}))
        except LabtrioError as error:
            if blocks == 1:
                raise
            raise LabtrioError(f"batch = {batch} makes {blocks} blocks: {error}") from None
        if len(made.table) <= blocks * batch:
            return made
        blocks = ceil(len(made.table) / batch)
