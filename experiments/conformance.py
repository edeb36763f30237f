"""Tests that the author of a policy, a planner, a lab or a skill can run on it.

Each returns nothing if all is well, and otherwise raises `Rejected` with the first thing that is wrong.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.space import Space
from labtrio.experiments.campaign import Campaign
from labtrio.experiments.library.checking import check_skills
from labtrio.experiments.replay import replay
from labtrio.experiments.simulation import readings_difference, simulate
from labtrio.experiments.sources import Source, brief, load_spec
from labtrio.schema.errors import LabtrioError, Rejected
from labtrio.schema.lab import Lab, stream
from labtrio.schema.messages import Order
from labtrio.schema.runs import Run

# Small, but with what a first attempt forgets: a category, a log scale, a constraint and a safety limit.
_TRIAL = {
    "budget": 18,
    "batch": 6,
    "factors": {
        "temp": {"low": 60, "high": 120, "step": 1},
        "dose": {"low": 0.1, "high": 10, "scale": "log"},
        "catalyst": {"levels": ["none", "acid"]},
    },
    "responses": {"strength": {"goal": "maximize"}},
    "constraints": [{"terms": {"temp": 1, "dose": 2}, "max": 115}],
    "safety": [{"factor": "temp", "max": 110}],
    "hypotheses": [{"factor": "temp", "shape": "rises"}],
}
_LOST_RUN = 2


def check_policy(make_policy: Callable[[], Any], role: str, repeatable: bool = True) -> None:
    """The policy that `make_policy` gives has to take a campaign to its end in this role.

    If it is `repeatable`, as one without a language model should be, a campaign that is resumed with a new
    policy at every step has to end the same as one that is not.
    """
    with _rejecting(f"the {role}'s policy"):
        if not callable(make_policy):
            raise LabtrioError("give its class, or a function that makes one, since several are needed")
        kept = make_policy()
        digest = _played(_TRIAL, lambda: {role: kept})
        if repeatable and digest != _played(_TRIAL, lambda: {role: make_policy()}):
            raise LabtrioError("a resumed campaign ends differently; it should decide from the turn alone")


def check_planner(name: str) -> None:
    """The skill has to plan a campaign's later batches within its limits, and the same for the same seed."""
    with _rejecting(f"the planner {name}"):
        _played(_TRIAL | {"planner": name}, dict)


def check_lab(make_lab: Callable[[], Lab], campaign: Source) -> None:
    """The lab has to answer this campaign's sheets, from the sheet and the batch alone."""
    spec, folder = load_spec(campaign)
    with _rejecting("the lab"):
        start = State.begin(brief(spec.but(history=None, lab=spec.lab or "under test"), folder, seed=1))
        first, second = _with_batch(start, 1), _with_batch(start, 2)
        lab = make_lab()
        simulate(lab, first)
        results = simulate(lab, second)
        if not any(spec.primary in each.values for each in results.readings):
            raise LabtrioError(f"it gave no {spec.primary} for any run")
        if difference := readings_difference(make_lab(), second, results, tolerance=0):
            raise LabtrioError(
                f"a new lab gives other readings for the same batch ({difference}); "
                "keep no state, and take all randomness from `batch`"
            )


def check_skill(name: str) -> None:
    """The skill's examples have to give what they expect, and its guide has to agree with its code."""
    with _rejecting(f"the skill {name}"):
        if problems := check_skills([name]).problems:
            raise LabtrioError("; ".join(problems))


@contextmanager
def _rejecting(subject: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except LabtrioError as error:
        raise Rejected(f"{subject} does not conform: {error}") from error


def _played(spec: dict[str, Any], policies: Callable[[], dict[str, Any]]) -> str:
    """The digest of a campaign that is opened anew for each step, and that has to replay."""
    with TemporaryDirectory() as folder:
        Campaign.create(spec, folder, seed=1, policies=policies())
        while len(sheet := Campaign.open(folder, policies=policies()).ask()):
            Campaign.open(folder, policies=policies()).tell(_measured(sheet))
        again = replay(Path(folder))
        if not again.matches:
            raise LabtrioError(f"its campaign does not replay: {again.first_difference}")
        return again.digest


def _measured(sheet: pd.DataFrame) -> pd.DataFrame:
    hill = 10 - ((sheet["temp"] - 95) / 20) ** 2 - np.log10(sheet["dose"]) ** 2
    strength = hill + (sheet["catalyst"] == "acid") + 0.1 * np.sin(7 * sheet["run"])
    return sheet.assign(strength=strength.where(sheet["run"] != _LOST_RUN))


def _with_batch(state: State, block: int) -> State:
    space = Space(state.settable, state.constraints)
    settings = space.records(space.sample(state.spec.batch, stream(block, "conformance")))
    runs = tuple(Run(run=number, block=block, settings=each) for number, each in enumerate(settings, 1))
    return state.after(Order(runs=runs))
