"""Edge effects and gradients: false alarms and power by simulation, and the finding in a review."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio.domain.bench.loads import laid_out
from labtrio.domain.critic.plate_effects import plate_effects
from labtrio.formats.wells import patterns_of, well_name, wells_of
from labtrio.schema.base import validated
from labtrio.schema.runs import Run
from labtrio.schema.spec import Spec
from labtrio.skills.review.pictures import picture

PLATE = [(row, column) for row in range(1, 9) for column in range(1, 13)]


@cache
def balanced(count, replicates):
    """Wells, groups and the factors' columns, as a campaign would have them."""
    factors = {name: {"low": 0, "high": 1} for name in "abc"}
    keys = {"budget": count, "batch": count, "factors": factors, "responses": {"y": {"goal": "maximize"}}}
    spec = validated(Spec, keys | {"bench": {"positions": 96, "replicates": replicates}})
    x = np.random.default_rng(0).random((count, 3))
    runs = [Run(run=n, block=1, settings=dict(zip("abc", x[n].tolist(), strict=True))) for n in range(count)]
    [load] = laid_out(spec, runs, seed=0)
    groups = np.array([place.run for place in load.places])
    return wells_of(place.position for place in load.places), groups, x[groups]


LAYOUTS = {
    "8 runs in triplicate": lambda: balanced(8, 3),
    "32 runs in triplicate": lambda: balanced(32, 3),
    "48 runs in duplicate": lambda: balanced(48, 2),
    "96 single wells": lambda: balanced(96, 1),
    "a treatment in each column": lambda: (PLATE, np.array([column for _, column in PLATE]) - 1, None),
    "triplicates side by side": lambda: (PLATE, np.arange(96) // 3, None),
}
NOISES = {
    "normal": lambda rng, means: rng.normal(size=len(means)),
    "proportional": lambda rng, means: rng.normal(size=len(means)) * np.exp(means / 5),
    "failed wells": lambda rng, means: rng.normal(size=len(means)) + 50 * (rng.random(len(means)) < 0.03),
}


def share_found(layout, noise, plates, pattern=None, size=0.0):
    wells, groups, x = LAYOUTS[layout]()
    rng, is_single, found = np.random.default_rng(1), groups.max() + 1 == len(groups), 0
    for _ in range(plates):
        # Single wells follow their factors, with an interaction that the model lacks.
        means = x @ rng.normal(0, 5, 3) + 4 * x[:, 0] * x[:, 1] if is_single else rng.normal(0, 5, 96)[groups]
        y = means + NOISES[noise](rng, means) + (size * patterns_of(wells, 96)[pattern] if pattern else 0)
        model = (np.zeros_like(groups), x) if is_single else (groups, None)
        findings = plate_effects(wells, 96, y, *model, "y").findings
        found += any(pattern in (None, each.evidence["pattern"]) for each in findings)
    return found / plates


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sound_plate_seldom_raises_an_alarm(layout):
    assert np.mean([share_found(layout, noise, 70) for noise in NOISES]) <= 0.025


@pytest.mark.parametrize(("pattern", "size"), [("edge", 1.5), ("rows", 2.5), ("columns", 2.5)])
def test_an_effect_is_found_despite_failed_wells(pattern, size):
    assert share_found("32 runs in triplicate", "failed wells", 50, pattern, size) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rates_in_the_manual(layout):
    alarms = [share_found(layout, noise, 2000) for noise in NOISES]
    power = [
        share_found(layout, "normal", 500, *effect) for effect in (("edge", 1), ("edge", 2), ("rows", 2))
    ]
    print(
        f"\n| {layout} | "
        + " | ".join([*(f"{each:.1%}" for each in alarms), *(f"{each:.0%}" for each in power)])
    )
    assert max(alarms) < 0.016  # 1%, and what 2,000 plates can add to it by chance


def reviewed(table, **roles):
    found = labtrio.review(table, response="y", **roles).findings
    return [each for each in found if each.code in ("edge_effect", "plate_gradient")]


def test_a_review_sizes_the_effect_as_least_squares_does_and_draws_it():
    import statsmodels.formula.api as smf

    rng = np.random.default_rng(2)
    table = pd.DataFrame(PLATE, columns=["r", "c"]).assign(well=list(map(well_name, PLATE)))
    table = table.assign(
        drug=rng.permutation(list("abcd") * 24), rim=table.r.isin([1, 8]) | table.c.isin([1, 12])
    )
    table["y"] = table.drug.map(dict(zip("abcd", range(4), strict=True))) + rng.normal(0, 0.2, 96)
    assert reviewed(table[["well", "drug", "y"]], factors=["drug"]) == []
    table["y"] += 0.5 * table.rim + 0.8 * (table.c - 1) / 11
    edge, gradient = reviewed(table[["well", "drug", "y"]], factors=["drug"])
    fit = smf.ols("y ~ drug + rim + r + c", table).fit().params
    assert edge.evidence["effect"] == pytest.approx(fit["rim[T.True]"], abs=0.01)
    assert gradient.evidence["effect"] == pytest.approx(11 * fit["c"], abs=0.02)
    assert "in column 12 than in 1" in gradient.message and picture(edge, 1).svg.count("<rect") == 96
    assert reviewed(table[["well", "drug", "y"]], factors=["drug"], nuisance=["well"]) == [edge, gradient]


def test_an_orderly_dose_series_is_no_gradient():
    table = pd.DataFrame(PLATE, columns=["drug", "dose"]).assign(well=list(map(well_name, PLATE)))
    table["y"] = 100 / (1 + np.exp(table.dose - table.drug - 2)) + np.random.default_rng(0).normal(size=96)
    assert reviewed(table, factors=["drug", "dose"], categorical=["drug"]) == []
