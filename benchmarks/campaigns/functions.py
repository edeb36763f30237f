"""Made-up processes to maximise. Each takes one array a factor: 0 to 1, or a category's index.

The planner's settings were chosen on `TUNING`. `HELD_OUT` was written beforehand and only reported on.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from labtrio.schema.lab import stream
from labtrio.stats.matrix import Array


@dataclass(frozen=True)
class Function:
    numeric: int
    value: Callable[..., Array]
    categories: tuple[int, ...] = ()


def _bump(x: Array, centre: float | Array, width: float) -> Array:
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def _pick(values: list[float], index: Array) -> Array:
    return np.take(values, index.astype(int))


def _rotated(x: tuple[Array, ...], name: str, widths: list[float], margin: float = 0.2) -> Array:
    """The squared distance from a seeded centre, along seeded axes of these widths."""
    rng = stream(0, name)
    axes = np.linalg.qr(rng.normal(size=(len(widths), len(widths))))[0]
    offsets = np.column_stack(x[: len(widths)]) - rng.uniform(margin, 1 - margin, len(widths))
    return np.asarray(((offsets @ axes / widths) ** 2).sum(axis=1))


def curved_ridge(a: Array, b: Array, c: Array, d: Array) -> Array:
    return (
        _bump(b, 0.15 + 0.9 * a**2, 0.2)
        * _bump(a, 0.7, 0.5)
        * _bump(c, 0.75 - 0.5 * d, 0.3)
        * _bump(d, 0.35, 0.6)
    )


def cliff(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    conversion = 1 - np.exp(-0.4 - 1.6 * a - 1.1 * b * (1 + c))
    return np.asarray(
        conversion * expit((1.05 - a - 0.6 * b) / 0.05) * _bump(c, 0.55, 0.5)
        - 0.6 * (d - 0.3) ** 2
        + 0.05 * e
    )


def inert(*x: Array) -> Array:
    return np.asarray(
        (x[1] + 0.05) * np.exp(-3.5 * x[1]) * _bump(x[4], 0.66, 0.27) * _bump(x[6], 0.3 + 0.3 * x[4], 0.35)
    )


def three_peaks(*x: Array) -> Array:
    peaks = [(1.0, 0.26), (0.8, 0.3), (0.65, 0.34)]
    heights = [h * np.exp(-0.5 * _rotated(x, f"peak {h}", [w] * 4, 0.1)) for h, w in peaks]
    return np.asarray(np.max(heights, axis=0))


def solvents(a: Array, b: Array, c: Array, solvent: Array, base: Array) -> Array:
    best_a = _pick([0.4, 0.62, 0.55, 0.7, 0.35, 0.5], solvent)
    level = _pick([0.55, 0.8, 0.45, 1.0, 0.7, 0.88], solvent) * _pick([0.75, 1.0, 0.9], base)
    return level * _bump(a, best_a, 0.33) * _bump(b, 0.3, 0.4) * (1 - 0.8 * (c - 0.6) ** 2)


def kinetics(heat: Array, time: Array, catalyst: Array, dilution: Array) -> Array:
    """The middle product of two reactions in series."""
    made = (0.15 + catalyst) * np.exp(2.6 * heat - 0.8 * dilution)
    lost = 0.012 * (1 + 6 * catalyst**2) * np.exp(4.2 * heat - 1.2 * dilution)
    hours = 0.2 * 12**time
    return np.asarray(
        made * (np.exp(-lost * hours) - np.exp(-made * hours)) / (made - lost) * (1 - 0.3 * dilution**2)
    )


def growth(sugar: Array, nitrogen: Array, salt: Array, ph: Array, heat: Array, air: Array) -> Array:
    fed = (sugar + 0.05) / (0.25 + sugar + 1.6 * sugar**2) * (nitrogen + 0.1) / (0.2 + nitrogen + nitrogen**2)
    warm = np.exp(1.2 * heat) * expit((0.85 - heat) / 0.07)
    return np.asarray(
        fed * warm * _bump(ph, 0.42, 0.3) * (1 - 0.3 * salt**2) * (1 - np.exp(-1 - 3 * air + sugar))
    )


def tilted_bowl(*x: Array) -> Array:
    return -_rotated(x, "tilted bowl", [0.5, 0.6, 0.8, 1.0, 1.0, 1.4, 2.0], margin=0.0)


def ripples(*x: Array) -> Array:
    waves = np.cos(11 * x[0] + 1) + np.cos(9 * x[1] + 4 * x[2])
    return np.asarray(0.07 * waves - np.sqrt(0.15 + _rotated(x, "ripples", [0.6, 0.7, 0.8, 1.0, 1.3])))


HELD_OUT = {
    "curved ridge": Function(4, curved_ridge),
    "cliff": Function(5, cliff),
    "inert": Function(8, inert),
    "three peaks": Function(4, three_peaks),
    "solvents": Function(3, solvents, (6, 3)),
    "kinetics": Function(4, kinetics),
    "growth": Function(6, growth),
    "tilted bowl": Function(7, tilted_bowl),
    "ripples": Function(5, ripples),
}


def wells(*x: Array) -> Array:
    depths = [
        (3.2, [0.2, 0.3, 0.5, 0.25, 0.6, 0.3]),
        (2.6, [0.3, 0.25, 0.2, 0.7, 0.3, 0.5]),
        (1.2, [0.4] * 6),
    ]
    return np.asarray(sum(d * np.exp(-0.5 * _rotated(x, f"well {d}", widths, 0.15)) for d, widths in depths))


def branin(*x: Array) -> Array:
    a, b = 15 * x[0] - 5, 15 * x[3]
    return np.asarray(
        -((b - 0.1292 * a**2 + 1.5915 * a - 6) ** 2) - 9.602 * np.cos(a) - 60 * (x[2] - 0.7) ** 2
    )


def rosenbrock(*x: Array) -> Array:
    z = 4 * np.column_stack(x) - 2
    return np.asarray(
        -np.log(20 + (100 * (z[:, 1:] - z[:, :-1] ** 2) ** 2 + (1 - z[:, :-1]) ** 2).sum(axis=1))
    )


def double_wells(*x: Array) -> Array:
    z = 8 * np.column_stack(x) - 4.2
    return np.asarray(-(z**4 - 16 * z**2 + 5 * z) @ [1.0, 0.7, 0.5, 0.3])


def window(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    dose = 1.3 * a + 0.7 * b
    return np.asarray(
        expit((dose - 0.7) / 0.15)
        * expit((0.8 - a) / 0.06)
        * _bump(c, 0.4, 0.3)
        * (1 + 1.5 * d * np.exp(-3 * d))
    )


def edge(*x: Array) -> Array:
    return np.asarray(
        (x[0] + 0.8 * x[1] + 0.4 * x[2]) * expit((1.5 - x[0] - x[1]) / 0.04)
        - 2 * (x[3] - 0.4) ** 2
        - (x[4] - x[2] / 2) ** 2
    )


def ligands(a: Array, b: Array, ligand: Array, base: Array) -> Array:
    affinity = _pick([-2, 0.3, -1, 1.4, -0.4, 0.9, -2.5, 0.1, -1.2, 0.6], ligand) + _pick(
        [0, -0.7, 0.4, -0.2], base
    )
    return np.asarray(
        expit(affinity + 0.6 * np.sin(2.3 * ligand + 4 * base) + 1 - 6 * (a - 0.7) ** 2 - 3 * (b - 0.4) ** 2)
    )


def modes(a: Array, b: Array, c: Array, d: Array, mode: Array) -> Array:
    return (
        _pick([0.8, 1, 0.6], mode)
        - 3 * (a - _pick([0.3, 0.7, 0.5], mode)) ** 2
        - 2 * (b - c / 2 - 0.3) ** 2
        - (c - 0.25) ** 2
        + 0.3 * d
    )


def saturating(*x: Array) -> Array:
    return np.asarray(
        np.prod(
            [1 - np.exp(-0.3 - rate * z) - 0.35 * z**2 for rate, z in zip((3, 5, 2, 7), x, strict=False)],
            axis=0,
        )
    )


def skewed(*x: Array) -> Array:
    z = 0.5 + np.log(0.1 + np.column_stack(x)) / 2.4
    return np.asarray(
        np.exp(
            -((z - [0.1, 0.35, 0.0, 0.25, 0.4]) ** 2) @ [7, 5, 3, 2, 1] - 3 * (z[:, 0] - z[:, 1] + 0.25) ** 2
        )
    )


def waves(*x: Array) -> Array:
    rng = stream(0, "waves")
    return np.asarray(
        np.cos(
            np.column_stack(x) @ rng.normal(0, [[3.0], [2.5], [2.0], [1.0]], (4, 60)) + rng.uniform(0, 7, 60)
        ).sum(axis=1)
    )


def corner(*x: Array) -> Array:
    return x[0] + x[1] ** 2 - 0.7 * x[2] + 0.8 * x[0] * x[3] + 0.3 * np.sin(5 * x[4])


def step(a: Array, b: Array, c: Array, d: Array) -> Array:
    return (
        np.where(a + 0.4 * b < 0.95, 1, 0.25)
        * (0.3 + a) ** 0.5
        * _bump(b, 0.6, 0.4)
        * _bump(c, 0.3, 0.35)
        * (1 + d / 5)
    )


def uphill(*x: Array) -> Array:
    """Best with four factors at their ends, along a ridge."""
    ridge = _bump(x[0], 0.3 + 0.3 * x[1] + 0.2 * x[2], 0.22)
    return np.asarray(
        ridge * (0.3 + x[2]) * (1 - 0.6 * np.exp(-2 * x[1])) * (1 - 0.4 * x[3] ** 2) * (0.6 + x[4]) ** 0.6
    )


TUNING = {
    "uphill": Function(5, uphill),
    "waves": Function(4, waves),
    "corner": Function(6, corner),
    "step": Function(4, step),
    "funnel": Function(5, lambda *x: np.exp(-np.sqrt(0.02 + _rotated(x, "funnel", [0.5] * 5)))),
    "wells": Function(6, wells),
    "branin": Function(5, branin),
    "rosenbrock": Function(4, rosenbrock),
    "double wells": Function(4, double_wells),
    "window": Function(5, window),
    "edge": Function(6, edge),
    "ligands": Function(2, ligands, (10, 4)),
    "modes": Function(4, modes, (3,)),
    "saturating": Function(7, saturating),
    "skewed": Function(5, skewed),
    "bowl": Function(6, lambda *x: -_rotated(x, "bowl", [0.4, 0.6, 0.7, 1, 1.2, 1.5], 0.1)),
    "straight ridge": Function(5, lambda *x: np.exp(-0.5 * _rotated(x, "ridge", [0.16, 0.3, 0.5, 0.8, 1.0]))),
    "sparse": Function(8, lambda *x: 1 / (1 + _rotated(x[2:], "sparse", [0.25, 0.35, 0.5]))),
    "hill": Function(
        8, lambda *x: np.exp(-0.5 * _rotated(x, "hill", [0.35, 0.4, 0.5, 0.5, 0.6, 0.8, 1, 1.2]))
    ),
}
