"""Fit an optimal design to a request."""

import numpy as np

from labtrio.domain.designs.blocking import even_labels
from labtrio.domain.designs.exchange import Criterion, optimal_runs
from labtrio.domain.designs.properties import Runs
from labtrio.schema.errors import LabtrioError
from labtrio.schema.spec import MAX_RUNS
from labtrio.schema.words import counted
from labtrio.skills.design.problem import ERROR_DF, Plan, Problem, listed


def optimal(problem: Problem, criterion: Criterion, reason: str) -> Plan:
    request = problem.request
    replicates, centres = request.replicates or 1, request.center_points or 0
    if replicates == 1 and not centres:
        count = _distinct_runs(problem, problem.fewest_runs, 1, 0)
        runs = _searched(problem, count, request.blocks, _plot_count(problem, count), criterion)
    else:
        # The search chooses the different runs, which are then laid out as a classical design's would be.
        fewest = max(
            problem.fewest_runs - request.blocks + 1, -(-(problem.fewest_runs - centres) // replicates)
        )
        count = _distinct_runs(problem, fewest, replicates, centres)
        plots = min(problem.fewest_plots - request.blocks + 1, count) if request.hard else None
        runs = problem.laid_out(_searched(problem, count, 1, plots, criterion).points, replicates, centres)
    if lost := problem.lost(runs):
        more = "runs or whole plots" if request.hard else "runs"
        raise LabtrioError(
            f"no design of {len(runs.points)} runs was found that estimates {listed(lost)}; "
            f"allow more {more}, or choose a simpler model"
        )
    aim = "estimates the coefficients" if criterion == "D" else "predicts across the region"
    why = f"{reason} for the {len(runs.points)} runs with which model {problem.model_name!r} {aim} best."
    return Plan(runs, f"{criterion.lower()}-optimal", why)


def _distinct_runs(problem: Problem, fewest: int, replicates: int, centres: int) -> int:
    request = problem.request
    if request.runs is None:
        count = max(fewest, -(-(problem.fewest_runs + ERROR_DF - centres) // replicates))
        if request.hard:
            count = max(count, -(-2 * (request.whole_plots or problem.fewest_plots + 2) // replicates))
        step = request.whole_plots or request.blocks * (2 if request.blocks % 2 else 1)
        count = -(-count // step) * step if replicates == 1 else count
        if count * replicates + centres > MAX_RUNS:
            raise LabtrioError(f"{count * replicates + centres:,} runs pass the limit of {MAX_RUNS:,}")
        return count
    count, left = divmod(request.runs - centres, replicates)
    if count < fewest:
        blocked = f" in {request.blocks} blocks" if request.blocks > 1 else ""
        raise LabtrioError(
            f"{request.runs} runs are too few for model {problem.model_name!r}, which has "
            f"{problem.model.size} coefficients{blocked}; ask for at least {fewest * replicates + centres} "
            f"runs, or {'drop a factor' if problem.model_name == 'main' else 'choose a simpler model'}"
        )
    if left:
        raise LabtrioError(
            f"{request.runs} runs cannot hold {replicates} replicates and {centres} centre points; "
            f"ask for {request.runs - left} or {request.runs - left + replicates}"
        )
    return count


def _plot_count(problem: Problem, runs: int) -> int | None:
    """As asked; else few plots that leave their own error two degrees of freedom, equal if possible."""
    request = problem.request
    if not request.hard:
        return None
    fewest = problem.fewest_plots if problem.earlier.runs is None else request.blocks
    if request.whole_plots and request.whole_plots < fewest:
        raise LabtrioError(
            f"{request.whole_plots} whole plots cannot separate {', '.join(request.hard)} in model "
            f"{problem.model_name!r} from {counted(request.blocks, 'block')}; ask for at "
            f"least {fewest}, or {fewest + 2} to test them"
        )
    wanted = problem.fewest_plots + 2
    counts = range(wanted, min(wanted + request.blocks + 1, runs + 1))
    tidy = min(counts, key=lambda count: (count % request.blocks > 0, runs % count > 0), default=runs)
    return request.whole_plots or tidy


def _searched(problem: Problem, count: int, blocks: int, plots: int | None, criterion: Criterion) -> Runs:
    block = even_labels(count, blocks)
    plot = None
    if plots:
        sizes = np.bincount(block)
        shares = np.bincount(np.resize(np.argsort(-sizes, kind="stable"), plots))
        firsts = np.cumsum(shares) - shares
        plot = np.concatenate([a + even_labels(n, k) for a, n, k in zip(firsts, sizes, shares, strict=True)])
    blank = Runs(np.zeros((count, len(problem.space.names))), block, plot, np.zeros(count, dtype=bool))
    earlier = problem.earlier.runs
    whole = blank.after(earlier)
    done = None if earlier is None else earlier.points
    points = optimal_runs(
        problem.space, problem.terms, count, problem.rng, done, whole.blocks, whole.plots, criterion
    )
    return Runs(points, block, plot, blank.centre)
