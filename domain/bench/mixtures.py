"""What each well holds, and whether it can hold it."""

import unicodedata
from collections.abc import Mapping

import numpy as np

from labtrio.domain.space import Space
from labtrio.schema.base import Level
from labtrio.schema.bench import MAKE_UP, Bench
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.plates import Place
from labtrio.schema.spec import Spec

_MICROLITRES = {"ul": 1.0, "microlitre": 1.0, "microliter": 1.0, "ml": 1e3, "l": 1e6, "nl": 1e-3}
_HAND_PIPETTE = 0.5  # µl; the usual lower end of a 10 µl pipette
_WELL = {96: 350.0, 384: 120.0}  # µl; about the brim of an ordinary flat well. Deep wells need `capacity`.
_TRIED_SETTINGS = 500
MADE_WITH_DILUENT = ("no-template", "blank")


def microlitres(bench: Bench) -> float | None:
    """How many there are in the bench's unit; None unless it is a volume."""
    unit = unicodedata.normalize("NFKC", bench.unit).strip().casefold().replace("μ", "u")
    return _MICROLITRES.get(unit.removesuffix("s"))


def smallest(bench: Bench) -> float:
    """The least that can be measured out. Whoever works in nanolitres has no hand pipette."""
    if bench.smallest is not None:
        return bench.smallest
    each = microlitres(bench) or 0
    return _HAND_PIPETTE / each if each >= 1 else 0.0


def recipe(spec: Spec, settings: Mapping[str, Level], label: str) -> dict[str, float]:
    """The amount of each stock and reagent that gives these settings, and what is left to make up."""
    bench, given = spec.bench, spec.fixed | dict(settings)
    if not (bench.amount and bench.amount_columns):
        return {}
    for name in bench.stocks.keys() - given.keys():
        raise LabtrioError(f"{label} was laid out before {name} had a stock; use `labtrio next --relayout`")
    amounts = {name: _from_stock(bench, name, given[name]) for name in bench.stocks} | bench.reagents
    if (rest := round(bench.amount - sum(amounts.values()), 9)) < 0:
        raise LabtrioError(
            f"{label} takes {bench.amount - rest:g} of stocks, "
            f"more than bench.amount = {bench.amount:g}; use stronger stocks"
        )
    return amounts | {MAKE_UP: rest}


def contents(amounts: Mapping[str, float], place: Place) -> dict[str, float]:
    """A recipe as this well gets it: a blank has diluent in place of what it leaves out."""
    if place.kind not in MADE_WITH_DILUENT or not place.replaces or place.replaces not in amounts:
        return dict(amounts)
    return {**amounts, place.replaces: 0.0, MAKE_UP: amounts[MAKE_UP] + amounts[place.replaces]}


def _from_stock(bench: Bench, name: str, setting: Level) -> float:
    if isinstance(setting, str) or setting < 0:
        raise LabtrioError(
            f"bench.stocks.{name}: no amount of a stock gives {setting!r}; "
            "give a reagent that has several kinds its amount under bench.reagents"
        )
    return (bench.amount or 0) * setting / bench.stocks[name]


def refuse_small_well(bench: Bench) -> None:
    usual = _WELL[bench.plate] / each if bench.plate and (each := microlitres(bench)) else None
    if bench.amount and (capacity := bench.capacity or usual) and bench.amount > capacity:
        raise LabtrioError(
            f"bench.amount = {bench.amount:g} {bench.unit} overfills a well of {capacity:g} {bench.unit}; "
            "use less, or give a deeper well's bench.capacity"
        )


def refuse_overfull(spec: Spec, space: Space) -> None:
    """Before any run is planned: the well has to hold the amount, and the amount every allowed recipe."""
    bench = spec.bench
    refuse_small_well(bench)
    if not bench.amount_columns:
        return
    points = space.sample(_TRIED_SETTINGS if space.constraints else 1, stream(0, "fullest"))
    is_stock = np.isin(space.names, list(bench.stocks)) & ~space.categorical
    fullest = space.snap(np.where(is_stock, 1.0, points))
    for settings in space.records(np.vstack([fullest[space.feasible(fullest)], points])):
        named = ", ".join(f"{name} {settings[name]}" for name in bench.stocks if name in settings)
        recipe(spec, settings, f"a run at {named}" if named else "every run")
