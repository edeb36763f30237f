"""Hands a batch to a simulator, and turns whatever goes wrong there into one line."""

import threading
from collections.abc import Collection
from concurrent.futures import Future
from pathlib import Path

import pandas as pd

from labtrio.agents.state import State
from labtrio.experiments.environment import TOLERANCE
from labtrio.experiments.json_values import first_difference
from labtrio.experiments.record import Record
from labtrio.experiments.sheets.cells import label
from labtrio.experiments.sheets.results import Intake, results_sheet
from labtrio.formats.table import as_table
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError, described
from labtrio.schema.lab import Batch, Lab, LabResult
from labtrio.schema.messages import Results
from labtrio.simulators.registry import source_digest

_CHECKED_CODE = "lab code"


def run_sheet(state: State, own_columns: bool = False) -> pd.DataFrame:
    """The runs to do now. `own_columns` adds those that a person's plan came with."""
    runs = state.due
    columns = {name: [run.settings[name] for run in runs] for name in state.spec.factors}
    sheet = pd.DataFrame({"run": [run.run for run in runs]} | columns)
    own = [state.own_columns.get(run.run, {}) for run in runs]
    return sheet.join(pd.DataFrame(own)) if own_columns and any(own) else sheet


def refuse_changed_lab(lab: Lab, folder: Path, record: Record) -> None:
    """After its code has changed, a simulator has to give the readings that are on record to go on."""
    name = record.state.spec.lab
    code = source_digest(name, folder) if name else None
    if code is None or code == record.about(_CHECKED_CODE):
        return
    state = State.begin(record.brief)
    for message in record.messages[1:]:
        if (
            isinstance(message, Results)
            and message.simulated
            and readings_difference(lab, state, message, TOLERANCE)
        ):
            raise LabtrioError(
                f"the code of {name} has changed, and no longer gives batch {state.due[0].block} as it is on "
                f"record in {record.journal.path.parent}; choose another folder, or delete that one"
            )
        state = state.after(message)
    record.note({_CHECKED_CODE: code})


def readings_difference(lab: Lab, state: State, recorded: Results, tolerance: float) -> str | None:
    """How the lab's answer to the runs that are due differs from the one on record, if it does."""
    if not state.due:
        return "no batch was due"
    try:
        again = simulate(lab, state)
    except LabtrioError as error:
        return str(error)
    old, new = (each.model_dump(mode="json", exclude={"version"}) for each in (recorded, again))
    return first_difference(old, new, tolerance)


def simulate(lab: Lab, state: State) -> Results:
    """The lab's readings for the runs that are due."""
    number, spec = state.due[0].block, state.spec
    sheet = run_sheet(state).assign(**spec.fixed)
    outcome: Future[pd.DataFrame | LabResult] = Future()

    def work() -> None:
        try:
            outcome.set_result(lab.run(sheet, Batch(state.seed, number)))
        except BaseException as error:  # a user's code can raise anything, sys.exit included
            outcome.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)  # a daemon, so that one that hangs can be left behind
    worker.start()
    worker.join(spec.lab_timeout)
    failed = f"lab {spec.lab!r} failed on batch {number}"
    if not outcome.done():
        raise LabtrioError(
            f"{failed}: no answer in {spec.lab_timeout:g} s; raise lab_timeout if it needs longer"
        )
    if error := outcome.exception():
        raise LabtrioError(f"{failed}: {described(error)}") from error
    result = outcome.result()
    result = result if isinstance(result, LabResult) else LabResult(result)
    try:
        return _results(result, state, getattr(lab, "observed", ()))
    except LabtrioError as error:
        raise LabtrioError(f"{failed}: {error}") from None


def _results(result: LabResult, state: State, observed: Collection[str]) -> Results:
    readings = Intake(state, True, observed).read(results_sheet(as_table(result.readings), state.spec))
    if missing := {run.run for run in state.due} - {reading.run for reading in readings}:
        raise LabtrioError(f"it gave no row for run {min(missing)}; give NaN for a run that failed")
    traces = {
        name: {
            str(key): [None if pd.isna(cell) is True else label(cell) for cell in cells.tolist()]
            for key, cells in as_table(trace).items()
        }
        for name, trace in result.traces.items()
    }
    took = {"hours": result.hours, "cost": result.cost}
    return validated(Results, {"readings": readings, "traces": traces, "simulated": True} | took)
