"""The review knows what a constraint rules out, and no repair brings it in."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import labtrio

HOT = [{"forbid": {"solvent": "dmf", "temp": {"min": 120}}}]
ROLES = {"factors": ["solvent", "temp"], "constraints": HOT}


def grid(copies=4, temps=(60, 120)):
    return pd.DataFrame(list(product(["DMF", "water"], temps)) * copies, columns=["solvent", "temp"])


def is_hot(runs):
    return (runs.solvent == "DMF") & (runs.temp >= 120)


def repair(table, **roles):
    return labtrio.load_skill("repair").execute({"table": table, **ROLES, **roles})


def test_only_runs_still_to_be_made_are_ruled_out(rng):
    finding = labtrio.review(grid(), **ROLES).findings[0]
    assert (finding.code, finding.evidence["count"]) == ("ruled_out", 4) and "row 2, row 6" in finding.message
    done = grid().assign(y=rng.normal(size=16))
    for role in ({"response": "y"}, {"after_treatment": ["y"]}):
        assert all(each.severity == "note" for each in labtrio.review(done, **ROLES, **role).findings)


def test_the_gap_that_a_constraint_leaves_is_no_flaw(alarms):
    plan = grid(20).loc[lambda runs: ~is_hot(runs)]
    assert alarms(plan, factors=ROLES["factors"])
    assert not alarms(plan, **ROLES)


@pytest.mark.parametrize("temps", [(60, 120), (60, 80, 100, 120, 140)])
def test_a_plan_is_moved_out_of_a_forbidden_region(temps):
    result = repair(grid(temps=temps))
    assert result.passes and not is_hot(result.table).any()
    assert result.table.groupby("solvent").temp.nunique().sum() > 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("split_plot", [False, True])
def test_no_repair_brings_a_forbidden_run_in(seed, finished, split_plot, rng):
    plan = grid(4, (60, 90, 120)).loc[lambda runs: ~is_hot(runs)].sort_values("temp", ignore_index=True)
    plan = plan.assign(day=plan.temp // 30, run=range(len(plan)))
    roles = {"nuisance": ["day"], "order": "run", "seed": seed, "max_runs": 60}
    if split_plot:
        plan["plot"] = np.arange(len(plan)) // 2
        roles |= {"unit": "plot", "hard_to_change": ["temp"]}
    if finished:
        plan["y"], roles["response"] = rng.normal(size=len(plan)), "y"
    result = repair(plan, **roles)
    assert result.actions and not is_hot(result.table).any()
    assert "blocker" not in [each.severity for each in result.remaining]


def test_extra_runs_keep_to_at_most(rng):
    metals = ["ni", "fe", "co"]
    done = pd.DataFrame([[5, 5, 0], [0, 0, 5], [0, 0, 0]] * 3, columns=metals).assign(y=rng.normal(size=9))
    result = repair(done, factors=metals, response="y", constraints=[{"of": metals, "at_most": 2}])
    assert result.added and result.passes and (result.table[metals] > 0).sum(axis=1).max() == 2


def test_a_constraint_that_does_not_fit_the_table_is_refused():
    with pytest.raises(labtrio.LabtrioError, match="did you mean 'temp'"):
        labtrio.review(grid(), factors=["temp"], constraints=[{"forbid": {"tmp": 120}}])
    with pytest.raises(labtrio.LabtrioError, match="needs numbers"):
        labtrio.review(grid(), factors=["temp"], constraints=[{"of": ["solvent", "temp"], "at_most": 1}])
