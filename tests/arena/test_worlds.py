import hashlib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from labtrio import Episode, LabtrioError
from labtrio.experiments.arena.truth import Truth
from labtrio.experiments.arena.worlds import load_world, world_names
from labtrio.simulators.worlds import generated
from labtrio.simulators.worlds.process import Process

WORLDS = [load_world(str(number)) for number in range(600)]


def planted(world):
    names, process = world.space.names, world.process
    answers = {(name,): [curve.shape] for name, curve in zip(names, process.curves, strict=True)}
    if pair := process.interaction:
        both = tuple(names[i] for i in sorted([pair.first, pair.second]))
        answers[both] = ["interacts" if pair.size > 0 else "offsets"]
    return answers


def test_the_truth_read_from_a_world_is_what_was_planted_in_it():
    for world in WORLDS[:90]:
        assert Truth(world).answers == planted(world)


def test_the_best_setting_is_not_beaten_along_any_factor():
    for world in WORLDS[:30]:
        truth = Truth(world)
        for column, categories in enumerate(world.space.categories):
            points = np.tile(truth.best, (categories or 401, 1))
            points[:, column] = np.arange(categories) if categories else np.linspace(0, 1, 401)
            gain = world.truth(points).max() - world.truth(truth.best[None])[0]
            assert gain < 0.1 * world.noise_sd


def test_worlds_mix_every_feature_and_all_have_drift_and_days():
    seen = Counter(feature for world in WORLDS for feature in world.features)
    wanted = "nothing matters,interaction,peak,cliff,lots,edge wells,repeated readings,lost runs,history"
    assert set(seen) == set(wanted.split(",")) and min(seen.values()) > 30
    assert all(abs(world.traps.drift) >= 1 and world.traps.day_sd >= 1 for world in WORLDS)
    assert [world.level for world in WORLDS[:4]] == ["easy", "standard", "hard", "easy"]


def test_readings_are_physically_possible():
    for world in WORLDS[:200]:
        values = world.truth(world.space.sample(200, np.random.default_rng(0)))
        is_share = world.spec.responses[world.spec.primary].unit == "%"
        assert values.min() > 10 * world.noise_sd and (not is_share or values.max() < 90)


def test_the_brief_is_the_same_whatever_the_process_and_traps(monkeypatch):
    def told(number):
        world = generated.GeneratedWorld("practice", number)
        history = None if world.history is None else world.history.drop(columns=world.spec.primary).to_csv()
        return world.spec, history, world.positions, world.observed, world.level

    before = [told(number) for number in range(30)]
    monkeypatch.setattr(generated, "draw_process", lambda factors, *_: Process([Flat] * len(factors)))
    monkeypatch.setattr(generated.Traps, "draw", lambda *_: generated.Traps(0, 0, 0))
    assert [told(number) for number in range(30)] == before


class Flat:
    shape, cliff, heights = "none", False, np.zeros(1)
    at = staticmethod(np.zeros_like)


def test_neither_a_factors_place_nor_a_belief_about_it_says_what_it_does():
    rows = [
        {"first": column == 0, "shape": curve.shape, "belief": beliefs.get(name, "no belief")}
        for world in WORLDS
        for beliefs in [{each.factor: each.shape for each in world.spec.hypotheses}]
        for column, (name, curve) in enumerate(zip(world.space.names, world.process.curves, strict=True))
    ]
    table = pd.DataFrame(rows)
    for clue in ("first", "belief"):
        assert chi2_contingency(pd.crosstab(table[clue], table["shape"])).pvalue > 0.01
    believed = table[table.belief != "no belief"]
    assert 0.1 < (believed.belief == believed["shape"]).mean() < 0.35


def test_a_history_tempts_and_is_confounded():
    for world in [each for each in WORLDS if each.history is not None][:40]:
        [belief], history = world.spec.hypotheses, world.history
        first, last = history.groupby("block")[world.spec.primary].mean()
        assert (last - first) * (1 if belief.shape == "rises" else -1) > 2.5 * world.noise_sd
        assert history.groupby("block")[belief.factor].nunique().tolist() == [1, 1]


def test_the_test_suite_is_apart_from_practice_and_never_changes():
    names, digest = world_names("test"), hashlib.sha256()
    assert names == [f"test1-{number}" for number in range(100)]
    assert not {load_world(name).spec.model_dump_json() for name in names} & {
        world.spec.model_dump_json() for world in WORLDS
    }
    for name in names:
        episode = Episode(name, seed=0)
        factors = episode.brief.factors
        ends = {
            key: each.get("levels", [each.get("low"), each.get("high")])[:2] for key, each in factors.items()
        }
        results = episode.run(ends)[[*factors, episode.brief.response]]
        history = episode.brief.history
        digest.update(
            (results.to_csv() + ("" if history is None else history.to_csv())).replace("\r", "").encode()
        )
    assert digest.hexdigest()[:16] == "d5bf1af938fb8e42"


@pytest.mark.parametrize(
    "world", [-1, 1.5, True, None, "coting", "test1-100", "test9-0", "no.py:Lab", "no.toml"]
)
def test_a_world_that_does_not_exist_is_refused(world):
    with pytest.raises(LabtrioError):
        Episode(world)


def test_lists_of_worlds():
    assert world_names("0..2, 2,pcr,test1-3..4") == ["0", "1", "2", "pcr", "test1-3", "test1-4"]
    assert world_names(range(2)) == ["0", "1"] and world_names(7) == ["7"]
    for bad in ("5..2", "0..99999999999", "", []):
        with pytest.raises(LabtrioError):
            world_names(bad)


def test_a_users_lab_with_no_truth_method_is_scored_by_its_mean_over_days(bakery, plan):
    episode = Episode(bakery)
    episode.run(plan(episode.brief, 12).sort_values("salt"))
    shapes = {"oven": "dips", "salt": "none", "tin": "rises"}
    claims = [{"factor": name, "shape": shape} for name, shape in shapes.items()]
    score = episode.submit({"oven": 205, "salt": 1, "tin": "a"}, claims)
    assert (score.right, score.wrong, score.missed, score.flaws) == (3, 0, 0, ["run_order"])
    assert score.regret < 0.03 and score.biases[0].bias == pytest.approx(3.3, rel=0.25)


def test_a_lab_whose_mean_cannot_be_found_is_asked_for_its_truth(bakery, tmp_path):
    file = tmp_path / "bakery.py"
    file.write_text(file.read_text().replace("density + drift", "density * (1 + 0.01 * sheet.index)"))
    with pytest.raises(LabtrioError, match="give it a method truth"):
        Episode(bakery)


def test_a_users_lab_may_take_its_factors_from_a_campaign_file(tmp_path):
    (tmp_path / "lab.py").write_text(
        "class Lab:\n"
        "    def run(self, sheet, batch): return sheet.assign(y=sheet.a - sheet.b)\n"
        "    def truth(self, settings): return settings.a - settings.b\n"
    )
    with pytest.raises(LabtrioError, match="does not say what can be set"):
        Episode(f"{tmp_path}/lab.py:Lab")
    (tmp_path / "c.toml").write_text(
        'lab = "lab.py:Lab"\nbudget = 8\nresponses.y.target = 2\n'
        "constraints = [{terms = {a = 1, b = 1}, max = 9}]\n"
        "factors = {a = {low = 0, high = 9}, b = {low = 0, high = 9}}"
    )
    for world in (f"{tmp_path}/lab.py:Lab", tmp_path / "c.toml"):
        episode = Episode(world)
        with pytest.raises(LabtrioError, match="a \\+ b <= 9"):
            episode.run([{"a": 5, "b": 5}])
        assert episode.run([{"a": 5, "b": 1}]).y.tolist() == [4]
        assert episode.submit({"a": 5, "b": 1}).regret == pytest.approx(2 / 11, abs=0.01)


def test_the_coating_lab_is_a_world_in_which_the_labs_belief_is_false(plan):
    episode = Episode("coating", seed=3)
    results = episode.run(plan(episode.brief, 8).sort_values("resin"))
    assert len(episode.brief.history) == 12 and results.run.nunique() == 8 < len(results)
    claims = [*episode.brief.beliefs, {"factor": "resin", "shape": "peaks", "between": [65, 75]}]
    score = episode.submit(results.iloc[0][list(episode.brief.factors)], claims)
    assert (score.right, score.wrong, score.flaws) == (1, 1, ["run_order"])
