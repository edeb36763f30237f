"""Results that are known only by a limit, such as `<0.5` or `Undetermined`.

Each stands at its expected value beyond the limit, under a normal or lognormal model. For a test that is
the model without the term, which makes it a score test that can use any error stratum. For an effect it is
the whole model, and the interval is widened by the information that the limit has cost.
"""

from dataclasses import replace

import numpy as np

from labtrio.schema.errors import LabtrioError
from labtrio.skills.analyze.lines import Estimates, Line, Worked, classical
from labtrio.skills.analyze.repeated import in_strata
from labtrio.stats.anova import Fit
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term
from labtrio.stats.tobit import Tobit, tobit

_MOST_CELLS = 5_000_000  # rows times coefficients
_UNBOUNDED = 20  # an error that grows so many times is finite only because the fit was stopped


def censored(model: Model, y: Array, sides: Codes) -> Worked:
    """`y` has each censored result at its limit, and `sides` says on which side of it the truth lies."""
    layout = model.layout
    if layout.n * model.width > _MOST_CELLS:
        raise LabtrioError(
            f"with censored results, {layout.n:,} rows take up to {_MOST_CELLS // layout.n:,} coefficients, "
            f"not {model.width:,}; choose a simpler model"
        )
    # Small groups are often censored whole, so the expected values come from a model without units.
    nuisance = tuple(name for name in layout.nuisance if (name,) in model.spans)
    rows_only = Model(replace(layout, unit=None, nuisance=nuisance), model.factor_terms, np.ones(layout.n))
    matrix, rank = rows_only.matrix(), rows_only.total.rank
    whole = tobit(matrix, y, sides, rank)
    if on_logs := _lognormal(whole, matrix, y, sides, rank):
        whole = on_logs
    scaled, unscale = (np.log(y), np.exp) if on_logs else (y, np.asarray)
    worked, plain = _least_squares(model, unscale(whole.expected)), Fit(rows_only, whole.expected)
    at_limits = classical(Fit(model, y))
    lines = {}
    for term, line in worked.lines.items():
        without = (matrix @ rows_only.recoding(term))[:, ~rows_only.above(term)]
        null = tobit(without, scaled, sides, min(without.shape[1], rank))
        scored = _least_squares(model, unscale(null.expected)).lines[term]
        widening = _widening(plain, term, line, whole.covariance)
        if on_logs:  # an amount between zero and a limit adds next to no doubt to a mean
            widening = np.where(widening > _UNBOUNDED, widening, 1.0)
        line = replace(line, tested=scored.tested, note=scored.note)
        lines[term] = _widened(line, widening, at_limits.lines[term].estimates.values)
    notes = ["The results are skewed, so those below a limit are taken to lie between it and zero."]
    return replace(worked, method="censored", lines=lines, notes=notes if on_logs else [])


def _lognormal(normal: Tobit, matrix: Array, y: Array, sides: Codes, rank: int) -> Tobit | None:
    """The fit to the logs, where it is likelier than a normal one that would make some amounts negative."""
    if y.min() <= 0 or normal.expected.min() >= 0:
        return None
    on_logs = tobit(matrix, np.log(y), sides, rank)
    jacobian = np.log(y[sides == 0]).sum()
    return on_logs if on_logs.log_likelihood - jacobian > normal.log_likelihood else None


def _least_squares(model: Model, y: Array) -> Worked:
    return in_strata(classical(Fit(model, y)), sphericity=False)


def _widening(plain: Fit, term: Term, line: Line, covariance: Array) -> Array:
    """Each contrast's standard error, over what it would be if the expected values had been measured."""
    tested = plain.test(term)
    to_scores = tested.adjusted.basis.T @ plain.model.total.products
    true = Estimates.of(replace(tested, spread=to_scores @ covariance @ to_scores.T), line.contrasts).errors
    naive = Estimates.of(tested, line.contrasts).errors
    return np.asarray(np.divide(true, naive, out=np.full(len(true), np.inf), where=naive > 0))


def _widened(line: Line, widening: Array, least: Array) -> Line:
    """Against a group that is censored whole, an effect has only a least size, and no interval."""
    unbounded = widening > _UNBOUNDED
    values = np.where(unbounded, least, line.estimates.values)
    errors = line.estimates.errors * np.where(unbounded, 0, widening)
    note = "some groups are censored whole, so effects against them have only a least size"
    estimates = replace(line.estimates, values=values, errors=errors)
    return replace(line, estimates=estimates, sd=0.0, note=note if unbounded.any() else line.note)
