"""Campaigns whose results are bounded, counted, graded, passes and fails, or known only by a limit."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labtrio
from labtrio.domain.planner import censoring
from labtrio.domain.planner.scales import scale_for
from labtrio.schema.responses import Response

SQUARE = {name: {"low": 0, "high": 10} for name in "ab"}


def passes(sheet, rng):
    return ((sheet.a > 4) & (sheet.b < 7)) * 1


def saturates(sheet, rng):
    return np.minimum(100, 60 + 4 * sheet.a + 2 * sheet.b)


def counts(sheet, rng):
    return rng.poisson(np.exp(3 - sheet.a / 2))


def grades(sheet, rng):
    return np.clip(np.round(sheet.a / 1.5 + rng.normal(0, 0.4, len(sheet))), 0, 5)


@pytest.mark.parametrize(
    ("response", "process", "least", "most", "at_best"),
    [
        ({"kind": "pass-fail"}, passes, 0, 1, 1),
        ({}, passes, 0, 1, 1),
        ({"bounds": [0, 100]}, saturates, 0, 100, 100),
        ({"unit": "%"}, saturates, 0, 100, 100),
        ({"kind": "count", "goal": "minimize"}, counts, 0, np.inf, np.exp(-2)),
        ({"kind": "grade", "bounds": [0, 5]}, grades, 0, 5, 5),
    ],
)
def test_nothing_impossible_is_predicted(bench, response, process, least, most, at_best):
    campaign = bench.start(factors=SQUARE, budget=16, responses={"y": {"goal": "maximize"} | response})
    bench.drive(campaign, lambda sheet: sheet.assign(y=process(sheet, bench.rng)))
    state, best = campaign.record.state, campaign.recommendation()
    profile = labtrio.load_skill("profile").execute(state.study().as_fields())
    intervals = [best.predicted["y"], state.plans[-1].expected.predicted["y"]]
    intervals += [each for curve in profile.curves["y"].values() for each in curve.predicted]
    assert all(least <= each.low <= each.value <= each.high <= most for each in intervals)
    values = np.concatenate([profile.options["y"], np.ravel(profile.contours[0].predicted)])
    assert least <= values.min() and values.max() <= most
    effects = [each.effect for each in campaign.status().verdicts if each.effect]
    assert all(least - most <= each.low and each.high <= most - least for each in effects)
    assert best.predicted["y"].low < best.predicted["y"].high
    # A confirmed setting may be kept that is a little short of the best, so the model is asked directly.
    optimum = labtrio.load_skill("recommend").execute(state.study()).best
    assert optimum.predicted["y"].value == pytest.approx(at_best, abs=0.5)


@pytest.mark.parametrize("mean", [0.05, 0.7, 4, 300])
def test_counts_come_back_from_their_scale_without_bias(mean):
    scale = scale_for(Response(kind="count"), [1, 2])
    each = np.arange(1000)
    roots, _ = scale.modelled(each.astype(float), np.zeros(1000))
    mean_root = stats.poisson.pmf(each, mean) @ roots
    assert scale.to_mean(np.array([mean_root]), 0.25)[0] == pytest.approx(mean, rel=0.01)
    assert scale.from_mean(mean, 0.25) == pytest.approx(mean_root, rel=0.01)


@pytest.mark.parametrize(("limit", "side"), [(0.3, 1), (4.0, 1), (2.0, -1)])
def test_a_limits_stand_in_gives_the_moments_of_the_truncated_normal(limit, side):
    mean, variance = 1.0, 2.0
    [value], [extra] = censoring.matched(*(np.array([x]) for x in (limit, side, mean, variance)))
    z = (limit - mean) / variance**0.5
    exact = stats.truncnorm(*sorted([z, side * np.inf]), loc=mean, scale=variance**0.5)
    gain = variance / (variance + extra)
    assert (mean + gain * (value - mean), variance * (1 - gain)) == pytest.approx(exact.stats())


def test_a_line_is_recovered_from_results_that_are_half_censored():
    rng = np.random.default_rng(0)
    runs = []
    for a in rng.permutation(np.linspace(0, 10, 40)).tolist():
        y = a + rng.normal(0, 1.5)
        runs.append(
            {"settings": {"a": a}, "values": {"y": min(y, 5)}, "censored": {"y": "above"} if y > 5 else {}}
        )
    study = {"factors": {"a": SQUARE["a"]}, "responses": {"y": {"goal": "minimize"}}, "observations": runs}
    curve = labtrio.load_skill("profile").execute(study).curves["y"]["a"]
    at_seven = curve.predicted[17]
    assert at_seven.value > 6 and at_seven.low < curve.settings[17] < at_seven.high


def test_the_planner_leaves_settings_that_do_not_amplify(bench):
    def measure(sheet):
        cq = 30 - sheet.a + (sheet.b - 5) ** 2 / 10 + bench.rng.normal(0, 0.2, len(sheet))
        return sheet.assign(Cq=cq.round(2).astype(object).where(sheet.a < 6.5, "Undetermined"))

    campaign = bench.start(factors=SQUARE, budget=32, responses={"Cq": {"goal": "minimize"}})
    sheets = bench.drive(campaign, measure)
    assert (sheets[0].a > 6.5).sum() == 4 and (pd.concat(sheets[2:]).a > 6.5).sum() <= 2
    assert 3 < campaign.recommendation().settings["a"] < 6.5
    folder = campaign.report().parent
    assert pd.read_csv(folder / "data" / "runs.csv").Cq.str.startswith(">").sum() >= 4
    assert "above this" in (folder / "figures" / "progress.svg").read_text(encoding="utf-8")


def test_an_unbroken_row_of_passes_proves_no_more_than_the_binomial_allows(bench):
    campaign = bench.start(
        factors=SQUARE, budget=16, responses={"y": {"goal": "maximize", "kind": "pass-fail"}}
    )
    bench.drive(campaign, lambda sheet: sheet.assign(y=1))
    exact = stats.binomtest(16, 16).proportion_ci()
    assert campaign.recommendation().predicted["y"].low <= exact.low + 1e-6
