"""Several units, nested or crossed, and the groupings whose scatter is the question."""

from dataclasses import replace

import numpy as np
import pandas as pd

from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import StudyRoles
from labtrio.stats.column import Column
from labtrio.stats.layout import Layout, is_constant_within, lay_out
from labtrio.stats.terms import Term


def with_groupings(table: pd.DataFrame, roles: StudyRoles) -> Layout:
    """The table's layout, with a grouping for each unit and each name in `random`."""
    random = tuple(
        (name,) if name in table.columns else tuple(map(str.strip, name.split(":"))) for name in roles.random
    )
    settings = {*roles.factors, *roles.nuisance}
    if twice := [group[0] for group in random if len(group) == 1 and group[0] in settings]:
        raise LabtrioError(f"column {twice[0]!r} is given twice; each column can play one role")
    labels = {
        name: None
        for group in random
        for name in group
        if name not in {*settings, roles.unit, *roles.other_units}
    }
    layout = replace(lay_out(table, roles, labels=[*roles.other_units, *labels]), random=random)
    return (
        _with_units(layout, [*roles.other_units, roles.unit]) if roles.unit and roles.other_units else layout
    )


def _with_units(layout: Layout, names: list[str]) -> Layout:
    """A label that recurs in several larger units may be one crossed unit, or a new one in each.

    Where the table cannot say, both the label and the combination have a variance, which serves either way.
    """
    names = sorted(names, key=lambda name: sum(_holds(layout, other, name) for other in names))
    combinations: list[Term] = []
    for place, name in enumerate(names):
        for larger in _partners(layout, names[:place], name):
            if _restarts(layout, larger, name):
                columns = layout.columns | {name: _relabelled(layout, larger, name)}
                layout = replace(layout, columns=columns, restarts_in=layout.restarts_in | {name: larger})
            elif not _holds(layout, larger, name):
                combinations.append((larger, name))
    return replace(layout, unit=names[-1], other_units=(*((name,) for name in names[:-1]), *combinations))


def _holds(layout: Layout, larger: str, smaller: str) -> bool:
    return layout.constant_within(larger, layout.columns[smaller].codes)


def _partners(layout: Layout, earlier: list[str], name: str) -> list[str]:
    """The earlier units whose combinations with this one still hold several rows, smallest first."""
    return [other for other in reversed(earlier) if layout.cells([other, name]).max() + 1 < layout.n]


def _restarts(layout: Layout, larger: str, name: str) -> bool:
    """Whether pig 1 is plainly another pig in each litter: it gets other treatments, or only names one."""
    if _holds(layout, larger, name):
        return False
    own, both = layout.columns[name].codes, layout.cells([larger, name])
    applied = [
        each
        for each in (*layout.factors, *layout.nuisance)
        if layout.constant_within(each, both) and not _holds(layout, each, larger)
    ]
    if not all(_holds(layout, each, name) for each in applied):
        return True
    return bool(applied) and is_constant_within(own, layout.cells(applied))


def _relabelled(layout: Layout, larger: str, name: str) -> Column:
    codes = layout.cells([larger, name])
    first = np.unique(codes, return_index=True)[1]
    outer, inner = (np.array(layout.columns[each].labels, dtype=object) for each in (larger, name))
    labels = outer[layout.columns[larger].codes[first]] + "/" + inner[layout.columns[name].codes[first]]
    return Column(name, codes, labels, True)
