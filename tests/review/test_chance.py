"""The tails, against real shuffles."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labtrio
from labtrio.domain.critic.permutation import normal_tail, permutation_tail


def basis(values):
    values = np.asarray(values, dtype=float).reshape(len(values), -1)
    return np.linalg.qr(values - values.mean(axis=0))[0]


def test_normal_tail_is_the_f_test():
    share = 0.3
    expected = stats.f.sf(share / 3 / (1 - share) * 26, 3, 26)
    assert normal_tail(np.array(share), np.array(1), np.array(3), 29) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (np.arange(30) % 2, np.arange(30)),
        (np.arange(30) < 5, np.arange(30) ** 2),
        (np.eye(3)[np.arange(36) % 3, 1:], np.eye(4)[np.arange(36) // 9, 1:]),
        (np.eye(3)[(np.arange(40) > 3) * 1 + (np.arange(40) > 9), 1:], np.eye(3)[np.arange(40) // 17, 1:]),
    ],
)
def test_tail_is_near_that_of_shuffles(left, right, rng):
    x, y = basis(left), basis(right)
    orders = rng.random((40_000, len(x))).argsort(axis=1)
    shares = ((x[orders].mT @ y) ** 2).sum(axis=(1, 2)).round(9)
    cut = np.quantile(shares, 0.997, method="higher")
    assert (shares > cut).mean() / 2 < permutation_tail(cut, x, y) < 2 * (shares >= cut).mean()


def test_streaks_match_the_runs_test(rng):
    lengths = [6, 5, 2, 7, 6, 3, 5, 6, 7, 6, 4, 3]
    table = pd.DataFrame({"A": np.repeat(np.arange(12) % 2, lengths), "order": range(60)})
    finding = labtrio.review(table, factors=["A"], order="order").findings[0]
    # With 30 of each, the chance of 2k or 2k + 1 streaks has a closed form.
    ways = [
        stats.binom.pmf(k - 1, 29, 0.5) * stats.binom.pmf(j - 1, 29, 0.5)
        for k in range(1, 7)
        for j in (k, k + 1)
        if k + j <= 12
    ]
    exact = 2 * sum(ways) * 2**58 / (stats.binom.pmf(30, 60, 0.5) * 2**60)
    assert finding.evidence["pattern"] == "streaks"
    assert exact / 10 < finding.evidence["p"] < exact * 10
