"""A study before it is run: its sheet, its roles, and what lurks behind its results."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from labtrio.stats.matrix import Array

Rng = np.random.Generator
Driver = Callable[[pd.DataFrame], Any]
DRIVER_SDS = 1.5  # the effect of one SD of a confounder, in SDs of the noise


@dataclass
class Draft:
    """`lurking` acts on the response beside the factors, in SDs of the noise. `columns` name the flaw."""

    table: pd.DataFrame
    roles: dict[str, Any]
    lurking: Array
    columns: list[str] = field(default_factory=list)
    strength: float | None = None  # the correlation that the sheet really has
    effect: float = 1.0  # of A, from its lowest to its highest value
    lost: np.ndarray | None = None
    driver: Driver | None = None  # what A was tied to, to be worked out again for a repaired sheet


def standard(values: Any) -> Array:
    numbers = np.asarray(values, dtype=float)
    return np.asarray((numbers - numbers.mean()) / (numbers.std() or 1.0))


def balanced(n: int, levels: int, rng: Rng) -> Array:
    return rng.permutation(np.arange(n) % levels).astype(float)


def randomised(n: int, rng: Rng, days: int | None = None) -> Draft:
    """Factors A and B assigned at random, with a day, a skewed covariate and the run order on record."""
    days = days or int(rng.integers(2, 5))
    day, age = np.arange(n) * days // n, rng.lognormal(3, rng.uniform(0.2, 1), n)
    table = pd.DataFrame(
        {
            "order": np.arange(1, n + 1),
            "A": balanced(n, int(rng.choice([2, 2, 3, n])), rng),
            "B": balanced(n, 2, rng),
            "day": [f"D{each + 1}" for each in day],
            "age": age.round(2),
        }
    )
    roles = {"factors": ["A", "B"], "nuisance": ["day", "age"], "order": "order", "response": "y"}
    return Draft(table, roles, 0.5 * rng.normal(size=days)[day] + 0.3 * standard(np.log(age)))


def tied_settings(driver: Array, strength: float, rng: Rng) -> tuple[Array, float]:
    """Evenly used settings whose correlation with `driver` is near `strength`, and that correlation.

    Two or three levels are used where they can reach it.
    """
    n, driver = len(driver), standard(driver)
    weights = np.linspace(0, 1, 101)[:, None]
    best = balanced(n, 2, rng), np.inf
    attempts = (2, 2, 3, 3, n, n, n)  # numbers of levels; half of all studies start with two
    for levels in attempts[int(rng.choice([0, 0, 2, 4])) :]:
        # Each row mixes the driver with noise in another proportion, and is cut into levels by rank.
        latent = weights * driver + (1.001 - weights) * rng.normal(size=n)
        settings = (latent.argsort(axis=1).argsort(axis=1) * levels // n).astype(float)
        reached = settings @ driver / n / settings[0].std()
        pick = int(np.abs(reached - strength).argmin())
        if abs(reached[pick] - strength) < abs(best[1] - strength):
            best = settings[pick], float(reached[pick])
        if abs(best[1] - strength) <= 0.025:
            break
    return best


def tie(draft: Draft, driver: Driver, partners: list[str], strength: float, rng: Rng) -> Draft:
    """Let `driver` act on the response, and A follow it. At strength 0, A stays random: the look-alike."""
    values = standard(driver(draft.table))
    draft.lurking, draft.driver = draft.lurking + DRIVER_SDS * values, driver
    if strength:
        draft.table["A"], draft.strength = tied_settings(values, strength, rng)
        draft.columns = ["A", *partners]
    return draft
