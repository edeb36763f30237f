"""Finds the readings that the model should not believe.

The likelihood is a mixture: nearly every reading has Gaussian noise, and a few are wild and may be
anything (Box and Tiao 1968, Biometrika 55:119). The likeliest wild set is found greedily. A candidate is
judged by a fit that has not seen it, since a wild reading would otherwise hide in the noise that it inflates.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from labtrio.domain.planner.averaging import Ensemble
from labtrio.domain.planner.data import Data
from labtrio.domain.planner.fitting import MOST_RUNS_TO_TUNE
from labtrio.domain.planner.links import IDENTITY
from labtrio.domain.planner.priors import Assumptions
from labtrio.stats.matrix import Codes, Mask

WILD_RATE = 0.02  # the prior chance that a reading is wild
WILD_WIDTH = 5.0  # a wild reading is Cauchy about its prediction, with a scale of this many predictive SDs
FEWEST_OTHERS = 4  # fewer runs cannot overrule another
MOST_WILD_SHARE = 1 / 6  # more than this are a feature of the process
SCREEN_RATE = 0.1  # the one-sided chance that clean runs yield a candidate, and so cost a second fit
MASKING = 0.6  # a wild reading inflates the noise of a fit that has it, and shows at this share of its size

# A residual in predictive SDs has to pass both a fixed size and, since few runs leave that SD in doubt, a
# quantile of Student's t. The first pair is enough where other runs pin the value down, the second anywhere.
DISCOUNT_Z, DISCOUNT_TAIL = 3.3, 0.004
QUERY_Z, QUERY_TAIL = 6.0, 0.001
FITTED_DF = 4  # about what the surface takes from the runs' degrees of freedom, where they are few
DISTORTING = 0.7  # between the two, z squared has to pass this share of the runs, or it does little harm
LEAST_SD_SHARE = 0.1  # of the readings' SD: with next to no noise, a slight misfit is still not wild

# Distances are in ranges of the factors, and two categories are 1 apart.
SAME_SETTING = 0.03  # allows for amounts as weighed
NEAR = 0.3  # less than the spacing of a first batch
WELL_PREDICTED = 0.5  # a predictive SD under this share of the readings' shows that the model knows the place
DETECTION_LIMIT = 3.0  # in SDs; results whose mean is nearer to zero than this are only background


@dataclass(frozen=True)
class Outlier:
    """A row of the data, with what the other runs predict for it.

    It is `contradicted` if other runs were made where they would have seen the same. It is a `first_signal`
    if it is the only trial of a category, or the only result to stand out from a background of nothing.
    It is `queried` if it is so far out that a person should hear of it.
    """

    row: int
    expected: float
    sd: float
    z: float
    contradicted: bool
    first_signal: bool
    queried: bool


def find_outliers(data: Data, assumptions: Assumptions, trusted: Mask, least_sd: float) -> list[Outlier]:
    """List the wild readings. A `trusted` or censored one is never among them."""
    eligible = ~trusted & (data.sides == 0)
    if not eligible.any():
        return []
    found: list[Outlier] = []
    parts = -(-len(data) // MOST_RUNS_TO_TUNE)  # searched apart, so that the cost stays linear
    for rows in np.array_split(np.arange(len(data)), parts):
        found += _Search(data, rows, assumptions, eligible[rows], least_sd).run()
    return found


class _Search:
    """The greedy search among some `rows` of the data."""

    def __init__(
        self, whole: Data, rows: Codes, assumptions: Assumptions, eligible: Mask, least_sd: float
    ) -> None:
        self.whole = whole
        self.rows = rows
        self.data = whole.take(rows)
        self.assumptions = assumptions
        self.eligible = eligible
        self.least_sd = least_sd

    def run(self) -> list[Outlier]:
        found: list[Outlier] = []
        while len(found) < max(2, MOST_WILD_SHARE * len(self.data)):
            judged = (self._judged(candidates) for candidates in self._candidates())
            outliers = next(filter(None, judged), None)
            if not outliers:
                break
            found += outliers
            self.data = self.data.ignoring([each.row for each in outliers])
        return [replace(each, row=int(self.rows[each.row])) for each in found]

    def _candidates(self) -> Iterator[Codes]:
        """Yield the sets of rows that are worth a second fit, the likeliest first."""
        if len(self.data.used) <= FEWEST_OTHERS:
            return
        eligible = self.eligible & ~self.data.ignored
        for rows in _beyond_a_gap(self.data):
            if eligible[rows].all():
                yield rows
        # A curved link can bend to meet one wild reading, so the straight one is the better detector.
        straight = Ensemble(self.data, self.assumptions, bends=(IDENTITY,))
        expected, sd = straight.leave_one_out
        z = np.where(eligible, np.abs(self.data.readings - expected) / sd, 0)
        runs = len(self.data.used)
        least_that_matters = min(np.sqrt(DISTORTING * runs), QUERY_Z)
        threshold = max(-ndtri(SCREEN_RATE / runs), MASKING * least_that_matters)
        # Two runs that disagree have the same residual, and it takes a fit without each to tell them apart.
        for row in np.argsort(-z.round(6), kind="stable")[:2]:
            if z[row] > threshold:
                yield np.array([row])

    def _judged(self, rows: Codes) -> list[Outlier]:
        """Return these rows as outliers if the mixture likelihood is higher with them wild."""
        others = self.data.ignoring(rows)
        if not np.ptp(others.used):
            return []
        without = Ensemble(others, self.assumptions)
        outliers = [self._described(row, rows, without) for row in rows.tolist()]
        if _is_whole_block(rows, self.data):  # one mistake, such as a wrong unit, can spoil them all
            mistakes, far_out = 1, all(each.queried for each in outliers)
        else:
            mistakes, far_out = len(rows), all(map(self._is_far_out, outliers))
        if not far_out or any(self._borne_out(each, rows) for each in outliers):
            return []
        as_wild = without.evidence + mistakes * np.log(WILD_RATE) + sum(map(_wild_log_density, outliers))
        return outliers if as_wild > Ensemble(self.data, self.assumptions).evidence else []

    def _is_far_out(self, outlier: Outlier) -> bool:
        runs = len(self.data.used)
        distorts = (
            _exceeds(outlier.z, DISCOUNT_Z, DISCOUNT_TAIL, runs - 1) and outlier.z**2 > DISTORTING * runs
        )
        return outlier.queried or (outlier.contradicted and distorts)

    def _described(self, row: int, rows: Codes, without: Ensemble) -> Outlier:
        others = without.data
        expected, sds = without.leave_one_out
        spread = float(others.used.std())
        sd = max(float(sds[row]), LEAST_SD_SHARE * spread, self.least_sd)
        elsewhere, point = self.whole.points[self._others(rows)], others.points[row]
        nearest = float(others.space.distances(elsewhere, point).min())
        is_unique = (elsewhere != point).all(axis=0)
        new_category = bool(is_unique[others.space.categorical].any())
        residuals = (others.readings - expected)[~others.ignored]
        no_structure = residuals.std() > WELL_PREDICTED * spread
        background = no_structure and abs(others.used.mean()) < DETECTION_LIMIT * spread
        first_signal = new_category or (background and nearest > SAME_SETTING)
        z = float(others.readings[row] - expected[row]) / sd
        return Outlier(
            row=row,
            expected=float(expected[row]),
            sd=sd,
            z=z,
            contradicted=not first_signal and (nearest < NEAR or sd < WELL_PREDICTED * spread),
            first_signal=bool(first_signal),
            queried=_exceeds(z, QUERY_Z, QUERY_TAIL, len(others.used)),
        )

    def _others(self, rows: Codes) -> Codes:
        """List the runs of the whole data that are neither these rows nor known to be wild."""
        left_out = self.rows[self.data.ignoring(rows).ignored]
        return np.setdiff1d(np.arange(len(self.whole)), left_out)

    def _borne_out(self, outlier: Outlier, rows: Codes) -> bool:
        """Whether a repeat at its setting is nearer to it than to what was expected."""
        # A whole block in the wrong unit agrees with itself.
        others = self._others(rows if _is_whole_block(rows, self.data) else np.array([outlier.row]))
        distances = self.whole.space.distances(self.whole.points[others], self.data.points[outlier.row])
        repeats = self.whole.readings[others[distances < SAME_SETTING]]
        reading = self.data.readings[outlier.row]
        return bool((np.abs(repeats - reading) < np.abs(repeats - outlier.expected)).any())


def _exceeds(z: float, size: float, tail: float, other_runs: int) -> bool:
    df = max(other_runs - FITTED_DF, 2)
    return bool(abs(z) > max(size, -stdtrit(df, tail)))


def _wild_log_density(outlier: Outlier) -> float:
    width = WILD_WIDTH * outlier.sd
    return float(-np.log(np.pi * width) - np.log1p((outlier.z / WILD_WIDTH) ** 2))


def _is_whole_block(rows: Codes, data: Data) -> bool:
    block = (data.blocks == data.blocks[rows[0]]) & ~data.ignored
    return len(rows) > 1 and set(rows) == set(np.flatnonzero(block))


def _beyond_a_gap(data: Data) -> Iterator[Codes]:
    """Yield the highest or lowest few readings, where a gap as wide as all the rest sets them apart.

    Among few runs, or beside one another, such readings hide from a leave-one-out residual.
    """
    used = np.flatnonzero(~data.ignored)
    for sign in (1, -1):
        order = used[np.argsort(sign * data.readings[used], kind="stable")]
        values = sign * data.readings[order]
        is_wide = np.diff(values) > values[:-1] - values[0]
        for split in np.flatnonzero(is_wide) + 1:
            rows = order[split:]
            few = len(rows) <= max(1, MOST_WILD_SHARE * len(used))
            if split >= max(FEWEST_OTHERS, len(rows)) and (few or _is_whole_block(rows, data)):
                yield rows
