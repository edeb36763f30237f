"""The built-in campaigns against their simulators' truth. Run with -m slow -s to see the figures."""

import re

import numpy as np
import pytest

import labtrio
from labtrio.benchmarks.campaigns.problems import load_problem


def true_effect(problem, claim, found):
    if problem.space.factors[claim.factor].categorical:
        along = claim.between
    else:
        ends = re.search(r"(?:from|between) (\S+) (?:to|and) (\S+)", found.statement).groups()
        along = np.linspace(*map(float, ends), 41)
    curve = problem.truth(problem.space.encode([found.held | {claim.factor: each} for each in along]))
    if claim.shape == "peaks":
        return curve[1:-1].max() - max(curve[0], curve[-1])
    return (curve[-1] - curve[0]) * (1 if claim.shape == "rises" else -1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["coating", "pcr"])
def test_the_recommendations_and_verdicts_hold(tmp_path, name):
    problem, regrets, covered, wrong = load_problem(name), [], [], []
    for seed in range(50):
        campaign = labtrio.Campaign.create(name, tmp_path / str(seed), seed)
        status = campaign.run()
        regrets.append(problem.regret(problem.space.encode([status.recommendation.settings])[0]))
        for found in status.verdicts:
            claim = campaign.record.state.hypotheses[found.id].hypothesis
            if found.effect and not claim.other:
                effect = true_effect(problem, claim, found)
                covered.append(found.effect.low <= effect <= found.effect.high)
                wrong.append(
                    {"supported": effect <= 0, "refuted": effect >= found.smallest_effect}.get(
                        found.outcome, False
                    )
                )
    close = np.mean(np.array(regrets) <= 0.1)
    print(f"\n{name}: {close:.0%} close nine tenths of the gap, median regret {np.median(regrets):.3f}")
    print(
        f"of {len(wrong)} verdicts, {sum(wrong)} are wrong and {np.mean(covered):.1%} of the intervals hold"
    )
    assert close >= 0.9 and np.mean(covered) >= 0.9 and np.mean(wrong) <= 0.025
