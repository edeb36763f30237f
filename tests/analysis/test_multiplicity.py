import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from labtrio.stats.multiplicity import adjusted_p


@pytest.mark.parametrize(("how", "method"), [("holm", "holm-sidak"), ("fdr", "fdr_bh")])
def test_adjusted_p_values_agree_with_statsmodels(how, method):
    p = [0.04, 1.0, 1e-30, 0.011, 0.0, 0.04, 0.01, 0.7]
    with np.errstate(divide="ignore"):
        expected = multipletests(p, method=method)[1]
    assert adjusted_p(p, how) == pytest.approx(expected, rel=1e-12, abs=0)
