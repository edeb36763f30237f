"""Review and repair."""

from labtrio.benchmarks.speed import Case

_SETUP = """
import numpy as np, pandas as pd, labtrio
def study(rows, factors, covariates, tied):
    rng = np.random.default_rng(1)
    day = np.arange(rows) * 5 // rows
    table = pd.DataFrame({f"x{i}": rng.integers(2 + i % 3, size=rows) for i in range(factors)})
    table["x0"] = (tied * day + rng.normal(size=rows) > 2 * tied).astype(int)
    table = table.assign(**{f"z{i}": rng.lognormal(size=rows).round(3) for i in range(covariates)})
    table = table.assign(day=[f"D{each}" for each in day], order=np.arange(rows))
    table["y"] = table["x0"] + day + rng.normal(size=rows)
    names = dict(factors=list(table)[:factors], nuisance=list(table)[factors:-2])
    return table, names | dict(response="y", order="order")
labtrio.review(study(20, 2, 1, 1)[0], factors=["x0"])
"""
_REVIEW = "note = ' '.join(each.code for each in labtrio.review(table, **roles).findings)"
_REPAIR = "note = labtrio.load_skill('repair').execute(roles | dict(table=table, response=None)).passes"
_SUBJECTS = "table['subject'] = np.arange(len(table)) // 10; roles['unit'] = 'subject'"


def _case(name: str, shape: str, code: str = _REVIEW, repeats: int = 1, more: str = "") -> Case:
    return Case(name=name, setup=f"{_SETUP}table, roles = study({shape})\n{more}", code=code, repeats=repeats)


CASES = [
    _case("review, 50 sound runs", "50, 3, 1, 0", repeats=21),
    _case("review, 50 flawed runs", "50, 3, 1, 1", repeats=21),
    _case("review, 1,000 runs of 15 factors", "1000, 15, 1, 1", repeats=5),
    _case("review, 100,000 rows by 20 columns", "100_000, 10, 7, 1"),
    _case("review, 100,000 rows of 10,000 subjects", "100_000, 10, 6, 1", more=_SUBJECTS),
    _case(
        "review command, 50 runs",
        "50, 3, 1, 1",
        "labtrio_command('review', 'runs.csv', '--factor', 'x0', '--nuisance', 'day', '--response', 'y')",
        repeats=5,
        more="table.to_csv('runs.csv', index=False)",
    ),
    _case("repair, a plan of 50 runs", "50, 3, 1, 1", _REPAIR + "; note = f'passes: {note}'", repeats=5),
    _case("repair, a plan of 5,000 runs", "5000, 3, 1, 1", _REPAIR + "; note = f'passes: {note}'"),
]
