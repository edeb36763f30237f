"""What may change in a campaign once it has begun."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labtrio.agents.state import State
from labtrio.experiments.rulebook import approved
from labtrio.experiments.sources import checked
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.rules import Rule
from labtrio.schema.spec import Spec

_READ_ONCE = ("history", "hypotheses", "notebook")


def amended(state: State, changes: Mapping[str, Any]) -> tuple[Spec, tuple[Rule, ...], tuple[str, ...]]:
    """The campaign and its rules after the changes, and the keys that differ."""
    old = state.spec
    merged = dict(old) | dict(changes)
    for key in ("factors", "responses"):
        if isinstance(changes.get(key), Mapping):
            merged[key] = getattr(old, key) | dict(changes[key])
    wanted = validated(Spec, merged)
    new = checked(wanted)
    rules = approved(wanted.rules, Path()) if "rules" in changes else state.rules
    _refuse_unfit_factors(state, new)
    changed = [key for key, value in new if getattr(old, key) != value]
    if rules != state.rules and "rules" not in changed:
        changed.append("rules")
    if fixed := [key for key in _READ_ONCE if key in changed]:
        raise LabtrioError(f"{fixed[0]} is read once, when a campaign starts, and cannot change now")
    return new, rules, tuple(changed)


def _refuse_unfit_factors(state: State, new: Spec) -> None:
    """Every earlier run has to keep a place among the new factors."""
    old = state.spec.factors
    for name, factor in new.factors.items():
        if name not in old or factor.categorical != old[name].categorical:
            raise LabtrioError(
                f"factors.{name}: earlier runs have no such setting; "
                "start a new campaign with them as history"
            )
        if factor.scale == "log" and any(float(each.settings[name]) <= 0 for each in state.observations):
            raise LabtrioError(f"factors.{name}: earlier runs at 0 or below cannot lie on a log scale")
