"""Least squares on cross-products, for matrices that may lack full rank."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrs, dpstrf

from labtrio.stats.matrix import Array, Codes, Mask

NOTHING = 1e-10
"""A column with no more than this share of its sum of squares left is taken to be used up."""


@dataclass(frozen=True)
class Adjusted:
    """What is left of a term's columns once other terms are fitted.

    `X @ basis` is orthonormal and spans it, and `root @ coefficients` gives coordinates in that basis.
    `leans_on` marks the columns that account for the part that is gone.
    """

    basis: Array
    root: Array
    leans_on: Mask | None = None

    @property
    def df(self) -> int:
        return len(self.root)


class Gram:
    """`X'X`. `sizes` are the columns' sums of squares before anything was taken out of them."""

    def __init__(self, products: Array, sizes: Array) -> None:
        self.products, self.sizes = products, sizes
        self._scale = 1 / np.sqrt(np.where(sizes > 0, sizes, 1.0))
        self._unit = products * self._scale * self._scale[:, None]
        self._alive = self._unit.diagonal() > NOTHING
        self.kept, self._factor = self._independent(np.flatnonzero(self._alive))
        self.rank = len(self.kept)
        self._regular = self.rank == self._alive.sum()

    @cached_property
    def inverse(self) -> Array:
        """A generalised inverse, which is zero outside the independent columns."""
        inverse = np.zeros_like(self.products)
        if self.rank:
            inverse[self.kept[:, None], self.kept] = dpotrs(self._factor, np.eye(self.rank))[0]
        scaled: Array = inverse * self._scale * self._scale[:, None]
        return scaled

    @cached_property
    def identified(self) -> Mask:
        """The coefficients that the data pin down, whatever the others are."""
        resolution = self.inverse @ self.products * self._scale / self._scale[:, None]
        mask: Mask = np.abs(resolution - np.eye(len(resolution))).max(axis=1) < 1e-6
        return mask

    def adjusted(self, own: slice, above: Mask) -> Adjusted:
        """The `own` columns after all others, except those `above`: the interactions that hold them."""
        free = above.copy()
        free[own] = False
        leans_on = None
        if self._regular and self._alive[own].all():
            # The inverse already knows every column's residual, so no factorisation is repeated.
            both = np.concatenate([np.arange(own.start, own.stop), np.flatnonzero(free & self._alive)])
            inverse = self.inverse[:, both]
            block = inverse[both]
            partial = 1 / block if len(both) == 1 else np.linalg.inv(block)
            left = inverse @ partial[:, : own.stop - own.start] * self._scale[own]
        else:
            free[own] = True
            others, factor = self._independent(np.flatnonzero(self._alive & ~free))
            left = np.zeros((len(above), own.stop - own.start))
            left[own] = np.eye(left.shape[1])
            if len(others) and left.size:
                left[others] = -dpotrs(factor, self._unit[others, own])[0]
            leans_on = (np.abs(left) > 1e-6).any(axis=1) & ~free
            left *= self._scale[:, None]
        information = left.T @ self.products @ left
        if len(information) == 1:
            sizes, directions = information[0], np.ones((1, 1))
        else:
            sizes, directions = np.linalg.eigh(information)
        real = sizes > NOTHING
        basis = left @ (directions[:, real] / np.sqrt(sizes[real]))
        return Adjusted(basis, basis.T @ self.products[:, own], leans_on)

    def _independent(self, columns: Codes) -> tuple[Codes, Array]:
        """A largest independent set among these columns, with its Cholesky factor."""
        if not len(columns):
            return columns, np.zeros((0, 0))
        factor, pivots, rank, _ = dpstrf(self._unit[columns][:, columns], tol=NOTHING)
        return columns[pivots[:rank] - 1], factor[:rank, :rank]
