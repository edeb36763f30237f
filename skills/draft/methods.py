"""The paragraphs of a methods section. Each yields sentences, and none where there is nothing to report."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from labtrio.schema import messages as m
from labtrio.schema.consultation import Consultation
from labtrio.schema.factors import Factor
from labtrio.schema.hypotheses import Stated
from labtrio.schema.responses import Response, objectives
from labtrio.schema.runs import Run
from labtrio.schema.words import counted, joined, plural
from labtrio.skills.draft.story import Story, amount, policy_of, sentence

_GOALS = {"maximize": "to be maximised", "minimize": "to be minimised"}
_KINDS = {"count": "a count", "pass-fail": "pass or fail", "grade": "a grade"}
_DESIGNS = {"full": "full factorial", "fractional": "fractional factorial", "orthogonal": "orthogonal-array"}
_PURPOSES = {
    "screen": "",
    "optimise": " to approach the optimum",
    "confirm": " that included repeats of the best setting",
}


def variables(story: Story) -> Iterator[str]:
    spec = story.spec
    yield f"We varied {joined(f'{name} ({_range(each)})' for name, each in spec.factors.items())}."
    if spec.fixed:
        yield f"We held {joined(f'{name} at {amount(value)}' for name, value in spec.fixed.items())}."
    if spec.constraints:
        yield f"The settings were constrained: {joined(spec.constraints, '; ')}."
    if listed := story.attachments.candidates:
        yield f"Every run was chosen from a list of {counted(len(listed), 'candidate')}."
    for name, factor in spec.factors.items():
        if factor.per_batch:
            values = "one value" if factor.per_batch == 1 else f"up to {factor.per_batch} values"
            yield f"A batch had {values} of {name}."
    aimed = objectives(spec.responses)
    responses = {name: _response(name, each, name in aimed) for name, each in spec.responses.items()}
    yield f"We measured {joined(responses[name] for name in spec.measured)}."
    if computed := [each for name, each in responses.items() if name not in spec.measured]:
        yield f"We computed {joined(computed)} from the settings."
    for ruling in story.rulings.values():
        if ruling.subject.kind == "range":
            yield sentence(f"For {ruling.subject.name}, the ruling was to {ruling.action} ({ruling.why})")


def _range(factor: Factor) -> str:
    if factor.levels:
        return amount(joined(map(amount, factor.levels)), factor.unit)
    steps = f" in steps of {amount(factor.step)}" if factor.step else ""
    scale = ", log scale" if factor.scale == "log" else ""
    return f"{amount(factor.low)} to {amount(factor.high, factor.unit)}{steps}{scale}"


def _response(name: str, response: Response, aimed: bool) -> str:
    about = [_KINDS.get(response.kind), response.unit]
    if aimed and response.goal:
        about.append(_GOALS[response.goal])
    limits = {"target": response.target, "at least": response.min, "at most": response.max}
    about += [f"{word} {amount(value)}" for word, value in limits.items() if value is not None]
    return f"{name} ({', '.join(filter(None, about))})" if any(about) else name


def hypotheses(story: Story) -> Iterator[str]:
    for message in story.approved(m.Hypotheses):
        for (basis, fresh), group in groupby(message.stated, lambda each: (each.basis, each.fresh_from)):
            yield sentence(f"{_when(fresh)}, we stated {joined(map(_claim, group), '; ')}. Basis: {basis}")
        for name, why in message.withdrawn.items():
            yield sentence(f"{name} was withdrawn untested. {why}")


def _when(first_batch: int | None) -> str:
    if first_batch is None:
        return "Before any run"
    return f"Before batch {first_batch}, for testing only on the runs from then on"


def _claim(stated: Stated) -> str:
    claim = f"{stated.id}, that {stated.hypothesis}"
    size = stated.hypothesis.smallest_effect
    return f"{claim} (smallest effect {amount(size)})" if size else claim


def design(story: Story) -> Iterator[str]:
    if earlier := story.brief.runs:
        yield f"The campaign began from {counted(len(earlier), 'earlier run')}, which it did not design."
    stages = story.carried_out()
    if not stages:
        return
    batches = {story.runs[number].block for number in story.done}
    yield (
        f"We did {counted(len(story.done), 'run')} in {counted(len(batches), 'batch')}, "
        f"of a budget of {story.spec.budget}."
    )
    for wording, alike in groupby(stages, lambda stage: _origin(story, stage[0])):
        yield _stage(list(alike), *wording)
    if any(not story.is_own(plan) and not policy_of(plan) for plan, _ in stages):
        yield from _randomisation(story)


def _origin(story: Story, plan: m.Plan) -> tuple[str, str]:
    """Where a plan came from, and what has to be said of its order."""
    if story.is_own(plan):
        return "our own plan", ", in the order given and not randomised by the software"
    if policy := policy_of(plan):
        return f"the plan of our own policy, {policy}", ", in the order that it gave"
    if plan.strategy == m.FROM_RELATED_RUNS:
        return "a model of the related runs", ""
    strategy = _DESIGNS.get(plan.strategy, plan.strategy)
    return f"the {strategy} design{_PURPOSES[plan.purpose]}", ""


def _stage(plans: list[tuple[m.Plan, list[Run]]], origin: str, order: str) -> str:
    """One sentence for the batches of neighbouring plans that are alike."""
    runs = [run for _, done in plans for run in done]
    planned = sum(len(plan.runs) for plan, _ in plans)
    first, last = runs[0].block, runs[-1].block
    batches = f"Batch {first}" if first == last else f"Batches {first} to {last}"
    size = counted(planned, "run") if planned == len(runs) else f"{len(runs)} of its {planned} runs done"
    return f"{batches} followed {origin} ({size}){order}."


def _randomisation(story: Story) -> Iterator[str]:
    yield (
        "For each generated batch, the run sheet's order was drawn at random from "
        f"seed {story.brief.seed}, and drawn again if a factor showed a trend or pattern along it."
    )
    if hard := [name for name, factor in story.spec.factors.items() if factor.hard_to_change]:
        yield f"Randomisation was restricted: runs were grouped by their setting of {joined(hard)}."


def conduct(story: Story) -> Iterator[str]:
    simulated = [each.simulated for each in story.all(m.Results)]
    if any(simulated):
        which = "All" if all(simulated) else "Some of the"
        lab = story.spec.lab or story.brief.spec.lab
        yield f"{which} readings of these runs came from a simulator ({lab}), not a laboratory."
    yield from _replication(story)
    yield from _departures(story)
    for each in story.all(m.Amendment):
        changes = joined(each.details, "; ") or joined(each.changed)
        yield f"During the campaign we changed {changes} (reason: {each.reason})."
    for override in story.all(m.Override):
        yield f"We overrode the automated review's finding of {override.code} (reason: {override.reason})."


def _replication(story: Story) -> Iterator[str]:
    counts = Counter(row.run for row in story.readings if row.run > 0 and row.has_result).values()
    if max(counts, default=1) > 1:
        times = max(counts) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
        yield f"Each run with a result was read {times} times, and we analysed the mean of its kept readings."


def _departures(story: Story) -> Iterator[str]:
    """The model knows the factors' actual settings, and has no term for one that was to be held fixed."""
    rows = [row for row in story.readings if row.run > 0]
    if moved := {row.run for row in rows if row.actual.keys() & story.spec.factors.keys()}:
        yield f"Settings departed from the plan in {_runs(moved)}, and the actual ones were analysed."
    for name in story.spec.fixed:
        if missed := {row.run for row in rows if name in row.actual}:
            yield f"In {_runs(missed)}, {name} departed from its fixed value."


def _runs(numbers: set[int]) -> str:
    return f"{plural(len(numbers), 'run')} {joined(sorted(numbers))}"


def software(story: Story) -> Iterator[str]:
    installs = dict.fromkeys(map(_packages, story.versions))
    used = "; then with ".join(installs) or "labtrio (versions not supplied)"
    yield f"The campaign was planned and analysed with {used}, from seed {story.brief.seed}."
    policies = dict.fromkeys((each.sender, policy_of(each)) for each in story.all(m.Said))
    for role, policy in policies:
        if policy:
            yield f"Our own policy, {policy}, acted as {role} in place of the built-in rules."
    if asked := [each for each in story.all(Consultation) if each.reply is not None]:
        models = joined(dict.fromkeys(each.model for each in asked))
        roles = joined(dict.fromkeys(each.asker for each in asked))
        yield f"A language model ({models}) advised as {roles}; every number was computed by code."


def _packages(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items() if name != "processor")
