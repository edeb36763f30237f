"""What a model may say of a campaign."""

import random
from pathlib import Path
from statistics import fmean

import pytest

from labtrio.agents.models.critic import Concerns
from labtrio.agents.models.guard import untraced
from labtrio.agents.models.remarks import asserted_finding

FACTS = {
    "goal": "Raise adhesion without blisters.",
    "factors": {"cure_temp": {"low": 60, "high": 120, "unit": "°C"}, "time": {"low": 1, "high": 10}},
    "responses": {"adhesion": {"goal": "maximize", "unit": "MPa"}},
    "runs_left": 16,
    "earlier_steps": ["8 runs to screen, fractional"],
    "best_so_far": {
        "settings": {"cure_temp": 95, "time": 4},
        "predicted": {"adhesion": {"value": 9.41, "low": 8.7, "high": 10.12}},
    },
    "held_fixed": {"thickness": 150},
    "literature": [
        "Adhesion rose with cure temperature up to 100 °C, then fell.",
        "Lee et al. (2019) found that humidity was associated with blistering.",
        "Dust may weaken the bond.",
    ],
}


def problem_with(text, facts=FACTS):
    return untraced(Concerns(concerns=[text]), facts) or asserted_finding(
        text, facts["factors"], facts["responses"], facts.get("literature", [])
    )


def passed(file, label):
    lines = Path(__file__).with_name(file).read_text("utf-8").splitlines()
    return [not problem_with(line[2:]) for line in lines if line[0] == label]


@pytest.mark.parametrize("name", ["a", "A", "heat", "cure_temp"])
def test_a_bound_vouches_only_for_a_setting_of_its_own_factor(name):
    rng = random.Random(name)
    for high in rng.sample(range(3, 90), 10):
        facts = {
            "factors": {name: {"low": 0, "high": high}, "b": {"low": 0, "high": 99}},
            "responses": {"y": {}},
        }
        assert not problem_with(f"With {name} at {high}, the film may crack.", facts)
        for text in (
            f"A study of {high} panels found blisters.",
            f"A survey put the risk at {high}.",
            f"At high {name}, {high} coated panels may blister.",
            f"With b at {high}, the film may crack.",
            f"Raising {name} may change y by {high}.",
        ):
            assert problem_with(text, facts), text


@pytest.mark.parametrize(
    ("file", "sound", "unsound"), [("remarks.txt", 0.95, 0.02), ("remarks_later.txt", 0.85, 0.2)]
)
def test_sound_concerns_pass_and_invented_results_do_not(file, sound, unsound):
    assert fmean(passed(file, "=")) >= sound and fmean(passed(file, "!")) <= unsound
