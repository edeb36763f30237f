"""The campaign's runs as the tables that the review and analysis skills take."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.planner.screening import coefficients
from labtrio.domain.planner.whole_plots import plot_labels
from labtrio.schema.base import Level
from labtrio.schema.observations import Observation
from labtrio.schema.responses import Kind

WHOLE_PLOT = "whole plot"
_SIGNS = {"above": ">", "below": "<"}
_METHODS: dict[Kind, str] = {"count": "counts", "pass-fail": "logistic"}


def table_and_roles(
    state: State, runs: Sequence[Observation], others: Mapping[str, list[Level]] = {}
) -> dict[str, Any]:
    """Blocks are a nuisance, and so are the `others`."""
    spec, gap = state.spec, float("nan")
    # Nothing says that earlier runs were listed in the order they were done, so they get no number.
    columns: dict[str, list[Any]] = {"run": [each.run if each.run > 0 else gap for each in runs]}
    columns["block"] = [
        f"batch {each.block}" if each.block > 0 else f"earlier {-each.block}" for each in runs
    ]
    columns |= {name: [each.settings[name] for each in runs] for name in spec.factors} | dict(others)
    columns |= {name: [each.values.get(name, gap) for each in runs] for name in spec.responses}
    blocks = ["block"] if 1 < len(set(columns["block"])) < len(runs) and spec.batch > 1 else []
    return {
        "table": pd.DataFrame(columns),
        "factors": list(spec.factors),
        "nuisance": [*blocks, *others],
        "categorical": [name for name, factor in spec.factors.items() if factor.categorical],
        "constraints": spec.constraints,
    }


def analysis_inputs(state: State, runs: Sequence[Observation]) -> dict[str, Any]:
    """The inputs of `analyze` for the primary response, by its kind and with any split plot and limits."""
    name = state.spec.primary
    inputs: dict[str, Any] = {**table_and_roles(state, runs), "response": name}
    table = inputs["table"]
    results = [each.values[name] for each in runs]
    if any(name in each.censored for each in runs):
        table[name] = [as_written(each, name) for each in runs]
    elif all(result % 1 == 0 for result in results):  # the mean of several counts is a measurement
        kind = state.spec.responses[name].as_seen(results).kind
        inputs |= {"method": _METHODS[kind]} if kind in _METHODS else {}
    if (plots := plot_labels(state.spec.factors, runs)) is not None:
        table[WHOLE_PLOT] = [f"plot {number + 1}" for number in plots]
        inputs["unit"] = WHOLE_PLOT
        for factor in _hard_numbers(state):
            # It was set once for the plot, however its readouts vary.
            table[factor] = table.groupby(WHOLE_PLOT)[factor].transform("median")
    return inputs


def _hard_numbers(state: State) -> list[str]:
    return [name for name, each in state.spec.factors.items() if each.hard_to_change and not each.categorical]


def as_written(run: Observation, name: str) -> float | str:
    """A run's result as a table's cell, with a sign such as `>40` where it is only a limit."""
    value = run.values[name]
    return f"{_SIGNS[run.censored[name]]}{value:.12g}" if name in run.censored else value


def slopes(state: State) -> int:
    """The coefficients that the factors' main effects take."""
    return coefficients(state.spec.factors)


def measured(state: State) -> list[Observation]:
    return [each for each in state.observations if state.spec.primary in each.values]
