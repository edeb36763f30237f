"""Layouts, RDML, what is refused and why, and the border with `read_table`."""

import json
import zipfile

import pandas as pd
import pytest
import xlsxwriter

import labtrio
from labtrio import LabtrioError

GRID = "OD,1,2,3\nA,0.1,0.2,0.3\nB,0.4,0.5,0.6\n"
TWO_PLATES = f"Plate Number,P1\n{GRID}\nPlate Number,P2\n{GRID.replace('0.', '1.')}"


@pytest.fixture
def file(tmp_path):
    def write(text, name="export.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def full_grid(corner=""):
    rows = [
        [letter, *(f"{row}.{column:02}" for column in range(12))] for row, letter in enumerate("ABCDEFGH")
    ]
    return "".join(",".join(map(str, row)) + "\n" for row in [[corner, *range(1, 13)], *rows])


@pytest.mark.parametrize(
    "layout",
    [
        "dose,1,2,3\nA,5,10,\nB,,,20\n",
        "Well,dose\nA01,5\na2,10\nB03,20\n",
        "row;column;dose\nA;1;5\nA;2;10\nB;3;20\n",
        "row,column,dose\n1,1,5\n1,2,10\n2,3,20\n",
        "dose,sample,Well Position\n5,A3,A1\n10,B1,A2\n20,B2,B3\n",
        pd.DataFrame({"well": ["A1", "A2", "B3"], "dose": [5, 10, 20]}),
        pd.DataFrame({"dose": [5, 10, 20]}, pd.Index(["A1", "A2", "B3"], name="well")),
    ],
)
def test_a_layout_is_joined_by_well(layout, file):
    table = labtrio.read_plate(file(GRID), file(layout, "map.csv") if isinstance(layout, str) else layout)
    assert table["value"].tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    assert table["dose"].fillna(0).tolist() == [5, 10, 0, 0, 0, 20]
    assert table.attrs["notes"] == ("The layout leaves out 3 of the wells that were read: A3, B1 and B2.",)


def test_a_layout_of_one_plate_serves_all_and_one_of_several_goes_by_name(file):
    one = labtrio.read_plate(file(TWO_PLATES), file("well,drug\nA1,x\n", "one.csv"))
    assert one.loc[one["well"] == "A1", "drug"].tolist() == ["x", "x"]
    two = labtrio.read_plate(file(TWO_PLATES), file("plate,well,drug\nP2,A1,y\nP1,A1,x\n", "two.csv"))
    assert two.loc[two["well"] == "A1", ["plate", "drug"]].values.tolist() == [["P1", "x"], ["P2", "y"]]


def test_a_layout_replaces_the_files_labels_and_never_its_readings(file):
    export = file("Well,Sample,Cq\nA1,typed,20.5\n")
    table = labtrio.read_plate(export, file("well,sample,time,value\nA1,007,24,9\n", "map.csv"))
    assert table.loc[0, ["value", "sample", "time (layout)", "value (layout)"]].tolist() == [
        20.5,
        "007",
        24,
        9,
    ]


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("well,drug\nA1,x\nA1,y\n", "gives the well A1 twice"),
        ("well,drug\nA1,x\nZ99,y\n", "'Z99' in the column 'well' is no well"),
        ("well,drug\nH12,x\n", "none of the wells that were read"),
        (
            "plate,well,drug\n7,A1,x\n8,A1,y\n",
            r"plates \(7 and 8\) are named unlike the export's \(P1 and P2\)",
        ),
        ("drug,dose\nx,1\n", "a layout needs grids"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(layout, cause, file):
    with pytest.raises(LabtrioError, match=cause):
        labtrio.read_plate(file(TWO_PLATES), file(layout, "map.csv"))


def test_words_in_place_of_readings_are_flags(file):
    table = labtrio.read_plate(file("Well,Fluor,Content,Cq\nA1,FAM,Unkn,20.5\nA2,FAM,NTC,Undetermined\n"))
    assert table["flag"].fillna("").tolist() == ["", "Undetermined"]
    assert table["task"].tolist() == ["Unkn", "NTC"]


def test_the_files_own_map_labels_the_wells(file):
    own = "Layout\n,1,2,3\nA,STD1,STD2,BLK,Well ID\n,10,20,,Conc/Dil\n"
    own += "B,SPL1,SPL2,SPL3,Well ID\n,,,,Conc/Dil\n\n"
    table = labtrio.read_plate(file(own + GRID))
    assert table["measure"].unique().tolist() == ["OD"]
    assert table.loc[1, ["well", "value", "Well ID", "Conc/Dil"]].tolist() == ["A2", 0.2, "STD2", 20]


def test_each_sheet_of_a_workbook_is_a_plate(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "run.xlsx") as book:
        for name, first in (("Monday", 1.5), ("Tuesday", 2.5)):
            sheet = book.add_worksheet(name)
            for row, cells in enumerate([["OD", 1, 2, 3], ["A", first, 1.234, 3]]):
                sheet.write_row(row, 0, cells)
    table = labtrio.read_plate(tmp_path / "run.xlsx")
    assert table.groupby("plate")["value"].first().to_dict() == {"Monday": 1.5, "Tuesday": 2.5}
    assert labtrio.read_plate(tmp_path / "run.xlsx", sheet=2)["value"].tolist() == [2.5, 1.234, 3]


def workbook(path, sheets):
    with xlsxwriter.Workbook(path) as book:
        clock = book.add_format({"num_format": "h:mm:ss"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                sheet.write_row(row, 0, cells)
                if cells and isinstance(cells[0], float):
                    sheet.write(row, 0, cells[0], clock)
    return path


def test_skanits_steps_are_measures_and_its_layout_is_labels(tmp_path):
    def step(name, first):
        head = [["Measurement results"], [name], ["Wavelength: 450 nm"], [" "], ["Plate 1"], [" "]]
        return [*head, ["Abs", 1, 2, 3], ["A", first, 2, 3], ["B", 4, 5, 6]]

    lines = [["", "Group 1", "Group 1", "Group 1"], ["", "1 microg/ml", "1:2", "1:2"]]
    layout = [
        ["Name", "Plate 1"],
        [],
        ["", 1, 2, 3],
        ["A", "Std1", "Un1", "Un2"],
        *lines,
        ["B", "Std2", "Un3", "Un4"],
        *lines,
    ]
    scratch = [["", 1, 2, "", 4], ["A", 1, 2, 3, 4]]
    sheets = {
        "a": step("Absorbance 1", 1.5),
        "b": step("Blank Subtraction 1", 1.25),
        "Layout definitions": layout,
    }
    table = labtrio.read_plate(workbook(tmp_path / "run.xlsx", sheets | {"mine": scratch}))
    firsts = table.groupby(["plate", "measure"])["value"].first().to_dict()
    assert firsts == {
        ("Plate 1", "Absorbance 1 450 nm"): 1.5,
        ("Plate 1", "Blank Subtraction 1 450 nm"): 1.25,
    }
    assert table.iloc[4, 5:].tolist() == ["Un3", "Group 1", "1:2"]
    assert table.attrs["notes"] == ("Left out the sheet 'mine': line 1 lacks the number of column 3.",)


def test_a_workbooks_clock_runs_past_a_day(tmp_path):
    rows = [["Time", "A1"], [0.0, 0.1], [0.5, 0.2], [1.0, 0.3], [1.25, 0.4], [2.5, 0.5]]
    table = labtrio.read_plate(workbook(tmp_path / "run.xlsx", {"a": rows}))
    assert (table["time"] / 3600).tolist() == [0, 12, 24, 30, 60]


def test_a_workbook_as_cfx_packs_it(tmp_path):
    """Its parts are named in lower case, and with backslashes."""
    clean = workbook(tmp_path / "clean.xlsx", {"0": [["", "Well", "Fluor", "Cq"], ["", "A01", "FAM", 20.5]]})
    with zipfile.ZipFile(clean) as source, zipfile.ZipFile(tmp_path / "run.xlsx", "w") as packed:
        for name in source.namelist():
            packed.writestr(name.lower().replace("/", "\\"), source.read(name))
    assert labtrio.read_plate(tmp_path / "run.xlsx").loc[0, ["well", "value"]].tolist() == ["A1", 20.5]
    assert labtrio.read_table(tmp_path / "run.xlsx")["Cq"].tolist() == [20.5]


def test_a_time_with_no_unit_is_not_guessed(file):
    export = file("Time,A1\n0,0.1\n15,0.2\n")
    table = labtrio.read_plate(export)
    assert table["time"].isna().all() and table["cycle"].tolist() == [1, 2]
    assert "--time-unit" in table.attrs["notes"][0]
    assert labtrio.read_plate(export, time_unit="min")["time"].tolist() == [0, 900]


def test_two_reads_of_one_name_are_told_apart(file):
    table = labtrio.read_plate(file(f"{GRID}\n{GRID.replace('0.', '1.')}"))
    assert table.groupby("measure")["value"].first().to_dict() == {"OD": 0.1, "OD (2)": 1.1}


def test_numbers_that_belong_to_no_well_are_named(file):
    table = labtrio.read_plate(file(f"{GRID}\n1,2,3,4,5\n6,7,8,9,10\n"))
    assert table.attrs["notes"] == ("Left out: nothing says which wells the numbers on lines 5-6 are from.",)


def test_its_own_table_reads_back(file):
    table = labtrio.read_plate(file(TWO_PLATES))
    pd.testing.assert_frame_equal(labtrio.read_plate(file(table.to_csv(index=False))), table)


SOFTMAX = "Plate:\tP\t1.3\tPlateFormat\tEndpoint\tAbsorbance\tRaw\tFALSE\t1\t\t\t\t\t\t1\t450\t1\t3\t6\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("dose,yield\n1,2\n", "it has no readings in a grid"),
        ("drug,1,2,3\nA,x,y,z\nB,x,y,z\n", "labels wells but holds no readings"),
        ("1.5,2,3,4,5\n1.5,2,3,4,5\n", "nothing says which wells the numbers on lines 1-2 are from"),
        (",1,2,3\nA,1,2,3\nB,0,5,2,3\n", "line 3 has more numbers than its grid has columns"),
        (",1,2,3\nA,1,2,3\nC,1,2,3\nB,1,2,3\n", "line 4 has the row B again, or out of order"),
        (",1,2,,4\nA,1,2,3,4\nB,1,2,3,4\n", "line 1 lacks the number of column 3"),
        ("\t1\t2\t3\nA\t1,234\t2,345\t12\n", "line 2: '1,234' could be 1234 or 1.234"),
        ("Well,Ct\n1,20.5\n13,21.5\n", r"only numbered, up to 13; say how many the plate has \(--wells\)"),
        (SOFTMAX + "\tTemperature\t1\t2\t3\n\t25\t0.1\t0.2\t0.3\n", "has no ~End"),
        (
            SOFTMAX + "\tTemperature\t1\t2\t3\n\t25\t0.1\t0.2\t0.3\n~End\n",
            "line 3 does not fit grids of 2 rows",
        ),
        ('<rdml version="1.1"><experiment>', "its XML is damaged"),
        ("1," * 5_000_001, "limit of 5,000,000 cells"),
    ],
    ids=lambda each: each[:30],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, cause, file):
    with pytest.raises(LabtrioError, match=cause):
        labtrio.read_plate(file(text))


def test_an_instruments_own_file_is_named(file):
    with pytest.raises(LabtrioError, match="QuantStudio's own file; export it"):
        labtrio.read_plate(file("PK\x03\x04", "run.eds"))


def rdml(plate, reactions):
    return (
        '<rdml xmlns="http://www.rdml.org" version="1.2"><sample id="s"><type>std</type>'
        "<quantity><value>1000</value></quantity></sample>"
        f'<experiment id="e"><run id="r"><pcrFormat>{plate}</pcrFormat>'
        + "".join(
            f'<react id="{well}"><sample id="s"/><data><tar id="G"/>{data}</data></react>'
            for well, data in reactions.items()
        )
        + "</run></experiment></rdml>"
    )


@pytest.mark.parametrize(
    ("plate", "reaction", "well"),
    [
        ("<rows>16</rows><columns>24</columns>", 26, "B2"),
        ("<rows>8</rows><columns>12</columns>", 26, "C2"),
        ("48-well plate; A1-F8", 26, "D2"),
        ("free format", "C07", "C7"),
    ],
)
def test_rdml_numbers_its_wells_row_by_row(plate, reaction, well, tmp_path):
    with zipfile.ZipFile(tmp_path / "run", "w") as archive:
        archive.writestr("rdml_data.xml", rdml(plate, {reaction: "<cq>20.125</cq>", 1: "<cq>-1.0</cq>"}))
    table = labtrio.read_plate(tmp_path / "run")
    assert table.loc[0, ["well", "measure", "value", "task", "quantity"]].tolist() == [
        well,
        "Cq G",
        20.125,
        "std",
        1000,
    ]
    assert table.loc[1, ["well", "flag"]].tolist() == ["A1", "Undetermined"]


def test_rdml_with_no_cq_gives_its_curves(file):
    curve = "".join(f"<adp><cyc>{cycle}.0</cyc><fluor>{cycle / 4}</fluor></adp>" for cycle in (1, 2))
    table = labtrio.read_plate(file(rdml("free format", {"A1": curve})))
    assert table[["cycle", "value"]].values.tolist() == [[1, 0.25], [2, 0.5]]


def test_the_command_writes_the_table(command, file, tmp_path):
    layout = file("well,drug\nA1,x\n", "map.csv")
    result = command("plate", file(GRID), "--layout", layout, "--out", "long.csv", "--json")
    assert json.loads(result.stdout)["measures"][0]["readings"] == 6
    assert labtrio.read_table(tmp_path / "long.csv").loc[0, ["well", "value", "drug"]].tolist() == [
        "A1",
        0.1,
        "x",
    ]


@pytest.mark.parametrize(
    "text",
    [
        full_grid("OD") + "\n" + full_grid("GFP"),
        "Procedure Details\n" + "".join(f"\n{read}\nTime,A1,A2\n0:01:00,1,2\n0:02:00,3,4\n" for read in "XY"),
        rdml("free format", {"A1": "<cq>20</cq>"}),
    ],
)
def test_read_table_sends_an_export_of_several_tables_to_read_plate(text, file):
    with pytest.raises(LabtrioError, match="read_plate"):
        labtrio.read_table(file(text))


@pytest.mark.parametrize(
    ("text", "options", "shape"),
    [
        (full_grid("OD"), {}, (8, 13)),
        (full_grid("product") + "total" + ",1" * 12, {}, (8, 13)),
        (full_grid("OD") + "\n" + full_grid("GFP"), {"header": 11}, (8, 13)),
        ("Well,Content,Cq\nA1,Unkn,20.5\nA2,NTC,35.5\n", {}, (2, 3)),
        ("Block Type,Cycle Nr.,load\nsolid,1,20.5\nhollow,2,35.5\n", {}, (2, 3)),
        ("Measurement results\n\nmix,strength\nC1,20.5\nC2,35.5\nplain,30.5\n", {}, (3, 2)),
    ],
)
def test_read_table_still_reads_what_is_one_table(text, options, shape, file):
    assert labtrio.read_table(file(text), **options).shape == shape


def test_wide_columns_are_stacked_with_their_lines_and_limits(file):
    table = labtrio.read_table(file("mouse,0,7,note\nm1,20.5,Undetermined,x\nm2,,22.5,y\n"), long="0..7")
    assert table.fillna(-1).values.tolist() == [
        ["m1", "x", 0, 20.5],
        ["m1", "x", 7, -1],
        ["m2", "y", 0, -1],
        ["m2", "y", 7, 22.5],
    ]
    assert table.attrs["lines"] == (2, 2, 3, 3)
    assert table.attrs["censored"] == {"value": {1: "Undetermined"}}


def test_bare_columns_keep_their_pairs_and_lose_their_padding(command, file, tmp_path):
    command("convert", file("before,after\n1.5,2.5\n3.5,\n"), "long.csv", "--long", "..")
    assert (
        tmp_path / "long.csv"
    ).read_text() == "record,condition,value\n1,before,1.5\n1,after,2.5\n2,before,3.5\n"
    with pytest.raises(LabtrioError, match="did you mean 'after'"):
        labtrio.read_table(tmp_path / "export.csv", long=["before", "aftr"])


def test_some_lines_of_an_ordinary_table_are_not_taken_for_a_small_plate(tmp_path):
    primers = ["silane"] * 3 + ["none"] * 4 + ["silane"] * 3  # "none" could be a well with no reading
    lines = [f"{run},70,{primer},smooth,1,{9 + run / 7:.2f}" for run, primer in enumerate(primers, 1)]
    (tmp_path / "study.csv").write_text("\n".join(["run,temp,primer,roughness,day,adhesion", *lines]))
    with pytest.raises(labtrio.LabtrioError):
        labtrio.read_plate(tmp_path / "study.csv")


def test_serial_numbers_that_outrun_a_plate_are_not_wells(file):
    with pytest.raises(LabtrioError):
        labtrio.read_plate(file("additive,area\n" + "".join(f"A{n:03},{n / 7:.3f}\n" for n in range(1, 120))))
