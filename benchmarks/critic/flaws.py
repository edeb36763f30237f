"""Studies with one flaw each. At strength 0 the same builder gives the flaw's sound look-alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from labtrio.benchmarks.critic.draft import (
    DRIVER_SDS,
    Draft,
    Rng,
    balanced,
    randomised,
    standard,
    tie,
    tied_settings,
)


@dataclass(frozen=True)
class Flaw:
    """`codes` are the findings that name it rightly. A `graded` flaw comes in several strengths.

    One that is not `biasing` does its harm otherwise, so it counts whatever the estimate of A.
    """

    build: Callable[[int, float, Rng], Draft]
    codes: tuple[str, ...]
    graded: bool = True
    biasing: bool = True


def _with(draft: Draft, **columns: Any) -> Draft:
    draft.table = draft.table.assign(**columns)
    draft.roles["nuisance"] += list(columns)
    return draft


def _batch(n: int, strength: float, rng: Rng) -> Draft:
    batch = balanced(n, int(rng.integers(2, 5)), rng)
    draft = _with(randomised(n, rng), batch=[f"b{each:.0f}" for each in batch])
    return tie(draft, lambda t: t["batch"].str[-1].astype(int), ["batch"], strength, rng)


def _day(n: int, strength: float, rng: Rng) -> Draft:
    days = int(rng.integers(4, 7))
    offsets = {f"D{day + 1}": offset for day, offset in enumerate(rng.permutation(days))}
    return tie(randomised(n, rng, days), lambda t: t["day"].map(offsets).fillna(0), ["day"], strength, rng)


def _operator(n: int, strength: float, rng: Rng) -> Draft:
    second = rng.permutation(n) < 0.4 * n
    draft = _with(randomised(n, rng), operator=np.where(second, "P", "Q"))
    return tie(draft, lambda t: t["operator"] == "P", ["operator"], strength, rng)


def _position(n: int, strength: float, rng: Rng) -> Draft:
    row, column = np.divmod(rng.permutation(n), 8 if n > 24 else 4)
    draft = _with(randomised(n, rng), plate_row=row + 1, plate_column=column + 1)
    return tie(draft, lambda t: t["plate_column"], ["plate_column"], strength, rng)


def _covariate(n: int, strength: float, rng: Rng) -> Draft:
    return tie(randomised(n, rng), lambda t: np.log(t["age"]), ["age"], strength, rng)


def _curved(n: int, strength: float, rng: Rng) -> Draft:
    draft = _with(randomised(n, rng), humidity=rng.uniform(30, 70, n).round(1))
    return tie(draft, lambda t: (t["humidity"] - 50) ** 2, ["humidity"], strength, rng)


def _several(n: int, strength: float, rng: Rng) -> Draft:
    columns = {name: rng.normal(size=n).round(3) for name in ("u", "v", "w")}
    return tie(
        _with(randomised(n, rng), **columns), lambda t: t["u"] + t["v"] + t["w"], list(columns), strength, rng
    )


def _product(n: int, strength: float, rng: Rng) -> Draft:
    shift, machine = np.divmod(balanced(n, 4, rng), 2)
    draft = _with(
        randomised(n, rng), shift=np.where(shift, "late", "early"), machine=np.where(machine, "M", "N")
    )
    return tie(
        draft, lambda t: (t["shift"] == "late") == (t["machine"] == "M"), ["shift", "machine"], strength, rng
    )


def _factor(n: int, strength: float, rng: Rng) -> Draft:
    return tie(randomised(n, rng), lambda t: t["B"], ["B"], strength, rng)


def _alias(n: int, strength: float, rng: Rng) -> Draft:
    draft = randomised(n, rng)
    draft.table["B"], draft.table["C"] = np.divmod(balanced(n, 4, rng), 2)
    draft.roles["factors"] += ["C"]
    return tie(draft, lambda t: t["B"] == t["C"], ["B", "C"], strength, rng)


def _block_alias(n: int, strength: float, rng: Rng) -> Draft:
    draft = randomised(n, rng, days=2)
    draft.table["B"] = np.concatenate([balanced(size, 2, rng) for size in (n - n // 2, n // 2)])
    return tie(draft, lambda t: (t["day"] == "D1") == t["B"], ["B", "day"], strength, rng)


def _in_time(shape: Callable[[np.ndarray], np.ndarray]) -> Callable[[int, float, Rng], Draft]:
    def build(n: int, strength: float, rng: Rng) -> Draft:
        draft = randomised(n, rng, days=1)
        draft.table["day"] = rng.choice(["D1", "D2"], n)  # recorded, but no clock
        draft.table, draft.roles["nuisance"] = draft.table.rename(columns={"day": "bench"}), ["bench", "age"]
        return tie(draft, lambda t: shape(standard(t["order"])), ["order"], strength, rng)

    return build


def _streaks(n: int, strength: float, rng: Rng) -> Draft:
    """The strength is the correlation of each run's setting with the next one's."""
    draft = _in_time(np.zeros_like)(n, 0, rng)
    draft.lurking += standard(np.cumsum(rng.normal(size=n)))
    if strength:
        changes = max(round((n - 1) * (1 - strength) / 2), 1)
        settings = np.zeros(n)
        while not 0.3 < settings.mean() < 0.7:  # until both settings are well used
            switches = rng.permutation(n - 1) < changes
            settings = np.cumsum(np.append(0, switches)) % 2
        draft.table["A"] = settings.astype(float)
        draft.columns = ["A", "order"]
        draft.strength = 1 - 2 * changes / (n - 1)
    return draft


def _same_order(n: int, strength: float, rng: Rng) -> Draft:
    size = 4 if n < 48 else 8
    draft = randomised(n, rng, days=n // size)
    draft.table["order"] = draft.table.groupby("day").cumcount() + 1
    by_place = rng.permutation(size + 1)
    return tie(draft, lambda t: by_place[t["order"] - 1], ["order"], strength, rng)


def _simpson(n: int, strength: float, rng: Rng) -> Draft:
    draft = _batch(n, strength, rng)
    draft.lurking += 3 * DRIVER_SDS * standard(draft.table["batch"].str[-1].astype(int))
    draft.effect = -4
    return draft


def _lost_runs(n: int, strength: float, rng: Rng) -> Draft:
    draft = randomised(n, rng)
    draft.lost = rng.permutation(n) < (0.45 if strength else 0.1) * n
    if strength:
        draft.table["A"], draft.strength = tied_settings(draft.lost.astype(float), strength, rng)
        draft.columns = ["A"]
    return draft


def _shift(n: int, strength: float, rng: Rng) -> Draft:
    """The strength is the correlation of an unrecorded step with what the model leaves over."""
    draft = _in_time(np.zeros_like)(n, 0, rng)
    if strength:
        step = standard(np.arange(n) > rng.uniform(0.3, 0.7) * n)
        draft.lurking += step * min(strength / np.sqrt(1.0001 - strength**2), 4)
        draft.columns, draft.strength = ["order"], strength
    return draft


def _pseudoreplication(n: int, strength: float, rng: Rng) -> Draft:
    draft, tank = randomised(n, rng, days=1), np.arange(n) * (n // 4) // n
    whole = balanced(n // 4, 2, rng)[tank]
    draft.table = draft.table.assign(tank=tank, A=whole if strength else (rng.random(n) + tank).argsort() % 2)
    draft.roles |= {"unit": "tank", "nuisance": ["age"]}
    draft.lurking += rng.normal(size=n)[tank]
    draft.columns = ["A", "tank"] if strength else []
    return draft


def _no_error_df(n: int, strength: float, rng: Rng) -> Draft:
    draft = randomised(n, rng)
    draft.table["A"] = balanced(n, n if strength else n // 2, rng)
    draft.roles |= {"factors": ["A"], "nuisance": [], "categorical": ["A"]}
    draft.columns = ["A"] if strength else []
    return draft


def _after_treatment(n: int, strength: float, rng: Rng) -> Draft:
    draft = randomised(n, rng)
    draft.table["uptake"] = (standard(draft.table["A"]) + 0.5 * rng.normal(size=n)).round(3)
    draft.roles["after_treatment"] = ["uptake"]
    if strength:
        draft.roles["nuisance"] += ["uptake"]
        draft.columns = ["A", "uptake"]
    return draft


def _no_control(n: int, strength: float, rng: Rng) -> Draft:
    draft = randomised(n, rng)
    draft.table["A"], draft.roles["control"] = balanced(n, 3, rng) + bool(strength), {"A": 0}
    draft.columns = ["A"] if strength else []
    return draft


def _overreach(n: int, strength: float, rng: Rng) -> Draft:
    draft = randomised(n, rng)
    top = float(draft.table["A"].max())
    draft.roles["claims"] = [{"cause": "A", "at": {"A": top * (1.5 if strength else 0.5)}}]
    draft.columns = ["A"] if strength else []
    return draft


def _hidden(n: int, strength: float, rng: Rng) -> Draft:
    unrecorded = rng.normal(size=n)
    return tie(randomised(n, rng), lambda _: unrecorded, [], strength, rng)


_TIED, _TIMED = ("confounded", "simpson"), ("run_order", "simpson")
FLAWS = {
    "batch": Flaw(_batch, _TIED),
    "day": Flaw(_day, (*_TIED, "run_order")),
    "operator": Flaw(_operator, _TIED),
    "position": Flaw(_position, _TIED),
    "covariate": Flaw(_covariate, _TIED),
    "curved": Flaw(_curved, _TIED),
    "several": Flaw(_several, _TIED),
    "product": Flaw(_product, _TIED),
    "factor": Flaw(_factor, _TIED),
    "alias": Flaw(_alias, ("aliased",)),
    "block_alias": Flaw(_block_alias, ("aliased",)),
    "simpson": Flaw(_simpson, ("simpson",)),
    "trend": Flaw(_in_time(lambda time: time), _TIMED),
    "hump": Flaw(_in_time(np.square), _TIMED),
    "streaks": Flaw(_streaks, _TIMED, biasing=False),
    "same_order": Flaw(_same_order, _TIMED),
    "lost_runs": Flaw(_lost_runs, ("lost_runs",), biasing=False),
    "shift": Flaw(_shift, ("residual_shift",), biasing=False),
    "pseudoreplication": Flaw(_pseudoreplication, ("pseudoreplication",), graded=False, biasing=False),
    "no_error_df": Flaw(_no_error_df, ("no_error_df",), graded=False, biasing=False),
    "after_treatment": Flaw(_after_treatment, ("after_treatment",), graded=False, biasing=False),
    "no_control": Flaw(_no_control, ("no_control",), graded=False, biasing=False),
    "overreach": Flaw(_overreach, ("extrapolation",), graded=False, biasing=False),
    "hidden": Flaw(_hidden, ()),
}
