"""Amounts, mixes and the files that go to the bench."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio import LabtrioError

MIX = {
    "amount": 100,
    "unit": "µl",
    "diluent": "water",
    "stocks": {"salt": 1000},
    "reagents": {"buffer": 20, "enzyme": 5},
    "controls": {"blank": {"kind": "blank", "replaces": "enzyme"}},
}


def carried_out(transfers):
    """What a liquid handler would leave in each well. No tube may run dry."""
    holds = defaultdict(Counter)
    for source, destination, well, volume in transfers:
        drawn = Counter({source: volume})
        if source in holds:
            assert volume <= holds[source].total() * (1 + 1e-3), source
            share = volume / holds[source].total()
            drawn = Counter({name: share * amount for name, amount in holds[source].items()})
            holds[source].subtract(drawn)
        holds[well or destination].update(drawn)
    return holds


@pytest.mark.parametrize("seed", range(30))
def test_the_transfers_give_each_well_its_settings_and_none_is_too_small(seed):
    rng = np.random.default_rng(seed)
    stocks = {"mg": 25, "primer": float(rng.choice([10, 100, 1000])), "dntp": float(rng.choice([10, 200]))}
    controls = {
        "NTC": {"kind": "no-template", "each_run": bool(seed % 2)},
        "curve": {"kind": "standard", "quantities": [1, 10, 100], "wells": 1},
    }
    template = float(rng.choice([0.2, 2]))
    bench = {"positions": 96, "amount": 20, "unit": "uL", "diluent": "water", "stocks": stocks}
    bench |= {"reagents": {"buffer": 4, "enzyme": 0.1, "template": template}, "replicates": seed % 3 + 1}
    bench |= {"controls": controls if seed % 5 else {}} | ({"channels": 8} if seed % 4 == 3 else {})
    factors = {
        "mg": {"low": 0, "high": 4},
        "primer": {"low": 0.05, "high": 1},
        "enzyme": {"levels": ["A", "B"]},
    }
    spec = {"budget": 6, "batch": 6, "factors": factors, "fixed": {"dntp": 0.2}, "bench": bench}
    settings = [
        {
            "mg": float(rng.choice([0, 0.1, 2, 4])),
            "primer": round(rng.uniform(0.05, 1), 2),
            "enzyme": "AB"[n % 2],
        }
        for n in range(6)
    ]
    runs = [{"run": number, "block": 1, "settings": each} for number, each in enumerate(settings, 1)]
    campaign = spec | {"responses": {"cq": {"goal": "minimize"}}}
    order = labtrio.load_skill("protocol").execute({"campaign": campaign, "runs": runs})
    holds = carried_out(
        (each.source, each.destination, each.position, each.amount) for each in order.transfers
    )
    for line in order.lines:
        well, wanted = holds[line.position], line.settings | {"dntp": 0.2}
        assert well.total() == pytest.approx(20, rel=2e-3)
        for name, stock in stocks.items():
            assert well[f"{name} stock"] * stock / 20 == pytest.approx(wanted[name], rel=3e-3)
        assert well[f"enzyme {wanted['enzyme']}"] == pytest.approx(0.1, rel=3e-3)
        assert well["template"] == pytest.approx(0 if line.control else template, rel=3e-3)
        assert well[line.control] == pytest.approx(template * line.control.startswith("curve"), rel=3e-3)
    for each in order.transfers:
        assert each.amount >= 0.5 or (each.source == "water" and "too little" in order.cautions[-1])


def test_mixes_have_their_overage_and_the_file_lists_every_transfer(assay):
    handed = assay.start(MIX | {"overage": 0.2}).work_order()
    listed = pd.read_csv(handed.transfers, keep_default_na=False)
    assert list(listed.columns) == ["source", "destination", "well", "volume", "unit"]
    assert Path(handed.transfers).read_bytes().isascii()
    into = listed.groupby("destination").volume.sum()
    assert into["run 1 mix"] == pytest.approx(3 * 95 * 1.2, rel=1e-3)  # the enzyme goes in last
    assert into["master mix"] == pytest.approx(
        1.2 * listed.volume[listed.source == "master mix"].sum(), rel=1e-3
    )
    holds = carried_out(listed.iloc[:, :4].itertuples(index=False))
    for row in handed.wells.to_dict("records"):
        assert holds[row["position"]]["salt stock"] == pytest.approx(row["salt stock µl"], rel=2e-3)
        assert holds[row["position"]]["enzyme"] == row["enzyme µl"] == (0 if row["control"] else 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"amount": 400}, "overfills a well of 350 µl"),
        ({"amount": 150, "positions": 384}, "overfills a well of 120 µl"),
        ({"capacity": 50}, "overfills a well of 50 µl"),
        (
            {"stocks": {"salt": 350}},
            "a run at salt 300 takes 110.714 of stocks, more than bench.amount = 100",
        ),
    ],
)
def test_an_overfull_well_is_refused_before_any_run_is_planned(assay, changes, message):
    with pytest.raises(LabtrioError, match=message):
        assay.start(MIX | changes)
    assert not (assay.folder / "campaign").exists()


def test_a_constraint_that_keeps_the_well_from_overfilling_is_believed(assay):
    limit = [{"terms": {"salt": 1}, "max": 250}]
    assert len(assay.start(MIX | {"stocks": {"salt": 350}}, constraints=limit).work_order().wells) == 27


def test_a_volume_that_no_dilution_saves_is_refused_until_the_stock_changes(assay):
    campaign = assay.start(MIX | {"stocks": {"salt": 1e9}})
    with pytest.raises(LabtrioError, match=r"of salt, under bench\.smallest = 0\.5 µl, and no dilution"):
        campaign.work_order()
    assert not list(campaign.directory.glob("batch-*"))
    campaign.amend({"bench": assay.spec(MIX | {"stocks": {"salt": 5e5}})["bench"]}, "a weaker stock")
    assert "diluted 1 in" in campaign.work_order().cautions[0]


def test_a_new_stock_gives_a_new_sheet_with_the_same_wells(assay):
    campaign = assay.start(MIX)
    first = campaign.work_order("xlsx")
    assert campaign.work_order("xlsx").sheet == first.sheet
    campaign.amend({"bench": assay.spec(MIX | {"stocks": {"salt": 2000}})["bench"]}, "a new bottle")
    second = campaign.work_order("xlsx")
    old, new = (labtrio.read_table(each.sheet) for each in (first, second))
    assert list(old.position) == list(new.position)
    assert list(old["salt stock µl"]) == list(2 * new["salt stock µl"])


def test_amounts_are_no_nuisance_and_one_written_over_is_queried(assay):
    campaign = assay.start(MIX | {"positions": [], "replicates": 1, "controls": {}})
    sheet = labtrio.read_table(campaign.work_order().sheet).assign(rate=np.arange(8.0))
    sheet.loc[2, "salt stock µl"] = 1
    receipt = assay.tell(campaign, sheet)
    assert receipt.nuisance == [] and len(receipt.not_taken) == 1 and "make salt 10;" in receipt.not_taken[0]


def wide_campaign(folder, count):
    names = ["magnesium", "primer", "dNTP", "betaine", "polymerase", *(f"additive_{n}" for n in range(20))]
    factors = {name: {"low": 0.1, "high": 0.9, "unit": "mM"} for name in names[:count]}
    bench = {"amount": 50, "unit": "uL", "stocks": dict.fromkeys(factors, 30)}
    spec = {"budget": 32, "batch": 16, "factors": factors, "responses": {"Cq": {"goal": "minimize"}}}
    return labtrio.Campaign.create(spec | {"bench": bench}, folder)


def printed_tables(page):
    """Each table's rows, and how far it overhangs, with the print styles on letter paper turned sideways."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs Chromium")
    html = page.read_text("utf-8")
    assert "size: landscape; margin: 10mm" in html
    page.with_name("paper.html").write_text(html.replace("@media print", "@media all"), "utf-8")
    (probe := page.with_name("probe.html")).write_text(
        '<iframe src="paper.html" style="width: 259mm; height: 9999px; border: 0" onload="'
        "const page = this.contentDocument; document.title = encodeURIComponent(JSON.stringify("
        "[...page.querySelectorAll('table')].map(table => [table.getBoundingClientRect().right - "
        'this.clientWidth, [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))])))">'
        "</iframe>"
    )
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={page.with_name('profile')}", "--dump-dom"]
    flags += ["--no-first-run"] + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    dom = subprocess.run(
        [browser, *flags, probe.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    return json.loads(unquote(re.search(r"<title>(.*?)</title>", dom)[1]))


@pytest.mark.parametrize("count", [5, 12])
def test_paper_and_workbook_hold_the_same_columns_and_amounts(tmp_path, count):
    campaign = wide_campaign(tmp_path / "mix", count)
    handed = campaign.work_order("xlsx")
    book = pd.read_excel(handed.sheet, sheet_name=None, engine="calamine")
    saved = next(iter(book.values())).drop(columns="sheet id")
    assert list(saved["primer stock uL"]) == pytest.approx(list(50 * saved.primer / 30), rel=1e-3)
    tables = printed_tables(Path(handed.work_order))
    assert max(overhang for overhang, _ in tables) < 1
    on_paper = {
        name.removesuffix(" mM"): list(cells)
        for _, rows in tables
        for name, *cells in zip(*rows, strict=True)
        if rows[0][0] == "run"
    }
    assert on_paper.keys() == set(saved.columns)
    for name, cells in saved.items():
        assert [float(each or "nan") for each in on_paper[name]] == pytest.approx(list(cells), nan_ok=True)


def test_the_workbook_has_the_mixes_and_the_map_that_are_printed(assay):
    name = "<b>&buffer"
    handed = assay.start(MIX | {"reagents": {name: 20, "enzyme": 5}, "channels": 8}).work_order("xlsx")
    book = pd.read_excel(handed.sheet, sheet_name=None, engine="calamine")
    assert list(book)[1:] == ["Master mix", "Mixes", "Into the wells", "Plate 1", "Strips of plate 1"]
    html = Path(handed.work_order).read_text("utf-8")
    assert name not in html and f"<td>{book['Master mix'][f'{name} µl'][0]:g}</td>" in html
    on_the_map = book["Plate 1"].set_index("row")
    for row in handed.wells.itertuples():
        assert on_the_map.loc[row.position[0], f"column {row.position[1:]}"] == (
            row.control or f"run {row.run}"
        )
