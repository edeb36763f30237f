"""The grid in which results are typed. What is typed goes to the campaign's folder at once."""

from typing import Any

from nicegui import events, ui

from labtrio.experiments.sheets.columns import MISHAP
from labtrio.experiments.typed_results import Cells, type_in, typed_cells
from labtrio.schema.words import counted
from labtrio.web import parts
from labtrio.web.campaign.results import result_text
from labtrio.web.campaign.view import View

_STATUSES = [["", ""], ["lost", "Lost by bad luck"], ["infeasible", "Setting gives nothing"]]
_LAST_COLUMNS = {"status": "If there is no result", MISHAP: "Mishap", "note": "Note"}
_LOOK_EVERY = 1.0  # seconds, for what is typed in another tab


class Grid(ui.element, component="grid.js"):
    def __init__(self, view: View, places: dict[int, str]) -> None:
        """`places` are the runs' positions, if the bench has any."""
        super().__init__()
        self.view, self.places = view, places
        self.cells = typed_cells(view.campaign.directory)
        self.readings = max([1, *(reading for _, reading, _ in self.cells)])
        self.extras: list[str] = []
        self.props["store"] = f"typed {view.campaign.directory} {view.campaign.record.origin}"
        self.on("typed", self._typed)
        self.problem = parts.stack()
        ui.timer(_LOOK_EVERY, self.look, immediate=False)
        self.lay_out()

    def look(self) -> None:
        if (cells := typed_cells(self.view.campaign.directory)) != self.cells:
            self.cells = cells
            self.lay_out()

    def lay_out(self) -> None:
        """Whatever has been typed has a cell, so that nothing is recorded unseen."""
        view, typed = self.view, [name for _, _, name in self.cells]
        others = [name for name in (*self.extras, *typed) if name not in _LAST_COLUMNS]
        names = list(dict.fromkeys([*view.spec.measured, *others, *_LAST_COLUMNS]))
        due = {(run.run, number) for run in view.state.due for number in range(1, self.readings + 1)}
        keys = sorted(due | {key[:2] for key in self.cells} | set(incomplete(view)))
        several = any(reading > 1 for _, reading in keys)
        given = ["Run", *["Reading"] * several, *["Place"] * bool(self.places)]
        self.props["given"] = [*given, *map(view.labelled, view.spec.factors)]
        self.props["columns"] = list(map(self._column, names))
        self.props["rows"] = [self._row(*key, names, several) for key in keys if key[0] in view.state.runs]
        self.props["saved"] = _listed(self.cells)

    def _column(self, name: str) -> dict[str, Any]:
        if name in self.view.spec.measured:
            return {"name": name, "label": self.view.labelled(name), "kind": "result"}
        choices = _STATUSES if name == "status" else None
        return {"name": name, "label": _LAST_COLUMNS.get(name, name), "choices": choices}

    def _row(self, run: int, reading: int, names: list[str], several: bool) -> dict[str, Any]:
        state = self.view.state
        settings, known = state.runs[run].settings, state.readings.get((run, reading))
        given = [run, *[reading] * several, *[self.places.get(run, "")] * bool(self.places)]
        return {
            "run": run,
            "reading": reading,
            "label": f"run {run}" + f", reading {reading}" * several,
            "given": [*given, *(parts.in_full(settings[name]) for name in state.spec.factors)],
            "recorded": [result_text(known, name) if known else "" for name in names],
        }

    def _typed(self, event: events.GenericEventArguments) -> None:
        edits, folder = event.args["cells"], self.view.campaign.directory
        type_in(folder, {(int(run), int(reading), name): text for run, reading, name, text in edits})
        self.look()
        self.run_method("settle", edits)
        with self.problem.clear():
            if misfit := event.args.get("misfit"):
                size = f"{counted(misfit[0], 'row')} of {counted(misfit[1], 'cell')}"
                parts.failure(
                    f"Those {size} do not fit from that cell, so none was pasted. Copy only the "
                    "results, in the "
                    "order of the runs. A whole sheet with its column names goes in under Upload results."
                )


def incomplete(view: View) -> list[tuple[int, int]]:
    """The readings of the last batch that still lack one of their results."""
    state = view.state
    return [
        key
        for key, each in state.readings.items()
        if each.status == "ok"
        and state.runs[each.run].block == state.batches > 0
        and view.spec.measured.keys() - {*each.values, *each.censored}
    ]


def _listed(cells: Cells) -> list[list[object]]:
    return [[*key, text] for key, text in cells.items()]
