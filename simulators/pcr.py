"""A PCR lab: each recipe runs in three wells beside a no-template control, then melts and goes on a gel."""

import math
from collections import Counter, defaultdict
from statistics import NormalDist

import numpy as np
import pandas as pd

from labtrio.formats.wells import on_rim, wells_of
from labtrio.schema.lab import WELL_COLUMNS, Batch, LabResult
from labtrio.simulators import readout
from labtrio.simulators.amplification import (
    DENATURING_SECONDS,
    HOT_START_MINUTES,
    LENGTHS,
    Sampled,
    Stratified,
    amplify,
)
from labtrio.simulators.cycler import cycler_text
from labtrio.simulators.floor import Load, Station, Step, schedule
from labtrio.simulators.inputs import Array, Choice, Dial, Settings, read_settings, run_ids
from labtrio.simulators.nuisance import Nuisance, record, scatter

WELLS = 3
TUBES = WELLS + 1  # the last has no template
# The noise is set from real plates; docs/simulators.md compares them.
OPTICS_CV, MIX_CV, TEMPLATE_CV = 0.07, 0.05, 0.03
BLOCK_SD = 0.15  # °C between wells: uniform within about half a degree
RIM_SHARE, RIM_SIGNAL = 36 / 96, 0.85
FAILED_WELL_SHARE = 1 / 380
RUNS_PER_PLATE, ZONES = 96 // TUBES, 6
RUN_COST, ENZYME_COST = 2.0, 0.8
STATIONS = {"operator": Station(1, hourly=40), "cycler": Station(2, hourly=10), "gel": Station(1, hourly=8)}
GEL_LANES = 24
GROWTH = 1.94  # of the target in one early cycle
RAMP_SECONDS = 2 * (95 - 60) / 3.2  # up and down in each cycle, at 3.2 °C a second
MELT_MINUTES = 10
SLICES = 11  # wells in the lattice; with a prime number, every step visits each slice once
_RECIPES_AT_ONCE = 4000  # arrays of this size stay in the processor's cache


class PcrLab:
    """Each run is one recipe, with a row for each of its three wells."""

    inputs: dict[str, Dial | Choice] = {
        "anneal_temp": Dial(61, 37, 80, "°C"),
        "mg": Dial(2.5, 0, 15, "mM"),
        "primer": Dial(250, 0, 5000, "nM"),
        "dntp": Dial(0.8, 0, 8, "mM"),
        "dmso": Dial(0, 0, 20, "%"),
        "enzyme": Dial(1.25, 0, 10, "U per 50 µl"),
        "extension": Dial(30, 1, 600, "s"),
        "copies": Dial(1500, 0, 1e8, "copies"),
        "cycles": Dial(45, 10, 60, "cycles"),
    }
    observed: tuple[str, ...] = ("specific_yield", "cq", "purity")
    nuisance = Nuisance(day=0.07, lot=0.03, operator=0.02, drift=0.05, lost=0.01)

    def run(self, sheet: pd.DataFrame, batch: Batch) -> LabResult:
        runs, planned = run_ids(sheet), read_settings(sheet, self.inputs)
        rng, count = batch.rng(), len(runs)
        tubes, failed = _pipette(planned, rng)
        history = np.stack(list(amplify(tubes, Sampled(rng))), axis=-1)  # product, tube, cycle
        mass = history[:, :, -1]

        rim = rng.random(count) < RIM_SHARE
        gain = self.nuisance.gain(batch, count).repeat(TUBES)
        optics = (
            gain * _rim_gain(rim).repeat(TUBES) * scatter(rng, OPTICS_CV, len(gain)) * readout.RFU_PER_MASS
        )
        curves = readout.fluorescence(history.sum(axis=0) * optics[:, None], rng)
        curves[np.arange(curves.shape[1]) + 0.5 > tubes["cycles"][:, None]] = np.nan
        cq = readout.crossing(readout.remove_baseline(curves)).round(2)
        bands = readout.visible(mass * gain * scatter(rng, readout.LANE_CV, len(gain)))
        scores = readout.gel_scores(bands)

        measured = {
            "specific_yield": scores["specific_yield"].round(3),
            "cq": cq,
            "purity": scores["purity"].round(1),
        }
        readings = {name: values.reshape(count, TUBES)[:, :WELLS] for name, values in measured.items()}
        readings["note"] = _notes(cq[WELLS::TUBES], failed.reshape(count, TUBES)[:, :WELLS], rng)
        lost = self.nuisance.lost_runs(batch, count)
        table = record(batch, runs, np.where(rim, "rim", "inner"), lost, readings)
        melts = readout.melt(mass * optics, tubes["dmso"], rng)
        traces = _traces(runs, lost, curves, melts, bands, cq)
        hours, cost = schedule(STATIONS, _plates(planned))
        reagents = float((RUN_COST + ENZYME_COST * planned["enzyme"]).sum())
        return LabResult(table, traces, hours, round(cost + reagents, 2))

    def export(self, wells: pd.DataFrame, batch: Batch) -> str:
        """The cycler's own file for one plate, as QuantStudio lays it out.

        `wells` has a row for each: the `WELL_COLUMNS`, and then its settings.
        """
        planned = read_settings(wells.drop(columns=list(WELL_COLUMNS)), self.inputs)
        rng, kind = batch.rng(f"plate {wells['plate'].iloc[0]}"), wells["kind"].fillna("").to_numpy()
        copies: Array = np.where(wells["quantity"].isna(), planned["copies"], wells["quantity"].astype(float))
        has_template = np.isin(kind, ["", "positive", "standard"])
        tubes, _ = _as_filled(planned | {"copies": copies}, has_template, rng)
        history = np.stack(list(amplify(tubes, Sampled(rng))), axis=-1)
        places = zip(wells_of(wells["well"]), wells["size"], strict=True)
        rim = np.array([on_rim(well, size) for well, size in places])
        gain = self.nuisance.gain(batch, 1) * _rim_gain(rim) * scatter(rng, OPTICS_CV, len(rim))
        curves = readout.fluorescence(history.sum(axis=0) * gain[:, None] * readout.RFU_PER_MASS, rng)
        curves[np.arange(curves.shape[1]) + 0.5 > tubes["cycles"][:, None]] = np.nan
        return cycler_text(wells, curves, readout.crossing(readout.remove_baseline(curves)))

    def truth(self, settings: pd.DataFrame) -> pd.DataFrame:
        """For benchmarks only: each response's mean over days; for `cq`, over the wells that have one.

        The response to chance is far from linear, so it is averaged over a fixed lattice of wells.
        """
        planned = read_settings(settings, self.inputs)
        parts = []
        for start in range(0, max(len(settings), 1), _RECIPES_AT_ONCE):
            some = slice(start, start + _RECIPES_AT_ONCE)
            parts.append(_expected({name: values[some] for name, values in planned.items()}))
        return pd.concat(parts).set_axis(settings.index)[list(self.observed)]


def _expected(planned: Settings) -> pd.DataFrame:
    """The mean over a Latin hypercube in five chances: each product's first molecule, heat and mix."""
    slices = (np.arange(SLICES)[:, None] * [1, 3, 4, 5, 2] + [0, 6, 2, 8, 4]) % SLICES
    # The mean of a unit exponential within each slice keeps the expected number of molecules right.
    tails = np.linspace(1, 1e-12, SLICES + 1)
    waits = -np.diff(tails * (1 - np.log(tails))) * SLICES
    normal = np.array([NormalDist().inv_cdf((each + 0.5) / SLICES) for each in range(SLICES)])
    normal /= normal.std()
    wells = []
    for *products, heat, mix in slices:
        tubes = _disturbed(planned, BLOCK_SD * normal[heat], 1 + MIX_CV * normal[mix])
        totals = []
        for mass in amplify(tubes, Stratified(waits[products])):
            totals.append(mass.sum(axis=0))
        cq = readout.crossing(np.array(totals).T * readout.RFU_PER_MASS)
        wells.append(pd.DataFrame(readout.gel_scores(readout.visible(mass)) | {"cq": cq}))
    return pd.concat(wells).groupby(level=0).mean()


def _disturbed(settings: Settings, heat: Array, mix: Array) -> Settings:
    """A well that runs `heat` degrees warm and gets `mix` times its share of primer and enzyme."""
    changed = {name: settings[name] * mix for name in ("primer", "enzyme")}
    return settings | changed | {"anneal_temp": settings["anneal_temp"] + heat}


def _pipette(planned: Settings, rng: np.random.Generator) -> tuple[Settings, np.ndarray]:
    tubes = {name: values.repeat(TUBES) for name, values in planned.items()}
    return _as_filled(tubes, np.arange(len(tubes["copies"])) % TUBES < WELLS, rng)


def _as_filled(
    tubes: Settings, has_template: np.ndarray, rng: np.random.Generator
) -> tuple[Settings, np.ndarray]:
    """What each tube really holds, and which ones fail and so come up 8 to 15 cycles late."""
    count = len(has_template)
    failed = rng.random(count) < FAILED_WELL_SHARE
    usable = np.where(failed, GROWTH ** -rng.uniform(8, 15, count), 1)
    tubes = tubes | {"copies": tubes["copies"] * has_template * usable * scatter(rng, TEMPLATE_CV, count)}
    return _disturbed(tubes, rng.normal(0, BLOCK_SD, count), scatter(rng, MIX_CV, count)), failed


def _rim_gain(rim: np.ndarray) -> Array:
    """The optics see less of the rim; the plate as a whole averages 1."""
    return np.where(rim, RIM_SIGNAL, 1) / (1 - RIM_SHARE * (1 - RIM_SIGNAL))


def _notes(control_cq: Array, failed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of the failed wells have a cause that can be seen. The rest only look odd."""
    controls = ["" if np.isnan(cq) else f"NTC amplified at cycle {cq:.0f}" for cq in control_cq]
    seen = failed & (rng.random(failed.shape) < 0.5)
    return np.where(seen, "well failed: the seal had lifted", np.array(controls)[:, None])


def _traces(
    runs: np.ndarray, lost: np.ndarray, curves: Array, melts: Array, bands: Array, cq: Array
) -> dict[str, pd.DataFrame]:
    """One row for each well, with the no-template control as reading 0."""
    kept = ~lost.repeat(TUBES)
    reading = (np.arange(len(kept)) + 1) % TUBES
    wells = pd.DataFrame({"run": runs.repeat(TUBES)[kept], "reading": reading[kept]})

    def table(values: Array, columns: list[str]) -> pd.DataFrame:
        return pd.concat([wells, pd.DataFrame(values[kept], columns=columns)], axis=1)

    return {
        "amplification": table(curves, [f"c{cycle + 1}" for cycle in range(curves.shape[1])]),
        "melt": table(melts, [f"t{degrees:g}" for degrees in readout.MELT_TEMPERATURES]),
        "gel": table(bands.T.round(3), [f"bp{length:g}" for length in LENGTHS]),
        "ntc": pd.DataFrame({"run": runs[~lost], "cq": cq[WELLS::TUBES][~lost]}),
    }


def _plates(settings: Settings) -> list[Load]:
    """Runs share a plate if they share its programme, and it has a zone free for their temperature."""
    programmes: dict[tuple[float, float], list[Counter[float]]] = defaultdict(lambda: [Counter()])
    columns = (settings[name].tolist() for name in ("cycles", "extension", "anneal_temp"))
    for cycles, extension, anneal in sorted(zip(*columns, strict=True)):
        plates = programmes[cycles, extension]
        if plates[-1].total() == RUNS_PER_PLATE or len({*plates[-1], anneal}) > ZONES:
            plates.append(Counter())
        plates[-1][anneal] += 1
    loads = []
    for (cycles, extension), plates in programmes.items():
        cycle_seconds = DENATURING_SECONDS + extension + RAMP_SECONDS
        cycling = HOT_START_MINUTES + cycles * cycle_seconds / 60 + MELT_MINUTES
        for plate in plates:
            gels = (Step("gel", 45),) * math.ceil(plate.total() * TUBES / GEL_LANES)
            shared = (Step("operator", 30), Step("cycler", cycling), *gels)
            loads.append(Load(plate.total(), (Step("operator", 4),), shared, ()))
    return loads
