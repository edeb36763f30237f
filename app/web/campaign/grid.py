"""The grid in which results are typed. What is typed goes to the campaign's folder at once."""

from typing import Any

from nicegui import events, ui

from labtrio.experiments.sheets.columns import MISHAP
from labtrio.experiments.typed_results import Row, TypedSheet, awaited_rows
from labtrio.schema.errors import LabtrioError
from labtrio.schema.words import counted
from labtrio.web import parts
from labtrio.web.campaign.results import result_text
from labtrio.web.campaign.view import View
from labtrio.web.work import explained

_STATUSES = [["", ""], ["lost", "Lost by bad luck"], ["infeasible", "Setting gives nothing"]]
_LAST_COLUMNS = {"status": "If there is no result", MISHAP: "Mishap", "note": "Note"}
_LOOK_EVERY = 1.0  # seconds, for what is typed in another tab


class Grid(ui.element, component="grid.js"):
    def __init__(self, view: View) -> None:
        super().__init__()
        self.view, self.sheet = view, TypedSheet(view.campaign.directory, view.state)
        self.cells = self.sheet.cells()
        self.readings = max([1, *(row.reading for row, _ in self.cells)])
        self.extras: list[str] = []
        self.props["store"] = f"typed {view.campaign.directory} {view.campaign.record.origin}"
        self.on("typed", self._typed).on("misfit", self._misfit)
        self.problem = parts.stack()
        ui.timer(_LOOK_EVERY, self.look, immediate=False)
        self.lay_out()

    def look(self) -> None:
        try:
            cells = self.sheet.cells()
        except LabtrioError as error:
            with self.problem.clear():
                parts.failure(explained(error))
            return
        if cells != self.cells:
            self.cells = cells
            self.lay_out()

    def lay_out(self) -> None:
        """Whatever has been typed has a cell, so that nothing is recorded unseen."""
        view = self.view
        rows = list(
            dict.fromkeys([*awaited_rows(view.state, self.readings), *(row for row, _ in self.cells)])
        )
        others = [
            name for name in (*self.extras, *(name for _, name in self.cells)) if name not in _LAST_COLUMNS
        ]
        names = list(dict.fromkeys([*view.spec.measured, *others, *_LAST_COLUMNS]))
        names = [name for name in names if name not in self.sheet.naming.values()]
        self.rows, self.names = set(rows), names
        given = {"Run": [row.control or row.run for row in rows]}
        if any(row.reading > 1 and not row.position for row in rows):
            given["Reading"] = [row.reading for row in rows]
        for field in ("load", "position"):
            if any(cells := [getattr(row, field) for row in rows]):
                given[self.sheet.naming[field].capitalize()] = cells
        self.props["given"] = [*given, *map(view.labelled, view.spec.factors)]
        self.props["columns"] = list(map(self._column, names))
        self.props["rows"] = [
            self._row(row, cells, names) for row, *cells in zip(rows, *given.values(), strict=True)
        ]
        self.props["saved"] = [[list(row), name, text] for (row, name), text in self.cells.items()]
        self.update()  # though the props be as before, since the browser's cells have moved on

    def _column(self, name: str) -> dict[str, Any]:
        if name in self.view.spec.measured:
            return {"name": name, "label": self.view.labelled(name), "kind": "result"}
        choices = _STATUSES if name == "status" else None
        return {"name": name, "label": _LAST_COLUMNS.get(name, name), "choices": choices}

    def _row(self, row: Row, given: list[Any], names: list[str]) -> dict[str, Any]:
        state = self.view.state
        settings = state.runs[row.run].settings if row.run in state.runs else {}
        known = state.readings.get((row.run, row.reading))
        return {
            "key": list(row),
            "label": str(row),
            "given": [*given, *(parts.in_full(settings.get(name)) for name in state.spec.factors)],
            "recorded": [result_text(known, name) if known else "" for name in names],
        }

    def _typed(self, event: events.GenericEventArguments) -> None:
        """The browser shows these cells already, unless it kept them from an earlier layout."""
        edits = {(Row(*row), name): text for row, name, text in event.args["cells"]}
        is_current = self.sheet.cells() == self.cells
        self.sheet.type_in(edits)
        self.cells = self.sheet.cells()
        if not (is_current and all(row in self.rows and name in self.names for row, name in edits)):
            self.lay_out()
        self.run_method("settle", event.args["cells"])
        if self.problem.default_slot.children:
            self.problem.clear()

    def _misfit(self, event: events.GenericEventArguments) -> None:
        rows, cells = event.args
        with self.problem.clear():
            parts.failure(
                f"Those {counted(rows, 'row')} of {counted(cells, 'cell')} do not fit from that "
                "cell, so none "
                "was pasted. Copy only the results, in the grid's order. A whole sheet with its column names "
                "goes in under Upload results."
            )
