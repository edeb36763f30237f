"""Lenth's method, for a two-level design with no degrees of freedom left for error."""

from dataclasses import replace
from functools import lru_cache
from itertools import combinations

import numpy as np
from scipy.special import stdtridf

from labtrio.schema.lab import stream
from labtrio.stats.anova import Fit
from labtrio.stats.fitted import Amended, Tested
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, term_columns
from labtrio.stats.terms import Term, term_name

_FEWEST = 6  # effects; the median of fewer says too little of the noise


def lenth_terms(model: Model, others: int = 0) -> list[Term]:
    """The terms that can be judged against one another: none unless they are many and orthogonal."""
    terms = [t for t in model.factor_terms if t not in model.between_terms and model.adjusted(t).df]
    if not terms or len(terms) + others < _FEWEST or any(model.adjusted(term).df > 1 for term in terms):
        return []
    bases = np.hstack([model.adjusted(term).basis for term in terms])
    return (
        terms if np.allclose(bases.T @ model.within.products @ bases, np.eye(len(terms)), atol=0.05) else []
    )


def alias_chains(model: Model) -> dict[str, Array]:
    """The interactions that fill the error of a main-effects model of an unreplicated regular fraction.

    Real ones among them would swamp a pooled error. Each is named by its aliases of the lowest order.
    """
    layout = model.layout
    two_level = all(len(layout.columns[name].levels) == 2 for name in layout.factors)
    if model.absorbed or layout.n > 128 or not two_level or any(len(term) > 1 for term in model.factor_terms):
        return {}
    if layout.cells(layout.factors).max() + 1 < layout.n or not 4 <= len(layout.factors) <= 16:
        return {}
    fitted, coded = model.matrix(), {name: layout.columns[name].coded() for name in layout.factors}
    chains: dict[bytes, list[Term]] = {}
    for term in (term for size in (2, 3, 4) for term in combinations(layout.factors, size)):
        column = term_columns(term, coded)[:, 0].round()
        if np.abs(column @ fitted).max() < 1e-6:
            chains.setdefault((column * column[0]).tobytes(), []).append(term)
    columns = np.array([np.frombuffer(key) for key in chains]).reshape(len(chains), layout.n) / np.sqrt(
        layout.n
    )
    if len(chains) != model.df_within or not np.allclose(columns @ columns.T, np.eye(len(chains))):
        return {}
    names = [
        " = ".join(term_name(t) for t in chain[:4] if len(t) == len(chain[0])) for chain in chains.values()
    ]
    return dict(zip(names, columns, strict=True))


def lenth(fit: Fit, give_p: bool) -> "Lenth | None":
    """None where the method does not apply. Without `give_p`, it gives a classical table its intervals."""
    model = fit.model
    chains = alias_chains(model) if give_p and model.df_within else {}
    terms = lenth_terms(model, len(chains)) if len(chains) == model.df_within else []
    if not terms:
        return None
    scores = {term_name(term): float(fit.scores(term)[0]) for term in terms}
    scores |= {name: float(column @ fit.residuals) for name, column in chains.items()}
    sizes = np.abs(list(scores.values()))
    noise = float(_pseudo_error(sizes[None])[0])
    return Lenth(fit, scores, noise, give_p) if noise > 1e-12 * sizes.max() else None


class Lenth(Amended):
    """The `noise` comes from the smaller of the `scores`, which are taken to be nil (Lenth 1989)."""

    def __init__(self, fit: Fit, scores: dict[str, float], noise: float, give_p: bool) -> None:
        super().__init__(fit)
        self._noise, self._give_p = noise, give_p
        null = _null_ratios(len(scores))
        beyond = 1 - np.searchsorted(null, np.abs(list(scores.values())) / noise) / (len(null) + 1)
        self.p = dict(zip(scores, beyond.tolist(), strict=True))
        self._df = float(stdtridf(0.975, null[int(0.95 * len(null))]))  # of the t with that critical value

    def test(self, term: Term) -> Tested:
        tested = self.base.test(term)
        if (p := self.p.get(term_name(term))) is None:
            return tested
        return replace(tested, df_error=0, F=None, p=p if self._give_p else None, note="by Lenth's method")

    def errors(self, rows: Array, term: Term | None) -> tuple[Array, Array]:
        if term and term_name(term) not in self.p:
            return self.base.errors(rows, term)
        weights = self.model.row_weights(rows)
        return self._noise * np.sqrt((weights**2).sum(axis=0)), np.full(len(rows), self._df)

    def sd(self, term: Term) -> float:
        return self._noise


def _pseudo_error(sizes: Array) -> Array:
    """For each row of absolute effects: 1.5 times the median of those that do not look real."""
    ordered = np.sort(sizes, axis=1)
    kept = (ordered <= 3.75 * np.median(ordered, axis=1, keepdims=True)).sum(axis=1)
    rows = np.arange(len(ordered))
    errors: Array = 0.75 * (ordered[rows, (kept - 1) // 2] + ordered[rows, kept // 2])
    return errors


@lru_cache(maxsize=16)
def _null_ratios(effects: int) -> Array:
    """Simulated, because the usual t with a third as many df as effects rejects far less than 5%."""
    sizes = np.abs(stream(0, "lenth", effects).standard_normal((150_000 // effects, effects)))
    return np.sort(sizes / _pseudo_error(sizes)[:, None], axis=None)
