import numpy as np
import pandas as pd
import pytest
from scipy import stats

from labtrio import LabtrioError, load_skill
from labtrio.experiments.workflows.engine import run_workflow


def compare(first, second, **inputs):
    table = pd.DataFrame({"y": [*first, *second], "lot": ["A"] * len(first) + ["B"] * len(second)})
    return load_skill("compare").execute({"table": table, "metric": "y", "by": "lot"} | inputs)


def test_welch_agrees_with_scipy():
    a, b = np.random.default_rng(0).normal(0, [[1], [3]], (2, 9))
    result, theirs = compare(a, b[:5]), stats.ttest_ind(b[:5], a, equal_var=False)
    assert (result.difference.low, result.difference.high, result.p) == pytest.approx(
        (*theirs.confidence_interval(), theirs.pvalue)
    )
    assert compare(a, b[:5], baseline="B").difference.value == pytest.approx(-result.difference.value)


def test_methods_on_the_same_samples_are_paired_and_repeats_count_once():
    rng = np.random.default_rng(1)
    a = rng.normal(50, 10, 8)
    b = a + rng.normal(1, 0.5, 8)
    table = pd.DataFrame({"y": [*a, *b], "by": ["old"] * 8 + ["new"] * 8, "sample": [*range(8)] * 2})
    inputs = {"table": pd.concat([table] * 3), "metric": "y", "by": "by", "unit": "sample", "baseline": "old"}
    result = load_skill("compare").execute(inputs)
    assert (result.method, result.p) == ("paired t", pytest.approx(stats.ttest_rel(b, a).pvalue))


def test_rates_agree_with_newcombes_table():
    """Statistics in Medicine 17, 873 (1998), table II, example (a), method 10."""
    result = compare(["pass"] * 48 + ["fail"] * 32, ["pass"] * 56 + ["fail"] * 14)
    assert (result.difference.low, result.difference.high) == pytest.approx((0.0524, 0.3339), abs=5e-5)
    assert compare([1] * 97 + [0] * 3, [1] * 30 + [0] * 10).out_of_control
    assert not compare([1] * 100, [1] * 40).out_of_control


@pytest.mark.parametrize(("old", "new"), [(5, 1), (8, 20), (50, 200)])
def test_a_steady_process_is_seldom_flagged(old, new):
    rng = np.random.default_rng(old)
    results = [compare(rng.normal(size=old), rng.normal(size=new)) for _ in range(500)]
    assert np.mean([each.out_of_control for each in results]) < 0.07
    assert np.mean([r.difference.low < 0 < r.difference.high for r in results]) == pytest.approx(
        0.95, abs=0.03
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "sd"), [(2, 2, 1), (3, 3, 1), (2, 8, 1), (3, 9, 1), (5, 5, 1), (5, 5, 4), (5, 15, 4)]
)
def test_small_samples_hold_their_false_positives(old, new, sd):
    rng = np.random.default_rng([old, new, sd])
    rate = np.mean([compare(rng.normal(0, sd, old), rng.normal(size=new)).p < 0.05 for _ in range(3000)])
    print(f"\n| {old} against {new}, SDs {sd} and 1 | {rate:.1%} |")
    assert 0.03 <= rate <= 0.07


def test_an_interval_for_two_rates_excludes_zero_only_where_the_test_does():
    result = compare([1] * 2 + [0] * 6, [1] * 6 + [0] * 2)
    chances = stats.binom.pmf(range(9), 8, 0.5)
    as_far = [
        (a, b) for a in range(9) for b in range(9) if a != b and 4 * (a - b) ** 2 >= (a + b) * (16 - a - b)
    ]
    assert result.p == pytest.approx(sum(chances[a] * chances[b] for a, b in as_far))
    assert result.difference.low == 0


def test_a_wild_value_and_a_small_shift_are_both_flagged():
    a, b = np.random.default_rng(3).normal(size=(2, 40))
    assert compare(a, [*b[:5], 7]).outside == ["row 46"]
    assert compare(a, b + 1).out_of_control
    assert compare([2, 2, 2], [3, 3]).out_of_control is None
    with pytest.raises(LabtrioError, match="at least two"):
        compare([2], [3, 4])


def test_two_periods_from_a_file(tmp_path):
    days = pd.date_range("2024-02-20", periods=20)
    values = np.random.default_rng(4).normal(size=20) + 9 * (days >= "2024-03-01")
    pd.DataFrame({"day": days, "y": values}).to_csv(tmp_path / "log.csv", index=False)
    inputs = {"file": tmp_path / "log.csv", "metric": "y", "by": "day", "split": "2024-03-01"}
    output = run_workflow("comparison", tmp_path / "out", inputs).steps["compare"].output
    assert output["difference"]["value"] == pytest.approx(values[10:].mean() - values[:10].mean())
    assert output["outside"][0] == "line 12"
    zoned = {"table": {"day": days.tz_localize("UTC"), "y": values}, "metric": "y", "by": "day"}
    assert load_skill("compare").execute(zoned | {"split": "2024-03-01"}).p == output["p"]


def forest(values, errors, **inputs):
    margins = 1.959964 * np.asarray(errors)
    effects = [
        {"label": "<b>$a$", "value": v, "low": v - m, "high": v + m}
        for v, m in zip(values, margins, strict=True)
    ]
    return load_skill("forest").execute({"effects": effects, "ratio": False} | inputs)


def test_pooling_agrees_with_statsmodels(tmp_path):
    from statsmodels.stats.meta_analysis import combine_effects

    values, errors = np.array([0.1, 0.9, 0.4, -0.3, 1.4]), np.array([0.2, 0.3, 0.15, 0.4, 0.35])
    pooled = forest(values, errors, pool=True, out=tmp_path / "forest.svg").pooled
    theirs = combine_effects(values, errors**2, method_re="dl", use_t=True)
    assert (pooled.effect.value, pooled.tau2, pooled.i2) == pytest.approx(
        (theirs.mean_effect_re, theirs.tau2, theirs.i2)
    )
    assert (pooled.effect.low, pooled.effect.high) == pytest.approx(tuple(theirs.conf_int()[3]))
    assert "&lt;b&gt;$a$" in (tmp_path / "forest.svg").read_text("utf-8")
    with pytest.raises(LabtrioError, match="above 0"):
        forest(values, errors, ratio=True)


def test_repeated_subjects_and_dates_count_once():
    random, unit = np.random.default_rng(0), np.arange(40) // 5
    y = random.normal(size=8)[unit] + 0.1 * random.normal(size=40)
    means = y.reshape(8, 5).mean(axis=1)
    expected = stats.ttest_ind(means[:4], means[4:], equal_var=False).pvalue
    run = load_skill("compare").execute
    by_lot = {"table": {"lot": unit // 4, "subject": unit, "y": y}, "metric": "y", "by": "lot"}
    by_day = {"table": {"day": unit, "y": y}, "metric": "y", "by": "day", "split": 4}
    for result in map(run, (by_lot, by_day)):
        assert result.p == pytest.approx(expected) and "one unit" in result.notes[0]
    unclear = run(by_lot | {"table": {"lot": unit // 4, "flask": unit, "y": y}})
    assert "Do the rows of one flask belong together?" in unclear.answer
