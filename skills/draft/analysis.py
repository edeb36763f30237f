"""The paragraph on how the results were modelled and judged."""

import math
from collections.abc import Iterator

from labtrio.schema import messages as m
from labtrio.schema.words import counted, joined, verb
from labtrio.skills.draft.story import Story, amount, policy_of


def analysis(story: Story) -> Iterator[str]:
    if not story.best:
        return
    yield f"We modelled each response by Gaussian process regression, with {joined(_nuisance_terms(story))}."
    last = story.all(m.Analysis)[-1]
    if last.version:  # the releases that recorded none had a plain Gaussian likelihood, and no bounds
        yield from _likelihood(story)
        for name in story.spec.measured:
            yield from _scale(story, name)
    if policy := policy_of(last):
        yield f"Our own policy, {policy}, chose which computed recommendation to report."
    else:
        yield (
            "The recommended setting had the best prediction within the limits, "
            "after a penalty for its uncertainty."
        )
    yield "Intervals are the model's 95% posterior intervals, widened to allow for error in its shape."
    stated = [each for message in story.approved(m.Hypotheses) for each in message.stated]
    if stated:
        yield (
            "A hypothesis was refuted if its interval ruled out the smallest effect that matters "
            "in the stated direction, otherwise supported if the interval excluded zero in that direction, "
            "and otherwise inconclusive."
        )
    if any(each.among > 1 for each in stated):
        yield (
            "These intervals came from an average of a second-order response surface and a Gaussian process, "
            "weighted by their evidence. The interval of a hypothesis that the runs had suggested "
            "was widened by Bonferroni's allowance for its rivals."
        )
    if any(each.hypothesis.shape == "none" for each in stated):
        yield (
            "A factor was said not to matter if its largest effect was below that size with 95% probability."
        )


def _nuisance_terms(story: Story) -> list[str]:
    runs = [*story.brief.runs, *(story.runs[number] for number in story.done)]
    terms = ["a drift along the run order"]
    if len({run.block for run in runs}) > 1:
        terms.insert(0, "each batch as a block")
    if any(row.nuisance for row in story.readings):
        terms.append("any recorded nuisance variable that varied")
    return terms


def _likelihood(story: Story) -> Iterator[str]:
    yield (
        "The likelihood allowed for a small share of wild readings (Box and Tiao, 1968), so the model "
        "discounted a result far from what the other runs predicted, unless we or a repeat bore it out."
    )
    if hard := [name for name, factor in story.spec.factors.items() if factor.is_whole_plot]:
        yield f"Neighbouring runs at one setting of {joined(hard)} formed a whole plot, with its own error."
    if described := [name for name, factor in story.spec.factors.items() if factor.descriptors is not None]:
        yield f"The levels of {joined(described)} were also represented by the ranks of their descriptors."
    if related := story.attachments.related:
        runs = counted(sum(map(len, related)), "run")
        yield (
            f"Predictions from {runs} of {counted(len(related), 'related process')} entered the model as "
            "regressors with estimated slopes (Kennedy and O'Hagan, 2000); no verdict rested on them."
        )
    censored = [name for name in story.spec.responses if any(name in row.censored for row in story.kept)]
    if censored:
        yield f"Results for {joined(censored)} that lay beyond a limit were modelled as censored."
    numberless = [row for row in story.kept if row.censored.keys() - row.values.keys()]
    if numberless:
        which = verb(numberless, "the one that gave", "those that gave")
        yield f"For {which} no limit, we took the most extreme result as the limit."


def _scale(story: Story, name: str) -> Iterator[str]:
    """How a response's kind and bounds entered its model."""
    results = story.run_means(name)
    if not results:
        return
    response = story.as_modelled(name)
    if response.kind == "pass-fail":
        model = "by a probit model" if set(results) <= {0, 1} else "as each run's share of passes"
        yield f"We treated {name} as pass or fail, {model}."
    elif response.kind == "count":
        yield f"We treated {name} as a count, on Anscombe's square-root scale."
    elif response.kind == "grade":
        yield f"We treated the grades of {name} as numbers."
    if response.bounds and (span := _bounds(*response.possible)):
        declared = story.spec.responses[name].bounds
        source = "" if declared else ", as its results were"
        yield f"Predictions of {name} were kept {span}{source}."


def _bounds(low: float, high: float) -> str:
    if math.isfinite(low) and math.isfinite(high):
        return f"between {amount(low)} and {amount(high)}"
    if math.isfinite(low):
        return f"at or above {amount(low)}"
    return f"at or below {amount(high)}" if math.isfinite(high) else ""
