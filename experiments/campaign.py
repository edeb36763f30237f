"""A campaign, real or simulated: ask for runs, tell the results."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd

from labtrio.agents.state import State
from labtrio.experiments import sheets
from labtrio.experiments.amending import amended
from labtrio.experiments.lessons import remember
from labtrio.experiments.notebook import Notebook
from labtrio.experiments.record import Listener, Record
from labtrio.experiments.simulation import run_sheet, simulate
from labtrio.experiments.sources import NO_LAB, Source, brief, load_spec
from labtrio.experiments.status import Receipt, Status
from labtrio.formats.table import as_table
from labtrio.schema import messages as m
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, Rejected
from labtrio.schema.observations import Recommendation
from labtrio.schema.spec import Spec
from labtrio.simulators.registry import load_lab

Folder = str | os.PathLike[str]
TableLike = pd.DataFrame | str | os.PathLike[str] | list[dict[str, Any]]


class Campaign:
    """Everything is in the folder's journal, so any process can open it and carry on.

    `listener` is called with each message once it is safely on record.
    """

    def __init__(self, directory: Folder, listener: Listener | None = None) -> None:
        self.directory = Path(directory).absolute()
        self.record = Record(self.directory, listener)

    @classmethod
    def create(cls, spec: Source, directory: Folder, seed: int = 0, listener: Listener | None = None) -> Self:
        """Start a campaign, or open the folder if it holds this very campaign and seed."""
        loaded, folder = load_spec(spec)
        first, campaign = brief(loaded, folder, seed), cls(directory, listener)
        try:
            campaign.directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LabtrioError(f"cannot make the folder {directory}: {error.strerror}") from None
        places = {"lab folder": (folder / (loaded.lab or "none")).parent} | (
            {"notebook": folder / loaded.notebook} if loaded.notebook else {}
        )
        campaign.record.begin(first, {key: str(path) for key, path in places.items()})
        return campaign

    @classmethod
    def open(cls, directory: Folder, listener: Listener | None = None) -> Self:
        campaign = cls(directory, listener)
        campaign.status()  # refuses a missing or damaged journal now rather than later
        return campaign

    @property
    def spec(self) -> Spec:
        return self.record.state.spec

    @property
    def digest(self) -> str:
        return self.status().digest

    def ask(self, plan: TableLike | None = None) -> pd.DataFrame:
        """The runs to do now, in order: those still pending, or else a new batch. Empty when finished.

        `plan` offers your own batch in place of the researcher's; the critic may reject it.
        """

        def request(state: State) -> m.Request | None:
            if plan is None:
                return None if state.pending or state.conclusion else m.Request()
            if state.pending:
                raise LabtrioError(
                    f"run {state.pending[0].run} is still pending; record it before offering a plan"
                )
            return m.Request(own_plan=sheets.read_plan(as_table(plan), state))

        events = self._submit(request)
        if events and isinstance(review := events[-1], m.Review) and not review.approved:
            codes = " and ".join(dict.fromkeys(each.code for each in review.objections))
            raise Rejected(f"{review} To go ahead all the same, override {codes} with a reason.")
        state = self.record.state
        return run_sheet(state, state.pending)

    def tell(self, sheet: TableLike) -> Receipt:
        """Record results, in any order and any number of parts.

        In a DataFrame, a run whose responses are all NaN is lost. In a file, or from `read_table`,
        an empty row is still to come.
        """
        table = as_table(sheet)
        from_file = isinstance(sheet, str | os.PathLike) or "notes" in getattr(sheet, "attrs", {})

        def results(state: State) -> m.Results | None:
            readings = sheets.new_readings(table, state, blank_is_lost=not from_file)
            return m.Results(readings=tuple(readings)) if readings else None

        events = self._submit(results)
        readings = events[0].readings if events and isinstance(events[0], m.Results) else ()
        state = self.record.state
        queries = [
            f"{r.label}: {state.rulings['row', r.label].why}." for r in readings if state.action(r) == "query"
        ]
        if queries and not self.record.listener:
            warnings.warn("Please check " + " ".join(queries), stacklevel=2)
        return Receipt(
            recorded=sorted({reading.run for reading in readings}),
            pending=[run.run for run in state.pending],
            queries=queries,
            nuisance=sorted({name for reading in readings for name in reading.nuisance}),
        )

    def correct(self, run: int, values: Mapping[str, Level], reason: str, reading: int | None = None) -> None:
        """Change a response or an actual setting. With no `values`, vouch for the run as it stands."""
        self._submit(
            lambda state: m.Correction(
                readings=tuple(sheets.corrected(state, run, reading, values)), reason=_given(reason)
            )
        )

    def withdraw(self, run: int, reason: str, reading: int | None = None) -> None:
        """Take a run out of every analysis. Its readings stay on record."""

        def correction(state: State) -> m.Correction:
            readings = [each.but(status="withdrawn") for each in sheets.corrected(state, run, reading, {})]
            return m.Correction(readings=tuple(readings), reason=_given(reason))

        self._submit(correction)

    def amend(self, changes: Mapping[str, Any], reason: str) -> None:
        """Replace some of the campaign's keys; `factors` and `responses` may name only those that change."""

        def amendment(state: State) -> m.Amendment | None:
            spec, rules, changed = amended(state, changes)
            if not changed:
                return None
            return m.Amendment(spec=spec, rules=rules, changed=changed, reason=_given(reason))

        self._submit(amendment)

    def override(self, code: str, reason: str) -> None:
        """Let findings with this code pass from now on. They are then stated as limits, with your reason."""
        from labtrio.agents.critic import TIES

        if code not in TIES:
            raise LabtrioError(
                f"only {', '.join(TIES)} can stop a plan or a verdict, so {code!r} needs no override"
            )
        self._submit(lambda _: m.Override(code=code, reason=_given(reason)))

    def run(self) -> Status:
        """Ask, simulate and tell, until the budget is spent."""
        if not (name := self.spec.lab):
            raise LabtrioError(NO_LAB)
        lab = load_lab(name, self.lab_folder())
        while len(self.ask()):
            self._submit(lambda state: simulate(lab, state) if state.pending else None)
        return self.status()

    def _submit(self, compose: Callable[[State], m.Input | None]) -> list[m.Event]:
        """A conclusion also goes into the notebook; asking again makes up for a kill in between."""
        events = self.record.submit(compose)
        if (state := self.record.state).conclusion and state.spec.notebook:
            with self.record.journal.reading() as pages:
                path = pages.about("notebook")
            try:
                remember(Notebook(Path(path or self.directory / state.spec.notebook)), self.record)
            except LabtrioError as error:  # the results are on record, so this is no failure to record them
                warnings.warn(
                    f"{error}; `labtrio notebook add` can add this campaign later",
                    RuntimeWarning,
                    stacklevel=3,
                )
        return events

    def lab_folder(self) -> Path:
        with self.record.journal.reading() as pages:
            return Path(pages.about("lab folder") or self.directory)

    def status(self) -> Status:
        state = self.record.state
        return Status.of(state, self.record.head.digest)

    def recommendation(self) -> Recommendation:
        """The best setting on all results so far."""
        if not (best := self.status().recommendation):
            raise LabtrioError("there are too few results to recommend a setting; tell at least two")
        return best

    def report(self) -> Path:
        """Write `report.html`, and beside it the Markdown, figures, data and analysis script."""
        from labtrio.experiments.report import write_report

        return write_report(self.record, self.directory)


def _given(reason: str) -> str:
    if not reason.strip():
        raise LabtrioError("give a reason; it goes on record")
    return reason.strip()
