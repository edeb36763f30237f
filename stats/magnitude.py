"""Keeps sums of squares within what a float can hold."""

import math

import numpy as np

from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import LARGEST
from labtrio.stats.matrix import Array


def binary_unit(values: Array) -> float:
    """The power of two next to the largest value. Dividing by it changes no digit."""
    return math.ldexp(0.5, math.frexp(np.abs(values).max())[1])


def require_squarable(name: str, values: Array) -> None:
    largest = np.abs(values).max()
    if largest and not 1 / LARGEST <= largest <= LARGEST:
        raise LabtrioError(
            f"{name} reaches {largest:.3g}, and its size has to lie between {1 / LARGEST:g} and {LARGEST:g}; "
            "change its units or take logarithms"
        )
