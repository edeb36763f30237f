"""A user's own object or AutoGen agent can take any role, within limits that no policy can pass."""

import json

import numpy as np
import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.replay import ReplayChatCompletionClient

import labtrio
from labtrio import LabtrioError
from labtrio.experiments.replay import replay
from labtrio.schema.findings import Finding
from labtrio.schema.messages import Review
from labtrio.simulators.coating import CoatingLab


class Altering:
    """Follows the rules, but for one task."""

    def __init__(self, task=None, alter=None):
        self.task, self.alter = task, alter

    def decide(self, turn):
        return self.alter(turn.by_rules) if turn.task == self.task else turn.by_rules


def start(bench, policies, **changes):
    return labtrio.Campaign.create(bench.spec(**changes), bench.folder / "own", seed=1, policies=policies)


def with_settings(plan, **settings):
    return plan.but(runs=tuple(run.but(settings=run.settings | settings) for run in plan.runs))


def test_policies_that_follow_the_rules_make_the_rules_runs_and_are_named_in_the_replay(bench):
    roles = ("researcher", "critic", "executor")
    own, plain = start(bench, {role: Altering() for role in roles}, budget=16), bench.start(budget=16)
    for campaign in (own, plain):
        bench.drive(campaign, lambda sheet: sheet.assign(y=bench.truth(sheet)))
    assert own.status().but(digest="") == plain.status().but(digest="")
    again = replay(own.directory)
    assert again.matches and "agent's turn" not in again.rerun
    assert set(again.not_rerun) == {f"turns of the {role}, taken by the policy Altering" for role in roles}


def test_a_researchers_own_plan_is_what_is_run(bench):
    def shifted(plan):
        return plan.but(
            runs=tuple(r.but(settings=r.settings | {"a": r.settings["a"] + 0.25}) for r in plan.runs)
        )

    sheet = start(bench, {"researcher": Altering("plan", shifted)}).ask()
    assert list(sheet.a) == list(bench.start().ask().a + 0.25)


OBJECTION = Finding(code="taste", severity="blocker", columns=[], message="I do not like it.")


@pytest.mark.parametrize(
    ("role", "task", "alter", "words"),
    [
        ("researcher", "plan", lambda plan: with_settings(plan, b=95), "outside the campaign's"),
        ("researcher", "plan", lambda plan: with_settings(plan, b="hot"), "text for a factor"),
        ("researcher", "plan", lambda plan: plan.but(runs=plan.runs * 2), "room for 1 to 8"),
        ("researcher", "plan", lambda plan: plan.but(purpose="fun"), "purpose = 'fun'"),
        ("researcher", "plan", lambda plan: None, "should be a Plan, not NoneType"),
        ("researcher", "plan", lambda plan: 1 / 0, "ZeroDivisionError"),
        (
            "executor",
            "order",
            lambda order: with_settings(order, b=60),
            "only the next batch of approved runs",
        ),
        (
            "critic",
            "review_plan",
            lambda review: review.but(objections=(OBJECTION,)),
            "did not agree in 40 turns",
        ),
        (
            "critic",
            "review_hypotheses",
            lambda review: review.but(objections=(OBJECTION,)),
            "should name one of the draft's hypotheses",
        ),
    ],
)
def test_a_reply_past_the_limits_is_refused_and_nothing_is_recorded(bench, role, task, alter, words):
    campaign = start(bench, {role: Altering(task, alter)}, budget=8, safety=[{"factor": "b", "max": 90}])
    digest = campaign.digest
    with pytest.raises(LabtrioError, match=words):
        campaign.ask()
    assert labtrio.Campaign.open(campaign.directory).digest == digest


@pytest.mark.parametrize(
    ("alter", "words"),
    [
        (
            lambda c: c.but(recommendation=c.recommendation.but(settings={"a": 1, "b": 51})),
            "its recommendation",
        ),
        (lambda c: c.but(verdicts=(c.verdicts[0].but(outcome="supported"),)), "does not bear out"),
    ],
)
def test_a_policy_cannot_invent_a_finding(bench, alter, words):
    claim = {"factor": "b", "shape": "rises"}
    campaign = start(bench, {"researcher": Altering("conclude", alter)}, budget=8, hypotheses=[claim])
    with pytest.raises(LabtrioError, match=words):
        bench.drive(campaign, lambda sheet: sheet.assign(y=bench.measure(sheet).y - sheet.b))


def test_an_autogen_agent_takes_a_role_and_is_told_what_was_wrong(bench):
    objection = Review(subject="plan", objections=(OBJECTION,)).model_dump_json()
    replies = ["ACCEPT", "Looks poor to me.", json.dumps({"subject": "runs"}), objection, "accept."]
    client = ReplayChatCompletionClient(replies)
    campaign = start(bench, {"critic": AssistantAgent("reviewer", client)})
    assert not campaign.ask().equals(bench.start().ask())
    heard = " ".join(str(each.content) for each in client.create_calls[-1]["messages"])
    assert all(
        words in heard for words in ("Plan to screen", "neither ACCEPT nor JSON", "subject should be 'plan'")
    )
    assert campaign.record.state.plans[0].revision == 1


@pytest.mark.parametrize(
    ("policies", "words"), [({"critc": Altering()}, "did you mean 'critic'"), ({"critic": 3}, "decide")]
)
def test_a_policy_in_the_wrong_place_is_named(bench, policies, words):
    with pytest.raises(LabtrioError, match=words):
        start(bench, policies)


def test_conformance_of_policies():
    class Counting:
        turns = 0

        def decide(self, turn):
            self.turns += 1
            return turn.by_rules.but(remarks=(f"That was review {self.turns}.",))

    labtrio.check_policy(Altering, "executor")
    with pytest.raises(LabtrioError, match="a resumed campaign ends differently"):
        labtrio.check_policy(Counting, "critic")


def test_conformance_of_labs_and_skills():
    class Unseeded:
        def run(self, sheet, batch):
            return sheet.assign(adhesion=np.random.default_rng().normal(9, 1, len(sheet)))

    class Ageing:
        age = 0

        def run(self, sheet, batch):
            self.age += 1
            return sheet.assign(adhesion=self.age)

    labtrio.check_lab(CoatingLab, "coating")
    labtrio.check_skill("falsify")
    for lab in (Unseeded, Ageing):
        with pytest.raises(LabtrioError, match="other readings for the same batch"):
            labtrio.check_lab(lab, "coating")
