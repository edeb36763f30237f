"""PCR in a tube: primer thermodynamics, and three products competing for primers, dNTP and enzyme.

Arrays hold one tube to a column. docs/simulators.md says which constants are measured.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from labtrio.simulators.inputs import Array, Settings

PRIMER = "CTCAGGCTCAGTTCATCATGGA"
PRODUCTS = ("target", "misprimed", "dimer")
LENGTHS = np.array([120.0, 400.0, 45.0])  # base pairs
COPIES_PER_NM = 6.022e23 * 1e-9 * 20e-6  # in 20 µl
NG_PER_UL = 650e-6  # of 1 nM of base pairs
POTASSIUM = 50.0  # mM
GAS, KELVIN = 1.987, 273.15

# SantaLucia 1998, as kcal/mol and cal/mol/K. A stack that is not listed equals its reverse complement.
_STACKS = {
    "AA": (-7.9, -22.2), "AT": (-7.2, -20.4), "TA": (-7.2, -21.3), "CA": (-8.5, -22.7),
    "GT": (-8.4, -22.4), "CT": (-7.8, -21.0), "GA": (-8.2, -22.2), "CG": (-10.6, -27.2),
    "GC": (-9.8, -24.4), "GG": (-8.0, -19.9),
}  # fmt: skip


def _duplex(sequence: str) -> tuple[float, float]:
    """Enthalpy (cal/mol) and entropy (cal/mol/K) of binding, in 1 M sodium."""
    complement = str.maketrans("ACGT", "TGCA")
    parts = [_STACKS.get(a + b) or _STACKS[(b + a).translate(complement)] for a, b in pairwise(sequence)]
    parts += [(2.3, 4.1) if end in "AT" else (0.1, -2.8) for end in (sequence[0], sequence[-1])]
    return 1000 * sum(heat for heat, _ in parts), sum(entropy for _, entropy in parts)


_ENTHALPY, _ENTROPY = _duplex(PRIMER)


def _salted_entropy(settings: Settings) -> Array:
    sodium = POTASSIUM + 120 * np.sqrt(np.maximum(settings["mg"] - settings["dntp"], 0))
    entropy: Array = _ENTROPY + 0.368 * (len(PRIMER) - 1) * np.log(sodium / 1000)
    return entropy


def melting_point(settings: Settings) -> Array:
    """The temperature (°C) at which half of the template has a primer on it."""
    kelvin = _ENTHALPY / (_salted_entropy(settings) + GAS * np.log(settings["primer"] * 1e-9))
    celsius: Array = kelvin - KELVIN - 0.75 * settings["dmso"]
    return celsius


def _affinity(settings: Settings, above: float = 0) -> Array:
    """The primer's binding constant, per nM, at `above` degrees over the annealing temperature."""
    kelvin = settings["anneal_temp"] + above + 0.75 * settings["dmso"] + KELVIN
    affinity: Array = 1e-9 * np.exp(-(_ENTHALPY - kelvin * _salted_entropy(settings)) / (GAS * kelvin))
    return affinity


def _free_magnesium(settings: Settings) -> Array:
    """What dNTP leaves unbound (mM), at 30 per mM."""
    excess = settings["mg"] - settings["dntp"] - 1 / 30
    free: Array = (excess + np.sqrt(excess**2 + 4 * settings["mg"] / 30)) / 2
    return free


class Chance(Protocol):
    """How expected numbers of molecules become actual ones."""

    def template(self, mean: Array) -> Array: ...
    def seeds(self, mean: Array) -> Array: ...
    def copied(self, copies: Array, efficiency: Array) -> Array: ...


@dataclass
class Sampled:
    """Real tubes: every molecule takes its chance."""

    rng: np.random.Generator

    def template(self, mean: Array) -> Array:
        return self.rng.poisson(mean).astype(float)

    seeds = template

    def copied(self, copies: Array, efficiency: Array) -> Array:
        few = copies < 1e6
        drawn = self.rng.binomial(np.where(few, copies, 0).astype(np.int64), efficiency)
        return np.where(few, drawn, copies * efficiency)


class Averaged:
    """No chance at all: the mean of each step, fractions of a molecule included."""

    def template(self, mean: Array) -> Array:
        return mean

    def seeds(self, mean: Array) -> Array:
        return mean

    def copied(self, copies: Array, efficiency: Array) -> Array:
        return copies * efficiency


class Stratified(Averaged):
    """One slice of the chance that matters most: how long each product waits for its first molecule.

    `waits` are unit exponentials, one for each product. After the first molecule the mean takes over.
    """

    def __init__(self, waits: Array) -> None:
        self.waits = waits[:, None]
        self.expected: Array | float = 0.0
        self.arrived: Array | float = 0.0

    def template(self, mean: Array) -> Array:
        return np.where(mean > self.waits[0], 1 + mean - self.waits[0], 0)

    def seeds(self, mean: Array) -> Array:
        self.expected = self.expected + mean
        arrived = np.where(self.expected > self.waits[1:], 1 + self.expected - self.waits[1:], 0)
        new, self.arrived = arrived - self.arrived, arrived
        return new


def amplify(settings: Settings, chance: Chance) -> Iterator[Array]:
    """After each cycle, the mass (ng/µl) of each product, one to a row. A tube stops at its own `cycles`."""
    magnesium = _free_magnesium(settings)
    affinity = _affinity(settings)
    loose_affinity = _affinity(settings, 12)
    fresh = settings["enzyme"] / 1.25 * magnesium / (magnesium + 0.3) / (1 + (settings["dmso"] / 10) ** 2)
    dimer_rate = 0.02 / 250**2 * magnesium * np.exp(-(settings["anneal_temp"] - 60) / 3)
    reach = 80 * settings["extension"] / LENGTHS[:, None]
    copies = np.zeros((len(PRODUCTS), len(fresh)))
    template = copies[0] = chance.template(settings["copies"])
    for cycle in range(1, round(settings["cycles"].max(initial=1)) + 1):
        amount = copies / COPIES_PER_NM
        total = amount.sum(axis=0)
        primer = np.maximum(settings["primer"] - total, 1e-9)
        dntp = np.maximum(settings["dntp"] - 2e-6 * (LENGTHS @ amount), 0)
        running = cycle <= settings["cycles"] + 0.5
        minutes_hot = 3 + cycle / 4
        active = running * fresh * 2 ** (-minutes_hot / 45) * dntp / (dntp + 0.04)
        primed = 1 - np.exp(-3 * _occupancy(affinity * primer))
        saturation = 60 * active / (60 * active + total + 1e-12)
        rivalry = 3 * amount / primer + 1e-12  # strands find each other before a primer finds them
        efficiency = primed * saturation * (1 - np.exp(-reach * active)) * np.log1p(rivalry) / rivalry
        new = chance.copied(copies, np.minimum(efficiency, 1))
        misprimed = 0.5 * template * _occupancy(loose_affinity * primer) * (active > 0)
        new[1:] += chance.seeds(np.stack([misprimed, dimer_rate * primer**2 * active]))
        # One cycle cannot use more than is left.
        needed = np.maximum(new.sum(axis=0) / primer, 2e-6 * (LENGTHS @ new) / (dntp + 1e-12))
        copies += new / np.maximum(needed / COPIES_PER_NM, 1)
        yield copies * (LENGTHS[:, None] * NG_PER_UL / COPIES_PER_NM)


def _occupancy(binding: Array) -> Array:
    return binding / (1 + binding)
