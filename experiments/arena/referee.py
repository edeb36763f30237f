"""The side of an episode that knows the truth. It is asked, and answers, in plain JSON values."""

import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labtrio.experiments.arena.brief import Brief
from labtrio.experiments.arena.checking import Row, checked_claims, checked_settings, checked_sheet
from labtrio.experiments.arena.claims import Claim, marks
from labtrio.experiments.arena.flaws import Runs, flaws
from labtrio.experiments.arena.journal import FILE, Day, Debrief, Journal, Score
from labtrio.experiments.arena.truth import truth_of
from labtrio.experiments.arena.worlds import load_world, world_name
from labtrio.formats.table import to_records
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import Batch, stream
from labtrio.simulators.worlds import Errors
from labtrio.simulators.worlds.generated import GeneratedWorld


class Referee:
    """With a `folder`, the journal is saved there after every step."""

    def __init__(self, world: object, seed: int, folder: Path | None = None) -> None:
        self.journal = validated(Journal, {"world": world_name(world), "seed": seed})
        self.world = load_world(self.journal.world)
        self.truth = truth_of(self.world)
        self._told = Brief.of(self.world, self.truth.smallest, self.journal.seed)
        self.last_move = time.monotonic()
        self.folder, self._errors = folder, list[Errors]()
        self._turn = threading.Lock()  # a model's tool calls can arrive together
        if folder and (folder / FILE).exists():
            raise LabtrioError(f"{folder} already holds an episode; choose another folder")
        self._record()

    def answer(self, request: str, *arguments: Any) -> Any:
        """All that an agent can ask for."""
        moves: dict[str, Any] = {"brief": self._brief, "run": self._run, "submit": self._submit}
        with self._turn:
            return moves[request](*arguments)

    def forfeit(self, reason: str) -> None:
        """End the episode with the worst regret and every answer missed. A submission stands."""
        with self._turn:
            if not self.journal.score:
                self._finish(1.0, [], reason)

    @property
    def done(self) -> int:
        return sum(len(day.sheet) for day in self.journal.days)

    def _brief(self) -> dict[str, Any]:
        return self._told.model_dump(mode="json")

    def _run(self, rows: list[Row]) -> list[Row]:
        self._refuse_if_over()
        journal, done = self.journal, self.done
        checked = checked_sheet(rows, self.world, done)
        numbers = range(done + 1, done + len(checked) + 1)
        batch = Batch(self._lab_seed(), len(journal.days) + 1)
        record, errors = self.world.run(pd.DataFrame(checked).assign(run=numbers), batch, done)
        # The agent gets its own run labels back. A setting that the lab recorded replaces the planned one.
        planned = dict(zip(numbers, checked, strict=True))
        results = []
        for reading in to_records(record):
            row = planned[reading.pop("run")]
            results.append({"run": row["run"], "day": batch.number} | row | reading)
        self._record(days=[*journal.days, Day(sheet=checked, results=results)])
        self._errors.append(errors)
        return results

    def _lab_seed(self) -> int:
        """Generated worlds must not share their luck, or a mean over worlds would keep it."""
        if isinstance(self.world, GeneratedWorld):
            return int(stream(self.journal.seed, "luck", self.journal.world).integers(2**62))
        return self.journal.seed

    def _submit(self, settings: Any, claims: Any) -> dict[str, Any]:
        self._refuse_if_over()
        chosen, stated = checked_settings(settings, self.world), checked_claims(claims, self.world)
        regret = self.truth.regret(self.world.space.encode([chosen])[0])
        return self._finish(regret, stated, settings=chosen).model_dump(mode="json")

    def _finish(self, regret: float, claims: list[Claim], lost: str | None = None, **more: Any) -> Score:
        runs = self._runs()
        said_to_matter = {claim.factor for claim in claims if claim.shape != "none"}
        biases = flaws(runs, self.truth, said_to_matter) if runs else []
        score = Score.of(regret, marks(claims, self.truth), biases, self.done).but(lost=lost)
        self._record(claims=claims, score=score, debrief=self._debrief(runs), **more)
        return score

    def _runs(self) -> Runs | None:
        if not (days := self.journal.days):
            return None
        response = self.world.spec.primary
        readings = []
        for day in days:
            measured = [row["run"] for row in day.results if row[response] is not None]
            readings += [measured.count(row["run"]) for row in day.sheet]
        causes = zip(*(vars(each).values() for each in self._errors), strict=True)
        return Runs(
            points=self.world.space.encode([row for day in days for row in day.sheet]),
            batch=np.arange(len(days)).repeat([len(day.sheet) for day in days]),
            readings=np.array(readings),
            errors=Errors(*map(np.concatenate, causes)),
        )

    def _debrief(self, runs: Runs | None) -> Debrief:
        world, truth = self.world, self.truth
        disturbance = runs.errors.drift + runs.errors.batch + runs.errors.edge if runs else ()
        return Debrief(
            level=world.level,
            features=list(world.features),
            response=world.spec.primary,
            unit=truth.response.unit,
            smallest_effect=truth.smallest,
            beliefs=[
                Claim(factor=each.factor, shape=each.shape, other=each.other)
                for each in world.spec.hypotheses
            ],
            best=world.space.records(truth.best[None])[0],
            points=runs.points.round(3).tolist() if runs else [],
            disturbance=[float(f"{each:.4g}") for each in disturbance],
        )

    def _refuse_if_over(self) -> None:
        if score := self.journal.score:
            raise LabtrioError(f"this episode is over: {score.lost or 'it takes only one submission'}")

    def _record(self, **changes: Any) -> None:
        journal = self.journal.but(**changes)
        if self.folder:
            journal.save(self.folder)
        self.journal, self.last_move = journal, time.monotonic()
