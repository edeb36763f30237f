"""Advice on each reading from the lab's own record: its status, its note and the lab's rules."""

from pydantic import Field

from labtrio.schema.advice import Advice, Priority, Subject
from labtrio.schema.base import Level, Typed
from labtrio.schema.rules import Rule
from labtrio.schema.runs import Reading, Run
from labtrio.skills.vet.notes import meaning, says

FIXED_TOLERANCE = 0.1  # a setting that is held fixed and then measured commonly scatters by a few percent
_HELD_OUT = "it stays out of the model until a person confirms it"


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
        if not reading.has_result:
            continue
        planned = runs[reading.run].settings if reading.run in runs else {}
        rules = [rule for rule in request.rules if rule.covers(request.fixed | planned | reading.actual)]
        # What a person said of this very reading comes before a note, and a note before a general rule.
        verdict = (
            _from_a_person(reading, request)
            or _from_a_departure(reading, request)
            or _from_the_note(reading, rules, reading.label in request.doubted)
        )
        advice += [verdict] if verdict else []
    return advice


def _from_a_person(reading: Reading, request: LabRecord) -> Advice | None:
    checked = request.vouched.get(reading.label)
    if reading.status != "ok":
        reason = checked or reading.note or "no reason given"
        return row_advice(reading, "exclude", f"it is marked {reading.status}: {reason}")
    if reading.mishap:
        return row_advice(reading, "exclude", f'it is marked as a mishap: "{reading.mishap}"')
    return row_advice(reading, "keep", f"a person checked it: {checked}") if checked else None


def _from_a_departure(reading: Reading, request: LabRecord) -> Advice | None:
    """A run at another value of a fixed setting belongs to another experiment."""
    for name, fixed in request.fixed.items():
        actual = reading.actual.get(name, fixed)
        if isinstance(actual, str) or isinstance(fixed, str):
            departs = actual != fixed
        else:
            departs = abs(actual - fixed) > FIXED_TOLERANCE * abs(fixed)
        if departs:
            reason = f"{name} was {actual}, but the campaign holds it at {fixed}; {_HELD_OUT}"
            return row_advice(reading, "query", reason)
    return None


def _from_the_note(reading: Reading, rules: list[Rule], doubted: bool) -> Advice | None:
    quoted = f'its note says "{reading.note}"'
    for rule in rules:
        if rule.exclude_note and says(rule.exclude_note, reading.note):
            return row_advice(
                reading, "exclude", f"{quoted}, which rule {rule.id} sets aside", source="rules"
            )
    meant = meaning(reading.note)
    if meant == "mishap":
        return row_advice(reading, "exclude", quoted)
    if meant == "possible mishap":
        return row_advice(reading, "query", f"{quoted}, which may be a mishap; {_HELD_OUT}")
    expected = any(rule.expect and says(rule.expect, reading.note) for rule in rules)
    if meant == "not understood" and not expected:
        return row_advice(reading, "query", f"{quoted}; if that was a mishap, withdraw it", "cleaning")
    return _explanation(reading, rules) if doubted else None


def _explanation(reading: Reading, rules: list[Rule]) -> Advice | None:
    """A reason on record to believe an outlier."""
    if meaning(reading.note) == "treatment":
        return row_advice(reading, "keep", f'its note says "{reading.note}"')
    for rule in rules:
        if rule.expect:
            reason = f"rule {rule.id} expects {rule.expect} {rule.when or 'anywhere'}"
            return row_advice(reading, "keep", reason, source="rules")
    return None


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
