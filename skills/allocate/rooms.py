"""How many samples each batch can take and should get, and which samples go as one."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np
import pandas as pd

from labtrio.schema.errors import LabtrioError
from labtrio.schema.words import counted
from labtrio.stats.matrix import Codes

MAX_BATCHES = 2000
_GROWTH = 1.05  # of the number of batches, each time that the groups do not fit


def units_of(table: pd.DataFrame, together: Sequence[str]) -> Codes:
    """A number for each group of samples that the columns link. A gap links nothing."""
    if not together:
        return np.arange(len(table))
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, leaders = np.arange(len(table)), []
    for name in together:
        codes = pd.factorize(table[name].replace("", None))[0]
        firsts = pd.Series(rows).groupby(codes).transform("first").to_numpy()
        leaders.append(np.where(codes < 0, rows, firsts))
    ends = np.tile(rows, len(together)), np.concatenate(leaders)
    links = coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.intp)


def rooms_of(
    batches: int | list[int] | None, size: int | None, wells: int | None, counts: Codes
) -> Iterator[Codes]:
    """The most samples of each batch. Where their number is open, ever more batches are offered.

    `counts` are the sizes of the groups that stay together.
    """
    samples, most = int(counts.sum()), min(filter(None, [size, wells]), default=None)
    if batches is None and most is None:
        raise LabtrioError("say how many batches there are, or give a batch's size or a plate")
    if isinstance(batches, list):
        if most and max(batches, default=0) > most:
            raise LabtrioError(f"a batch of {max(batches):,} is more than the {most:,} places that one has")
        yield _checked([min(each, samples) for each in batches], counts)
        return
    room = min(most or samples, samples)
    number = batches or ceil(samples / room)
    while True:
        yield _checked([room] * min(number, MAX_BATCHES + 1), counts)
        if batches:
            return
        number = min(ceil(_GROWTH * number), len(counts))


def _checked(rooms: list[int], counts: Codes) -> Codes:
    samples = int(counts.sum())
    if len(rooms) > MAX_BATCHES:
        raise LabtrioError(f"there can be no more than {MAX_BATCHES:,} batches")
    if sum(rooms) < samples:
        raise LabtrioError(
            f"{counted(samples, 'sample')} do not fit {counted(len(rooms), 'batch')} "
            f"with {sum(rooms):,} places in all"
        )
    if counts.max() > max(rooms):
        raise LabtrioError(f"{counts.max():,} samples must stay together, and a batch takes {max(rooms):,}")
    if len(rooms) > len(counts):
        noun = "sample" if len(counts) == samples else "group"
        raise LabtrioError(f"{counted(len(counts), noun)} cannot fill {len(rooms):,} batches")
    return np.array(rooms)


def targets_in(rooms: Codes, samples: int) -> Codes:
    """Every batch is filled to the same share. The largest remainders get the samples that are left."""
    targets, remainders = np.divmod(rooms * samples, rooms.sum())
    targets[np.argsort(-remainders, kind="stable")[: samples - targets.sum()]] += 1
    return np.asarray(targets)


def check_fit(batches: Codes, rooms: Codes) -> list[int]:
    """The batches' sizes."""
    sizes = np.bincount(batches, minlength=len(rooms))
    if (sizes > rooms).any():
        full = int((sizes - rooms).argmax())
        raise LabtrioError(
            f"no way was found to fit the groups that stay together: batch {full + 1} would get "
            f"{sizes[full]:,} samples and takes {rooms[full]:,}; allow one more batch"
        )
    return [int(size) for size in sizes]
