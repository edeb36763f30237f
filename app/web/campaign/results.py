"""The readings on record, the team's queries about them, and a person's corrections."""

import math
from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import pandas as pd
from nicegui import ui

from labtrio.experiments.campaign import Campaign
from labtrio.experiments.report.plates import plates
from labtrio.experiments.sheets.columns import MISHAP
from labtrio.formats.writing import csv_bytes
from labtrio.schema.runs import Reading
from labtrio.schema.words import counted, numbered
from labtrio.web import parts
from labtrio.web.campaign import setup
from labtrio.web.campaign.view import View, asking
from labtrio.web.parts import button, card, choice, line, text_field

_STATUSES = {
    "ok": "It gave a result",
    "lost": "Lost by bad luck",
    "infeasible": "Setting gives nothing",
    "withdrawn": "Withdrawn",
}
_PAGE = 100  # readings shown at a time
_MOST_QUERIES = 10  # at a time; the next appear as these are answered
_PRESSED = "(event) => { const key = event.target.closest('button')?.dataset.key; if (key) emit(key) }"


def result_text(reading: Reading, name: str) -> str:
    """As it would be typed."""
    value, side = parts.in_full(reading.values.get(name)), reading.censored.get(name)
    if side and not value:
        return f"{side} the limit"
    return {"below": "<", "above": ">", None: ""}[side] + value


def queries(view: View) -> None:
    waiting = [each for each in view.state.rulings.values() if each.needs_review]
    if not waiting:
        return
    readings = {each.label: each for each in view.state.readings.values()}
    with card(f"The team has {counted(len(waiting), 'question')} for you"):
        for ruling in waiting[:_MOST_QUERIES]:
            with parts.notice(f"{ruling.subject.name}: {ruling.why}.", "warning"):
                if reading := readings.get(ruling.subject.name):
                    button("Answer", partial(change, view, reading, ruling.why))
                else:
                    button("Change the set-up", partial(setup.amend, view))


def tab(view: View) -> None:
    queries(view)
    readings = [each for of_run in view.state.by_run.values() for each in of_run]
    with card():
        if not readings:
            parts.empty("table_rows", "No result has been recorded yet.")
            return
        rows = pd.DataFrame([_cells(view, each) for each in readings]).fillna("")
        rows = rows[[name for name in rows if name != "counts" and rows[name].any()] + ["counts"]]
        with line().classes("spread"):
            parts.heading(
                counted(len(readings), "reading"),
                "Nothing is overwritten: each change goes on record with your reason.",
            )
            with line():
                if any(view.state.ledger.sheets):
                    button("Take back a sheet", partial(_retract, view), "undo", "quiet")
                button("Download", lambda: ui.download.content(csv_bytes(rows), "results.csv"), "download")
        shown = ui.html(_table(rows[:_PAGE]), sanitize=False).classes("scrolls tall")
        shown.on("click", lambda event: change(view, readings[int(event.args)]), js_handler=_PRESSED)
        if len(rows) > _PAGE:
            pages = ui.pagination(1, math.ceil(len(rows) / _PAGE)).props("max-pages=9")
            pages.on_value_change(
                lambda page: shown.set_content(_table(rows[(page.value - 1) * _PAGE :][:_PAGE]))
            )
    if view.state.plates:
        with card():
            parts.blocks(list(plates(view.state)))


def _cells(view: View, reading: Reading) -> dict[str, str]:
    state, run = view.state, view.state.runs[reading.run]
    settings = run.settings | reading.actual
    cells = {
        "run": str(run.run) if run.run > 0 else f"earlier {-run.run}",
        "reading": str(reading.reading) * reading.numbered,
        "batch": str(run.block) * (run.block > 0),
        **{view.labelled(name): parts.in_full(settings[name]) for name in view.spec.factors},
        **{view.labelled(name): result_text(reading, name) for name in view.spec.measured},
    }
    for name, cell in (reading.nuisance | reading.observed).items():
        cells[f"{name} (as written)" if name in (*cells, "counts") else name] = parts.in_full(cell)
    if reading.status != "ok":
        counts = f"no: {reading.status}"
    else:
        counts = (
            "yes" if state.action(reading) == "keep" else f"no: {state.rulings['row', reading.label].why}"
        )
    return cells | {MISHAP: reading.mishap, "note": reading.note, "counts": counts}


def _table(rows: pd.DataFrame) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in ["", *rows.columns])
    body = []
    for key, row in zip(rows.index, rows.to_dict("records"), strict=True):
        label = f"Change run {row['run']}" + (f", reading {row['reading']}" if row.get("reading") else "")
        cells = "".join(f"<td>{escape(cell)}</td>" for cell in row.values())
        press = f'<button class="link" data-key="{key}" aria-label="{escape(label)}">Change</button>'
        body.append(f'<tr class="{"" if row["counts"] == "yes" else "aside"}"><td>{press}</td>{cells}</tr>')
    return f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table>"


def change(view: View, reading: Reading, query: str = "") -> None:
    """Only the cells that are edited are corrected."""
    run, number = reading.run, reading.reading if reading.numbered else None
    results = {name: result_text(reading, name) for name in view.spec.measured}
    settings = view.state.runs[run].settings | reading.actual | reading.nuisance | reading.observed
    others = {name: parts.in_full(cell) for name, cell in settings.items()} | {
        MISHAP: reading.mishap,
        "note": reading.note,
    }
    before, label = results | others | {"status": reading.status}, reading.label.capitalize()
    fields: dict[str, Any] = {}

    async def correct(reason: str) -> None:
        edits = {
            name: text for name, field in fields.items() if (text := field.value.strip()) != before[name]
        }
        if edits:
            await ask.record(f"{label} is corrected.", Campaign.correct, run, edits, reason, number)
        else:
            ask.work.fail("No cell was changed. Change one, or say that the result stands.")

    def recording(done: str, step: Callable[..., None], *given: Any) -> Callable[[str], Any]:
        return lambda reason: ask.record(done, step, run, *given, reason, number)

    lead = (
        f"The team asks because {query}."
        if query
        else "Correct it, vouch for it as it stands, or leave it out."
    )
    with asking(view, label, lead) as ask:
        with line():
            fields |= {name: text_field(view.labelled(name), text) for name, text in results.items()}
            fields["status"] = choice("What happened", _STATUSES, reading.status)
        with parts.fold("Settings and notes", bool(reading.mishap)), line():
            fields |= {name: text_field(name, text) for name, text in others.items()}
        ask.reason("misread the dial")
        ask.offer("Withdraw", recording(f"{label} is withdrawn.", Campaign.withdraw), "plain")
        ask.offer("It stands", recording(f"{label} stands.", Campaign.correct, {}), "plain")
        ask.offer("Correct", correct)


def _retract(view: View) -> None:
    sheets = {
        number: f"Sheet {number}: {numbered('run', {run for run, _ in added}) if added else 'controls'}"
        for number, added in enumerate(view.state.ledger.sheets, 1)
        if added or view.state.plates_by_sheet.get(number)
    }
    lead = "For results that were recorded by mistake. The sheet's runs are pending again."
    with asking(view, "Take back a sheet", lead) as ask:
        sheet = choice("Sheet", sheets, max(sheets))
        ask.reason("it was last week's file")
        ask.offer(
            "Take it back",
            lambda reason: ask.record(
                f"Sheet {sheet.value} is taken back.", Campaign.retract, reason, sheet.value
            ),
        )
