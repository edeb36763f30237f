"""Ties what was seen at the bench to a setting.

Each factor is cut at each value, and the best cut is judged by Fisher's exact test, with Bonferroni's
allowance for all that were tried. The batch and the lab's other columns are tried in the same way, as rivals.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.special import gammaln

from labtrio.schema.anomalies import Anomaly, Sighting
from labtrio.schema.base import Level
from labtrio.schema.observations import CampaignData, Observation, recorded_nuisance
from labtrio.schema.rules import Condition
from labtrio.schema.words import counted
from labtrio.stats.matrix import Array, Codes, Mask

FALSE_ALARM_RATE = 0.03  # for all the signs of a campaign together
SUSPICION = 0.6  # an adjusted p under this is worth one run to look again
INDEPENDENT_CUTS = 2  # neighbouring cuts agree so closely that all of them count as about this many
MOST_CUTS = 40
FRESH_TEST_LEVEL = 0.05


@dataclass(frozen=True)
class Tie:
    """The setting that a sign goes with most closely. `inside` and `shows` mark the `runs`."""

    sighting: Sighting
    runs: Sequence[Observation]
    where: Condition
    inside: Mask
    shows: Mask
    p: float

    @property
    def stands(self) -> bool:
        return self.p < FALSE_ALARM_RATE and self.shows.sum() > 1

    @property
    def is_suspected(self) -> bool:
        if self.shows.sum() == 1:
            return bool(self.inside.sum() == 1)
        return self.p < SUSPICION and self.shows[self.inside].mean() >= 0.5

    def typical(self, inside: bool) -> Level:
        """A setting that was run, at which the sign showed, or else on the other side of the cut."""
        rows = np.flatnonzero(self.inside & self.shows if inside else ~self.inside)
        values = sorted((self.runs[row].settings[self.where.factor] for row in rows.tolist()), key=_in_order)
        return values[len(values) // 2]


def _in_order(level: Level) -> tuple[float, str]:
    return (0.0, level) if isinstance(level, str) else (level, "")


def fisher_p(shows: Mask, inside: Mask) -> Array:
    """For each row of `inside`, the chance that so many of the runs with the sign would fall in it."""

    def log_choose(total: Codes | int, chosen: Codes | int) -> Array:
        return np.asarray(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))

    runs, shown = len(shows), int(shows.sum())
    sizes = inside.sum(axis=1, keepdims=True)
    counts = np.arange(shown + 1)
    in_tail = (counts >= (inside & shows).sum(axis=1, keepdims=True)) & (counts <= sizes)
    with np.errstate(invalid="ignore"):
        ways = log_choose(sizes, counts) + log_choose(runs - sizes, shown - counts)
    return np.asarray(np.exp(np.where(in_tail, ways, -np.inf) - log_choose(runs, shown)).sum(axis=1))


def _cuts(name: str, cells: Sequence[Level], shows: Mask) -> Iterator[tuple[Condition, Mask]]:
    if any(isinstance(cell, str) for cell in cells):
        for level in dict.fromkeys(cell for cell, shown in zip(cells, shows, strict=True) if shown):
            yield Condition(factor=name, equals=level), np.array([cell == level for cell in cells])
        return
    values = np.array(cells, dtype=float)
    distinct = np.unique(values)
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    for cut in midpoints[:: len(midpoints) // MOST_CUTS + 1].tolist():
        short = float(f"{cut:.10g}")
        yield Condition.model_construct(factor=name, above=short), values > cut
        yield Condition.model_construct(factor=name, below=short), values < cut


def _best_cut(columns: dict[str, list[Level]], shows: Mask) -> tuple[float, Condition, Mask] | None:
    cuts = [cut for name, cells in columns.items() for cut in _cuts(name, cells, shows)]
    if not cuts:
        return None
    p = fisher_p(shows, np.array([inside for _, inside in cuts]))
    best = int(np.log(np.maximum(p, 1e-300)).round(6).argmin())
    return float(p[best]), *cuts[best]


def ties(study: CampaignData, sightings: Sequence[Sighting]) -> list[Tie]:
    """The closest tie of each sign that no rival explains as well."""
    sightings = [*sightings, *_labels_within_batches(study.observations)]
    repeated = sum(len(each.runs) > 1 for each in sightings)
    found = []
    for sighting in sightings:
        # Earlier runs that never mention a sign may not have been looked at for it.
        runs = [each for each in study.observations if each.run > 0 or min(sighting.runs) < 0]
        shows = np.isin([each.run for each in runs], sighting.runs)
        settings = {name: [each.settings[name] for each in runs] for name in study.factors}
        if not 0 < shows.sum() < len(runs) or not (best := _best_cut(settings, shows)):
            continue
        p, where, inside = best
        rivals: dict[str, list[Level]] = {"batch": [each.block for each in runs]}
        rivals["that batch"] = [str(each.block) for each in runs]
        rivals |= {name: cells for name, cells in recorded_nuisance(runs).items() if name != sighting.column}
        rival = _best_cut(rivals, shows)
        if rival and rival[0] <= p and shows.sum() > 1:
            continue
        tests = 2 * len(settings) * INDEPENDENT_CUTS * max(repeated, 1)
        found.append(Tie(sighting, runs, where, inside, shows, p * tests))
    return sorted(found, key=lambda tie: round(float(np.log(max(tie.p, 1e-300))), 6))


def _labels_within_batches(runs: Sequence[Observation]) -> Iterator[Sighting]:
    """A column of words that changes from run to run may be an outcome that nobody declared."""
    blocks = [each.block for each in runs]
    for name, cells in recorded_nuisance(runs).items():
        if isinstance(cells[0], str) and len(set(zip(blocks, cells, strict=True))) > 1.5 * len(set(blocks)):
            for label in sorted(set(cells), key=lambda label: (-cells.count(label), label))[1:]:
                shown = tuple(each.run for each in runs if each.nuisance.get(name) == label)
                yield from [Sighting(column=name, what=str(label), runs=shown, source="label")] * bool(shown)


def described(tie: Tie, response: str, first: Anomaly) -> Anomaly:
    """Bring an anomaly up to date. Its test keeps to the cut that was `first` stated."""
    name, inside, shows = tie.sighting.name, tie.inside, tie.shows
    statement = (
        f"{name[0].upper()}{name[1:]} was seen in {shows[inside].sum()} of the "
        f"{counted(int(inside.sum()), 'run')} {tie.where}, and in {shows[~inside].sum()} of the other "
        f"{(~inside).sum()}."
    )
    results: tuple[list[float], list[float]] = ([], [])
    for run, shown in zip(tie.runs, shows, strict=True):
        if response in run.values:
            results[int(shown)].append(run.values[response])
    if all(results):
        without, with_it = map(fmean, results)
        statement += f" Runs with it averaged {response} {with_it:.3g}, and the others {without:.3g}."
    return _tested(tie, first.but(statement=statement))


def fresh_inside(tie: Tie, anomaly: Anomaly) -> tuple[Mask, Mask]:
    """Of the runs since it was stated, which lie inside its cut and which show the sign."""
    where = anomaly.where or tie.where
    fresh = np.array([run.block > anomaly.since for run in tie.runs])
    return np.array([where.holds(run.settings) for run in tie.runs])[fresh], tie.shows[fresh]


def _tested(tie: Tie, anomaly: Anomaly) -> Anomaly:
    inside, shows = fresh_inside(tie, anomaly)
    if inside.all() or not inside.any():
        return anomaly.but(outcome="inconclusive", test="No later runs have tested that on both sides.")
    test = (
        f"In later runs it was seen in {shows[inside].sum()} of {inside.sum()} {anomaly.where}, "
        f"and in {shows[~inside].sum()} of the other {(~inside).sum()}."
    )
    if fisher_p(shows, inside[None])[0] < FRESH_TEST_LEVEL:
        return anomaly.but(outcome="supported", test=test)
    never_again = inside.sum() > 2 and not shows[inside].any()
    return anomaly.but(outcome="refuted" if never_again else "inconclusive", test=test)
