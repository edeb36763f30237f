"""The protocol that a simulator, built in or a user's own, has to meet."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

WELL_COLUMNS = ("plate", "size", "well", "sample", "kind", "quantity")
"""What a lab's optional `export(wells, batch)` is told of each well. `kind` is a control's, or else empty."""


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """Random numbers for one purpose, so that drawing more for one thing never shifts another."""
    import numpy as np

    key = hashlib.sha256("/".join(str(part) for part in (seed, *purpose)).encode()).digest()
    return np.random.default_rng(int.from_bytes(key[:16], "little"))


@dataclass(frozen=True)
class Batch:
    """Which batch this is, counted from 1, and the lab's only source of randomness."""

    seed: int
    number: int

    def rng(self, purpose: str = "noise") -> np.random.Generator:
        """A stream that is new in each batch."""
        return stream(self.seed, "lab", self.number, purpose)

    def lasting_rng(self, purpose: str) -> np.random.Generator:
        """A stream that is the same in every batch, for a lot's or an operator's offset."""
        return stream(self.seed, "lab", purpose)


@dataclass(frozen=True)
class LabResult:
    """Raw readings, with the instruments' traces and what the batch took.

    `readings` has `run` and the responses. A run read several times has a row for each, numbered in
    `reading`. Optional: `status` (`ok`, `lost` or `infeasible`), `note`, a factor's actual setting under
    its own name, and anything else that the lab records.
    """

    readings: pd.DataFrame
    traces: dict[str, pd.DataFrame] = field(default_factory=dict)
    hours: float = 0.0
    cost: float = 0.0


class Lab(Protocol):
    """Built with no arguments. It keeps no state between batches, so that a campaign can resume."""

    def run(self, sheet: pd.DataFrame, batch: Batch) -> pd.DataFrame | LabResult:
        """Carry out the sheet (`run`, then the factors) from top to bottom."""
        ...
