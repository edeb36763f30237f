"""A response's kind and bounds."""

import math

import pytest

from labtrio import LabtrioError
from labtrio.schema.base import validated
from labtrio.schema.responses import Response


@pytest.mark.parametrize(
    ("response", "possible", "impossible"),
    [
        ({"bounds": [0, 100]}, [0, 100, 100.4, -1.5], [853, -40]),
        ({"bounds": [0, math.inf], "noise_sd": 1}, [1e9, -2], [-12]),
        ({"kind": "count"}, [0, 17], [-1, 2.5]),
        ({"kind": "pass-fail"}, [0, 1], [0.5, 2]),
        ({"kind": "grade", "bounds": [0, 5]}, [0, 2.5, 5], [5.1, -1]),
        ({}, [-1e9, 1e9], []),
    ],
)
def test_a_reading_is_impossible_only_beyond_what_noise_explains(response, possible, impossible):
    response = Response(**response)
    assert [response.impossible(value) for value in possible] == [None] * len(possible)
    assert all(response.impossible(value).startswith(f"{value:g} is") for value in impossible)


def test_an_open_bound_survives_json():
    response = Response(bounds=[0, math.inf])
    assert Response.model_validate_json(response.model_dump_json()).possible == (0, math.inf)


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ({"bounds": [5, 1]}, "5 should be below 1"),
        ({"bounds": [0, 100], "target": 120}, "target = 120"),
        ({"kind": "pass-fail", "min": 90}, "min = 90 cannot be met"),
        ({"kind": "count", "max": -1}, "max = -1 cannot be met"),
    ],
)
def test_an_aim_outside_the_bounds_is_refused(response, words):
    with pytest.raises(LabtrioError, match=words):
        validated(Response, response)


def test_results_fill_in_only_what_was_not_declared():
    assert Response().as_seen([0, 1, 1]).kind == "pass-fail"
    assert Response().as_seen([3, 0.2]).possible == (0, math.inf)
    assert Response(unit="%").as_seen([30, 99]).possible == (0, 100)
    assert Response(unit="%").as_seen([30, 250]).possible == (0, math.inf)
    assert Response().as_seen([3, -0.2]).possible == (-math.inf, math.inf)
    assert Response(target=-2).as_seen([3, 1]).possible == (-math.inf, math.inf)
    assert Response(bounds=[-5, 5]).as_seen([0, 1]).possible == (-5, 5)
