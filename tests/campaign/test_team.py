import asyncio

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio.agents.desk import Desk
from labtrio.schema import messages as m
from labtrio.schema.base import Interval
from labtrio.schema.hypotheses import verdict


def said(campaign, kind):
    return [each for each in campaign.record.messages if isinstance(each, kind)]


def test_the_critic_refuses_hotter_is_better_and_the_screen_separates_them(coating):
    history, hypotheses = said(coating, m.Review)[:2]
    assert any(
        f.code == "confounded" and set(f.columns) == {"cure_temp", "catalyst"} for f in history.findings
    )
    assert "I refuse" in str(hypotheses)
    screen = pd.DataFrame([run.settings for run in said(coating, m.Order)[0].runs])
    assert (pd.crosstab(screen.cure_temp, screen.catalyst).to_numpy() == 2).all()
    first = coating.status().verdicts[0]
    assert (first.statement, first.outcome) == ("adhesion rises as cure_temp goes from 60 to 120", "refuted")


def test_nothing_runs_unapproved_or_past_the_budget(coating):
    approved, previous = set(), None
    for message in coating.record.messages:
        if isinstance(message, m.Rulings):
            continue  # the arbiter may speak during a review
        if isinstance(message, m.Review) and message.approved and isinstance(previous, m.Plan):
            approved |= {run.model_dump_json() for run in previous.runs}
        if isinstance(message, m.Order):
            assert {run.model_dump_json() for run in message.runs} <= approved
        previous = message
    assert sum(len(order.runs) for order in said(coating, m.Order)) == 48
    assert [plan.purpose for plan in coating.record.state.plans] == ["screen", *["optimise"] * 4, "confirm"]
    assert previous.subject == "conclusion" and previous.approved


def test_what_data_suggested_is_tested_on_fresh_runs_or_by_a_stricter_standard(coating):
    belief, *suggested = coating.record.state.hypotheses.values()
    assert belief.fresh_from == 1 and coating.status().verdicts[0].runs <= 48
    assert len(suggested) >= 5 and all(each.among >= 5 for each in suggested)


def test_the_replicated_example_finds_the_peak(tmp_path):
    campaign = labtrio.Campaign.create("peak", tmp_path, seed=3)
    sheet = campaign.ask()
    assert (sheet.groupby(["resin", "cure_temp"]).size() == 3).all() and len(sheet) == 30
    found = campaign.run().verdicts[0]
    assert found.outcome == "supported"
    assert 65 < found.peak.low < 70 < found.peak.high < 75


@pytest.mark.parametrize(
    ("low", "high", "outcome"),
    [(0.2, 3, "supported"), (0.2, 0.8, "refuted"), (-2, -1, "refuted"), (-1, 3, "inconclusive")],
)
def test_the_verdict_rule(low, high, outcome):
    assert verdict(Interval(value=(low + high) / 2, low=low, high=high), smallest=1) == outcome


def test_a_hypothesis_that_nothing_could_refute_is_sent_back(bench):
    hypotheses = [
        {"factor": "b", "shape": "rises", "between": [50, 400]},
        {"factor": "a", "shape": "falls", "smallest_effect": 0.001},
    ]
    campaign = bench.start(hypotheses=hypotheses, responses={"y": {"goal": "maximize", "noise_sd": 1}})
    campaign.ask()
    state = campaign.record.state
    assert [f.code for f in said(campaign, m.Review)[0].objections] == ["unfalsifiable"] * 2
    assert "not to 400" in state.withdrawn["H1"]
    assert state.hypotheses["H2"].hypothesis.smallest_effect == pytest.approx(1.96 * 2 / 24**0.5, rel=0.1)


def test_an_interaction_is_judged(bench):
    claims = [
        {"factor": "a", "other": "b", "shape": shape, "smallest_effect": 1}
        for shape in ("interacts", "offsets")
    ]
    campaign = bench.start(budget=16, batch=16, hypotheses=claims, design={"strategy": "full", "runs": 16})
    sheet = campaign.ask()
    campaign.tell(sheet.assign(y=sheet.a * (sheet.b - 50) / 100 + bench.rng.normal(0, 0.1, 16)))
    more, less = campaign.status().verdicts[:2]
    assert (more.outcome, less.outcome) == ("supported", "refuted")
    assert more.effect.low < 5 < more.effect.high


def test_the_critic_refuses_a_verdict_on_runs_that_were_done_confounded(bench):
    claim = {"factor": "a", "shape": "rises", "between": [2.5, 7.5], "smallest_effect": 0.1}
    campaign = bench.start(budget=8, hypotheses=[claim])
    sheet = campaign.ask()
    sheet["a"], sheet["b"] = [2.5, 7.5] * 4, [60, 90] * 4
    campaign.tell(sheet.assign(y=sheet.a + bench.rng.normal(0, 0.05, 8)))
    status = campaign.status()
    assert status.verdicts[0].outcome == "inconclusive"
    assert any("cannot be separated" in limit for limit in status.limits)


def test_revision_is_bounded_and_what_is_left_becomes_a_limit(bench, monkeypatch):
    from labtrio.agents import planning

    def always_tied(desk, seed, explore):
        runs = desk.state.numbered([{"a": a, "b": 50 + 5 * a} for a in (1, 9, 9, 1, 9, 1, 1, 9)])
        return m.Plan(purpose="screen", strategy="stubborn", why="", runs=runs)

    monkeypatch.setattr(planning, "_screen", always_tied)
    monkeypatch.setattr(planning, "guided_plan", always_tied)
    campaign = bench.start(budget=8)
    bench.drive(campaign)
    reviews = [each for each in said(campaign, m.Review) if each.subject == "plan"]
    assert [each.approved for each in reviews] == [False, False, True]
    assert reviews[0].objections[0].fix
    assert any("cannot be separated" in limit for limit in campaign.status().limits)


def test_a_role_has_only_its_own_skills_and_a_skill_only_its_own_fields(bench):
    desk = Desk(bench.start().record.state)
    desk.role = "critic"
    with pytest.raises(labtrio.LabtrioError, match="the critic may not use optimise"):
        desk.use("optimise")
    desk.use("falsify", **desk.state.study().as_fields(), hypotheses=[], runs=8, secret="the truth")
    assert set(desk.events[-1].inputs) == {"factors", "responses", "constraints", "hypotheses", "runs"}


def test_a_prerequisite_is_enforced(bench):
    desk = Desk(bench.start().record.state)
    with pytest.raises(labtrio.LabtrioError, match="judge can only be used after recommend"):
        desk.use("judge", **desk.state.study().as_fields(), hypotheses=[])


def test_it_works_inside_a_running_event_loop(bench):
    async def notebook_cell():
        return bench.start().ask()

    assert len(asyncio.run(notebook_cell())) == 8


def test_global_random_state_is_neither_used_nor_moved(bench):
    digests = []
    for state in (1, 2):
        np.random.seed(state)  # noqa: NPY002
        before = np.random.get_state()[1].copy()  # noqa: NPY002
        campaign = bench.start(f"campaign-{state}", budget=16)
        bench.drive(campaign, lambda sheet: sheet.assign(y=bench.truth(sheet)))
        digests.append(campaign.digest)
        assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert digests[0] == digests[1]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"budget": -3}, "budget = -3: should be greater than 0"),
        ({"bugdet": 3}, "did you mean 'budget'"),
        ({"factors": {"a": {"low": 5, "high": 1}}}, "factors.a: low = 5 should be below high = 1"),
        (
            {"responses": {"y": {"goal": "biggest"}}},
            "responses.y.goal = 'biggest': should be 'maximize' or 'minimize'",
        ),
        ({"factors": {"run": {"low": 0, "high": 1}}}, "factors.run: choose another name"),
        ({"constraints": [{"terms": {"a": 1, "b": 1}, "max": 10}]}, "runs from 50 to 110"),
        ({"hypotheses": [{"factor": "humidity", "shape": "rises"}]}, "hypotheses.0: no factor 'humidity'"),
        ({"history": "absent.csv"}, "absent.csv"),
    ],
)
def test_a_mistake_in_the_file_gets_one_line_and_leaves_no_folder(bench, changes, words):
    with pytest.raises(labtrio.LabtrioError) as raised:
        bench.start(**changes)
    assert words in str(raised.value) and "\n" not in str(raised.value)
    assert not (bench.folder / "campaign").exists()
