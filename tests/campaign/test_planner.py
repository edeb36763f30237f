import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

import labtrio
from labtrio.domain.planner.kernel import PARTS, Derivatives, Features, Kernel
from labtrio.domain.space import Space
from labtrio.schema.factors import Factor
from labtrio.schema.messages import Event


def test_the_kernels_derivatives_match_finite_differences():
    rng = np.random.default_rng(0)
    space = Space(
        {"a": Factor(low=0, high=1), "b": Factor(levels=("x", "y", "z")), "c": Factor(low=0, high=1)}
    )
    at, logs = Features(space.sample(7, rng), space), rng.normal(size=len(PARTS) + 3)
    covariance, by, mean_by = Derivatives(at, 3)(Kernel(logs))
    assert covariance == pytest.approx(Kernel(logs).covariance(at, at))
    assert covariance.diagonal() == pytest.approx(Kernel(logs).variance(at))
    for index, nudge in enumerate(1e-5 * np.eye(len(logs))):
        up, down = Kernel(logs + nudge), Kernel(logs - nudge)
        assert by[index] == pytest.approx((up.covariance(at, at) - down.covariance(at, at)) / 2e-5, abs=1e-5)
        assert mean_by[index] == pytest.approx((up.mean(at) - down.mean(at)) / 2e-5, abs=1e-5)


def test_day_offsets_and_drift_are_not_taken_for_effects(bench):
    def measure(sheet):
        offset, slope = bench.rng.normal(0, [3, 1.5])
        return sheet.assign(y=bench.measure(sheet).y + offset + slope * np.linspace(-0.5, 0.5, len(sheet)))

    campaign = bench.start(budget=40)
    bench.drive(campaign, measure)
    assert bench.shortfall(campaign) < 0.05
    assert campaign.record.state.analysis.noise_sd["y"] < 0.25


def test_the_first_batch_is_orthogonal_and_inside_the_ranges(bench):
    sheet = bench.start(factors={name: {"low": 0, "high": 1} for name in "abcdef"}).ask().drop(columns="run")
    assert np.corrcoef(sheet.T) == pytest.approx(np.eye(6), abs=1e-9)
    assert sheet.min().min() > 0 and sheet.max().max() < 1


def test_a_hard_factor_is_set_twice_a_batch(bench):
    factors = bench.spec()["factors"] | {"b": {"low": 50, "high": 100, "step": 10, "hard_to_change": True}}
    campaign = bench.start(factors=factors)
    for sheet in bench.drive(campaign):
        assert (sheet.b.diff().fillna(0) != 0).sum() <= 1
    assert campaign.recommendation().settings["b"] == 70


def test_many_categories(bench):
    quality = dict(zip("ABCDEFGHIJKLMN", np.linspace(0, 4, 14)[bench.rng.permutation(14)], strict=True))
    campaign = bench.start(budget=40, factors=bench.spec()["factors"] | {"ligand": {"levels": list(quality)}})
    bench.drive(campaign, lambda sheet: sheet.assign(y=bench.measure(sheet).y + sheet.ligand.map(quality)))
    assert quality[campaign.recommendation().settings["ligand"]] > 3.5


def test_a_mixture_adds_up(bench):
    factors = {name: {"low": 0, "high": 100, "step": 1} for name in "pqr"}
    campaign = bench.start(factors=factors, constraints=[{"terms": dict.fromkeys("pqr", 1), "equals": 100}])
    sheets = bench.drive(campaign, lambda s: s.assign(y=-((s.p - 50) ** 2) - (s.q - 30) ** 2))
    assert (pd.concat(sheets)[list("pqr")].sum(axis=1) == 100).all()
    assert campaign.recommendation().settings == pytest.approx({"p": 50, "q": 30, "r": 20}, abs=2)


def test_the_answer_does_not_depend_on_names_or_units(bench):
    found = []
    for name, shift, scale in (("a", 0, 1), ("温度 (K)", 273, 1e6)):
        factors = {
            name: {"low": shift, "high": shift + 10, "step": 0.1},
            "b": {"low": 50, "high": 100, "step": 1},
        }
        campaign = bench.start(f"in {scale}", factors=factors)
        while len(sheet := campaign.ask()):
            campaign.tell(
                sheet.assign(
                    y=scale
                    * (bench.truth({"a": sheet[name] - shift, "b": sheet.b}) + 0.1 * np.sin(sheet.run**2))
                )
            )
        best = campaign.recommendation()
        found.append([best.settings[name] - shift, best.settings["b"], best.predicted["y"].low / scale])
    assert found[0] == pytest.approx(found[1], rel=1e-4)


def ranges(low, width, steps, log, hard):
    factor = {"low": low, "high": low + width, "hard_to_change": hard}
    return factor | ({"step": width / steps} if steps else {}) | ({"scale": "log"} if log and low > 0 else {})


FACTOR = st.one_of(
    st.builds(
        ranges,
        st.sampled_from([-5, 0, 0.001, 20]),
        st.sampled_from([0.01, 1, 3000]),
        st.sampled_from([0, 1, 2, 10]),
        st.booleans(),
        st.booleans(),
    ),
    st.builds(lambda count: {"levels": [f"level {index}" for index in range(count)]}, st.integers(2, 9)),
    st.just({"levels": [1, 2, 50]}),
)


@settings(
    max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(FACTOR, min_size=1, max_size=5),
    st.integers(1, 14),
    st.integers(1, 9),
    st.booleans(),
    st.booleans(),
)
def test_any_campaign_gives_feasible_runs_within_budget(
    tmp_path_factory, factors, budget, batch, limited, flat
):
    named = {f"x{index}": factor for index, factor in enumerate(factors)}
    numeric = {name: each for name, each in named.items() if "low" in each}
    most = sum(0.4 * each["low"] + 0.6 * each["high"] for each in numeric.values())
    constraints = [{"terms": dict.fromkeys(numeric, 1), "max": most}] if limited and numeric else []
    spec = {"budget": budget, "batch": batch, "factors": named, "responses": {"y": {"goal": "minimize"}}}
    campaign = labtrio.Campaign.create(spec | {"constraints": constraints}, tmp_path_factory.mktemp("any"))
    sheets = []
    while len(sheet := campaign.ask()):
        sheets.append(sheet)
        campaign.tell(sheet.assign(y=1.0 if flat else 5 + np.sin(sheet.run)))
    runs = pd.concat(sheets)
    assert len(runs) == budget and max(map(len, sheets)) <= batch and campaign.status().finished
    for name, factor in named.items():
        assert (
            runs[name].isin(factor["levels"]).all()
            if "levels" in factor
            else runs[name].between(factor["low"] - 1e-9, factor["high"] + 1e-9).all()
        )
        if "step" in factor:
            steps = (runs[name] - factor["low"]) / factor["step"]
            assert list(steps) == pytest.approx(list(steps.round()), abs=1e-6)
    assert not constraints or (runs[list(numeric)].sum(axis=1) <= most + 1e-6).all()
    events = TypeAdapter(list[Event])
    assert events.validate_json(events.dump_json(campaign.record.messages)) == campaign.record.messages


def test_an_interval_after_one_batch_does_not_run_away(tmp_path):
    campaign = labtrio.Campaign.create("pcr", tmp_path, seed=7)
    campaign.run()
    first = next(each.best for each in campaign.record.messages if each.kind == "analysis" and each.best)
    readings = [each.values["specific_yield"] for each in campaign.record.state.observations[:8]]
    predicted = first.predicted["specific_yield"]
    assert predicted.high - predicted.low < 10 * np.ptp(readings)
