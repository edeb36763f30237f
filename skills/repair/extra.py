"""For finished runs: the fewest further ones that separate the effects."""

from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd

from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.designs.order import run_order
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed
from labtrio.skills.repair.request import TIES, Draft
from labtrio.skills.repair.settings import space_of, spellings, varying, with_blends, written
from labtrio.skills.repair.slots import appended, fresh_labels
from labtrio.stats.column import Column
from labtrio.stats.linear import Model
from labtrio.stats.matrix import Array
from labtrio.stats.terms import Term, model_terms

_CANDIDATES = 1500
_MOST_LEVELS = 300  # of a nuisance column that new runs are chosen to separate
_LATER = "\0later"  # a column of its own for the new runs, under a name that no table has


def is_history(draft: Draft, finding: Finding) -> bool:
    """Whether it is a partial tie to times that are over, which later runs cannot loosen."""
    past = {*draft.closed, draft.request.order}
    exact = finding.severity == "blocker" or "count" in finding.evidence
    return finding.code in TIES and not exact and bool(past & set(finding.columns))


def add_runs(start: Draft, rng: np.random.Generator) -> tuple[Draft, list[str]]:
    """Runs are ranked by what each adds to those before it; the shortest stretch that passes is kept."""
    request, layout = start.request, start.study.layout
    # Against any drift, only a comparison among fresh runs in a random order will do.
    least = 2 * (1 + sum(layout.columns[name].width for name in layout.factors)) * start.has("run_order")
    candidates = _candidates(start, rng)
    ranking = _Ranking(start, candidates)

    def with_runs(number: int) -> pd.DataFrame:
        return _sheet(start, candidates.iloc[ranking.first(number)], rng) if number else start.table

    def faults(table: pd.DataFrame) -> tuple[int, int]:
        draft = start.extended(table)
        left = [each for each in draft.faults if not is_history(draft, each)]
        cramped = start.has("aliased") and any(each.code == "interactions_limited" for each in draft.findings)
        return sum(each.severity == "blocker" for each in left), len(left) + cramped

    tried: dict[int, tuple[tuple[int, int], pd.DataFrame]] = {}

    def score(number: int) -> tuple[int, int]:
        if number not in tried:
            table = with_runs(number)
            tried[number] = faults(table), table
        return tried[number][0]

    number = min(least, request.max_runs)
    while score(number) > (0, 0) and number < request.max_runs:
        number = min(max(2 * number, 1), request.max_runs)
    goal = min(map(score, tried))
    high = min(each for each in tried if score(each) == goal)
    low = max((each for each in tried if each < high), default=high - 1)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if score(middle) <= goal else (middle, high)
    where = f", in a new {listed(start.closed)}" if start.closed else ""
    table = tried[high][1]
    return Draft(table, request), (
        [f"Added {counted(len(table) - len(start.table), 'run')}{where}."] if high else []
    )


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
    rows = rows.drop_duplicates().reset_index(drop=True)
    for name in draft.closed:
        rows[name] = fresh_labels(draft.table[name], np.zeros(len(rows), dtype=np.intp))
    return rows


class _Ranking:
    """Each next run is the one whose result the runs so far predict worst.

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
        spare = spare if sum(kept[a].width * kept[b].width for a, b in spare) <= 200 else []
        model = Model(layout, list(dict.fromkeys(terms + spare)))
        prior = np.full(model.width, 1e-5)
        # Spare terms decide only among runs that are equally good otherwise, so no alias creeps in.
        for term in spare:
            prior[model.spans[term]] = 4
        self._rows: Array = model.matrix(np.flatnonzero(later))
        information = model.total.products - self._rows.T @ self._rows
        self._spread = self._rows @ np.linalg.inv(information + np.diag(prior))
        self._picks: list[int] = []

    def first(self, number: int) -> list[int]:
        while len(self._picks) < number:
            doubt = np.einsum("ij,ij->i", self._spread, self._rows)
            pick = int((doubt / doubt.max()).round(5).argmax())
            self._spread -= np.outer(self._spread @ self._rows[pick], self._spread[pick] / (1 + doubt[pick]))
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
        others = tuple(name for name in finding.columns[1:] if name in columns and name not in draft.closed)
        if finding.evidence.get("pattern") == "product" and len(others) > 1:
            terms.append(others[:2])
        elif finding.evidence.get("pattern") in ("curved", "irregular"):
            terms += [(name, name) for name in others if not columns[name].categorical]
    return terms


def _sheet(draft: Draft, extra: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The table with these runs after it, in new units and a random order."""
    layout, unit = draft.study.layout, draft.request.unit
    extra, plots = extra.reset_index(drop=True), np.arange(len(extra))
    if unit:
        whole = draft.study.whole_unit_factors
        if whole and (inner := [name for name in layout.factors if name not in whole]):
            size = round(layout.n / len(layout.columns[unit].levels))
            splits = draft.table[inner].iloc[layout.rows].drop_duplicates()
            # A new whole plot holds every inner treatment if they fit, or else the best ones in turn.
            splits = (
                splits
                if len(splits) == prod(len(layout.columns[name].levels) for name in inner) <= size
                else extra[inner]
            )
            extra, plots = extra.loc[plots.repeat(size)].reset_index(drop=True), plots.repeat(size)
            extra[inner] = splits.iloc[np.arange(len(extra)) % len(splits)].reset_index(drop=True)
        elif layout.unit and not whole:
            plots //= round(layout.n / len(layout.columns[layout.unit].levels))
        extra[unit] = fresh_labels(draft.table[unit], plots)
    names = draft.request.factors
    coded = np.column_stack([pd.factorize(extra[name], sort=True)[0] for name in names]).astype(float)
    categorical = np.array([layout.columns[name].categorical for name in names])
    return appended(draft, extra.iloc[run_order(coded, rng, plots=plots, categorical=categorical)])
