"""Properties over the benchmark's studies."""

import numpy as np
import pytest

from labtrio.benchmarks.critic.cases import Recipe, make_case
from labtrio.benchmarks.critic.flaws import FLAWS
from labtrio.benchmarks.critic.sound import SOUND


def case(kind, runs, strength, repeat=0):
    return make_case(Recipe(kind=kind, runs=runs, strength=strength, seed=9, repeat=2 * repeat))


@pytest.mark.parametrize("kind", [kind for kind in FLAWS if kind != "hidden"])
def test_a_strong_flaw_is_found_and_named(kind, alarms):
    made = case(kind, 64, 0.9)
    hits = [columns for code, _, columns in alarms(made.table, **made.roles) if code in made.answer.codes]
    assert len(hits) == 1
    assert set(made.answer.columns) <= set(hits[0])


def test_sound_studies_are_left_alone(alarms):
    made = [case(kind, runs, 0, repeat) for kind in SOUND for runs in (24, 32, 64) for repeat in range(10)]
    assert sum(bool(alarms(each.table, **each.roles)) for each in made) <= 0.03 * len(made)


@pytest.mark.parametrize("kind", [*FLAWS, *SOUND])
def test_findings_ignore_row_order_units_and_names(kind, alarms):
    for repeat in range(3):
        made = case(kind, 32, 0.6 * (kind in FLAWS), repeat)
        roles = {key: value for key, value in made.roles.items() if key not in ("claims", "control")}
        names = {name: f"{99 - index} µ:{name[::-1]}" for index, name in enumerate(made.table)}
        table = made.table.sample(frac=1, random_state=repeat)
        for name in table.columns:
            if table[name].dtype.kind in "if":
                table[name] = table[name] * (1.8e-6 if name == "order" else -1.8e4) + 32
            elif name != "order":
                table[name] = table[name].astype(str).str[::-1].str.swapcase()
        renamed = {
            key: [names[x] for x in value] if isinstance(value, list) else names.get(value)
            for key, value in roles.items()
        }
        expected = [
            (code, severity, {names[x] for x in columns})
            for code, severity, columns in alarms(made.table, **roles)
        ]
        found = alarms(table.rename(columns=names), **renamed)
        assert [(code, severity, set(columns)) for code, severity, columns in found] == expected


def test_the_truth_is_the_bias_that_results():
    made = [case("batch", 128, 0.8, repeat) for repeat in range(8)]
    plain = [np.polyfit(each.table["A"] / each.table["A"].max(), each.table["y"], 1)[0] for each in made]
    assert np.mean(plain) == pytest.approx(1 + np.mean([each.answer.bias for each in made]), abs=0.3)
