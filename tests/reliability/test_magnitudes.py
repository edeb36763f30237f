"""Results so small or large that their squares leave the range of a float."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labtrio

Y = np.random.default_rng(0).normal(5, np.repeat([1, 2], 10))


def table(scale):
    return pd.DataFrame({"arm": np.repeat(["a", "b"], 10), "y": Y * scale})


def compare(scale):
    return labtrio.load_skill("compare").execute({"table": table(scale), "metric": "y", "by": "arm"})


def analyze(scale):
    return labtrio.analyze(table(scale), response="y", factors=["arm"])


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_welch_does_not_depend_on_the_units(scale):
    expected, found = stats.ttest_ind(Y[10:], Y[:10], equal_var=False), compare(scale)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.difference.low / scale == pytest.approx(expected.confidence_interval().low)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("call", [analyze, compare])
def test_past_the_limit_is_a_refusal(call, scale):
    with pytest.raises(labtrio.LabtrioError, match=r"y reaches .* change its units"):
        call(scale)


def test_tiny_values_have_a_spread():
    found = labtrio.load_skill("describe").execute({"table": table(1e-200)})
    assert found.columns["y"].summary.sd * 1e200 == pytest.approx(Y.std(ddof=1))


def test_a_campaign_goes_on_after_a_first_batch_far_out_in_a_peaks_tail(tmp_path):
    spec = {"budget": 16, "batch": 8, "factors": {"x": {"low": 0, "high": 1}}}
    campaign = labtrio.Campaign.create(spec | {"responses": {"y": {"goal": "maximize"}}}, tmp_path)
    sheet = campaign.ask()
    campaign.tell(sheet.assign(y=1e-120 * (1 + sheet.x + sheet.run / 100)))
    assert len(campaign.ask()) == 8
