"""The data beside a report: the raw readings, the statistics, and the inputs of its script."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
from pydantic import BaseModel

from labtrio.agents.frames import analysis_input, as_written
from labtrio.agents.state import State
from labtrio.experiments.predictions import left_out_frame, predictions_frame
from labtrio.experiments.report.plates import wells_table
from labtrio.experiments.status import Status
from labtrio.schema import messages as m
from labtrio.schema.profiles import Classical
from labtrio.skills import judge, recommend


def terms_frame(classical: Classical | None) -> pd.DataFrame:
    rows = []
    for name, term in classical.terms.items() if classical else ():
        row = {"term": name, "df": term.df, "df_error": term.df_error, "F": term.F, "p": term.p}
        row |= dict.fromkeys(("effect", "low", "high"))
        for label, prefix in (("effect", ""), ("ratio", "ratio "), ("pure", "pure ")):
            if interval := getattr(term, label):
                row |= {label: interval.value, f"{prefix}low": interval.low, f"{prefix}high": interval.high}
        rows.append(row)
    return pd.DataFrame(rows)


def tables(
    state: State, status: Status, messages: list[m.Message], write_up: m.WriteUp | None
) -> dict[str, pd.DataFrame]:
    """By the stems of their files."""
    from_the_model = {}
    if write_up:
        from_the_model = {
            "trade_off": predictions_frame(write_up.profile.trade_off),
            "leave_one_out": left_out_frame(write_up.profile),
        }
    return {
        "readings": pd.DataFrame(_readings(state, messages)),
        "runs": pd.DataFrame(_runs(state)),
        "terms": terms_frame(write_up.classical if write_up else None),
        "verdicts": pd.DataFrame(_verdicts(status)),
        **wells_table(state),
        **{stem: table for stem, table in from_the_model.items() if len(table)},
        **_traces(messages),
    }


def script_inputs(state: State, status: Status, classical: Classical | None) -> str:
    """What `reproduce.py` feeds to each skill. Users' text is only ever data there."""
    study = state.study().as_fields()
    confirmed = state.best_settings if status.confirmed == "confirmed" else {}
    calls: dict[str, BaseModel] = {"recommend": recommend.Input(**study, confirmed=confirmed)}
    if classical:
        calls["analyze"] = analysis_input(state).but(model=classical.model)
    if status.verdicts:
        calls["judge"] = judge.Input(**study, hypotheses=tuple(state.claims.values()), at=state.best_settings)
    dumped = {name: request.model_dump(mode="json") for name, request in calls.items()}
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
                **{f"{name} censored": side for name, side in each.censored.items()},
                "status": each.status,
                "mishap": each.mishap,
                "note": each.note,
                "entered as": message.kind,
                "ruling": state.action(each) if stands else "replaced or taken back",
            }


def _runs(state: State) -> Iterator[dict[str, Any]]:
    for each in state.observations:
        status = {"status": "infeasible"} if each.infeasible else {}
        results = {name: as_written(each, name) for name in each.values}
        yield {"run": each.run, "block": each.block} | each.settings | results | each.nuisance | status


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
