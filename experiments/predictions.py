"""What a campaign's model says: at given settings, along the trade-off, and of each run left out."""

from collections.abc import Iterable

import pandas as pd

from labtrio.agents.state import State
from labtrio.experiments.sheets.rows import Sheet
from labtrio.formats.page import Grid, Page
from labtrio.formats.table import Table
from labtrio.schema.base import Frozen, Interval, validated
from labtrio.schema.profiles import Prediction, Profile
from labtrio.skills import load_skill, predict, profile


class Predictions(Frozen):
    table: Table

    def page(self) -> Page:
        grid = Grid(list(self.table.columns), self.table.to_numpy(dtype=object).tolist())
        return Page("Predicted means, with the ends of their 95% intervals", [grid])


def predictions(state: State, table: pd.DataFrame) -> pd.DataFrame:
    rows = Sheet.of(table, state.spec, list(state.factors)).rows
    settings = [{name: row.setting(name) for name in state.factors} for row in rows]
    request = validated(predict.Input, state.study().as_fields() | {"settings": settings})
    found = load_skill("predict").execute(request).predictions
    return predictions_frame(found).assign(allowed=[each.allowed for each in found])


def model_profile(state: State) -> Profile:
    """The one on record, once the campaign has finished."""
    if state.write_up and all(each.left_out for each in state.write_up.profile.fitted):
        return state.write_up.profile
    request = profile.Input(**state.study().as_fields(), at=state.best_settings)
    made: Profile = load_skill("profile").execute(request)
    return made


def predictions_frame(found: Iterable[Prediction]) -> pd.DataFrame:
    """The settings, and for each response its prediction, `NAME low` and `NAME high`."""
    rows = []
    for each in found:
        row: dict[str, object] = dict(each.settings)
        for name, interval in each.predicted.items():
            row |= _cells(name, interval)
        rows.append(row)
    return pd.DataFrame(rows)


def left_out_frame(model: Profile) -> pd.DataFrame:
    return pd.DataFrame(
        [
            {"run": each.run, "result": each.observed} | _cells("predicted", each.left_out)
            for each in model.fitted
            if each.left_out
        ]
    )


def _cells(name: str, interval: Interval) -> dict[str, float]:
    return {name: interval.value, f"{name} low": interval.low, f"{name} high": interval.high}
