"""Test each term and estimate its effect, by a method that suits the data."""

from math import hypot
from typing import Any

from labtrio.skills.analyze import r_call, wording, writeup
from labtrio.skills.analyze.components import Components
from labtrio.skills.analyze.effects import term_results
from labtrio.skills.analyze.levels import adjusted_means, comparisons
from labtrio.skills.analyze.problem import Problem
from labtrio.skills.analyze.request import Input
from labtrio.skills.analyze.results import Analysis, CensoredResult, Dropped, Output
from labtrio.skills.analyze.surface import lack_of_fit, missed_shapes, stationary
from labtrio.stats.column import row_name
from labtrio.stats.multiplicity import adjusted_p
from labtrio.stats.summary import has_groups, summarise, summarise_by

__all__ = ["Input", "Output", "run"]


def run(request: Input) -> Output:
    problems = [Problem(request, name) for name in request.responses]
    analyses = _with_adjusted_p([_analysis(problem) for problem in problems], request)
    analyses = [_worded(problem, analysis) for problem, analysis in zip(problems, analyses, strict=True)]
    if isinstance(request.response, str):
        return Output(**dict(analyses[0]))
    answer = [sentence for each in analyses for sentence in each.answer]
    return Output(
        **dict(analyses[0].but(answer=answer)), responses={each.response: each for each in analyses}
    )


def _analysis(problem: Problem) -> Analysis:
    study, layout, response = problem.study, problem.layout, problem.response
    grouping = filter(has_groups, (layout.columns[name] for name in layout.factors))
    fields = _of_curves(problem) if problem.request.model == "dose-response" else _of_terms(problem)
    return Analysis(
        response=response.name,
        answer=[],
        questions=problem.questions,
        kind=response.kind,
        transform="log" if response.logs else "none",
        not_estimable=[name for name, term in fields["terms"].items() if not term.estimable],
        rows=len(study.table),
        n=layout.n,
        dropped=[
            Dropped(position=row, row=row_name(study.table, row), reason=why)
            for row, why in study.left_out.items()
        ],
        censored=_censored(problem),
        summary=summarise(response.values, study.sides),
        groups={column.name: summarise_by(response.values, column, study.sides) for column in grouping},
        **fields,
    )


def _of_terms(problem: Problem) -> dict[str, Any]:
    worked, request = problem.worked, problem.request
    terms = term_results(worked, request)
    is_open = request.model == "auto" and not problem.response.family
    point, optimum = stationary(worked.fitted, worked.plain)
    return {
        "model": problem.model_name,
        "method": worked.method,
        "ratio_name": worked.fitted.link.ratio,
        "terms": terms,
        "comparisons": comparisons(worked, terms, request.control),
        "means": adjusted_means(worked),
        "evidence": [*problem.evidence, *worked.evidence, *(missed_shapes(worked.plain) if is_open else [])],
        "stationary_point": point,
        "optimum": optimum,
        "notes": worked.notes,
        **({} if problem.response.family else _of_the_scatter(problem)),
    }


def _of_the_scatter(problem: Problem) -> dict[str, Any]:
    """How far a measurement scatters, and at which level of the design."""
    worked, layout, plain = problem.worked, problem.layout, problem.worked.plain
    fields: dict[str, Any] = {"residual_sd": plain.ms_within**0.5 if plain.model.df_within else None}
    if not layout.groupings[plain.model.has_units :]:
        fields["r_squared"] = 1 - plain.ss_within / plain.ss_total if plain.ss_total else None
        # Where an effect varies from unit to unit, that scatter is in the model and is no misfit.
        varies = worked.mixed and any(source.role == "effect" for source in worked.mixed.sources)
        if not (varies or worked.method in ("welch", "huber", "lenth")):
            fields["lack_of_fit"] = lack_of_fit(plain)
    if not worked.mixed:
        return fields
    components = Components(worked.mixed)
    variances = components.variances()
    sds = {name: variance.sd for name, variance in variances.items()}
    # Where a unit's labels recur in each larger unit, two units within one of those differ by both parts.
    of_unit = [
        sds[name] for unit in layout.units if unit[-1] == layout.unit and (name := ":".join(unit)) in sds
    ]
    return fields | {
        "variances": variances,
        "gauge": components.gauge(problem.request.random, problem.request.part),
        "residual_sd": sds.get("residual", fields["residual_sd"]),
        "unit_sd": hypot(*of_unit) if of_unit else None,
    }


def _of_curves(problem: Problem) -> dict[str, Any]:
    doses = problem.doses
    pairs = doses.comparisons(problem.layout, problem.request.control)
    by = doses.by.name
    return {
        "model": "dose-response",
        "method": "curves",
        "ratio_name": "ratio of EC50s",
        "terms": doses.terms(pairs),
        "curves": doses.curves(),
        "comparisons": pairs,
        "means": {by: adjusted_means(problem.worked)[by]} if by else {},
        "evidence": problem.response.evidence,
        "notes": [],
    }


def _censored(problem: Problem) -> list[CensoredResult]:
    study, results = problem.study, problem.study.results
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


def _with_adjusted_p(analyses: list[Analysis], request: Input) -> list[Analysis]:
    """The factors' tests of all the responses are one family."""
    classical = request.asked == "classical" and len(analyses) == 1 and analyses[0].kind == "measurement"
    if (how := request.adjust or ("none" if classical else "holm")) == "none":
        return analyses
    tested = {
        (place, name): term.p
        for place, analysis in enumerate(analyses)
        for name, term in analysis.terms.items()
        if term.role == "factor" and term.p is not None
    }
    adjusted = dict(zip(tested, adjusted_p(list(tested.values()), how), strict=True))
    return [
        each.but(
            terms={
                name: term.but(p_adjusted=adjusted.get((place, name))) for name, term in each.terms.items()
            }
        )
        for place, each in enumerate(analyses)
    ]


def _worded(problem: Problem, analysis: Analysis) -> Analysis:
    return analysis.but(
        answer=wording.answer(problem, analysis),
        notes=[
            *analysis.notes,
            *wording.reading(problem),
            *wording.cautions(problem, analysis),
            *analysis.questions,
        ],
        methods=writeup.paragraph(problem, analysis),
        r_call=r_call.script(problem),
    )
