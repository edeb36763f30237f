"""Repair a plan by the mildest change that passes: a new order, new blocks, new combinations, more runs."""

from collections.abc import Iterator
from math import ceil, gcd
from typing import cast

import numpy as np
import pandas as pd

from labtrio.domain.critic.coding import first_rows
from labtrio.domain.designs.exchange import MAX_RUNS, optimal_runs
from labtrio.domain.designs.model import column_count
from labtrio.schema.words import counted, listed
from labtrio.skills.repair import movable
from labtrio.skills.repair.appending import appended, fresh_labels
from labtrio.skills.repair.randomising import Randomiser
from labtrio.skills.repair.request import TIES, Draft
from labtrio.skills.repair.settings import allowed, space_of, written
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import model_terms

_RANDOMISATIONS = 8  # at one size; the second half may split a subject's samples over blocks
_ENLARGEMENTS = 12  # each adds a quarter or more, so these reach well past `_is_hopeless`
_MOST_COEFFICIENTS = 130  # the interactions of 15 factors; beyond, an optimal search takes too long
_MOST_RUNS_TO_SEARCH = MAX_RUNS // 8  # likewise, as a repair may search several times
_SMALL_REPLICATE = 12  # runs; a plan with no more grows by whole copies, whatever its pattern
_FEW_TREATMENTS = 8  # so few are added all together
_ORTHOGONAL_STEP = 4  # two-level orthogonal arrays come in multiples of four runs

Attempt = tuple[Draft, list[str]]
"""A plan, and what was done to reach it."""


def repair_plan(start: Draft, rng: np.random.Generator) -> Attempt:
    """The first attempt that passes, or else the earliest of those with the fewest faults."""
    best: Attempt = start, []
    for attempt in _attempts(start, rng):
        if _badness(attempt[0]) < _badness(best[0]):
            best = attempt
        if not best[0].faults:
            break
    return best


def _badness(draft: Draft) -> tuple[float, ...]:
    """In order of weight: ruled-out runs, blockers, ties, faults of any kind, and the lack of power."""
    powers = [each.evidence["power"] for each in draft.faults if each.code == "underpowered"]
    weakest = min(cast(dict[str, float], powers[0]).values()) if powers else 1.0
    blockers = sum(each.severity == "blocker" for each in draft.faults)
    ruled_out = sum(cast(int, each.evidence["count"]) for each in draft.faults if each.code == "ruled_out")
    ties = sum(each.code in TIES for each in draft.faults)
    return ruled_out, blockers, ties, len(draft.faults), -weakest


def _attempts(start: Draft, rng: np.random.Generator) -> Iterator[Attempt]:
    randomiser = Randomiser(
        {name for each in start.faults if each.code in TIES for name in each.columns}, rng
    )
    nuisance = set(start.study.layout.nuisance)
    if all(each.code == "run_order" and nuisance.isdisjoint(each.columns) for each in start.faults):
        for _ in range(_RANDOMISATIONS // 2):
            yield Draft(randomiser.reorder(start), start.request), ["Randomised the run order."]
    absent = [each.columns[0] for each in start.faults if each.code == "no_control"]
    done = [f"Added control runs for {listed(absent)}."] if absent else []
    for draft, actions in _growing(start, _with_controls(start, absent), randomiser):
        yield draft, done + actions


def _growing(start: Draft, basis: Draft, randomiser: Randomiser) -> Iterator[Attempt]:
    """Randomisations of the plan as it is, and then of ever larger ones."""
    n, size = start.study.layout.n, basis.study.layout.n
    most, recombine = n + start.request.max_runs, _needs_recombining(basis)
    if size > most:
        return
    for _ in range(_ENLARGEMENTS):
        for attempt, actions in _randomised(basis, size, recombine, randomiser):
            if size == most or not (start.has("aliased") and _short_of_interactions(attempt)):
                yield attempt, actions
        if _needs_recombining(attempt) and not recombine:  # a tie to time or to a block was hiding it
            recombine = True
            continue
        step = _step(basis, recombine)
        larger = min(ceil(_runs_wanted(attempt) / step), most // step) * step
        cannot_grow = size == most or (larger <= size and size > n)
        if cannot_grow or _is_hopeless(attempt, size, n):
            return
        size = larger if larger > size else most  # where not one replicate fits, a part of one has to do


def _is_hopeless(attempt: Draft, size: int, first_size: int) -> bool:
    """A tie that outlasts four times the runs is not due to their number."""
    return size > 4 * first_size + 24 and not attempt.has("underpowered", "no_error_df", "aliased")


def _randomised(basis: Draft, size: int, recombine: bool, randomiser: Randomiser) -> Iterator[Attempt]:
    """Attempts at one size, until one has no tie that randomising could remove."""
    request, draft, actions = basis.request, basis, []
    if size > basis.study.layout.n:
        draft = Draft(_enlarged(basis, size, randomiser.tied), request)
        actions.append(f"Enlarged the plan to {counted(len(draft.table), 'run')}.")
    if recombine and not (table := _recombined(draft, randomiser)).equals(draft.table):
        draft = Draft(table, request)
        actions.append("Chose new combinations of the same settings.")
    nuisance = basis.study.layout.nuisance
    over = listed(nuisance if nuisance and movable.is_sample_list(basis) else [*nuisance, "the run order"])
    for turn in range(_RANDOMISATIONS):
        attempt = Draft(randomiser.reblock(draft, split_units=turn >= _RANDOMISATIONS // 2), request)
        yield attempt, [*actions, f"Dealt the treatments at random and evenly over {over}."]
        if not attempt.has(*TIES) or _needs_recombining(attempt):
            return


def _needs_recombining(draft: Draft) -> bool:
    factors = set(draft.request.factors)
    among_factors = any(each.code in TIES and factors >= set(each.columns) for each in draft.faults)
    return among_factors or draft.has("ruled_out")


def _coefficients(draft: Draft) -> int:
    layout = draft.study.layout
    terms = model_terms(layout.factors, "interactions")
    return 1 + layout.width(terms)


def _short_of_interactions(draft: Draft) -> bool:
    """Aliases that are only spread over several terms would pass, and leave the bias where it was."""
    affordable = _coefficients(draft) <= min(_MOST_COEFFICIENTS, draft.request.max_runs)
    return draft.lacks_interactions and affordable and _searchable(draft)


def _searchable(draft: Draft) -> bool:
    """An optimal search would drop the inner values of a factor with many, and knows nothing of units."""
    layout = draft.study.layout
    amounts = [layout.columns[name] for name in layout.factors if name not in layout.categorical]
    few_levels = all(len(column.levels) <= 3 for column in amounts)
    return few_levels and _all_free(draft) and layout.n <= _MOST_RUNS_TO_SEARCH


def _all_free(draft: Draft) -> bool:
    """Whether any row may be given any settings."""
    layout = draft.study.layout
    return not (layout.unit or layout.mixtures or draft.request.observed)


def _is_limited(draft: Draft) -> bool:
    """Whether a constraint could be broken by new combinations of settings, each blend being kept whole."""
    blends = [set(mixture.weights) for mixture in draft.study.layout.mixtures]
    return any(not any(set(each.names) <= blend for blend in blends) for each in draft.request.constraints)


def _recombined(draft: Draft, randomiser: Randomiser) -> pd.DataFrame:
    """Shuffling the factors against one another is the mildest way, but it knows nothing of constraints."""
    if _searchable(draft):
        return _optimal(draft, randomiser.rng)
    if not _is_limited(draft):
        return randomiser.recombine(draft)
    if _all_free(draft) and draft.study.layout.n <= MAX_RUNS:
        return _optimal(draft, randomiser.rng)
    return draft.table


def _optimal(draft: Draft, rng: np.random.Generator) -> pd.DataFrame:
    """The plan with the settings of a D-optimal design, for interactions too if the runs allow."""
    layout, space = draft.study.layout, space_of(draft)
    terms = model_terms(space.names, "quadratic", layout.categorical)
    if draft.request.model == "full":
        terms = list(dict.fromkeys(terms + model_terms(space.names, "full")))
    if column_count(space, terms) > min(layout.n, _MOST_COEFFICIENTS):
        terms = [term for term in terms if len(set(term)) == 1]
    table, settings = draft.table.copy(), written(draft, space, optimal_runs(space, terms, layout.n, rng))
    for name in space.names:
        table.loc[table.index[layout.rows], name] = settings[name].array
    return table


def _runs_wanted(draft: Draft) -> int:
    """Enough for what the findings ask. Against a tie, which asks no number, a quarter more."""
    layout = draft.study.layout
    wanted = [layout.n + max(2, layout.n // 4) if draft.has(*TIES) else layout.n + 2]
    for finding in draft.faults:
        if finding.code == "underpowered":
            needed = finding.evidence["runs_needed"]
            wanted.append(needed if isinstance(needed, int) else 10**9)
    if (draft.has("aliased") or _short_of_interactions(draft)) and _coefficients(draft) <= _MOST_COEFFICIENTS:
        wanted.append(_coefficients(draft) + sum(layout.columns[name].width for name in layout.nuisance))
    return max(wanted)


def _step(draft: Draft, recombine: bool) -> int:
    """The runs of one whole replicate. Settings that never repeat, or are chosen anew, come in fours."""
    layout = draft.study.layout
    if layout.unit:
        whole = int(layout.cells(draft.study.whole_unit_factors).max()) + 1
        return draft.rows_a_unit * whole
    counts = np.bincount(layout.cells(layout.factors))
    replicate = layout.n // gcd(*counts.tolist())
    if recombine:
        return replicate if replicate <= min(_FEW_TREATMENTS, layout.n / 2) else _ORTHOGONAL_STEP
    designed = all(layout.columns[name].counts.min() > 1 for name in layout.factors)
    balanced = counts.min() == counts.max() and (designed or len(layout.factors) == 1)
    if balanced or replicate <= max(_SMALL_REPLICATE, layout.n / 2):
        return replicate
    return len(counts) if len(counts) <= _FEW_TREATMENTS else _ORTHOGONAL_STEP


def _enlarged(draft: Draft, size: int, tied: set[str]) -> pd.DataFrame:
    """Further copies of the plan's places, in new blocks and units, with its treatments in proportion."""
    layout, timing, request = draft.study.layout, draft.study.timing, draft.request
    rows = np.lexsort((timing.times.codes, timing.blocks)) if timing else np.arange(layout.n)
    if layout.unit:
        units = layout.columns[layout.unit].codes
        kinds = layout.cells(draft.study.whole_unit_factors)[first_rows(units)]
        rows = turns = np.lexsort((units, _turns(kinds)[units]))
    else:
        turns = np.argsort(_turns(layout.cells(layout.factors)), kind="stable")
    copy, place = np.divmod(np.arange(size - layout.n), layout.n)
    extra = _copied(draft, turns[place], copy)
    schedule = [name for name in request.nuisance if movable.is_schedule(draft, name, tied)]
    extra[schedule] = _copied(draft, rows[place], copy)[schedule]
    return appended(draft, extra)


def _turns(kinds: Codes) -> Array:
    """Keys that, once sorted, take each kind in turn and in proportion to its count."""
    return np.asarray((pd.Series(kinds).groupby(kinds).cumcount() + 0.5) / np.bincount(kinds)[kinds])


def _with_controls(draft: Draft, names: list[str]) -> Draft:
    """As many control runs as the factor's first level has, in the same places."""
    for name in names:
        rows = np.flatnonzero(draft.study.layout.columns[name].codes == 0)
        extra = _copied(draft, rows, np.zeros_like(rows)).assign(**{name: draft.request.control[name]})
        if (kept := allowed(draft, extra)).any():
            draft = Draft(appended(draft, extra[kept]), draft.request)
    return draft


def _copied(draft: Draft, rows: Codes, copy: Codes) -> pd.DataFrame:
    request, layout = draft.request, draft.study.layout
    names = dict.fromkeys([*request.factors, *request.nuisance, *filter(None, [request.unit])])
    extra: pd.DataFrame = draft.table[list(names)].iloc[layout.rows[rows]].reset_index(drop=True)
    for name in {*draft.closed, request.unit} & set(layout.columns):
        extra[name] = fresh_labels(draft.table[name], copy * layout.n + layout.columns[str(name)].codes[rows])
    return extra
