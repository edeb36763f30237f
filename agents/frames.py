"""The campaign's runs as the tables that the review and analysis skills take."""

from collections.abc import Mapping, Sequence

import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.planner.screening import coefficients
from labtrio.domain.planner.whole_plots import plot_labels
from labtrio.schema.base import Level
from labtrio.schema.observations import Observation
from labtrio.schema.responses import Kind
from labtrio.skills import analyze, review

WHOLE_PLOT = "whole plot"
_SIGNS = {"above": ">", "below": "<"}


def review_input(
    state: State, runs: Sequence[Observation], others: Mapping[str, list[Level]] = {}
) -> review.Input:
    """Blocks are a nuisance, and so are the `others`. A factor set once a batch counts as its block."""
    table = _table(state, runs, others)
    within = [name for name in state.spec.factors if name not in state.set_once_a_batch]
    factors = within or list(state.spec.factors)
    return review.Input(
        table=table.drop(columns=[name for name in state.spec.factors if name not in factors]),
        factors=factors,
        nuisance=[*(_blocks(state, table) if within else ()), *others],
        categorical=[name for name in _categories(state) if name in factors],
        constraints=tuple(each for each in state.constraints if set(each.names) <= set(factors)),
        after_treatment=list(state.spec.measured),  # so that no result is screened as a confounder
        # Runs that share a hard setting stand together on purpose, so their order is no fault.
        order="run" if runs[-1].run > 0 and not state.is_split_plot else None,
    )


def analysis_input(state: State) -> analyze.Input:
    """For the primary response, by its kind and with any split plot and limits."""
    name, runs = state.spec.primary, state.measured
    table = _table(state, runs, {})
    results = [each.values[name] for each in runs]
    kind: Kind = "measurement"
    if any(name in each.censored for each in runs):
        table[name] = [as_written(each, name) for each in runs]
    elif all(result % 1 == 0 for result in results):  # the mean of several counts is a measurement
        kind = state.spec.responses[name].as_seen(results).kind
    if (plots := plot_labels(state.spec.factors, runs)) is not None:
        table[WHOLE_PLOT] = [f"plot {number + 1}" for number in plots]
        for factor in _hard_numbers(state):
            # It was set once for the plot, however its readouts vary.
            table[factor] = table.groupby(WHOLE_PLOT)[factor].transform("median")
    return analyze.Input(
        table=table,
        response=name,
        factors=list(state.spec.factors),
        nuisance=[] if state.set_once_a_batch else _blocks(state, table),  # then each batch is a whole plot
        categorical=_categories(state),
        constraints=state.spec.constraints,
        unit=None if plots is None else WHOLE_PLOT,
        kind=kind,
    )


def _table(state: State, runs: Sequence[Observation], others: Mapping[str, list[Level]]) -> pd.DataFrame:
    spec, gap = state.spec, float("nan")
    # Nothing says that earlier runs were listed in the order they were done, so they get no number.
    columns: dict[str, Sequence[Level]] = {"run": [each.run if each.run > 0 else gap for each in runs]}
    columns["block"] = [
        f"batch {each.block}" if each.block > 0 else f"earlier {-each.block}" for each in runs
    ]
    columns |= {name: [each.settings[name] for each in runs] for name in spec.factors}
    columns |= others
    columns |= {name: [each.values.get(name, gap) for each in runs] for name in spec.measured}
    return pd.DataFrame(columns)


def _blocks(state: State, table: pd.DataFrame) -> list[str]:
    return ["block"] if 1 < table["block"].nunique() < len(table) and state.spec.batch > 1 else []


def _categories(state: State) -> list[str]:
    return [name for name, factor in state.spec.factors.items() if factor.categorical]


def _hard_numbers(state: State) -> list[str]:
    return [name for name, each in state.spec.factors.items() if each.is_whole_plot and not each.categorical]


def as_written(run: Observation, name: str) -> float | str:
    """A run's result as a table's cell, with a sign such as `>40` where it is only a limit."""
    value = run.values[name]
    return f"{_SIGNS[run.censored[name]]}{value:.12g}" if name in run.censored else value


def slopes(state: State) -> int:
    """The coefficients that the factors' main effects take."""
    return coefficients(state.spec.factors)
