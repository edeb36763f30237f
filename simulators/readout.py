"""What the instruments show of a PCR: fluorescence by cycle, Cq, melt curves and gel bands."""

import numpy as np

from labtrio.simulators.amplification import DMSO_DEGREES, LENGTHS, NG_PER_UL
from labtrio.simulators.inputs import Array
from labtrio.simulators.nuisance import scatter

RFU_PER_MASS = 500.0  # fluorescence of 1 ng/µl
THRESHOLD = 20 * LENGTHS[0] * NG_PER_UL * RFU_PER_MASS  # the signal of 20 nM target
BASELINE, DRIFT, READ_NOISE = 2000.0, 2.0, 5.0  # in fluorescence; the drift is for each cycle
BASELINE_CV = 0.05  # between wells
QUIET_LEAD, FEWEST_QUIET = 10, 3  # cycles; ten before its Cq, a curve is a thousandth of the threshold
MELTING = np.array([84.5, 88.5, 78.5])  # °C, in the order of PRODUCTS
MELT_SCALE = 1.05  # of the logistic step; its peak is 3.7 °C wide at half height
MELT_SD = 0.06  # °C between wells
MELT_TEMPERATURES = np.arange(68, 94.1, 0.5)
LANE_CV = 0.06
FAINTEST_BAND = 0.005  # ng/µl


def fluorescence(signal: Array, rng: np.random.Generator) -> Array:
    """Raw curves from the dye's signal, one well to a row and one cycle to a column."""
    wells, cycles = signal.shape
    background = BASELINE * scatter(rng, BASELINE_CV, (wells, 1)) + DRIFT * np.arange(cycles)
    curves: Array = np.round(background + signal + rng.normal(0, READ_NOISE, signal.shape))
    return curves


def remove_baseline(curves: Array) -> Array:
    """Subtract a line through the cycles that come well before each curve rises."""
    cycle = np.arange(curves.shape[1])
    rises = np.nan_to_num(crossing(curves - curves[:, :1]), nan=len(cycle))
    flat = (cycle < np.maximum(rises - QUIET_LEAD, FEWEST_QUIET)[:, None]) & ~np.isnan(curves)
    # Least squares for all wells at once, each over its own flat cycles.
    centred = cycle - (flat * cycle).sum(axis=1, keepdims=True) / flat.sum(axis=1, keepdims=True)
    early = np.where(flat, curves, 0)
    slope = (early * centred).sum(axis=1) / (flat * centred**2).sum(axis=1)
    corrected: Array = curves - (early.sum(axis=1) / flat.sum(axis=1))[:, None] - slope[:, None] * centred
    return corrected


def crossing(signal: Array, threshold: float = THRESHOLD) -> Array:
    """Cq: the log-interpolated cycle at which each row first passes the threshold, or NaN."""
    over = signal > threshold
    first = np.maximum(over.argmax(axis=1), 1)
    rows = np.arange(len(signal))
    before, after = (np.log(np.maximum(signal[rows, at], 1e-9 * threshold)) for at in (first - 1, first))
    share = (np.log(threshold) - before) / np.maximum(after - before, 1e-9)
    return np.where(over.any(axis=1), first + np.clip(share, 0, 1), np.nan)


def melt(signal: Array, dmso: Array, rng: np.random.Generator) -> Array:
    """Fluorescence at `MELT_TEMPERATURES`, from each product's signal (one product to a row)."""
    points = MELTING[:, None] - DMSO_DEGREES * dmso + rng.normal(0, MELT_SD, len(dmso))
    bound = 1 / (1 + np.exp((MELT_TEMPERATURES - points[:, :, None]) / MELT_SCALE))
    total = (signal[:, :, None] * bound).sum(axis=0)
    curves: Array = np.round(BASELINE + total + rng.normal(0, READ_NOISE, total.shape))
    return curves


def visible(mass: Array) -> Array:
    return np.where(mass >= FAINTEST_BAND, mass, 0)


def gel_scores(bands: Array) -> dict[str, Array]:
    """Purity is the target's share of the lane; specific yield is the target's mass times that share."""
    share = bands[0] / np.maximum(bands.sum(axis=0), FAINTEST_BAND)
    return {"specific_yield": bands[0] * share, "purity": 100 * share}
