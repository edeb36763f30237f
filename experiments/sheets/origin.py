"""Whether a sheet is this campaign's, and of the plan that is on record."""

import hashlib
import json
import re
import statistics
from collections.abc import Sequence
from itertools import combinations

from labtrio.agents.state import State
from labtrio.experiments.sheets.cells import folded
from labtrio.experiments.sheets.columns import STAMP, own_names
from labtrio.experiments.sheets.results import run_of
from labtrio.experiments.sheets.rows import Row, Sheet
from labtrio.experiments.sheets.settings import NEARBY, share_of_range, stated_settings
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.runs import Run
from labtrio.schema.words import counted, joined, listed

# Letters only, so that a spreadsheet neither reads a stamp as a number nor counts it up when it fills down.
_AS_LETTERS = str.maketrans("0123456789", "ghkmnpqrst")
_FEWEST_DEPARTURES = 3  # two samples are easily swapped
_USUAL_EXTRAS = re.compile(
    r"\b(?:operator|technician|analyst|user|lot|batch|day|date|plate|well|position|shelf|instrument|machine"
    r"|humidity|ambient|room|sample|id|order|replicate|control|load)\b"
)


def stamp(origin: str, state: State, block: int) -> str:
    """Names one batch of one campaign, on the sheet that is handed out. `origin` is the record's."""
    planned = [(run.run, run.settings) for run in state.runs.values() if run.block == block]
    digest = hashlib.sha256(json.dumps([origin, planned]).encode()).hexdigest()
    return f"sheet-{digest[:8].translate(_AS_LETTERS)}"


def refuse_foreign(sheet: Sheet, origin: str, state: State) -> None:
    """A stamp settles it. A sheet without one has to look like the plan."""
    pairs = [(row, run_of(row, state)) for row in sheet.rows]
    stamps = {block: stamp(origin, state, block) for block in {run.block for _, run in pairs}}
    for row, run in pairs:
        if row.text(STAMP).casefold() not in ("", stamps[run.block]):
            row.refuse(
                STAMP,
                f"this is a sheet of another campaign or another plan; "
                f"here run {run.run} is on {stamps[run.block]}",
            )
    if not any(row.text(STAMP) for row, _ in pairs):
        _refuse_other_factors(sheet, state)
        _refuse_other_settings(pairs, state)


def _refuse_other_factors(sheet: Sheet, state: State) -> None:
    """A sheet may leave the factors out, but it may not have others in their place."""
    names = list(sheet.columns.values())
    missing = [name for name in state.spec.factors if name not in names and f"actual {name}" not in names]
    strangers = _strangers_before_the_results(names, state)
    if missing and strangers:
        raise LabtrioError(
            f"the sheet has {listed(strangers)} where this campaign has {listed(missing)}, "
            f"so it looks like another campaign's; if it is this one's, add {listed(missing)} to it"
        )


def _strangers_before_the_results(names: list[str], state: State) -> list[str]:
    """The unknown columns between `run` and the first response, where a run sheet has its factors."""
    spec = state.spec
    known = own_names(spec) | spec.outcomes
    for columns in (*(each.nuisance for each in state.readings.values()), *state.own_columns.values()):
        known |= columns.keys()
    results_begin = min((names.index(name) for name in spec.responses if name in names), default=0)
    between = names[names.index("run") + 1 : results_begin]
    return [name for name in between if name not in known and not _USUAL_EXTRAS.search(folded(name))]


def _refuse_other_settings(pairs: Sequence[tuple[Row, Run]], state: State) -> None:
    """Most runs far from their plan mean another plan, or rows that were sorted without their numbers."""
    new = {run.run: (row, run) for row, run in pairs if run.run not in state.by_run}
    written: dict[str, list[Level]] = {name: [] for name in state.spec.factors}
    planned: dict[str, list[Level]] = {name: [] for name in state.spec.factors}
    for row, run in new.values():
        stated_settings(row, run)  # a typo is named as such
        for name in written:
            plan = run.settings[name]
            planned[name].append(plan)
            written[name].append(row.setting(name, name, plan) if name in row.cells else plan)

    far = [
        _far_from_plan(factor, written[name], planned[name]) for name, factor in state.spec.factors.items()
    ]
    departing = sum(map(any, zip(*far, strict=True)))
    fewest = min(_FEWEST_DEPARTURES, max(state.spec.batch, 2))
    rig_tied_them = _tied_pairs(written) - _tied_pairs(planned)  # as no plan would
    if departing >= max(len(new) / 2, fewest) and not rig_tied_them:
        columns = joined(f"'actual {name}'" for name in written if written[name] != planned[name])
        raise LabtrioError(
            f"the settings differ from the plan in {departing} of {counted(len(new), 'run')}, "
            "so this looks like another campaign's sheet; "
            f"if they are what was really set, give them in columns named {columns}"
        )


def _far_from_plan(factor: Factor, written: list[Level], planned: list[Level]) -> list[bool]:
    """A control that was stuck, or that read a little off throughout, is no sign of another plan."""
    stuck = len(set(written)) == 1 < len(set(planned))
    if stuck or not written:
        return [False] * len(written)
    if factor.categorical:
        return [first != second for first, second in zip(written, planned, strict=True)]
    gaps = [
        share_of_range(factor, a) - share_of_range(factor, b) for a, b in zip(written, planned, strict=True)
    ]
    bias = max(-NEARBY, min(statistics.median(gaps), NEARBY))
    return [min(abs(gap), abs(gap - bias)) > NEARBY for gap in gaps]


def _tied_pairs(columns: dict[str, list[Level]]) -> set[tuple[str, str]]:
    """The pairs of factors with repeated settings that always change together."""
    tied = set()
    for first, second in combinations(columns, 2):
        cells = set(zip(columns[first], columns[second], strict=True))
        if 1 < len(cells) == len(set(columns[first])) == len(set(columns[second])) <= len(columns[first]) / 3:
            tied.add((first, second))
    return tied
