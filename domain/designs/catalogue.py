"""Standard matrices, as level numbers from 0. This is the only module that imports pyDOE3.

Only calls that were found to be right are used, and none of pyDOE3's labels.
"""

from collections.abc import Sequence
from functools import cache
from math import isqrt
from string import ascii_lowercase
from types import ModuleType
from typing import cast

import numpy as np

from labtrio.stats.matrix import Codes


def _pydoe() -> ModuleType:
    import pyDOE3  # takes half a second, which an optimal design never pays

    return cast(ModuleType, pyDOE3)


def factorial(levels: Sequence[int]) -> Codes:
    return np.asarray(_pydoe().fullfact(list(levels)), dtype=np.intp)


def fraction(base: int, generators: Sequence[int]) -> Codes:
    """A full factorial in `base` factors, and for each generator the product of those that its bits mark."""
    columns = [1 << bit for bit in range(base)] + list(generators)
    words = ["".join(ascii_lowercase[bit] for bit in range(base) if column >> bit & 1) for column in columns]
    return np.asarray(_pydoe().fracfact(" ".join(words)) > 0, dtype=np.intp)


@cache
def taguchi_arrays() -> list[Codes]:
    """The arrays with more than two levels. One of the two-level ones is faulty; `hadamard` has those."""
    arrays = (np.asarray(_pydoe().get_orthogonal_array(name)) for name in _pydoe().list_orthogonal_arrays())
    return [array.astype(np.intp) for array in arrays if array.max() > 1]


@cache
def hadamard(runs: int) -> Codes | None:
    """`runs - 1` orthogonal two-level columns, where a construction is known."""
    if runs % 4:
        return None
    if runs // (runs & -runs) in (1, 3, 5):  # pyDOE3 doubles the designs of 1, 12 and 20 runs
        return np.asarray(_pydoe().pbdesign(runs - 1) > 0, dtype=np.intp)
    if (half := hadamard(runs // 2)) is not None:
        signs = np.kron([[1, 1], [1, -1]], np.insert(2 * half - 1, 0, 1, axis=1))
    elif _prime(runs - 1):
        signs = _paley(runs - 1, 1) + np.eye(runs, dtype=int)
    elif _prime(prime := runs // 2 - 1) and prime % 4 == 1:
        signs = np.kron(_paley(prime, 1), [[1, 1], [1, -1]]) + np.kron(
            np.eye(prime + 1, dtype=int), [[1, -1], [-1, -1]]
        )
    else:
        return None
    return np.asarray((signs * signs[:, :1])[:, 1:] > 0, dtype=np.intp)


def _prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, isqrt(number) + 1))


@cache
def conference(order: int) -> Codes | None:
    """Orthogonal columns with 0 on the diagonal and ±1 elsewhere, where a construction is known."""
    if order % 2:
        return None
    if _prime(order - 1):
        return _paley(order - 1, 1)
    if (root := isqrt(order - 1)) ** 2 == order - 1 and _prime(root):
        return _paley(root, 2)
    if order % 8 or (half := conference(order // 2)) is None:
        return None
    ones = np.eye(len(half), dtype=np.intp)  # doubling takes a skew matrix, which every fourth order has
    return np.block([[half, half + ones], [half - ones, -half]])


def _paley(prime: int, degree: int) -> Codes:
    """Paley's matrix: whether row minus column is a square, in the field of `prime ** degree` numbers.

    For degree 2, a number is `a + b * sqrt(c)`, where `c` is no square modulo the prime.
    """
    b, a = np.divmod(np.arange(prime**degree), prime)
    c = min(set(range(prime)) - set((np.arange(prime) ** 2 % prime).tolist()))
    squares = (a**2 + c * b**2) % prime + prime * (2 * a * b % prime)
    character = np.where(np.isin(a + prime * b, squares), 1, -1) * (a + b > 0)
    matrix = np.zeros((len(a) + 1, len(a) + 1), dtype=np.intp)
    matrix[0, 1:], matrix[1:, 0] = 1, character[prime - 1]
    matrix[1:, 1:] = character[(a[:, None] - a) % prime + prime * ((b[:, None] - b) % prime)]
    return matrix
