"""Columns that were given no role, but would change the answer: those that are plain are used.

The others become questions.
"""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from labtrio.domain.study import Study
from labtrio.domain.study.bench_sheet import PLACES, bench_columns, has_replicates
from labtrio.domain.study.cases import are_flags
from labtrio.domain.study.guessing import STRIPS, WHOLE_PLOT, guess_roles
from labtrio.domain.study.names import hint, names_a_count, names_an_ending, words_of
from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import StudyRoles
from labtrio.schema.words import listed, verb
from labtrio.stats.layout import Layout

SHEET_BLOCKS = ("block", "row", "column", "period")
SHEET_UNITS = (WHOLE_PLOT, "subject", *STRIPS)
"""The columns in which `design` writes a sheet's structure."""

_MEANINGS = {
    "censored": "which results lie above the value given",
    "frequency": "how many cases each row stands for",
    "exposure": "over how much time or area each count was made",
    "trials": "out of how many trials the passes are",
}
_FREQUENCIES = {"freq", "frequency", "frequencies", "count", "counts", "cases", "n"}
_TRIALS = {"trials", "attempts", "tested", "total", "n", "size"}
_EXPOSURES = {"exposure", "personyears", "pyears", "pyrs", "persontime", "atrisk", "timeatrisk", "effort"}
_MAYBE_EXPOSURES = {"area", "volume", "duration", "population", "service", "risk"}
_MAYBE_EXPOSURES |= {"time", "hours", "days", "months", "years"}
_CENSORING = {"censored", "iscensored", "rightcensored"}
_OPPOSITES = {"cases": "controls", "dead": "alive", "died": "survived", "successes": "failures"}
_OPPOSITES |= {"passed": "failed", "pass": "fail", "positive": "negative", "yes": "no", "good": "bad"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_FEW_EVENTS = 10  # whole numbers that stay above this may as well be amounts, such as salaries
_MOST_OUTCOMES = 12  # a response with more values than this is not tabulated by frequency
_WIDE_EXPOSURE, _FOLLOWS_EXPOSURE = 10, 0.8  # its largest over its smallest; a rank correlation

RolesT = TypeVar("RolesT", bound=StudyRoles)


@dataclass(frozen=True)
class Completed(Generic[RolesT]):
    roles: RolesT
    notes: list[str]


def completed(table: pd.DataFrame, roles: RolesT, responses: list[str]) -> Completed[RolesT]:
    """The roles, with those that a run sheet's own columns or a plain name give. `notes` says which."""
    found, notes = _of_a_sheet(table, roles, responses), []
    for role, names in found.items():
        if added := [name for name in np.atleast_1d(names).tolist() if name not in _named(roles)]:
            part = {"factors": "factors", "nuisance": "blocks"}.get(role, "units")
            notes.append(
                f"As in a sheet from design, {listed(added)} {verb(added, 'is', 'are')} among the {part}."
            )
    roles = roles.but(**found)
    plain = plain_roles(table, roles, responses[0] if len(responses) == 1 else None)
    notes += [f"The column {name} is taken to say {_MEANINGS[role]}." for role, name in plain.items()]
    return Completed(roles.but(**plain), notes)


def plain_roles(table: pd.DataFrame, roles: StudyRoles, response: str | None) -> dict[str, Any]:
    """The first column, if any, whose name and cells plainly say how the response is to be read."""
    if response is None or response not in table.columns:
        return {}
    for name in (name for name in table.columns if name not in {*_named(roles), response}):
        role = _plain_role(table, name, roles, response)
        if role and not getattr(roles, role):
            return {role: name}
    return {}


def likely_factors(table: pd.DataFrame, roles: StudyRoles, response: str | None) -> str:
    """The end of a message that asks for factors."""
    try:
        names = guess_roles(table, {"response": response, "unit": roles.unit, "named": list(_named(roles))})
    except LabtrioError:
        return ""
    return f"; the columns suggest {listed(names['factors'])} (--factor, or factors= in Python)"


def _named(roles: StudyRoles) -> set[str | None]:
    grouped = {part for name in roles.random for part in (name, *name.split(":"))}
    lists = (roles.factors, roles.nuisance, roles.covariates, roles.other_units, roles.about_results, grouped)
    return {roles.unit}.union(*lists)


def _of_a_sheet(table: pd.DataFrame, roles: StudyRoles, responses: list[str]) -> dict[str, Any]:
    """A sheet from `design` starts with `run`, has its factors next, and then its structure."""
    names = list(table.columns)
    if names[:1] != ["run"] or table["run"].dtype.kind not in "iuf":
        return {}
    spare = [name for name in names if name not in {*_named(roles), *responses} and table[name].nunique() > 1]
    found: dict[str, Any] = {}
    if blocks := [name for name in SHEET_BLOCKS if name in spare]:
        found |= {"nuisance": [*roles.nuisance, *blocks], "categorical": [*roles.categorical, *blocks]}
    if not (roles.unit or roles.random) and (units := [name for name in SHEET_UNITS if name in spare]):
        units += ["run"] if has_replicates(table) and "run" in spare else []
        found |= {"unit": units[-1], "other_units": units[:-1]}
    if not (roles.factors or roles.random):
        found["factors"] = _sheet_factors(table, spare, responses)
    return {role: names for role, names in found.items() if names}


def _sheet_factors(table: pd.DataFrame, spare: list[str], responses: list[str]) -> list[str]:
    bench = bench_columns(table)
    after = (*SHEET_BLOCKS, *SHEET_UNITS, *responses, *(PLACES if bench else ()))
    settings = takewhile(lambda name: name not in after, table.columns[1:])
    # Beside no structure, another response may come first. Settings repeat, and results seldom do.
    most = max(0.7 * len(table), 3)
    return [
        name for name in settings if name in spare and name not in bench and table[name].nunique() <= most
    ]


def _plain_role(table: pd.DataFrame, name: str, roles: StudyRoles, response: str) -> str | None:
    cells, results, kind, word = table[name], table[response], roles.stated_kind, "".join(words_of(name))
    if word in _CENSORING and kind in (None, "measurement") and are_flags(cells):
        return "censored"
    if word in _FREQUENCIES and not roles.frequency and _tabulates(table, name, roles, response):
        return "frequency"
    if not (_are_counts(results) and cells.dtype.kind in "iuf" and (cells.dropna() >= 0).all()):
        return None
    if word in _EXPOSURES and kind in (None, "count"):
        return "exposure"
    sure = kind == "pass-fail" or (kind is None and word in ("trials", "attempts"))
    return "trials" if word in _TRIALS and sure and _holds_passes(cells, results) else None


def _are_counts(cells: pd.Series) -> bool:
    if cells.dtype.kind not in "iuf":
        return False
    numbers = cells.to_numpy(dtype=float, na_value=0.0)
    return bool(((numbers >= 0) & (numbers == numbers.round())).all())


def _holds_passes(trials: pd.Series, passes: pd.Series) -> bool:
    return _are_counts(trials) and passes.max() > 1 and not (passes > trials).any()


def _in_proportion(counts: pd.Series, amounts: pd.Series) -> bool:
    """Whether the counts rise with a widely varying amount, as they do with their exposure."""
    wide = amounts.max() > _WIDE_EXPOSURE * amounts.min() and amounts.nunique() > _MOST_OUTCOMES
    return bool(wide and counts.rank().corr(amounts.rank()) > _FOLLOWS_EXPOSURE)


def _tabulates(table: pd.DataFrame, name: str, roles: StudyRoles, response: str) -> bool:
    """In a table of frequencies no row repeats, and the same settings come with several outcomes."""
    if (
        table[response].nunique() > _MOST_OUTCOMES
        or not _are_counts(table[name])
        or table[name].nunique() < 2
    ):
        return False
    rest = table.drop(columns=name)
    settings = rest.drop(columns=response)
    return not roles.trials and not rest.duplicated().any() and settings.duplicated().mean() >= 0.25


def questions(study: Study, roles: StudyRoles, responses: list[str]) -> list[str]:
    """About each column without a role that may be a unit, a frequency, an exposure or a censoring flag."""
    table, taken = study.table, {*_named(roles), *responses, *study.planned.columns}
    spare = [name for name in table.columns if name not in taken]
    asked = [_about_units(table, study.planned, name) for name in spare]
    if responses:
        asked += [_about_results(table, roles, name, responses[0]) for name in spare]
    return list(filter(None, asked))


def _about_units(table: pd.DataFrame, layout: Layout, name: str) -> str | None:
    """Labels that repeat, with a name such as cage, or with one treatment on all the rows of each."""
    cells = table[name]
    if hint(name) != "unit" and cells.dtype.kind == "f":
        return None
    codes, labels = pd.factorize(cells.iloc[layout.rows], use_na_sentinel=False)
    if not 1 < len(labels) <= layout.n / 1.5:
        return None
    if any(
        len(labels) > layout.cells(group).max() and layout.constant_within(group[-1], codes)
        for group in layout.units
    ):
        return None  # parts of a unit are allowed for already
    treated = [each for each in layout.factors if layout.constant_within(each, codes)]
    nested = bool(treated) and len(labels) >= 2 * (layout.cells(treated).max() + 1)
    nested &= bool(np.median(np.bincount(codes)) > 1)  # one value that repeats, such as 0, makes no groups
    if not nested and (hint(name) != "unit" or layout.groupings):
        return None
    return (
        f"Do the rows of one {name} belong together? "
        f"If so, give {name} as a unit; until then they count as independent."
    )


def _about_results(table: pd.DataFrame, roles: StudyRoles, name: str, response: str) -> str | None:
    cells, results = table[name], table[response]
    may_censor = names_an_ending(name) or set(words_of(name)) & _CENSORING
    if may_censor and cells.nunique() == 2 and results.nunique() > 2 and not roles.censored:
        return (
            f"Does {name} mark results that are only a lower limit? They are all taken as exact; if not, "
            "give censored a column that is true where the truth lies above the result."
        )
    if cells.dtype.kind not in "iuf" or (cells < 0).any() or roles.about_results:
        return None
    if _are_counts(results) and (question := _about_sizes(cells, results)):
        return question
    may_count = set(words_of(name)) & _FREQUENCIES or _tabulates(table, name, roles, response)
    if may_count and _are_counts(cells) and cells.nunique() > 1:
        return (
            f"Does each row stand for as many cases as its {name} says? If so, give {name} as the frequency."
        )
    return None


def _about_sizes(cells: pd.Series, counts: pd.Series) -> str | None:
    """Whether the column says out of how many, or over how much, the response was counted."""
    name, response = str(cells.name), str(counts.name)
    words = set(words_of(name))
    if words & _TRIALS and _holds_passes(cells, counts):
        return f"Is {response} a number of passes out of {name}? If so, give {name} as the trials."
    if min(cells.nunique() - 1, counts.nunique() - 2) < 1:
        return None
    if _are_counts(cells) and _are_opposites(name, response):
        return (
            f"Do {response} and {name} count the two outcomes of each row's trials? "
            "If so, add a column of their sum and give it as the trials."
        )
    is_counted = counts.min() <= _FEW_EVENTS or names_a_count(response)
    if words & _EXPOSURES or (words & _MAYBE_EXPOSURES and is_counted) or _in_proportion(counts, cells):
        return f"Was each {response} counted over its own {name}? If so, give {name} as the exposure."
    return None


def _are_opposites(name: str, other: str) -> bool:
    """As n_dead and n_alive are."""
    name, other = name.casefold(), other.casefold()
    return any(word in name and name.replace(word, _OPPOSITES[word]) == other for word in _OPPOSITES)
