"""Which plate an export is of. Every plate has the same wells, so a wrong match would pass unseen."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from labtrio.agents.state import State
from labtrio.formats.wells import plate_size, well_name, well_of, wells_of
from labtrio.schema.bench import PLATES
from labtrio.schema.errors import LabtrioError
from labtrio.schema.plates import Load, PlateResult
from labtrio.schema.words import counted, listed

_DECISIVE = 1e-4  # the ratio of p values by which replicates have to agree better under another layout
_SAME_PLATE, _FEWEST_DF = 0.9, 10  # chance gives such a correlation less than once in ten thousand
_RECENT = 10  # plates, whose exports may still be lying around
_SAY_WHICH = "say which it is (--plate)"


def loads_read(
    digests: Mapping[str, Mapping[str, str]], state: State, numbers: Sequence[int]
) -> dict[str, Load]:
    """The plate on record for each of the export's. `digests` are by the export's plate and the response."""
    plates = {load.number: load for load in state.loads if load.size}
    for number in set(numbers) - plates.keys():
        raise LabtrioError(f"there is no plate {number}; choose from {listed(plates, 12)}")
    if numbers and len(set(numbers)) != len(digests):
        raise LabtrioError(
            f"the export has {counted(len(digests), 'plate')}; name one for each, in its order"
        )
    found = {}
    for index, (name, own) in enumerate(digests.items()):
        known = _recorded_as(own, state)
        if numbers and known not in (None, numbers[index]):
            raise LabtrioError(
                f"these readings are on record as plate {known}; `labtrio retract` takes them back"
            )
        found[name] = plates[numbers[index] if numbers else known or _awaited(name, own, len(digests), state)]
    return found


def _recorded_as(digests: Mapping[str, str], state: State) -> int | None:
    known = (each.plate for each in state.plates if each.source and each.source == digests.get(each.response))
    return next(map(int, known), None)


def _awaited(name: str, responses: Mapping[str, str], plates: int, state: State) -> int:
    def lacks_a_result(run: int) -> bool:
        rows = state.by_run.get(run, ())
        is_read = any(name in row.values or name in row.censored for row in rows for name in responses)
        return not is_read and run not in state.recalled and all(row.status == "ok" for row in rows)

    current = state.loads_of(state.runs.values())
    waiting = [load.number for load in current if load.size and any(map(lacks_a_result, load.runs))]
    if not waiting:
        raise LabtrioError(
            "no plate is waiting for these results; `labtrio retract` takes back an earlier export"
        )
    if plates == 1:
        if len(waiting) > 1:
            raise LabtrioError(f"plates {listed(waiting, 12)} are waiting for results; {_SAY_WHICH}")
        return waiting[0]
    if (named := re.fullmatch(r"\D*(\d{1,9})", name)) and int(named[1]) in waiting and plates <= len(waiting):
        return int(named[1])
    raise LabtrioError(f"the export has {plates} plates; for each in turn, {_SAY_WHICH}")


def refuse_other_layout(parts: Mapping[str, pd.DataFrame], load: Load, state: State) -> None:
    """The export has to have the plate's wells, and its replicates must not agree far better another way."""
    rows = next(iter(parts.values()))
    read, planned = set(rows["well"]), {place.position for place in load.places}
    anyway = _anyway(load)
    if not wells_of(read) or plate_size(wells_of(read)) > (load.size or 0):
        raise LabtrioError(
            f"the export is of a larger plate than {load.name}, which has {load.size} wells; {anyway}"
        )
    if 2 * len(read & planned) < len(planned):
        raise LabtrioError(
            f"the export has only {len(read & planned)} of the {len(planned)} wells of {load.name}; {anyway}"
        )
    ranks = rows.groupby("well")["value"].mean().rank(na_option="bottom")
    levels = dict(zip(ranks.index, ranks, strict=True))
    rivals = {f"{each.name}": _labels(each) for each in state.loads[-_RECENT:] if each.size and each != load}
    rivals[f"{load.name} turned round"] = _labels(load, turned=True)
    own = _agreement(levels, _labels(load))
    for name, labels in rivals.items():
        if read == labels.keys() and not planned <= read:  # a cycler exports only the wells in use
            raise LabtrioError(
                f"the export has just the wells of {name}, and not those of {load.name}; {anyway}"
            )
        if _agreement(levels, labels) < _DECISIVE * own:
            raise LabtrioError(
                f"the export's replicates agree far better as {name} than as {load.name}; {anyway}"
            )


def refuse_second_read(result: PlateResult, load: Load, state: State) -> None:
    """A plate that was read twice, or exported with another threshold, has new numbers in the old order."""
    if any(state.own_columns.get(run) for run in load.runs):
        return  # a person may well lay out the same plate again
    for earlier in state.plates[-_RECENT:]:
        if (
            earlier.response == result.response
            and earlier.plate != load.number
            and _likeness(earlier, result) > _SAME_PLATE
        ):
            raise LabtrioError(
                f"the export follows the readings of plate {earlier.plate} well by well, so it looks "
                f"like that plate's; {_anyway(load)}"
            )


def _anyway(load: Load) -> str:
    return f"if it is {load.name} all the same, say so (--plate {load.number})"


def _likeness(first: PlateResult, second: PlateResult) -> float:
    """The correlation of the wells' ranks, less what rows and columns explain, as a gradient would."""
    both = pd.DataFrame({"first": first.signals, "second": second.signals}, dtype=float).dropna().rank()
    if not (wells := wells_of(both.index)):
        return 0.0
    lines = np.hstack([axis[:, None] == np.unique(axis) for axis in np.array(wells).T]).astype(float)
    fit, _, rank, _ = np.linalg.lstsq(lines, both.to_numpy())
    left = both.to_numpy() - lines @ fit
    if len(both) - rank < _FEWEST_DF or left.std(axis=0).min() < 1e-9:
        return 0.0
    return float(np.corrcoef(left.T)[0, 1])


def _labels(load: Load, turned: bool = False) -> dict[str, str]:
    rows, columns = PLATES[load.size or 96]
    wells = {well: place.label for place in load.places if (well := well_of(place.position))}
    return {
        well_name((rows + 1 - row, columns + 1 - column) if turned else (row, column)): label
        for (row, column), label in wells.items()
    }


def _agreement(levels: Mapping[str, float], labels: Mapping[str, str]) -> float:
    """The p value of a one-way analysis of the wells' ranks by what each should hold."""
    wells = [well for well in labels if well in levels]
    _, groups, sizes = np.unique([labels[well] for well in wells], return_inverse=True, return_counts=True)
    y = np.array([levels[well] for well in wells])
    df_between, df_within = len(sizes) - 1, len(y) - len(sizes)
    if min(df_between, df_within) < 1 or not np.ptp(y):
        return 1.0
    # Ranks are whole numbers, so wells that tie are known to agree only to within a rank.
    within = max(((y - (np.bincount(groups, y) / sizes)[groups]) ** 2).sum(), df_within / 12)
    between = max(y.var() * len(y) - within, 0)
    return float(fdtrc(df_between, df_within, between / df_between / (within / df_within)))
