"""A simulated plate as a qPCR instrument would export it."""

import numpy as np
import pandas as pd

from labtrio.formats.wells import wells_of
from labtrio.schema.bench import PLATES
from labtrio.schema.words import one_line
from labtrio.simulators.inputs import Array

_TASKS = {"no-template": "NTC", "standard": "STANDARD"}
_TARGET, _DYE = "amplicon", "SYBR"


def cycler_text(wells: pd.DataFrame, curves: Array, cq: Array) -> str:
    """The text export of QuantStudio: a header, each well's curve, and then each well's Ct."""
    size = int(wells["size"].iloc[0])
    numbers = [(row - 1) * PLATES[size][1] + column for row, column in wells_of(wells["well"])]
    order = np.argsort(numbers)
    lines = [f"* Block Type = {size}-Well Block", "* Instrument Type = simulated by labtrio", ""]
    lines += ["[Amplification Data]", "Well\tCycle\tTarget Name\tRn"]
    for index in order:
        read = ((cycle, rn) for cycle, rn in enumerate(curves[index], 1) if not np.isnan(rn))
        lines += [f"{numbers[index]}\t{cycle}\t{_TARGET}\t{rn:.0f}" for cycle, rn in read]
    lines += ["", "[Results]", "Well\tWell Position\tOmit\tSample Name\tTarget Name\tTask\tReporter\tCT"]
    for index in order:
        well, ct = wells.iloc[index], "Undetermined" if np.isnan(cq[index]) else f"{cq[index]:.3f}"
        cells = [
            well["well"],
            "false",
            one_line(well["sample"]),
            _TARGET,
            _TASKS.get(well["kind"], "UNKNOWN"),
        ]
        lines.append("\t".join([str(numbers[index]), *cells, _DYE, ct]))
    return "\n".join(lines) + "\n"
