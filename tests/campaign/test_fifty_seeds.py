"""The built-in campaigns against their simulators' truth. Run with -m slow -s to see the figures."""

import numpy as np
import pytest

from labtrio.benchmarks.campaigns import findings


@pytest.mark.slow
@pytest.mark.parametrize("name", ["coating", "pcr"])
def test_the_recommendations_and_verdicts_hold(name):
    jobs = [{"case": name, "number": seed, "without": []} for seed in range(50)]
    results = [findings.play(job) for job in jobs]
    found = findings.summary(jobs, results)[name]
    close = np.mean([each["regret"][0] <= 0.1 for each in results])
    print(f"\n{name}: {close:.0%} close nine tenths of the gap; {found}")
    assert close >= 0.9 and found.verdict_coverage >= 0.9 and found.wrong_verdicts <= 0.025
