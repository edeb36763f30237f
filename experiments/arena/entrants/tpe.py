"""Optuna as an entrant, with its multivariate TPE sampler told of the trials still running."""

import warnings

import numpy as np

from labtrio.experiments.arena.entrants.classical import feasible
from labtrio.experiments.arena.entrants.regression import Regression, run_means
from labtrio.experiments.arena.episode import Episode
from labtrio.schema.errors import missing_extra

with missing_extra("optuna"):
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution


def play(episode: Episode) -> None:
    """Optuna makes no claims, so the regression makes them. It also takes the days out of the best trial."""
    brief = episode.brief
    space, rng = brief.space(), np.random.default_rng(brief.seed)
    ranges: dict[str, BaseDistribution] = {
        name: CategoricalDistribution(factor.levels)
        if factor.levels
        else FloatDistribution(*factor.bounds, log=factor.scale == "log")
        for name, factor in space.factors.items()
    }
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # that these options are experimental
        sampler = optuna.samplers.TPESampler(seed=brief.seed, multivariate=True, constant_liar=True)
    study, batches = optuna.create_study(direction="maximize", sampler=sampler), []
    while episode.left:
        trials = [study.ask(ranges) for _ in range(min(brief.batch, episode.left))]
        sheet = space.decode(feasible(space.encode([trial.params for trial in trials]), space, rng))
        batches.append(
            episode.run(sheet.assign(run=[trial.number for trial in trials]).sample(frac=1, random_state=rng))
        )
        runs = run_means(brief, batches[-1:])
        merits = dict(zip(runs["run"], brief.merit(runs[brief.response].to_numpy()), strict=True))
        for trial in trials:
            if trial.number in merits:
                study.tell(trial, float(merits[trial.number]))
            else:
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
    fit = Regression(brief, batches)
    episode.submit(fit.best_run(), fit.claims())
