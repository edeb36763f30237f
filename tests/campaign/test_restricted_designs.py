"""Campaigns under constraints, with mixtures, and with factors that are hard to change."""

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio.domain.planner.whole_plots import plot_labels
from labtrio.experiments.report.data import terms_frame
from labtrio.schema.factors import Factor
from labtrio.schema.observations import Observation

CUBE = {name: {"low": 0, "high": 10} for name in "abc"}
OVEN = {"oven": {"low": 100, "high": 200, "step": 5, "hard_to_change": True}, "time": {"low": 1, "high": 9}}


def constraints(seed):
    """One or two random limits, which may leave only a corner of the cube."""
    rng = np.random.default_rng(seed)
    for names in (["ab"], ["abc"], ["ab", "abc"])[seed % 3]:
        weights = rng.choice([-2, -1, 1, 3], len(names))
        sums = rng.uniform(0, 10, (1000, len(names))) @ weights
        terms = dict(zip(names, weights.tolist(), strict=True))
        yield {
            "terms": terms,
            "max": float(np.quantile(sums, rng.uniform(0.05, 0.6) if names == "ab" else 0.6)),
        }


@pytest.mark.parametrize("seed", range(12))
def test_every_factor_varies_in_a_constrained_first_batch(bench, seed):
    limits = list(constraints(seed)) if seed else [{"terms": {"a": 1, "b": 1}, "max": 9}]
    sheet = bench.start(factors=CUBE, constraints=limits, batch=(8, 8, 5, 12)[seed % 4]).ask()[list("abc")]
    for limit in limits:
        assert (sheet[list(limit["terms"])] @ pd.Series(limit["terms"]) <= limit["max"] + 1e-9).all()
    centred = (sheet - sheet.mean()).to_numpy()
    assert np.linalg.svd(centred, compute_uv=False).min() > 0.5


def test_a_plan_that_freezes_a_factor_is_sent_back(bench):
    campaign = bench.start(factors=CUBE, constraints=[{"terms": {"a": 1, "b": 1}, "max": 9}])
    plan = pd.DataFrame({"a": 3, "b": 3, "c": [3, 7, 7, 3, 7, 3, 3, 7]})
    with pytest.raises(labtrio.LabtrioError, match="nothing can be learnt about a or b"):
        campaign.ask(plan)


def test_a_whole_plot_follows_the_plan_and_ends_with_its_block():
    ovens = [(1, 150, 151), (1, 150, 148), (1, 180, 180), (1, 150, 150), (2, 150, 150)]
    runs = [
        Observation(run=run, block=block, settings={"oven": actual}, planned={"oven": planned})
        for run, (block, planned, actual) in enumerate(ovens, start=1)
    ]
    assert plot_labels({"oven": Factor(**OVEN["oven"])}, runs).tolist() == [0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("more", "batch", "times"),
    [
        ({}, 8, 2),
        ({}, 18, 2),
        ({}, 36, 3),
        ({"gas": {"levels": ["air", "argon"], "hard_to_change": True}}, 12, 3),
    ],
)
def test_the_first_batch_sets_hard_factors_as_seldom_as_later_ones(bench, more, batch, times):
    sheet = bench.start(factors=OVEN | more, budget=2 * batch, batch=batch).ask()
    hard = sheet[["oven", *more]]
    assert 1 + len(hard.columns) <= (hard != hard.shift()).any(axis=1).sum() <= times


def null_campaign(bench, seed, factors, plot_sd):
    """No factor matters, and each setting of the oven has an offset of its own."""
    rng = np.random.default_rng(seed)

    def measure(sheet):
        plot = (sheet.oven != sheet.oven.shift()).cumsum().to_numpy()
        return sheet.assign(y=50 + rng.normal(0, plot_sd, 9)[plot] + rng.normal(0, 1, len(sheet)))

    campaign = bench.start(str(seed), seed, factors=factors)
    bench.drive(campaign, measure)
    return campaign


def test_a_hard_factor_is_tested_against_whole_plots(bench):
    campaign = null_campaign(bench, 0, OVEN, plot_sd=3)
    terms = pd.read_csv(campaign.report().parent / "data" / "terms.csv", index_col="term")
    assert terms.df_error["oven"] < 6 < terms.df_error["time"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Please check")
@pytest.mark.parametrize("hard", [True, False])
def test_a_factor_that_does_nothing_is_seldom_found_to_matter(bench, hard):
    factors = OVEN | {"oven": OVEN["oven"] | {"hard_to_change": hard}}
    significant, supported = [], []
    for seed in range(100):
        campaign = null_campaign(bench, seed, factors, plot_sd=3 * hard)
        significant.append(
            terms_frame(campaign.record.state.write_up.classical).set_index("term").p["oven"] < 0.05
        )
        verdicts = [each for each in campaign.status().verdicts if "oven" in each.statement]
        supported.append(any(each.outcome == "supported" for each in verdicts))
    print(
        f"\nhard {hard}: p < 0.05 in {sum(significant)} of 100, and a verdict supported in {sum(supported)}"
    )
    assert np.mean(significant) <= 0.1 and np.mean(supported) <= 0.1


def test_a_mixture_as_weighed_gives_sane_answers(bench):
    def measure(sheet):
        y = (10 * sheet.a + 6 * sheet.b + 2 * sheet.c) / 100 + bench.rng.normal(0, 0.2, len(sheet))
        weighed = {
            k: (sheet[k] + (sheet[k] > 0) * bench.rng.normal(0, 0.3, len(sheet))).round(1) for k in "abc"
        }
        return sheet.assign(y=y, **weighed)

    campaign = bench.start(
        factors={name: {"low": 0, "high": 100, "step": 1} for name in "abc"},
        constraints=[{"terms": dict.fromkeys("abc", 1), "equals": 100}],
        hypotheses=[{"factor": "a", "shape": "rises"}],
        budget=16,
    )
    bench.drive(campaign, measure)
    best, verdicts = campaign.recommendation(), campaign.status().verdicts
    assert best.settings["a"] > 90 and best.predicted["y"].value == pytest.approx(10, abs=0.5)
    assert verdicts[0].outcome == "supported" and 4 <= verdicts[0].effect.value <= 8
    terms = pd.read_csv(campaign.report().parent / "data" / "terms.csv", index_col="term")
    assert list(terms.pure[list("abc")]) == pytest.approx([10, 6, 2], abs=0.5)
    assert terms.effect.abs().max() < 12
