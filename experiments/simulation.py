"""Hands a batch to a simulator, and turns whatever goes wrong there into one line."""

import threading
from collections.abc import Collection, Sequence
from concurrent.futures import Future

import pandas as pd

from labtrio.agents.state import State
from labtrio.experiments.rows import label
from labtrio.experiments.sheets import new_readings
from labtrio.formats.table import as_table
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError, described
from labtrio.schema.lab import Batch, Lab, LabResult
from labtrio.schema.messages import Results
from labtrio.schema.runs import Run


def run_sheet(state: State, runs: Sequence[Run]) -> pd.DataFrame:
    columns = {name: [run.settings[name] for run in runs] for name in state.spec.factors}
    return pd.DataFrame({"run": [run.run for run in runs]} | columns)


def simulate(lab: Lab, state: State) -> Results:
    """The lab's readings for the pending runs."""
    number, spec = state.pending[0].block, state.spec
    sheet = run_sheet(state, state.pending).assign(**spec.fixed)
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
    readings = new_readings(as_table(result.readings), state, True, observed)
    if missing := {run.run for run in state.pending} - {reading.run for reading in readings}:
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
