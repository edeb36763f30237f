"""Repeated measures: each term within units is tested in its own error stratum."""

from dataclasses import replace

import numpy as np

from labtrio.skills.analyze.lines import Estimates, Line, Worked
from labtrio.skills.analyze.results import Evidence
from labtrio.stats.anova import Fit, f_test
from labtrio.stats.matrix import Array
from labtrio.stats.strata import Stratum, strata_within_units
from labtrio.stats.terms import term_name

_SPHERICAL = 0.9  # an epsilon above this moves the error rate too little to matter
_CLEARLY_NOT_SPHERICAL = 0.75  # Huynh and Feldt's own limit for their milder correction


def in_strata(worked: Worked, sphericity: bool) -> Worked:
    """With complete data this is the repeated-measures ANOVA.

    With `sphericity`, a test is also corrected where the levels are not equally correlated.
    """
    fit, lines, evidence, changed = worked.fit, dict(worked.lines), [], False
    for stratum in strata_within_units(fit.model):
        corrects = sphericity and stratum.weights.shape[1] > 1 and stratum.df_units >= 2
        if (stratum.is_residual and not corrects) or not fit.ms_within:
            continue
        spread = _spread_between_units(fit, stratum)
        if np.trace(spread) <= 1e-12 * fit.ms_within:
            continue
        epsilon = _epsilon(spread, stratum.df_units) if corrects else 1.0
        if corrects:
            verdict = "corrected" if epsilon < _SPHERICAL else "near enough to 1"
            finding = f"epsilon for {term_name(stratum.inner)} is {epsilon:.2f}: {verdict}"
            evidence.append(Evidence(check="sphericity", finding=finding, value=epsilon))
        shrink = epsilon if epsilon < _SPHERICAL else 1.0
        for term in stratum.terms:
            lines[term] = _against_units(lines[term], stratum, spread, shrink)
        changed = True
    method = "repeated" if changed and worked.method == "classical" else worked.method
    return replace(worked, method=method, lines=lines, evidence=[*worked.evidence, *evidence])


def _spread_between_units(fit: Fit, stratum: Stratum) -> Array:
    """The covariance of the scores, from how each unit's part in them departs from the fit."""
    assert fit.model.absorbed
    units = fit.model.absorbed.codes
    departures = np.array([np.bincount(units, weights * fit.residuals) for weights in stratum.weights.T])
    return np.asarray(departures @ departures.T * stratum.units / stratum.df_units)


def _against_units(line: Line, stratum: Stratum, spread: Array, shrink: float) -> Line:
    tested, df_error = line.tested, stratum.df_error
    ms_error = float(np.trace(spread)) / len(spread)
    ratio, p = f_test(tested.ss * shrink, tested.df * shrink, ms_error, df_error * shrink)
    by_pair = tested.term == stratum.inner and shrink < 1  # then each pair of levels has its own variance
    spread = spread if by_pair else ms_error * np.eye(tested.df)
    tested = replace(tested, spread=spread, ms_error=ms_error, df_error=df_error, F=ratio, p=p)
    df_pairs = stratum.df_units if by_pair else df_error * shrink
    estimates = Estimates.of(replace(tested, df_error=df_pairs), line.contrasts)
    note = f"p is for both df times {shrink:.2f} (sphericity)" if shrink < 1 else ""
    return replace(line, tested=tested, estimates=estimates, note=note)


def _epsilon(spread: Array, df_units: float) -> float:
    """Greenhouse and Geisser's where sphericity clearly fails; else Huynh and Feldt's, which is milder."""
    df = len(spread)
    effective_df = float(np.trace(spread) ** 2 / (spread**2).sum())
    if df_units <= effective_df * (1 + 1e-9):
        return 1.0
    greenhouse_geisser = effective_df / df
    huynh_feldt = ((df_units + 1) * effective_df - 2) / (df_units - effective_df) / df
    if greenhouse_geisser < _CLEARLY_NOT_SPHERICAL and huynh_feldt < _SPHERICAL:
        return greenhouse_geisser
    return float(np.clip(huynh_feldt, 1 / df, 1))
