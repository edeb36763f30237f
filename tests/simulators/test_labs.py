"""What both labs promise: repeatable records, a true `truth`, nuisance, lab time and clear refusals."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from labtrio.formats.toml_file import read_toml
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import Batch, stream
from labtrio.schema.spec import Spec
from labtrio.simulators.floor import Load, Station, Step, schedule
from labtrio.simulators.inputs import Dial
from labtrio.simulators.nuisance import Nuisance
from labtrio.simulators.registry import BUILT_IN, CAMPAIGNS, is_builtin, load_lab

both = pytest.mark.parametrize("name", BUILT_IN)


def lab(name):
    return load_lab(name, CAMPAIGNS)


def campaign(name):
    return read_toml(CAMPAIGNS / f"{name}.toml", Spec)


def random_sheet(name, runs):
    rng = stream(5, name)
    columns = {
        key: rng.choice(factor.levels, runs) if factor.levels else rng.uniform(*factor.bounds, runs)
        for key, factor in campaign(name).factors.items()
    }
    return pd.DataFrame({"run": np.arange(runs) + 101, **columns})


@both
def test_a_batch_depends_only_on_its_seed_and_number(name):
    used, sheet = lab(name), random_sheet(name, 8)
    other = used.run(sheet, Batch(7, 1))
    first, second = used.run(sheet, Batch(7, 2)), lab(name).run(sheet, Batch(7, 2))
    assert first.readings.equals(second.readings)
    assert all(first.traces[key].equals(second.traces[key]) for key in first.traces)
    assert not first.readings[list(used.observed)].equals(other.readings[list(used.observed)])
    assert set(first.readings) == {
        *("run", "reading", "status", "note", "operator", "lot", "position"),
        *used.observed,
    }


@both
def test_a_lost_run_has_one_empty_row(name):
    result = lab(name).run(random_sheet(name, 600), Batch(1, 1))
    lost = result.readings.query("status == 'lost'")
    assert 0 < len(lost) == lost.run.nunique() < 30
    assert lost[campaign(name).primary].isna().all()
    assert result.readings.query("status == 'ok'").groupby("run").size().tolist() == [3] * (600 - len(lost))
    assert not any(trace.run.isin(lost.run).any() for trace in result.traces.values())


@both
def test_truth_is_the_mean_of_valid_readings(name):
    sheet, response = random_sheet(name, 24), campaign(name).primary
    days = pd.concat(lab(name).run(sheet, Batch(day, 1 + day % 6)).readings for day in range(300))
    valid = days[~days.note.str.contains("failed")]
    truth = lab(name).truth(sheet.set_index("run"))
    for column in truth:
        means, counts = valid.groupby("run")[column].mean(), valid.groupby("run")[column].count()
        gaps = (means - truth[column])[counts > 800].abs()
        assert gaps.max() < (0.025 if column == response else 0.06) * truth[column].max()
        assert gaps.mean() < 0.008 * truth[column].max()


@both
def test_the_extremes_of_every_dial_give_finite_readings(name):
    rng, dials = stream(2), {key: each for key, each in lab(name).inputs.items() if isinstance(each, Dial)}
    sheet = pd.DataFrame({key: rng.choice([d.low, d.default, d.high], 400) for key, d in dials.items()})
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        readings = lab(name).run(sheet.assign(run=range(400)), Batch(1, 1)).readings.query("status == 'ok'")
        truth = lab(name).truth(sheet)
    for table in (readings, truth):
        assert (table[truth.columns.drop("cq", errors="ignore")].to_numpy() >= 0).all()


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("coating", {"cure_tmp": 80}, "did you mean 'cure_temp'.*additive"),
        ("pcr", {"colour": 1}, "no input 'colour'; choose from anneal_temp, mg"),
        ("coating", {"resin": 120}, "resin = 120; it takes 1 to 99"),
        ("coating", {"catalyst": "tin"}, "'tin'; it takes 'none' or 'DMP-30'"),
        ("pcr", {"mg": "lots"}, "mg = 'lots'"),
        ("pcr", {"mg": None}, "mg = None"),
    ],
)
def test_what_cannot_be_set_is_refused(name, columns, message):
    with pytest.raises(LabtrioError, match=message):
        lab(name).run(pd.DataFrame({"run": [1], **columns}), Batch(1, 1))


def test_each_nuisance_has_its_stated_size_and_lifetime():
    def gains(**size):
        nuisance = Nuisance(**dict.fromkeys(["day", "lot", "operator", "drift", "lost"], 0.0) | size)
        return np.array([[nuisance.gain(Batch(seed, n), 5) for n in (1, 2, 3)] for seed in range(400)])

    day, lot, operator, drift = gains(day=0.1), gains(lot=0.1), gains(operator=0.1), gains(drift=0.1)
    assert [day.std(), lot.std(), (drift[..., -1] - drift[..., 0]).std()] == approx([0.1] * 3, rel=0.1)
    assert (day[:, 0] != day[:, 1]).all()
    assert (lot[:, 0] == lot[:, 1]).all() and (lot[:, 1] != lot[:, 2]).all()
    assert (operator[:, 0] == operator[:, 2]).all() and (operator[:, 0] != operator[:, 1]).all()
    assert operator[:, :2].mean(axis=1) == approx(1)
    assert drift.mean(axis=2) == approx(1)


def test_jobs_queue_for_equipment():
    stations = {"bench": Station(1, hourly=60), "oven": Station(1, hourly=6)}
    load = Load(2, (Step("bench", 30),), (Step("oven", 120),), (Step(None, 60),))
    # The bench is busy for 2 h. Ovens: 1 h to 3 h, then 3 h to 5 h with one oven, or 2 h to 4 h with two.
    assert schedule(stations, [load, load]) == (6, 144)
    assert schedule(stations | {"oven": Station(2, hourly=6)}, [load, load]) == (5, 144)


@pytest.mark.parametrize(("name", "factor"), [("coating", "cure_temp"), ("pcr", "anneal_temp")])
def test_more_temperatures_need_more_loads(name, factor):
    same, varied = (
        lab(name).run(pd.DataFrame({"run": range(8), factor: values}), Batch(1, 1))
        for values in (60, np.arange(56, 64))
    )
    assert 0 < same.cost < varied.cost


def test_one_panel_takes_the_sum_of_its_steps():
    minutes = 45 + 15 + 120 + 16 * 60 + 12 + 24 * 60 + 9
    assert lab("coating").run(pd.DataFrame({"run": [1]}), Batch(1, 1)).hours == approx(minutes / 60, abs=0.01)


def test_a_users_lab_loads_from_a_file(tmp_path):
    source = "from __future__ import annotations\nimport dataclasses\n@dataclasses.dataclass\nclass Lab:\n"
    (tmp_path / "random.py").write_text(source + "  k: int = 2\n  def run(self, s, b): return s * self.k\n")
    assert load_lab("random.py:Lab", tmp_path).run(21, None) == 42
    assert is_builtin("pcr") and not is_builtin("random.py:Lab")


def test_an_installed_lab_loads_by_its_entry_point(tmp_path, monkeypatch):
    (info := tmp_path / "kilns-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: kilns\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[labtrio.labs]\nkiln = kilns:Kiln\n")
    (tmp_path / "kilns.py").write_text("class Kiln:\n  def run(self, sheet, batch): return 'fired'\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert load_lab("kiln", tmp_path).run(None, None) == "fired"


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("coatng", "", "did you mean 'coating'"),
        ("gone.py:Lab", "", "gone.py does not exist"),
        ("mine.py", "", "as in 'mine.py:Lab'"),
        ("mine.py:Lab", "class Labb: ...", "no class 'Lab'; did you mean 'Labb'"),
        ("mine.py:Lab", "class Lab: ...", "has no method run"),
        ("mine.py:Lab", "class Lab(:", "SyntaxError.*line 1"),
        ("mine.py:Lab", "class Lab:\n  def __init__(self, x): ...", "could not start: TypeError"),
    ],
)
def test_a_lab_that_cannot_load_gets_one_line(tmp_path, name, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(LabtrioError, match=message) as caught:
        load_lab(name, tmp_path)
    assert "\n" not in str(caught.value)
