"""Exports as fourteen instruments wrote them, against values looked up in the files."""

import json

import numpy as np
import pytest

import labtrio

FILES = """gen5_endpoint.txt gen5_kinetic.csv bmg_96.csv bmg_384.csv softmax_endpoint.txt softmax_kinetic.txt
envision.csv tecan_endpoint.txt tecan_kinetic.csv skanit.xlsx quantstudio.txt cfx.csv rdml.rdml grids.csv"""


@pytest.fixture(params=FILES.split())
def case(request, shared):
    cases = json.loads((shared / "plates" / "plates.json").read_text())
    return next(each for each in cases if each["file"] == request.param)


def test_every_reading_is_at_its_well(case, shared, tmp_path):
    nameless = tmp_path / "export"
    nameless.write_bytes((shared / "plates" / case["file"]).read_bytes())
    layout = shared / "plates" / case["layout"] if "layout" in case else None
    table = labtrio.read_plate(nameless, layout)

    assert list(table.columns[:5]) == ["plate", "well", "measure", "time", "value"]
    assert not table.duplicated(["plate", "well", "measure", "time"]).any()
    assert table.attrs["notes"] == ()
    numbers = table.dropna(subset="value")
    assert numbers["well"].nunique() == case["wells"]
    assert table["well"].nunique() == case["wells"] + case.get("wells_without_cq", 0)
    assert len(numbers) >= case["readings"]
    for probe in case["probes"]:
        rows = numbers[
            (numbers["well"] == probe["well"]) & np.isclose(numbers["value"], probe["value"], 1e-6)
        ]
        if "time" in probe:
            rows = rows[(rows["time"] - probe["time"]).abs() <= 1]
        for name, label in probe.get("labels", {}).items():
            rows = rows[rows[name] == label]
        assert len(rows), probe


def test_read_table_reads_it_whole_or_names_read_plate(case, shared):
    path = shared / "plates" / case["file"]
    shapes = {"cfx.csv": (48, 15), "skanit.xlsx": (8, 13)}
    if case["file"] in shapes:
        assert labtrio.read_table(path).shape == shapes[case["file"]]
    else:
        with pytest.raises(labtrio.LabtrioError, match="read_plate"):
            labtrio.read_table(path)
