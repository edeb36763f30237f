"""The side of an episode that an agent holds."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from labtrio.experiments.arena.brief import Brief
from labtrio.experiments.arena.journal import Score
from labtrio.experiments.arena.referee import Referee
from labtrio.formats.table import as_table, to_records
from labtrio.schema.errors import LabtrioError

Sheet = pd.DataFrame | str | os.PathLike[str] | list[dict[str, Any]] | dict[str, Any]


class Episode:
    """One agent's turn at one world: read `brief`, `run` batches within the budget, and `submit` once.

    `world` is a number, `"test1-NUMBER"`, `"coating"`, `"pcr"`, `"FILE.py:Lab"` or a campaign file. With a
    `directory`, the episode is journalled there for `labtrio replay`. It does not keep its world's name,
    since an agent could use that to rehearse on a copy.
    """

    def __init__(
        self,
        world: int | str | os.PathLike[str],
        seed: int = 0,
        directory: str | os.PathLike[str] | None = None,
    ) -> None:
        self._begin(Referee(world, seed, Path(directory).absolute() if directory else None).answer)

    @classmethod
    def _through(cls, ask: Callable[..., Any]) -> Self:
        """With a referee that is elsewhere."""
        episode = cls.__new__(cls)
        episode._begin(ask)
        return episode

    def _begin(self, ask: Callable[..., Any]) -> None:
        self._ask = ask
        self.brief = Brief.model_validate(ask("brief"))
        self.left = self.brief.budget  # runs
        self.score: Score | None = None

    def run(self, sheet: Sheet) -> pd.DataFrame:
        """Run one batch from top to bottom, and return a row for each reading. A bad sheet costs nothing."""
        is_one_run = isinstance(sheet, Mapping) and all(map(np.isscalar, sheet.values()))
        rows = to_records(as_table([sheet] if is_one_run and sheet else sheet))
        readings = self._ask("run", _plain(rows))
        self.left -= len(rows)
        results = pd.DataFrame(readings)
        # A column with no reading at all, as when a batch's one run is lost, still holds numbers.
        for name in results.columns.tolist():
            if all(reading[name] is None for reading in readings):
                results[name] = np.nan
        return results

    def submit(self, settings: Mapping[str, Any], claims: Iterable[Any] = ()) -> Score:
        """End the episode with the best settings and what was learnt. A bad submission can be made again."""
        self.score = Score.model_validate(self._ask("submit", _plain(settings), _plain(claims) or []))
        return self.score


def _plain(value: Any) -> Any:
    """A copy in JSON's types, so that an episode is the same wherever its referee is."""
    try:
        return json.loads(json.dumps(value, default=_as_json))
    except (TypeError, ValueError, RecursionError) as error:
        raise LabtrioError(f"give names as text, and values as numbers or text: {error}") from None


def _as_json(value: Any) -> Any:
    match value:
        case np.generic():
            return value.item()
        case BaseModel():
            return value.model_dump(mode="json", exclude_defaults=True)
        case pd.DataFrame():
            return to_records(value)
        case Mapping() | pd.Series():
            return dict(value)
        case Iterable():
            return list(value)
    return str(value)
