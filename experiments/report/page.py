"""The report's page: the answer first, then the evidence."""

from collections import Counter
from collections.abc import Iterator

from labtrio.agents.state import State
from labtrio.experiments.report import plots
from labtrio.experiments.report.data import terms_frame
from labtrio.experiments.report.lessons import lessons
from labtrio.experiments.report.plates import plates
from labtrio.experiments.status import Status
from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Text
from labtrio.schema import messages as m
from labtrio.schema.factors import Factor
from labtrio.schema.observations import UNCONFIRMED, Recommendation, spelt
from labtrio.schema.profiles import Classical, Profile
from labtrio.schema.words import counted, first_few

POOR_SHARE = 0.3  # of the variance; below this, a prediction's error is nearly the results' own SD


def report_page(state: State, status: Status, messages: list[m.Message], write_up: m.WriteUp | None) -> Page:
    return Page(
        status.name,
        [
            *_answer(state, status),
            *status.sources(),
            *lessons(state, status),
            *_evidence(state, status, messages, write_up),
            *_terms_table(state, write_up.classical if write_up else None),
            *_findings(state, status),
            *plates(state),
            *_rulings(state, write_up),
            *_models(state),
            Heading("Transcript"),
            Grid(["who", "said"], [[each.sender, str(each)] for each in messages]),
            Text(f"Seed {state.seed}, digest {status.digest}. `labtrio replay` checks it.", "small"),
        ],
    )


def _answer(state: State, status: Status) -> Iterator[Block]:
    yield from status.warnings()
    yield Text(status.progress(), "small")
    if not (best := status.recommendation):
        yield from status.answer()
    else:
        yield from status.headline()
        spec = state.spec
        predicted = "; ".join(
            f"{name} {each.spelt(spec.responses[name].unit)}" for name, each in best.predicted.items()
        )
        yield Text(
            f"{'At the recommended settings' if status.finished else 'At the best settings so far'}, "
            f"expect {predicted}.{f' {UNCONFIRMED}.' if best.unconfirmed else ''}",
            "answer",
        )
        rows = [
            [name, f"{spelt({'': best.settings[name]})} {factor.unit}".strip(), _range(factor)]
            for name, factor in state.factors.items()
        ]
        yield Grid(
            ["factor", "setting", "allowed"],
            [*rows, *([name, value, "held fixed"] for name, value in spec.fixed.items())],
        )
        yield from status.answers_by_label()
        confirmation = "" if status.confirmed == "failed" else status.confirmation
        earlier = sum(each.run < 0 for each in state.measured)
        runs = counted(best.runs, "run") + (
            f", {earlier} of them from before the campaign" if earlier else ""
        )
        yield Text(f"That is the mean over days, from {runs}; one run will vary more. {confirmation}")
        yield from status.stopping()


def _range(factor: Factor) -> str:
    return first_few(map(str, factor.levels), 12) if factor.levels else "{:g} to {:g}".format(*factor.bounds)


def _evidence(
    state: State, status: Status, messages: list[m.Message], write_up: m.WriteUp | None
) -> Iterator[Block]:
    if not (write_up and (best := status.recommendation)):
        return
    profile = write_up.profile
    yield Heading("Effects")
    if not state.write_up:
        yield Text(
            "These figures and the classical analysis are drawn now from the runs, and are not on record.",
            "small",
        )
    yield from plots.effects(state, best, profile)
    yield from plots.contours(state, best, profile)
    yield from _trade_off(state, best, profile)
    yield Heading("Progress")
    yield plots.progress(state, messages)
    results = [each for each in messages if isinstance(each, m.Results)]
    if hours := sum(each.hours for each in results):
        yield Text(f"The lab took {hours:.0f} hours, at a cost of {sum(each.cost for each in results):.0f}.")
    yield Heading("How well the model predicts")
    yield from _left_out(state, profile)
    yield plots.residuals(state, profile)


def _trade_off(state: State, best: Recommendation, profile: Profile) -> Iterator[Block]:
    if pictures := list(plots.trade_offs(state, best, profile)):
        yield Heading("The trade-off")
        yield from pictures
    if len(options := profile.trade_off) > 1:
        yield Text(
            "At each of these settings, one response can gain only if another loses. "
            "They are predictions, with 95% intervals, so run the one that you choose before relying on it."
        )
        rows = [
            [number, *each.settings.values(), *(interval.in_brief() for interval in each.predicted.values())]
            for number, each in enumerate(options, 1)
        ]
        yield Grid(["option", *options[0].settings, *options[0].predicted], rows)


def _left_out(state: State, profile: Profile) -> Iterator[Block]:
    if (share := profile.predicted_share) is None:
        return
    exact = [each for each in profile.fitted if each.left_out and not (each.censored or each.discounted)]
    held = sum(each.left_out.low <= each.observed <= each.left_out.high for each in exact if each.left_out)
    explained = (
        f"{share:.0%} of the variance of the results" if share > 0 else "no better than their mean would"
    )
    yield Text(
        f"With each run left out in turn, the model predicts {explained}, "
        f"and {held} of {len(exact)} results lie within their 95% ranges. "
        "That flatters it a little, as its variances were fitted to all the runs."
    )
    if share < POOR_SHARE:
        yield Text("The model predicts poorly, so trust the runs themselves more than its curves.", "warning")
    yield plots.left_out(state, profile)


def _terms_table(state: State, classical: Classical | None) -> Iterator[Block]:
    if not classical or (terms := terms_frame(classical)).empty:
        return
    about = f"Type II tests of the {classical.model} model of {state.spec.primary}, with 95% intervals."
    if state.is_split_plot:
        about += " Factors that runs share are tested against the scatter between whole plots."
    if any(plan.purpose != "screen" for plan in state.plans):
        about += " A model chose most runs, so these p values only describe."
    yield Heading("Classical analysis")
    yield Text(about)
    yield Grid(list(terms.columns), terms.to_numpy().tolist())


def _findings(state: State, status: Status) -> Iterator[Block]:
    yield Heading("The critic's findings and limits")
    limits = [*status.limits, *(each.message for each in state.doubts)]
    limits += [f"{each.id}: {limit}" for each in status.verdicts for limit in each.limits]
    yield Bullets(limits) if limits else Text("The critic has no limits on record.")
    if state.objections:
        yield Heading("Found on the way", 3)
        yield from (Text(f"{each.message} {each.fix}", each.severity) for each in state.objections)


def _rulings(state: State, write_up: m.WriteUp | None) -> Iterator[Block]:
    yield Heading("The arbiter's rulings")
    rows = [
        [
            each.subject.name,
            each.action,
            each.why,
            "; ".join(f"{a.source}: {a.action} ({a.reason})" for a in each.overruled),
        ]
        for each in state.rulings.values()
    ]
    yield Grid(["subject", "ruling", "why", "overruled"], rows) if rows else Text("Nothing needed a ruling.")
    best = state.analysis.best if state.analysis else None
    if not best or not state.sets_aside:
        return
    conclusion = state.conclusion
    everything = conclusion.with_every_row if conclusion else write_up and write_up.with_every_row
    yield Heading("With and without the rows set aside", 3)
    pairs = [["recommendation", best, everything]]
    if conclusion:
        for both in zip(conclusion.verdicts, conclusion.verdicts_with_every_row, strict=False):
            pairs.append([both[0].id, *(f"{v.outcome}: {v.effect or 'not estimable'}" for v in both)])
    yield Grid(["", "without them, as reported", "with every row"], pairs)


def _models(state: State) -> Iterator[Block]:
    if not (asked := state.consultations):
        if state.spec.goal or state.spec.literature:
            yield Text(
                "No language model was configured, so the goal and literature in words went unread.", "note"
            )
        return
    yield Heading("Language models")
    refused = sum(len(each.refused) for each in asked)
    yield Text(f"{counted(len(asked), 'question')}, {refused} tries refused or failed; {state.spent}.")
    fallbacks = Counter(str(each) for each in asked if each.failure)
    yield from (Text(text + (f" ({n} times)" if n > 1 else ""), "warning") for text, n in fallbacks.items())
    if not fallbacks:
        yield Text("The rules never had to take over.")
