"""Strata, counts, grades, censoring, curves and sample sizes, against the bands that R's methods span."""

import json
from collections.abc import Mapping

import pytest

import labtrio


@pytest.mark.parametrize("index", range(29))
def test_each_case_lies_within_rs_answers(shared, index):
    case = json.loads((shared / "mixed/cases.json").read_text())[index]
    table = [shared / "mixed" / case["file"]] if case["file"] else []
    result = getattr(labtrio, case["function"])(*table, **case["call"])
    for expected in case["expect"]:
        value = result
        for key in expected["path"]:
            value = value[key] if isinstance(value, Mapping) else getattr(value, key)
        where = f"{case['name']}: {'.'.join(expected['path'])}"
        if "equals" in expected:
            assert value is expected["equals"], where
        else:
            assert expected["low"] <= value <= expected["high"], where
    assert type(result).model_validate_json(result.model_dump_json()) == result
