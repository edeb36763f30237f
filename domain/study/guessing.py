"""A guess at the roles that nobody gave, from the columns' names and from how their values repeat."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from labtrio.domain.study.names import Hint, hint, looks_like_outcome
from labtrio.domain.study.spare import is_row_number, one_to_one, restates
from labtrio.schema.errors import LabtrioError
from labtrio.stats.layout import Layout, is_constant_within
from labtrio.stats.matrix import Codes

WHOLE_PLOT = "whole_plot"
"""The column in which `design` numbers the whole plots."""

_SUBJECT = re.compile(
    rf"id|{WHOLE_PLOT}|(subj|subject|patient|participant|person|volunteer|donor|animal|mouse|rat|受试者)"
    r"[ _.-]?(id|no|number)?",
    re.IGNORECASE,
)
_ROW_NAMES = re.compile(r"|column[ _]?1|unnamed: 0|\.\.\.1|row\.?names|index|obs", re.IGNORECASE)
_FEWEST_UNNAMED_UNITS = 6  # fewer groups under an unknown name are likelier the levels of a factor
_MOST_SETTINGS = 20


def unnamed_unit(table: pd.DataFrame, layout: Layout, response: str | None) -> str | None:
    """A column with no role that is plainly of subjects. A wrong guess costs power but biases nothing."""
    for name in table.columns:
        if name == response or name in layout.columns or not _SUBJECT.fullmatch(name):
            continue
        codes, subjects = pd.factorize(table[name].iloc[layout.rows])
        if codes.min() < 0 or not 3 <= len(subjects) <= layout.n / 1.5:
            continue
        treatments = layout.cells(layout.factors)
        crossed = len(np.unique(codes * layout.n + treatments)) >= 1.5 * len(subjects)
        if crossed or len(subjects) >= 2 * (treatments.max() + 1):
            return name
    return None


def guess_roles(table: pd.DataFrame, given: dict[str, Any], factors: Collection[str] = ()) -> dict[str, Any]:
    """The factors, and those of order, unit, response and nuisance that are not among the `given` roles.

    `given` holds a column or a list of columns for each role. `factors` are known to be among the factors.
    """
    taken = {name for names in given.values() for name in (names if isinstance(names, list) else [names])}
    free = [name for name in table.columns if name not in taken and not _names_rows(table, name)]
    columns = _Columns(table, [name for name in free if name not in factors])
    roles: dict[str, Any] = {}
    for role, candidates in (
        ("order", columns.orders),
        ("unit", columns.units),
        ("response", columns.responses),
    ):
        if not given.get(role) and (names := candidates()):
            roles[role] = names[0]
            columns.free.remove(names[0])
    nuisance = columns.hinted("replicate", "period", "place", "trait")
    chosen = [*factors, *columns.factors()] or _last_resort(nuisance)
    if (nuisance := [name for name in nuisance if name not in chosen]) and not given.get("nuisance"):
        roles["nuisance"] = nuisance
    return roles | {"factors": [name for name in table.columns if name in chosen]}


def _last_resort(nuisance: list[str]) -> list[str]:
    """Where nothing else varies, the machine or the age must be what is studied."""
    if not nuisance:
        raise LabtrioError("no column looks like a factor; name one (--factor, or factors= in Python)")
    return nuisance[-1:]


def _names_rows(table: pd.DataFrame, name: str) -> bool:
    """R and pandas write the rows' names first, under no name."""
    cells = table[name]
    if name != table.columns[0] or not cells.is_unique:
        return False
    return bool(_ROW_NAMES.fullmatch(name.strip())) or (name == "X" and is_row_number(cells))


@dataclass
class _Columns:
    """The columns that are still `free`, with the candidates for each role, best first."""

    table: pd.DataFrame
    free: list[str]
    codes: dict[str, Codes] = field(init=False)
    distinct: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        self.codes = {name: pd.factorize(self.table[name], use_na_sentinel=False)[0] for name in self.free}
        self.distinct = {name: self.table[name].nunique() for name in self.free}

    def hinted(self, *kinds: Hint | None) -> list[str]:
        return [name for name in self.free if hint(name) in kinds and self.distinct[name] > 1]

    def orders(self) -> list[str]:
        n = len(self.table)
        counted = [name for name in self.hinted("order") if self._numeric(name)]
        dated = [
            name for name in self.free if self.table[name].dtype.kind == "M" and self.distinct[name] > n / 2
        ]
        daily = [name for name in self.hinted("period") if self._numeric(name) and self.distinct[name] == n]
        return sorted(counted, key=lambda name: "order" not in name.casefold()) + dated + daily

    def units(self) -> list[str]:
        repeated = [name for name in self.free if self.distinct[name] <= len(self.table) / 2]
        named = [name for name in self.hinted("unit") if name in repeated]
        return named + [name for name in self.hinted(None) if name in repeated and self._groups_rows(name)]

    def responses(self) -> list[str]:
        """Settings repeat and results seldom do. An empty column is waiting for them."""
        named = [name for name in self.free if hint(name) == "response"]
        plain = [name for name in self.free if hint(name) is None]
        if len(self.free) < 2:
            return named
        blank = [name for name in plain if not self.distinct[name]]
        measured = [name for name in reversed(plain) if self._measured(name)]
        last = [name for name in plain[-1:] if self.distinct[name] == 2 or self._numeric(name)]
        return named + blank + measured + [name for name in last if self._named_outcome(name)]

    def factors(self) -> list[str]:
        """Of two columns that go hand in hand, one is a factor. The other is left to be screened."""
        n = len(self.table)
        usable = [
            name
            for name in self.hinted(None, "observed", "label")
            if self._numeric(name) or self.distinct[name] < n
        ]
        names = [name for name in usable if not self._measured(name) and self.distinct[name] <= max(n / 2, 4)]
        names = self._with_components(names, usable) or usable
        for name in sorted(names, key=lambda each: (hint(each) != "label", self._numeric(each))):
            others = [each for each in names if each != name]
            twinned = self.distinct[name] < n and any(
                one_to_one(self.codes[name], self.codes[each]) for each in others
            )
            if twinned or restates(self.table, name, others):
                names = others
        return names

    def _with_components(self, names: list[str], usable: list[str]) -> list[str]:
        """Amounts that add up to a constant were set, however many values they have."""
        amounts = [name for name in usable if self._numeric(name)]
        totals = self.table[amounts].sum(axis=1)
        if len(amounts) > 2 and totals.std() < 0.01 * totals.mean() < self.table[amounts].std().median():
            return [name for name in usable if name in (*names, *amounts)]
        return names

    def _numeric(self, name: str) -> bool:
        return self.table[name].dtype.kind in "iuf"

    def _named_outcome(self, name: str) -> bool:
        return looks_like_outcome(self.table[name].iloc[:0]) or (
            not self._numeric(name) and {"pass", "fail"} <= set(self.table[name].astype(str).str.casefold())
        )

    def _measured(self, name: str) -> bool:
        """Many values that repeat unevenly, as no design's settings do."""
        cells, n = self.table[name], len(self.table)
        if not self._numeric(name) or is_row_number(cells):
            return False
        counts = cells.value_counts()
        even = counts.min() > 1 and counts.max() <= 1.25 * counts.min()
        return not even and self.distinct[name] > min(max(n / 2, 5), 0.7 * n, _MOST_SETTINGS)

    def _groups_rows(self, name: str) -> bool:
        """Many labels, each on a stretch of rows over which one column stays and another changes."""
        cells, codes = self.table[name], self.codes[name]
        count = self.distinct[name]
        if count < _FEWEST_UNNAMED_UNITS or np.count_nonzero(np.diff(codes)) >= count:
            return False
        if self._numeric(name) and ((cells % 1).any() or cells.max() - cells.min() > 1.25 * count):
            return False
        return any(
            1 < self.distinct[other] <= count / 2 and is_constant_within(self.codes[other], codes)
            for other in self.free
        )
