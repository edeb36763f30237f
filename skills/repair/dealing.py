"""Deal a plan's treatments out again over its blocks, subjects and times."""

import numpy as np
import pandas as pd

from labtrio.domain.critic.overlap import of_cells, ranks
from labtrio.domain.critic.roles import hint
from labtrio.skills.repair.request import Draft
from labtrio.skills.repair.shuffle import assignment, features
from labtrio.skills.repair.slots import is_row_number
from labtrio.stats.column import Column
from labtrio.stats.layout import is_constant_within
from labtrio.stats.matrix import Array, Codes


def redeal(draft: Draft, within_blocks: bool, suspects: set[str], rng: np.random.Generator) -> pd.DataFrame:
    """Factors of whole units move between units, and the others within their unit."""
    study, table = draft.study, draft.table.copy()
    layout, whole = study.layout, study.whole_unit_factors
    blocks = study.timing.blocks if study.timing and within_blocks else np.zeros(layout.n, dtype=np.intp)
    for names in filter(None, (whole, [name for name in layout.factors if name not in whole])):
        cells = _cells(draft, names[0])
        strata = layout.columns[layout.unit].codes if layout.unit and names is not whole else blocks
        moving = moving_columns(draft, names, cells)
        staying = [layout.columns[name] for name in layout.nuisance if name not in moving]
        treatments = features([layout.columns[name] for name in names], cells, suspects)
        chosen = assignment(
            treatments, features(staying, cells, suspects, _clock(draft)), of_cells(strata, cells), rng
        )
        _move(table, moving, layout.rows, cells, chosen)
    return table


def re_pair(draft: Draft, rng: np.random.Generator) -> pd.DataFrame:
    """Combine the factors' settings anew. Each factor keeps its values and how often it has them."""
    for name in draft.study.layout.factors[1:] * 2:
        if name not in draft.request.observed:
            layout, table, cells = draft.study.layout, draft.table.copy(), _cells(draft, name)
            others = features(
                [layout.columns[each] for each in layout.factors if each != name], cells, layout.factors
            )
            inside = layout.unit and name not in draft.study.whole_unit_factors
            strata = layout.columns[str(layout.unit)].codes if inside else np.zeros(layout.n, dtype=np.intp)
            chosen = assignment(
                features([layout.columns[name]], cells, ()), others, of_cells(strata, cells), rng
            )
            _move(table, [name], layout.rows, cells, chosen)
            draft = Draft(table, draft.request)
    return draft.table


def moving_columns(draft: Draft, factors: list[str], cells: Codes) -> list[str]:
    """The factors, and what belongs to them.

    Where the nuisance columns are only a schedule, whole samples move to other places in it. Where they
    describe the samples, as age does, the samples stay and get other treatments, unless a factor is observed.
    """
    request, layout = draft.request, draft.study.layout
    schedule = [n for n in layout.nuisance if n in draft.closed or hint(n) in ("period", "place")]
    traits = [name for name in layout.nuisance if name not in schedule]
    idle = [name for name in draft.idle if hint(name) not in ("period", "place", "order")]
    idle = [name for name in idle if not is_row_number(draft.table[name])]
    if (traits or layout.unit) and not set(factors) & set(request.observed):
        return factors
    candidates = [*idle, *traits, *([layout.unit] if layout.unit else [])]
    codes = {name: pd.factorize(draft.table[name].iloc[layout.rows])[0] for name in candidates}
    return [*factors, *(name for name in candidates if is_constant_within(codes[name], cells))]


def _cells(draft: Draft, factor: str) -> Codes:
    cells = draft.study.cells(factor)
    return np.arange(draft.study.layout.n) if cells is None else cells


def _clock(draft: Draft) -> list[Array]:
    """Trends and humps in time. A sheet with no order column is run from top to bottom."""
    timing, n = draft.study.timing, draft.study.layout.n
    times = ranks(timing.times if timing else Column.of("", np.arange(n), False))
    parts = [] if timing and timing.restarts else [times, times**2]
    if timing and timing.block_names:
        places = np.asarray(pd.Series(times[:, 0]).groupby(timing.blocks).rank(method="first"), np.intp)
        line = ((2 * places - 1) / np.bincount(timing.blocks)[timing.blocks] - 1)[:, None]
        parts += [line, line**2]
        if places.max() <= min(16, n / 3):  # so that no treatment keeps one place from block to block
            parts.append(np.eye(places.max())[places - 1])
    return parts


def _move(table: pd.DataFrame, names: list[str], rows: Codes, cells: Codes, chosen: Codes) -> None:
    source = np.arange(len(table))
    source[rows] = rows[np.unique(cells, return_index=True)[1]][chosen][cells]
    for name in names:
        table[name] = table[name].array.take(source)
