import numpy as np
import pandas as pd
import pytest

BAKERY = """
class Bakery:
    budget, batch = 24, 12
    factors = dict(oven=dict(low=180, high=240), salt=dict(low=0, high=2), tin=dict(levels=["a", "b"]))
    responses = {"density": {"goal": "minimize", "smallest_effect": 1}}

    def run(self, sheet, batch):
        density = 9 + ((sheet.oven - 205) / 10) ** 2 + 3 * (sheet.tin == "b")
        drift, day = 0.3 * sheet.index, batch.rng("day").normal(0, 2)
        return sheet.assign(density=density + drift + day + batch.rng().normal(0, 0.2, len(sheet)))
"""


@pytest.fixture
def bakery(tmp_path):
    """A user's own lab, which states its factors and has no `truth` method."""
    (tmp_path / "bakery.py").write_text(BAKERY)
    return f"{tmp_path / 'bakery.py'}:Bakery"


@pytest.fixture
def plan():
    """Random runs for a brief: spread over each range, or balanced over its two ends."""

    def make(brief, runs, seed=0, ends=False):
        rng, columns = np.random.default_rng(seed), {}
        for name, factor in brief.factors.items():
            if "levels" in factor or ends:
                levels = factor.get("levels") or [factor["low"], factor["high"]]
                columns[name] = rng.permutation(np.resize(levels, runs))
            else:
                columns[name] = rng.uniform(factor["low"], factor["high"], runs)
        return pd.DataFrame(columns)

    return make
