"""P-values that allow for how many tests were made."""

import numpy as np


def adjusted_p(p: list[float], how: str) -> list[float]:
    """By Holm's steps with Šidák's bound for "holm", or by Benjamini and Hochberg's for "fdr"."""
    if len(p) < 2:
        return p
    # Written out, since importing a library's takes longer than most analyses.
    order, ranks = np.argsort(p), np.arange(1, len(p) + 1)
    rising, adjusted = np.array(p)[order], np.empty(len(p))
    if how == "fdr":
        adjusted[order] = np.minimum.accumulate((rising * len(p) / ranks)[::-1])[::-1]
    else:
        with np.errstate(divide="ignore"):
            adjusted[order] = np.maximum.accumulate(-np.expm1(ranks[::-1] * np.log1p(-rising)))
    return [float(each) for each in adjusted]
