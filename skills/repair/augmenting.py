"""Design augmentation: the fewest further runs that separate the effects in finished ones."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import prod

import numpy as np
import pandas as pd

from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.designs.order import run_order
from labtrio.schema.errors import LabtrioError
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed
from labtrio.skills.repair.appending import appended, fresh_labels
from labtrio.skills.repair.request import TIES, Draft
from labtrio.skills.repair.settings import allowed, space_of, spellings, varying, with_blends, written
from labtrio.stats.column import Column
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term, model_terms

_CANDIDATES = 1500  # random settings to choose from, which cover every combination of a small design
_MOST_LEVELS = 300  # of a nuisance column that new runs are chosen to separate
_MOST_SPARE_COLUMNS = 200
# Prior precisions. A needed term has next to none. A spare one, such as an interaction that nobody asked
# for, has that of four runs, so it decides only among equally good runs (DuMouchel and Jones 1994).
_NEEDED_PRIOR, _SPARE_PRIOR = 1e-5, 4
_LATER = "\0later"  # a column of its own for the new runs, under a name that no table has


def is_history(draft: Draft, finding: Finding) -> bool:
    """Whether later runs cannot remove it: a partial tie to times that are over, or a ruled-out run."""
    if finding.code == "ruled_out":
        return True
    past = {*draft.closed, draft.request.order}
    exact = finding.severity == "blocker" or "count" in finding.evidence
    return finding.code in TIES and not exact and bool(past & set(finding.columns))


def add_runs(start: Draft, rng: np.random.Generator) -> tuple[Draft, list[str]]:
    """Runs are ranked by what each adds to those before it; the shortest stretch that passes is kept."""
    candidates = _candidates(start, rng)
    ranking = _Ranking(start, candidates)

    @cache
    def table_with(count: int) -> pd.DataFrame:
        return _sheet(start, candidates.iloc[ranking.first(count)], rng) if count else start.table

    count = _fewest(
        lambda count: _faults_left(start, table_with(count)), _least(start), start.request.max_runs
    )
    table = table_with(count)
    where = f", in a new {listed(start.closed)}" if start.closed else ""
    actions = [f"Added {counted(len(table) - len(start.table), 'run')}{where}."] if count else []
    return Draft(table, start.request), actions


def _least(start: Draft) -> int:
    """Against a drift, only a comparison among fresh runs will do: two for each coefficient."""
    layout = start.study.layout
    coefficients = 1 + sum(layout.columns[name].width for name in layout.factors)
    return 2 * coefficients if start.has("run_order") else 0


def _faults_left(start: Draft, table: pd.DataFrame) -> tuple[int, int]:
    """The blockers, and all the faults, that more runs could still remove."""
    draft = start.extended(table)
    left = [each for each in draft.faults if not is_history(draft, each)]
    only_solved = start.has("aliased") and draft.lacks_interactions
    return sum(each.severity == "blocker" for each in left), len(left) + only_solved


def _fewest(faults: Callable[[int], tuple[int, int]], least: int, most: int) -> int:
    """The smallest count that leaves the fewest faults: double it until none is left, then bisect."""
    count = min(least, most)
    tried = {count: faults(count)}
    while tried[count] > (0, 0) and count < most:
        count = min(max(2 * count, 1), most)
        tried[count] = faults(count)
    high = min(tried, key=tried.__getitem__)
    goal = tried[high]
    low = max((each for each in tried if each < high), default=high - 1)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if faults(middle) <= goal else (middle, high)
    return high


def _candidates(draft: Draft, rng: np.random.Generator) -> pd.DataFrame:
    """Random settings of the factors and of the nuisance columns that can be had again."""
    request, planned = draft.request, draft.study.planned
    rows = pd.DataFrame(index=range(_CANDIDATES))
    if varying(draft):
        space = space_of(draft)
        rows = written(draft, space, space.sample(_CANDIDATES, rng))
    rows = with_blends(draft, rows, rng)
    for name in (*request.factors, *planned.nuisance):
        if name not in rows.columns and name not in draft.closed:
            levels = spellings(draft, name)
            rows[name] = levels.array.take(rng.integers(len(levels), size=len(rows)))
    for finding in draft.faults:
        if finding.code == "no_control":
            name = finding.columns[0]
            rows = pd.concat([rows, rows.assign(**{name: request.control[name]})])
    rows = rows[allowed(draft, rows)].drop_duplicates().reset_index(drop=True)
    if rows.empty:
        raise LabtrioError("the constraints rule out every combination of the settings that the table has")
    for name in draft.closed:
        rows[name] = fresh_labels(draft.table[name], np.zeros(len(rows), dtype=np.intp))
    return rows


class _Ranking:
    """Each next run is the one whose result the runs so far predict worst (Dykstra 1971).

    A run can add one to the rank and no more, and this takes such runs first, so no shorter list separates.
    """

    def __init__(self, draft: Draft, candidates: pd.DataFrame) -> None:
        done = draft.table.iloc[draft.study.layout.rows]
        request = draft.request.but(response=None, order=None, unit=None)
        study = Draft(pd.concat([done, candidates], ignore_index=True), request).study
        layout, later = study.layout, study.layout.rows >= len(done)
        kept = {
            name: replace(column, categorical=draft.study.layout.columns[name].categorical)
            for name, column in layout.columns.items()
        }
        layout = replace(layout, columns=kept | {_LATER: Column.of(_LATER, later, True)}, nuisance=())
        terms = _terms_to_separate(draft, study, kept)
        spare = [term for term in model_terms(layout.factors, "interactions") if term not in terms]
        spare = spare if sum(kept[a].width * kept[b].width for a, b in spare) <= _MOST_SPARE_COLUMNS else []
        model = Model(layout, list(dict.fromkeys(terms + spare)))
        prior = np.full(model.width, _NEEDED_PRIOR)
        for term in spare:
            prior[model.spans[term]] = _SPARE_PRIOR
        self._rows: Array = model.matrix(np.flatnonzero(later))
        information = model.total.products - self._rows.T @ self._rows
        self._solved = self._rows @ np.linalg.inv(information + np.diag(prior))
        self._picks: list[int] = []

    def first(self, number: int) -> list[int]:
        while len(self._picks) < number:
            variances = np.einsum("ij,ij->i", self._solved, self._rows)
            pick = int((variances / variances.max()).round(5).argmax())
            covariances = self._solved @ self._rows[pick]  # the update is Sherman and Morrison's
            self._solved -= np.outer(covariances, self._solved[pick] / (1 + variances[pick]))
            self._picks.append(pick)
        return self._picks[:number]


def _terms_to_separate(draft: Draft, study: ReviewedStudy, columns: dict[str, Column]) -> list[Term]:
    """The wanted model, the nuisance columns, and whatever the findings tie the factors to."""
    terms: list[Term] = [*study.wanted_model.factor_terms]
    terms += [(name,) for name in study.layout.nuisance if columns[name].width <= _MOST_LEVELS]
    if draft.has("run_order"):
        terms.append((_LATER,))
    if draft.has("aliased"):
        terms += model_terms(study.layout.factors, "interactions")
    for finding in draft.faults:
        partners = [name for name in finding.columns[1:] if name in columns and name not in draft.closed]
        terms += _nonlinear_terms(finding, [columns[name] for name in partners])
    return terms


def _nonlinear_terms(finding: Finding, partners: list[Column]) -> list[Term]:
    pattern = finding.evidence.get("pattern")
    if pattern == "product" and len(partners) > 1:
        return [(partners[0].name, partners[1].name)]
    if pattern in ("curved", "irregular"):
        return [(each.name, each.name) for each in partners if not each.categorical]
    return []


def _sheet(draft: Draft, extra: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The table with these runs after it, in new units and a random order."""
    extra, plots = _in_units(draft, extra.reset_index(drop=True))
    if extra.empty:
        return draft.table
    if unit := draft.request.unit:
        extra[unit] = fresh_labels(draft.table[unit], plots)
    names = draft.request.factors
    coded = np.column_stack([pd.factorize(extra[name], sort=True)[0] for name in names]).astype(float)
    categorical = np.array([draft.study.layout.columns[name].categorical for name in names])
    return appended(draft, extra.iloc[run_order(coded, rng, plots=plots, categorical=categorical)])


def _in_units(draft: Draft, extra: pd.DataFrame) -> tuple[pd.DataFrame, Codes]:
    """The runs and the unit of each. In a split plot, each run grows into a whole plot."""
    layout, whole, runs = draft.study.layout, draft.study.whole_unit_factors, np.arange(len(extra))
    inner = [name for name in layout.factors if name not in whole]
    if not (layout.unit and inner):
        return extra, runs
    size = draft.rows_a_unit
    if not whole:
        return extra, runs // size
    # A new whole plot holds every inner treatment if they fit, or else the best ones in turn.
    treatments = draft.table[inner].iloc[layout.rows].drop_duplicates()
    if not len(treatments) == prod(len(layout.columns[name].levels) for name in inner) <= size:
        treatments = extra[inner]
    plots = runs.repeat(size)
    extra = extra.loc[plots].reset_index(drop=True)
    extra[inner] = treatments.iloc[np.arange(len(extra)) % len(treatments)].reset_index(drop=True)
    kept = allowed(draft, extra)
    return extra[kept].reset_index(drop=True), plots[kept]
