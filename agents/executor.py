"""The executor sends approved runs to the lab, and analyses what comes back."""

from collections.abc import Sequence

import pandas as pd

from labtrio.agents import rulings
from labtrio.agents.confirmation import last_trial
from labtrio.agents.desk import Desk
from labtrio.agents.state import State
from labtrio.agents.write_up import write_up
from labtrio.arbitration.ranges import range_advice
from labtrio.domain.space import Space
from labtrio.schema.advice import Advice
from labtrio.schema.anomalies import Sighting
from labtrio.schema.messages import Amendment, Analysis, Order, Recall, Results
from labtrio.schema.observations import PLAUSIBILITY, Recommendation
from labtrio.schema.runs import Reading
from labtrio.schema.words import joined
from labtrio.skills import clean, observe, recommend, vet

FEWEST_ROWS_TO_CLEAN = 4


def order(desk: Desk) -> Order:
    """The next block of approved runs; nothing else ever reaches the lab."""
    queue = desk.state.queue
    return Order(runs=tuple(run for run in queue if run.block == queue[0].block)[: desk.state.left])


def analyse(desk: Desk) -> Analysis:
    news = desk.state.last
    rulings.submit(desk, [*range_advice(desk.state.spec), *_advice_on_rows(desk)], lifting=("row", "range"))
    if isinstance(news, Amendment) and (recalled := _no_longer_allowed(desk.state)):
        desk.say(Recall(runs=recalled))
    state = desk.state
    if not state.readings:
        return Analysis()
    seen = _sightings(desk, news if isinstance(news, Results) else None)
    trial = last_trial(state)
    confirmed = trial.settings if trial and trial.passed and not state.left else {}
    request = recommend.Input(**state.study().as_fields(), confirmed=confirmed, look_ahead=state.left > 0)
    result = desk.call(recommend.run, request)
    best_for = _best_for_each_label(desk, result.best) if result.best else {}
    if result.best and not state.left and not state.pending:
        desk.say(write_up(desk, result.best))
    remarks = _remarks(state, seen)
    return Analysis(
        best=result.best,
        noise_sd=result.noise_sd,
        best_for=best_for,
        seen=seen,
        remarks=remarks,
        carry_over=result.carry_over,
        outlook=result.outlook,
    )


def _sightings(desk: Desk, results: Results | None) -> tuple[Sighting, ...]:
    state = desk.state
    readings = [row for row in state.readings.values() if row.status != "withdrawn"]
    if not any(
        row.note or row.mishap or row.status != "ok" or row.observed or row.nuisance for row in readings
    ):
        readings = []
    request = observe.Input(
        readings=tuple(readings),
        set_aside=tuple(row.label for row in readings if state.action(row) == "exclude"),
        outcomes=tuple(sorted(state.spec.outcomes)),
        traces=results.traces if results else {},
        known=state.analysis.seen if state.analysis else (),
    )
    return (
        tuple(desk.call(observe.run, request).sightings)
        if readings or request.traces or request.known
        else ()
    )


def _remarks(state: State, seen: Sequence[Sighting]) -> tuple[str, ...]:
    """What is new, but for the mishaps, of which the lab and the arbiter have spoken."""
    told = {
        (each.column, run) for each in (state.analysis.seen if state.analysis else ()) for run in each.runs
    }
    new = [each.but(runs=tuple(run for run in each.runs if (each.column, run) not in told)) for each in seen]
    said = [each for each in new if each.runs and each.source != "mishap"]
    return (f"Seen at the bench: {joined(said, '; ')}",) if said else ()


def _best_for_each_label(desk: Desk, latest: Recommendation) -> dict[str, Recommendation]:
    study = desk.state.study()
    found: dict[str, Recommendation] = {}
    for name, current in study.conditions.items():
        for label in dict.fromkeys(
            each.nuisance[name] for each in study.observations if name in each.nuisance
        ):
            request = recommend.Input(
                **study.but(conditions=study.conditions | {name: label}).as_fields(), look_ahead=False
            )
            best = latest if label == current else desk.call(recommend.run, request).best
            found |= {f"{name} {label}": best} if best else {}
    return found


def _advice_on_rows(desk: Desk) -> list[Advice]:
    state = desk.state
    readings = [reading for rows in state.by_run.values() for reading in rows]
    if not readings:
        return []
    cleaning = _cleaning_advice(desk, readings)
    request = vet.Input(
        readings=tuple(readings),
        runs=tuple(state.runs[run] for run in state.by_run),
        vouched=state.vouched,
        rules=state.rules,
        fixed=state.spec.fixed,
        doubted=tuple(each.subject.name for each in cleaning),
        study=state.study(every_row=True),
        can_repeat=state.left > 0 or bool(state.pending),
    )
    vetted = desk.call(vet.run, request)
    # Where the model has queried a lone hit, cleaning would only raise the same doubt again.
    asked = {
        each.subject for each in vetted.advice if each.source == PLAUSIBILITY and each.priority == "cleaning"
    }
    return [*(each for each in cleaning if each.subject not in asked), *vetted.advice]


def _cleaning_advice(desk: Desk, readings: Sequence[Reading]) -> list[Advice]:
    state = desk.state
    conditions, advice = state.conditions, []
    factors = [*state.spec.factors, *conditions]
    for response in state.spec.measured:
        rows = [
            {"reading": each.label, "run": each.run, "block": state.runs[each.run].block}
            | state.runs[each.run].settings
            | each.actual
            | {name: str(each.nuisance.get(name)) for name in conditions}
            | {response: each.values[response]}
            for each in readings
            if response in each.values and response not in each.censored
        ]
        if len(rows) < FEWEST_ROWS_TO_CLEAN:
            continue
        table = pd.DataFrame(rows)
        has_blocks = 1 < table["block"].nunique() <= len(table) / 2
        request = clean.Input(
            table=table,
            response=response,
            factors=factors,
            nuisance=["block"] if has_blocks else [],
            unit="run" if len(readings) > len(state.by_run) else None,
            label="reading",
        )
        cleaned = desk.call(clean.run, request)
        # Cleaning knows no bounds, so where it expects the impossible, its own surface is at fault.
        least, most = state.spec.responses[response].as_seen(table[response].tolist()).possible
        pairs = zip(cleaned.advice, cleaned.problems, strict=True)
        advice += [each for each, found in pairs if found.expected is None or least <= found.expected <= most]
    return advice


def _no_longer_allowed(state: State) -> tuple[int, ...]:
    space = Space(state.factors, state.constraints)
    allowed = [run for run in state.pending if space.allows(run.settings)]
    room = state.spec.budget - (state.used - len(state.pending))
    return tuple(run.run for run in state.pending if run not in allowed[: max(room, 0)])
