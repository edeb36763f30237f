"""What the campaign was asked, and the ways to change that: amending it, and overruling the critic."""

from functools import partial

from labtrio.agents.critic import OVERRIDABLE
from labtrio.experiments.campaign import Campaign
from labtrio.formats.page import Bullets, Fold, Grid, Heading
from labtrio.schema.factors import Factor
from labtrio.schema.responses import Response
from labtrio.schema.words import counted
from labtrio.web import jobs, parts
from labtrio.web.campaign.view import View, asking
from labtrio.web.check.findings import headline
from labtrio.web.form import Form, spelt, to_draft, to_keys
from labtrio.web.parts import blocks, button, card, line
from labtrio.web.sections import sections


def tab(view: View) -> None:
    spec, status = view.spec, view.status
    with card():
        with line().classes("spread"):
            parts.heading(
                f"{counted(spec.budget, 'run')}, in batches of {spec.batch}",
                "Ranges, limits, aims and the number of runs can change midway. Earlier runs still count.",
            )
            button("Change the campaign", partial(amend, view), "edit", "main")
        factors = [[view.labelled(name), _allowed(each)] for name, each in spec.factors.items()]
        factors += [[name, f"held at {value}"] for name, value in spec.fixed.items()]
        responses = [[view.labelled(name), _aim(each)] for name, each in spec.responses.items()]
        limits = [
            *map(str, spec.constraints),
            *(f"{each.factor} {_limits(each.min, each.max)}: {each.reason}" for each in spec.safety),
        ]
        blocks([Grid(["factor", "allowed"], factors), Grid(["response", "aim"], responses)])
        blocks([Heading("Constraints", 3), Bullets(limits)] if limits else [])
        blocks([Fold("Where the campaign's file is behind", [Bullets(status.notes)])] if status.notes else [])
    with card():
        with line().classes("spread"):
            parts.heading(
                "When you know better than the critic",
                "A kind of finding that you overrule stops nothing, and is stated as a limit of the answer.",
            )
            button("Overrule the critic", partial(override, view), "gavel")
        if overrides := view.state.overrides:
            blocks([Bullets([f"{headline(code)}: {reason}" for code, reason in overrides.items()])])
    parts.small(f"Kept in {view.campaign.directory}, with seed {status.seed}.")


def _allowed(factor: Factor) -> str:
    if factor.levels:
        return spelt(list(factor.levels))
    steps = f", in steps of {spelt(factor.step)}" if factor.step else ""
    return f"{spelt(factor.low)} to {spelt(factor.high)}{steps}"


def _aim(response: Response) -> str:
    target = "" if response.target is None else f"on {spelt(response.target)}"
    return ", ".join(filter(None, [response.goal, target, _limits(response.min, response.max)]))


def _limits(low: float | None, high: float | None) -> str:
    ends = (("at least", low), ("at most", high))
    return " and ".join(f"{words} {spelt(end)}" for words, end in ends if end is not None)


def amend(view: View) -> None:
    async def save(reason: str) -> None:
        if form.check():
            await ask.record("The campaign is changed.", jobs.amend, view.space, to_keys(form.draft), reason)
        else:
            ask.work.fail("Something in the form is missing or wrong. It is marked there.")

    keys = view.spec.model_dump(mode="json", exclude_defaults=True) | {"batch": view.spec.batch}
    form = Form(view.space, to_draft(keys), lambda: None, begun=True)
    with asking(
        view, "Change the campaign", "Pending runs that no longer fit are recalled at no cost."
    ) as ask:
        ask.box.classes("wide")
        sections(form)
        ask.reason("a new oven reaches 140 °C")
        ask.offer("Change it", save)


def override(view: View, code: str | None = None) -> None:
    lead = "From now on, findings of this kind stop nothing. The report states them, with your reason."
    objected = [each.code for each in view.state.objections if each.code in OVERRIDABLE]
    with asking(view, "Overrule the critic", lead) as ask:
        kinds = {each: f"{headline(each)} ({each})" for each in OVERRIDABLE}
        kind = parts.choice("Finding", kinds, code or [OVERRIDABLE[0], *objected][-1])
        ask.reason("the rig couples them")
        ask.offer(
            "Overrule",
            lambda reason: ask.record("The critic is overruled.", Campaign.override, kind.value, reason),
        )
