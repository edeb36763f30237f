"""The data beside a report: the raw readings, the statistics, and the inputs of its script."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from labtrio.agents.frames import measured, slopes, table_and_roles
from labtrio.agents.state import State
from labtrio.experiments.status import Status
from labtrio.schema import messages as m
from labtrio.schema.errors import LabtrioError
from labtrio.skills import load_skill


class Classical(NamedTuple):
    """The inputs of `analyze` and the terms that it gave. Both are empty where no model fits."""

    inputs: dict[str, Any]
    terms: pd.DataFrame


def classical_analysis(state: State) -> Classical:
    """By the richest model that leaves runs over for the error."""
    runs, count = measured(state), slopes(state)
    spare = len(runs) - len({each.block for each in runs}) - count
    if spare < 1:
        return Classical({}, pd.DataFrame())
    model = "quadratic" if spare > count * (count + 1) / 2 + 3 else "main"
    inputs = table_and_roles(state, runs) | {"response": state.spec.primary, "model": model}
    del inputs["constraints"]
    try:
        terms = load_skill("analyze").execute(inputs).terms
    except LabtrioError:  # such as a response that never varies; the rest of the report still stands
        return Classical({}, pd.DataFrame())
    rows = [
        {"term": name, "df": term.df, "df_error": term.df_error, "F": term.F, "p": term.p}
        | dict(zip(("effect", "low", "high"), dict(term.effect or ()).values(), strict=False))
        for name, term in terms.items()
        if term.estimable
    ]
    columns = ["term", "df", "df_error", "F", "p", "effect", "low", "high"]
    return Classical(inputs, pd.DataFrame(rows, columns=columns))


def tables(
    state: State, status: Status, messages: list[m.Message], classical: Classical
) -> dict[str, pd.DataFrame]:
    """By the stems of their files."""
    return {
        "readings": pd.DataFrame(_readings(state, messages)),
        "runs": pd.DataFrame(_runs(state)),
        "terms": classical.terms,
        "verdicts": pd.DataFrame(_verdicts(status)),
        **_traces(messages),
    }


def script_inputs(state: State, status: Status, classical: Classical) -> str:
    """What `reproduce.py` feeds to each skill. Users' text is only ever data there."""
    calls = {"recommend": state.study()} | ({"analyze": classical.inputs} if classical.inputs else {})
    if status.verdicts:
        at = status.recommendation.settings if status.recommendation else {}
        calls["judge"] = state.study() | {"hypotheses": list(state.claims.values()), "at": at}
    dumped = {
        name: load_skill(name).input(**inputs).model_dump(mode="json") for name, inputs in calls.items()
    }
    return json.dumps(dumped, indent=1, ensure_ascii=False)


def _readings(state: State, messages: list[m.Message]) -> Iterator[dict[str, Any]]:
    for message in messages:
        for each in message.readings if isinstance(message, m.Brief | m.Results | m.Correction) else ():
            run, stands = state.runs[each.run], state.readings.get((each.run, each.reading)) == each
            yield {
                "run": each.run,
                "reading": each.reading,
                "block": run.block,
                **run.settings,
                **{f"actual {name}": value for name, value in each.actual.items()},
                **each.values | each.nuisance | each.observed,
                "status": each.status,
                "mishap": each.mishap,
                "note": each.note,
                "entered as": message.kind,
                "ruling": state.action(each) if stands else "replaced or taken back",
            }


def _runs(state: State) -> Iterator[dict[str, Any]]:
    for each in state.observations:
        status = {"status": "infeasible"} if each.infeasible else {}
        yield {"run": each.run, "block": each.block} | each.settings | each.values | each.nuisance | status


def _verdicts(status: Status) -> Iterator[dict[str, Any]]:
    for each in status.verdicts:
        claim = {"id": each.id, "hypothesis": each.statement, "verdict": each.outcome}
        yield claim | dict(each.effect or ()) | {"smallest_effect": each.smallest_effect}


def _traces(messages: list[m.Message]) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = {}
    for message in messages:
        for name, columns in message.traces.items() if isinstance(message, m.Results) else ():
            parts.setdefault("trace_" + re.sub(r"\W", "_", name)[:60], []).append(pd.DataFrame(columns))
    return {stem: pd.concat(each) for stem, each in parts.items()}
