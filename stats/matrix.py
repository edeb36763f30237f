"""Model matrices, built directly so that a column's name never reaches a formula evaluator."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from labtrio.stats.terms import Term

Array = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]


def contrasts(codes: Codes, levels: int) -> Array:
    """Helmert columns that sum to zero over the levels, with mean square 1; two levels give -1 and +1."""
    level, column = np.ogrid[:levels, 1:levels]
    basis = np.where(level < column, -1.0, np.where(level == column, column, 0.0))
    coded: Array = (basis / np.sqrt((basis**2).mean(axis=0)))[codes]
    return coded


def term_columns(term: Term, coded: Mapping[str, Array]) -> Array:
    """Row-wise products of the term's factors, each coded as one or more columns."""

    def crossed(left: Array, right: Array) -> Array:
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])

    return reduce(crossed, (coded[name] for name in term))
