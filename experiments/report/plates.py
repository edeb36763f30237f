"""The report's account of each plate, and its wells as data."""

from collections.abc import Iterator

import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.bench.pictures import plate_blocks
from labtrio.formats.page import Block, Heading


def plates(state: State) -> Iterator[Block]:
    loads, responses = {load.number: load for load in state.loads}, list(state.spec.responses)
    if state.plates:
        yield Heading("Plates")
    for result in state.plates:
        load = loads[int(result.plate)]
        yield Heading(f"{load.name.capitalize()}, of batch {load.block}: {result.response}", 3)
        name = f"plate-{load.number}-response-{responses.index(result.response) + 1}"
        yield from plate_blocks(
            result, name, load.size, [each.position for each in load.places if each.control]
        )


def wells_table(state: State) -> dict[str, pd.DataFrame]:
    """Every well that was read, controls included. There is no table if no plate was."""
    loads = {load.number: load for load in state.loads}
    rows = [
        {
            "plate": result.plate,
            "well": place.position,
            "holds": place.label,
            "reading": place.reading,
            "response": result.response,
        }
        | {"signal": result.signals[place.position], "residual": result.residuals.get(place.position)}
        for result in state.plates
        for place in loads[int(result.plate)].places
        if place.position in result.signals
    ]
    return {"wells": pd.DataFrame(rows)} if rows else {}
