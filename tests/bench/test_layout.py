"""Where runs, replicates and controls go."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio import LabtrioError
from labtrio.domain.bench.loads import laid_out
from labtrio.formats.wells import on_rim, well_of
from labtrio.schema.base import validated
from labtrio.schema.runs import Run
from labtrio.schema.spec import Spec

RANGE = {"low": 0, "high": 1}
BLOCK = [50, 51.2, 53.6, 57, 61.4, 64.8, 67, 68]
CONTROLS = {"NTC": {"kind": "no-template"}, "reference": {"kind": "positive", "wells": 2}}


def spec_of(runs, factors=None, **bench):
    factors = dict.fromkeys("abc", RANGE) | (factors or {})
    keys = {"budget": runs, "batch": runs, "factors": factors, "responses": {"y": {"goal": "maximize"}}}
    return validated(Spec, keys | {"bench": {"positions": 96} | bench})


def runs_of(count, seed=0, **columns):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((count, 3)).round(3), columns=list("abc")).assign(**columns)
    return [Run(run=number, block=1, settings=row) for number, row in enumerate(table.to_dict("records"), 1)]


def wells(loads, runs):
    settings = {run.run: run.settings for run in runs}
    rows = [
        {"plate": load.number, "well": place.position, "label": place.label, "control": place.control}
        | dict(zip(("row", "column"), well_of(place.position), strict=True))
        | {"rim": on_rim(well_of(place.position), load.size)}
        | settings.get(place.run, place.settings)
        for load in loads
        for place in load.places
    ]
    table = pd.DataFrame(rows)
    assert not table.duplicated(["plate", "well"]).any()
    return table


def worst_tie(table):
    """The largest correlation of a factor with the row, the column or the rim."""
    runs = table[table.control == ""]
    places = [name for name in ("row", "column", "rim") if runs[name].nunique() > 1]
    return runs[[*"abc", *places]].corr().loc[list("abc"), places].abs().max(axis=None)


@pytest.mark.parametrize(
    ("size", "count", "replicates", "most"),
    [(96, 8, 3, 0.06), (96, 24, 1, 0.06), (96, 30, 3, 0.03), (96, 91, 1, 0.03), (384, 120, 3, 0.02)],
)
def test_no_factor_goes_with_the_row_the_column_or_the_rim(size, count, replicates, most):
    spec, runs = spec_of(count, positions=size, replicates=replicates, controls=CONTROLS), runs_of(count)
    table = wells(laid_out(spec, runs, seed=3), runs)
    assert Counter(table.label) == {f"run {n + 1}": replicates for n in range(count)} | {
        "NTC": replicates,
        "reference": 2,
    }
    assert worst_tie(table) < most
    # Replicates share no line, but for one pair where there are only five columns to choose from.
    in_line = table.duplicated(["label", "row"]).sum() + table.duplicated(["label", "column"]).sum()
    assert in_line <= (table.column.nunique() <= 5)
    if replicates > 1:
        assert np.ptp(table[table.control == ""].groupby("label").rim.sum()) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "count", "replicates"), [(96, 8, 3), (96, 24, 1), (96, 30, 3), (384, 120, 3)]
)
def test_the_balance_in_the_manual(size, count, replicates):
    ours, shuffled = [], []
    for seed in range(20):
        spec, runs = (
            spec_of(count, positions=size, replicates=replicates, controls=CONTROLS),
            runs_of(count, seed),
        )
        table = wells(laid_out(spec, runs, seed), runs)
        places = table[["row", "column", "rim"]].sample(frac=1, random_state=seed).reset_index(drop=True)
        ours.append(worst_tie(table))
        shuffled.append(worst_tie(table.assign(**places)))
    print(f"\n| {size} | {count} | {replicates} | {np.mean(ours):.3f} | {np.mean(shuffled):.2f} |")
    assert np.mean(ours) < np.mean(shuffled) / 4


def test_the_rim_is_used_only_when_the_inner_wells_are_too_few():
    for count, uses_rim in ((60, False), (61, True)):
        runs = runs_of(count)
        assert wells(laid_out(spec_of(count), runs, seed=0), runs).rim.any() == uses_rim


def test_a_seed_gives_its_own_layout_every_time():
    spec, runs = spec_of(8, replicates=3), runs_of(8)
    assert laid_out(spec, runs, 1) == laid_out(spec, runs, 1) != laid_out(spec, runs, 2)


def test_a_gradient_block_has_each_level_in_its_own_row():
    gradient = {"factor": "t", "along": "rows"}
    spec = spec_of(16, {"t": {"levels": BLOCK}}, replicates=3, gradient=gradient, controls=CONTROLS)
    runs = runs_of(16, t=BLOCK * 2)
    [load] = laid_out(spec, runs, seed=0)
    table = wells([load], runs)
    assert [BLOCK[row - 1] for row in table.row] == list(table.t)
    assert load.zones == {"t": dict(zip("ABCDEFGH", BLOCK, strict=True))}


def test_a_crowded_row_spills_onto_a_second_plate_and_one_setting_needs_no_gradient():
    spec = spec_of(8, {"t": {"levels": BLOCK}}, replicates=3, gradient={"factor": "t", "along": "rows"})
    runs = runs_of(8, t=[57] * 6 + [61.4] * 2)
    table = wells(laid_out(spec, runs, seed=0), runs)
    assert table.plate.nunique() == 2 and [BLOCK[row - 1] for row in table.row] == list(table.t)
    assert table.groupby("label").plate.nunique().max() == 1
    [whole] = laid_out(spec, runs_of(8, t=57), seed=0)
    assert set(whole.zones["t"].values()) == {57} and len(whole.zones["t"]) == 6


def test_zones_that_are_set_one_by_one_rise_across_the_plate():
    gradient = {"factor": "t", "along": "columns", "zones": 6}
    spec = spec_of(10, {"t": {"low": 50, "high": 68, "per_batch": 4}}, replicates=4, gradient=gradient)
    runs = runs_of(10, t=[66, 52, 60, 60, 60, 60, 60, 55, 55, 66])
    table = wells(laid_out(spec, runs, seed=0), runs)
    by_zone = table.groupby((table.column - 1) // 2).t
    assert table.plate.nunique() == 1 and by_zone.nunique().max() == 1
    assert by_zone.first().is_monotonic_increasing


@pytest.mark.parametrize(("size", "channels", "count"), [(96, 8, 9), (96, 8, 28), (96, 12, 18), (384, 8, 40)])
def test_a_multichannel_pipette_can_fill_the_plate_from_its_strips(size, channels, count):
    spec, runs = (
        spec_of(count, positions=size, replicates=3, channels=channels, controls=CONTROLS),
        runs_of(count),
    )
    [load] = laid_out(spec, runs, seed=0)
    holds = {place.position: place.label for place in load.places}
    pitch = (size // 96) ** 0.5
    for passes in load.strips:
        assert len({tuple(holds.get(well) for well in tips) for tips in passes}) == 1
        for tips in passes:
            steps = np.diff([well_of(well) for well in tips], axis=0)
            along, across = steps.T if channels == 8 else steps.T[::-1]
            assert len(tips) <= channels and set(along) in ({pitch}, {-pitch}) and not across.any()
    assert holds.keys() <= {well for passes in load.strips for tips in passes for well in tips}
    assert worst_tie(wells([load], runs)) < 0.1


def test_an_oven_load_has_one_temperature_and_no_more_than_it_holds():
    shelves = ["top", "middle", "bottom"]
    spec = spec_of(8, {"t": {"low": 60, "high": 120, "per_batch": 2}}, positions=shelves, shared=["t"])
    runs = runs_of(8, t=[80, 100, 80, 80, 100, 80, 80, 100])
    loads = laid_out(spec, runs, seed=0)
    assert [(load.shared["t"], len(load.runs)) for load in loads] == [(80, 3), (80, 2), (100, 3)]
    for load in loads:
        assert {runs[run - 1].settings["t"] for run in load.runs} == {load.shared["t"]}
        assert len({place.position for place in load.places} & set(shelves)) == len(load.runs)


def test_controls_take_the_programme_of_their_plate(assay):
    factors = assay.spec()["factors"] | {"heat": {"low": 20, "high": 40, "step": 1, "per_batch": True}}
    campaign = assay.start({"controls": CONTROLS}, factors=factors)
    [heat] = campaign.work_order().runs.heat.unique()
    [load] = campaign.record.state.loads
    assert {place.settings["heat"] for place in load.places if place.control} == {heat}
    assert f"Set heat {heat} for all of it." in (campaign.directory / "batch-01.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("bench", "message"),
    [
        ({"replicates": 12, "controls": CONTROLS}, "hold 6 runs .* too few for batch = 8"),
        ({"positions": ["a", "b"], "replicates": 1}, "has 2 places, and needs at least batch = 8"),
        ({"positions": ["top"] * 24}, "name each once"),
        ({"shared": ["ph"]}, "each run would need a load of its own"),
        ({"shared": ["pH "]}, "did you mean 'ph'"),
        ({"gradient": {"factor": "ph", "along": "rows", "zones": 4}}, "per_batch = 4 or less"),
        ({"gradient": {"factor": "ph", "along": "columns", "zones": 5}}, "do not make 5 equal zones"),
        (
            {"gradient": {"factor": "ph", "along": "columns"}, "channels": 8},
            "tips have to span the 12 columns",
        ),
        ({"channels": 16}, "span the 8 rows"),
        ({"controls": {"s": {"kind": "standard", "quantities": [1, 10]}}}, "three or more"),
        ({"controls": {"p": {"kind": "positive", "settings": {"ph": "low"}}}}, "should be a number"),
        ({"readings": {"rate": {"scale": "quantity"}}}, "needs a control of kind 'standard'"),
        (
            {"amount": 20, "unit": "ul", "reagents": {"dna": 2}, "controls": CONTROLS},
            "which reagent it replaces",
        ),
    ],
)
def test_a_bench_that_cannot_be_is_refused_with_its_key(assay, bench, message):
    with pytest.raises(LabtrioError, match=message):
        assay.start(bench)


def test_an_edit_moves_no_well_unless_asked(assay):
    campaign = assay.start()
    first = campaign.work_order()
    campaign.amend({"bench": {"positions": 96, "replicates": 2}}, "fewer wells")
    kept = campaign.work_order()
    assert kept.sheet == first.sheet and kept.wells.equals(first.wells) and "--relayout" in kept.cautions[0]
    anew = labtrio.Campaign.open(campaign.directory).work_order(relayout=True)
    assert (len(anew.wells), anew.plates) == (16, [2]) and "earlier sheet" in anew.cautions[0]
    assert anew.sheet.endswith("batch-01-v2.csv") and len(pd.read_csv(first.sheet)) == 24


def test_replicates_and_controls_gather_round_a_plans_own_wells(assay):
    campaign = assay.start({"replicates": 2, "controls": CONTROLS}, batch=4)
    plan = pd.DataFrame({"well": ["A01", "C3", "A3", "C1"], "ph": [6, 8, 8, 6], "salt": [50, 50, 200, 200]})
    table = campaign.work_order(plan=plan).wells
    assert list(table.position[table.run.notna() & (table.reading == 1)]) == ["A1", "C3", "A3", "C1"]
    assert table.position.is_unique and len(table) == 12
    receipt = assay.tell(campaign, assay.grid(assay.rates(table, NTC=0, reference=9)))
    assert receipt.recorded == [1, 2, 3, 4]


def test_a_campaign_on_a_fixed_gradient_keeps_each_batch_on_one_plate(tmp_path):
    spec = {
        "budget": 72,
        "batch": 24,
        "factors": {"anneal": {"levels": list(range(52, 68, 2))}, "mg": {"low": 1, "high": 4, "step": 0.25}},
        "responses": {"cq": {"goal": "minimize"}},
        "bench": {
            "positions": 96,
            "replicates": 3,
            "gradient": {"factor": "anneal", "along": "rows"},
            "controls": {"reference": {"kind": "positive"}},
        },
    }
    campaign, rng = labtrio.Campaign.create(spec, tmp_path), np.random.default_rng(0)
    while len(sheet := campaign.ask()):
        campaign.work_order()
        runs = sheet[["run", "anneal", "mg"]]
        cq = 20 + (runs.anneal - 58) ** 2 / 20 + (runs.mg - 2.5) ** 2
        campaign.tell(runs.assign(cq=cq + rng.normal(0, 0.1, len(runs))))
    layouts = [each for each in campaign.record.messages if each.kind == "layout"]
    assert [len(each.loads) for each in layouts] == [1, 1, 1]
    assert campaign.recommendation().settings["anneal"] == 58
