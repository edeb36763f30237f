"""No single number decides: wild readings are discounted and queried, and true lone hits are still found."""

import numpy as np
import pandas as pd
import pytest

import labtrio

pytestmark = pytest.mark.filterwarnings("ignore:Please check")

CUBE = {name: {"low": 0, "high": 10} for name in "abc"}
LIGANDS = {"ligand": {"levels": list("ABCDEFGH")}}
YIELDS = dict(zip("ABCDEFGH", [2, 5, 3, 8, 71, 4, 6, 1], strict=True))


def hill(settings):
    return 12 - ((settings["a"] - 6) ** 2 + (settings["b"] - 4) ** 2 + (settings["c"] - 5) ** 2) / 10


def earlier_runs(rng):
    """A factorial and then eight runs near the top of the hill, with a noise SD of 1."""
    corners = np.array(np.meshgrid(*[[3.0, 7.0]] * 3)).reshape(3, -1).T
    table = pd.DataFrame(
        np.vstack([corners, rng.normal([6, 4, 5], 1.1, (8, 3)).round(1)]), columns=list("abc")
    )
    return table.assign(block=[1] * 8 + [2] * 8, y=hill(table) + rng.normal(size=16))


def recommended(table, **more):
    observations = [
        {"settings": {name: row[name] for name in CUBE}, "values": {"y": row["y"]}, "block": row["block"]}
        for row in table.to_dict("records")
    ]
    study = {"factors": CUBE, "responses": {"y": {"goal": "maximize"}}, "observations": observations}
    return labtrio.load_skill("recommend").execute(study | more).best


def test_a_result_ten_times_too_small_is_queried_and_held_out(bench, shared):
    history = str(shared / "faults" / "gloss.csv")
    campaign = bench.start(factors=CUBE, responses={"gloss": {"goal": "maximize"}}, history=history)
    best = campaign.recommendation()
    assert best.runs == 15 and 83 < best.predicted["gloss"].low < best.predicted["gloss"].high < 88
    assert "gloss is 8.31" in campaign.status().to_check[0]


def test_one_high_reading_does_not_carry_the_answer_away(bench, shared):
    best = bench.start(factors=CUBE, history=str(shared / "faults" / "high.csv")).recommendation()
    assert hill(best.settings) > 11.7 and best.predicted["y"].value == pytest.approx(12, abs=1)


@pytest.mark.parametrize("error", [-100, -10, 10, 100, 1e6])
def test_a_wild_reading_changes_little(error):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        table = earlier_runs(rng)
        table.loc[rng.integers(8, 16), "y"] += error
        best = recommended(table)
        assert hill(best.settings) > 10.5 and best.predicted["y"].value == pytest.approx(12, abs=2.5)


def test_a_reading_that_must_be_believed_is_not_extrapolated_from():
    for seed in range(6):
        table = earlier_runs(np.random.default_rng(seed))
        table.loc[9, "y"] += 8
        runs = [
            {
                "settings": row[list("abc")].to_dict(),
                "values": {"y": row.y},
                "block": row.block,
                "vouched": True,
            }
            for _, row in table.iterrows()
        ]
        assert recommended(table, observations=runs).predicted["y"].value < table.y.max() + np.ptp(table.y)


def test_a_lone_hit_is_recommended_as_unconfirmed_until_a_person_checks_it(bench):
    campaign = bench.start(factors=LIGANDS, budget=8)
    [sheet] = bench.drive(campaign, lambda sheet: sheet.assign(y=sheet.ligand.map(YIELDS)))
    best = campaign.recommendation()
    assert best.settings == {"ligand": "E"} and best.unconfirmed
    assert best.predicted["y"].low < 8 < 71 <= best.predicted["y"].high
    assert "unconfirmed" in campaign.status().page().markdown()
    assert "unconfirmed" in campaign.report().with_suffix(".md").read_text(encoding="utf-8")[:300]
    campaign.correct(int(sheet.run[sheet.ligand == "E"].iloc[0]), {}, "the trace is clean")
    best = campaign.recommendation()
    assert best.settings == {"ligand": "E"} and not best.unconfirmed and best.predicted["y"].value > 60


@pytest.mark.parametrize(("again", "winner"), [(69, "E"), (3, "D")])
def test_a_lone_hit_is_repeated_and_the_repeat_settles_it(bench, again, winner):
    campaign = bench.start(factors=LIGANDS, budget=16)
    first = campaign.ask()
    campaign.tell(first.assign(y=first.ligand.map(YIELDS)))
    second = campaign.ask()
    assert "E" in set(second.ligand)
    campaign.tell(second.assign(y=second.ligand.map(YIELDS | {"E": again}) + bench.rng.normal(0, 0.3, 8)))
    best = campaign.recommendation()
    assert best.settings == {"ligand": winner} and not best.unconfirmed


def test_a_lone_hit_among_numeric_settings_is_found(bench):
    campaign = bench.start(factors={"ph": {"low": 2, "high": 12}}, budget=8)
    sheet = campaign.ask()
    campaign.tell(sheet.assign(y=[2, 5, 3, 8, 71, 4, 6, 1]))
    best = campaign.recommendation()
    assert best.settings["ph"] == sheet.ph[4] and best.unconfirmed


def test_only_the_wild_one_of_a_runs_readings_is_held_out(bench):
    campaign = bench.start(budget=8)
    sheet = campaign.ask()
    rows = pd.concat([bench.measure(sheet).assign(reading=number) for number in (1, 2, 3)], ignore_index=True)
    rows.loc[9, "y"] *= 10
    [query] = campaign.tell(rows).queries
    assert query.startswith("run 2, reading 2") and campaign.recommendation().runs == 8


def test_a_batch_in_the_wrong_unit_is_held_out(bench):
    campaign = bench.start()
    campaign.tell(bench.measure(campaign.ask()))
    campaign.tell(bench.measure(campaign.ask()))
    last = bench.measure(campaign.ask())
    assert len(campaign.tell(last.assign(y=1000 * last.y)).queries) == 8
    assert campaign.recommendation().predicted["y"].value == pytest.approx(10, abs=0.5)


def test_clean_runs_are_seldom_queried():
    queried = 0
    for seed in range(20):
        table = earlier_runs(np.random.default_rng(seed))
        rows = list(enumerate(table.to_dict("records"), start=1))
        inputs = {
            "readings": [{"run": run, "values": {"y": row["y"]}} for run, row in rows],
            "runs": [
                {"run": run, "block": row["block"], "settings": {k: row[k] for k in CUBE}}
                for run, row in rows
            ],
        }
        queried += bool(labtrio.load_skill("vet").execute(inputs).advice)
    assert queried <= 1
