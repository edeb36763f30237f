"""What a campaign finds out without being asked: verdicts, interactions, anomalies and confirmation."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

import labtrio
from labtrio.benchmarks.campaigns import findings
from labtrio.domain.inquiry.signs import fisher_p
from labtrio.domain.inquiry.traces import extra_peaks
from labtrio.experiments.replay import replay
from labtrio.schema import messages as m
from labtrio.schema.base import Interval
from labtrio.schema.hypotheses import allowing_for_rivals, verdict

RANGE = {"low": 0, "high": 10}
pytestmark = pytest.mark.filterwarnings("ignore:Please check")


def finished(folder, fill, names="ab", budget=32, seed=0, response=None, **more):
    spec = {"budget": budget, "factors": dict.fromkeys(names, RANGE)} | more
    spec["responses"] = {"y": {"goal": "maximize"} | (response or {})}
    campaign, rng = labtrio.Campaign.create(spec, folder, seed), np.random.default_rng(seed)
    while len(sheet := campaign.ask()):
        filled = fill(sheet)
        campaign.tell(filled.assign(y=filled.y + rng.normal(size=len(sheet))))
    return campaign


def supported(campaign):
    return {(v.factor, v.shape, v.other) for v in campaign.status().verdicts if v.outcome == "supported"}


def said(campaign, kind):
    return [each for each in campaign.record.messages if isinstance(each, kind)]


def test_every_factor_gets_its_shape_with_no_hypothesis_given(tmp_path):
    def fill(s):
        return s.assign(y=50 + 0.5 * s.a - 0.5 * s.b - 0.2 * (s.c - 5) ** 2)

    campaign = finished(tmp_path, fill, "abcd", budget=48)
    shapes = {"a": "rises", "b": "falls", "c": "peaks", "d": "none"}
    assert supported(campaign) == {(name, shape, None) for name, shape in shapes.items()}
    assert all(run.serves for run in campaign.record.state.runs.values() if run.block > 1)
    assert not campaign.status().anomalies and replay(tmp_path).matches
    report = campaign.report().with_suffix(".md").read_text("utf-8")
    assert (
        report.index("What matters")
        < report.index("d makes no difference")
        < report.index("Extend the range of a")
    )


def test_an_interaction_is_mostly_found_and_no_other(tmp_path):
    def fill(s):
        return s.assign(y=50 + 0.1 * s.a + 0.1 * s.b + 0.1 * s.a * s.b)

    campaigns = (finished(tmp_path / str(seed), fill, "abc", 48, seed) for seed in range(5))
    found = [each for campaign in campaigns for each in supported(campaign) if each[2]]
    assert set(found) == {("a", "interacts", "b")} and len(found) >= 3


@pytest.mark.parametrize(
    ("low", "high", "shape", "among", "outcome"),
    [
        (0, 0.9, "none", 1, "supported"),
        (0, 1.1, "none", 1, "inconclusive"),
        (1.1, 3, "none", 1, "refuted"),
        # With five rivals, the estimate has to be 2.576 SDs from zero and not 1.96.
        (2.6 - 1.96, 2.6 + 1.96, "rises", 5, "supported"),
        (2.5 - 1.96, 2.5 + 1.96, "rises", 5, "inconclusive"),
    ],
)
def test_equivalence_and_the_allowance_for_rivals(low, high, shape, among, outcome):
    effect = Interval(value=(low + high) / 2, low=low, high=high)
    assert verdict(effect if shape == "none" else allowing_for_rivals(effect, among), 1, shape) == outcome


def test_on_a_factorial_the_interval_is_that_of_least_squares():
    rng = np.random.default_rng(3)
    table = pd.DataFrame([{"a": a, "b": b} for a in (0, 5, 10) for b in (0, 5, 10)] * 5).sample(
        frac=1, random_state=1
    )
    table["y"] = 0.3 * table.a + rng.normal(size=45)
    runs = [{"settings": {"a": a, "b": b}, "values": {"y": y - 5}} for a, b, y in table.to_numpy()]
    claim = {"id": "H1", "basis": "", "hypothesis": {"factor": "a", "shape": "rises"}}
    request = {
        "factors": dict.fromkeys("ab", RANGE),
        "responses": {"y": {"goal": "maximize"}},
        "observations": runs,
    }
    [found] = labtrio.load_skill("judge").execute(request | {"hypotheses": [claim]}).verdicts
    ends = table.groupby("a").y.mean()
    half_width = 2.02 * table.groupby("a").y.var().mean() ** 0.5 * (2 / 15) ** 0.5
    assert found.effect.value == pytest.approx(ends[10] - ends[0], abs=0.15)
    assert (found.effect.high - found.effect.low) / 2 == pytest.approx(half_width, rel=0.2)


def moved_by_a_lot(first_run):
    def fill(s):
        new = s.run >= first_run
        y = 80 - (s.a - np.where(new, 7, 3)) ** 2 - 0.3 * (s.b - 5) ** 2
        return s.assign(y=y, lot=np.where(new, "L2", "L1"))

    return fill


def test_a_lot_that_moves_the_optimum_in_the_last_batch_is_the_headline(tmp_path):
    campaign = finished(tmp_path, moved_by_a_lot(25))
    status = campaign.status()
    assert status.confirmed == "failed" and [each.columns for each in status.anomalies] == [["lot", "a"]]
    assert any(each.code == "effect_changed" and each.columns == ["a", "lot"] for each in status.findings)
    assert status.best_for["lot L1"].settings["a"] == pytest.approx(3, abs=0.5)
    assert status.best_for["lot L2"].settings["a"] == pytest.approx(7, abs=1.2)
    report = campaign.report().with_suffix(".md").read_text("utf-8")
    assert report.index("The confirmation failed") < report.index("expect y")
    assert replay(tmp_path).matches


def test_an_earlier_lot_is_bridged_and_the_search_follows_it(tmp_path):
    campaign = finished(tmp_path, moved_by_a_lot(17), budget=48)
    runs, [anomaly] = campaign.record.state.runs.values(), campaign.status().anomalies
    bridges = [run for run in runs if anomaly.id in run.serves]
    assert bridges and all(
        run.settings in [each.settings for each in runs if each.run < 17] for run in bridges
    )
    assert anomaly.outcome == "supported"
    assert campaign.recommendation().settings["a"] == pytest.approx(7, abs=0.6)


def test_a_note_is_tied_to_its_setting_and_then_looked_for(tmp_path):
    def fill(s):
        return s.assign(
            y=50 - 0.3 * (s.a - 4) ** 2 - 0.3 * (s.b - 5) ** 2, note=np.where(s.a > 6, "blisters", "")
        )

    campaign = finished(tmp_path, fill)
    [anomaly] = campaign.status().anomalies
    assert anomaly.columns == ["note", "a"] and 5 < anomaly.where.above < 7 and anomaly.outcome == "supported"
    assert "blisters" in str(said(campaign, m.Analysis)[1])


def test_a_note_that_goes_with_the_day_or_with_nothing_is_no_anomaly(tmp_path):
    def fill(s):
        note = np.where(s.run > 16, "sample looks dark", np.where(s.run % 5 == 0, "hazy", ""))
        return s.assign(y=50 + s.a + s.b, note=note, lot=np.where(s.run > 16, "L2", "L1"))

    assert not finished(tmp_path, fill).status().anomalies


def test_fishers_p_is_scipys():
    shows, inside = np.random.default_rng(0).random((2, 30)) < 0.4
    expected = fisher_exact(pd.crosstab(shows, inside), alternative="greater").pvalue
    assert fisher_p(shows, inside[None])[0] == pytest.approx(expected)


def test_a_second_melting_peak_is_seen():
    degrees = np.arange(70, 95, 0.5)
    melts = [1000 / (1 + np.exp(degrees - 86)) + dimer / (1 + np.exp(degrees - 77)) for dimer in (0, 500, 20)]
    trace = {"run": [1, 2, 3]} | {f"t{each}": [melt[i] for melt in melts] for i, each in enumerate(degrees)}
    assert extra_peaks(trace) == {"a second peak": [2]}


def test_the_recipe_recommended_is_the_one_confirmed_or_is_called_unconfirmed(tmp_path):
    def fill(s):
        return s.assign(y=50 - ((s.temp - 95) / 15) ** 2 + s.catalyst.map({"A": 0, "B": 1, "C": 1.5}))

    factors = {"temp": {"low": 60, "high": 120, "step": 5}, "catalyst": {"levels": ["A", "B", "C"]}}
    kept = 0
    for seed in range(8):
        campaign = finished(tmp_path / str(seed), fill, budget=16, seed=seed, factors=factors)
        status, repeated = campaign.status(), campaign.record.state.plans[-1].expected.settings
        kept += status.confirmed == "confirmed"
        if status.recommendation.settings != repeated:
            assert "unconfirmed" in status.confirmation or "failed" in status.confirmation
        else:
            assert status.confirmed != "unconfirmed"
    assert kept >= 5


def test_a_question_beyond_the_budget_is_marked_before_any_run(tmp_path):
    spec = {"budget": 16, "factors": dict.fromkeys("ab", RANGE)}
    spec["responses"] = {"y": {"goal": "maximize", "noise_sd": 1, "smallest_effect": 1}}
    campaign = labtrio.Campaign.create(spec, tmp_path)
    campaign.ask()
    [finding] = [each for each in campaign.status().findings if each.code == "underpowered"]
    assert finding.evidence["runs_needed"] == 32  # 16 a group, by the rule of 16 over d squared
    assert "Raise the budget to 32" in str(said(campaign, m.Review)[-1])


def test_the_critics_objection_changes_the_runs_and_the_arbiter_rules_on_the_budget(tmp_path):
    def fill(s):
        return s.assign(y=50 + 0.35 * s.a - 0.14 * (s.b - 5) ** 2)

    campaign = finished(tmp_path, fill, "abcd", 32, seed=4, response={"smallest_effect": 1.2})
    plans, reviews = (
        said(campaign, m.Plan),
        [each for each in said(campaign, m.Review) if each.subject == "plan"],
    )
    sent_back = next(index for index, each in enumerate(reviews) if each.objections)
    [first, revised] = plans[sent_back : sent_back + 2]
    names = {each.evidence["hypothesis"] for each in reviews[sent_back].objections}
    assert all(
        each.evidence["runs_needed"] > each.evidence["runs_planned"] for each in reviews[sent_back].objections
    )
    assert first.runs != revised.runs and any(names & set(run.serves) for run in revised.runs)
    rulings = [each for message in said(campaign, m.Rulings) for each in message.rulings if each.overruled]
    assert {(each.upheld[0].source, each.overruled[0].source) for each in rulings} == {("budget", "critic")}
    assert "leave open" in campaign.report().read_text("utf-8")


def test_the_demo_reads_like_a_notebook(coating):
    report = (coating.directory / "report.md").read_text("utf-8")
    for words in ("What was refuted", "cannot be separated from catalyst", "blisters", "It is confirmed"):
        assert words in report[: report.index("## Verdicts")]
    assert ["note", "cure_temp"] in [each.columns for each in coating.status().anomalies]


def test_a_conjecture_about_categories_names_them(coating):
    claims = [each.hypothesis for each in coating.record.state.hypotheses.values()]
    directed = [each for each in claims if each.varied == ("catalyst",) and each.shape != "none"]
    assert directed and all("with catalyst DMP-30 than with none" in str(each) for each in directed)


def test_a_finished_report_computes_nothing(coating, tmp_path, monkeypatch):
    monkeypatch.setattr(labtrio.skills.Skill, "execute", lambda *_: pytest.fail("a skill was run"))
    from labtrio.experiments.report import write_report

    assert write_report(coating.record, coating.status(), tmp_path, overwrite=False).exists()


@pytest.mark.slow
def test_the_error_rates_on_held_out_processes():
    jobs = [each for each in findings.jobs("held-out", 10, []) if each["case"] == "plain"]
    found = findings.summary(jobs, [findings.play(job) for job in jobs])["plain"]
    assert found.right_verdicts >= 0.8 and found.wrong_verdicts <= 0.03 and found.false_anomaly <= 0.1


def test_a_constraint_does_not_pass_for_an_effect(tmp_path):
    limit = [{"terms": {"a": 1, "b": 1}, "max": 9}]
    campaign = finished(tmp_path, lambda s: s.assign(y=50 + 2 * s.a + s.b), constraints=limit)
    assert supported(campaign) == {("a", "rises", None), ("b", "rises", None)}


def test_a_jump_that_nothing_recorded_explains_is_bridged_and_voids_the_verdict(tmp_path):
    campaign = finished(tmp_path, lambda s: s.assign(y=50 + np.where(s.run > 16, -2, 2) * (s.a - 5)))
    status = campaign.status()
    assert [each.columns for each in status.anomalies] == [["batch", "a"]]
    assert "a" not in {factor for factor, _, _ in supported(campaign)}
    assert any("what changed at batch 3" in each for each in status.to_check)
