"""What may change in a campaign once it has begun. Nothing may change what an earlier run means."""

import math
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labtrio.agents.state import State
from labtrio.experiments.attachments import Files, attached, named_files
from labtrio.experiments.json_values import differences
from labtrio.experiments.rulebook import approved
from labtrio.experiments.sheets.cells import same
from labtrio.experiments.sources import refuse_impossible, without_folders
from labtrio.schema.base import Level, validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.messages import Amendment
from labtrio.schema.rules import Rule
from labtrio.schema.runs import Reading
from labtrio.schema.spec import Spec

_READ_ONCE = ("history", "hypotheses", "notebook")
_START_ANEW = "start a new campaign with data/runs.csv as its history"
_MOST_DETAILS = 12


def amendment_of_keys(state: State, changes: Mapping[str, Any], reason: str) -> Amendment | None:
    """Replaces some keys; `factors` and `responses` may name only those that change."""
    merged = dict(state.spec) | dict(changes)
    for key in ("factors", "responses"):
        if isinstance(changes.get(key), Mapping):
            merged[key] = getattr(state.spec, key) | dict(changes[key])
    if "fixed" not in changes and isinstance(factors := merged["factors"], Mapping):
        # A setting that was held fixed can become a factor.
        merged["fixed"] = {name: value for name, value in state.spec.fixed.items() if name not in factors}
    wanted = validated(Spec, merged)
    rules = approved(wanted.rules, Path()) if "rules" in changes else state.rules
    return amendment(state, wanted, rules, _files_named_in(changes, wanted, state.spec), reason)


def _files_named_in(changes: Mapping[str, Any], wanted: Spec, old: Spec) -> Files:
    """A file that is named again by its bare name, and is not there, stays as it was read."""
    given = {*changes, *(f"factors.{name}.descriptors" for name in changes.get("factors", ()))}
    before = named_files(old, Path())
    return {
        key: path
        for key, path in named_files(wanted, Path()).items()
        if (key in given or (key.startswith("related.") and "related" in given))
        and (path.is_file() or path != before.get(key))
    }


def amendment(
    state: State, wanted: Spec, rules: tuple[Rule, ...], files: Files, reason: str
) -> Amendment | None:
    """None if the campaign, its rules and its tables are like this already. `files` are read anew."""
    old, new = state.spec, without_folders(_with_earlier_values(_with_known_units(wanted, state.spec), state))
    attachments = attached(new, files, state.attachments)
    refuse_impossible(new, attachments)
    changed = [key for key, value in new if getattr(old, key) != value]
    for key in set(_READ_ONCE) & set(changed):
        raise LabtrioError(f"{key} is read once, when a campaign starts, and cannot change now")
    _refuse_unfit_factors(state, new)
    if state.runs:
        _refuse_other_units(old, new)
        _refuse_other_conditions(state, new)
    edits = differences(old.model_dump(mode="json"), new.model_dump(mode="json"))
    details = [f"{path} from {before} to {after}" for path, before, after in edits]
    if rules != state.rules and "rules" not in changed:
        changed.append("rules")
        details.append("the approved rules")
    reread = [key for key, tables in attachments if tables != getattr(state.attachments, key)]
    details += [f"the table of {key}" for key in reread if key not in changed]
    changed += [key for key in reread if key not in changed]
    if not changed:
        return None
    shown = tuple(details) if len(details) <= _MOST_DETAILS else ()
    return Amendment(
        spec=new,
        rules=rules,
        changed=tuple(changed),
        details=shown,
        reason=reason,
        attachments=attachments if reread else None,
    )


def _with_known_units(new: Spec, old: Spec) -> Spec:
    """A unit that is left out stays as it was."""
    sections = {}
    for key in ("factors", "responses"):
        known = {name: each.unit for name, each in getattr(old, key).items()}
        sections[key] = {
            name: each.but(unit=each.unit or known.get(name, "")) for name, each in getattr(new, key).items()
        }
    return new.but(**sections)


def _with_earlier_values(new: Spec, state: State) -> Spec:
    """A new factor that was held fixed had that value."""
    factors = dict(new.factors)
    for name in factors.keys() & state.spec.fixed.keys():
        held, stated = state.spec.fixed[name], factors[name].earlier
        if stated is not None and not same(stated, held):
            raise LabtrioError(f"factors.{name}.earlier: the runs so far were made at {held}, not {stated}")
        factors[name] = factors[name].but(earlier=held)
    return new.but(factors=factors)


def _refuse_unfit_factors(state: State, new: Spec) -> None:
    """Every earlier run has to keep a place among the new factors."""
    old = state.spec.factors
    for name, factor in new.factors.items():
        if name not in old:
            values = _values_of_new_factor(state, name, factor)
        elif factor.categorical != old[name].categorical:
            raise LabtrioError(f"factors.{name}: earlier runs have no such setting; {_START_ANEW}")
        elif state.runs and factor.earlier not in (None, old[name].earlier):
            raise LabtrioError(f"factors.{name}.earlier: the runs so far have their values; correct those")
        else:
            values = [each.settings[name] for each in state.observations]
        if factor.scale == "log" and any(float(each) <= 0 for each in values):
            raise LabtrioError(f"factors.{name}: earlier runs at 0 or below cannot lie on a log scale")


def _values_of_new_factor(state: State, name: str, factor: Factor) -> list[Level]:
    values = []
    for run in state.runs:
        if (value := state.recorded_value(run, name, factor.earlier)) is None:
            raise LabtrioError(f"factors.{name}: say what it was in the runs so far, with earlier = ...")
        if why := factor.unsettable(value):
            raise LabtrioError(f"factors.{name}: in the runs so far, {why}")
        values.append(value)
    return values


def _refuse_other_units(old: Spec, new: Spec) -> None:
    for key in ("factors", "responses"):
        for name, before in getattr(old, key).items():
            unit = getattr(new, key)[name].unit
            if before.unit and _plain_unit(unit) != _plain_unit(before.unit):
                raise LabtrioError(
                    f"{key}.{name}.unit: the runs so far are in {before.unit}, "
                    f"and would be misread as {unit}; keep {before.unit}, or convert them and {_START_ANEW}"
                )
    for name, factor in old.factors.items():
        if not factor.unit and (ratio := _rescaling(factor, new.factors[name])):
            raise LabtrioError(
                f"factors.{name}: the new range is the old one times {ratio:g}, as if in another unit; "
                "if the unit is the same, state it first and change the range afterwards"
            )


def _plain_unit(unit: str) -> str:
    """Case stays, since mPa is not MPa."""
    return re.sub(r"[\s°]|deg(?:rees?)?", "", unicodedata.normalize("NFKC", unit)).replace("μ", "u")


def _rescaling(old: Factor, new: Factor) -> float | None:
    """The ratio by which both ends have moved, if that takes the range clear of where it was."""
    if old.categorical or 0 in old.bounds:
        return None
    (low, high), (new_low, new_high) = old.bounds, new.bounds
    apart = new_low > high or new_high < low
    return new_low / low if apart and math.isclose(new_low / low, new_high / high, rel_tol=0.01) else None


def _refuse_other_conditions(state: State, new: Spec) -> None:
    """What was held fixed, the lab, and what a result can be, all speak of the earlier runs too."""
    old = state.spec
    for name, value in old.fixed.items():
        if name not in new.factors and not (name in new.fixed and same(value, new.fixed[name])):
            raise LabtrioError(
                f"fixed.{name}: the runs so far were made at {value}; "
                "to go on at another value, make it a factor"
            )
    if old.lab != new.lab and any(run > 0 for run in state.by_run):
        raise LabtrioError(f"lab: the results so far are from {old.lab or 'a real lab'}; {_START_ANEW}")
    for reading in state.readings.values():
        if state.action(reading) != "exclude":
            _refuse_contradiction(reading, old, new)


def _refuse_contradiction(reading: Reading, old: Spec, new: Spec) -> None:
    for name in new.fixed.keys() - old.fixed.keys():
        seen = reading.nuisance.get(name.casefold(), new.fixed[name])
        if not same(seen, new.fixed[name]):
            raise LabtrioError(f"fixed.{name}: {reading.label} was made at {seen}, not {new.fixed[name]}")
    for name, value in reading.values.items():
        if new.responses[name].terms:
            raise LabtrioError(
                f"responses.{name}.terms: {reading.label} measured it; give the formula its own name"
            )
        if new.responses[name] != old.responses[name] and (why := new.responses[name].impossible(value)):
            raise LabtrioError(f"responses.{name}: in {reading.label}, {why}; correct or withdraw it first")
