"""The data beside a report: the raw readings, the statistics, and the inputs of its script."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from labtrio.agents.frames import WHOLE_PLOT, analysis_inputs, as_written, measured, slopes
from labtrio.agents.state import State
from labtrio.domain.planner.screening import coefficients
from labtrio.experiments.status import Status
from labtrio.schema import messages as m
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.skills import load_skill

SPARE_RUNS = 3  # left for the error, before a quadratic model is fitted


class Classical(NamedTuple):
    """The inputs of `analyze` and the terms that it gave. Both are empty where no model fits."""

    inputs: dict[str, Any]
    terms: pd.DataFrame


def classical_analysis(state: State) -> Classical:
    """By the richest model that leaves runs, and whole plots, over for the error."""
    runs = measured(state)
    blocks = len({each.block for each in runs})
    if len(runs) - blocks <= slopes(state):
        return Classical({}, pd.DataFrame())
    inputs = analysis_inputs(state, runs)
    quadratic = len(runs) - blocks > _quadratic_size(state.spec.factors) + SPARE_RUNS
    if "unit" in inputs:
        hard = {name: each for name, each in state.spec.factors.items() if each.hard_to_change}
        quadratic &= inputs["table"][WHOLE_PLOT].nunique() - blocks > _quadratic_size(hard)
    for model in ("quadratic", "main") if quadratic else ("main",):
        try:
            terms = load_skill("analyze").execute(inputs | {"model": model}).terms
        except LabtrioError:  # such as a response that never varies; the rest of the report still stands
            continue
        return Classical(inputs | {"model": model}, _terms_frame(terms))
    return Classical({}, pd.DataFrame())


def _quadratic_size(factors: Mapping[str, Factor]) -> int:
    """At most this many coefficients: the main effects, and their squares and products."""
    count = coefficients(factors)
    return count + count * (count + 1) // 2


def _terms_frame(terms: Mapping[str, Any]) -> pd.DataFrame:
    """`ratio` is there for counts and passes, and `pure` for a mixture's components."""
    rows = []
    for name, term in terms.items():
        if term.estimable and term.role != "unit":
            row = {"term": name, "df": term.df, "df_error": term.df_error, "F": term.F, "p": term.p}
            row |= dict.fromkeys(("effect", "low", "high"))
            for label, prefix in (("effect", ""), ("ratio", "ratio "), ("pure", "pure ")):
                if interval := getattr(term, label):
                    row |= {
                        label: interval.value,
                        f"{prefix}low": interval.low,
                        f"{prefix}high": interval.high,
                    }
            rows.append(row)
    return pd.DataFrame(rows)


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
