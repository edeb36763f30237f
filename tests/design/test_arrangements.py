"""Latin squares, crossovers, strip plots, incomplete blocks and definitive screening designs."""

from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest

import labtrio


def levels(count):
    return {"levels": list("abcdefghijklm"[:count])}


def ranges(count):
    return {f"x{place}": {"low": -1, "high": 1} for place in range(count)}


@pytest.mark.parametrize("count", [2, 3, 4, 7])
def test_a_latin_square_is_balanced_both_ways(count):
    sheet = labtrio.design({"A": levels(count)}, strategy="latin-square").table
    assert (pd.crosstab(sheet.A, sheet.row) == 1).all(axis=None)
    assert np.ptp(pd.crosstab(sheet.A, sheet.column).to_numpy()) == 0


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_in_a_crossover_each_treatment_follows_each_other_equally_often(count):
    sheet = labtrio.design({"A": levels(count)}, strategy="crossover").table
    follows = Counter(pair for _, own in sheet.groupby("subject") for pair in pairwise(own.A))
    assert len(follows) == count * (count - 1) and len(set(follows.values())) == 1
    assert np.ptp(pd.crosstab(sheet.A, sheet.period).to_numpy()) == 0


@pytest.mark.parametrize(
    ("count", "size", "blocks", "meetings"), [(7, 3, 7, 1), (9, 3, 12, 1), (6, 3, 10, 2), (13, 4, 13, 1)]
)
def test_the_published_balanced_incomplete_blocks_are_found(count, size, blocks, meetings):
    sheet = labtrio.design({"A": levels(count)}, strategy="incomplete-blocks", block_size=size).table
    met = Counter(pair for _, own in sheet.groupby("block") for pair in combinations(sorted(own.A), 2))
    assert sheet.block.nunique() == blocks
    assert list(met.values()) == [meetings] * (count * (count - 1) // 2)


@pytest.mark.parametrize("count", [3, 6, 8, 13, 24])
def test_definitive_screening_keeps_main_effects_clear_of_all_second_order_terms(count):
    x = labtrio.design(ranges(count), strategy="definitive-screening").table.drop(columns="run").to_numpy()
    assert len(x) <= 2 * count + 9
    assert np.allclose(np.corrcoef(x.T), np.eye(count))
    assert np.allclose(np.einsum("ni,nj,nk->ijk", x, x, x), 0)


def test_a_screening_sheet_shows_the_curve():
    sheet = labtrio.design(ranges(6), strategy="definitive-screening").table
    y = 4 * sheet.x0 + 3 * sheet.x3 - 5 * sheet.x0**2 + np.random.default_rng(0).normal(0, 0.3, len(sheet))
    terms = labtrio.analyze(sheet.assign(y=y), "y").terms
    assert {name for name, term in terms.items() if term.p_adjusted < 0.05} == {"x0", "x3", "x0^2"}


@pytest.mark.parametrize(
    ("factors", "options", "df_error"),
    [
        ({"A": levels(5)}, {"strategy": "latin-square"}, {"A": 12}),
        ({"A": levels(3)}, {"strategy": "crossover"}, {"A": 8}),
        ({"A": levels(3), "B": levels(4)}, {"strategy": "strip-plot", "blocks": 3}, {"A": 4, "B": 6}),
        ({"A": levels(7)}, {"strategy": "incomplete-blocks", "block_size": 3}, {"A": 8}),
    ],
)
def test_a_sheet_is_read_without_restating_its_structure(factors, options, df_error):
    """The error df are the textbook's."""
    sheet = labtrio.design(factors, **options).table
    results = sheet.assign(y=np.random.default_rng(0).normal(size=len(sheet)))
    for terms in (labtrio.analyze(results, "y").terms, labtrio.power(sheet, 1, 1).terms):
        assert {name: terms[name].df_error for name in df_error} == pytest.approx(df_error)
    assert {each.severity for each in labtrio.review(sheet).findings} == {"note"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "latin-square", "runs": 20}, "ask for 16"),
        ({"strategy": "strip-plot"}, "another for the columns"),
        ({"strategy": "incomplete-blocks"}, "block_size"),
        ({"strategy": "definitive-screening"}, "takes ranges"),
    ],
)
def test_an_impossible_request_says_what_would_work(options, message):
    with pytest.raises(labtrio.LabtrioError, match=message):
        labtrio.design({"A": levels(4)}, **options)
