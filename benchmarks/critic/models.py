"""The configured language model as a critic: alone, and with the skills' results before it."""

from functools import cache
from typing import Any

import pandas as pd
from pydantic import Field, create_model

from labtrio.agents.models import SETTINGS, configured
from labtrio.agents.models.asking import RETRIES, Models
from labtrio.agents.models.briefing import one_of
from labtrio.formats.table import to_records
from labtrio.schema.base import Frozen, validated
from labtrio.schema.consultation import Question
from labtrio.schema.errors import LabtrioError
from labtrio.skills import load_skill

_TASK = (
    "You review experiments. Name each serious flaw in this study, such as a factor that goes with another "
    "column or with run order, repeated readings counted as independent, or too few runs. For each, give the "
    "columns concerned, the factor first. Give none for a sound study."
)


@cache
def _models() -> Models:
    if not (models := configured()) or not models.serves("critic"):
        raise LabtrioError(f"scoring a model needs one for the critic; see --models or {SETTINGS}")
    return models


def alone(table: pd.DataFrame, roles: dict[str, Any]) -> list[Any]:
    """A model that gives no usable reply has raised no alarm."""
    return _flaws(table, roles, {})


def with_skills(table: pd.DataFrame, roles: dict[str, Any]) -> list[Any]:
    """As in a campaign, the computed findings stand, and the model can only add to them."""
    computed = load_skill("review").execute(roles | {"table": table}).findings
    known = [each.model_dump(include={"severity", "columns", "message"}) for each in computed]
    alarms = [set(each.columns) for each in computed if each.severity != "note"]
    added = _flaws(table, roles, {"already_found_by_statistical_checks": known})
    return [*computed, *(each for each in added if not any(set(each.columns) <= old for old in alarms))]


def _flaws(table: pd.DataFrame, roles: dict[str, Any], known: dict[str, Any]) -> list[Any]:
    columns: Any = list[one_of(*table.columns)]  # type: ignore[misc]
    flaw = create_model("Flaw", __base__=Frozen, columns=(columns, Field(min_length=1, max_length=4)))
    flaws: Any = list[flaw]
    form = create_model("Flaws", __base__=Frozen, flaws=(flaws, Field(max_length=3)))
    rows = [list(row.values()) for row in to_records(table)]
    facts = {"roles": roles, **known, "columns": list(table.columns), "rows": rows}
    models = _models()
    result = models.consult("critic", Question("flaws", _TASK, facts, form), models.spent)
    models.spent += result.usage
    answered = len(result.refused) > RETRIES and any(each.text for each in result.refused)
    if result.reply is None and not answered:  # a cap or a server that is down says nothing of its judgement
        raise LabtrioError(f"{result.failure}, so it cannot be scored ({models.spent})")
    return list(dict(validated(form, result.reply))["flaws"]) if result.reply else []
