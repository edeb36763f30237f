"""Test each term and estimate its effect, by a method that suits the data."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from labtrio.domain.study import Study, read_study
from labtrio.formats.table import Table
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.roles import ModelName, StudyRoles
from labtrio.skills.analyze import effects, wording
from labtrio.skills.analyze.blends import pure_components
from labtrio.skills.analyze.lines import Worked
from labtrio.skills.analyze.methods import Asked, Runs, work
from labtrio.skills.analyze.results import CensoredResult, Comparison, Dropped, TermResult
from labtrio.skills.analyze.results import Output as Output
from labtrio.skills.analyze.surface import lack_of_fit, stationary
from labtrio.stats.column import level_label, row_name
from labtrio.stats.magnitude import require_squarable
from labtrio.stats.summary import MAX_GROUPS, has_groups, summarise, summarise_by
from labtrio.stats.terms import term_name

_UNLINK: dict[str, Any] = {"logistic": expit, "counts": lambda logs: np.exp(logs.clip(max=700))}


class Input(StudyRoles):
    table: Table
    response: str = Field(description="The column of results.")
    model: ModelName | Literal["auto"] = Field(
        "auto", description="'auto' is the fullest that the runs carry."
    )
    method: Asked | None = Field(
        None, description="By default 'auto' for the model 'auto', else 'classical'."
    )
    trials: str | None = Field(None, description="The column of attempts, where the response counts passes.")
    control: Level | None = Field(None, description="Compare each level with this one, not every pair.")
    adjust: Literal["holm", "fdr", "none"] | None = Field(
        None, description="How `p_adjusted` allows for many terms. By default 'holm', or 'none' if classical."
    )
    smallest_effect: float | None = Field(None, gt=0, description="Less than this is tiny; else 0.2 SD is.")


def run(request: Input) -> Output:
    study, runs = prepared(request)
    layout, table = runs.layout, request.table
    asked = request.method or ("auto" if request.model == "auto" or request.trials else "classical")
    name, worked = work(runs, request.model, asked)
    adjust = request.adjust or ("none" if asked == "classical" else "holm")
    terms = _terms(worked, request.smallest_effect, adjust)
    fitted = _of_the_fit(worked)
    straight = [name for name in layout.nuisance if name not in {*layout.categorical, *request.covariates}]
    cautions = wording.cautions(layout, worked.method, terms, fitted["lack_of_fit"], straight)
    subject = f"the share of {layout.outcome}" if layout.outcome else request.response
    factors = [layout.columns[name] for name in layout.factors]
    return Output(
        response=request.response,
        answer=wording.answer(subject, terms, fitted["optimum"]),
        model=name,
        method=worked.method,
        terms=terms,
        not_estimable=[name for name, term in terms.items() if not term.estimable],
        comparisons=_comparisons(worked, request.control),
        evidence=worked.evidence,
        rows=len(table),
        n=layout.n,
        dropped=[
            Dropped(position=row, row=row_name(table, row), reason=why) for row, why in study.left_out.items()
        ],
        censored=_censored(study),
        summary=summarise(runs.y),
        groups={column.name: summarise_by(runs.y, column) for column in factors if has_groups(column)},
        notes=[*worked.notes, *wording.reading(study), *cautions],
        **fitted,
    )


def prepared(request: Input) -> tuple[Study, Runs]:
    """The table as it was read, and the runs that have a result."""
    if not request.factors:
        raise LabtrioError("name at least one factor to analyse")
    # The trials are read as one more covariate, so that a row without them is left out like any other.
    covariates = [*request.covariates, *filter(None, [request.trials])]
    study = read_study(request.table, request.but(covariates=covariates), request.response)
    layout, results = study.finished, study.results
    assert results and layout.y is not None
    runs = Runs(layout, layout.y, None, results.sides[layout.rows])
    require_squarable(request.response, runs.y)
    if request.trials or request.method in ("welch", "huber", "logistic", "counts"):
        results.refuse_censored(request.table, "leave out method and trials to have them counted as censored")
    if request.trials:
        return study, _as_shares(runs, request.trials, request)
    classical = request.model != "auto" and request.method in (None, "classical")
    if not (np.ptp(runs.y) or runs.sides.any() or classical):
        raise LabtrioError(f"{request.response} is the same in every row, so there is nothing to analyse")
    return study, runs


def _as_shares(runs: Runs, name: str, request: Input) -> Runs:
    layout, columns = runs.layout, dict(runs.layout.columns)
    if (attempts := columns.pop(name)).categorical:
        raise LabtrioError(f"trials = {name!r} should be a column of numbers")
    passes, trials = runs.y, attempts.values
    for index in np.flatnonzero((passes < 0) | (passes > trials) | (trials <= 0))[:1]:
        row = row_name(request.table, layout.rows[index])
        raise LabtrioError(f"{row}: {passes[index]:g} passes out of {trials[index]:g} trials is impossible")
    nuisance = tuple(each for each in layout.nuisance if each != name)
    layout = replace(layout, columns=columns, nuisance=nuisance, y=passes / trials)
    return Runs(layout, passes / trials, trials, runs.sides)


def _of_the_fit(worked: Worked) -> dict[str, Any]:
    """The output's fields that describe the fit as a whole. Expected values would flatter a censored one."""
    fit, model = worked.fit, worked.fit.model
    measured = worked.method not in (*_UNLINK, "censored")
    flat = None if worked.method == "censored" else stationary(fit, _UNLINK.get(worked.method, np.asarray))
    point, optimum = flat or (None, None)
    return {
        "residual_sd": fit.ms_within**0.5 if measured and model.df_within else None,
        "unit_sd": fit.unit_variance**0.5 if measured and model.has_units and model.df_between else None,
        "r_squared": 1 - fit.ss_within / fit.ss_total if measured and fit.ss_total else None,
        "lack_of_fit": lack_of_fit(fit) if worked.method in ("classical", "repeated") else None,
        "stationary_point": point,
        "optimum": optimum,
    }


def _censored(study: Study) -> list[CensoredResult]:
    results = study.results
    assert results
    return [
        CensoredResult(
            position=row,
            row=row_name(study.table, row),
            cell=cell,
            side="above" if results.sides[row] > 0 else "below",
            limit=results.values[row],
        )
        for row, cell in results.words.items()
        if row not in study.left_out
    ]


def _terms(worked: Worked, smallest_effect: float | None, adjust: str) -> dict[str, TermResult]:
    """A unit is a term of its own only where no other term is judged against it."""
    model, terms = worked.fit.model, {}
    measured = worked.method not in (*_UNLINK, "censored")
    if model.absorbed and not model.between_terms and measured:
        terms[model.absorbed.name] = effects.absorbed_result(worked.fit, smallest_effect)
    for term in model.terms:
        terms[term_name(term)] = effects.term_result(model, term, worked.lines.get(term), smallest_effect)
    if measured:
        terms |= {name: terms[name].but(pure=pure) for name, pure in pure_components(worked.fit).items()}
    tested = {name: term.p for name, term in terms.items() if term.role == "factor" and term.p is not None}
    if tested and adjust != "none":
        for name, p in zip(tested, effects.adjusted_p(list(tested.values()), adjust), strict=True):
            terms[name] = terms[name].but(p_adjusted=p)
    return terms


def _comparisons(worked: Worked, control: Level | None) -> list[Comparison]:
    layout, found = worked.fit.model.layout, []
    columns = [layout.columns[name] for name in layout.factors if name in layout.categorical]
    labels = {column.name: column.labels for column in columns}
    wanted = None if control is None else level_label(control)
    if wanted is not None and not any(wanted in each for each in labels.values()):
        raise LabtrioError(
            "control: " + unknown("category", wanted, [n for each in labels.values() for n in each])
        )
    for column in columns:
        own = labels[column.name]
        reference = own.index(wanted) if wanted in own else None
        most = MAX_GROUPS if reference is None else 100
        if (column.name,) in worked.lines and (2 if reference is None else 1) < len(own) <= most:
            found += effects.comparisons(column, worked.lines[column.name,], reference)
    return found
