"""Look-up tasks: a campaign may run any row of a public table, and gets the result that was measured."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream

Group = Literal["descriptors", "candidates", "related", "misleading"]
BUDGETS: dict[Group, int] = {"descriptors": 24, "candidates": 24, "related": 12, "misleading": 12}
BATCH = 4
RUNS_A_SOURCE = 60
RESULT = "y"


@dataclass(frozen=True)
class Task:
    """`split` names a column and its level to optimise. Its `sources` levels are the related processes.

    `spoilt` makes those misleading: their results are shuffled, or turned upside down.
    """

    group: Group
    table: str
    factors: str
    response: str
    sign: int = 1
    split: tuple[str, str | int] | None = None
    sources: tuple[str | int, ...] = ()
    spoilt: Literal["shuffled", "reversed"] | None = None


def _misleading(task: Task, how: Literal["shuffled", "reversed"]) -> Task:
    return Task(
        "misleading", task.table, task.factors, task.response, task.sign, task.split, task.sources, how
    )


def _reizman(group: Group, case: int) -> Task:
    others = tuple(f"case{each}" for each in (1, 2, 3, 4) if each != case and group == "related")
    factors = "catalyst t_res_s temperature catalyst_loading"
    return Task(group, "reizman", factors, "yield", 1, ("case", f"case{case}"), others)


def _amination(group: Group, halide: str, *sources: str) -> Task:
    return Task(group, "amination", "additive base ligand", "yield", 1, ("aryl_halide", halide), sources)


def _arylation(column: str, level: str | int, *sources: str | int) -> Task:
    factors = " ".join(name for name in _ARYLATION.split() if name != column)
    return Task("related", "arylation_plates", factors, "yield", 1, (column, level), sources)


_ARYLATION = "base ligand solvent conc_m temp_c"
_SUBSTITUENTS = "r1_label r3_label r4_label r5_label"
_LIPIDS = "drug_ug solid_lipid solid_lipid_ug surfactant"
_BROMOETHYL, _IODOETHYL = "1-bromo-4-ethylbenzene", "1-ethyl-4-iodobenzene"
_BROMOANISOLE, _IODOANISOLE = "1-bromo-4-methoxybenzene", "1-iodo-4-methoxybenzene"
_CHLORO_CF3, _IODO_CF3 = "1-chloro-4-(trifluoromethyl)benzene", "1-iodo-4-(trifluoromethyl)benzene"

TUNING = {
    "amination": Task("descriptors", "amination", "aryl_halide additive base ligand", "yield"),
    "bromoanisole": _amination("descriptors", _BROMOANISOLE),
    "chloro-CF3": _amination("descriptors", _CHLORO_CF3),
    "iodo-CF3": _amination("descriptors", _IODO_CF3),
    "perovskites": Task("descriptors", "perovskites", "organic cation anion", "hse_gap", -1),
    "nickel 1": Task("descriptors", "nickel", "additive", "product_area", 1, ("reaction", "R1")),
    "oer 3496": Task("candidates", "oer_3496", "ni fe co mn ce la", "overpotential", -1),
    "alkox": Task("candidates", "alkox", "catalase peroxidase alcohol_oxidase ph", "conversion"),
    "suzuki 2": _reizman("candidates", 2),
    "suzuki 3": _reizman("candidates", 3),
    "bromoethyl from two": _amination("related", _BROMOETHYL, _BROMOANISOLE, _IODO_CF3),
    "iodoanisole from one": _amination("related", _IODOANISOLE, _IODOETHYL),
    "chloro-CF3 from two": _amination("related", _CHLORO_CF3, _BROMOETHYL, _IODO_CF3),
    "iodo-CF3 from one": _amination("related", _IODO_CF3, "1-bromo-4-(trifluoromethyl)benzene"),
    "bromoanisole from two": _amination("related", _BROMOANISOLE, _BROMOETHYL, _IODOANISOLE),
    "iodoethyl from one": _amination("related", _IODOETHYL, _BROMOETHYL),
    "nickel 1 from 2": Task("related", "nickel", "additive", "product_area", 1, ("reaction", "R1"), ("R2",)),
    "lead from tin": Task(
        "related", "perovskites", "organic anion", "hse_gap", -1, ("cation", "Pb"), ("Sn",)
    ),
    "suzuki 2 from three": _reizman("related", 2),
    "suzuki 3 from three": _reizman("related", 3),
}
TUNING |= {
    "bromoethyl, shuffled": _misleading(TUNING["bromoethyl from two"], "shuffled"),
    "iodoanisole, reversed": _misleading(TUNING["iodoanisole from one"], "reversed"),
    "lead, shuffled": _misleading(TUNING["lead from tin"], "shuffled"),
    "suzuki 2, reversed": _misleading(TUNING["suzuki 2 from three"], "reversed"),
}

HELD_OUT = {
    "arylation": Task("descriptors", "arylation_plates", _ARYLATION, "yield"),
    "redoxmers, colour": Task("descriptors", "redoxmers", _SUBSTITUENTS, "abs_lam_diff", -1),
    "redoxmers, potential": Task("descriptors", "redoxmers", _SUBSTITUENTS, "ered", -1),
    "redoxmers, solvation": Task("descriptors", "redoxmers", _SUBSTITUENTS, "gsol", -1),
    "nickel 2": Task("descriptors", "nickel", "additive", "product_area", 1, ("reaction", "R2")),
    "oer 3860": Task("candidates", "oer_3860", "sn fe co ta mn cu", "overpotential", -1),
    "fullerenes": Task("candidates", "fullerenes", "reaction_time sultine temperature", "product"),
    "lipids, diameter": Task("candidates", "lipid_particles", _LIPIDS, "diameter_nm", -1),
    "lipids, encapsulation": Task("candidates", "lipid_particles", _LIPIDS, "encapsulation"),
    "suzuki 1": _reizman("candidates", 1),
    "arylation, hotter": _arylation("temp_c", 120, 90, 105),
    "arylation, new solvent": _arylation("solvent", "BuCN", "DMAc", "BuOAc"),
    "arylation, new base": _arylation("base", "KOAc", "CsOPiv"),
    "redoxmers, new core": Task(
        "related", "redoxmers", "r3_label r4_label r5_label", "ered", -1, ("r1_label", "R1_1"), ("R1_0",)
    ),
    "suzuki 1 from three": _reizman("related", 1),
    "suzuki 4 from three": _reizman("related", 4),
}
HELD_OUT |= {
    "arylation, shuffled": _misleading(HELD_OUT["arylation, hotter"], "shuffled"),
    "arylation, reversed": _misleading(HELD_OUT["arylation, new base"], "reversed"),
    "redoxmers, shuffled": _misleading(HELD_OUT["redoxmers, new core"], "shuffled"),
    "suzuki 1, reversed": _misleading(HELD_OUT["suzuki 1 from three"], "reversed"),
}
SETS = {"held-out": HELD_OUT, "tuning": TUNING}


@dataclass
class LookUp:
    """A task with its tables read. Results are signed so that higher is better."""

    task: Task
    folder: Path
    factors: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.factors = self.task.factors.split()
        path = self.folder / f"{self.task.table}.csv"
        if not path.is_file():
            raise LabtrioError(f"{self.folder} has no {path.name}; docs/benchmarks.md says where it is from")
        self._whole = pd.read_csv(path)

    def _rows(self, level: str | int | None) -> pd.DataFrame:
        """Each setting once, with the mean of its results."""
        task, whole = self.task, self._whole
        rows = whole[whole[task.split[0]] == level] if task.split else whole
        means = task.sign * rows.groupby(self.factors, sort=False)[task.response].mean()
        return means.rename(RESULT).reset_index()

    @cached_property
    def rows(self) -> pd.DataFrame:
        return self._rows(self.task.split[1] if self.task.split else None)

    @cached_property
    def descriptors(self) -> dict[str, pd.DataFrame]:
        """For each factor that has some, the numbers that describe its levels, indexed by level."""
        paths = {name: self.folder / "descriptors" / f"{self.task.table}.{name}.csv" for name in self.factors}
        found = {name: pd.read_csv(path, index_col=0) for name, path in paths.items() if path.is_file()}
        return {
            name: table.loc[self.rows[name].unique()].select_dtypes("number") for name, table in found.items()
        }

    def sources(self, seed: int) -> list[pd.DataFrame]:
        """Random runs of each related process, the same for every contender."""
        rng, sources = stream(seed, "sources"), []
        for level in self.task.sources:
            rows = self._rows(level)
            rows = rows.iloc[rng.permutation(len(rows))[:RUNS_A_SOURCE]]
            results = rows[RESULT].to_numpy()
            if self.task.spoilt == "shuffled":
                results = rng.permutation(results)
            elif self.task.spoilt == "reversed":
                results = results.max() + results.min() - results
            sources.append(rows.assign(**{RESULT: results}))
        return sources

    def measure(self, settings: pd.DataFrame) -> np.ndarray:
        """Raises KeyError for a setting that the table lacks."""
        by_setting = self.rows.set_index(self.factors)[RESULT]
        return by_setting.loc[settings.set_index(self.factors).index].to_numpy()

    def regret(self, result: float) -> float:
        """0 is the best row, and 1 the median one."""
        best, median = self.rows[RESULT].max(), self.rows[RESULT].median()
        return float((best - result) / (best - median))
