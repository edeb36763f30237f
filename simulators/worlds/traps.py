"""What a generated world's bench adds to the truth, in noise SDs."""

from dataclasses import dataclass

import numpy as np

from labtrio.schema.lab import Batch
from labtrio.simulators.worlds import Errors
from labtrio.simulators.worlds.levels import Level

BATCHES_PER_LOT = 2
READINGS = 3  # of each run, where it is read more than once
READING_SD = 0.2  # so repeated readings agree far better than repeated runs do
LOST_SHARE = 0.1
LOT_SD, EDGE = (2.0, 4.0), (2.0, 4.0)
DRIFT_VARIES = (0.7, 1.3)  # from day to day; its direction is the lab's habit, and stays


@dataclass(frozen=True)
class Traps:
    """Every world has the first three. Each of the others is absent at its default."""

    drift: float  # from the first run of a full batch to the last
    ageing: float  # from the first run of the budget to the last
    day_sd: float
    lot_sd: float = 0.0
    edge: float = 0.0
    readings: int = 1
    lost_share: float = 0.0

    @classmethod
    def draw(cls, level: Level, rng: np.random.Generator) -> "Traps":
        drift, ageing = rng.uniform(*level.drift, 2) * rng.choice([-1, 1])
        lots, edges, rereads, losses = rng.random(4) < level.trap_chance
        return cls(
            drift,
            ageing,
            level.day_sd,
            lot_sd=lots * rng.uniform(*LOT_SD),
            edge=edges * -rng.uniform(*EDGE),
            readings=READINGS if rereads else 1,
            lost_share=losses * LOST_SHARE,
        )

    @property
    def features(self) -> list[str]:
        present = {
            "lots": self.lot_sd,
            "edge wells": self.edge,
            "repeated readings": self.readings > 1,
            "lost runs": self.lost_share,
        }
        return [name for name, found in present.items() if found]

    def errors(self, wells: list[str], batch: Batch, done: int, level: Level) -> Errors:
        """For runs in these wells, in this order. The settings have no part in it."""
        place = np.arange(len(wells))
        today = self.drift * batch.rng("drift").uniform(*DRIFT_VARIES)
        within_batch = today * (place / (level.batch - 1) - 0.5)
        over_budget = self.ageing * ((done + place) / (level.budget - 1) - 0.5)
        day = batch.rng("day").normal(0, self.day_sd)
        lot = batch.lasting_rng(lot_of(batch)).normal(0, self.lot_sd)
        return Errors(
            drift=within_batch + over_budget,
            batch=np.full(len(wells), day + lot),
            edge=self.edge * np.array([is_edge(well) for well in wells], dtype=float),
            noise=batch.rng().normal(size=len(wells)),
        )


def lot_of(batch: Batch) -> str:
    return f"L{(batch.number - 1) // BATCHES_PER_LOT + 1}"


def wells_for(batch: int) -> tuple[str, ...]:
    """Where a batch goes on a plate or rack of 96, in the order of filling: down columns 2 and 3."""
    return tuple(f"{row}{column}" for column in (2, 3) for row in "ABCDEFGH")[:batch]


def is_edge(well: str) -> bool:
    return well[0] in "AH"
