"""Words that stand for a result beyond a limit, as instruments and lab reports write them."""

from pathlib import Path

import pytest

import labtrio
from labtrio.formats.figures import RED


@pytest.fixture
def wells(tmp_path):
    def written(word, column="Cq") -> Path:
        cells = zip("aaaabbbb", [24.1, word, 24.5, word, 24.9, 25.2, 24.8, 25.1], strict=True)
        (tmp_path / "wells.csv").write_text(f"primer,{column}\n" + "".join(f"{a},{b}\n" for a, b in cells))
        return tmp_path / "wells.csv"

    return written


@pytest.mark.parametrize(("column", "side"), [("Cq", "above"), ("mean_Ct", "above"), ("lactate", "below")])
def test_not_detected_is_a_high_cq_and_a_low_amount(wells, column, side):
    result = labtrio.analyze(wells("Not detected", column), column, factors=["primer"])
    assert [each.side for each in result.censored] == [side, side]


@pytest.mark.parametrize("word", ["ND", "N.D."])
def test_nd_is_missing_in_the_table_and_asked_about_in_an_analysis(wells, word):
    assert labtrio.read_table(wells(word))["Cq"].isna().sum() == 2
    with pytest.raises(labtrio.LabtrioError, match="can mean two things"):
        labtrio.analyze(wells(word), "Cq", factors=["primer"])


@pytest.mark.parametrize("word", ["Undetermined", ">40"])
def test_a_plot_shows_and_names_censored_results(wells, word):
    inputs = {"table": wells(word), "response": "Cq", "factors": ["primer"]}
    [figure] = labtrio.load_skill("plot").execute(inputs).figures
    assert f"line 3: {word}, line 5: {word}" in figure.caption
    assert figure.svg.count(f"fill: {RED}") == 2
