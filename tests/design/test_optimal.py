"""The optimal search against known optima and exhaustive search, and all its features at once."""

from itertools import combinations, combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from labtrio import analyze, design
from labtrio.domain.designs.region import spread
from labtrio.domain.space import Space
from labtrio.schema.constraints import Linear
from labtrio.schema.factors import Factor
from labtrio.schema.lab import stream

COATING = {
    "oven": {"low": 120, "high": 200, "step": 10, "hard_to_change": True},
    "cure": {"low": 10, "high": 60, "step": 1},
    "resin": {"low": 60, "high": 80, "step": 0.5},
    "dose": {"low": 0.1, "high": 10, "scale": "log"},
    "primer": {"levels": ["none", "silane", "epoxy"]},
}
HEAT = [{"terms": {"oven": 1, "cure": 2}, "max": 245}]
PARTS = {name: {"low": 0, "high": 1} for name in ("x0", "x1", "x2")}
WHOLE = [{"terms": dict.fromkeys(PARTS, 1), "equals": 1}]


def ranges(count):
    return {f"x{at}": {"low": -1, "high": 1} for at in range(count)}


def expand(x, model):
    x = np.asarray(x.filter(regex="^x") if isinstance(x, pd.DataFrame) else x, dtype=float)
    pairs = [a * b for a, b in combinations(x.T, 2)] if model != "main" else []
    return np.column_stack([np.ones(len(x)), x, *pairs, *(x.T**2 if model == "quadratic" else [])])


def efficiency(x):
    return 100 * np.exp(np.linalg.slogdet(x.mT @ x)[1] / x.shape[-1]) / x.shape[-2]


@pytest.mark.parametrize(
    ("count", "model", "runs", "least"),
    [
        (7, "main", 8, 99.99),
        (11, "main", 12, 99.99),
        (7, "interactions", 36, 92.3),
        (8, "quadratic", 54, 49.1),
    ],
)
def test_the_search_reaches_known_efficiencies(count, model, runs, least):
    result = design(ranges(count), "d-optimal", model, runs)
    assert result.d_efficiency == approx(efficiency(expand(result.table, model)))
    assert result.d_efficiency >= least


@pytest.mark.parametrize(
    "limit",
    [{"terms": {"x0": 1, "x1": 2}, "max": 1.2}, {"terms": {"x0": 1, "x1": -1}, "min": -0.5, "max": 1}],
)
def test_no_design_on_the_steps_beats_the_search(limit):
    grid = np.array(list(product(np.linspace(-1, 1, 5), repeat=2)))
    sums = grid @ list(limit["terms"].values())
    rows = expand(grid[(sums <= limit["max"]) & (sums >= limit.get("min", -9))], "interactions")
    best = efficiency(rows[np.array(list(combinations_with_replacement(range(len(rows)), 5)))]).max()
    factors = {name: each | {"step": 0.5} for name, each in ranges(2).items()}
    assert design(factors, "d-optimal", "interactions", 5, constraints=[limit]).d_efficiency == approx(best)


def test_a_total_that_few_steps_can_meet():
    factors = {
        name: {"low": 0, "high": 30, "step": step} for name, step in zip(PARTS, (3, 5, 10), strict=True)
    }
    total = [{"terms": {"x0": 1, "x1": 3.5, "x2": 2}, "equals": 96}]
    result = design(factors, constraints=total)
    assert (result.table.eval("x0 + 3.5 * x1 + 2 * x2") == 96).all()
    assert result.rank == result.parameters


def test_i_optimal_predicts_better_and_d_optimal_estimates_better():
    grid = expand(list(product(np.linspace(-0.95, 0.95, 20), repeat=3)), "quadratic")
    d, i = (
        expand(design(ranges(3), s, "quadratic", 16).table, "quadratic") for s in ("d-optimal", "i-optimal")
    )
    variance_d, variance_i = (np.trace(np.linalg.solve(x.T @ x, grid.T @ grid)) for x in (d, i))
    assert variance_i < 0.85 * variance_d
    assert efficiency(d) > efficiency(i)


def test_a_quadratic_in_one_factor_gets_the_textbook_weights():
    for strategy, counts in (("d-optimal", [4, 4, 4]), ("i-optimal", [3, 6, 3])):
        assert design(ranges(1), strategy, "quadratic", 12).table.groupby("x0").size().tolist() == counts


def test_a_mixture_gets_the_simplex_lattice():
    result = design(PARTS, "d-optimal", "quadratic", 6, constraints=WHOLE)
    lattice = {point for point in product([0, 0.5, 1], repeat=3) if sum(point) == 1}
    assert set(result.table[list(PARTS)].itertuples(index=False, name=None)) == lattice
    assert (result.parameters, result.rank) == (6, 6)


def test_a_bounded_mixture_with_a_process_factor_in_blocks():
    bounds = {"x0": (50, 90), "x1": (5, 40), "x2": (0.5, 3), "x3": (0, 15)}
    factors = {name: {"low": low, "high": high, "step": 0.5} for name, (low, high) in bounds.items()}
    limits = [{"terms": dict.fromkeys(bounds, 1), "equals": 100}, {"terms": {"x1": 1, "x3": 1}, "max": 42}]
    result = design(factors | {"mixer": {"levels": ["a", "b"]}}, "i-optimal", "interactions", 20, blocks=2,
                    constraints=limits)  # fmt: skip
    parts = result.table[list(bounds)]
    assert (parts.sum(axis=1) == 100).all() and (parts.x1 + parts.x3 <= 42).all()
    assert (parts % 0.5 == 0).all(axis=None)
    assert result.rank == result.parameters == 14  # Scheffé's 10, and the mixer's effect on each part


def test_a_mixture_is_sampled_uniformly():
    space = Space({name: Factor(**each) for name, each in PARTS.items()}, [Linear(**WHOLE[0])])
    points = spread(space, 6000, stream(1))
    assert points.mean(axis=0) == approx(1 / 3, abs=0.015)
    assert points.var(axis=0) == approx(1 / 18, abs=0.004)  # Dirichlet(1, 1, 1)


def test_seven_treatments_in_blocks_of_three_form_a_balanced_incomplete_design():
    table = design({"x": {"levels": list("ABCDEFG")}}, runs=21, blocks=7).table
    incidence = pd.crosstab(table.x, table.block).to_numpy()
    assert (incidence @ incidence.T == 1 + 2 * np.eye(7)).all()


def test_a_split_plot_is_orthogonal_where_it_can_be():
    factors = ranges(4)
    factors["x0"]["hard_to_change"] = True
    table = design(factors, model="interactions", runs=16, whole_plots=4).table
    assert efficiency(expand(table, "interactions")) == approx(100)
    assert table.groupby("whole_plot").x0.nunique().tolist() == [1] * 4


def test_replicates_and_centre_points_of_an_optimal_design():
    result = design(PARTS, "d-optimal", "main", 8, replicates=2, center_points=2, blocks=2, constraints=WHOLE)
    counts = result.table.groupby(list(PARTS)).block.agg(sorted)
    assert counts.tolist() == [[1, 2]] * 4
    assert sorted(max(point) for point in counts.index) == approx([1 / 3, 1, 1, 1], abs=0.02)


def test_a_follow_up_breaks_the_aliases_of_a_screen():
    screen = design(ranges(4), "fractional", runs=8).table
    result = design(ranges(4), model="interactions", runs=8, existing=screen)
    assert len(pd.concat([screen, result.table]).drop_duplicates(list(ranges(4)))) == 16
    assert (result.aliases, result.d_efficiency) == ([], approx(100))
    assert (result.table.run.min(), set(result.table.block)) == (9, {2})


def check_settings(table):
    assert (table.oven + 2 * table.cure <= 245).all()
    assert table.oven.isin(range(120, 201, 10)).all() and table.cure.isin(range(10, 61)).all()
    assert table.resin.isin(np.arange(60, 80.1, 0.5)).all() and table.dose.between(0.1, 10).all()
    assert (table.groupby("whole_plot")[["oven", "block"]].nunique() == 1).all(axis=None)
    assert table.whole_plot.is_monotonic_increasing


@pytest.mark.parametrize("seed", range(3))
def test_design_lose_two_runs_analyse_and_follow_up(seed):
    first = design(COATING, runs=24, blocks=3, constraints=HEAT, seed=seed).table
    check_settings(first)
    assert list(first) == ["run", *COATING, "block", "whole_plot"]
    assert first.groupby("block").size().tolist() == [8, 8, 8]

    rng = stream(seed, "results")
    first["y"] = (
        0.2 * first.resin + 3 * first.block + rng.normal(size=7)[first.whole_plot] + rng.normal(size=24)
    )
    first.loc[[3, 17], "y"] = np.nan
    terms = analyze(first, "y", "main", factors=list(COATING), nuisance=["block"], unit="whole_plot").terms
    assert terms["resin"].p < 0.001
    assert terms["oven"].df_error < 4 < terms["resin"].df_error

    more = design(COATING, model="interactions", runs=8, constraints=HEAT, existing=first, seed=seed)
    check_settings(more.table)
    assert more.table.run.tolist() == list(range(25, 33))
    assert set(more.table.block) == {4} and more.table.whole_plot.min() == 7
    assert (more.rank, more.error_df) == (21, 22 + 8 - 21 - 3)
    assert any("2 existing rows have no result" in note for note in more.notes)
