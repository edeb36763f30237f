"""A randomised run sheet for some factors."""

import numpy as np
import pandas as pd

from labtrio.domain.designs.model import indicators
from labtrio.domain.designs.order import run_order
from labtrio.domain.designs.properties import Properties, Runs, properties
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.skills.design import classical
from labtrio.skills.design.arranged import ARRANGED
from labtrio.skills.design.optimal import optimal
from labtrio.skills.design.per_batch import within_what_batches_share
from labtrio.skills.design.problem import Plan, Problem
from labtrio.skills.design.request import Input
from labtrio.skills.design.result import Output
from labtrio.skills.design.screening import definitive_screening

__all__ = ["Input", "Output", "run"]


def run(request: Input) -> Output:
    if request.candidates is not None:
        request = request.with_candidates()
    shares = any(each.per_batch for each in request.factors.values())
    return within_what_batches_share(_designed, request) if shares else _designed(request)


def _designed(request: Input) -> Output:
    problem = Problem(request)
    if request.strategy in ARRANGED:
        return _arranged(problem)
    plan = _plan(problem)
    new = plan.runs
    rng = stream(request.seed, "design", "order")
    blocks = rng.permutation(request.blocks)[new.blocks]
    ordered = new.take(run_order(new.points, rng, blocks, new.plots, problem.space.categorical))
    found = properties(problem.model, ordered.after(problem.earlier.runs))
    return Output(
        table=_sheet(problem, ordered),
        strategy=plan.strategy,
        why=plan.why,
        model=problem.model_name,
        notes=problem.earlier.notes + _cautions(problem, ordered, found),
        **dict(found),
    )


def _arranged(problem: Problem) -> Output:
    strategy, space = problem.request.strategy, problem.space
    arranged = ARRANGED[strategy](problem)
    points, structure = arranged.points, arranged.structure
    if not space.feasible(points).all():
        raise LabtrioError(f"strategy {strategy!r} runs every combination, and some break the constraints")
    runs = Runs(points, next(iter(structure.values())), None, np.zeros(len(points), dtype=bool))
    found = properties(problem.model, runs)
    if strategy != "strip-plot":  # whose strips have errors of their own, which count among these
        columns = np.hstack([problem.model.matrix(points), *map(indicators, structure.values())])
        found = found.but(error_df=len(points) - int(np.linalg.matrix_rank(columns.T @ columns)))
    table = space.decode(points).assign(**{name: labels + 1 for name, labels in structure.items()})
    table.insert(0, "run", range(1, len(table) + 1))
    notes = _cautions(problem, runs, found)
    why = f"As asked: {arranged.why}."
    return Output(
        table=table, strategy=strategy, why=why, model=problem.model_name, notes=notes, **dict(found)
    )


def _plan(problem: Problem) -> Plan:
    request = problem.request
    if request.strategy == "definitive-screening":
        return definitive_screening(problem)
    if request.strategy in ("d-optimal", "i-optimal"):
        return optimal(problem, "D" if request.strategy == "d-optimal" else "I", "As asked: a search")
    if request.strategy != "auto" or request.resolution:
        return classical.named(problem, "fractional" if request.resolution else request.strategy)
    if request.existing is not None:
        reason = "No classical design builds on existing runs"
    elif request.hard:
        reason = "Hard-to-change factors call for a split plot"
    elif plan := classical.automatic(problem):
        return plan
    else:
        limits = {"constraints": request.constraints, "blocks": request.blocks > 1, "run count": request.runs}
        held = " and ".join(name for name, given in limits.items() if given)
        reason = f"No classical design suits the {held or 'factors and model'} without waste"
    return optimal(problem, "D", f"{reason}, so chose a search")


def _sheet(problem: Problem, runs: Runs) -> pd.DataFrame:
    last, table = problem.earlier.last, problem.space.decode(runs.points)
    table.insert(0, "run", range(last["run"] + 1, last["run"] + 1 + len(table)))
    if problem.request.blocks > 1 or problem.earlier.runs is not None:
        table["block"] = pd.factorize(runs.blocks)[0] + last["block"] + 1
    if runs.plots is not None:
        table["whole_plot"] = pd.factorize(runs.plots)[0] + last["whole_plot"] + 1
    return table


def _cautions(problem: Problem, runs: Runs, found: Properties) -> list[str]:
    notes = []
    if found.inestimable:
        notes.append(f"{len(found.inestimable)} of the model's terms are aliased with others or with blocks.")
    if fixed := [name for name in problem.space.names if (name,) not in problem.model.owners]:
        notes.append(f"The constraints leave {', '.join(fixed)} no freedom once the other factors are set.")
    if found.error_df == 0:
        notes.append("No runs are left to estimate the error; add runs or centre points to test the terms.")
    if runs.plots is not None:
        hard = ", ".join(problem.request.hard)
        notes.append(f"Set {hard} afresh for each whole plot, and analyse with unit='whole_plot'.")
        if problem.earlier.runs is None and runs.plots.max() < problem.fewest_plots:
            notes.append(
                f"These whole plots are too few to test {hard}; that takes {problem.fewest_plots + 1}."
            )
    if problem.request.rotatable and problem.space.spacing.any():
        notes.append("Settings were moved onto their steps, so the design is only nearly rotatable.")
    return notes
