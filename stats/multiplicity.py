"""P-values that allow for how many tests were made."""

import numpy as np


def adjusted_p(p: list[float], how: str) -> list[float]:
    """By Holm's steps with Šidák's bound for "holm", or by Benjamini and Hochberg's for "fdr"."""
    if len(p) < 2:
        return p
    from statsmodels.stats.multitest import multipletests

    with np.errstate(divide="ignore"):
        adjusted = multipletests(p, method={"holm": "holm-sidak", "fdr": "fdr_bh"}[how])[1]
    return [float(each) for each in adjusted]
