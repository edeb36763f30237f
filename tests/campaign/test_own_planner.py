"""A user's own planner, as a skill in a folder."""

import numpy as np
import pytest

import labtrio
from labtrio.schema.errors import Rejected

PAGE = """---
name: {}
description: Picks runs at random.
metadata: {{version: '1', domain: optimisation, layer: act, roles: researcher}}
---
"""
CODE = """
import numpy as np
from pydantic import BaseModel
from labtrio.domain.space import Space
from labtrio.schema.constraints import Constraint
from labtrio.schema.factors import Factor

class Input(BaseModel):
    factors: dict[str, Factor]
    constraints: tuple[Constraint, ...]
    size: int
    seed: int

class Output(BaseModel):
    runs: list[dict]

def run(request):
    space = Space(request.factors, request.constraints)
    runs = space.records(space.sample(request.size, np.random.default_rng(request.seed)))
    return Output(runs={})
"""


@pytest.fixture
def planner(tmp_path, monkeypatch):
    def install(runs="runs"):
        folder = tmp_path / "skills" / "mine"
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_text(PAGE.format("mine"))
        (folder / "__init__.py").write_text(CODE.format(runs))
        monkeypatch.setenv("LABTRIO_SKILLS", str(folder.parent))

    return install


def test_it_plans_the_later_batches_and_a_lost_run_is_still_repeated(planner, bench):
    planner()
    campaign = bench.start(planner="mine")
    sheets = bench.drive(campaign, lambda s: s.assign(y=bench.measure(s).y.where(s.run != 2, np.nan)))
    assert [len(each) for each in sheets] == [8, 8, 8] and campaign.status().finished
    assert [run.repeats for run in campaign.record.state.runs.values() if run.repeats] == [2]
    labtrio.check_planner("mine")


@pytest.mark.parametrize(
    ("runs", "words"),
    [
        ("runs[1:]", "and was asked for"),
        ("[each | {'temp': 119} for each in runs]", "outside the campaign's"),
        ("[{'temp': 80} for each in runs]", "should set temp, dose, catalyst"),
        ("next(iter([]))", "StopIteration"),
    ],
)
def test_what_it_gets_wrong_is_named(planner, runs, words):
    planner(runs)
    with pytest.raises(Rejected, match=f"the planner mine.*{words}"):
        labtrio.check_planner("mine")
