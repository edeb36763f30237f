"""Advice on each reading from the lab's own record: its status, its note and the lab's rules."""

from pydantic import Field

from labtrio.schema.advice import Advice, Priority, Subject
from labtrio.schema.base import Level, Typed
from labtrio.schema.rules import Rule
from labtrio.schema.runs import Reading, Run
from labtrio.skills.vet.notes import names_a_fault, names_a_treatment, says


class LabRecord(Typed):
    readings: tuple[Reading, ...]
    runs: tuple[Run, ...] = Field(
        (), description="Lets a repeat in another block bear out a surprising value."
    )
    vouched: dict[str, str] = Field({}, description="Rows that a person has checked, each with the reason.")
    rules: tuple[Rule, ...] = ()
    fixed: dict[str, Level] = Field({}, description="Settings that every run shares, for the rules.")
    doubted: tuple[str, ...] = Field((), description="Rows that cleaning wants dropped.")


def advice_from_record(request: LabRecord) -> list[Advice]:
    runs = {run.run: run for run in request.runs}
    advice = []
    for reading in request.readings:
        if reading.values:
            advice += _from_record(reading, request)
            advice += _from_rules(reading, runs.get(reading.run), request)
    return advice


def _from_record(reading: Reading, request: LabRecord) -> list[Advice]:
    checked, quoted = request.vouched.get(reading.label), f'the lab record says "{reading.note}"'
    if reading.status != "ok":
        return [
            row_advice(
                reading,
                "exclude",
                f"it is marked {reading.status}: {checked or reading.note or 'no reason given'}",
            )
        ]
    if checked:
        return [row_advice(reading, "keep", f"a person checked it: {checked}")]
    advice = [row_advice(reading, "exclude", quoted)] if names_a_fault(reading.note) else []
    if names_a_treatment(reading.note) and (advice or reading.label in request.doubted):
        advice.append(
            row_advice(reading, "keep", quoted if not advice else "it also speaks of a deliberate treatment")
        )
    return advice


def _from_rules(reading: Reading, run: Run | None, request: LabRecord) -> list[Advice]:
    if (
        not reading.values
        or reading.status != "ok"
        or reading.label in request.vouched
        or names_a_fault(reading.note)
    ):
        return []  # what is known of this very reading comes before what holds in general
    rules = [
        rule
        for rule in request.rules
        if rule.covers(request.fixed | (run.settings if run else {}) | reading.actual)
    ]
    for rule in rules:
        if rule.exclude_note and says(rule.exclude_note, reading.note):
            return [
                row_advice(
                    reading,
                    "exclude",
                    f'its note says "{reading.note}", which rule {rule.id} sets aside',
                    source="rules",
                )
            ]
    expecting = [rule for rule in rules if rule.expect and reading.label in request.doubted]
    return [
        row_advice(reading, "keep", f"rule {r.id} expects {r.expect} {r.when or 'anywhere'}", source="rules")
        for r in expecting
    ]


def row_advice(
    reading: Reading, action: str, reason: str, priority: Priority = "knowledge", source: str = "lab record"
) -> Advice:
    return Advice(
        subject=Subject(kind="row", name=reading.label),
        action=action,
        priority=priority,
        reason=reason,
        source=source,
    )
