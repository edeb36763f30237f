"""An edge effect or a gradient, in what the contents of the wells leave unexplained.

Each is tested by its covariance with the residuals, against the variance that it would have were replicates
shuffled among their own wells. So samples may differ in scatter as much as they like. Residuals are pulled in
at three robust SDs first, so that a failed well neither makes an effect nor hides one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from labtrio.formats.wells import Well, on_rim, patterns_of, row_letter, well_name
from labtrio.schema.findings import Finding
from labtrio.stats.matrix import Array, Codes, Mask
from labtrio.stats.rounding import rough

ALPHA = 0.01  # for a plate's three tests together
FEWEST_DF = 7  # with fewer, no effect can reach that level
_CLIP = 3.0  # robust SDs
_MAD_TO_SD = 1.4826
_LEAST_SHARE = 0.02  # of a pattern's variance, which has to be left once the contents are allowed for
_REFITS = 5


@dataclass(frozen=True)
class PlateEffects:
    """`residuals` are by well. `tested` names the patterns that the layout lets be told from the contents."""

    findings: list[Finding]
    residuals: dict[str, float]
    tested: list[str]


class _Contents:
    """Takes out of a column what the groups of replicates and any covariates explain."""

    def __init__(self, groups: Codes, covariates: Array | None) -> None:
        _, self.groups, self.sizes = np.unique(groups, return_inverse=True, return_counts=True)
        self.basis = np.zeros((len(groups), 0))
        if covariates is not None and covariates.size:
            self.basis = _orthonormal(np.column_stack([self.removed(each) for each in covariates.T]))
        self.df = len(groups) - len(self.sizes) - self.basis.shape[1]

    def removed(self, column: Array) -> Array:
        inside = column - (np.bincount(self.groups, column) / self.sizes)[self.groups]
        return np.asarray(inside - self.basis @ (self.basis.T @ inside))

    def shuffled_variance(self, first: Array, second: Array) -> float:
        """Of the sum of their products, under permutation within the groups."""
        squares = np.bincount(self.groups, first**2) * np.bincount(self.groups, second**2)
        return float((squares / np.maximum(self.sizes - 1, 1)).sum())

    def pulled_in(self, residuals: Array) -> Array:
        """About each group's median, so that a failed well does not take its replicates with it."""
        shared = residuals[self.sizes[self.groups] > 1]
        limit = _CLIP * _MAD_TO_SD * np.median(np.abs(shared)) * np.sqrt(len(shared) / self.df) or np.inf
        ordered, first = residuals[np.lexsort((residuals, self.groups))], self.sizes.cumsum() - self.sizes
        medians = (ordered[first + (self.sizes - 1) // 2] + ordered[first + self.sizes // 2]) / 2
        return self.removed((residuals - medians[self.groups]).clip(-limit, limit))


def plate_effects(
    wells: Sequence[Well],
    size: int,
    y: Array,
    groups: Codes,
    covariates: Array | None,
    response: str,
    well_column: str = "well",
) -> PlateEffects:
    """`groups` number the sets of replicates, which may lie on several plates."""
    contents = _Contents(groups, covariates)
    if contents.df < FEWEST_DF:
        return PlateEffects([], {}, [])
    patterns = _separable(contents, patterns_of(wells, size))
    raw, findings = contents.removed(y - y[0]), []
    if patterns and raw.std() > 1e-9 * np.abs(y).max():
        matrix = np.column_stack(list(patterns.values()))
        sizes, sd = _robust_fit(contents, matrix, raw)
        for column, name in enumerate(patterns):
            p = min(len(patterns) * _p_value(contents, matrix, column, raw), 1.0)
            if p < ALPHA:
                message = _described(name, wells, size, response, float(sizes[column]), sd)
                findings.append(_finding(name, message, [response, well_column], float(sizes[column]), sd, p))
    shared = contents.sizes[contents.groups] > 1
    return PlateEffects(findings, _by_well(wells, raw, shared), list(patterns))


def _separable(contents: _Contents, patterns: dict[str, Array]) -> dict[str, Array]:
    """The patterns less the contents, but for those that the contents and the other patterns account for."""
    kept: dict[str, Array] = {}
    for name, pattern in patterns.items():
        own = contents.removed(pattern)
        rest = _without(own, np.column_stack(list(kept.values()))) if kept else own
        if rest.var() > _LEAST_SHARE * pattern.var() > 0:
            kept[name] = own
    return kept


def _orthonormal(columns: Array) -> Array:
    basis, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(basis[:, lengths > 1e-8 * max(lengths.max(initial=0), 1e-300)])


def _without(column: Array, others: Array) -> Array:
    basis = _orthonormal(others) if others.shape[1] else others
    return np.asarray(column - basis @ (basis.T @ column))


def _p_value(contents: _Contents, patterns: Array, column: int, raw: Array) -> float:
    others = np.delete(patterns, column, axis=1)
    pattern = _without(patterns[:, column], others)
    sizes, _ = _robust_fit(contents, others, raw)
    residuals = _without(contents.pulled_in(raw - others @ sizes), others)
    df, within = contents.df - others.shape[1], len(raw) - len(contents.sizes)
    variance = contents.shuffled_variance(pattern, residuals) * within / df
    if not variance:
        return 1.0
    share = min(float(pattern @ residuals) ** 2 / (variance * df), 1 - 1e-12)  # a squared correlation
    return 2 * float(stdtr(df - 1, -np.sqrt((df - 1) * share / (1 - share))))


def _robust_fit(contents: _Contents, patterns: Array, raw: Array) -> tuple[Array, float]:
    """The size of each pattern, and the SD that is left between wells."""
    inverse = np.linalg.pinv(patterns)
    sizes = inverse @ raw
    for _ in range(_REFITS):
        residuals = contents.pulled_in(raw - patterns @ sizes)
        sizes = sizes + inverse @ residuals
    return sizes, float(np.sqrt(residuals @ residuals / (contents.df - patterns.shape[1])))


def _described(name: str, wells: Sequence[Well], size: int, response: str, effect: float, sd: float) -> str:
    by = f"{rough(abs(effect), 2):g} {'higher' if effect > 0 else 'lower'}"
    scatter = f"wells otherwise scatter by an SD of {rough(sd, 2):g}"
    if name == "edge":
        edge = "on the rim" if any(on_rim(well, size) for well in wells) else "in the outermost wells in use"
        return f"{response} reads {by} {edge} than further in; {scatter}."
    lines = sorted(well[name == "columns"] for well in wells)
    first, last = (row_letter(line) if name == "rows" else line for line in (lines[0], lines[-1]))
    return f"{response} drifts, and reads {by} in {name[:-1]} {last} than in {first}; {scatter}."


def _finding(name: str, message: str, columns: list[str], effect: float, sd: float, p: float) -> Finding:
    """An effect smaller than the scatter between wells is only worth knowing."""
    fix = (
        "Fill the rim with buffer, seal the plate, and let it reach temperature before it is read."
        if name == "edge"
        else "Check the order and timing of dispensing, and the instrument's uniformity."
    )
    return Finding(
        code="edge_effect" if name == "edge" else "plate_gradient",
        severity="warning" if abs(effect) >= sd else "note",
        columns=columns,
        message=message,
        evidence={"pattern": name, "effect": rough(effect), "sd": rough(sd), "p": rough(p, 3)},
        fix=f"{fix} In a balanced layout it adds scatter and biases no factor.",
    )


def _by_well(wells: Sequence[Well], residuals: Array, shown: Mask) -> dict[str, float]:
    """The mean, where several plates have the well. A well with no replicate has no residual."""
    found: dict[Well, list[float]] = {}
    for well, residual in zip(np.array(wells)[shown].tolist(), residuals[shown].tolist(), strict=True):
        found.setdefault(tuple(well), []).append(residual)
    scale = float(np.abs(residuals).max()) or 1.0
    return {
        well_name(well): rough(round(float(np.mean(each)) / scale, 9) * scale, 3)
        for well, each in found.items()
    }
