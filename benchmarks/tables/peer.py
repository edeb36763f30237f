"""BayBE on the tables, with the allowed rows, the descriptors and a task parameter for related runs."""

import pandas as pd

from labtrio.benchmarks.tables.contenders import Contender
from labtrio.benchmarks.tables.tasks import BATCH, RESULT
from labtrio.schema.errors import missing_extra

with missing_extra("peers"):
    import baybe
    import torch
    from baybe import parameters
    from baybe.recommenders import BotorchRecommender, TwoPhaseMetaRecommender
    from baybe.searchspace import SearchSpace
    from baybe.surrogates import GaussianProcessSurrogate
    from baybe.targets import NumericalTarget

torch.set_num_threads(1)
TASK, TARGET = "task", "target"


class BayBE(Contender):
    preset = "BAYBE"

    def start(self) -> None:
        baybe.active_settings.random_seed = self.seed
        sources = [
            runs.assign(**{TASK: f"source {n}"}) for n, runs in enumerate(self.table.sources(self.seed))
        ]
        known = pd.concat([self.allowed, *sources])
        each = [self._parameter(name, known[name]) for name in self.table.factors]
        self.task = {TASK: TARGET} if sources else {}
        if sources:
            tasks = [TARGET, *known[TASK].dropna().unique()]
            each.append(parameters.TaskParameter(TASK, tasks, active_values=[TARGET]))
        surrogate = GaussianProcessSurrogate.from_preset(self.preset)
        self.campaign = baybe.Campaign(
            SearchSpace.from_dataframe(self.allowed.assign(**self.task), each),
            NumericalTarget(RESULT).to_objective(),
            TwoPhaseMetaRecommender(recommender=BotorchRecommender(surrogate_model=surrogate)),
        )
        if sources:
            self.campaign.add_measurements(pd.concat(sources, ignore_index=True))

    def _parameter(self, name: str, cells: "pd.Series[str]") -> object:
        if (numbers := self.table.descriptors.get(name)) is not None:
            return parameters.CustomDiscreteParameter(name, numbers.loc[:, numbers.nunique() > 1])
        if pd.api.types.is_numeric_dtype(cells):
            return parameters.NumericalDiscreteParameter(name, cells.unique().tolist())
        return parameters.CategoricalParameter(name, cells.unique().tolist())

    def ask(self) -> pd.DataFrame:
        sheet: pd.DataFrame = self.campaign.recommend(BATCH)
        return sheet

    def tell(self, sheet: pd.DataFrame) -> None:
        self.campaign.add_measurements(sheet)

    def recommended(self) -> pd.DataFrame:
        means = self.campaign.get_surrogate().posterior_stats(self.allowed.assign(**self.task), ["mean"])
        return self.allowed.iloc[[means[f"{RESULT}_mean"].to_numpy().argmax()]]


class BayBEForSubstances(BayBE):
    """With the priors that BayBE takes when it computes descriptors itself."""

    preset = "CHEN"
