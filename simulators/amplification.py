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
GAS, KELVIN = 1.987, 273.15  # cal/mol/K
DNTP_PER_PAIR = 2e-6  # mM, in 1 nM of base pairs
HOT_START_MINUTES, DENATURING_SECONDS = 3, 15

# Published values.
DMSO_DEGREES = 0.75  # by which each percent of DMSO lowers a melting point, as in Biopython
ENZYME_HALF_LIFE = 45  # minutes at 95 °C

# Design choices. With these, the curves agree with the real ones in docs/simulators.md.
USUAL_ENZYME = 1.25  # U per 50 µl
ENZYME_CAPACITY = 60  # nM of strands at which the usual dose copies only half of them
BASES_A_SECOND = 80
MAGNESIUM_KM, DNTP_KM = 0.3, 0.04  # mM at which the enzyme has half its speed
DMSO_HALVING = 10  # percent of DMSO at which it has half its speed
CHELATION = 30  # the binding constant of magnesium to dNTP, per mM
PRIMING_TRIES = 3  # in one annealing step
REANNEALING = 3  # how much faster a strand finds its partner than a primer does
MISMATCH_DEGREES = 12  # by which a primer melts sooner from its wrong site
MISPRIMING_RATE = 0.5  # a cycle, for a template with a primer on that site
DIMER_RATE = 0.02 / 250**2  # 0.02 molecules a cycle at 250 nM primer and 1 mM free magnesium,
DIMER_CELSIUS, DIMER_DEGREES = 60, 3  # at this temperature, and e times more for every 3 °C cooler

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
    # Each end of the duplex adds its own term.
    parts += [(2.3, 4.1) if end in "AT" else (0.1, -2.8) for end in (sequence[0], sequence[-1])]
    return 1000 * sum(heat for heat, _ in parts), sum(entropy for _, entropy in parts)


_ENTHALPY, _ENTROPY = _duplex(PRIMER)


def _salted_entropy(settings: Settings) -> Array:
    """SantaLucia's correction for salt, with free magnesium counted as sodium, as in Biopython."""
    sodium = POTASSIUM + 120 * np.sqrt(np.maximum(settings["mg"] - settings["dntp"], 0))
    entropy: Array = _ENTROPY + 0.368 * (len(PRIMER) - 1) * np.log(sodium / 1000)
    return entropy


def melting_point(settings: Settings) -> Array:
    """The temperature (°C) at which half of the template has a primer on it."""
    kelvin = _ENTHALPY / (_salted_entropy(settings) + GAS * np.log(settings["primer"] * 1e-9))
    celsius: Array = kelvin - KELVIN - DMSO_DEGREES * settings["dmso"]
    return celsius


def _affinity(settings: Settings, above: float = 0) -> Array:
    """The primer's binding constant, per nM, at `above` degrees over the annealing temperature."""
    kelvin = settings["anneal_temp"] + above + DMSO_DEGREES * settings["dmso"] + KELVIN
    affinity: Array = 1e-9 * np.exp(-(_ENTHALPY - kelvin * _salted_entropy(settings)) / (GAS * kelvin))
    return affinity


def _free_magnesium(settings: Settings) -> Array:
    """What dNTP leaves unbound (mM): the root of the binding equilibrium."""
    excess = settings["mg"] - settings["dntp"] - 1 / CHELATION
    free: Array = (excess + np.sqrt(excess**2 + 4 * settings["mg"] / CHELATION)) / 2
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
        few = copies < 1e6  # beyond this, chance averages out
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
    tubes = _Tubes(settings)
    copies = np.zeros((len(PRODUCTS), len(settings["copies"])))
    template = copies[0] = chance.template(settings["copies"])
    for cycle in range(1, round(settings["cycles"].max(initial=1)) + 1):
        amount = copies / COPIES_PER_NM
        primer = np.maximum(settings["primer"] - amount.sum(axis=0), 1e-9)
        dntp = np.maximum(settings["dntp"] - DNTP_PER_PAIR * (LENGTHS @ amount), 0)
        enzyme = tubes.active_enzyme(cycle, dntp)
        new = chance.copied(copies, tubes.efficiency(amount, primer, enzyme))
        new[1:] += chance.seeds(tubes.side_products(template, primer, enzyme))
        # One cycle cannot use more than is left.
        needed = np.maximum(new.sum(axis=0) / primer, DNTP_PER_PAIR * (LENGTHS @ new) / (dntp + 1e-12))
        copies += new / np.maximum(needed / COPIES_PER_NM, 1)
        yield copies * (LENGTHS[:, None] * NG_PER_UL / COPIES_PER_NM)


class _Tubes:
    """The rates of each tube's reactions. Enzyme is counted as a share of the usual dose."""

    def __init__(self, settings: Settings) -> None:
        magnesium = _free_magnesium(settings)
        inhibition = 1 + (settings["dmso"] / DMSO_HALVING) ** 2
        dose = settings["enzyme"] / USUAL_ENZYME
        self.fresh_enzyme = dose * magnesium / (magnesium + MAGNESIUM_KM) / inhibition
        self.cycles = settings["cycles"]
        self.affinity = _affinity(settings)
        self.loose_affinity = _affinity(settings, MISMATCH_DEGREES)
        coolness = -(settings["anneal_temp"] - DIMER_CELSIUS) / DIMER_DEGREES
        self.dimer_rate = DIMER_RATE * magnesium * np.exp(coolness)
        self.reach = BASES_A_SECOND * settings["extension"] / LENGTHS[:, None]  # in lengths of each product

    def active_enzyme(self, cycle: int, dntp: Array) -> Array:
        running = cycle <= self.cycles + 0.5
        minutes_hot = HOT_START_MINUTES + cycle * DENATURING_SECONDS / 60
        surviving = 2 ** (-minutes_hot / ENZYME_HALF_LIFE)
        active: Array = running * self.fresh_enzyme * surviving * dntp / (dntp + DNTP_KM)
        return active

    def efficiency(self, amount: Array, primer: Array, enzyme: Array) -> Array:
        """The chance that a strand is copied: it needs a primer, an enzyme and time to be finished."""
        primed = 1 - np.exp(-PRIMING_TRIES * _occupancy(self.affinity * primer))
        capacity = ENZYME_CAPACITY * enzyme
        served = capacity / (capacity + amount.sum(axis=0) + 1e-12)
        finished = 1 - np.exp(-self.reach * enzyme)
        # Strands find each other before a primer finds them, as in the MAK2 model.
        rivalry = REANNEALING * amount / primer + 1e-12
        chance: Array = np.minimum(primed * served * finished * np.log1p(rivalry) / rivalry, 1)
        return chance

    def side_products(self, template: Array, primer: Array, enzyme: Array) -> Array:
        """The expected new molecules of the misprimed product and of the dimer."""
        misprimed = MISPRIMING_RATE * template * _occupancy(self.loose_affinity * primer) * (enzyme > 0)
        return np.stack([misprimed, self.dimer_rate * primer**2 * enzyme])


def _occupancy(binding: Array) -> Array:
    return binding / (1 + binding)
