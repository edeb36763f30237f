"""A campaign, real or simulated: ask for runs, tell the results."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from labtrio.agents.state import State
from labtrio.experiments import campaign_file, predictions
from labtrio.experiments.amending import amendment_of_keys
from labtrio.experiments.lessons import remember
from labtrio.experiments.notebook import Notebook
from labtrio.experiments.places import notebook_of, place, places
from labtrio.experiments.receipt import Receipt
from labtrio.experiments.record import Listener, Record
from labtrio.experiments.sheets import corrections
from labtrio.experiments.sheets.arrivals import is_export, table_of_results
from labtrio.experiments.sheets.exports import from_export
from labtrio.experiments.sheets.origin import refuse_foreign
from labtrio.experiments.sheets.own_plan import read_plan
from labtrio.experiments.sheets.results import Intake, results_sheet
from labtrio.experiments.sheets.typed_plates import from_typed
from labtrio.experiments.simulation import refuse_changed_lab, run_sheet, simulate
from labtrio.experiments.sources import NO_LAB, Source, brief, load_spec, refuse_another_campaign
from labtrio.experiments.status import Status
from labtrio.formats.page import printable
from labtrio.formats.table import as_table
from labtrio.schema import messages as m
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, Rejected
from labtrio.schema.observations import Recommendation
from labtrio.schema.spec import Spec
from labtrio.simulators.registry import load_lab

if TYPE_CHECKING:
    from labtrio.agents.team import Policies
    from labtrio.experiments.real_lab import Sheet

Folder = str | os.PathLike[str]
TableLike = pd.DataFrame | str | os.PathLike[str] | list[dict[str, Any]]


class Campaign:
    """Everything is in the folder's journal, so any process can open it and carry on.

    Edits to a `campaign.toml` in the folder are taken in before anything else is done.
    `listener` is called with each message once it is safely on record. `policies` gives your own
    policy or AutoGen agent for any of the roles.
    """

    def __init__(
        self, directory: Folder, listener: Listener | None = None, policies: "Policies | None" = None
    ) -> None:
        self.directory = Path(directory).absolute()
        self.record = Record(self.directory, listener, policies)

    @classmethod
    def create(
        cls,
        spec: Source,
        directory: Folder,
        seed: int = 0,
        listener: Listener | None = None,
        policies: "Policies | None" = None,
    ) -> Self:
        """Start a campaign, or open the folder if it holds this very campaign and seed."""
        loaded, folder = load_spec(spec)
        first, campaign = brief(loaded, folder, seed), cls(directory, listener, policies)
        try:
            campaign.directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LabtrioError(f"cannot make the folder {directory}: {error.strerror}") from None
        where, file = places(loaded, folder, campaign.directory), {}
        with suppress(LabtrioError):  # most folders have no campaign file
            file = campaign_file.Contents.of(campaign.directory).facts()
        if not campaign.record.begin(first, where | file):
            refuse_another_campaign(campaign.record.brief, first, folder, campaign.directory)
            campaign.record.note(where)
        return campaign

    @classmethod
    def open(
        cls, directory: Folder, listener: Listener | None = None, policies: "Policies | None" = None
    ) -> Self:
        campaign = cls(directory, listener, policies)
        campaign.record.state  # noqa: B018  (refuses a missing or damaged journal now rather than later)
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
            return m.Request(own_plan=read_plan(as_table(plan), state))

        events = self._submit(request)
        if events and isinstance(review := events[-1], m.Review) and not review.approved:
            codes = " and ".join(dict.fromkeys(each.code for each in review.objections))
            raise Rejected(f"{review} To go ahead all the same, override {codes} with a reason.")
        return run_sheet(self.record.state, own_columns=True)

    def work_order(
        self, suffix: str = "csv", plan: TableLike | None = None, relayout: bool = False
    ) -> "Sheet":
        """Ask, and write the batch's run sheet (`csv` or `xlsx`) and printable work order into the folder.

        A batch keeps the wells that it was first given, unless `relayout` says that it has not been begun.
        """
        from labtrio.experiments.real_lab import next_sheet

        return next_sheet(self, suffix, plan, relayout)

    def tell(self, sheet: TableLike, plate: int | Sequence[int] = (), **options: Any) -> Receipt:
        """Record results, in any order and any number of parts: a run sheet, or an instrument's export.

        In a DataFrame, a run whose responses are all NaN is lost. In a file, or from `read_table`,
        an empty row is still to come. `plate` says which plates an export is of, where several are waiting.
        Further keywords settle how a file is read, as in `read_table` and `read_plate`.
        """
        table = table_of_results(sheet, self.record.state, options)
        from_file = isinstance(sheet, str | os.PathLike) or "notes" in getattr(sheet, "attrs", {})
        numbers = list(plate) if isinstance(plate, Iterable) else [plate]
        not_taken: list[str] = []

        def results(state: State) -> m.Results | None:
            if is_export(table):
                found = from_export(table, state, numbers)
            else:
                filled = results_sheet(table, state.spec)
                refuse_foreign(filled, self.record.origin, state)
                found = from_typed(filled, state)
            not_taken.extend(found.not_taken)
            readings = Intake(state, blank_is_lost=not from_file, not_taken=not_taken).read(found.sheet)
            plates = tuple(each for each in found.plates if each not in state.plates)
            return m.Results(readings=readings, plates=plates) if readings or plates else None

        receipt = Receipt.of(self._submit(results), self.record.state, not_taken)
        if receipt.queries and not self.record.listener:
            warnings.warn(printable("Please check " + " ".join(receipt.queries)), stacklevel=2)
        return receipt

    def correct(self, run: int, values: Mapping[str, Level], reason: str, reading: int | None = None) -> None:
        """Change a result, a setting or any other cell. With no `values`, vouch for the run as it stands."""

        def correction(state: State) -> m.Correction:
            if values:
                readings = corrections.corrected(state, run, reading, values)
            else:
                readings = corrections.confirmed(state, run, reading)
            return m.Correction(readings=tuple(readings), reason=_given(reason))

        self._submit(correction)

    def withdraw(self, run: int, reason: str, reading: int | None = None) -> None:
        """Take a run out of every analysis. Its readings stay on record."""

        def correction(state: State) -> m.Correction:
            readings = [each.but(status="withdrawn") for each in corrections.recorded(state, run, reading)]
            whole_run = run if reading is None else None
            return m.Correction(readings=tuple(readings), reason=_given(reason), whole_run=whole_run)

        self._submit(correction)

    def retract(self, reason: str, sheet: int | None = None) -> None:
        """Take back a whole recorded sheet, by default the last, so that its runs are pending again."""

        def retraction(state: State) -> m.Retraction:
            sheets = enumerate(state.ledger.sheets, 1)
            standing = [number for number, added in sheets if added or state.plates_by_sheet.get(number)]
            if not standing:
                raise LabtrioError("there is no recorded sheet to take back")
            if sheet not in (None, *standing):
                raise LabtrioError(f"there is no sheet {sheet} to take back; choose from {standing}")
            return m.Retraction(sheet=sheet or standing[-1], reason=_given(reason))

        self._submit(retraction)

    def amend(self, changes: Mapping[str, Any], reason: str) -> None:
        """Replace some of the campaign's keys; `factors` and `responses` may name only those that change."""
        self._submit(lambda state: amendment_of_keys(state, changes, _given(reason)))

    def override(self, code: str, reason: str) -> None:
        """Let findings with this code pass from now on. They are then stated as limits, with your reason."""
        from labtrio.agents.critic import OVERRIDABLE

        if code not in OVERRIDABLE:
            raise LabtrioError(
                f"only {', '.join(OVERRIDABLE)} can stop a plan or a verdict, so {code!r} needs no override"
            )
        self._submit(lambda _: m.Override(code=code, reason=_given(reason)))

    def run(self, batches: int | None = None) -> Status:
        """Ask, simulate and tell, until the budget is spent or so many more `batches` are done."""
        if not (name := self.spec.lab):
            raise LabtrioError(NO_LAB)
        folder = place(self.directory, self.record.about("lab folder"))
        lab = load_lab(name, folder)
        refuse_changed_lab(lab, folder, self.record)
        done = 0
        while done != batches and len(self.ask()):
            self._submit(lambda state: simulate(lab, state) if state.pending else None)
            done += 1
        return self.status()

    def status(self) -> Status:
        """Where the campaign stands. It says so if the campaign file has edits that cannot be taken in."""
        unapplied = None
        try:
            self.take_in_edits()
        except LabtrioError as error:
            unapplied = (
                f"This leaves out the edits to {campaign_file.FILE}, which cannot be taken in: {error}."
            )
        status = Status.of(self.record.state, self.record.head.digest)
        notes = campaign_file.overruled_values(self.record, self.directory)
        return status.but(unapplied_edits=unapplied, notes=notes)

    def recommendation(self) -> Recommendation:
        """The best setting on all results so far."""
        status = self.status()
        if status.unapplied_edits:
            warnings.warn(status.unapplied_edits, stacklevel=2)
        if not status.recommendation:
            raise LabtrioError("there are too few results to recommend a setting; tell at least two")
        return status.recommendation

    def predict(self, settings: TableLike) -> pd.DataFrame:
        """Each row's settings, with every response's predicted mean, `NAME low` and `NAME high`.

        `allowed` says whether the campaign could run the row.
        """
        self.take_in_edits()
        return predictions.predictions(self.record.state, as_table(settings))

    def trade_off(self) -> pd.DataFrame:
        """Settings to choose from, at each of which one response can only gain if another loses."""
        self.take_in_edits()
        if not (options := predictions.model_profile(self.record.state).trade_off):
            raise LabtrioError(
                "a trade-off takes two responses that have results, and a goal, a target or one limit"
            )
        return predictions.predictions_frame(options)

    def leave_one_out(self) -> pd.DataFrame:
        """Each run's result, beside what the other runs predict for it and the 95% range of that."""
        self.take_in_edits()
        return predictions.left_out_frame(predictions.model_profile(self.record.state))

    def report(self, overwrite: bool = False) -> Path:
        """Write `report.html`, and beside it the Markdown, figures, data and analysis script.

        A file that was edited since the last report is replaced only with `overwrite`.
        """
        from labtrio.experiments.report import write_report

        return write_report(self.record, self.status(), self.directory, overwrite)

    def take_in_edits(self) -> None:
        """Put on record what was changed in the folder's campaign file, or raise if that cannot be."""
        before = self.record.state
        campaign_file.take_in_edits(self.record, self.directory)
        if self.record.state is not before:
            self._update_notebook(before)

    def _submit(self, compose: Callable[[State], m.Input | None]) -> list[m.Event]:
        self.take_in_edits()
        before = self.record.state
        events = self.record.submit(compose)
        self._update_notebook(before)
        return events

    def _update_notebook(self, before: State) -> None:
        """A conclusion goes into the notebook, and out again if it no longer stands.

        Asking again makes up for a kill in between.
        """
        state = self.record.state
        if not (state.spec.notebook and (state.conclusion or before.conclusion)):
            return
        try:
            remember(Notebook(notebook_of(self.record, self.directory)), self.record)
        except LabtrioError as error:  # the results are on record, so this is no failure to record them
            advice = "`labtrio notebook add` can add this campaign later"
            warnings.warn(f"{error}; {advice}", RuntimeWarning, stacklevel=4)


def _given(reason: str) -> str:
    if not reason.strip():
        raise LabtrioError("give a reason; it goes on record")
    return reason.strip()
