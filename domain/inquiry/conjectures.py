"""Weighs the rival explanations of each factor, and of each pair, and names those that lead."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from labtrio.domain.inquiry.comparison import Comparison
from labtrio.domain.inquiry.model import Model, Untestable
from labtrio.domain.inquiry.verdicts import outcome
from labtrio.schema.base import Level
from labtrio.schema.hypotheses import RIVAL_SHAPES, Hypothesis, Shape

LEAST_CHANCE = 0.03  # of a rival that is worth testing
MOST_FACTORS_PAIRED = 6  # the strongest; an interaction seldom comes without its main effects
MOST_INTERACTIONS = 2  # where effects multiply, every pair interacts, and the clearest tell the story
LEAST_INTERACTION_CHANCE = 0.25  # a doubtful one is worth stating, as only that gets it tested


class Conjecture(NamedTuple):
    """`among` counts the rivals that it was picked from, and `chance` is its own on the runs so far."""

    hypothesis: Hypothesis
    among: int
    chance: float
    rivals: dict[Shape, float]
    supported: bool = False


def conjectures(model: Model, at: Mapping[str, Level]) -> list[Conjecture]:
    """The leading explanation of each factor that the runs have varied, and the clearest interactions."""
    found, swings = [], {}
    for name in model.space.names:
        with suppress(Untestable):
            overall = Comparison(model, Hypothesis(factor=name, shape="none", response=model.response), at)
            found.append(_leading(overall, at))
            swings[name] = float(np.ptp(overall.draws.mean(axis=1)))
    strongest = sorted(swings, key=lambda name: -round(swings[name] / model.smallest_effect, 6))
    paired = [name for name in swings if name in strongest[:MOST_FACTORS_PAIRED]]
    active = sum(each.rivals.get("none", 0) < 0.5 for each in found)
    interactions = sorted(_interactions(model, paired, active, at), key=lambda each: -each[0])
    return found + [conjecture for _, conjecture in interactions[:MOST_INTERACTIONS]]


def _leading(overall: Comparison, at: Mapping[str, Level]) -> Conjecture:
    """The first rival that the runs already support, or else the likeliest."""
    chances = overall.rivals(overall.draws)
    levels = overall.levels if overall.factor.categorical else None
    among = len(RIVAL_SHAPES)
    between = overall.ends if levels else None  # categories have no range, so the claim names them
    if levels and len(overall.factor.levels or ()) > 2:
        # The best level against the worst, either of which could have been any.
        means = overall.draws.mean(axis=1)
        among = max(len(levels) * (len(levels) - 1), among)
        between = levels[means.argmin()], levels[means.argmax()]
        chances = {"rises": round(1 - chances["none"], 2), "none": chances["none"]}
    rivals = [
        Conjecture(
            overall.claim.but(shape=shape, between=None if shape == "none" else between),
            among,
            chance,
            chances,
        )
        for shape, chance in chances.items()
        if chance >= LEAST_CHANCE
    ]
    for rival in rivals:
        comparison = Comparison(overall.model, rival.hypothesis, at)
        if outcome(comparison, comparison.draws, among)[0] == "supported":
            return rival._replace(supported=True)
    return max(rivals, key=lambda rival: rival.chance)


def _interactions(
    model: Model, names: list[str], active: int, at: Mapping[str, Level]
) -> Iterator[tuple[float, Conjecture]]:
    """Yield each likely interaction, after how many of its SDs it stands from zero."""
    # Either sign of any pair could have stood out, though the prior all but rules out pairs of idle factors.
    among = max(2 * math.comb(active, 2), len(RIVAL_SHAPES))
    for name, other in combinations(names, 2):
        claim = Hypothesis(factor=name, other=other, shape="interacts", response=model.response)
        with suppress(Untestable):
            corners = Comparison(model, claim, at)
            if corners.gives_way:
                continue  # the constraint itself would pass for an interaction
            low_low, high_low, low_high, high_high = model.rough_draws(corners.points)
            effects = (high_high - low_high) - (high_low - low_low)
            shape: Shape = "interacts" if effects.mean() > 0 else "offsets"
            chance = float((np.sign(effects.mean()) * effects > model.smallest_effect / 2).mean())
            if chance > LEAST_INTERACTION_CHANCE:
                clarity = round(float(abs(effects.mean()) / (effects.std() or 1.0)), 6)
                yield clarity, Conjecture(claim.but(shape=shape), among, round(chance, 2), {})
