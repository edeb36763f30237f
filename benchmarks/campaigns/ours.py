"""labtrio in the race: the whole campaign, with its agents and its journal."""

from tempfile import TemporaryDirectory

import pandas as pd

from labtrio.benchmarks.campaigns.contender import Contender
from labtrio.experiments.campaign import Campaign
from labtrio.stats.matrix import Array


class Labtrio(Contender):
    def start(self) -> None:
        self.folder = TemporaryDirectory()
        spec = {
            "budget": self.budget,
            "batch": self.batch,
            "factors": self.space.factors,
            "responses": {"y": {"goal": "maximize"}},
        }
        self.campaign = Campaign.create(spec, self.folder.name, self.seed)

    def ask(self, size: int) -> pd.DataFrame:
        return self.campaign.ask()

    def tell(self, sheet: pd.DataFrame, readings: Array) -> None:
        self.campaign.tell(sheet.assign(y=readings))

    def answers(self, tried: Array, readings: Array) -> dict[str, Array]:
        best = self.campaign.recommendation()
        self.interval = best.predicted["y"]
        self.folder.cleanup()
        return {"optimum": self.space.encode([best.settings])[0]}
