from itertools import product

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio import LabtrioError


def factorial(names, repeats=1):
    return pd.DataFrame(list(product([-1, 1], repeat=len(names))) * repeats, columns=list(names))


def test_one_treatment_a_day_is_one_blocker(alarms):
    table = pd.DataFrame({"A": np.repeat([0, 1], 12), "day": np.repeat([1, 2, 3, 4], 6), "order": range(24)})
    found = alarms(table, factors=["A"], nuisance=["day"], order="order")
    assert found == [("confounded", "blocker", ["A", "day", "order"])]


def test_a_day_named_as_both_order_and_block_still_blocks(alarms):
    table = pd.DataFrame({"A": np.repeat([0, 1], 6), "day": np.repeat([1, 2], 6)})
    assert alarms(table, factors=["A"], nuisance=["day"], order="day") == [
        ("confounded", "blocker", ["A", "day"])
    ]


def test_an_exact_sum_names_only_its_parts(alarms, rng):
    table = pd.DataFrame(rng.normal(size=(30, 3)), columns=["u", "v", "w"]).assign(A=lambda t: t.u - 2 * t.w)
    assert alarms(table, factors=["A"], nuisance=["u", "v", "w"]) == [
        ("confounded", "blocker", ["A", "u", "w"])
    ]


def test_a_common_cause_is_one_finding(alarms, rng):
    table = pd.DataFrame(rng.normal(size=(3000, 12)) + rng.normal(size=(3000, 1))).add_prefix("x")
    assert len(alarms(table, factors=list(table)[:6], nuisance=list(table)[6:])) == 1


def test_a_mixture_is_a_note_whether_declared_or_not(alarms, rng):
    table = pd.DataFrame(rng.dirichlet([1, 1, 1], 20), columns=list("ABC"))
    mixture = [{"terms": dict.fromkeys("ABC", 1), "equals": 1}]
    assert alarms(table, factors=list("ABC")) == []
    assert alarms(table, factors=list("ABC"), constraints=mixture) == []


def test_kidney_stones_reverse(alarms):
    counts = {
        ("open", "small"): (81, 87),
        ("open", "large"): (192, 263),
        ("keyhole", "small"): (234, 270),
        ("keyhole", "large"): (55, 80),
    }
    rows = [(*key, int(i < cured)) for key, (cured, n) in counts.items() for i in range(n)]
    table = pd.DataFrame(rows, columns=["surgery", "stone", "cured"])
    found = alarms(table, factors=["surgery"], nuisance=["stone"], response="cured")
    assert found == [("simpson", "warning", ["surgery", "stone"])]


def test_wells_are_read_as_rows_columns_and_rim(alarms, rng):
    row, column = np.divmod(np.arange(96), 12)
    table = pd.DataFrame({"well": [f"{'ABCDEFGH'[r]}{c + 1}" for r, c in zip(row, column, strict=True)]})
    rim = np.isin(row, (0, 7)) | np.isin(column, (0, 11))
    for layout in (rim, column < 6, row % 2):
        assert alarms(table.assign(A=layout), factors=["A"], nuisance=["well"]) == [
            ("confounded", "warning", ["A", "well"])
        ]
    assert alarms(table.assign(A=rng.permutation(rim)), factors=["A"], nuisance=["well"]) == []


def test_aliases(alarms):
    half = factorial("ABC", 2).assign(D=lambda t: t.A * t.B)
    assert alarms(half, factors=list("ABCD")) == [("aliased", "warning", ["A", "B", "D"])]
    assert alarms(half, factors=list("ABCD"), model="interactions")[0][1] == "blocker"
    assert alarms(factorial("ABCD").assign(E=lambda t: t.prod(axis=1)), factors=list("ABCDE")) == []
    one_at_a_time = pd.DataFrame({"A": [0, 1, 0] * 3, "B": [0, 0, 1] * 3})
    assert alarms(one_at_a_time, factors=["A", "B"]) == [("aliased", "warning", ["A", "B"])]


def test_the_model_asked_for_must_be_estimable(alarms):
    table = pd.concat([factorial("AB", 2), pd.DataFrame({"A": [0] * 3, "B": 0})])
    assert alarms(table, factors=["A", "B"], model="interactions") == []
    assert alarms(table, factors=["A", "B"], model="quadratic") == [("aliased", "blocker", ["A", "B"])]


def test_plackett_burman_is_partly_aliased(alarms):
    first = [1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1]
    table = pd.DataFrame([np.roll(first, i)[:5] for i in range(11)] + [[-1] * 5], columns=list("ABCDE"))
    assert alarms(table, factors=list("ABCDE")) == [("aliased", "warning", list("ABCDE"))]


def test_a_blocked_composite_design_is_sound(alarms):
    star = pd.DataFrame(np.vstack([np.eye(5), -np.eye(5), np.zeros((6, 5))]), columns=list("ABCDE"))
    table = pd.concat([factorial("ABCDE").assign(block="cube"), star.assign(block="star")])
    assert alarms(table, factors=list("ABCDE"), nuisance=["block"], model="quadratic") == []


@pytest.mark.parametrize(
    "order",
    [
        lambda n: np.arange(n),
        lambda n: pd.date_range("2025-01-28", periods=n, freq="7h"),
        lambda n: pd.date_range("2025-01-28", periods=n).strftime("%d/%m/%Y"),
        lambda n: (
            pd.date_range("2025-01-28 08:00", periods=n, freq="20min").strftime("%I:%M %p").str.lstrip("0")
        ),
        lambda n: [f"run{i + 1}" for i in range(n)],
    ],
)
def test_order_in_any_notation(order, rng):
    table = pd.DataFrame({"A": np.repeat(["x", "y"], 12), "when": order(24)}).sample(frac=1, random_state=1)
    finding = labtrio.review(table, factors=["A"], order="when").findings[0]
    assert (finding.code, finding.evidence["pattern"]) == ("run_order", "sorted")


def test_standard_order_and_repeated_order(alarms, rng):
    assert (
        alarms(factorial("ABC").assign(order=range(8)), factors=list("ABC"), order="order")[0][0]
        == "run_order"
    )
    block = factorial("ABC").iloc[[3, 4, 0, 6, 5, 2, 7, 1]].assign(order=range(8))
    table = pd.concat([block.assign(day=1), block.assign(day=2)])
    finding = labtrio.review(table, factors=list("ABC"), nuisance=["day"], order="order").findings[0]
    assert (finding.code, finding.evidence["pattern"]) == ("run_order", "identical")


def test_a_lost_run_keeps_its_place(rng):
    table = pd.DataFrame({"A": [0, 1, 1, 0, 1, 0, 0, 1] * 4, "day": np.arange(32) // 8, "order": range(32)})
    table["y"] = pd.Series(rng.normal(size=32)).drop([0, 9, 18])
    finding = labtrio.review(table, factors=["A"], nuisance=["day"], order="order", response="y").findings[0]
    assert (finding.code, finding.evidence["pattern"]) == ("run_order", "repeats")


def test_units(alarms):
    tank = np.arange(48) // 4
    table = pd.DataFrame(
        {"A": tank % 2, "tank": tank, "volume": np.array([3, 9, 4, 1, 12, 6, 2, 8, 11, 5, 7, 10])[tank] / 3}
    )
    roles = {"factors": ["A"], "unit": "tank", "nuisance": ["volume"]}
    assert alarms(table, **roles) == [("pseudoreplication", "warning", ["A", "tank"])]
    declared = labtrio.review(table, hard_to_change=["A"], **roles).findings
    assert ("pseudoreplication", "note") in [(each.code, each.severity) for each in declared]
    assert ("no_error_df", "blocker", ["A", "tank"]) in alarms(table[:8], factors=["A"], unit="tank")


def test_power_never_comes_from_the_results(rng):
    table = pd.DataFrame({"A": [0, 1] * 17, "y": rng.normal(size=34) * 100})
    (note,) = labtrio.review(table, factors=["A"], response="y", effect=1).findings
    assert (note.code, note.severity) == ("power", "note")
    assert note.evidence["detectable_in_sds"]["A"] == pytest.approx(0.991, abs=0.002)  # pwr.t.test, n = 17
    assert not labtrio.review(table, factors=["A"], effect=1, sd=1).findings
    assert labtrio.review(table[:32], factors=["A"], effect=1, sd=1).findings[0].evidence["runs_needed"] == 34


def test_a_consequence_is_no_confounder(alarms, rng):
    table = pd.DataFrame({"A": rng.permutation(40) % 2}).assign(m=lambda t: t.A + rng.normal(0, 0.3, 40))
    table["y"] = 3 * table["m"] + rng.normal(0, 0.1, 40)
    roles = {"factors": ["A"], "response": "y", "after_treatment": ["m"]}
    assert alarms(table, **roles) == []
    finding = labtrio.review(table, nuisance=["m"], **roles).findings[0]
    assert finding.code == "after_treatment"
    assert (
        finding.evidence["effect_before"]["low"] > 2 and abs(finding.evidence["effect_after"]["value"]) < 0.3
    )


def test_lost_runs_and_pending_runs(alarms, rng):
    table = pd.DataFrame({"A": np.arange(48) % 2, "day": np.arange(48) // 16, "y": rng.normal(size=48)})
    roles = {"factors": ["A"], "nuisance": ["day"], "response": "y"}
    lost = table.assign(y=table["y"].mask((table["A"] == 1) & (np.arange(48) % 16 < 10)))
    assert alarms(lost, **roles) == [("lost_runs", "warning", ["A", "y"])]
    pending = labtrio.review(table.assign(y=table["y"].mask(table["day"] == 2)), **roles)
    assert pending.runs == 48 and [each.code for each in pending.findings] == ["power"]


def test_a_step_warns_and_a_drift_does_not(rng):
    table = pd.DataFrame({"A": rng.permutation(60) % 2, "order": range(60), "noise": rng.normal(size=60)})
    roles = {"factors": ["A"], "order": "order", "response": "y"}
    step = labtrio.review(table.eval("y = noise + 4 * (order >= 25)"), **roles).findings[0]
    assert (step.code, step.severity, step.evidence["after_run"]) == ("residual_shift", "warning", 25)
    assert step.evidence["shift"] == pytest.approx(4, abs=0.7)
    drift = labtrio.review(table.eval("y = noise + order / 10"), **roles).findings[-1]
    assert (drift.code, drift.severity) == ("residual_shift", "note")


def test_controls_and_claims(alarms, rng):
    table = pd.DataFrame({"dose": [1, 2, 4] * 6, "heat": rng.permutation(18) % 2})

    def codes(**more):
        return [code for code, _, _ in alarms(table, factors=["dose", "heat"], **more)]

    assert codes(control={"dose": "1.0"}, claims=[{"cause": "dose", "at": {"dose": 3}}]) == []
    assert codes(control={"dose": 0}) == ["no_control"]
    assert codes(claims=[{"at": {"dose": 5}}]) == ["extrapolation"]
    assert codes(claims=[{"cause": "dose"}], observed=["dose"]) == ["causal_claim"]
    assert alarms(table[table["dose"] == 1], factors=["dose"]) == [("no_control", "blocker", ["dose"])]
    ridge = pd.DataFrame({"u": np.arange(20.0), "v": np.arange(20) + rng.normal(size=20)})
    assert alarms(ridge, factors=["u", "v"], claims=[{"at": {"u": 2, "v": 17}}])[-1][0] == "extrapolation"


def test_it_says_what_it_could_not_check():
    table = pd.DataFrame({"A": [0, 1, None, 1, 0], "lot": None, "humidity": range(5)})
    unchecked = " ".join(labtrio.review(table, factors=["A"], nuisance=["lot"]).unchecked)
    for words in (
        "1 row with no value for A",
        "Ties to lot",
        "no role: humidity",
        "Run order",
        "not recorded",
    ):
        assert words in unchecked


@pytest.mark.parametrize(
    ("roles", "words"),
    [
        ({"factors": ["dos"]}, "did you mean 'dose'"),
        ({"factors": ["dose"], "response": "dose"}, "given twice"),
        ({"factors": ["dose"], "order": "note"}, "is not a number, date or time"),
        ({"factors": ["dose"], "order": "date"}, "cannot tell the day from the month"),
        ({"factors": ["dose"], "control": {"note": 0}}, "no factor 'note'"),
        ({"factors": ["dose"], "sd": 0}, "sd = 0"),
    ],
)
def test_bad_input(roles, words):
    table = pd.DataFrame({"dose": [1, 2], "note": ["fine", "odd"], "date": ["01/02/2025", "02/01/2025"]})
    with pytest.raises(LabtrioError, match=words):
        labtrio.review(table, **roles)
