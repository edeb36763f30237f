"""A concentration that spans decades, or hardly any, in a report."""

import re

import numpy as np
import pytest

import labtrio


def finished(folder, low, high, measure):
    spec = {
        "budget": 16,
        "batch": 8,
        "factors": {"conc": {"low": low, "high": high, "scale": "log"}},
        "responses": {"y": {"goal": "maximize"}},
    }
    campaign = labtrio.Campaign.create(spec, folder)
    while len(sheet := campaign.ask()):
        campaign.tell(sheet.assign(y=1000 + measure(np.log10(sheet.conc)) + 0.01 * np.sin(7 * sheet.run)))
    return campaign


@pytest.mark.parametrize(("low", "high"), [(1e-9, 1e-3), (2e-6, 4e-5), (0.2, 6), (40, 90)])
def test_the_axis_has_ticks_that_can_be_told_apart(tmp_path, low, high):
    finished(tmp_path, low, high, lambda x: x).report()
    svg = (tmp_path / "figures" / "effects-1.svg").read_text(encoding="utf-8")
    labels = re.findall(r">([^<]+)</text>", svg)
    ticks = [float(each.replace("\N{MINUS SIGN}", "-")) for each in labels[: labels.index("conc")]]
    assert 3 <= len(set(ticks)) == len(ticks) <= 6
    assert low / 2 < min(ticks) < max(ticks) < high * 2


@pytest.mark.parametrize(("peak", "at_an_end"), [(-7, False), (-12, True)])
def test_the_end_of_a_range_is_judged_on_its_own_scale(tmp_path, peak, at_an_end):
    report = finished(tmp_path, 1e-9, 1e-3, lambda x: -((x - peak) ** 2)).report()
    assert ("end of its range" in report.read_text(encoding="utf-8")) == at_an_end
