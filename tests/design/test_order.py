import numpy as np
import pytest
from pytest import approx

from labtrio import design, review
from labtrio.domain.designs.order import run_order
from labtrio.schema.lab import stream

RANGES = {name: {"low": 0, "high": 1} for name in "ABCDE"}
HALF = design(RANGES, runs=16).table[list(RANGES)].to_numpy()


def orders(coded, count=200, **options):
    return np.array([run_order(coded, stream(seed), **options) for seed in range(count)])


def test_no_order_trends_or_streaks_although_plain_shuffles_do():
    def worst(shuffles):
        signs = 2 * HALF[shuffles] - 1
        trend = np.abs(signs.mT @ (np.arange(16) - 7.5)).max() / (4 * 340**0.5)
        return trend, (np.diff(signs, axis=1) != 0).sum(axis=1).min()

    trend, changes = worst(orders(HALF))
    assert trend < 0.4 and changes >= 5
    trend, changes = worst(stream(1).permuted(np.tile(np.arange(16), (200, 1)), axis=1))
    assert trend > 0.6 and changes < 5


def test_the_order_stays_random():
    drawn = orders(HALF, 400)
    assert (np.sort(drawn) == np.arange(16)).all()
    assert len(np.unique(drawn, axis=0)) == 400
    assert drawn.argsort().mean(axis=0) == approx(7.5, abs=0.8)


def test_blocks_keep_their_sequence_and_plots_stay_together():
    blocks, plots = np.tile([7, 3], 8), np.tile(np.arange(4), 4)
    for order in orders(HALF, 20, blocks=blocks, plots=plots):
        assert blocks[order].tolist() == [3] * 8 + [7] * 8
        assert np.count_nonzero(np.diff(plots[order])) == 3


def test_blocks_do_not_repeat_one_sequence():
    codes, blocks = np.tile(np.arange(3.0), 3)[:, None], np.arange(9) // 3
    for order in orders(codes, blocks=blocks, categorical=np.array([True])):
        assert len(np.unique(codes[order].reshape(3, 3), axis=0)) > 1


@pytest.mark.parametrize("coded", [np.zeros((1, 2)), np.zeros((5, 2)), np.eye(2), np.zeros((4, 0))])
def test_tables_with_nothing_to_balance(coded):
    assert sorted(run_order(coded, stream(1))) == list(range(len(coded)))


@pytest.mark.parametrize("options", [{"runs": 8}, {"runs": 24, "blocks": 3}, {"model": "quadratic"}])
def test_the_critic_finds_no_fault_in_the_order(options):
    for seed in range(25):
        table = design(RANGES, seed=seed, **options).table
        found = review(table, order="run", factors=list(RANGES), nuisance=["block"] * ("block" in table))
        assert not [each for each in found.findings if each.code == "run_order" and each.severity != "note"]
