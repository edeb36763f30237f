"""The arrangements that each maker's export settings give, filled with made-up readings.

A case is the file, with | between cells, and all that it holds as (well, measure, time, value).
"""

# ruff: noqa: E501 (the lines of a file are kept whole)

import datetime
from typing import NamedTuple

import pandas as pd
import pytest
import xlsxwriter

import labtrio

LETTERS = "ABCDEFGHIJKLMNOP"


class Case(NamedTuple):
    text: str
    readings: list
    plates: tuple = ()


def value(row, column, read=0):
    return round(0.1 + row + column / 100 + 20 * read, 4)


def lines(rows=8, columns=12, read=0, left="", right="", only=None):
    """The lines of a grid. `left` may hold {letter}."""
    return "\n".join(
        left.format(letter=LETTERS[row])
        + "|".join(str(value(row, c, read)) if not only or only(row, c) else "" for c in range(columns))
        + right
        for row in range(rows)
    )


def numbers(columns=12):
    return "|".join(map(str, range(1, columns + 1)))


def plate(measure, rows=8, columns=12, read=0, time=None, only=None):
    places = [(row, c) for row in range(rows) for c in range(columns) if not only or only(row, c)]
    return [(f"{LETTERS[row]}{c + 1}", measure, time, value(row, c, read)) for row, c in places]


def grid(read=0, corner="", right="", left=""):
    return f"{left}{corner}|{numbers(3)}\n{lines(2, 3, read, left + '{letter}|', right)}"


def small(measure, read=0, time=None):
    return plate(measure, 2, 3, read, time)


def series(measure, times, **wells):
    return [
        (well, measure, t, v) for well, values in wells.items() for t, v in zip(times, values, strict=True)
    ]


def once(measure, **wells):
    return [(well, measure, None, each) for well, each in wells.items()]


def inner(row, column):
    return 0 < row < 7 and 0 < column < 11


def two_lines_a_row(left=""):
    first, second = lines(2, 3, 0, left + "{letter}|", "|450"), lines(2, 3, 1, left + "|", "|570")
    pairs = zip(first.split("\n"), second.split("\n"), strict=True)
    return f"{left}|{numbers(3)}\n" + "\n".join(line for pair in pairs for line in pair)


GEN5 = "Software Version|3.12.08\n\nPlate Number|Plate 1\nDate|2/8/2026\nTime|5:27:40 AM\n\n"
MARS = "User: USER|Path: C:\\Data|Test run no.: 4\nTest name: OD|Date: 5/14/2021|Time: 3:29:50 PM\n\nID1: P7|ID2:\nAbsorbance\n\n"
TECAN = "Application: Tecan i-control||||Tecan i-control 2.0\nDate:|1/10/2014\nTime:|11:03:53\n\nPlate||||Greiner 96\n\n"
SKANIT = "Measurement results\nassay.skax\n8/23/2024 3:02:30 PM\n \nAbsorbance 1\n"
QUANTSTUDIO = (
    "* Block Type = {}\n* Experiment Barcode = \n* Instrument Type = QuantStudio(TM) 7 Flex System\n\n"
)


def envision(plate=1, repeat=1, label="Lum(1)", barcode=""):
    return (
        "Plate information\nPlate|Repeat|Barcode|Measured height|Group|Label|ScanX|ScanY|Measinfo|Kinetics|\n"
        f"{plate}|{repeat}|{barcode}|14.35|1|{label}|0|0|De=1st Ex=Btm|0|\n\n"
    )


BACKGROUND = "Background information\nPlate|Label|Result|Signal|Flashes/Time|Meastime|\n1|Lum|0|4|0.1|00:00:00.000|\n\n"


def softmax(form, kind, wavelengths, body, mode="Absorbance|Raw", more="1|8"):
    settings = f"{kind}|{mode}|FALSE|2||||||{len(wavelengths.split())}|{wavelengths}|1|12|96|{more}"
    return f"##BLOCKS= 1\nPlate:|P1|1.3|{form}|{settings}\n{body}\n~End\nOriginal Filename: x\n"


def softmax_grid(step, read=0, only=None):
    return f"{step}|25.1|" + lines(read=read, left="||", only=only)[2:] + "\n"


CASES = {
    "gen5, a read named by a number, and a masked well": Case(
        f"{GEN5}660\n|1|2|3\nA|0.1|0.2|OVRFLW|660\nB|*0.356*|0.5|0.6|660\n\nCurve Name|A|B\nCurve|0.003|0.05",
        once("660", A1=0.1, A2=0.2, A3=None, B1=None, B2=0.5, B3=0.6),
    ),
    "gen5, as excel has it": Case(f"{GEN5}Results\n{two_lines_a_row('|')}", small("450") + small("570", 1)),
    "gen5, two plates": Case(
        f"{GEN5}Results\n{grid(0, right='|Lum')}\n\n{GEN5.replace('Plate 1', 'Plate 2')}{grid(1, right='|Lum')}",
        small("Lum") + small("Lum", 1),
        ("Plate 1", "Plate 2"),
    ),
    "gen5, a stopped run": Case(
        f"{GEN5}600\n\nTime|T∞ 600|A1|A2|A3\n0:04:22|30.0|0.1|0.2|0.3\n25:04:22|30.1|0.4|0.5|0.6\n"
        "0:00:00\n0:00:00||||\n\nResults\n" + grid(0, right="|Max V [600]"),
        series("600", [262, 90262], A1=[0.1, 0.4], A2=[0.2, 0.5], A3=[0.3, 0.6]) + small("Max V [600]"),
    ),
    "gen5, a grid for each time": Case(
        f"{GEN5}OD:600 - Time 1 (0:00:10)\n{grid(0, right='|OD:600 Read#1')}\n\n"
        f"OD:600 - Time 2 (0:10:10)\n{grid(1, right='|OD:600 Read#2')}",
        small("OD:600", 0, 10) + small("OD:600", 1, 610),
    ),
    "gen5, lines of the user's own above the table": Case(
        f"{GEN5}Read 1:600\n|||blank|wild type\n|Time|T° Read 1:600|A1|A2|mean\n|0:07:33|30.0|0.1|0.2|0.15\n"
        "|0:17:33|30.0|0.3|0.4|0.35",
        series("Read 1:600", [453, 1053], A1=[0.1, 0.3], A2=[0.2, 0.4]),
    ),
    "gen5, a clock that a spreadsheet wrapped": Case(
        f"{GEN5}600\nTime|A1\n12:00:00|0.1\n23:50:00|0.2\n0:10:00|0.3",
        series("600", [43200, 85800, 87000], A1=[0.1, 0.2, 0.3]),
    ),
    "gen5, a table of statistics": Case(
        "Results\n\nWell ID|Well|450|Count|Mean|Std Dev|CV (%)\nSPL1|A1|0.1|2|0.15|0.07|47.1\n|B1|0.2||||",
        once("450", A1=0.1, B1=0.2),
    ),
    "mars, 1536 wells": Case(
        f"{MARS}Raw Data (No filter)\n\n|1|2|48\nA|1|2|3\nY|4|5|6\ne|7|8|9",
        once("Raw Data (No filter)", A1=1, A2=2, A48=3, Y1=4, Y2=5, Y48=6, AE1=7, AE2=8, AE48=9),
        ("P7",),
    ),
    "mars, no labels": Case(f"{MARS}Raw Data (450)\n\n{lines()}", plate("Raw Data (450)")),
    "mars, a table": Case(
        f"{MARS}Well Row|Well Col|Content|Raw Data (450 1)|Raw Data (570 2)\nA|1|Blank B|0.1|0.2\nB|12|Sample X1|0.3|0.4",
        once("Raw Data (450 1)", A1=0.1, B12=0.3) + once("Raw Data (570 2)", A1=0.2, B12=0.4),
    ),
    "mars, a kinetic table with an empty line after each": Case(
        f"{MARS}Well Row|Well Col|Content| Raw Data (600)| Raw Data (600)\n\n||Time|0 h |1 h 15 min\n\n"
        "A|1|Sample X1|0.081|0.097\n\nC|2|Sample X26|0.09|0.1\n",
        series("Raw Data (600)", [0, 4500], A1=[0.081, 0.097], C2=[0.09, 0.1]),
    ),
    "mars, a kinetic table turned": Case(
        f"{MARS}Well||A01|A02|A03\nContent|Time [min]|Sample X1|Sample X2|Blank B\n"
        "Raw Data (600)|0|0.1|0.2|0.3\nRaw Data (600)|1.5|0.4|0.5|0.6",
        series("Raw Data (600)", [0, 90], A1=[0.1, 0.4], A2=[0.2, 0.5], A3=[0.3, 0.6]),
    ),
    "mars, a kinetic table turned, with rows and columns apart": Case(
        f"{MARS}Well Row||A|A|B\nWell Col||1|2|1\nContent|Time [s]|Sample X1|Sample X2|Blank B\n"
        "Raw Data (600)|0|0.1|0.2|0.3\nRaw Data (600)|30|0.4|0.5|0.6",
        series("Raw Data (600)", [0, 30], A1=[0.1, 0.4], A2=[0.2, 0.5], B1=[0.3, 0.6]),
    ),
    "mars, a spectrum": Case(
        f"{MARS}Well|Content|Raw Data (Abs Spectrum)|Raw Data (Abs Spectrum)\n|Wavelength [nm]|260|261\n"
        "A01|Sample X1|overflow|2.5\nA02|Sample X2|1.5|1.4",
        once("Raw Data (Abs Spectrum) 260 nm", A1=None, A2=1.5)
        + once("Raw Data (Abs Spectrum) 261 nm", A1=2.5, A2=1.4),
    ),
    "mars, several grids a cycle": Case(
        f"{MARS}Cycle 1 (0 min  - Inj. only)\n\n1. Raw Data (402/474)\n{grid(0)}\n\n2. Blank corrected\n{grid(1)}\n\n"
        f"Cycle 2 (0 min 38 s)\n\n1. Raw Data (402/474)\n{grid(2)}\n\n2. Blank corrected\n{grid(3)}",
        small("Raw Data (402/474)", 0, 0)
        + small("Blank corrected", 1, 0)
        + small("Raw Data (402/474)", 2, 38)
        + small("Blank corrected", 3, 38),
    ),
    "mars, a title above its cycles": Case(
        f"{MARS}Raw Data (600)\n\nCycle 1 (0 h )\n\n{grid(0)}\n\nCycle 2 (0 h 5 min)\n\n{grid(1)}",
        small("Raw Data (600)", 0, 0) + small("Raw Data (600)", 1, 300),
    ),
    "bmg, the reader's own text": Case(
        "Testname: OD\nNo. of Cycles: 2\n\n"
        + "\n\n".join(f"Chromatic: 1\nCycle: {n + 1}\nTime [s]: {60 * n}\n{lines(read=n)}" for n in (0, 1)),
        plate("Chromatic 1", time=0) + plate("Chromatic 1", read=1, time=60),
    ),
    "softmax, part of a plate": Case(
        softmax(
            "PlateFormat", "Endpoint", "450", f"|Temperature(¡C)|{numbers()}\n{softmax_grid('', 0, inner)}"
        ),
        plate("Absorbance 450", only=inner),
    ),
    "softmax, a spectrum": Case(
        softmax(
            "PlateFormat",
            "Spectrum",
            "",
            f"|Temperature(¡C)|{numbers()}\n{softmax_grid(525)}\n{softmax_grid(527, 1)}",
        ),
        plate("Absorbance 525 nm") + plate("Absorbance 527 nm", read=1),
    ),
    "softmax, fluorescence with reduced values": Case(
        softmax(
            "PlateFormat",
            "Kinetic",
            "525 ",
            f"|Temperature(¡C)|{numbers()}\n{softmax_grid('00:00:00')}\n{softmax_grid('00:01:30', 1)}\n"
            f"||{numbers()}\n{lines(read=2, left='||')}",
            "Fluorescence|FALSE|Raw",
            "485 |Automatic",
        ),
        plate("Fluorescence 485/525", time=0)
        + plate("Fluorescence 485/525", read=1, time=90)
        + plate("reduced", read=2),
    ),
    "softmax, columns of a stopped run": Case(
        softmax(
            "TimeFormat",
            "Kinetic",
            "405 600",
            "Time(hh:mm:ss)|Temperature(°C)|A1|A2|A3\n58:00|37.0|0.1|0.2|\n1.00:00:00|37.0|0.3|0.4|\n1.00:02:00|0.0|||\n\n"
            "58:00|37.0|0.5|0.6|\n1.00:00:00|37.0|0.7|0.8|\n1.00:02:00|0.0|||\n",
        ),
        series("Absorbance 405", [3480, 86400], A1=[0.1, 0.3], A2=[0.2, 0.4])
        + series("Absorbance 600", [3480, 86400], A1=[0.5, 0.7], A2=[0.6, 0.8]),
    ),
    "softmax, columns of an endpoint": Case(
        softmax(
            "TimeFormat",
            "Endpoint",
            "260 280",
            "|Temperature(°C)|A1|A2\n|25|0.1|0.2\n\n|25|0.3|0.4\n\n||A1|A2\n||3|2",
        ),
        once("Absorbance 260", A1=0.1, A2=0.2)
        + once("Absorbance 280", A1=0.3, A2=0.4)
        + once("reduced", A1=3, A2=2),
    ),
    "envision, some rows of two plates": Case(
        "\n\n".join(
            f"{envision(n)}{BACKGROUND}Results for Lum(1)\n|01|02|03|\nA|{n}|0|40|\nE|80|0|7|" for n in (1, 2)
        )
        + "\n\nPlatemap:\nPlate||||1\n\n|01|02|03|\nA|- |- |- \nB|- |- |- ",
        [each for n in (1, 2) for each in once("Results for Lum(1)", A1=n, A2=0, A3=40, E1=80, E2=0, E3=7)],
        ("1", "2"),
    ),
    "envision, no labels": Case(
        f"{envision(barcode='X9')}{BACKGROUND}{lines(16, 24, right='|')}\n\nBasic assay information\nAssay ID: ||||28",
        plate("Lum(1)", 16, 24),
        ("X9",),
    ),
    "envision, no labels and an empty rim": Case(
        f"{envision()}{BACKGROUND}{lines(right='|', only=inner)}\n\nBasic assay information",
        plate("Lum(1)", only=inner),
    ),
    "envision, the plate's details after it": Case(
        "".join(
            f"Results for Lum(1)\n{grid(n)}\n\n{envision(n + 1, barcode=f'X{n}')}{BACKGROUND}" for n in (0, 1)
        ),
        small("Results for Lum(1)") + small("Results for Lum(1)", 1),
        ("X0", "X1"),
    ),
    "envision, a list": Case(
        f"{envision()}Plate|Barcode|Well|Type|Label|ScanX|ScanY|MeasTime|Result|\n"
        "1||A01|-|Lum(1)|0|0|00:00:00.000|120|\n1||A02|-|Lum(1)|0|0|00:00:00.210|80|",
        [("A1", "Lum(1) Result", 0, 120), ("A2", "Lum(1) Result", 0.21, 80)],
    ),
    "tecan, part of a plate": Case(
        f"{TECAN}Label: OD\nMode||||Absorbance\nStart Time:|1/10/2014 11:03\n\n|Temperature: 21.6 °C\n<>|5|6\nC|0.1|OVER\nD|0.3|0.4",
        once("OD", C5=0.1, C6=None, D5=0.3, D6=0.4),
    ),
    "tecan, wells down and times across": Case(
        f"{TECAN}Label: OD\nMode||||Absorbance\nStart Time:|1/10/2014 11:03\n\n\nCycle Nr.|1|2|3\nTime [s]|0|300.1|\n"
        "Temp. [°C]|37|37.2|\nA1|0.1|0.2|\nA2|0.3|0.4|\n\nEnd Time:|1/10/2014 12:03",
        series("OD", [0, 300.1], A1=[0.1, 0.2], A2=[0.3, 0.4]),
    ),
    "tecan, a stopped run": Case(
        f"{TECAN}OD\nCycle Nr.|Time [s]|Temp. [°C]|A1|A2\n1|0|37|0.1|0.2\n2|60|37|0.3|\n3||||\n4||||\n\nGFP\n"
        "Cycle Nr.|Time [s]|Temp. [°C]|A1|A2\n1|9|37|100|200\n2||||",
        series("OD", [0, 60], A1=[0.1, 0.3])
        + series("OD", [0], A2=[0.2])
        + series("GFP", [9], A1=[100], A2=[200]),
    ),
    "tecan, several spots a well": Case(
        f"{TECAN}Label: OD\nMode||||Absorbance\n\n|Temperature: 21.6 °C\nWell|Mean|StDev|0;1|1;1\n"
        "A1|0.15|0.07|0.1|0.2\nA2|0.35|0.07|0.3|0.4",
        once("OD", A1=0.15, A2=0.35) + once("OD 0;1", A1=0.1, A2=0.3) + once("OD 1;1", A1=0.2, A2=0.4),
    ),
    "tecan, several spots a well over time": Case(
        f"{TECAN}Label: OD\nMode||||Absorbance\n\n"
        + "\n\n".join(
            f"Cycles / Well\n{well}|1|2\nTime [s]|0|600\nTemp. [°C]|30|30\nMean|{n}.15|{n}.35\nStDev|0.07|0.07\n"
            f"0;1|{n}.1|{n}.3"
            for n, well in enumerate(["A1", "A2"])
        ),
        series("OD", [0, 600], A1=[0.15, 0.35], A2=[1.15, 1.35])
        + series("OD 0;1", [0, 600], A1=[0.1, 0.3], A2=[1.1, 1.3]),
    ),
    "tecan, a scan": Case(
        f"{TECAN}Label: Scan\nMode||||Absorbance\n\nWavel.|400|410\nA1|0.1|0.2\nA2|0.3|0.4",
        once("Scan 400 nm", A1=0.1, A2=0.3) + once("Scan 410 nm", A1=0.2, A2=0.4),
    ),
    "tecan spark, a list": Case(
        "Application: SparkControl||||V2.3\n\nName||||GRE96ft\n\nMode|Absorbance\nName|OD600\n"
        "Measurement wavelength||||600|nm\n\nStart Time||||19/12/2019 15:07\nTemperature||||28.5|°C\n\n"
        "<>|Value|Time [ms]\nA1|0.0921|0\nA2|OVER|204\nA3|0.1|408\n\nEnd Time||||19/12/2019 15:08",
        [("A1", "OD600", 0, 0.0921), ("A2", "OD600", 0.204, None), ("A3", "OD600", 0.408, 0.1)],
    ),
    "tecan magellan, kinetic": Case(
        "Well positions|Raw data|Raw data\n|0s|600s\n|30.1 °C|30.2 °C\nA1|0.1|0.2\nB1|0.3|0.4\nDate of measurement: 2024",
        series("Raw data", [0, 600], A1=[0.1, 0.2], B1=[0.3, 0.4]),
    ),
    "skanit, two wavelengths and the samples": Case(
        SKANIT
        + "".join(
            f"Wavelength: {nm} nm\n \nBlank plate\n \n{grid(n, 'Abs')}\n\nSample|1|2|3\nA|Std0001|Un0001|Blank1\n\n"
            for n, nm in enumerate([450, 620])
        ),
        small("Absorbance 1 450 nm") + small("Absorbance 1 620 nm", 1),
        ("Blank plate",),
    ),
    "skanit, kinetic": Case(
        f"{SKANIT}Wavelength: 340 nm\n \nPlate 1\n \nReading|avg. time [s]|Un0001 (A01)|Blank1 (B01)\n"
        "1|0.05|0.1|0.2\n2|30.05|0.3|0.4",
        series("Absorbance 1 340 nm", [0.05, 30.05], A1=[0.1, 0.3], B1=[0.2, 0.4]),
    ),
    "skanit, a list": Case(
        f"{SKANIT}\nPlate|Well|Group|Type|Sample|Wavelength [nm]|Abs|Meas. time [s]\n"
        "Plate 1|A01|Group 1|Unknown|Un0001|450|0.1|0\nPlate 1|A01|Group 1|Unknown|Un0001|620|0.2|0",
        [("A1", "Abs 450 nm", 0, 0.1), ("A1", "Abs 620 nm", 0, 0.2)],
    ),
    "quantstudio, two targets and a footer": Case(
        QUANTSTUDIO.format("96-Well Block")
        + "[Results]\nWell|Well Position|Omit|Sample Name|Target Name|Task|Reporter|RQ|CT|Ct Mean\n"
        "37|D1|false|S1|GAPDH|UNKNOWN|VIC|0.798|20.155|20.115\n37|D1|false|S1|MYC|UNKNOWN|FAM||Undetermined|\n"
        "38|D2|false|||||||\n\nAnalysis Type = Multiplex\nReference Sample = S1",
        once("Cq GAPDH", D1=20.155) + once("Cq MYC", D1=None),
    ),
    "quantstudio, wells by number only": Case(
        QUANTSTUDIO.format("384-Well Block")
        + "[Results]\nWell|Sample Name|Detector Name|Ct\n1|a|G|20.1\n26|b|G|21.5",
        once("Cq G", A1=20.1, B2=21.5),
    ),
    "quantstudio, curves with no results": Case(
        QUANTSTUDIO.format("96-Well Block")
        + "[Sample Setup]\nWell|Well Position|Sample Name|Quantity\n37|D1|a|100\n\n"
        "[Amplification Data]\nWell|Cycle|Target Name|Rn\n37|1|G|0.62\n37|2|G|0.64",
        once("G Rn", D1=0.62) + once("G Rn", D1=0.64),
    ),
    "stepone": Case(
        "Block Type|48well\n\nWell|Sample Name|Target Name|Task|Cт|Cт Mean\nA1|a|G|NTC|Undetermined|\nA2|b|G|UNKNOWN|28.9|28.9",
        once("Cq G", A1=None, A2=28.9),
    ),
    "cfx, with details above": Case(
        "File Name|run.pcrd\nBase Serial Number|CT0123\n\nWell|Fluor|Target|Content|Sample|Cq|Starting Quantity (SQ)\n"
        "A01|SYBR|actin|Std-01|S1|18.25|1.000E+05\nA02|SYBR|actin|NTC|S2|NaN|NaN\nA03|SYBR|actin|NTC|S3|N/A|N/A",
        once("Cq actin", A1=18.25, A2=None, A3=None),
    ),
    "cfx, as a plate": Case(
        "||1|2|3\nA|Content|Unkn|Unkn|NTC\n|Sample|a|b|\n|Cq|20.5|21.5|N/A\nB|Content|Unkn||\n|Sample|c||\n|Cq|22.5||",
        once("Cq", A1=20.5, A2=21.5, A3=None, B1=22.5),
    ),
    "cfx, curves": Case(
        "|Cycle|A1|A2\n|1|-3.5|2.5\n|2|1.5|4.5",
        once("value", A1=-3.5, A2=2.5) + once("value", A1=1.5, A2=4.5),
    ),
    "plain, grids with no line between": Case(
        f"{grid(0, 'OD')}\n{grid(1, 'A')}", small("OD") + small("A", 1)
    ),
    "plain, grids side by side": Case(
        "OD|1|2|3||GFP|1|2|3\nA|1|2|3||A|7|8|9\nB|4|5|6||B|10|11|12",
        once("OD", A1=1, A2=2, A3=3, B1=4, B2=5, B3=6) + once("GFP", A1=7, A2=8, A3=9, B1=10, B2=11, B3=12),
    ),
    "plain, grids that R wrote": Case(
        "conc|1|2|3\nA|1.00E-06|NA|0.00E+00\nB|NA|NA|NA\nNA|NA|NA|NA\nsample|1|2|3\nA|RNA|NA|buffer\nB|NA|NA|NA",
        once("conc", A1=1e-6, A2=None, A3=0, B1=None, B2=None, B3=None),
    ),
    "gen5, one row of two reads": Case(
        f"{GEN5}Results\n|1|2|3\nC|0.1|0.2|0.3|450\n|0.4|0.5|0.6|570",
        once("450", C1=0.1, C2=0.2, C3=0.3) + once("570", C1=0.4, C2=0.5, C3=0.6),
    ),
    "mars, short rows": Case(
        f"{MARS}Raw Data (580/620)\n\n|1|2|3|4|5\nA|25104|25203\nB|107||59",
        once("Raw Data (580/620)", A1=25104, A2=25203, B1=107, B3=59),
    ),
    "softmax, columns of a spectrum": Case(
        softmax(
            "TimeFormat",
            "Spectrum",
            "",
            "Wavelength|Temperature(\ufffdC)|A1|A2\n360|35|0.5|0.6\n370|35|1|2",
            "Luminescence|Raw",
        ),
        once("Luminescence 360 nm", A1=0.5, A2=0.6) + once("Luminescence 370 nm", A1=1, A2=2),
    ),
    "quantstudio, every section of one well": Case(
        QUANTSTUDIO.format("384-Well Block")
        + "[Sample Setup]\nWell|Well Position|Sample Name|Target Name\n1|A1|a|G\n\n\n"
        "[Raw Data]\nWell|Well Position|Cycle|x1-m1\n1|      A1|1|36,431.130\n\n\n"
        "[Amplification Data]\nWell|Cycle|Target Name|Rn\n1|1|G|0.612\n\n\n"
        "[Results]\nWell|Well Position|Sample Name|Target Name|Quencher|CT|Tm1|Custom1\n1|A1|a|G|None|18.717|78.122\n\n\n"
        "[Melt Curve Raw Data]\nWell|Well Position|Reading|Temperature|Fluorescence\n1|A1|1|60.403|3.478",
        once("Cq G", A1=18.717),
    ),
    "quantstudio, design and analysis": Case(
        "# File Name: run.eds\n# Block Type: 96-Well 0.2-mL Block\n"
        "Well|Well Position|Omit|Sample|Target|Task|Reporter|Amp Status|Amp Score|Cq|Cq Confidence\n"
        "1|A1|false|a|G|UNKNOWN|FAM|Amp|1.2|25.5|0.98\n2|A2|false|b|G|NTC|FAM|No Amp|0|Undetermined|0",
        once("Cq G", A1=25.5, A2=None),
    ),
    "tecan, a grid for each cycle": Case(
        f"{TECAN}Label: OD\nMode||||Absorbance\n\n"
        + "\n\n".join(
            f"Cycle Nr.|{n + 1}\nTime [s]|{n * 60}\nTemp. [°C]|30.1\n{grid(n, '<>')}" for n in (0, 1)
        ),
        small("OD", 0, 0) + small("OD", 1, 60),
    ),
    "tecan, one column": Case(
        f"{TECAN}Label: OD\nMode||||Absorbance\n\n<>|7\nA|0.1\nB|0.2", once("OD", A7=0.1, B7=0.2)
    ),
    "plain, letters only": Case(lines(left="{letter}|"), plate("value")),
    "plain, numbers only": Case(f"{numbers()}\n{lines()}", plate("value")),
    "plain, a mean beside each row": Case(
        "|1|2|3|mean\nA|1|2|3|2\nB|4|5|6|5", once("value", A1=1, A2=2, A3=3, B1=4, B2=5, B3=6)
    ),
    "plain, a list with no names": Case("A1|0.1\nA2|0.2\nB1|0.3", once("value", A1=0.1, A2=0.2, B1=0.3)),
    "plain, a long list": Case(
        "well|time (min)|OD\nA1|0|0.1\nA1|1.5|0.2\nA2|0|0.3",
        series("OD", [0, 90], A1=[0.1, 0.2]) + series("OD", [0], A2=[0.3]),
    ),
}


def rows_of(case):
    return [line.split("|") for line in case.text.split("\n")]


def as_text(case, path, separator):
    def spelt(cell):
        if separator == ";" and cell.replace(".", "", 1).lstrip("-").isdecimal():
            return cell.replace(".", ",")
        return f'"{cell}"' if separator in cell else cell

    rows = rows_of(case)
    width = max(map(len, rows)) if separator == ";" else 0  # a spreadsheet pads its rows
    text = "\r\n".join(separator.join([*map(spelt, row), *[""] * (width - len(row))]) for row in rows)
    path.write_bytes(text.encode("utf-16" if separator == "\t" else "utf-8"))


def as_workbook(case, path):
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True, "nan_inf_to_errors": True}) as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        for row, cells in enumerate(rows_of(case)):
            for column, cell in enumerate(cells):
                parts = cell.split(":")
                if len(parts) == 3 and all(map(str.isdecimal, parts)):
                    hours, minutes, seconds = map(int, parts)
                    duration = datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)
                    sheet.write_number(row, column, duration / datetime.timedelta(days=1), clock)
                else:
                    sheet.write(row, column, cell)


@pytest.mark.parametrize("separator", [",", "\t", ";", "xlsx"])
@pytest.mark.parametrize("name", CASES)
def test_all_that_the_file_holds_is_read_and_nothing_else(name, separator, tmp_path):
    case, path = CASES[name], tmp_path / "export"
    if separator == "xlsx":
        as_workbook(case, path)
    else:
        as_text(case, path, separator)
    if "empty rim" in name and separator in (";", "xlsx"):  # a spreadsheet loses which lines were rows
        with pytest.raises(labtrio.LabtrioError, match="nothing says which wells the numbers on lines 10-15"):
            labtrio.read_plate(path)
        return
    table = labtrio.read_plate(path)

    found = table[["well", "measure", "time", "value"]].round(6).astype(object).values.tolist()
    found = [tuple(None if pd.isna(cell) else cell for cell in row) for row in found]
    assert sorted(found, key=ordered) == sorted(case.readings, key=ordered)
    assert not case.plates or tuple(table["plate"].unique()) == case.plates
    assert table.attrs["notes"] == ()


def ordered(reading):
    well, measure, time, number = reading
    return well, measure, time or 0, number or 0
