"""The results show which ties cost the estimate, so the review looks hardest at those."""

from math import comb

import numpy as np
import pandas as pd
import pytest

import labtrio

ROLES = {"factors": ["A", "B"], "nuisance": ["lot", "weight"], "order": "run", "response": "y"}
LOT_EFFECTS = np.array([1.5, -2, 2, -1.5])


def study(rng, high_in_each_lot=None):
    """Four lots of eight runs. A is assigned at random, unless its counts are given."""
    lot, setting = np.arange(32) // 8, rng.permutation(32) % 2
    if high_in_each_lot:
        setting = (np.arange(32) % 8 < np.array(high_in_each_lot)[lot]).astype(int)
    table = pd.DataFrame({"lot": np.array(list("pqrs"))[lot], "A": setting, "B": rng.permutation(32) % 2})
    table = table.assign(weight=rng.normal(50, 5, 32), run=rng.permutation(32) + 1)
    return table.assign(y=setting + LOT_EFFECTS[lot] + rng.normal(size=32))


def share_flagged(tables, alarms):
    return np.mean([("confounded", "warning", ["A", "lot"]) in alarms(each, **ROLES) for each in tables])


def test_a_tie_is_flagged_by_what_it_costs(rng, alarms):
    """Both have a correlation of 0.64 with the lot, but in the second the lots' effects cancel."""
    costly = [study(rng, [6, 1, 7, 2]) for _ in range(20)]
    cheap = [study(rng, [6, 7, 2, 1]) for _ in range(20)]
    assert share_flagged(costly, alarms) >= 0.9
    assert share_flagged(cheap, alarms) <= 0.1
    assert share_flagged([each.assign(y=np.nan) for each in costly], alarms) <= 0.1


def test_the_finding_gives_the_cost(rng):
    table = study(rng, [6, 1, 7, 2])
    [finding] = [each for each in labtrio.review(table, **ROLES).findings if each.code == "confounded"]
    plain = np.column_stack([table["A"], table["B"], np.ones(32)])
    with_lots = np.column_stack([plain, pd.get_dummies(table["lot"])])
    before, after = (np.linalg.lstsq(model, table["y"])[0][0] for model in (plain, with_lots))
    assert finding.evidence["effect_before"]["value"] == pytest.approx(before, rel=0.001)
    assert finding.evidence["effect_after"]["value"] == pytest.approx(after, rel=0.001)
    assert finding.evidence["correlation"] == pytest.approx(26**0.5 / 8, abs=0.001)


def test_a_tie_that_only_the_results_show_is_repaired(rng, alarms):
    table = study(rng, [6, 1, 7, 2])
    repaired = labtrio.load_skill("repair").execute({"table": table, "closed": [], **ROLES})
    assert repaired.passes
    assert repaired.added > 0
    before, after = (each.groupby("lot")["A"].mean().std() for each in (table, repaired.table))
    assert after < before


def test_a_few_pending_runs_do_not_blind_it(rng, alarms):
    tables = [study(rng, [6, 1, 7, 2]) for _ in range(10)]
    assert share_flagged([each.assign(y=each["y"].mask(each["run"] > 28)) for each in tables], alarms) >= 0.8


@pytest.mark.parametrize("effect", [0, 30])
def test_a_factor_does_not_lead_its_own_test(effect, rng, alarms):
    tables = [study(rng) for _ in range(100)]
    assert sum(bool(alarms(each.assign(y=each["y"] + effect * each["A"]), **ROLES)) for each in tables) <= 5


@pytest.mark.parametrize("formula", ["A", "run // 8", "run % 2", "A + B * weight", "run == 5", "10.0 ** run"])
@pytest.mark.parametrize("unit", [None, "pair"])
def test_results_with_no_noise_raise_no_false_tie(formula, unit, rng, alarms):
    run = np.arange(32)
    table = pd.DataFrame({"run": run, "pair": run // 2, "lot": run // 8, "weight": rng.normal(size=32)})
    table["A"] = rng.permuted(np.tile([0, 1], (16, 1)), axis=1).ravel()
    table["B"] = rng.permuted(np.tile([0, 0, 1, 1], (4, 1)), axis=1).repeat(2)
    table = table if unit else table.drop(columns="pair")
    found = alarms(table.assign(y=table.eval(formula) * 1.0), **ROLES, unit=unit, hard_to_change=["B"])
    assert not [code for code, *_ in found if code in ("confounded", "run_order", "aliased")]


def test_streaks_count_for_more_where_the_results_drift(rng, alarms):
    lengths = [5, 1, 4, 2, 3, 5, 1, 4, 5, 2, 2, 5, 3, 1, 2, 6, 4, 2, 1, 2]
    table = pd.DataFrame({"A": np.repeat(np.arange(20) % 2, lengths), "run": range(60)})
    table = table.assign(B=rng.permutation(60) % 2, C=rng.permutation(60) % 2, y=rng.normal(size=60))
    roles = {"factors": ["A", "B", "C"], "order": "run", "response": "y"}
    assert not alarms(table, **roles)
    drifting = table.assign(y=table["y"] + 2 * np.sin(table["run"] / 2.5))
    assert ("run_order", "warning", ["A", "run"]) in alarms(drifting, **roles)


def test_replicates_run_back_to_back_have_an_exact_test(alarms):
    treatments = [0, 1, 1, 0, 1, 0, 0, 1, 0, 1, 1, 0]
    table = pd.DataFrame({"A": np.repeat(treatments, 2), "run": range(24)})
    finding = labtrio.review(table, factors=["A"], order="run").findings[0]
    assert finding.message.startswith("A is run in groups of back-to-back replicates, so any drift")
    assert finding.evidence["p"] == pytest.approx(comb(12, 6) / comb(24, 12), rel=0.01)
    assert labtrio.load_skill("repair").execute({"table": table, "factors": ["A"], "order": "run"}).passes
    readings = table.assign(sample=table["run"] // 2)
    assert "run_order" not in [
        code for code, *_ in alarms(readings, factors=["A"], order="run", unit="sample")
    ]
