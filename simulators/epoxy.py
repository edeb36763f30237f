"""An epoxy/amine film without noise: cure kinetics, glass transition, defects, strength and hardness.

Temperatures are in °C and times in hours. docs/simulators.md says which constants are measured.
"""

from dataclasses import dataclass

import numpy as np

from labtrio.simulators.inputs import Array, Settings

GAS = 8.314
KELVIN = 273.15
ROOM = 23.0
EPOXIDE_WEIGHT, AMINE_WEIGHT = 188.0, 81.0  # grams per equivalent

# Measured for an infusion resin; docs/simulators.md gives the source.
TG_UNCURED, TG_RISE, DIBENEDETTO_LAMBDA = -57, 148, 0.36903
K1_FACTOR, K1_ENERGY = 35982, 54960  # of the uncatalysed reaction: per second, and J/mol
K2_FACTOR, K2_ENERGY = 3574.1, 44289  # of the autocatalytic one
ORDER_M, ORDER_N = 0.39845, 1.5361

# Design choices, which put the best cure inside the usual ranges and make the goals conflict.
CATALYST_ON_CURE, CATALYST_ON_DEFECTS = 6.0, 2.0
STALL_WIDTH, GLASS_WIDTH = 4, 10  # °C about Tg over which the cure stalls, and over which the film hardens
DEFECT_RATE, DEFECT_CELSIUS = 0.025, 85  # the share of a 100 µm film spoilt in an hour at that temperature
DEFECT_ENERGY = 170_000  # J/mol; so steep that the side reaction seems to set in at one temperature
BEST_ADDITIVE, ADDITIVE_GAIN = 3, 0.37  # mass %, and what it then adds to the interface
COOLING_STRESS = 0.001  # the share of the interface lost for each degree that a 100 µm glass cools
FULL_COHESION, FULL_HARDNESS = 20, 200  # MPa and Koenig seconds

# Shares of the attainable conversion, dense at both ends, where the rate changes fastest.
_GRID = 1 - np.exp(-12 * np.linspace(0, 1, 160) ** 2)


@dataclass(frozen=True)
class Film:
    conversion: Array
    tg: Array
    defects: Array  # share of the area
    cohesive: Array  # MPa
    interface: Array  # MPa
    hardness: Array  # Koenig seconds


def amine_ratio(resin: Array) -> Array:
    """Amine hydrogens per epoxide group, from the resin's mass percent."""
    return ((100 - resin) / AMINE_WEIGHT) / (resin / EPOXIDE_WEIGHT)


def glass_transition(conversion: Array, ratio: Array) -> Array:
    """DiBenedetto's equation."""
    reacted = 2 * conversion / (1 + ratio)
    return TG_UNCURED + TG_RISE * DIBENEDETTO_LAMBDA * reacted / (1 - (1 - DIBENEDETTO_LAMBDA) * reacted)


def cure_rate(conversion: Array, ratio: Array, celsius: Array, catalyst: Array) -> Array:
    """Kamal-Sourour kinetics, per second, which stall as the film turns to glass."""
    thermal = GAS * (celsius + KELVIN)
    k1 = K1_FACTOR * np.exp(-K1_ENERGY / thermal) * CATALYST_ON_CURE**catalyst
    k2 = K2_FACTOR * np.exp(-K2_ENERGY / thermal)
    mobile = 1 / (1 + np.exp((glass_transition(conversion, ratio) - celsius) / STALL_WIDTH))
    left = (1 - conversion) * (ratio - conversion)
    rate: Array = mobile * (k1 + k2 * conversion**ORDER_M) * left ** (ORDER_N / 2)
    return rate


def cure(ratio: Array, celsius: Array, hours: Array, catalyst: Array) -> Array:
    """Epoxide conversion at the end of the cure.

    At a fixed temperature the rate depends on conversion alone, so one integral gives the time to reach
    each conversion. That holds for any stiffness, and for thousands of films at once.
    """
    grid = np.minimum(ratio, 1)[:, None] * _GRID
    pace = 1 / cure_rate(grid, ratio[:, None], celsius[:, None], catalyst[:, None])
    spans = np.diff(grid) * np.sqrt(pace[:, 1:] * pace[:, :-1]) / 3600
    share_done = np.clip((hours[:, None] - (spans.cumsum(axis=1) - spans)) / spans, 0, 1)
    # Deep in the glass the spans are so long that rounding can let a later one seem begun.
    conversion: Array = (np.minimum.accumulate(share_done, axis=1) * np.diff(grid)).sum(axis=1)
    return conversion


def film(settings: Settings) -> Film:
    """The cured film. `network` is how far it has gelled, and `sound` is the share without defects."""
    celsius, hours, additive = settings["cure_temp"], settings["cure_time"], settings["additive"]
    depth = settings["thickness"] / 100
    ratio = amine_ratio(settings["resin"])
    conversion = cure(ratio, celsius, hours, settings["catalyst"])
    tg = glass_transition(conversion, ratio)
    network = np.clip((conversion**2 / ratio - 1 / 3) * 1.5, 0, 1)  # 0 until the Flory-Stockmayer gel point
    glassy = 1 / (1 + np.exp(-(tg - ROOM) / GLASS_WIDTH))

    arrhenius = np.exp(-DEFECT_ENERGY / GAS * (1 / (celsius + KELVIN) - 1 / (DEFECT_CELSIUS + KELVIN)))
    defect_rate = DEFECT_RATE * arrhenius * CATALYST_ON_DEFECTS ** settings["catalyst"]
    sound = np.exp(-defect_rate * hours * (0.5 + additive / (2 * BEST_ADDITIVE)) * depth)

    promoted = 1 + ADDITIVE_GAIN * (additive / BEST_ADDITIVE) * np.exp(1 - additive / BEST_ADDITIVE)
    unstressed = 1 - COOLING_STRESS * depth * np.maximum(np.minimum(celsius, tg) - ROOM, 0)
    return Film(
        conversion=conversion,
        tg=tg,
        defects=1 - sound,
        cohesive=FULL_COHESION * network * glassy * sound,
        interface=settings["surface"] * np.sqrt(network) * promoted * sound * unstressed,
        hardness=FULL_HARDNESS * glassy * np.sqrt(network),
    )
