"""Workbooks in, and tables out."""

import json
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xlwt
from xlsxwriter import Workbook

import labtrio
from labtrio.formats.reading import workbook
from labtrio.formats.writing import write_table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.xlsx"


def test_a_cover_sheet_an_offset_and_merged_labels(path):
    with Workbook(path) as book:
        book.add_worksheet("About").write("A1", "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write_row("C3", ["group", "y", "ok"])
        sheet.merge_range("C4:C5", "a", book.add_format())
        sheet.write("C6", "b")
        sheet.write_column("D4", [1.5, "2,5", "Undetermined"])
        sheet.write_column("E4", [True, False, True])
    table = labtrio.read_table(path)
    assert table.fillna(-1).to_dict("list") == {
        "group": ["a", "a", "b"],
        "y": [1.5, 2.5, -1],
        "ok": [True, False, True],
    }
    assert table.attrs["lines"] == (4, 5, 6)
    assert labtrio.read_table(path, 2).equals(table)
    with pytest.raises(labtrio.LabtrioError, match="did you mean 'Data'"):
        labtrio.read_table(path, "Dta")


def test_a_formula_without_a_result_is_not_taken_for_an_empty_cell(path):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["x", "y"])
        sheet.write("A2", 1)
        sheet.write_formula("B2", "=A2*2", None, "")
    with pytest.raises(labtrio.LabtrioError, match="cell B2 has a formula but no result"):
        labtrio.read_table(path)


def test_a_tiny_workbook_that_spans_billions_of_cells_is_refused(path):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(labtrio.LabtrioError, match="cells, and the limit"):
        labtrio.read_table(path)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED", 1_000_000)
    with Workbook(path) as book:
        book.add_worksheet().write_column("A1", ["x" * 30_000] * 100)
    with pytest.raises(labtrio.LabtrioError, match="its text unpacks to 3 MB"):
        labtrio.read_table(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 5_000_000)
    with pytest.raises(labtrio.LabtrioError, match="it unpacks to 5 MB"):
        labtrio.read_table(path)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_what_is_written_is_read_back(tmp_path, suffix):
    texts = ["=1+1", "@x", "+cmd|a", "-", "'=quoted", 'a "b", c\nd', "-DMSO", "5 µM 温度"]
    days = pd.date_range("2024-01-02", periods=8, freq="36h", unit="us")
    table = pd.DataFrame(
        {"=name": texts, "y": [-1.5, None, 1e-9, 3, 1234.567, 0.1, 7, 8], "n": range(8), "when": days}
    )
    write_table(table, tmp_path / f"t.{suffix}")
    pd.testing.assert_frame_equal(labtrio.read_table(tmp_path / f"t.{suffix}"), table)


def test_formulas_stay_text(tmp_path, path):
    table = pd.DataFrame({"=a": ["=1+1", "-2+3", "\t=x", "-2"], "day": date(2024, 1, 2)})
    write_table(table, tmp_path / "t.csv")
    first = [line.split(",")[0] for line in (tmp_path / "t.csv").read_text().splitlines()]
    assert first == ["'=a", "'=1+1", "'-2+3", "'\t=x", "-2"]
    write_table(table, path)
    assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, path):
    path.write_text("old")
    with pytest.raises(labtrio.LabtrioError, match="over 32,767 letters"):
        write_table(pd.DataFrame({"a": ["x", "y" * 40_000]}), path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("t.xlsx", "old")]


def test_convert_writes_iso_dates_and_neither_guesses_nor_overwrites(command, tmp_path):
    (tmp_path / "in.csv").write_text("Plate 1\n\nday;y\n01/02/2024;1,5\n03/02/2024;NA\n")
    refused = command("convert", "in.csv", "out.csv")
    assert (refused.returncode, "--dates" in refused.stderr) == (2, True)
    assert json.loads(command("convert", "in.csv", "out.csv", "--dates", "dmy", "--json").stdout)["rows"] == 2
    with pytest.raises(labtrio.LabtrioError, match="exists"):
        labtrio.load_skill("convert").execute({"table": {"a": [1]}, "out": str(tmp_path / "out.csv")})
    assert (tmp_path / "out.csv").read_text() == "day,y\n2024-02-01,1.5\n2024-02-03,\n"


@pytest.mark.parametrize("seed", range(5))
def test_a_workbook_gives_the_numbers_that_it_shows(tmp_path, seed):
    rng = np.random.default_rng(seed)
    scales = {"0%": 100, "0.00%": 100, "0.0 %;[Red]-0.0 %": 100, '0.0"%"': 1, "0.0\\%": 1, "0.00": 1}
    shown, formats = rng.uniform(-120, 120, (6, 30)).round(1), rng.choice(list(scales), (6, 30))
    old_book = xlwt.Workbook()
    old_sheet = old_book.add_sheet("Data")
    styles = {each: xlwt.easyxf(num_format_str=each) for each in scales}
    with Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for column in range(30):
            sheet.write(1, column, f"y{column}")
            old_sheet.write(1, column, f"y{column}")
        for (row, column), number_format in np.ndenumerate(formats):
            held = shown[row, column] / scales[number_format]
            sheet.write(row + 2, column, held, book.add_format({"num_format": str(number_format)}))
            old_sheet.write(row + 2, column, held, styles[number_format])
    old_book.save(tmp_path / "t.xls")
    for name in ("t.xlsx", "t.xls"):
        assert labtrio.read_table(tmp_path / name).to_numpy().tolist() == shown.tolist()


@pytest.mark.parametrize("results", [None, [2.5, 0]])
def test_the_zero_that_a_library_saves_for_a_formula_is_no_result(path, results):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["gross", "tare", "net"])
        for row, gross in enumerate([12.5, 10], start=2):
            sheet.write_row(f"A{row}", [gross, 10])
            sheet.write_formula(f"C{row}", f"=A{row}-B{row}", None, *([results[row - 2]] if results else []))
        sheet.conditional_format("C2:C3", {"type": "data_bar", "data_bar_2010": True})
    if results:
        assert labtrio.read_table(path).net.tolist() == results
    else:
        with pytest.raises(labtrio.LabtrioError, match="cell C2 has a formula but no result"):
            labtrio.read_table(path)


def test_a_fraction_typed_as_text_among_percentages_is_not_guessed_at(path):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["yield", 0.9, "0.853"], book.add_format({"num_format": "0%"}))
    with pytest.raises(labtrio.LabtrioError, match="line 3 has the text"):
        labtrio.read_table(path)
