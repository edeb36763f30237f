"""What a repair may change. A row can get another time or place, and another treatment if it is assigned.

All else says what the row is: its name, its subject, what was observed of it, its replicate number, its well.
"""

import pandas as pd

from labtrio.domain.study.guessing import WHOLE_PLOT
from labtrio.domain.study.names import (
    hint,
    looks_assigned,
    looks_observed,
    names_a_date,
    names_a_personal_trait,
    names_a_plot,
    names_a_subject,
    names_equipment,
)
from labtrio.domain.study.spare import is_row_number
from labtrio.schema.constraints import linked_names
from labtrio.skills.repair.request import Draft


def has_identities(draft: Draft) -> bool:
    """Whether the rows are particular subjects or samples, and not just runs that are still to be made."""
    personal = any(names_a_subject(name) or names_a_personal_trait(name) for name in draft.request.nuisance)
    return personal or _has_names(draft)


def _has_names(draft: Draft) -> bool:
    unit = draft.request.unit
    if unit and not names_a_plot(unit):
        return True
    return any(_describes_rows(draft, name) for name in draft.study.spare)


def only_treatments_to_deal(draft: Draft, tied: set[str]) -> bool:
    """Whether no row has a name or a well to keep, and new treatments would also balance traits or plots."""
    wells = [name for name in (*draft.study.spare, *draft.request.nuisance) if _is_own_well(draft, name)]
    free = not (draft.request.observed or wells or _has_names(draft) or _strata_are_linked(draft))
    return free and bool(traits(draft, tied) or draft.study.layout.unit)


def _strata_are_linked(draft: Draft) -> bool:
    """Whether a constraint ties a whole unit's factor to an inner one, so that neither can be dealt alone."""
    return any(len(draft.study.by_stratum(each.names)) > 1 for each in draft.request.constraints)


def _is_own_well(draft: Draft, name: str) -> bool:
    return hint(name) == "place" and (name in draft.study.spare or draft.table[name].is_unique)


def _describes_rows(draft: Draft, name: str) -> bool:
    """A column of unknown meaning may name the samples in any language, unless it follows the treatment."""
    if hint(name) in (None, "label"):
        treatments = draft.table.groupby(draft.request.factors, dropna=False)[name]
        return bool(treatments.nunique().max() > 1 or draft.table[name].is_unique)
    return names_a_subject(name) or hint(name) in ("trait", "observed")


def row_names(draft: Draft) -> str | None:
    """A column that gives each row a name of its own, such as a sample's."""
    for name in draft.study.spare:
        cells = draft.table[name]
        naming = names_a_subject(name) or (hint(name) in (None, "label") and cells.dtype.kind not in "iufM")
        if naming and cells.nunique() == len(cells):
            return name
    return None


def is_sample_list(draft: Draft) -> bool:
    """Whether the rows are named and have no run order, so that their places in the table mean nothing."""
    return row_names(draft) is not None and not clock_columns(draft)


def unnamed_results(draft: Draft) -> list[str]:
    """Filled columns with a name such as "yield", in what was given as a plan."""
    names = [] if draft.request.response else [name for name in draft.study.spare if hint(name) == "response"]
    return [name for name in names if draft.table[name].nunique() > 1]


def unassignable(draft: Draft) -> list[str]:
    """The factors that every row keeps.

    A subject's factor may be a diagnosis under any name, so it is assigned only if it plainly is a treatment.
    """
    request, identities = draft.request, has_identities(draft)
    chosen = {*request.assigned, *request.hard_to_change}
    kept = set(request.observed)
    # Where each of a subject's samples has a name already, the subject has been treated.
    collected = bool(request.unit and names_a_subject(request.unit) and row_names(draft))
    is_over = collected or bool(unnamed_results(draft))
    for name in set(request.factors) - chosen:
        cells = draft.table[name]
        if is_over or looks_observed(cells) or (identities and not looks_assigned(cells)):
            kept.add(name)
    linked = linked_names(request.constraints)
    linked += [set(each.weights) for each in draft.study.planned.mixtures]
    for names in linked:
        if kept & names:
            kept |= names
    return [name for name in request.factors if name in kept]


def is_schedule(draft: Draft, name: str, tied: set[str]) -> bool:
    """Whether a nuisance column only says when or where a row is run."""
    timing = draft.study.timing
    if timing and name in timing.block_names:
        return name in draft.closed or hint(name) in ("period", "place", "replicate") or names_equipment(name)
    if hint(name) == "replicate":
        return name in tied
    if names_a_date(name) and has_identities(draft):  # it may be the day on which the sample was taken
        return name in tied
    return name in draft.closed or hint(name) in ("period", "place") or names_equipment(name)


def traits(draft: Draft, tied: set[str]) -> list[str]:
    """The nuisance columns that describe the rows themselves."""
    nuisance = [name for name in draft.study.layout.nuisance if hint(name) != "replicate"]
    return [name for name in nuisance if not is_schedule(draft, name, tied)]


def clock_columns(draft: Draft) -> list[str]:
    """The run order, and the numbers that only count along it."""
    request, table = draft.request, draft.table
    counters = [name for name in draft.study.spare if hint(name) == "order" and is_row_number(table[name])]
    plots = [WHOLE_PLOT] if request.unit == WHOLE_PLOT else []
    return [*filter(None, [request.order]), *counters, *plots]


def slot_columns(draft: Draft, tied: set[str]) -> list[str]:
    """The columns that stay where they are while whole rows are dealt over them."""
    schedule = [name for name in draft.request.nuisance if is_schedule(draft, name, tied)]
    slots = [name for name in schedule if name in tied or not _is_own_well(draft, name)]
    slots += _spare_times(draft, slots)
    slots += _reused_places(draft, slots)
    return [*dict.fromkeys([*clock_columns(draft), *slots])]


def _spare_times(draft: Draft, slots: list[str]) -> list[str]:
    """A named sample's date is its own, unless it only restates one of the slots."""
    times = [name for name in draft.study.spare if hint(name) in ("period", "order")]
    if not has_identities(draft):
        return times
    return [name for name in times if any(_settles(draft.table, slot, name) for slot in slots)]


def _reused_places(draft: Draft, slots: list[str]) -> list[str]:
    """Well A1 of every plate cannot go along to another plate, where A1 is taken."""
    table, places = draft.table, [name for name in draft.study.spare if hint(name) == "place"]
    if places and table.duplicated(places).any() and not table.duplicated([*slots, *places]).any():
        return places
    return []


def _settles(table: pd.DataFrame, block: str, name: str) -> bool:
    """Whether the block decides the column, as a day's number does its date."""
    return not table[block].is_unique and table.groupby(block)[name].nunique().max() <= 1
