"""A guess at the roles that nobody gave, from the columns' names and from how their values repeat."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from labtrio.domain.study.bench_sheet import bench_columns, has_replicates
from labtrio.domain.study.mixtures import components_among
from labtrio.domain.study.names import (
    Hint,
    hint,
    names_a_subject,
    names_a_time,
    names_an_ending,
    names_an_outcome,
    words_of,
)
from labtrio.domain.study.spare import is_row_number, one_to_one, restates
from labtrio.formats.reading.censoring import censored, results_in
from labtrio.schema.errors import LabtrioError
from labtrio.stats.layout import Layout, is_constant_within
from labtrio.stats.matrix import Codes

WHOLE_PLOT = "whole_plot"
"""The column in which `design` numbers the whole plots."""
STRIPS = ("row_strip", "column_strip")
"""Those in which it numbers the strips of a strip plot."""

_SUBJECT = re.compile(
    rf"id|{WHOLE_PLOT}|(subj|subject|patient|participant|person|volunteer|donor|animal|mouse|rat|受试者)"
    r"[ _.-]?(id|no|number)?",
    re.IGNORECASE,
)
_ROW_NAMES = re.compile(r"|column[ _]?1|unnamed: 0|\.\.\.1|row\.?names|index|obs", re.IGNORECASE)
_FEWEST_UNNAMED_UNITS = 8  # fewer groups under an unknown name are likelier the levels of a factor
_MOST_SETTINGS = 20
_MOST_DESIGNED = 5  # levels, as in a central composite design, whose counts are uneven too


def unnamed_unit(table: pd.DataFrame, layout: Layout, response: str | None) -> str | None:
    """A column with no role that is plainly of subjects. A wrong guess costs power but biases nothing."""
    if has_replicates(table) and {"run", "reading"}.isdisjoint([response, *layout.columns]):
        return "run"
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
    free = _free_columns(table, given)
    factors = [*factors, *components_among(table, [name for name in free if hint(name) in (None, "label")])]
    columns = _Columns(table, [name for name in free if name not in factors])
    roles = columns.take_single_roles(given, has_factors=bool(factors))
    times, traits = columns.take_repeated_measures(roles.get("unit") or given.get("unit"))
    factors, nuisance = [*factors, *times], [*traits, *columns.nuisance(has_unit="unit" in roles)]
    chosen = [*factors, *columns.factors(bool(factors))] or _last_resort([*nuisance, *columns.hinted("unit")])
    if (nuisance := [name for name in nuisance if name not in chosen]) and not given.get("nuisance"):
        roles["nuisance"] = nuisance
    return roles | {"factors": [name for name in table.columns if name in chosen]}


def _free_columns(table: pd.DataFrame, given: dict[str, Any]) -> list[str]:
    taken = {name for names in given.values() for name in (names if isinstance(names, list) else [names])}
    taken |= {*bench_columns(table), *(["run"] if has_replicates(table) else [])}
    spare = [name for name in table.columns if name not in taken]
    return [name for name in spare if not (_names_rows(table, name) or _is_about_results(table, name))]


def _is_about_results(table: pd.DataFrame, name: str) -> bool:
    """A flag of censoring, or the number of trials or cases behind an outcome, is no setting or result."""
    word = "".join(words_of(name))
    if word in ("cens", "censor", "censored"):
        return bool(table[name].nunique() == 2)
    are_counts = table[name].dtype.kind in "iu" and any(map(names_an_outcome, table.columns))
    return are_counts and (
        word == "trials" or (word == "freq" and bool(table[name].is_unique or table[name].min() == 0))
    )


def _last_resort(names: list[str]) -> list[str]:
    """Where nothing else varies, the machine or the age must be what is studied."""
    if not names:
        raise LabtrioError("no column looks like a factor; name one (--factor, or factors= in Python)")
    return names[-1:]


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

    def take_single_roles(self, given: dict[str, Any], has_factors: bool) -> dict[str, Any]:
        """The order, unit and response that are not `given`. Some column has to be left to be the factor."""
        roles = {}
        for role, candidates in (("order", self.orders), ("unit", self.units), ("response", self.responses)):
            if not given.get(role) and (has_factors or len(self.free) > 1) and (names := candidates()):
                roles[role] = names[0]
                self.free.remove(names[0])
        return roles

    def orders(self) -> list[str]:
        n = len(self.table)
        counted = [
            name for name in self.hinted("order") if self._numeric(name) and not self._in_stretches(name)
        ]
        dated = [
            name for name in self.free if self.table[name].dtype.kind == "M" and self.distinct[name] > n / 2
        ]
        daily = [name for name in self.hinted("period") if self._numeric(name) and self.distinct[name] == n]
        return sorted(counted, key=lambda name: "order" not in name.casefold()) + dated + daily

    def units(self) -> list[str]:
        repeated = [name for name in self.free if self.distinct[name] <= len(self.table) / 2]
        named = [name for name in self.hinted("unit") if name in repeated]
        others = [name for name in self.hinted(None) if self.distinct[name] >= _FEWEST_UNNAMED_UNITS]
        units = named + [name for name in (*self.hinted("order"), *others) if self._groups_rows(name)]
        # Beside nothing but results, the trees or the samples are themselves what is compared.
        settings = [name for name in repeated if hint(name) != "response" and self.distinct[name] > 1]
        return units if set(settings) - set(units[:1]) else []

    def nuisance(self, has_unit: bool) -> list[str]:
        """A "run" that holds many rows is a block, unless it may be one sitting of a subject."""
        runs = [name for name in self.hinted("order") if self._in_stretches(name) and not has_unit]
        return self.hinted("replicate", "period", "place", "trait") + runs

    def take_repeated_measures(self, unit: str | None) -> tuple[list[str], list[str]]:
        """The times at which each subject was measured, and the numbers that describe a subject.

        A number that takes a new value for nearly every subject, such as its weight, was not set.
        """
        if not (unit and names_a_subject(unit) and unit in self.table.columns):
            return [], []
        subjects = pd.factorize(self.table[unit], use_na_sentinel=False)[0]
        numbers = list(filter(self._numeric, self.free))
        steady = [name for name in numbers if is_constant_within(self.codes[name], subjects)]
        times = [
            name
            for name in numbers
            if name not in steady and names_a_time(name) and hint(name) in (None, "trait")
        ]
        many = max(0.7 * (subjects.max() + 1), _MOST_DESIGNED)
        traits = [name for name in steady if times and self.distinct[name] > many]
        self.free = [name for name in self.free if name not in (*times, *traits)]
        return times, traits

    def responses(self) -> list[str]:
        """Settings repeat and results seldom do. An empty column is waiting for them."""
        named = [name for name in self.free if hint(name) == "response"]
        plain = [name for name in self.free if hint(name) is None]
        blank = [name for name in plain if not self.distinct[name]]
        limited = [name for name in plain if self._has_limits(name)]
        measured = [name for name in reversed(plain) if self._measured(name) and not self._is_copied(name)]
        if any(names_an_ending(name) and self.table[name].nunique() == 2 for name in self.table.columns):
            measured.sort(key=lambda name: not names_a_time(name))
        outcomes = [name for name in reversed(plain) if self._named_outcome(name)]
        return named + blank + limited + measured + outcomes + self._scores(plain)

    def _is_copied(self, name: str) -> bool:
        """Values that repeat in step with another column's describe groups of rows, and are no results."""
        others = (self.codes[other] for other in self.free if other != name)
        repeats = self.distinct[name] <= len(self.table) / 3
        return repeats and any(one_to_one(self.codes[name], other) for other in others)

    def _scores(self, names: list[str]) -> list[str]:
        """A rounded result repeats unevenly, and has far more values than any setting beside it."""
        ranked = sorted(filter(self._numeric, names), key=self.distinct.__getitem__, reverse=True)
        rivals = max([self.distinct[name] for name in ranked[1:]], default=0)
        return [
            name
            for name in ranked[:1]
            if self.distinct[name] > max(_MOST_DESIGNED, 1.5 * rivals) and self._uneven(name)
        ]

    def factors(self, others_known: bool) -> list[str]:
        """Of two columns that go hand in hand, one is a factor. The other is left to be screened."""
        n = len(self.table)
        usable = [
            name
            for name in self.hinted(None, "observed", "label")
            if self._numeric(name) or self.distinct[name] < n
        ]
        names = [name for name in usable if not self._measured(name) and self.distinct[name] <= max(n / 2, 4)]
        names = names or ([] if others_known else usable)
        for name in sorted(names, key=lambda each: (hint(each) != "label", self._numeric(each))):
            others = [each for each in names if each != name]
            if self._may_name(name, others) or restates(self.table, name, others):
                names = others
        return names

    def _may_name(self, name: str, others: list[str]) -> bool:
        """Words that go one to one with another column may name its levels. Two amounts are confounded."""
        if self._numeric(name) or self.distinct[name] == len(self.table):
            return False
        return any(one_to_one(self.codes[name], self.codes[other]) for other in others)

    def _numeric(self, name: str) -> bool:
        return self.table[name].dtype.kind in "iuf"

    def _has_limits(self, name: str) -> bool:
        """Numbers beside cells such as <0.5, where age groups would have words such as 18-65."""
        cells = results_in(self.table, name).dropna().unique()
        texts = [cell for cell in cells if isinstance(cell, str)]
        return 0 < len(texts) < len(cells) and all(map(censored, texts))

    def _named_outcome(self, name: str) -> bool:
        """A column of yes and no may as well be a factor, so only its name, or pass and fail, count."""
        cells = self.table[name]
        return names_an_outcome(name) or (
            self.distinct[name] == 2 and {"pass", "fail"} <= set(cells.astype(str).str.casefold())
        )

    def _measured(self, name: str) -> bool:
        """Many values that repeat unevenly, as no design's settings do."""
        n = len(self.table)
        many = min(max(n / 2, _MOST_DESIGNED), 0.7 * n, _MOST_SETTINGS)
        return self._numeric(name) and self.distinct[name] > many and self._uneven(name)

    def _uneven(self, name: str) -> bool:
        counts = self.table[name].value_counts()
        even = counts.min() > 1 and counts.max() <= 1.25 * counts.min()
        return not (even or is_row_number(self.table[name]))

    def _in_stretches(self, name: str) -> bool:
        """Whether each value fills one stretch of several rows."""
        stretches = np.count_nonzero(np.diff(self.codes[name])) + 1
        return bool(stretches == self.distinct[name] <= len(self.table) / 2)

    def _groups_rows(self, name: str) -> bool:
        """Labels, or a count, each on a stretch of rows over which a coarser column stays the same."""
        cells, count = self.table[name], self.distinct[name]
        if not self._in_stretches(name):
            return False
        if self._numeric(name) and ((cells % 1).any() or cells.max() - cells.min() > 1.25 * count):
            return False
        return any(
            1 < self.distinct[other] <= count / 2 and is_constant_within(self.codes[other], self.codes[name])
            for other in self.free
        )
