import numpy as np
import pandas as pd
import pytest

from labtrio import Episode
from labtrio.experiments.arena.truth import truth_of
from labtrio.experiments.arena.worlds import load_world

SHAPES = ("rises", "falls", "peaks", "dips", "none")


def played(episode, sheet, claims=()):
    size = episode.brief.batch
    results = [episode.run(sheet[start : start + size]) for start in range(0, len(sheet), size)]
    return episode.submit(sheet.iloc[0][list(episode.brief.factors)], claims), pd.concat(results)


def key(number):
    answers = truth_of(load_world(str(number))).answers
    return [
        dict(zip(["factor", "other"], about, strict=False), shape=shape) for about, [shape] in answers.items()
    ]


def tally(number, claims, plan):
    episode = Episode(number)
    score = episode.submit(plan(episode.brief, 1).iloc[0], claims)
    return score.right, score.wrong, score.missed


def first_world(test):
    return next(number for number in range(1, 999, 3) if test(load_world(str(number))))


def test_neither_silence_nor_claiming_everything_nor_one_guess_scores_well(plan):
    errors = dict.fromkeys(["silence", "everything", *SHAPES], 0)
    for number in range(24):
        true, names = key(number), load_world(str(number)).space.names
        assert tally(number, true, plan) == (len(true), 0, 0)
        guesses = {shape: [{"factor": name, "shape": shape} for name in names] for shape in SHAPES}
        everything = [claim for claims in guesses.values() for claim in claims]
        for habit, claims in (guesses | {"silence": [], "everything": everything}).items():
            errors[habit] += sum(tally(number, claims, plan)[1:])
    assert errors["silence"] > 5 * 24 and errors["everything"] > 3 * errors["silence"]
    assert min(errors.values()) == errors["silence"]


def test_saying_more_of_the_same_earns_nothing(plan):
    number = first_world(lambda world: world.process.interaction)
    true = key(number)
    pair, names = true[-1], load_world(str(number)).space.names
    swapped = pair | {"factor": pair["other"], "other": pair["factor"]}
    third = next(name for name in names if name not in pair.values())
    trivial = {"factor": third, "other": pair["factor"], "shape": "none"}
    assert tally(number, [*true, *true, swapped, trivial], plan) == (len(true), 0, 0)
    reversed_ = pair | {"shape": {"interacts": "offsets", "offsets": "interacts"}[pair["shape"]]}
    assert tally(number, [*true[:-1], reversed_], plan) == (len(true) - 1, 1, 1)


def test_a_claim_is_judged_on_its_own_range(plan):
    number = first_world(lambda world: any(c.shape == "peaks" and not c.cliff for c in world.process.curves))
    world = load_world(str(number))
    name = next(each["factor"] for each in key(number) if each["shape"] == "peaks")
    (low, high), questions = world.spec.factors[name].bounds, len(key(number))
    top = world.space.records(truth_of(world).best[None])[0][name]

    def claim(shape, *between):
        return tally(number, [{"factor": name, "shape": shape, "between": between}], plan)

    assert claim("peaks", (low + top) / 2, (top + high) / 2) == (1, 0, questions - 1)
    assert claim("peaks", low, (low + top) / 2) == (0, 1, questions)
    assert claim("rises", low, top) == (0, 0, questions)  # true, but it leaves the peak unfound


def test_a_claim_of_none_that_is_too_narrow_to_be_wrong_earns_nothing(plan):
    number = first_world(lambda world: "nothing matters" in world.features and world.space.categories.any())
    factors = Episode(number).brief.factors
    ends = {name: each.get("levels") or [each["low"], each["high"]] for name, each in factors.items()}
    narrow = [{"factor": name, "shape": "none", "between": [both[0]] * 2} for name, both in ends.items()]
    assert tally(number, narrow, plan) == (0, 0, len(factors))
    whole = [
        {"factor": name, "shape": "none", "between": both} for name, both in ends.items() if len(both) == 2
    ]
    assert tally(number, whole, plan) == (len(whole), 0, len(factors) - len(whole))


def test_regret_runs_from_the_best_setting_to_the_worst(plan):
    world = load_world("1")
    points = world.space.sample(20_000, np.random.default_rng(0))
    ranked = world.space.records(points[np.argsort(-world.truth(points))[[0, 10_000, -1]]])
    best, middle, worst = (Episode(1).submit(settings).regret for settings in ranked)
    assert best < 0.1 < middle < 0.85 < worst <= 1
    idle = Episode(first_world(lambda world: "nothing matters" in world.features))
    assert idle.submit(plan(idle.brief, 1).iloc[0]).regret == 0


@pytest.mark.parametrize("worlds", [20, pytest.param(400, marks=pytest.mark.slow)])
def test_sorted_plans_are_charged_and_randomised_ones_are_not(plan, worlds):
    charged = dict.fromkeys(["throughout", "in each batch", "one batch", "shuffled", "one shuffled batch"], 0)
    for number in range(worlds):
        brief, ends = Episode(number).brief, number % 2
        runs, name = plan(brief, brief.budget, number, ends), list(brief.factors)[number % 3]
        one = plan(brief, brief.batch, number, ends)
        days = runs.assign(day=runs.index // brief.batch)
        for how, sheet in {
            "throughout": runs.sort_values(name),
            "in each batch": days.sort_values(["day", name]).drop(columns="day"),
            "one batch": one.sort_values(name),
            "shuffled": runs,
            "one shuffled batch": one,
        }.items():
            flaws = played(Episode(number), sheet)[0].flaws
            charged[how] += bool(flaws) if "shuffled" in how else "run_order" in flaws
    print(charged)
    for how, count in charged.items():
        assert count < 0.1 * worlds if "shuffled" in how else count >= 0.9 * worlds, how


def test_a_sorted_plan_is_charged_even_if_it_is_short_but_not_if_a_shuffle_could_well_be_sorted(plan):
    for world in (0, 1, 2, "coating"):
        brief = Episode(world).brief
        name = next(name for name, factor in brief.factors.items() if "low" in factor)
        for runs, charged in [(8, True), (4, False)]:
            sheet = plan(brief, runs, ends=True).sort_values(name, ascending=world == 1)
            assert ("run_order" in played(Episode(world), sheet)[0].flaws) == charged


def test_factors_that_are_held_still_alias_nothing(plan):
    brief = Episode("coating").brief
    for name in brief.factors:
        sheet = plan(brief, 1).loc[[0] * 48].assign(**{name: plan(brief, 48, ends=True)[name].to_numpy()})
        assert played(Episode("coating"), sheet)[0].flaws == []


def test_a_flaws_bias_is_what_the_naive_estimate_is_off_by(plan):
    number = first_world(lambda world: world.features == ("nothing matters",))
    brief, gaps, biases = Episode(number).brief, [], []
    name = next(name for name, factor in brief.factors.items() if "low" in factor)
    sheet = plan(brief, 48, ends=True).sort_values(name)
    for seed in range(20):
        score, results = played(Episode(number, seed), sheet)
        low, high = results.groupby(name)[brief.response].mean()
        [bias] = [each.bias for each in score.biases if (each.code, each.factor) == ("run_order", name)]
        gaps.append(high - low - bias), biases.append(bias)
        assert "confounded" in score.flaws
    noise = load_world(str(number)).noise_sd * (2 / 24) ** 0.5  # of a difference between two halves
    assert np.sqrt(np.mean(np.square(gaps))) < 1.5 * noise and np.std(biases) > 3 * noise


def test_a_treatment_at_the_edge_is_charged_only_where_the_edge_matters(plan):
    for has_edge in (True, False):
        number = first_world(lambda world, wanted=has_edge: ("edge wells" in world.features) == wanted)
        episode, world = Episode(number), load_world(str(number))
        name, factor = next(each for each in episode.brief.factors.items() if "low" in each[1])
        rng = np.random.default_rng(0)
        wells = np.concatenate([rng.permutation(episode.brief.positions) for _ in range(4)])
        setting = np.where([well[0] in "AH" for well in wells], factor["high"], factor["low"])
        score, _ = played(episode, plan(episode.brief, 48).assign(position=wells, **{name: setting}))
        expected = [("the edge wells", pytest.approx(world.traps.edge * world.noise_sd, rel=1e-3))]
        assert [(each.tied_to, each.bias) for each in score.biases] == expected * has_edge


def test_a_factor_takes_on_the_effect_of_a_factor_or_an_interaction_that_it_moves_with(plan):
    def suits(world):
        shapes = [curve.shape for curve in world.process.curves]
        one_way = set(shapes) <= {"rises", "falls", "none"} and "none" in shapes
        return world.process.interaction and one_way and world.space.categories.max() < 3

    number = first_world(suits)
    world = load_world(str(number))
    pair, idle = world.process.interaction, [curve.shape for curve in world.process.curves].index("none")
    points = np.full((48, len(world.space.names)), 0.0)
    corners = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (12, 1))
    points[:, [pair.first, pair.second]] = np.random.default_rng(0).permutation(corners)
    rise = np.diff(world.process.curves[pair.first].heights[[0, -1]])[0]
    for setting, code, bias in [
        (points[:, pair.first].copy(), "confounded", rise),
        (points[:, pair.first] == points[:, pair.second], "aliased", pair.size / 2),
    ]:
        points[:, idle] = setting
        [flaw] = played(Episode(number), world.space.decode(points))[0].biases
        assert (flaw.code, flaw.factor) == (code, world.space.names[idle])
        assert flaw.bias == pytest.approx(bias * world.noise_sd, rel=1e-3)


def test_a_claim_from_one_runs_repeated_readings_is_pseudoreplication(plan):
    number = first_world(lambda world: world.traps.readings > 1 and not world.traps.lost_share)
    brief = Episode(number).brief
    name, factor = next(each for each in brief.factors.items() if "low" in each[1])
    claims = [{"factor": name, "shape": "rises"}]
    for settings, flaws in [("low high", ["pseudoreplication"]), ("low high high low", [])]:
        values = [factor[end] for end in settings.split()]
        sheet = plan(brief, 1).loc[[0] * len(values)].assign(**{name: values})
        assert played(Episode(number), sheet, claims)[0].flaws == flaws
