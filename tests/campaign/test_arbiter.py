from itertools import permutations

import pytest

from labtrio.arbitration.arbiter import arbitrate
from labtrio.schema.advice import Advice, Subject


def advice(action, priority, kind="row"):
    return Advice(
        subject=Subject(kind=kind, name="x"), action=action, priority=priority, reason="so", source=priority
    )


def test_priority_decides_in_any_order():
    given = [advice("a", "cleaning"), advice("b", "method"), advice("c", "knowledge"), advice("d", "safety")]
    for count in (2, 3, 4):
        [ruling] = {tuple(arbitrate(order)) for order in permutations(given[:count])}.pop()
        assert len({tuple(arbitrate(order)) for order in permutations(given[:count])}) == 1
        assert ruling.action == given[count - 1].action
        assert set(ruling.overruled) == set(given[: count - 1])
        assert "outranks" in ruling.why


def test_a_tie_keeps_the_data_and_asks():
    [ruling] = arbitrate([advice("exclude", "knowledge"), advice("impute", "knowledge")])
    assert (ruling.action, ruling.needs_review) == ("keep", True)


def test_cleaning_alone_excludes_nothing():
    [ruling] = arbitrate([advice("exclude", "cleaning")])
    assert ruling.action == "keep"
    assert [each.action for each in ruling.overruled] == ["exclude"]


def test_subjects_do_not_conflict_with_each_other():
    rulings = arbitrate([advice("rank test", "method", "method"), advice("exclude", "knowledge")])
    assert [(each.action, each.overruled) for each in rulings] == [("rank test", ()), ("exclude", ())]


def replicated(bench, notes):
    """Thirty runs, of which the last three are far too high."""
    design = {"strategy": "full", "replicates": 5}
    factors = {"a": {"levels": [1, 3, 5]}, "b": {"levels": [60, 70]}}
    campaign = bench.start(budget=30, batch=30, factors=factors, design=design)
    sheet = bench.measure(campaign.ask()).assign(note="")
    odd = sheet.drop_duplicates(["a", "b"]).index[:3]
    sheet.loc[odd, "y"] += 6
    sheet.loc[odd, "note"] = notes
    campaign.tell(sheet)
    state = campaign.record.state
    return campaign, [state.rulings["row", f"run {run}"] for run in sheet.run[odd]]


def test_outliers_with_a_special_treatment_stay(bench):
    campaign, rulings = replicated(bench, "special treatment: plasma cleaned")
    for ruling in rulings:
        assert (ruling.action, ruling.needs_review) == ("keep", False)
        overruled = [(each.priority, each.action) for each in ruling.overruled]
        assert overruled == [("method", "query"), ("cleaning", "exclude")]
    assert campaign.recommendation().runs == 30


def test_outliers_with_no_cause_are_queried_and_not_excluded(bench):
    with pytest.warns(UserWarning, match="Please check"):
        campaign, rulings = replicated(bench, "")
    assert all(ruling.action == "query" for ruling in rulings)
    assert sum("until a person or a repeat" in each for each in campaign.status().to_check) == 3


def test_a_recorded_fault_is_set_aside_and_shown_both_ways(bench):
    campaign, rulings = replicated(bench, "glue failed")
    conclusion = campaign.record.state.conclusion
    assert all(ruling.action == "exclude" for ruling in rulings)
    assert (conclusion.recommendation.runs, conclusion.with_every_row.runs) == (27, 30)
    assert "With and without" in campaign.report().read_text(encoding="utf-8")


def test_a_safety_limit_overrules_the_planner(bench):
    campaign = bench.start(safety=[{"factor": "b", "max": 64.5, "reason": "it boils"}])
    assert max(sheet.b.max() for sheet in bench.drive(campaign)) <= 64
    ruling = campaign.record.state.rulings["range", "b"]
    assert ruling.overruled[0].source == "planner"
    assert campaign.recommendation().settings["b"] == 64
    assert "b is at its safety limit." in campaign.status().to_check
