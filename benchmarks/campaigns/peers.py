"""BayBE, Ax and Optuna's GP sampler, with their default settings."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from labtrio.benchmarks.campaigns.contender import Contender
from labtrio.schema.errors import missing_extra
from labtrio.stats.matrix import Array

with missing_extra("peers"):
    import ax
    import baybe
    import optuna
    import torch
    from ax.utils.common.logger import set_ax_logger_levels
    from baybe import parameters
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget
    from optuna._gp import gp, prior

torch.set_num_threads(1)
set_ax_logger_levels(logging.ERROR)
optuna.logging.set_verbosity(logging.ERROR)


class Peer(Contender):
    """Peers treat a stepped range as continuous, and the bench rounds to the step."""

    def sheet(self, settings: list[dict[str, Any]] | pd.DataFrame) -> pd.DataFrame:
        return self.space.decode(self.space.snap(self.space.encode(settings)))


class BayBE(Peer):
    def start(self) -> None:
        baybe.active_settings.random_seed = self.seed
        each = []
        for name, factor in self.space.factors.items():
            if not factor.levels:
                each.append(parameters.NumericalContinuousParameter(name, factor.bounds))
            elif factor.categorical:
                each.append(parameters.CategoricalParameter(name, factor.levels))
            else:
                each.append(parameters.NumericalDiscreteParameter(name, factor.levels))
        self.campaign = baybe.Campaign(SearchSpace.from_product(each), NumericalTarget("y").to_objective())

    def ask(self, size: int) -> pd.DataFrame:
        return self.sheet(self.campaign.recommend(size))

    def tell(self, sheet: pd.DataFrame, readings: Array) -> None:
        self.campaign.add_measurements(sheet.assign(y=readings))

    def answers(self, tried: Array, readings: Array) -> dict[str, Array]:
        model = self.campaign.get_surrogate()

        def predict(points: Array) -> Array:
            return np.asarray(model.posterior_stats(self.space.decode(points), ["mean"])["y_mean"])

        return self.model_answers(predict, tried)


class Ax(Peer):
    def start(self) -> None:
        each = [
            ax.ChoiceParameterConfig(name, list(f.levels), "str", is_ordered=False)
            if f.levels and f.categorical
            else ax.ChoiceParameterConfig(name, [float(x) for x in f.levels], "float", is_ordered=True)
            if f.levels
            else ax.RangeParameterConfig(name, f.bounds, "float", scaling=f.scale)
            for name, f in self.space.factors.items()
        ]
        self.client = ax.Client(random_seed=self.seed)
        self.client.configure_experiment(parameters=each)
        self.client.configure_optimization(objective="y")
        # Left alone, it would not fill the first batch.
        self.client.configure_generation_strategy(
            initialization_budget=self.batch, initialization_random_seed=self.seed
        )

    def ask(self, size: int) -> pd.DataFrame:
        self.trials = self.client.get_next_trials(size)
        return self.sheet(list(self.trials.values()))

    def tell(self, sheet: pd.DataFrame, readings: Array) -> None:
        for index, reading in zip(self.trials, readings, strict=True):
            self.client.complete_trial(index, {"y": float(reading)})

    def answers(self, tried: Array, readings: Array) -> dict[str, Array]:
        self.client.get_next_trials(1)  # refits the model to the last batch

        def predict(points: Array) -> Array:
            records = self.space.records(points)
            floats = [{k: v if isinstance(v, str) else float(v) for k, v in each.items()} for each in records]
            return np.array([each["y"][0] for each in self.client.predict(floats)])

        return self.model_answers(predict, tried)


class Optuna(Peer):
    def start(self) -> None:
        self.study = optuna.create_study(
            direction="maximize", sampler=optuna.samplers.GPSampler(seed=self.seed)
        )
        self.ranges = {
            name: optuna.distributions.CategoricalDistribution(f.levels)
            if f.categorical
            else optuna.distributions.FloatDistribution(*f.bounds, log=f.scale == "log")
            for name, f in self.space.factors.items()
        }

    def ask(self, size: int) -> pd.DataFrame:
        self.trials = [self.study.ask(self.ranges) for _ in range(size)]
        return self.sheet([trial.params for trial in self.trials])

    def tell(self, sheet: pd.DataFrame, readings: Array) -> None:
        for trial, reading in zip(self.trials, readings, strict=True):
            self.study.tell(trial, float(reading))

    def answers(self, tried: Array, readings: Array) -> dict[str, Array]:
        # Optuna offers only the best raw reading, so its own GP is fitted here to give it a model's answer.
        model = gp.fit_kernel_params(
            X=tried,
            Y=(readings - readings.mean()) / readings.std(),
            is_categorical=self.space.categorical,
            log_prior=prior.default_log_prior,
            minimum_noise=prior.DEFAULT_MINIMUM_NOISE_VAR,
            deterministic_objective=False,
        )
        return self.model_answers(lambda x: model.posterior(torch.from_numpy(x))[0].detach().numpy(), tried)
