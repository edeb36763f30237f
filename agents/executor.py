"""The executor sends approved runs to the lab, and analyses what comes back."""

from collections.abc import Sequence

import pandas as pd

from labtrio.agents.desk import Desk
from labtrio.agents.frames import analysis_inputs, measured, slopes
from labtrio.agents.state import State
from labtrio.arbitration.arbiter import arbitrate
from labtrio.arbitration.ranges import range_advice
from labtrio.domain.space import Space
from labtrio.schema.advice import Advice, Ruling
from labtrio.schema.base import Interval
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import Amendment, Analysis, Order, Recall, Rulings
from labtrio.schema.observations import PLAUSIBILITY
from labtrio.schema.runs import Reading

FEWEST_ROWS_TO_CLEAN = 4


def order(desk: Desk) -> Order:
    """The next block of approved runs; nothing else ever reaches the lab."""
    queue = desk.state.queue
    return Order(runs=tuple(run for run in queue if run.block == queue[0].block)[: desk.state.left])


def analyse(desk: Desk) -> Analysis:
    amended = isinstance(desk.state.last, Amendment)
    _arbitrate(desk, [*range_advice(desk.state.spec), *_advice_on_rows(desk)])
    if amended and (recalled := _no_longer_allowed(desk.state)):
        desk.say(Recall(runs=recalled))
    if not desk.state.readings:
        return Analysis()
    result = desk.use("recommend", **desk.state.study())
    return Analysis(best=result.best, noise_sd=result.noise_sd, effects=_first_effects(desk))


def _advice_on_rows(desk: Desk) -> list[Advice]:
    state = desk.state
    readings = [reading for rows in state.by_run.values() for reading in rows]
    if not readings:
        return []
    cleaning = _cleaning_advice(desk, readings)
    vetted = desk.use(
        "vet",
        readings=readings,
        runs=[state.runs[run] for run in state.by_run],
        vouched=state.vouched,
        rules=state.rules,
        fixed=state.spec.fixed,
        doubted=[each.subject.name for each in cleaning],
        study=state.study(every_row=True),
        can_repeat=state.left > 0 or bool(state.pending),
    )
    # Where the model has queried a lone hit, cleaning would only raise the same doubt again.
    asked = {
        each.subject for each in vetted.advice if each.source == PLAUSIBILITY and each.priority == "cleaning"
    }
    return [*(each for each in cleaning if each.subject not in asked), *vetted.advice]


def _cleaning_advice(desk: Desk, readings: Sequence[Reading]) -> list[Advice]:
    state = desk.state
    factors, advice = list(state.spec.factors), []
    for response in state.spec.responses:
        rows = [
            {"reading": each.label, "run": each.run, "block": state.runs[each.run].block}
            | state.runs[each.run].settings
            | each.actual
            | {response: each.values[response]}
            for each in readings
            if response in each.values and response not in each.censored
        ]
        if len(rows) < FEWEST_ROWS_TO_CLEAN:
            continue
        table = pd.DataFrame(rows)
        has_blocks = 1 < table["block"].nunique() <= len(table) / 2
        cleaned = desk.use(
            "clean",
            table=table,
            response=response,
            factors=factors,
            nuisance=["block"] if has_blocks else [],
            unit="run" if len(readings) > len(state.by_run) else None,
            label="reading",
        )
        advice += cleaned.advice
    return advice


def _arbitrate(desk: Desk, advice: list[Advice]) -> None:
    before = desk.state.rulings
    now: dict[tuple[str, str], Ruling] = {
        (ruling.subject.kind, ruling.subject.name): ruling for ruling in arbitrate(advice)
    }

    def gist(key: tuple[str, str]) -> list[object]:
        """An outlier's score drifts as runs are added, and that alone is no news."""
        pair = [rulings.get(key) for rulings in (before, now)]
        return [r and (r.action, r.needs_review, len(r.overruled), key[0] == "row" or r.why) for r in pair]

    changed = tuple(ruling for key, ruling in now.items() if len(set(gist(key))) > 1)
    lifted = tuple(name for kind, name in before if (kind, name) not in now)
    if changed or lifted:
        desk.say(Rulings(rulings=changed, lifted=lifted))


def _no_longer_allowed(state: State) -> tuple[int, ...]:
    space = Space(state.factors, state.spec.constraints)
    allowed = [run for run in state.pending if space.allows(run.settings)]
    room = state.spec.budget - (state.used - len(state.pending))
    return tuple(run.run for run in state.pending if run not in allowed[: max(room, 0)])


def _first_effects(desk: Desk) -> dict[str, Interval]:
    """A classical fit to the first batch, from which the researcher draws new hypotheses."""
    state = desk.state
    runs = [each for each in measured(state) if each.block == 1]
    count = slopes(state)
    if state.batches != 1 or state.pending or not state.left or len(runs) < count + 2:
        return {}
    model = "interactions" if len(runs) > count * (count + 1) / 2 + 3 else "main"
    try:
        result = desk.use("analyze", **analysis_inputs(state, runs), model=model)
    except LabtrioError:  # the refusal is on record, and the campaign does not depend on these effects
        return {}
    return {name: term.effect for name, term in result.terms.items() if term.df == 1 and term.effect}
