"""What a model may say of a campaign."""

import random
from pathlib import Path
from statistics import fmean

import pytest

from labtrio.agents.models.assertions import asserted_finding
from labtrio.agents.models.concerns import concerns_form
from labtrio.agents.models.guard import untraced
from labtrio.formats.json_schema import portable
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError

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
    return untraced(concerns_form(facts["responses"])(concerns=[text]), facts) or asserted_finding(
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
    ("file", "sound", "unsound"),
    [("remarks.txt", 0.95, 0.02), ("remarks_more.txt", 0.9, 0.07), ("remarks_later.txt", 1, 0.34)],
)
def test_sound_concerns_pass_and_invented_results_do_not(file, sound, unsound):
    assert fmean(passed(file, "=")) >= sound and fmean(passed(file, "!")) <= unsound


def test_the_schema_offers_only_doubts_and_code_words_them():
    form = concerns_form(["adhesion", "gloss"])
    offered = portable(form.model_json_schema())["properties"]["concerns"]["items"]
    assert offered["type"] == "object" and offered["properties"]["response"]["enum"] == ["adhesion", "gloss"]
    doubts = [
        {"variable": "room humidity", "kind": "unrecorded"},
        {"variable": "the gauge's age", "kind": "measurement", "response": "gloss"},
    ]
    assert validated(form, {"concerns": doubts}).model_dump(mode="json")["concerns"] == [
        "Could room humidity have varied between runs and affected adhesion?",
        "Could the gauge's age bias the measurement of gloss?",
    ]


def test_whatever_is_given_as_a_variable_the_record_holds_one_question():
    form = concerns_form(["adhesion"])
    lines = Path(__file__).with_name("remarks_later.txt").read_text("utf-8").splitlines()[1:]
    tried = [line[2:].rstrip(".") for line in lines] + ["heat? Yes. Time", "heat: no effect", "a 40% loss"]
    refused = 0
    for variable in tried:
        try:
            reply = validated(form, {"concerns": [{"variable": variable, "kind": "scope"}]})
        except LabtrioError:
            refused += 1
            continue
        [said] = reply.model_dump(mode="json")["concerns"]
        assert said.startswith("Would ") and [mark for mark in said if mark in ".?!:;,"] == ["?"]
    assert 0 < refused < len(tried)
