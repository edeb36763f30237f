"""Bridging runs: earlier runs made again under a new lot, to learn whether the factors' effects carry over.

They are picked one by one to shrink the doubt about the new lot's own slopes (A-optimality). Repeats are used
because the old lot's result is known best at just those settings.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

import numpy as np

from labtrio.domain.inquiry.changes import BATCH, Group, labelled_columns
from labtrio.domain.inquiry.model import Model
from labtrio.domain.planner.kernel import Features
from labtrio.schema.observations import Observation

# A slope is known well enough once its SD, on the coded scale, is under either of these.
ENOUGH_IN_NOISE_SDS, ENOUGH_IN_SPREADS = 0.55, 0.15
JUMP_IN_SDS = 6.0  # of the earlier batches' offsets, which are too few to trust with less
PRIOR_SLOPE_SD = 2.5  # in noise SDs


def new_groups(runs: Sequence[Observation]) -> Iterator[Group]:
    """Labels that have just taken over from one that had lasted, as a new lot does and a date does not."""
    for name, cells in labelled_columns(runs).items():
        pairs = groupby(zip(cells, runs, strict=True), key=lambda pair: pair[0])
        spells = [(label, {run.block for _, run in spell}) for label, spell in pairs]
        never_returns = len(spells) == len(set(cells))
        if never_returns and len(spells[-1][1]) == 1 and len(spells[-2][1]) > 1:
            yield Group(name, cells[-1], np.array([cell == cells[-1] for cell in cells]))


def jumps(model: Model) -> Iterator[Group]:
    """The last batch, if it stands far further from the earlier ones than they do from one another."""
    surrogate = model.surrogate
    data = surrogate.data
    residuals = data.readings - surrogate.ensemble.mean(Features(data.points, data.space))
    blocks = np.array([each.block for each in surrogate.runs])
    *earlier, last = (np.median(residuals[blocks == block]) for block in np.unique(blocks))
    noise = surrogate.spread**2 * surrogate.ensemble.likeliest.variances.noise
    if len(earlier) > 1 and abs(last - np.mean(earlier)) > JUMP_IN_SDS * np.sqrt(
        np.var(earlier, ddof=1) + noise
    ):
        yield Group(BATCH, int(blocks.max()), (blocks == blocks.max())[~data.ignored])


def bridging_runs(
    model: Model, runs: Sequence[Observation], group: Group, factors: Collection[str], fewest: int, most: int
) -> list[Observation]:
    """Choose runs from outside the group to repeat, until these factors' slopes within it would be known."""
    space = model.space
    usable = [each for each in runs if space.allows(each.settings)]
    in_group = {each.run for each, member in zip(runs, group.members, strict=True) if member}
    options = [each for each in usable if each.run not in in_group]
    if not options:
        return []
    information = np.eye(len(space.factor_of)) / PRIOR_SLOPE_SD**2
    for _, batch in groupby((each for each in usable if each.run in in_group), key=lambda each: each.block):
        coded = space.coded(space.encode([each.settings for each in batch]))
        information += (coded - coded.mean(axis=0)).T @ (coded - coded.mean(axis=0))
    # The rest of the next batch will lie near the latest runs, so it is the distance from those that tells.
    latest = [each.settings for each in usable if each.block == usable[-1].block]
    centre = space.coded(space.encode(latest)).mean(axis=0)
    rows = space.coded(space.encode([each.settings for each in options])) - centre
    wanted = np.isin(np.array(space.names)[space.factor_of], list(factors))
    enough = max(
        ENOUGH_IN_NOISE_SDS, ENOUGH_IN_SPREADS * model.surrogate.spread / max(model.noise_sd, 1e-300)
    )

    covariance, picks = np.linalg.inv(information), list[int]()
    while len(picks) < min(most, len(options)):
        if len(picks) >= fewest and covariance.diagonal()[wanted].max() < enough**2:
            break
        moved = rows @ covariance
        variances = 1 + (moved * rows).sum(axis=1)
        gains = (moved[:, wanted] ** 2).sum(axis=1) / variances
        gains[picks] = -1.0
        picks.append(pick := int(gains.astype(np.float32).argmax()))
        covariance -= np.outer(moved[pick], moved[pick]) / variances[pick]
    return [options[pick] for pick in picks]
