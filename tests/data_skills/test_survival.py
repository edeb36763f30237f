import numpy as np
import pandas as pd
import pytest

from labtrio import LabtrioError, load_skill
from labtrio.experiments.workflows.engine import run_workflow

# Weeks in remission (Freireich and others, 1963); a minus marks a censored time.
DRUG = [6, 6, 6, 7, 10, 13, 16, 22, 23, -6, -9, -10, -11, -17, -19, -20, -25, -32, -32, -34, -35]
PLACEBO = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
WEEKS = np.array(DRUG + PLACEBO)
TRIAL = pd.DataFrame({"t": abs(WEEKS), "event": WEEKS > 0, "arm": ["6-MP"] * 21 + ["placebo"] * 21})


def survival(table, **inputs):
    return load_skill("survival").execute(
        {"table": table, "time": "t", "event": "event", "group": "arm"} | inputs
    )


def test_the_published_values_for_6_mp():
    result = survival(TRIAL, baseline="6-MP")
    drug, placebo = result.curves["6-MP"], result.curves["placebo"]
    assert drug.at_risk == [21, 17, 15, 12, 11, 7, 6]
    assert drug.survival == pytest.approx([0.857, 0.807, 0.753, 0.690, 0.627, 0.538, 0.448], abs=6e-4)
    assert (drug.low[0], drug.high[0], drug.low[-1], drug.high[-1]) == pytest.approx(
        (0.620, 0.952, 0.188, 0.680), abs=6e-4
    )
    assert (drug.median, drug.median_low, drug.median_high) == (23, 13, None)
    assert (placebo.median, placebo.median_low, placebo.median_high) == (8, 4, 11)
    assert result.tests["log_rank"].chi2 == pytest.approx(16.79, abs=0.005)
    [ratio] = result.hazard_ratios
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx((4.817, 2.147, 10.81), rel=1e-3)


def simulated(rng, count, groups="AB", late=False):
    arm, age = rng.choice(list(groups), count), rng.normal(60, 10, count)
    shape = np.where((arm == "B") & late, 2.5, 1)
    time = rng.exponential(1 / np.exp(0.5 * (arm == "B") + 0.03 * (age - 60) * (len(groups) > 2))) ** (
        1 / shape
    )
    seen = rng.uniform(0, 3, count)
    return pd.DataFrame({"t": np.minimum(time, seen), "event": time <= seen, "arm": arm, "age": age})


def test_three_groups_with_ties_agree_with_statsmodels():
    from statsmodels.duration.hazard_regression import PHReg
    from statsmodels.duration.survfunc import survdiff

    table = simulated(np.random.default_rng(1), 300, "ABC").round({"t": 1})
    result = survival(table, covariates=["age"])
    x = np.column_stack([table.arm == "B", table.arm == "C", table.age])
    fit = PHReg(table.t.to_numpy(), x, table.event.to_numpy(), ties="efron").fit()
    assert np.log([[r.low, r.high] for r in result.hazard_ratios]) == pytest.approx(fit.conf_int(), abs=1e-6)
    assert result.tests["log_rank"].chi2 == pytest.approx(survdiff(table.t, table.event * 1, table.arm)[0])


def test_intervals_cover_and_the_proportionality_test_holds_its_level():
    rng, hits = np.random.default_rng(2), []
    for _ in range(500):
        result = survival(simulated(rng, 100))
        [ratio], curve = result.hazard_ratios, result.curves["A"]
        at = np.searchsorted(curve.times, 0.7) - 1
        hits.append(
            (
                ratio.low < np.exp(0.5) < ratio.high,
                curve.low[at] < np.exp(-0.7) < curve.high[at],
                curve.median_low < np.log(2) < (curve.median_high or np.inf),
                result.tests["proportional_hazards"].p > 0.05,
            )
        )
    assert np.mean(hits, axis=0) == pytest.approx(0.95, abs=0.03)
    assert "proportional" in survival(simulated(rng, 300, late=True)).notes[0]


def test_no_ratio_is_given_where_there_is_none():
    spared = survival(TRIAL.assign(event=TRIAL.arm == "placebo"))
    assert not spared.hazard_ratios and "infinite" in spared.notes[0] and spared.tests["log_rank"].p < 0.001
    tied = survival(TRIAL.assign(site=[1] * 21 + [2] * 21), covariates=["site"])
    assert not tied.hazard_ratios and "told apart" in tied.notes[0]
    assert survival(TRIAL.assign(event=0)).curves["6-MP"].median is None


def test_an_ambiguous_event_column_is_asked_about():
    for table, inputs in (
        (TRIAL.assign(event=TRIAL.event + 1), {"event_value": 2}),
        (TRIAL.assign(censored=1 - TRIAL.event), {"event": "censored", "event_value": 0}),
    ):
        with pytest.raises(LabtrioError, match="event_value"):
            survival(table, **inputs | {"event_value": None})
        assert survival(table, **inputs).curves == survival(TRIAL).curves
    with pytest.raises(LabtrioError, match="row 1: t = -6"):
        survival(TRIAL.assign(t=[-6, *TRIAL.t[1:]]))


def test_the_workflow_draws_both_figures(tmp_path):
    TRIAL.to_csv(tmp_path / "trial.csv", index=False)
    inputs = {"file": tmp_path / "trial.csv", "time": "t", "event": "event", "group": "arm"}
    assert run_workflow("survival", tmp_path / "out", inputs).ok
    assert (tmp_path / "out" / "report.html").read_text("utf-8").count("<img") == 2


def test_repeated_subjects_are_refused():
    table = {"subject": np.arange(24) // 3, "arm": np.arange(24) // 12, "t": np.arange(24), "event": [1] * 24}
    with pytest.raises(LabtrioError, match="use analyze with censored and unit = 'subject'"):
        load_skill("survival").execute({"table": table, "time": "t", "event": "event", "group": "arm"})
