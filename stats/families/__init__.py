"""Responses that least squares does not suit. A new kind is a subclass of `Family`, listed here."""

from labtrio.stats.families.base import Family
from labtrio.stats.families.counts import Counts
from labtrio.stats.families.grades import Grades
from labtrio.stats.families.passes import Passes

__all__ = ["FAMILIES", "Family"]

FAMILIES: dict[str, type[Family]] = {"count": Counts, "pass-fail": Passes, "grade": Grades}
"""By the `kind` that a user names. A measurement needs no family, unless it is censored."""
