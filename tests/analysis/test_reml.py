"""The algebra of REML, cluster by cluster, against its definition in whole matrices."""

import numpy as np
import pytest

from labtrio.stats import reml
from labtrio.stats.layout import renumbered
from labtrio.stats.strata import Source


def sources(random, rows, crossed):
    """Uneven units with a slope and two effects each. One row has a unit to itself."""
    unit = np.append(0, 1 + np.arange(59) // rows)
    groups = [unit, unit, *(3 * unit + random.integers(0, 3, 60) for _ in range(2))]
    groups += [random.integers(0, count, 60) for count in (4, 3)[:crossed]]
    return [
        Source((), (), "unit", renumbered(codes), random.normal(size=60) if place == 1 else np.ones(60), 1.0)
        for place, codes in enumerate(groups)
    ]


@pytest.mark.parametrize("crossed", [0, 2])
@pytest.mark.parametrize("rows", [4, 14], ids=["fewer rows than effects", "more rows than effects"])
def test_the_fit_is_that_of_the_whole_covariance_matrix(rows, crossed, monkeypatch):
    monkeypatch.setattr(reml, "_CHUNK_CELLS", 250)
    random = np.random.default_rng(0)
    x, y, weights = random.normal(size=(60, 3)), random.normal(size=60), random.uniform(0.5, 2, 60)
    found = sources(random, rows, crossed)
    ratios = np.array([2, 0.5, 0, -0.02, 1, 3])[: len(found)]
    fit = reml.Weighted(reml.CrossProducts(x, y, weights, found), ratios)

    columns = [np.eye(each.count)[each.codes] * each.values[:, None] for each in found]
    parts = np.array([np.diag(1 / weights), *(z @ z.T for z in columns)])
    inverse = np.linalg.inv(parts[0] + np.tensordot(ratios, parts[1:], 1))
    covariance = np.linalg.inv(x.T @ inverse @ x)
    estimator = covariance @ x.T @ inverse
    p = inverse - inverse @ x @ estimator
    log_dets = np.log(weights).sum() - np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(covariance)[1]
    doubt = np.cov(random.normal(size=(len(found), 20)))
    moved = estimator @ parts[1:]

    assert fit.coefficients == pytest.approx(estimator @ y)
    assert fit.deviance == pytest.approx(log_dets + 57 * np.log(y @ p @ y))
    assert fit.information == pytest.approx(np.einsum("iab,jba->ij", p @ parts, p @ parts))
    assert fit.sums_of_squares == pytest.approx(y @ p @ parts @ p @ y)
    assert fit.covariance_slopes == pytest.approx(estimator @ parts @ estimator.T)
    assert fit.added_covariance(doubt) == pytest.approx(np.einsum("ij,iab,jcb->ac", doubt, moved @ p, moved))
