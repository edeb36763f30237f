"""Looks for a factor whose effect changed with a lot, an operator, or from some batch on.

Each candidate adds that group's own slope and bend to the model, and is weighed by its Bayes factor. Prior
odds that are shared among the candidates pay for the search, and for looking again after every batch.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit

from labtrio.domain.inquiry.model import Model, model_for
from labtrio.domain.inquiry.polynomial import MOST_COLUMNS_A_TERM, Polynomial, log_bayes_factor, with_columns
from labtrio.domain.planner.fitting import MOST_RUNS_TO_TUNE
from labtrio.schema.base import Level
from labtrio.schema.observations import NOT_RECORDED, CampaignData, Observation, recorded_nuisance
from labtrio.stats.matrix import Array, Codes, Mask

BATCH = "batch"
# The prior odds that some recorded column changes some effect, and that something unrecorded does.
RECORDED_ODDS, UNRECORDED_ODDS = 0.3, 0.01
# The prior SD of a change in a coded slope, in SDs of the readings, and that of a bend as a share of it.
SLOPE_SD, BEND_SHARE = 0.9, 0.5
LEVEL_SD = 10.0  # a group may always read higher or lower as a whole
REFITTED, LEAST_TO_REFIT = 3, -0.5  # how many candidates get a fit of their own, and from what evidence
FEWEST_IN_A_GROUP = 4
MOST_LABELS = 8


@dataclass(frozen=True)
class Group:
    """The runs with one label of a column. For `BATCH`, the label is the first batch of the group."""

    column: str
    label: Level
    members: Mask

    def __str__(self) -> str:
        return f"from batch {self.label} on" if self.column == BATCH else f"with {self.column} {self.label}"


@dataclass(frozen=True)
class Change:
    """`evidence` is its log Bayes factor, and `log_prior` its log prior odds."""

    group: Group
    factor: str
    evidence: float
    log_prior: float

    @property
    def chance(self) -> float:
        return float(expit(self.evidence + self.log_prior))


def _unlikeliness(change: Change) -> float:
    return -(change.evidence + change.log_prior)


@dataclass(frozen=True)
class _Residuals:
    """One model's view of the runs, with its log weight. `spread` is the readings' SD in its own units."""

    log_weight: float
    precision: Array
    readings: Array
    spread: float
    df: float | None = None

    def allowing(self, columns: Array) -> "_Residuals":
        precision = with_columns(self.precision, self.spread * columns)
        return replace(self, precision=precision)


def believing_model(study: CampaignData) -> Model:
    """Several wild readings may be the very change that is looked for, so then all are believed."""
    runs = study.observations[-MOST_RUNS_TO_TUNE:]
    study = study.but(observations=runs, conditions={})
    model = model_for(study)
    if len(model.surrogate.outliers) < 2:
        return model
    return model_for(study.but(observations=tuple(each.but(vouched=True) for each in runs)))


def labelled_columns(runs: Sequence[Observation]) -> dict[str, list[Level]]:
    """The recorded columns that sort the runs into a few groups."""
    columns = recorded_nuisance(runs)
    return {
        name: cells for name, cells in columns.items() if len(set(cells)) <= min(MOST_LABELS, len(runs) / 3)
    }


class Search:
    """`outcomes` are recorded columns that follow the settings, and so explain nothing."""

    def __init__(self, model: Model, outcomes: Collection[str] = ()) -> None:
        self.model = model
        data = model.surrogate.data
        used = np.flatnonzero(~data.ignored)
        self.runs = [model.surrogate.runs[row] for row in used.tolist()]
        self._space = data.space
        self._coded = data.space.coded(data.points[used])
        self._views = list(self._residuals(used))
        self.groups = [each for each in self._groups() if each.column not in outcomes]

    def _residuals(self, used: Codes) -> Iterator[_Residuals]:
        model = self.model
        surface = model.surrogate.ensemble.likeliest
        whitened = solve_triangular(surface.whiten, surface.weights, lower=True, trans="T")
        residuals = solve_triangular(surface.whiten, whitened, lower=True)
        precision = (surface.whiten.T @ surface.whiten)[np.ix_(used, used)]
        yield _Residuals(-np.logaddexp(0, model.polynomial_log_odds), precision, residuals[used], 1.0)
        if polynomial := model.polynomial:
            log_weight = -np.logaddexp(0, -model.polynomial_log_odds)
            yield _Residuals(
                log_weight, polynomial.precision, polynomial.readings, polynomial.main_sd, polynomial.error_df
            )

    def _groups(self) -> Iterator[Group]:
        candidates = []
        for name, cells in labelled_columns(self.runs).items():
            labels = [label for label in dict.fromkeys(cells) if label != NOT_RECORDED]
            for label in labels[len(labels) == 2 :]:  # of two, the later stands for both
                candidates.append(Group(name, label, np.array([cell == label for cell in cells])))
        blocks = np.array([each.block for each in self.runs])
        candidates += [Group(BATCH, int(first), blocks >= first) for first in np.unique(blocks[blocks > 0])]
        return (
            each for each in candidates if min(each.members.sum(), (~each.members).sum()) >= FEWEST_IN_A_GROUP
        )

    def _columns(self, group: Group, factor: str) -> Array:
        column = self._space.names.index(factor)
        coded = self._coded[:, self._space.factor_of == column]
        if not self._space.categorical[column]:
            coded = np.hstack([coded, BEND_SHARE * (coded**2 - 1 / 3)])
        return np.asarray(SLOPE_SD * group.members[:, None] * coded)

    def _evidence(self, views: Sequence[_Residuals], columns: Array) -> float:
        each = [
            view.log_weight + log_bayes_factor(view.precision, view.readings, view.spread * columns, view.df)
            for view in views
        ]
        return round(float(np.logaddexp.reduce(each)), 6)

    def _with_level(self, group: Group, *more: Array) -> list[_Residuals]:
        columns = np.hstack([LEVEL_SD * group.members[:, None], *more])
        return [view.allowing(columns) for view in self._views]

    def changes(self) -> list[Change]:
        """Every candidate, the likeliest first."""
        widths = np.bincount(self._space.factor_of)
        factors = [
            name
            for name, width in zip(self._space.names, widths, strict=True)
            if width <= MOST_COLUMNS_A_TERM
        ]
        found = []
        for group in self.groups:
            unrecorded = group.column == BATCH
            alike = sum((each.column == BATCH) == unrecorded for each in self.groups) * len(factors)
            log_prior = float(np.log((UNRECORDED_ODDS if unrecorded else RECORDED_ODDS) / max(alike, 1)))
            views = self._with_level(group)
            found += [
                Change(group, name, self._evidence(views, self._columns(group, name)), log_prior)
                for name in factors
            ]
        found.sort(key=_unlikeliness)
        return sorted([*map(self._refitted, found[:REFITTED]), *found[REFITTED:]], key=_unlikeliness)

    def _refitted(self, change: Change) -> Change:
        """Fit the polynomial anew, since without the change it may have mimicked that with interactions."""
        without = self.model.polynomial
        if not without or change.evidence < LEAST_TO_REFIT:
            return change
        columns = self._columns(change.group, change.factor)
        gain = Polynomial(without.data, extra=columns).evidence - without.evidence
        gain *= without.error_df / len(self.runs)  # the evidence takes every run to bear on the noise
        of_process, of_polynomial = self._with_level(change.group)
        evidence = np.logaddexp(self._evidence([of_process], columns), of_polynomial.log_weight + gain)
        return replace(change, evidence=round(float(evidence), 6))

    def without_any_one_run(self, change: Change) -> float:
        """The least chance that a change keeps when one run is left out, since any one could be wild."""
        columns = self._columns(change.group, change.factor)
        evidence = min(
            self._evidence(self._with_level(change.group, LEVEL_SD * one[:, None]), columns)
            for one in np.eye(len(self.runs))
        )
        loss = self._evidence(self._with_level(change.group), columns) - evidence
        return float(expit(change.evidence - loss + change.log_prior))

    def size(self, change: Change) -> str:
        """Say by how much a numeric factor's effect differs, over the settings that the group's runs span."""
        column, surrogate = self._space.names.index(change.factor), self.model.surrogate
        if self._space.categorical[column] or surrogate.scale.is_transformed:
            return ""
        columns = self._columns(change.group, change.factor)
        views = self._with_level(change.group)
        view = max(views, key=lambda each: self._evidence([each], columns))
        columns = view.spread * columns
        weighted = view.precision @ columns
        coefficients = np.linalg.solve(
            np.eye(columns.shape[1]) + columns.T @ weighted, weighted.T @ view.readings
        )
        rows = sorted(
            np.flatnonzero(change.group.members), key=lambda row: self.runs[row].settings[change.factor]
        )
        scale = surrogate.spread if view is views[0] else 1.0
        shift = surrogate.sign * scale * float((columns[rows[-1]] - columns[rows[0]]) @ coefficients)
        low, high = (self.runs[row].settings[change.factor] for row in (rows[0], rows[-1]))
        way = "gains" if shift > 0 else "loses"
        return (
            f"From {low:g} to {high:g}, {self.model.response} "
            f"{way} about {abs(shift):.2g} more than in the other runs."
        )

    def rivals(self, change: Change) -> tuple[str, ...]:
        """The other columns that divide the runs in the same way."""
        members = change.group.members
        same = (each for each in self.groups if len(set((each.members == members).tolist())) == 1)
        return tuple(dict.fromkeys(each.column for each in same if each.column != change.group.column))
