"""The campaign's runs as the tables that the review and analysis skills take."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from labtrio.agents.state import State
from labtrio.schema.base import Level
from labtrio.schema.observations import Observation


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


def slopes(state: State) -> int:
    """The coefficients that the factors' main effects take."""
    return sum(len(f.levels or ()) - 1 if f.categorical else 1 for f in state.spec.factors.values())


def measured(state: State) -> list[Observation]:
    return [each for each in state.observations if state.spec.primary in each.values]
