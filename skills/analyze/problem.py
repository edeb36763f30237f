"""One response of a request, read and fitted. The results, the wording and the pictures all start here."""

from dataclasses import replace
from functools import cached_property
from itertools import combinations

from labtrio.domain.study import read_study
from labtrio.domain.study.unasked import completed, likely_factors, questions
from labtrio.schema.errors import LabtrioError
from labtrio.schema.roles import ModelName
from labtrio.schema.words import listed
from labtrio.skills.analyze import choice
from labtrio.skills.analyze.dose import Doses, fit_curves
from labtrio.skills.analyze.methods import Worked, work
from labtrio.skills.analyze.request import Input
from labtrio.skills.analyze.response import read_kind, with_scale
from labtrio.skills.analyze.results import Evidence
from labtrio.skills.analyze.screening import screening_model
from labtrio.stats.layout import Layout
from labtrio.stats.linear import Model
from labtrio.stats.mixed import is_mixed
from labtrio.stats.summary import has_groups
from labtrio.stats.terms import Term


class Problem:
    """`request` has the roles that were given, and those that `assumptions` explains."""

    def __init__(self, request: Input, response: str) -> None:
        filled = completed(request.table, request, request.responses)
        self.request = request = filled.roles
        if not (request.factors or request.random):
            likely = likely_factors(request.table, request, response)
            raise LabtrioError(f"name at least one factor to analyse, or a random grouping{likely}")
        self.study = read_study(request.table, request, response)
        self.assumptions = [*filled.notes, *self.study.assumptions]
        self.questions = questions(self.study, request, request.responses)
        self.layout, as_read = self.study.finished, read_kind(self.study, request)
        if request.model == "dose-response":
            self.layout = _as_categories(self.layout, self.layout.factors[1:2])
        elif as_read.family:
            self.layout = choice.small_blocks_as_units(self.layout, as_read.family)
        self.response = as_read
        self.model_name, self.model, why = self._model()
        self._refuse_useless_groupings()
        self.response = with_scale(as_read, self.model, self.study, request)
        self.evidence: list[Evidence] = []
        if request.asked != "classical" or request.model == "auto" or as_read.family:
            self.evidence = [*self.response.evidence, choice.nesting(self.layout)]
            self.evidence += [choice.groups(self.layout), *why] if self.layout.factors else []

    @property
    def label(self) -> str:
        """What the response's values are, which with trials or an exposure are shares or rates."""
        return " / ".join(filter(None, (self.response.name, self.request.trials, self.request.exposure)))

    @property
    def pairs_left_out(self) -> list[Term]:
        """The interactions that the chosen model lacks because some of their combinations were never run."""
        pairs = combinations(self.layout.factors, 2) if self.request.model == "auto" else ()
        return [p for p in pairs if p not in self.model.terms and choice.has_empty_cells(self.layout, p)]

    @cached_property
    def worked(self) -> Worked:
        asked = "classical" if self.request.model == "dose-response" else self.request.asked
        return work(self.model, self.response, asked)

    @cached_property
    def doses(self) -> Doses:
        return fit_curves(self.layout, self.response)

    def _model(self) -> tuple[ModelName, Model, list[Evidence]]:
        layout, wanted = self.layout, self.request.model
        if wanted == "auto":
            name, model, why = choice.richest_model(layout, self.response.family)
            may_be_screening = name == "main" and not self.response.family
            if may_be_screening and (found := screening_model(layout, self.response.y)):
                model, active = found
                finding = f"a definitive screening design, so quadratic in {listed(active)}, which stand out"
                return "quadratic", model, [Evidence(check="model", finding=finding)]
            return name, model, [why]
        if wanted == "dose-response":  # beside the curves, this gives the second factor's means
            doses = [
                name
                for name in layout.factors[:1]
                if has_groups(replace(layout.columns[name], categorical=True))
            ]
            return "main", Model.named(_as_categories(layout, doses), "main"), []
        return wanted, Model.named(layout, wanted), []

    def _refuse_useless_groupings(self) -> None:
        for group in self.layout.random:
            if not self.layout.cells(group).any():
                raise LabtrioError(f"random: {':'.join(group)} never changes, so it has no variance")
        if self.layout.random and not is_mixed(self.model):
            raise LabtrioError(
                "random: no group has two rows, so its variance cannot be told from the residual"
            )
        if self.response.family and not self.layout.factors:
            raise LabtrioError(
                "variance components need a measurement that is not censored; or name a factor"
            )


def _as_categories(layout: Layout, names: tuple[str, ...] | list[str]) -> Layout:
    return replace(
        layout, columns=layout.columns | {n: replace(layout.columns[n], categorical=True) for n in names}
    )
