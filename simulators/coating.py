"""A coating lab: panels are coated, cured, and tested by pulling off glued dollies."""

from collections import Counter

import numpy as np
import pandas as pd

from labtrio.schema.lab import Batch, LabResult
from labtrio.simulators.epoxy import film
from labtrio.simulators.floor import Load, Station, Step, load_sizes, schedule
from labtrio.simulators.inputs import Array, Choice, Dial, Settings, read_settings, run_ids
from labtrio.simulators.nuisance import Nuisance, record, scatter

# The noise and the floor are design choices; docs/simulators.md compares them with a real test.
DOLLIES = 3
DOLLY_CV, PANEL_CV, HARDNESS_CV, THICKNESS_CV = 0.10, 0.04, 0.03, 0.10
GLUE_MPA, BAD_GLUE_SHARE = 20.0, 0.05
DEFECT_CV = 0.15  # of a judgement by eye, where defects are few
VISIBLE_DEFECTS = 0.08  # the share of the film at which a technician remarks on it
SWING = 1.4  # seconds; the pendulum counts whole swings
SHELVES = {"top": 0.75, "middle": 0.0, "bottom": -0.75}  # °C above the set point
PANELS_PER_OVEN = 12
PANEL_COST = 12.0
STATIONS = {
    "operator": Station(1, hourly=40),
    "oven": Station(2, hourly=4),
    "glue jig": Station(12, hourly=0),  # 36 dollies
    "pendulum": Station(1, hourly=45),
    "pull tester": Station(1, hourly=45),
}


class CoatingLab:
    """Each run is one panel, with a row for each of its three dollies."""

    inputs: dict[str, Dial | Choice] = {
        "cure_temp": Dial(80, 15, 250, "°C"),
        "cure_time": Dial(2, 0, 720, "h"),
        "resin": Dial(70, 1, 99, "mass %"),
        "additive": Dial(3, 0, 20, "mass %"),
        "thickness": Dial(100, 10, 1000, "µm"),
        "surface": Choice({"blasted": 10.5, "abraded": 8.0, "wiped": 5.0}),  # MPa at full cure
        "catalyst": Choice({"none": 0, "DMP-30": 1}),
    }
    observed: tuple[str, ...] = ("adhesion", "hardness", "defects", "failure_mode")
    nuisance = Nuisance(day=0.03, lot=0.015, operator=0.015, drift=0.04, lost=0.02)

    def run(self, sheet: pd.DataFrame, batch: Batch) -> LabResult:
        runs, planned = run_ids(sheet), read_settings(sheet, self.inputs)
        rng, count = batch.rng(), len(runs)
        shape = (count, DOLLIES)
        shelf = rng.permutation(max(count, PANELS_PER_OVEN))[:count] % len(SHELVES)
        actual = planned | {
            "cure_temp": planned["cure_temp"] + np.array(list(SHELVES.values()))[shelf],
            "thickness": planned["thickness"] * scatter(rng, THICKNESS_CV, count),
        }
        cured = film(actual)
        quality = self.nuisance.gain(batch, count) * scatter(rng, PANEL_CV, count)
        force, mode = _pull(cured.interface * quality, cured.cohesive * quality, rng)
        hardness = cured.hardness[:, None] * scatter(rng, HARDNESS_CV, shape)
        area = cured.defects[:, None]
        defects = np.clip(area + DEFECT_CV * area * (1 - area) * rng.normal(size=shape), 0, 1)
        readings = {
            "adhesion": force.round(2),
            "hardness": (SWING * np.round(hardness / SWING)).round(1),
            "defects": (100 * defects).round(1),
            "failure_mode": mode,
            "note": np.select(
                [mode == "glue", defects > VISIBLE_DEFECTS], ["glue failed", "by-product blisters"], ""
            ),
        }
        lost = self.nuisance.lost_runs(batch, count)
        hours, cost = schedule(STATIONS, _oven_loads(planned))
        table = record(batch, runs, np.array(list(SHELVES))[shelf], lost, readings)
        return LabResult(table, hours=hours, cost=round(cost + PANEL_COST * count, 2))

    def truth(self, settings: pd.DataFrame) -> pd.DataFrame:
        """For benchmarks only: each response's mean over days, leaving out glue breaks."""
        cured = film(read_settings(settings, self.inputs))
        expected = {
            "adhesion": _mean_of_weaker(cured.interface, cured.cohesive),
            "hardness": cured.hardness,
            "defects": 100 * cured.defects,
        }
        return pd.DataFrame(expected, index=settings.index)


def _pull(interface: Array, cohesive: Array, rng: np.random.Generator) -> tuple[Array, np.ndarray]:
    """The stress at which each dolly comes off, and the layer that gave way."""
    shape = (len(interface), DOLLIES)
    layers = np.stack([cohesive, interface, np.full(len(interface), GLUE_MPA)])
    strengths = layers[:, :, None] * scatter(rng, DOLLY_CV, (len(layers), *shape))
    # A badly glued dolly lets go at some fraction of what the film would have held.
    early = strengths[:2].min(axis=0) * rng.uniform(0.3, 0.9, shape)
    strengths[2] = np.where(rng.random(shape) < BAD_GLUE_SHARE, early, strengths[2])
    return strengths.min(axis=0), np.array(["cohesive", "adhesive", "glue"])[strengths.argmin(axis=0)]


def _mean_of_weaker(first: Array, second: Array) -> Array:
    """The mean of the smaller of two independent lognormal strengths with these means."""
    from scipy.special import ndtr

    spread = DOLLY_CV * 2**0.5
    gap = np.log((second + 1e-12) / (first + 1e-12)) / spread
    mean: Array = first * ndtr(gap - spread / 2) + second * ndtr(-gap - spread / 2)
    return mean


def _oven_loads(settings: Settings) -> list[Load]:
    """Panels share an oven only if they share its temperature and time."""
    prepare = (Step("operator", 10 + 15 + 20),)  # surface; weigh, mix and degas; apply and flash off
    test = (
        Step(None, 16 * 60),  # conditioning
        Step("pendulum", 12),
        Step("glue jig", 24 * 60),
        Step("pull tester", 3 * DOLLIES),
    )
    cures = Counter(zip(settings["cure_temp"], settings["cure_time"], strict=True))
    loads = []
    for (_, hours), panels in cures.items():
        bake = (Step("oven", 15 + 60 * hours),)  # warm up; cure
        loads += [Load(size, prepare, bake, test) for size in load_sizes(panels, PANELS_PER_OVEN)]
    return loads
