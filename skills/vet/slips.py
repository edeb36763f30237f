"""Values that look like a slipped decimal point: far larger than all the rest."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

from labtrio.schema.runs import Reading, Run

FEWEST = 3


def slips(
    readings: Sequence[Reading], runs: Mapping[int, Run], vouched: Collection[str], doubted: Collection[str]
) -> Iterator[tuple[Reading, str]]:
    for name in dict.fromkeys(name for reading in readings for name in reading.values):
        rising = sorted(
            (each for each in readings if name in each.values), key=lambda each: abs(each.values[name])
        )
        sizes = [abs(each.values[name]) for each in rising]
        for split in range(max(FEWEST, (len(sizes) + 1) // 2), len(sizes)):
            # The more runs, the less of a leap it takes.
            leap = 2.2 if split >= 24 else 3.5 if split >= 12 else 6
            if rising[split].label in doubted and sizes[split] / 100 > 0.9 * sizes[0]:
                leap = 1.5  # it is an outlier too, and a hundredth of it would be in the others' range
            if not sizes[split] > leap * sizes[split - 1] > 0:  # a leap from a floor of zeros is a discovery
                continue
            rest, large = rising[:split], rising[split:]
            alike = [each for each in large if abs(each.values[name]) <= leap * sizes[split]]
            if not any(each.label in vouched for each in large) and not _borne_out(alike, rest, runs):
                values = [each.values[name] for each in rest]
                for each in large:
                    reason = (
                        f"{name} is {each.values[name]:g} where all else lies "
                        f"from {min(values):g} to {max(values):g}, as if "
                        "the decimal point had slipped; it stays out of the "
                        "model until a person or a repeat bears it out"
                    )
                    yield each, reason
                break


def _borne_out(large: Sequence[Reading], rest: Sequence[Reading], runs: Mapping[int, Run]) -> bool:
    """Whether two runs at one setting agree on it, or so many runs show it that slips are the worse guess.

    A whole batch in the wrong unit agrees with itself, so that takes a run in another batch.
    """
    shown = [runs[number] for number in dict.fromkeys(each.run for each in large) if number in runs]
    blocks = {run.block for run in shown}
    if len(blocks) == 1 and not any(runs[each.run].block in blocks for each in rest if each.run in runs):
        return False
    many = len(shown) > max(3, len(runs) // 10)
    return many or any(a.settings == b.settings for a, b in combinations(shown, 2))
