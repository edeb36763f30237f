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
    r"|humidity|ambient|room|sample|id|order|replicate)\b"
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
    spec, names = state.spec, list(sheet.columns.values())
    missing = [name for name in spec.factors if name not in names and f"actual {name}" not in names]
    if not missing:
        return
    known = own_names(spec) | {name.strip().casefold() for name in spec.observed}
    known |= {name for each in state.readings.values() for name in each.nuisance}
    known |= {name for columns in state.own_columns.values() for name in columns}
    strangers = [name for name in names if name not in known and not _USUAL_EXTRAS.search(folded(name))]
    results_begin = min((names.index(name) for name in spec.responses if name in names), default=0)
    in_their_place = [name for name in strangers if names.index("run") < names.index(name) < results_begin]
    if in_their_place:
        raise LabtrioError(
            f"the sheet has {listed(in_their_place)} where this campaign has {listed(missing)}, "
            f"so it looks like another campaign's; if it is this one's, add {listed(missing)} to it"
        )


def _refuse_other_settings(pairs: Sequence[tuple[Row, Run]], state: State) -> None:
    """Most runs far from their plan mean another plan, or rows that were sorted without their numbers."""
    by_run = {run.run: (row, run) for row, run in pairs if run.run not in state.by_run}
    for row, run in by_run.values():
        stated_settings(row, run)  # a typo is named as such
    written: dict[str, list[Level]] = {}
    planned: dict[str, list[Level]] = {}
    departing: set[int] = set()
    for name, factor in state.spec.factors.items():
        if not all(name in row.cells for row, _ in by_run.values()):
            continue
        planned[name] = [run.settings[name] for _, run in by_run.values()]
        written[name] = [row.setting(name, name, run.settings[name]) for row, run in by_run.values()]
        far = _far_from_plan(factor, written[name], planned[name])
        departing |= {run for run, is_far in zip(by_run, far, strict=True) if is_far}
    if len(departing) < max(len(by_run) / 2, min(_FEWEST_DEPARTURES, max(state.spec.batch, 2))):
        return
    if _tied_pairs(written) - _tied_pairs(planned):  # no plan would tie them, so the rig did
        return
    raise LabtrioError(
        f"the settings differ from the plan in {len(departing)} of {counted(len(by_run), 'run')}, "
        "so this looks like another campaign's sheet; if they are what was really set, "
        "give them in columns named "
        + joined(f"'actual {name}'" for name in written if written[name] != planned[name])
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
