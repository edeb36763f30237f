"""Speed of reading and writing tables."""

from labtrio.benchmarks.speed import Case

_SETUP = """
import numpy as np, pandas as pd, labtrio
from labtrio.formats.writing import write_table
random = np.random.default_rng(0)
table = pd.DataFrame(random.normal(size=({rows}, 10)).round(4), columns=list("ABCDEFGHIJ"))
table["group"] = random.choice(["None", "5 µM", "10 µM"], len(table))
"""
_SMALL, _LARGE = _SETUP.format(rows=48), _SETUP.format(rows=100_000)
_CSV = "write_table(table, 't.csv')"

CASES = [
    Case(name="read: 48 rows of CSV", setup=_SMALL + _CSV, code="labtrio.read_table('t.csv')", repeats=21),
    Case(name="read: 100,000 rows of CSV", setup=_LARGE + _CSV, code="labtrio.read_table('t.csv')"),
    Case(name="read: the same by pandas.read_csv", setup=_LARGE + _CSV, code="pd.read_csv('t.csv')"),
    Case(
        name="read: 100,000 rows with decimal commas",
        setup=_LARGE + "table.to_csv('t.csv', sep=';', decimal=',', encoding='cp1252', index=False)",
        code="labtrio.read_table('t.csv')",
    ),
    Case(
        name="read: 100,000 rows of xlsx",
        setup=_LARGE + "write_table(table, 't.xlsx')",
        code="labtrio.read_table('t.xlsx')",
    ),
    Case(name="write: 100,000 rows of CSV", setup=_LARGE, code=_CSV),
    Case(name="write: 100,000 rows of xlsx", setup=_LARGE, code="write_table(table, 't.xlsx')"),
]
