"""Every kind of constraint holds wherever settings are chosen. `allowed` says so without labtrio's help."""

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio.domain.space import Space
from labtrio.schema.constraints import BaseConstraint
from labtrio.schema.factors import Factor

METALS = ["ni", "fe", "co", "mn"]
SOLVENTS = {"solvent": {"levels": ["DMF", "NMP", "water"]}, "temp": {"low": 20, "high": 150, "step": 5}}
HOT = {"forbid": {"solvent": ["DMF", "NMP"], "temp": {"min": 120}}}
TWO = {"of": METALS, "at_most": 2}
WHOLE = {"terms": dict.fromkeys(METALS, 1), "equals": 100}


def cool(runs):
    return ~(runs.solvent.isin(["DMF", "NMP"]) & (runs.temp >= 120))


def sparse(runs):
    return (runs[METALS] > 0).sum(axis=1) <= 2


CASES = {
    "forbid": (SOLVENTS | {"time": {"low": 1, "high": 9}}, [HOT], cool),
    "split plot": (SOLVENTS | {"temp": {"low": 20, "high": 150, "hard_to_change": True}}, [HOT], cool),
    "categories": (
        {"base": {"levels": ["KOH", "TEA", "DBU"]}, "solvent": SOLVENTS["solvent"], "n": {"levels": [1, 2]}},
        [{"forbid": {"base": "KOH", "solvent": "DMF"}}, {"forbid": {"base": ["DBU"], "n": 2}}],
        lambda s: ~((s.base == "KOH") & (s.solvent == "DMF")) & ~((s.base == "DBU") & (s.n == 2)),
    ),
    "at most": ({name: {"low": 0, "high": 10} for name in METALS}, [TWO], sparse),
    "mixture": (
        {name: {"low": 0, "high": 80, "step": 1} for name in METALS},
        [WHOLE, TWO],
        lambda runs: sparse(runs) & (runs[METALS].sum(axis=1) == 100),
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("options", [{}, {"model": "quadratic", "strategy": "i-optimal", "center_points": 2}])
def test_designs_keep_to_them_and_estimate_what_can_be(case, options):
    factors, constraints, allowed = CASES[case]
    options = {} if case == "categories" else options
    design = labtrio.design(factors, constraints=constraints, **options)
    assert allowed(design.table).all()
    assert not design.inestimable
    assert (design.table[list(factors)].nunique() > 1).all()


def test_a_design_goes_right_up_to_a_forbidden_region():
    table = labtrio.design(SOLVENTS, constraints=[HOT], model="interactions", runs=12).table
    assert table.groupby("solvent").temp.max().to_dict() == {"DMF": 115, "NMP": 115, "water": 150}


@pytest.mark.parametrize("case", CASES)
def test_every_batch_and_the_recommendation_keep_to_them(case, tmp_path):
    factors, constraints, allowed = CASES[case]
    spec = {"budget": 24, "factors": factors, "responses": {"y": {"goal": "maximize"}}}
    campaign = labtrio.Campaign.create(spec | {"constraints": constraints}, tmp_path, seed=1)
    rng = np.random.default_rng(0)
    while len(sheet := campaign.ask()):
        assert allowed(sheet).all()
        # The best settings are forbidden ones: the first level of each category, and much of everything.
        y = sum(
            sheet[name].eq(each["levels"][0]) if "levels" in each else (sheet[name] / each["high"]) ** 0.5
            for name, each in factors.items()
        )
        campaign.tell(sheet.assign(y=y + rng.normal(0, 0.02, len(sheet))))
    best = campaign.recommendation().settings
    assert allowed(pd.DataFrame([best])).all()
    if case == "forbid":
        assert (best["solvent"], best["temp"]) == ("DMF", 115)
    assert not [each for each in campaign.record.state.findings if each.severity == "blocker"]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([{"forbid": {"solvent": "DMSO"}}], "constraints.0.forbid: solvent: no level 'DMSO'"),
        ([{"forbid": {"tmp": {"min": 1}}}], "did you mean 'temp'"),
        ([{"forbid": {"temp": [100, 120]}}], "temp is a range"),
        ([{"forbid": {"solvent": {"min": 1}}}], "is a category"),
        ([{"forbid": {"temp": {"above": 1}}}], "constraints.0.forbid.temp: no key 'above'"),
        ([{"forbids": {"temp": 1}}], "did you mean 'forbid'"),
        ([{"of": METALS}], "constraints.0.at_most is missing"),
        ([TWO | {"max": 3}], "max does not go with"),
        ([{"of": ["ni", "solvent"], "at_most": 1}], "is a category"),
        ([{"of": ["temp", "co"], "at_most": 1}], "temp and co cannot be 0"),
        ([TWO, {"forbid": {"temp": {"max": 150}}}], "meets 'never temp <= 150';"),
        ([HOT, WHOLE, TWO], "meets 'ni . fe . co . mn = 100' together with 'at most 2 of [^']*';"),
    ],
)
def test_a_mistake_or_a_contradiction_is_named_at_once(constraints, message, tmp_path):
    factors = SOLVENTS | {name: {"low": int(name == "co"), "high": 40} for name in METALS}
    spec = {"budget": 8, "factors": factors, "responses": {"y": {"goal": "maximize"}}}
    with pytest.raises(labtrio.LabtrioError, match=message):
        labtrio.Campaign.create(spec | {"constraints": constraints}, tmp_path)


def test_a_new_kind_needs_only_its_names_its_excess_and_its_words():
    class Dose(BaseConstraint):
        names = property(lambda self: ("power", "time"))

        def excess(self, runs):
            return np.maximum(runs["power"] * runs["time"] - 20, 0)

        def __str__(self):
            return "power x time <= 20"

    space = Space(dict.fromkeys(["power", "time"], Factor(low=1, high=10, step=0.5)), [Dose()])
    rng = np.random.default_rng(0)
    runs = space.decode(space.repair(rng.random((200, 2)), rng))
    assert (runs.power * runs.time).max() == 20
