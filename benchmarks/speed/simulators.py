"""The built-in labs."""

from labtrio.benchmarks.speed import Case

_SETUP = """
import numpy as np, pandas as pd
from labtrio.schema.lab import Batch
from labtrio.simulators.registry import load_lab
lab = load_lab({name!r}, None)
many = pd.DataFrame({{"run": range(20_000), {factor!r}: np.linspace(55, 70, 20_000)}})
few = many[::2500]
lab.truth(few)
"""

CASES = [
    Case(
        name=f"simulator: {name}, {what}", setup=_SETUP.format(name=name, factor=factor), code=code, repeats=3
    )
    for name, factor in (("coating", "cure_temp"), ("pcr", "anneal_temp"))
    for what, code in (("a batch of 8", "lab.run(few, Batch(1, 1))"), ("20,000 truths", "lab.truth(many)"))
]
