"""The paragraphs of a methods section. Each yields sentences, and none where there is nothing to report."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from labtrio.schema import messages as m
from labtrio.schema.consultation import Consultation
from labtrio.schema.factors import Factor
from labtrio.schema.responses import Response, objectives
from labtrio.schema.words import counted, joined, plural
from labtrio.skills.draft.story import Story, amount, sentence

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
        yield f"Settings had to satisfy {joined(spec.constraints, '; ')}."
    aimed = objectives(spec.responses)
    yield (
        "We measured "
        f"{joined(_response(name, each, name in aimed) for name, each in spec.responses.items())}."
    )
    for ruling in story.rulings.values():
        if ruling.subject.kind == "range":
            yield sentence(f"For {ruling.subject.name}, the ruling was to {ruling.action} ({ruling.why})")


def _range(factor: Factor) -> str:
    if factor.levels:
        return amount(joined(map(amount, factor.levels)), factor.unit)
    steps = f" in steps of {amount(factor.step)}" if factor.step else ""
    return f"{amount(factor.low)} to {amount(factor.high, factor.unit)}{steps}" + (
        ", log scale" if factor.scale == "log" else ""
    )


def _response(name: str, response: Response, aimed: bool) -> str:
    goal = {"maximize": "to be maximised", "minimize": "to be minimised"}.get(response.goal or "", "")
    bounds = (("target", response.target), ("at least", response.min), ("at most", response.max))
    about = [response.unit, goal * aimed, *(f"{word} {amount(v)}" for word, v in bounds if v is not None)]
    return f"{name} ({', '.join(filter(None, about))})" if any(about) else name


def hypotheses(story: Story) -> Iterator[str]:
    for message in story.approved(m.Hypotheses):
        for (basis, fresh), group in groupby(message.stated, lambda each: (each.basis, each.fresh_from)):
            claims = [
                f"{each.id}, that {each.hypothesis}"
                + (f" (smallest effect {amount(size)})" if (size := each.hypothesis.smallest_effect) else "")
                for each in group
            ]
            when = "Before any run" if fresh is None else f"For testing on runs from batch {fresh} on"
            yield sentence(f"{when}, we stated {joined(claims, '; ')}. Basis: {basis}")
        for name, why in message.withdrawn.items():
            yield sentence(f"{name} was withdrawn untested. {why}")


def design(story: Story) -> Iterator[str]:
    if earlier := story.brief.runs:
        yield f"The campaign began from {counted(len(earlier), 'earlier run')}, which it did not design."
    stages = story.carried_out()
    if not stages:
        return
    batches = {run.block for _, runs in stages for run in runs}
    yield (
        f"We did {counted(len(story.done), 'run')} in {counted(len(batches), 'batch')}, "
        f"of a budget of {story.spec.budget}."
    )
    for (strategy, purpose), group in groupby(stages, lambda each: (each[0].strategy, each[0].purpose)):
        plans, parts = zip(*group, strict=True)
        runs = [run for part in parts for run in part]
        first, last = runs[0].block, runs[-1].block
        which = f"Batch {first}" if first == last else f"Batches {first} to {last}"
        planned = sum(len(plan.runs) for plan in plans)
        size = counted(planned, "run") if planned == len(runs) else f"{len(runs)} of its {planned} runs done"
        if story.is_own(plans[0]):
            yield (
                f"{which} followed our own plan ({size}), "
                "in the order given and not randomised by the software."
            )
        else:
            yield f"{which} followed the {strategy} design{_PURPOSES[purpose]} ({size})."
    if any(not story.is_own(plan) for plan, _ in stages):
        yield (
            "For each generated batch, the run sheet's order was drawn at random from "
            f"seed {story.brief.seed}, and drawn again if a factor showed a trend or pattern along it."
        )
        if hard := [name for name, factor in story.spec.factors.items() if factor.hard_to_change]:
            yield f"Randomisation was restricted: runs were grouped by their setting of {joined(hard)}."


def conduct(story: Story) -> Iterator[str]:
    results = story.all(m.Results)
    if any(each.simulated for each in results):
        which = "All" if all(each.simulated for each in results) else "Some of the"
        yield (
            f"{which} readings of these runs came from a simulator "
            f"({story.spec.lab or story.brief.spec.lab}), not a laboratory."
        )
    counts = Counter(row.run for row in story.readings if row.run > 0 and row.values).values()
    if max(counts, default=1) > 1:
        span = amount(max(counts)) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
        yield f"Each run with a result was read {span} times, and the mean of its readings was analysed."
    if moved := sorted({row.run for row in story.readings if row.actual and row.run > 0}):
        yield f"Settings departed from the plan in {_runs(moved)}, and the actual ones were analysed."
    for each in story.all(m.Amendment):
        yield sentence(f"During the campaign we changed {joined(each.changed)} (reason: {each.reason})")
    for override in story.all(m.Override):
        yield sentence(
            f"We overrode the automated review's finding of {override.code} (reason: {override.reason})"
        )


def _runs(numbers: list[int]) -> str:
    return f"{plural(len(numbers), 'run')} {joined(numbers)}"


def exclusions(story: Story) -> Iterator[str]:
    if not story.readings:
        return
    fates = {
        "lost": "lost",
        "infeasible": "infeasible at the planned settings",
        "withdrawn": "withdrawn by us",
    }
    for status, fate in fates.items():
        if rows := [row.label for row in story.readings if row.status == status]:
            yield f"{'These were' if rows[1:] else 'This was'} {fate}: {'; '.join(rows)}."
    if repeats := [run for run in story.runs.values() if run.repeats and run.run in story.done]:
        yield f"We repeated {joined(f'run {run.repeats} as run {run.run}' for run in repeats)}."
    for each in story.all(m.Correction):
        yield sentence(
            f"The entry for {'; '.join(row.label for row in each.readings)} "
            f"was revised (reason: {each.reason})"
        )
    ruled = [
        (row, story.rulings[row.label]) for row in story.readings if row.values and row.label in story.rulings
    ]
    aside = [(row, ruling) for row, ruling in ruled if ruling.action != "keep"]
    total = sum(bool(row.values) for row in story.readings)
    scope = ", the earlier runs' included" if story.brief.runs else ""
    yield f"Of {counted(total, 'reading')} with a value{scope}, we set aside {len(aside) or 'none'}."
    causes: dict[str, list[str]] = {}
    for row, ruling in aside:
        causes.setdefault(ruling.why, []).append(row.label)
    for why, labels in causes.items():
        yield f"Set aside ({why}): {'; '.join(labels)}."
    if kept := [row.label for row, ruling in ruled if ruling.action == "keep" and ruling.overruled]:
        yield f"Flagged and kept: {'; '.join(kept)}."


def analysis(story: Story) -> Iterator[str]:
    if not any(each.best for each in story.all(m.Analysis)):
        return
    blocks = {
        run.block for run in (*story.brief.runs, *story.runs.values()) if run.run < 0 or run.run in story.done
    }
    terms = (
        "each batch as a block and a drift along its run order"
        if len(blocks) > 1
        else "a drift along the run order"
    )
    yield f"We modelled each response by Gaussian process regression, with {terms}."
    yield (
        "The recommended setting was the model's best within the limits, "
        "and intervals are the model's 95% intervals."
    )
    if any(each.stated for each in story.approved(m.Hypotheses)):
        yield (
            "A hypothesis was refuted if its interval ruled out the "
            "smallest effect that matters in the stated "
            "direction, otherwise supported if the interval excluded zero "
            "in that direction, and otherwise inconclusive."
        )


def software(story: Story) -> Iterator[str]:
    tools = [
        ", ".join(f"{name} {version}" for name, version in each.items() if name != "processor")
        for each in story.versions
    ]
    used = "; then with ".join(dict.fromkeys(tools)) or "labtrio (versions not supplied)"
    yield f"The campaign was planned and analysed with {used}, from seed {story.brief.seed}."
    if asked := [each for each in story.all(Consultation) if each.reply is not None]:
        models, roles = (
            joined(dict.fromkeys(getattr(each, key) for each in asked)) for key in ("model", "asker")
        )
        yield f"A language model ({models}) advised as {roles}; every number was computed by code."
