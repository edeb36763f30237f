"""The recommendation with its interval, the verdicts, the surprises, and what could undermine them."""

import math
from collections import defaultdict
from functools import partial

from nicegui import html, ui

from labtrio.agents.critic import OVERRIDABLE
from labtrio.experiments.status import Status, claim
from labtrio.formats.page import Block, Bullets, Fold, Heading
from labtrio.schema import messages as m
from labtrio.schema.base import Interval
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.observations import UNCONFIRMED
from labtrio.schema.words import counted
from labtrio.web import charts, parts
from labtrio.web.campaign import setup
from labtrio.web.campaign.view import View
from labtrio.web.check.findings import finding
from labtrio.web.parts import WORDS, badge, blocks, card, line, small

_OUTCOMES = {"supported": "answer", "refuted": "blocker", "inconclusive": "note"}


def tab(view: View) -> None:
    status = view.status
    if not status.recommendation:
        with card():
            parts.empty(
                "hourglass_empty", "There is no answer yet. It appears once the first results are recorded."
            )
        return
    with card("Recommended settings" if status.finished else "The best settings so far"):
        best(view)
        blocks([*status.answers_by_label(), *status.stopping()])
        if status.confirmation and status.confirmed != "failed":
            parts.notice(status.confirmation, "answer" if status.confirmed == "confirmed" else "warning")
    _findings(view, "blocker")
    if verdicts := status.verdicts or status.so_far:
        _verdicts(view, verdicts)
    if status.anomalies:
        with card("What surprised the team", "Patterns that chance does not explain."):
            blocks([Bullets([f"{each.id}: {each}" for each in status.anomalies])])
    for section in (status.checks(), status.next_steps(), status.sources()):
        _in_a_card(section)
    _findings(view, "warning")
    _limits(status)


def _in_a_card(section: list[Block]) -> None:
    if section and isinstance(section[0], Heading):
        with card(section[0].text):
            blocks(section[1:])


def best(view: View) -> None:
    if not (found := view.status.recommendation):
        return
    blocks(view.status.headline())
    with ui.element().classes("best"):
        with ui.element().classes("figures"):
            for name, factor in view.spec.factors.items():
                _figure(name, parts.in_full(found.settings[name]), factor.unit)
        with ui.element().classes("figures expected"):
            for name, interval in found.predicted.items():
                expected(view, name, interval)
    chance = found.chance_within_limits
    within = "" if chance is None else f" The chance that it meets every limit is {chance:.0%}."
    small(f"From {counted(found.runs, 'run')}.{within}")
    if found.unconfirmed:
        parts.notice(f"{UNCONFIRMED}.", "warning")


def expected(view: View, name: str, interval: Interval) -> None:
    """A response that is known by a formula has no interval."""
    value, span = interval.digits()
    with _figure(f"Expected {name}", value, view.spec.responses[name].unit), line().classes("tight"):
        if interval.low < interval.high:
            small(f"95% interval {span}")
            parts.hint(f"{WORDS['interval']} It is for the mean over days; one run will vary more.")


def _figure(name: str, value: str, unit: str) -> ui.element:
    with ui.element().classes("figure") as box:
        small(name)
        with ui.element():
            html.b(value)
            html.span(f" {unit}")
    return box


def progress(view: View) -> None:
    """Each batch's results, and the prediction at the best settings after it."""
    name, batch, bests = view.spec.primary, 0, {}
    for each in view.campaign.record.messages:
        if isinstance(each, m.Order):
            batch = each.runs[0].block
        elif isinstance(each, m.Analysis) and each.best and name in each.best.predicted:
            bests[batch] = each.best.predicted[name]
    runs = [[max(each.block, 0) - 0.08, each.values[name]] for each in view.state.measured]
    series = [
        charts.dots(runs, name="A run's result", itemStyle={"opacity": 0.55}),
        *charts.whiskers([[batch, each.low, each.high] for batch, each in bests.items()]),
        charts.curve(
            [[batch, each.value] for batch, each in bests.items()],
            name="Expected at the best settings",
            showSymbol=True,
            symbol="circle",
            symbolSize=9,
        ),
    ]
    last = max(view.state.batches, math.ceil(view.spec.budget / view.spec.batch))
    x = charts.axis(
        "Batch" + " (0 is earlier runs)" * (0 in bests),
        min=min(bests, default=1) - 0.5,
        max=last + 0.5,
        minInterval=1,
    )
    x["axisLabel"] |= charts.INNER_LABELS
    charts.chart(f"{name} batch by batch", charts.plot(x, charts.axis(view.labelled(name)), series))


def _verdicts(view: View, verdicts: list[Verdict]) -> None:
    lead = (
        "Each statement was tested on the runs. The effect is in the result's units, with its 95% interval."
    )
    with card("What the factors do" + ", so far" * (not view.status.finished), lead):
        rows = ui.element().classes("rows")
    for each in sorted(verdicts, key=lambda each: list(_OUTCOMES).index(each.outcome)):
        value, span = each.effect.digits() if each.effect else ("not estimable", "")
        with rows, ui.element().classes("verdict"):
            badge(each.outcome.capitalize(), _OUTCOMES[each.outcome])
            with ui.element():
                ui.label(f"{each.id}: {claim(each)}")
                for limit in each.limits:
                    small(limit)
            with ui.element().classes("effect"):
                html.b(value)
                small(span)


def _findings(view: View, severity: str) -> None:
    by_code = defaultdict(list)
    for each in view.status.findings:
        if each.severity == severity:
            by_code[each.code].append(each)
    for code, alike in by_code.items():
        with finding(*alike):
            if reason := view.state.overrides.get(code):
                small(f"You overruled this: {reason}")
            elif code in OVERRIDABLE and severity == "blocker":
                with line().classes("end"):
                    parts.button("Overrule the critic", partial(setup.override, view, code), "gavel")


def _limits(status: Status) -> None:
    notes = [each.message for each in status.findings if each.severity == "note"]
    alarms = [each.message for each in status.findings if each.severity != "note"]
    limits = [each for each in dict.fromkeys([*status.limits, *notes]) if each not in alarms]
    with card():
        if limits:
            blocks([Fold(f"The critic's limits on this answer ({len(limits)})", [Bullets(limits)])])
        parts.meanings([*status.page().blocks, Bullets([*limits, *alarms])])
