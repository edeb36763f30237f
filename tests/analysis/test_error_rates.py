"""False positives and coverage on each path of `analyze`, by simulation. `-s` prints the figures."""

import os
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit, ndtr

import labtrio
from labtrio.schema.lab import stream

REPEATS = int(os.environ.get("REPEATS", "1500"))


def groups(sizes, noise):
    """The last group is shifted. Each study gives a table, its roles, and the true effect of A."""

    def study(random, shift):
        level = np.repeat(range(len(sizes)), sizes)
        y = noise(random, level) + shift * (level == len(sizes) - 1)
        return pd.DataFrame({"A": [f"g{each}" for each in level], "y": y}), {"factors": ["A"]}, shift

    return study


def normal(*sds):
    return lambda random, level: np.take(sds, level % len(sds)) * random.normal(size=len(level))


def heavy(random, level):
    return random.standard_t(2, len(level))


def skewed(random, level):
    return random.lognormal(size=len(level))


class Added(float):
    """An amount added to lognormal results. It moves their geometric mean by more than itself."""

    @property
    def to_geometric_mean(self):
        scores = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
        return stats.gmean(np.exp(scores) + self) - 1


def added_to_lognormal(random, shift):
    table, roles, truth = groups([12] * 3, skewed)(random, shift)
    return table, roles, Added(truth)


def factorial(factors, copies, noise=None, **roles):
    def study(random, shift):
        table = pd.DataFrame(list(product([0, 1], repeat=factors)) * copies, columns=list("ABCDE")[:factors])
        errors = (noise or normal(1))(random, table.B.to_numpy() + 2 * table.A.to_numpy())
        return (
            table.assign(y=shift * table.A + 3 * table.B + errors),
            {"factors": list(table), **roles},
            shift,
        )

    return study


def regression(random, shift):
    a = np.linspace(0, 1, 40)
    y = shift * a + (0.2 + 3 * a**2) * random.normal(size=40)
    return pd.DataFrame({"A": a, "y": y}), {"factors": ["A"], "model": "main", "method": "auto"}, shift


def outliers(random, level):
    return random.normal(size=len(level)) * np.where(random.random(len(level)) < 0.08, 8, 1)


def poisson(random, level):
    return random.poisson(3, len(level))


def clumped(random, level):
    return random.poisson(5 * random.gamma(2, 0.5, len(level)))


def coin(random, level):
    return (random.random(len(level)) < 0.4).astype(int)


def designed(treatments, **options):
    """A sheet from `design`, whose blocks differ, with no role stated."""
    factors = {"A": {"levels": list("abcdefgh"[:treatments])}}
    sheet = cache(lambda: labtrio.design(factors, **options).table)

    def study(random, shift):
        table = sheet()
        y = (
            shift * (table.A.max() == table.A)
            + table.iloc[:, 2:].sum(axis=1)
            + random.normal(size=len(table))
        )
        return table.assign(y=y + 0.1), {}, shift

    return study


def blocks(treatments, count):
    def study(random, shift):
        table = pd.DataFrame(product("abcdefgh"[:treatments], range(count)), columns=["A", "day"])
        y = 2 * table.day + shift * (table.A.max() == table.A) + random.normal(size=len(table))
        return table.assign(y=y), {"factors": ["A"], "nuisance": ["day"]}, shift

    return study


def below(limit, study, word=None):
    """The same study, with the results under a limit written as a laboratory would."""

    def censored(random, shift):
        table, roles, truth = study(random, shift)
        return (
            table.assign(y=np.where(table.y < limit, word or f"<{limit}", table.y.astype(object))),
            roles,
            truth,
        )

    return censored


def paired(noise):
    def study(random, shift):
        unit, a = np.repeat(range(12), 2), np.tile([0, 1], 12)
        y = shift * a + 3 * random.normal(size=12)[unit] + noise(random, a)
        return pd.DataFrame({"U": unit, "A": a, "y": y}), {"factors": ["A"], "unit": "U"}, shift

    return study


def subsamples(sizes, **options):
    def study(random, shift):
        unit = np.repeat(range(len(sizes)), sizes)
        y = shift * (unit % 2) + random.normal(size=len(sizes))[unit] + random.normal(size=len(unit))
        return (
            pd.DataFrame({"U": unit, "A": unit % 2, "y": y}),
            {"factors": ["A"], "unit": "U", **options},
            shift,
        )

    return study


def split_plot(lost):
    def study(random, shift):
        unit, b = np.repeat(range(8), 4), np.tile([0, 0, 1, 1], 8)
        y = shift * (unit % 2) + b + random.normal(size=8)[unit] + random.normal(size=32)
        table = pd.DataFrame({"U": unit, "A": unit % 2, "B": b, "C": np.tile([0, 1], 16), "y": y})
        return table.iloc[random.permutation(32)[lost:]], {"factors": ["A", "B", "C"], "unit": "U"}, shift

    return study


def over_time(as_number):
    """Each subject wanders off, so near times are more alike than far ones."""

    def study(random, shift):
        unit, time = np.repeat(range(10), 5), np.tile(range(5), 10)
        y = (random.normal(size=(10, 5)) * [1, 0.5, 1, 2, 3]).cumsum(axis=1).ravel()
        y += shift * (time / 4 if as_number else time == 4)
        roles = {"factors": ["A"], "unit": "U", "categorical": [] if as_number else ["A"]}
        return pd.DataFrame({"U": unit, "A": time, "y": y}), roles, shift

    return study


def explicit(study):
    def with_model(random, shift):
        table, roles, truth = study(random, shift)
        return table, roles | {"model": "main"}, truth

    return with_model


def crossed_subsamples(random, shift):
    unit, a = np.repeat(range(8), 10), np.tile(np.repeat([0, 1], 5), 8)
    y = shift * a + random.normal(size=(8, 2))[unit, a] + 0.5 * random.normal(size=80)
    return pd.DataFrame({"U": unit, "A": a, "y": y}), {"factors": ["A"], "unit": "U"}, shift


def pass_fail(size, base):
    def study(random, shift):
        a = np.repeat([0, 1], size)
        y = (random.random(2 * size) < expit(base + shift * a)).astype(int)
        return pd.DataFrame({"A": a, "y": y}), {"factors": ["A"]}, expit(base + shift) - expit(base)

    return study


def clustered_pass_fail(within):
    def study(random, shift):
        count, size = (40, 2) if within else (12, 10)
        unit = np.repeat(range(count), size)
        a = np.arange(count * size) % 2 if within else unit % 2
        chance = random.uniform(0.1, 0.7, count)[unit] + 0.1 * shift * a
        table = pd.DataFrame({"U": unit, "A": a, "y": (random.random(len(a)) < chance).astype(int)})
        return table, {"factors": ["A"], "unit": "U"}, 0.1 * shift

    return study


def confounded_batches(random, shift):
    """A good batch is likelier both to get the treatment and to pass."""
    batch = np.repeat(range(30), 4)
    chance = expit(1.5 * random.normal(size=30)[batch])
    a, y = (random.random((2, 120)) < chance).astype(int)
    return pd.DataFrame({"A": a, "batch": batch, "y": y}), {"factors": ["A"], "nuisance": ["batch"]}, 0


def counts(size, extra):
    def study(random, shift):
        a, b = np.repeat([0, 1], size), np.tile([0, 1], size)
        mean = (3 + shift * a) * (1 + b)
        y = random.poisson(mean * (random.gamma(1 / extra, extra, 2 * size) if extra else 1))
        return pd.DataFrame({"A": a, "B": b, "y": y}), {"factors": ["A", "B"]}, 1.5 * shift

    return study


def three_strata(random, shift):
    """A is given to whole litters, B to single pigs, and each pig is weighed twice. A fifth are lost."""
    litter, pig = np.repeat(range(8), 6), np.repeat(range(24), 2)
    y = shift * (litter % 2) + random.normal(size=8)[litter] + random.normal(size=24)[pig]
    table = pd.DataFrame({"litter": litter, "pig": pig % 3, "A": litter % 2, "B": list("aabbcc") * 8})
    table = table.assign(y=y + random.normal(size=48)).iloc[random.permutation(48)[10:]]
    return table, {"factors": ["A", "B"], "unit": ["litter", "pig"], "model": "main"}, shift


def crossed_units(random, shift):
    """Six operators measure eight samples, and A belongs to the sample."""
    table = pd.DataFrame(product(range(6), range(8)), columns=["operator", "sample"])
    y = random.normal(size=6)[table.operator] + random.normal(size=8)[table["sample"]]
    table = table.assign(A=table["sample"] % 2, y=y + shift * (table["sample"] % 2) + random.normal(size=48))
    return table.iloc[random.permutation(48)[12:]], {"factors": ["A"], "unit": ["operator", "sample"]}, shift


def slopes(nested):
    """Subjects who start higher rise faster. Nested, they come in pairs that share a part of the slope."""

    def study(random, shift):
        unit, time = np.repeat(range(12), 4), np.tile(range(4), 12) / 3
        level = random.normal(size=12)
        slope = shift + 2 * level + random.normal(size=12) + nested * 3 * random.normal(size=6).repeat(2)
        y = level[unit] + slope[unit] * time + 0.7 * random.normal(size=48)
        table = pd.DataFrame({"U": unit, "A": time, "y": y}).iloc[random.permutation(48)[8:]]
        if nested:
            return (
                table.assign(L=table.U // 2),
                {"factors": ["A"], "unit": ["L", "U"], "model": "main"},
                shift,
            )
        return table, {"factors": ["A"], "unit": "U"}, shift

    return study


def two_arms(size, results, units=0, within=False, **roles):
    """`results` draws columns from each row's effect on the scale of the link. The truth is a ratio."""

    def study(random, shift):
        unit = np.arange(size) * (units or size) // size
        a = np.arange(size) % 2 if within else unit % 2
        own = random.normal(size=units)[unit] if units else np.zeros(size)
        table = pd.DataFrame({"A": a, "U": unit} if units else {"A": a})
        table = table.assign(**results(random, shift * a / 2, own))
        return table, {"factors": ["A"], "unit": "U" if units else None, **roles}, Ratio(np.exp(shift / 2))

    return study


class Ratio(float):
    """A truth that the term's `ratio` should cover."""


def exposed(random, effect, own):
    hours = random.uniform(0.5, 5, len(effect))
    return {"hours": hours, "y": random.poisson(2 * hours * np.exp(effect) * random.gamma(4, 0.25, len(own)))}


def counted(random, effect, own):
    return {"y": random.poisson(4 * np.exp(effect + 0.5 * own))}


def hidden_logistic(random, effect, own):
    """Units correlate it and leave its distribution as it is, so the population's odds ratio is known."""
    share = 0.3 * own.any()
    normal = share**0.5 * own + (1 - share) ** 0.5 * random.normal(size=len(own))
    return effect + logit(ndtr(normal))


def passed(random, effect, own):
    return {"y": (hidden_logistic(random, effect, own) > 0.4).astype(int)}


def graded(random, effect, own):
    return {"y": np.searchsorted([-1.5, -0.3, 0.7, 2], hidden_logistic(random, effect, own))}


def out_of_20(random, effect, own):
    chance = expit(effect - 0.5)
    return {"y": random.binomial(20, random.beta(10 * chance, 10 * (1 - chance))), "seeds": 20}


def lognormal(random, effect, own):
    return {"y": np.exp(effect + random.normal(size=len(own)))}


def lifetimes(random, effect, own):
    time, end = np.exp(effect + own + random.normal(size=len(own))), random.uniform(0, 5, len(own))
    return {"y": np.minimum(time, end), "alive": time > end}


def doses(passes=False, plates=0):
    """Two curves, whose EC50s differ by the ratio. On plates, each has an EC50 of its own."""

    def study(random, shift):
        steps = 2.0 ** np.arange(-3, 5)
        table = pd.DataFrame(product(steps, "ab", range(plates or 2)), columns=["dose", "A", "copy"])
        plate = table.pop("copy") + plates * (table.A == "b")
        middle = shift / 2 * (table.A == "b") + (0.3 * random.normal(size=2 * plates)[plate] if plates else 0)
        share = expit(1.5 * (np.log(table.dose) - middle))
        roles = {"factors": ["dose", "A"], "model": "dose-response"}
        if passes:
            table, roles = table.assign(y=random.binomial(8, share), flies=8), roles | {"trials": "flies"}
        else:
            table = table.assign(y=share + 0.05 * random.normal(size=len(table)))
        if plates:
            table, roles = table.assign(plate=plate), roles | {"unit": "plate"}
        return table, roles, Ratio(np.exp(shift / 2))

    return study


_LIFETIMES = {"censored": "alive", "transform": "log"}

STUDIES = {
    "8 litters of 3 pigs, 2 readings, a fifth lost": three_strata,
    "6 operators crossed with 8 samples, a quarter lost": crossed_units,
    "12 subjects' slopes, a sixth of the readings lost": slopes(False),
    "the same with slopes that 6 litters share": slopes(True),
    "ratio: lognormal, two groups of 12": two_arms(24, lognormal, transform="log"),
    "ratio: clumped counts with exposure, 20 rows": two_arms(20, exposed, exposure="hours"),
    "ratio: counts, 12 units of 4": two_arms(48, counted, 12, kind="count"),
    "ratio: counts, compared within 10 units of 4": two_arms(40, counted, 10, True, kind="count"),
    "ratio: pass/fail, 20 a group": two_arms(40, passed),
    "ratio: pass/fail, 16 units of 5": two_arms(80, passed, 16),
    "ratio: overdispersed passes out of 20, 12 rows": two_arms(12, out_of_20, trials="seeds"),
    "ratio: five grades, 12 a group": two_arms(24, graded, kind="grade"),
    "ratio: five grades, 12 units of 5": two_arms(60, graded, 12, kind="grade"),
    "ratio: five grades, compared within 10 units of 4": two_arms(40, graded, 10, True, kind="grade"),
    "ratio: censored times, 10 a group": two_arms(20, lifetimes, **_LIFETIMES),
    "ratio: censored times, 12 units of 4": two_arms(48, lifetimes, 12, **_LIFETIMES),
    "ratio of EC50s: 8 doses in duplicate": doses(),
    "ratio of EC50s: 4 plates each": doses(plates=4),
    "ratio of ED50s: 8 doses, 16 animals each": doses(passes=True),
    "two groups of 5": groups([5, 5], normal(1)),
    "four groups of 6": groups([6] * 4, normal(1)),
    "2^3 twice, explicit model": factorial(3, 2, model="interactions"),
    "6 against 18, SDs 4 and 1": groups([6, 18], normal(4, 1)),
    "5, 10 and 20, SDs 4, 2 and 1": groups([5, 10, 20], normal(4, 2, 1)),
    "four groups of 8, one with SD 4": groups([8] * 4, normal(1, 1, 1, 4)),
    "2^2 six times, one cell with SD 4": factorial(2, 6, normal(1, 1, 1, 4)),
    "a line whose noise grows": regression,
    "two groups of 15, t tails on 2 df": groups([15, 15], heavy),
    "three groups of 12, lognormal": added_to_lognormal,
    "2^3 three times, t tails on 2 df": factorial(3, 3, heavy),
    "12 pairs": paired(normal(1)),
    "12 pairs, t tails on 2 df": paired(heavy),
    "6 units of 5 subsamples": subsamples([5] * 6),
    "8 units of 1 to 12 subsamples, explicit model": subsamples([1, 12, 2, 3, 9, 2, 4, 6], model="main"),
    "8 subjects, 2 treatments, 5 readings": crossed_subsamples,
    "split plot, 8 plots of 4": split_plot(0),
    "the same with 4 runs lost": split_plot(4),
    "10 subjects drifting over 5 times": over_time(False),
    "the same with time as a number": over_time(True),
    "unreplicated 2^4, full model": factorial(4, 1, model="full", method="auto"),
    "pass/fail, 25 a group": pass_fail(25, -0.5),
    "pass/fail, 100 a group, 10% pass": pass_fail(100, -2.2),
    "pass/fail, 40 pairs": clustered_pass_fail(True),
    "pass/fail, 12 units of 10": clustered_pass_fail(False),
    "Poisson counts, 24 rows": counts(12, 0),
    "overdispersed counts, 40 rows": counts(20, 0.5),
    "two groups of 8, half below a limit": below(0, groups([8, 8], normal(1))),
    "12 pairs, a quarter below a limit": below(-2, paired(normal(1))),
    "8 subjects, 2 treatments, 5 readings, explicit model": explicit(crossed_subsamples),
    "10 subjects' slopes, explicit model": explicit(over_time(True)),
}

SMALL_STUDIES = {
    "two groups of 2": groups([2, 2], normal(1)),
    "four groups of 2": groups([2] * 4, normal(1)),
    "eight groups of 2": groups([2] * 8, normal(1)),
    "eight groups of 3": groups([3] * 8, normal(1)),
    "twelve groups of 5": groups([5] * 12, normal(1)),
    "groups of 2, 3 and 6": groups([2, 3, 6], normal(1)),
    "four groups of 4, one with SD 3": groups([4] * 4, normal(3, 1, 1, 1)),
    "six treatments in 2 blocks": blocks(6, 2),
    "four treatments in 4 blocks": blocks(4, 4),
    "a Latin square of 4": designed(4, strategy="latin-square"),
    "a crossover of 3 treatments in 6 subjects": designed(3, strategy="crossover"),
    "7 treatments in 7 blocks of 3": designed(7, strategy="incomplete-blocks", block_size=3),
    "two groups of 3": groups([3, 3], normal(1)),
    "2 against 8": groups([2, 8], normal(1)),
    "two groups of 3, SDs 4 and 1": groups([3, 3], normal(4, 1)),
    "eight groups of 3, one with SD 4": groups([3] * 8, normal(4, *[1] * 7)),
    "2^3 twice": factorial(3, 2),
    "unreplicated 2^3": factorial(3, 1),
    "eight groups of 2, counts": groups([2] * 8, poisson),
    "two groups of 5, overdispersed counts": groups([5, 5], clumped),
    "pass/fail in 30 batches of 4, tied to the treatment": confounded_batches,
    "four groups of 10, pass/fail": groups([10] * 4, coin),
    "two groups of 4, a quarter not detected": below(-0.6, groups([4, 4], normal(1)), "not detected"),
}

# So few readings cannot tell a wide group from an outlier or from chance. Each keeps to its own range.
HARD_STUDIES = {
    "two groups of 2, SDs 4 and 1": (groups([2, 2], normal(4, 1)), 0.035, 0.065),
    "2 against 8, SDs 4 and 1": (groups([2, 8], normal(4, 1)), 0.035, 0.10),
    "eight groups of 2, one with SD 4": (groups([2] * 8, normal(4, *[1] * 7)), 0.035, 0.065),
    "four groups of 6, lognormal": (groups([6] * 4, skewed), 0.015, 0.065),
    "four groups of 6, 8% wild readings": (groups([6] * 4, outliers), 0.015, 0.065),
}


def covers(result, truth):
    """With many groups: whether all the comparisons' intervals hold at once."""
    term = result.terms["A"]
    if isinstance(truth, Ratio):
        return bool(term.ratio) and term.ratio.low <= truth <= term.ratio.high
    if isinstance(truth, Added) and result.transform == "log":  # the result says that its means are geometric
        truth = truth.to_geometric_mean
    if term.df == 1:
        return term.effect.low <= truth <= term.effect.high if term.effect else term.estimate <= truth
    last = result.comparisons[-1].high
    return all(c.difference.low <= truth * (c.high == last) <= c.difference.high for c in result.comparisons)


def false_positives(study, name, repeats):
    random = stream(1, name)
    cases = (study(random, 0) for _ in range(repeats))
    p = [labtrio.analyze(table, "y", adjust="none", **roles).terms["A"].p for table, roles, _ in cases]
    return np.mean([each is not None and each < 0.05 for each in p])


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SMALL_STUDIES, *HARD_STUDIES])
def test_small_studies_hold_their_false_positives(name):
    study, low, high = HARD_STUDIES.get(name) or (SMALL_STUDIES[name], 0.035, 0.065)
    alarms = false_positives(study, name, REPEATS)
    print(f"\n| {name} | {alarms:.1%} |")
    chance = 2 * (0.05 * 0.95 / REPEATS) ** 0.5  # two standard errors of the simulation
    assert low - chance <= alarms <= high + chance


def test_small_blocks_are_still_adjusted_for():
    """Taken as units and no more, they pass for the treatment in nearly half of these."""
    assert false_positives(confounded_batches, "batches", 60) < 0.15


def test_many_duplicates_do_not_pass_for_unequal_spreads():
    """Welch's test, chosen by Levene's, rejects a sixth of these."""
    assert false_positives(SMALL_STUDIES["eight groups of 2"], "duplicates", 200) < 0.09


@pytest.mark.slow
@pytest.mark.parametrize("size", [5, 10, 15, 25])
def test_the_exact_rate_for_pass_and_fail(size):
    """Summed over every possible table, for `analyze` and `compare` alike."""
    rejects = np.zeros((size + 1, size + 1), dtype=bool)
    for first, second in combinations(range(size + 1), 2):
        y = np.concatenate([np.arange(size) < first, np.arange(size) < second]).astype(int)
        table = {"A": np.repeat(["a", "b"], size), "y": y}
        p = labtrio.analyze(table, "y", factors=["A"]).terms["A"].p
        compared = labtrio.load_skill("compare").execute({"table": table, "metric": "y", "by": "A"})
        assert compared.p == pytest.approx(p, rel=1e-3)
        rejects[first, second] = rejects[second, first] = p < 0.05
    chances = [stats.binom.pmf(range(size + 1), size, chance) for chance in (0.1, 0.3, 0.5)]
    rates = [each @ rejects @ each for each in chances]
    print(f"\n| {size} | " + " | ".join(f"{rate:.1%}" for rate in rates) + " |")
    assert max(rates) <= 0.055 and (size < 10 or min(rates[1:]) >= 0.035)


def rates(name, repeats):
    random, alarms, hits = stream(1, name), 0, 0
    for _ in range(repeats):
        table, roles, _ = STUDIES[name](random, 0.0)
        alarms += labtrio.analyze(table, "y", adjust="none", **roles).terms["A"].p < 0.05
        table, roles, truth = STUDIES[name](random, 1.5)
        hits += covers(labtrio.analyze(table, "y", adjust="none", **roles), truth)
    return alarms / repeats, hits / repeats


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_each_path_holds_its_rates(name):
    alarms, hits = rates(name, REPEATS)
    print(f"\n| {name} | {alarms:.1%} | {hits:.1%} |")
    assert 0.025 <= alarms <= 0.07
    assert 0.93 <= hits <= 0.98


@pytest.mark.parametrize("name", ["6 against 18, SDs 4 and 1", "6 units of 5 subsamples"])
def test_the_worst_traps_for_a_pooled_test_are_avoided(name):
    """A pooled t test on all rows rejects over a quarter of these."""
    alarms, hits = rates(name, 150)
    assert alarms < 0.11
    assert hits > 0.89


def test_a_difference_and_its_ratio_agree_about_no_effect():
    random = stream(1, "skewed groups")
    for _ in range(100):
        table, roles, _ = added_to_lognormal(random, 0.7)
        term = labtrio.analyze(table, "y", transform="log", **roles).terms["A"]
        assert within(term.effect, 0) == within(term.ratio, 1)


def within(interval, truth):
    return interval.low <= truth <= interval.high


@pytest.mark.slow
def test_variances_means_ec50s_and_equivalence_hold_their_rates():
    random, hits = stream(1, "other intervals"), []
    gauge = pd.DataFrame(product(range(8), range(3), range(2)), columns=["part", "operator", "copy"])
    for _ in range(REPEATS):
        own = random.normal(size=(8, 3))[gauge.part, gauge.operator]
        y = 3 * random.normal(size=8)[gauge.part] + random.normal(size=3)[gauge.operator] + own
        table = gauge.assign(y=10 * (y + random.normal(size=48))).iloc[random.permutation(48)[5:]]
        found = labtrio.analyze(table, "y", random=["part", "operator", "part:operator"])
        table, roles, _ = three_strata(random, 1.0)
        pigs = labtrio.analyze(table, "y", margin=1.0, **roles)
        table, roles, _ = doses()(random, 0.0)
        ec50 = labtrio.analyze(table[table.A == "a"], "y", **roles).curves["a"].ec50
        table, roles, _ = groups([30, 30], normal(1))(random, 1.0)
        at_margin = labtrio.analyze(table, "y", margin=1.0, **roles).terms["A"].equivalent
        intervals = [found.variances["part"], found.gauge.gauge, pigs.means["A"]["1"], ec50]
        hits.append([*map(within, intervals, [900, 300**0.5, 1, 1]), not at_margin])
    print("\npart variance, gauge SD, adjusted mean, EC50, not equivalent:", np.mean(hits, axis=0))
    assert np.mean(hits, axis=0) == pytest.approx(0.95, abs=0.02)


@pytest.mark.slow
def test_the_stationary_point_and_the_effect_size_are_covered():
    random, hits = stream(1, "surface"), []
    runs = [*product([-1, 1], repeat=2), (1.4, 0), (-1.4, 0), (0, 1.4), (0, -1.4), *[(0, 0)] * 5]
    table = pd.DataFrame(runs, columns=["A", "B"])
    for _ in range(REPEATS):
        y = 10 - 2 * (table.A - 0.3) ** 2 - 3 * (table.B + 0.2) ** 2 + 0.5 * random.normal(size=13)
        result = labtrio.analyze(table.assign(y=y), "y", "quadratic", factors=["A", "B"])
        intervals = [result.optimum.settings["A"], result.optimum.predicted, result.terms["A"].standardized]
        hits.append([i.low <= truth <= i.high for i, truth in zip(intervals, [0.3, 10, 6.72], strict=True)])
    print("\nsetting, prediction, standardised effect:", np.mean(hits, axis=0))
    assert np.mean(hits, axis=0) == pytest.approx(0.95, abs=0.02)
