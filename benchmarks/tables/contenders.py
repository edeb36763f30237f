"""Who takes part on the tables, apart from the peer."""

from abc import ABC, abstractmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from labtrio.benchmarks.tables.tasks import BATCH, BUDGETS, RESULT, LookUp
from labtrio.schema.lab import stream

MOST_LEVELS = 12  # a numeric column with more different values is a range


class Contender(ABC):
    """Each is given the task's rows without their results, its descriptors and its related runs."""

    def __init__(self, table: LookUp, seed: int) -> None:
        self.table, self.seed = table, seed
        self.allowed = table.rows[table.factors]
        self.start()

    @abstractmethod
    def start(self) -> None:
        """Set up; this is timed."""

    @abstractmethod
    def ask(self) -> pd.DataFrame: ...

    @abstractmethod
    def tell(self, sheet: pd.DataFrame) -> None: ...

    def recommended(self) -> pd.DataFrame | None:
        """One row of settings, from a contender that has a model."""
        return None


class Random(Contender):
    def start(self) -> None:
        self.left = self.allowed.iloc[stream(self.seed, "random").permutation(len(self.allowed))]

    def ask(self) -> pd.DataFrame:
        sheet, self.left = self.left[:BATCH], self.left[BATCH:]
        return sheet

    def tell(self, sheet: pd.DataFrame) -> None:
        """It learns nothing."""


class Labtrio(Contender):
    """The whole campaign, with its files, its agents and its journal."""

    def start(self) -> None:
        from labtrio.experiments.campaign import Campaign

        self._folder = TemporaryDirectory()
        spec = {
            "budget": BUDGETS[self.table.task.group],
            "batch": BATCH,
            "factors": {name: self._factor(name) for name in self.table.factors},
            "responses": {RESULT: {"goal": "maximize"}},
            "candidates": self._saved("allowed", self.allowed),
        }
        self.campaign = Campaign.create(spec | self._knowledge(spec), self._folder.name, self.seed)

    def _factor(self, name: str) -> dict[str, Any]:
        values = self.allowed[name].unique().tolist()
        if isinstance(values[0], str):
            return {"levels": values}
        return (
            {"levels": sorted(values)}
            if len(values) <= MOST_LEVELS
            else {"low": min(values), "high": max(values)}
        )

    def _knowledge(self, spec: dict[str, Any]) -> dict[str, Any]:
        factors = dict(spec["factors"])
        for name, numbers in self.table.descriptors.items():
            factors[name] = factors[name] | {"descriptors": self._saved(name, numbers.reset_index())}
        sources = enumerate(self.table.sources(self.seed), 1)
        return {"factors": factors, "related": [self._saved(f"source {n}", runs) for n, runs in sources]}

    def _saved(self, name: str, table: pd.DataFrame) -> str:
        path = Path(self._folder.name, f"{name}.csv")
        table.to_csv(path, index=False)
        return str(path)

    def ask(self) -> pd.DataFrame:
        return self.campaign.ask()

    def tell(self, sheet: pd.DataFrame) -> None:
        self.campaign.tell(sheet)

    def recommended(self) -> pd.DataFrame:
        return pd.DataFrame([self.campaign.recommendation().settings])


class Untold(Labtrio):
    """labtrio with neither descriptors nor related runs, which shows what they are worth."""

    def _knowledge(self, spec: dict[str, Any]) -> dict[str, Any]:
        return {}
