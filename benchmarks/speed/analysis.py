"""Speed of analysis, power and cleaning."""

from labtrio.benchmarks.speed import Case

_SETUP = """
import numpy as np, pandas as pd, labtrio
random = np.random.default_rng(0)
def runs(rows, count, levels=None):
    global factors
    factors = list("ABCDEFGHIJ")[:count]
    x = random.integers(0, levels, (rows, count)) if levels else random.uniform(size=(rows, count)).round(4)
    table = pd.DataFrame(x, columns=factors)
    return table.assign(block=np.arange(rows) // 8 + 1, y=(table.A + random.normal(size=rows)).round(4))
"""
_SUBJECTS = """
table = runs(100_000, 10, 2).assign(subject=np.arange(100_000) // 10)
table["A"] = table.subject % 2
table["y"] += random.normal(size=10_000)[table.subject]
"""
_FACTORS = "*(word for name in factors for word in ('--factor', name))"


def _case(name: str, setup: str, code: str, repeats: int = 1) -> Case:
    """With one repeat, the time includes whatever has to be imported."""
    return Case(name=name, setup=_SETUP + setup, code=code, repeats=repeats)


def _analyze(arguments: str = "") -> str:
    return f"note = labtrio.analyze(table, 'y', factors=factors{arguments}).method"


CASES = [
    _case(
        "analyze: 48 rows, quadratic",
        "table = runs(48, 5)",
        _analyze(", model='quadratic', nuisance=['block']"),
        21,
    ),
    _case("analyze: 48 rows, auto", "table = runs(48, 3, 2)", _analyze(), 21),
    _case("analyze: 100,000 rows by 10 numbers", "table = runs(100_000, 10)", _analyze()),
    _case(
        "analyze: 100,000 rows by 10 categories",
        "table = runs(100_000, 10, 3)",
        _analyze(", categorical=factors"),
    ),
    _case(
        "analyze: 100,000 rows, unequal variances",
        "table = runs(100_000, 10); table['y'] *= 1 + table.B",
        _analyze(),
    ),
    _case(
        "analyze: 100,000 rows of pass/fail",
        "table = runs(100_000, 10); table['y'] = table.y > 0.5",
        _analyze(),
    ),
    _case("analyze: 100,000 rows of 10,000 subjects", _SUBJECTS, _analyze(", unit='subject'")),
    _case(
        "analyze command: 48 rows",
        "runs(48, 3, 2).to_csv('t.csv', index=False)",
        f"labtrio_command('analyze', 't.csv', '--response', 'y', {_FACTORS})",
        3,
    ),
    _case(
        "analyze command: 100,000 rows by 10 numbers",
        "runs(100_000, 10).to_csv('t.csv', index=False)",
        f"labtrio_command('analyze', 't.csv', '--response', 'y', {_FACTORS})",
    ),
    _case(
        "power: 48 rows",
        "table = runs(48, 5)",
        "labtrio.power(table, 1, 1, factors=factors, nuisance=['block'])",
        21,
    ),
    *(
        _case(
            f"clean: {rows:,} rows",
            f"table = runs({rows}, 5)",
            "labtrio.load_skill('clean').execute(dict(table=table, response='y', factors=factors))",
            repeats,
        )
        for rows, repeats in ((48, 21), (1000, 5), (100_000, 1))
    ),
]
