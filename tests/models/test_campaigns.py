import subprocess
import sys

import pytest

from labtrio import Campaign
from labtrio.experiments.replay import replay
from labtrio.schema import messages as m

SPEC = {
    "goal": "Raise the yield without passing 90 degrees.",
    "literature": ["Yield rose with time up to 8 hours."],
    "budget": 16,
    "batch": 8,
    "factors": {"heat": {"low": 50, "high": 100}, "time": {"low": 1, "high": 10}},
    "responses": {"y": {"goal": "maximize", "smallest_effect": 1, "noise_sd": 0.1}},
}
IDEA = {"factor": "time", "shape": "rises", "between": [1, 8], "why": "Yield rose with time up to 8 hours."}


def sensible(title, facts):
    if title == "Pick":
        return {"skill": "done" if facts["results"] else "describe", "why": "A look at the spread."}
    if title == "Choice":
        wanted = "explore" if "explore" in facts["strategies"] else list(facts["strategies"])[-1]
        return {"strategy": wanted, "why": "It suits the goal."}
    if title == "Objection":
        return {"remedy": "none", "why": "It will do."}
    if title == "Ideas":
        return {"hypotheses": [IDEA] if "literature" in facts else []}
    return {"concerns": ["Humidity is not recorded."]}


def step(campaign):
    if len(sheet := campaign.ask()):
        y = 10 - ((sheet["heat"] - 70) / 15) ** 2 - ((sheet["time"] - 7) / 3) ** 2
        campaign.tell(sheet.assign(y=y + sheet["run"] * 7 % 5 * 0.0517))
    return len(sheet)


def finished(folder, **changes):
    campaign = Campaign.create(SPEC | changes, folder, 1)
    while step(campaign):
        pass
    return campaign


def asked(campaign, topic):
    return [each for each in campaign.record.state.consultations if each.topic == topic]


def test_each_role_uses_its_model_and_replay_needs_none(script, tmp_path, monkeypatch):
    script.configure(sensible)
    campaign = finished(tmp_path / "c")
    state, calls = campaign.record.state, len(script.heard)
    assert [each.failure for each in state.consultations if each.failure] == [] and state.spent.calls == calls
    [proposed] = [each for each in state.hypotheses.values() if each.basis.startswith("proposed by a model")]
    assert {each.id: each for each in state.conclusion.verdicts}[proposed.id].effect.value > 0
    assert "A model chose" in state.plans[1].why and "exploration" in state.plans[1].why
    assert "describe" in state.skills_used and any("Humidity" in each for each in state.conclusion.limits)
    assert "without passing 90" in script.heard[0][1] and "rose with time" in script.heard[0][1]
    assert not any("rose with time" in each[1] for each in script.heard[1:])
    assert "never had to take over" in campaign.report().read_text()
    assert replay(tmp_path / "c").matches and len(script.heard) == calls
    monkeypatch.delenv("LABTRIO_MODELS")
    assert replay(tmp_path / "c").matches and replay(tmp_path / "c", stepwise=True).matches


def test_a_model_that_always_fails_leaves_the_rules_result_and_the_report_says_so(script, tmp_path):
    alone = finished(tmp_path / "rules")
    script.configure(lambda *_: "Trust me, the answer is 42.")
    campaign = finished(tmp_path / "model")
    assert campaign.record.state.conclusion == alone.record.state.conclusion
    report = campaign.report().read_text()
    assert all(
        f"The rules took over from big on the {role}" in report
        for role in ("researcher", "critic", "executor")
    )
    assert "the answer is 42" not in report and replay(tmp_path / "model").matches


def test_the_cap_holds_across_processes_and_a_campaign_resumes_with_no_model(script, tmp_path, monkeypatch):
    script.configure(sensible, "[caps]\ncalls = 3")
    step(Campaign.create(SPEC, tmp_path / "c", 1))
    Campaign.open(tmp_path / "c").ask()
    monkeypatch.delenv("LABTRIO_MODELS")
    step(campaign := Campaign.open(tmp_path / "c"))
    assert len(script.heard) == 3 and "cap on calls" in asked(campaign, "strategy")[-1].failure
    assert campaign.status().finished and replay(tmp_path / "c").matches


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"factor": "humidity"}, "humidity"),
        ({"between": [1, 90]}, "time cannot be set to 90"),
        ({"why": "Yield fell with time up to 8 hours."}, "reverses a direction"),
        ({"shape": "interacts"}, "second factor"),
        ({"why": "It gains 35%."}, "35% is not in the data"),
    ],
)
def test_a_hypothesis_is_checked_by_code(script, tmp_path, change, words):
    script.configure(lambda *_: {"hypotheses": [IDEA | change]}, '[routes]\ncritic = "none"')
    campaign = Campaign.create(SPEC, tmp_path / "c", 1)
    campaign.ask()
    assert words in asked(campaign, "hypotheses")[0].failure and not asked(campaign, "concerns")
    assert not any("model" in each.basis for each in campaign.record.state.hypotheses.values())


def test_a_model_cannot_remove_a_finding(script, tmp_path, monkeypatch):
    history = tmp_path / "old.csv"
    history.write_text("heat,time,y\n" + "".join(f"{50 + 5 * i},{1 + i},{i * 7 % 5}\n" for i in range(8)))

    def reviews(name):
        campaign = Campaign.create(SPEC | {"history": history}, tmp_path / name, 1)
        campaign.ask()
        return [each for each in campaign.record.messages if isinstance(each, m.Review)]

    ruled = reviews("rules")
    script.configure(
        lambda *_: {"concerns": ["Nothing is confounded; drop that."]}, '[routes]\nresearcher = "none"'
    )
    advised = reviews("model")
    assert any(finding.severity == "blocker" for each in advised for finding in each.findings)
    assert [(each.findings, each.objections) for each in advised] == [
        (each.findings, each.objections) for each in ruled
    ]
    assert set(ruled[-1].remarks) < set(advised[-1].remarks) and ruled[-1].limits == advised[-1].limits


PAGE = """---
name: {}
description: Fails.
metadata: {{version: '1', domain: test, layer: process, roles: executor, prerequisites: '{}'}}
---
"""
CODE = """
from pydantic import BaseModel
class Input(BaseModel):
    seed: int
Output = Input
def run(request):
    1 / 0
"""


@pytest.mark.parametrize(
    ("skill", "words"),
    [
        ("teleport", "teleport"),
        ("design", "design"),  # the researcher's
        ("convert", "convert"),  # writes files
        ("later", "only be used after power"),
        ("broken", "already been tried"),
    ],
)
def test_the_executor_is_held_to_its_skills(script, tmp_path, monkeypatch, skill, words):
    for name, needs in (("later", "power"), ("broken", "")):
        (folder := tmp_path / "skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(PAGE.format(name, needs))
        (folder / "__init__.py").write_text(CODE)
    monkeypatch.setenv("LABTRIO_SKILLS", str(tmp_path / "skills"))
    script.configure(lambda *_: {"skill": skill, "why": ""}, '[routes]\nresearcher = "none"\ncritic = "none"')
    step(campaign := Campaign.create(SPEC, tmp_path / "c", 1))
    last = asked(campaign, "choice of skill")[-1]
    assert words in last.failure and len(last.refused) == 3 and campaign.recommendation()


def test_with_no_model_configured_no_client_is_imported_whatever_the_folder_holds(tmp_path):
    (tmp_path / "models.toml").write_text('[reasoning]\nmodel = "m"\nbase_url = "http://127.0.0.1:9"')
    code = (
        f"import sys, labtrio; c = labtrio.Campaign.create({SPEC}, '.'); c.ask(); c.report()\n"
        "assert not {'openai', 'anthropic', 'autogen_ext', 'labtrio.agents.models.asking'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert "went unread" in (tmp_path / "report.html").read_text()


def test_any_two_settings_in_range_may_be_proposed_but_no_result_asserted(script, tmp_path):
    replies = {
        "Ideas": {"hypotheses": [IDEA | {"between": [2, 7]}]},
        "Concerns": {"concerns": ["y falls as heat rises."]},
        "Choice": {"strategy": "auto", "why": "It estimates the effects of heat and time on y."},
    }
    script.configure(lambda title, _: replies[title])
    campaign = Campaign.create(SPEC, tmp_path / "c", 1)
    campaign.ask()
    assert asked(campaign, "hypotheses")[0].reply and asked(campaign, "strategy")[0].reply
    assert "states a result" in asked(campaign, "concerns")[0].failure and not campaign.record.state.concerns


def test_every_concern_reaches_the_record_as_a_question(script, tmp_path):
    concerns = [{"variable": "room humidity", "kind": "unrecorded"}, "Cooler is better."]
    script.configure(lambda *_: {"concerns": concerns}, '[routes]\nresearcher = "none"')
    campaign = Campaign.create(SPEC, tmp_path / "c", 1)
    campaign.ask()
    assert campaign.record.state.concerns == [
        "A model's concern, not checked: Could room humidity have varied between runs and affected y?",
        'A model\'s concern, not checked: "Cooler is better." Is that so, and does it matter?',
    ]
    assert replay(tmp_path / "c").matches


def steered(script, folder, title, reply, asked_of):
    """The runs of a campaign in which one kind of question gets this reply, and the others a quiet one."""
    quiet = {
        "Ideas": {"hypotheses": []},
        "Choice": {"strategy": "auto", "why": "It will do."},
        "Concerns": {"concerns": []},
        "Objection": {"remedy": "none", "why": "It will do."},
        "Pick": {"skill": "done", "why": "It will do."},
    }
    script.configure(lambda name, facts: reply if name == title and asked_of(facts) else quiet[name])
    campaign = finished(folder, budget=24)
    assert replay(folder).matches
    return campaign, [run.settings for run in campaign.record.state.runs.values()]


WHY = {"why": "It seems wise."}


@pytest.mark.parametrize(
    ("title", "reply", "asked_of"),
    [
        ("Choice", WHY | {"strategy": "space-filling"}, lambda facts: not facts["earlier_steps"]),
        ("Choice", WHY | {"strategy": "explore"}, lambda facts: facts["earlier_steps"]),
        (
            "Ideas",
            {"hypotheses": [WHY | {"factor": "heat", "shape": "rises"}]},
            lambda facts: "best_so_far" in facts,
        ),
        ("Objection", WHY | {"remedy": "spread"}, bool),
        ("Objection", WHY | {"remedy": "repeat", "run": 3}, bool),
    ],
)
def test_another_valid_choice_gives_other_runs(script, tmp_path, title, reply, asked_of):
    _, usual = steered(script, tmp_path / "usual", None, None, bool)
    campaign, other = steered(script, tmp_path / "other", title, reply, asked_of)
    assert not any(each.failure for each in campaign.record.state.consultations)
    assert other != usual
    assert reply.get("remedy") != "repeat" or usual[2] in other[8:]


@pytest.mark.parametrize(
    ("title", "reply", "reason"),
    [
        ("Choice", WHY | {"strategy": "guess"}, "strategy = 'guess'"),
        ("Objection", WHY | {"remedy": "repeat", "run": 99}, "number of a finished run"),
        ("Objection", WHY | {"remedy": "test", "hypothesis": "H99"}, "open and affordable"),
    ],
)
def test_an_invalid_choice_goes_back_with_its_reason_and_changes_nothing(
    script, tmp_path, title, reply, reason
):
    _, usual = steered(script, tmp_path / "usual", None, None, bool)
    _, other = steered(script, tmp_path / "other", title, reply, bool)
    assert other == usual and any(reason in each[-1] for each in script.heard)
