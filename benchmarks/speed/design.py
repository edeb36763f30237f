"""Building designs, and the optimal search beside pyoptex's."""

from labtrio.benchmarks.speed import Case

_OURS = """
import labtrio
def ranges(count): return {f"x{i}": {"low": -1, "high": 1} for i in range(count)}
labtrio.design(ranges(2))
"""

_PYOPTEX = """
import numpy as np
from pyoptex._seed import set_seed
from pyoptex.doe.fixed_structure import Factor, create_fixed_structure_design, create_parameters, default_fn
from pyoptex.doe.fixed_structure.metric import Dopt
from pyoptex.utils.model import model2Y2X, partial_rsm_names
def search(count, model, runs, seed):
    factors = [Factor(f"x{i}", type="continuous") for i in range(count)]
    terms = partial_rsm_names({f.name: {"interactions": "tfi", "quadratic": "quad"}[model] for f in factors})
    set_seed(seed)
    parameters = create_parameters(factors, default_fn(factors, Dopt(), model2Y2X(terms, factors)), runs)
    x = create_fixed_structure_design(parameters, n_tries=20)[1].X
    return 100 * np.exp(np.linalg.slogdet(x.T @ x)[1] / x.shape[1]) / runs
search(2, "interactions", 4, 0)
"""

_SEARCH = """
def search(count, model, runs, seed):
    return labtrio.design(ranges(count), "d-optimal", model, runs, seed).d_efficiency
"""

_SPLIT_PLOT = """
factors = {
    "oven": {"low": 120, "high": 200, "step": 10, "hard_to_change": True},
    "cure": {"low": 10, "high": 60, "step": 1},
    "resin": {"low": 60, "high": 80},
    "dose": {"low": 0.1, "high": 10, "scale": "log"},
    "primer": {"levels": ["a", "b", "c"]},
}
limit = {"terms": {"oven": 1, "cure": 2}, "max": 245}
labtrio.design(factors, model="interactions", runs=24, blocks=3, constraints=[limit])
"""


def _side_by_side(count: int, model: str, runs: int) -> list[Case]:
    """Each repeat has a seed of its own, and both tools are warmed up first."""
    name = f"design: {count} factors, {model}, {runs} runs"
    code = f"found.append(search({count}, {model!r}, {runs}, len(found)))\n"
    code += "note = f'D-efficiency {sorted(found)[len(found) // 2]:.2f}'"
    return [
        Case(name=name, setup=_OURS + _SEARCH + "found = []", code=code, repeats=3),
        Case(name=f"{name}, pyoptex", setup=_PYOPTEX + "found = []", code=code, repeats=3, needs="pyoptex"),
    ]


CASES = [
    Case(name="design: first batch of 8", setup=_OURS, code="labtrio.design(ranges(5), runs=8)", repeats=21),
    Case(name="design: constrained split plot", setup=_OURS, code=_SPLIT_PLOT, repeats=3),
    Case(
        name="design: 4,096 runs in 16 blocks",
        setup=_OURS,
        code="labtrio.design(ranges(12), 'full', 'interactions', blocks=16)",
    ),
    Case(
        name="design: 20 factors, quadratic, 300 runs",
        setup=_OURS + _SEARCH,
        code="note = f'D-efficiency {search(20, \"quadratic\", 300, 0):.2f}'",
    ),
    Case(
        name="design: command",
        setup="from labtrio.simulators.registry import CAMPAIGNS",
        code="labtrio_command('design', str(CAMPAIGNS / 'coating.toml'))",
        repeats=3,
    ),
    *_side_by_side(7, "interactions", 36),
    *_side_by_side(8, "quadratic", 54),
    *_side_by_side(3, "quadratic", 60),
    *_side_by_side(4, "quadratic", 20),
    *_side_by_side(10, "interactions", 64),
    *_side_by_side(11, "quadratic", 90),
]
