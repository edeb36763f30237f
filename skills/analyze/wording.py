"""The answer and its cautions, in sentences."""

import numpy as np

from labtrio.domain.study.names import names_a_count
from labtrio.schema.words import counted, first_few, listed, verb
from labtrio.skills.analyze.problem import Problem
from labtrio.skills.analyze.results import Analysis, Gauge, Optimum, TermResult
from labtrio.stats.terms import term_name

_LISTED = 8
_GOOD_GAUGE, _USABLE_GAUGE = 10, 30  # percent of the total SD, by AIAG's measurement systems analysis


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def answer(problem: Problem, analysis: Analysis) -> list[str]:
    """Clear effects first, then what is unclear, untested or beyond this design, and last any question."""
    outcome = problem.layout.outcome
    subject = f"the share of {outcome}" if outcome else analysis.response
    if analysis.curves:
        return [*_curves(analysis, problem.layout.factors[0]), *analysis.questions]
    own = {name: term for name, term in analysis.terms.items() if term.role == "factor"}
    sentences = [*_findings(own, subject, analysis.ratio_name), *_gaps(own, subject)]
    sentences += _without_limits(analysis)
    if margin := problem.request.margin:
        sentences = [*_equivalence(own, subject, margin), *sentences]
    if problem.request.random and analysis.variances:
        sentences += _scatter(analysis)
    sentences = _with_the_shape(sentences, analysis, subject, problem.request.model != "auto")
    return [*(sentences or [f"These runs cannot say what {subject} varies with."]), *analysis.questions]


def _with_the_shape(sentences: list[str], analysis: Analysis, subject: str, asked: bool) -> list[str]:
    """A sound optimum leads. One that nobody `asked` for is left out where no curve shows or fits."""
    if missed := [each.finding for each in analysis.evidence if each.check == "shape"]:
        doubt = (
            f"These effects are only rough, and no optimum is given: {listed(missed)}. "
            "Try that factor's log, or mark it categorical."
        )
        return [*sentences, doubt]
    if not (optimum := analysis.optimum):
        return sentences
    squares = (analysis.terms[term_name((name, name))].p for name in optimum.settings)
    curved = any(p is not None and p < 0.05 for p in squares)
    if not (asked or curved):
        return sentences
    if not asked and optimum.outside_data:
        return [*sentences, "No optimum was found: the fitted surface is flat only outside the data."]
    is_sound = optimum.kind in ("maximum", "minimum") and optimum.certainty >= 0.95
    flat = _flat_point(optimum, subject, curved)
    return [flat, *sentences] if curved and is_sound and not optimum.outside_data else [*sentences, flat]


def _findings(terms: dict[str, TermResult], subject: str, ratio_name: str) -> list[str]:
    tested = {name: term.p for name, term in terms.items() if term.p is not None}
    clear = sorted((name for name, p in tested.items() if p < 0.05), key=tested.__getitem__)
    sentences = [_finding(name, terms[name], tested[name], subject, ratio_name) for name in clear[:_LISTED]]
    if clear[_LISTED:]:
        sentences.append(f"Also significant: {_few(clear[_LISTED:])}.")
    if unclear := [name for name in tested if name not in clear]:
        sentences.append(
            f"No clear effect of {_few(unclear)} on {subject}; the intervals show how large one could be."
        )
    return sentences


def _finding(name: str, term: TermResult, p: float, subject: str, ratio_name: str) -> str:
    fragile = "" if _significant(term) else "; not significant once the number of tests is allowed for"
    if term.effect is None:  # a group that is censored whole leaves only the least size of its effect
        least = "" if term.estimate is None else f": a change of {term.estimate:+.3g} or more {term.contrast}"
        return f"{name} has an effect on {subject}{least} ({p_text(p)}{fragile})."
    if term.effect.low < 0 < term.effect.high:
        return f"{name} has an effect on {subject} ({p_text(p)}{fragile}), though no one pair is clear."
    size = "a significant but tiny" if term.size == "tiny" else f"a {term.size}" if term.size else "an"
    amount = f"the {ratio_name} is {term.ratio}" if term.ratio else str(term.effect)
    return f"{name} has {size} effect on {subject}: {amount} {term.contrast}, {p_text(p)}{fragile}."


def _gaps(terms: dict[str, TermResult], subject: str) -> list[str]:
    sentences = []
    if untested := [name for name, term in terms.items() if term.estimable and term.p is None]:
        sentences.append(f"Estimated, but with no error to test against: {_few(untested)}.")
    if missing := [name for name, term in terms.items() if not term.estimable]:
        sentences.append(f"These runs cannot estimate {_few(missing)}.")
    if pure := [f"{name} {term.pure}" for name, term in terms.items() if term.pure]:
        sentences.append(f"Each component alone gives {subject}: {'; '.join(pure)}.")
    return sentences


def _without_limits(analysis: Analysis) -> list[str]:
    """A word such as Undetermined says so little that the fit may flatter its group."""
    vague = [each for each in analysis.censored if not any(map(str.isdigit, each.cell))]
    if not vague:
        return []
    first, count = vague[0], counted(len(vague), "result")
    return [
        f"{count} {verb(vague, 'gives', 'give')} no number ({first.cell}) and may lie far {first.side} "
        f"{first.limit:g}, which would move the means; write the limit, as in "
        f"{'>40' if first.side == 'above' else '<0.5'}, to use it."
    ]


def _equivalence(terms: dict[str, TermResult], subject: str, margin: float) -> list[str]:
    sentences = []
    if shown := [name for name, term in terms.items() if term.equivalent]:
        changes = verb(shown, "changes", "each change")
        sentences.append(
            f"Equivalent: {_few(shown)} {changes} {subject} by less than {margin:g}, either way."
        )
    if not_shown := [name for name, term in terms.items() if not term.equivalent]:
        sentences.append(
            f"Not shown to be equivalent: {_few(not_shown)} may change {subject} by {margin:g} or more."
        )
    return sentences


def _scatter(analysis: Analysis) -> list[str]:
    ranked = sorted(analysis.variances.items(), key=lambda each: -each[1].share)
    shares = [f"{name} {each.share:.0%} (SD {each.sd:.3g})" for name, each in ranked]
    subject = f"the log of {analysis.response}" if analysis.transform == "log" else analysis.response
    sentences = [f"The variance of {subject} comes from {listed(shares, _LISTED)}."]
    return [_gauge(analysis.gauge), *sentences] if analysis.gauge else sentences


def _gauge(gauge: Gauge) -> str:
    verdict = "good" if gauge.percent < _GOOD_GAUGE else "marginal"
    if gauge.percent > _USABLE_GAUGE:
        verdict = "too noisy"
    return (
        f"The gauge is {verdict} for telling one {gauge.part} from another: its SD is {gauge.gauge}, "
        f"which is {gauge.percent:.0f}% of the total."
    )


def _curves(analysis: Analysis, dose: str) -> list[str]:
    word, sentences = "ED50" if analysis.kind == "pass-fail" else "EC50", []
    for level, curve in list(analysis.curves.items())[:_LISTED]:
        which = f" for {level}" if len(analysis.curves) > 1 else ""
        if curve.ec50:
            sentences.append(
                f"The {word}{which} is at {dose} = {curve.ec50}{curve.note and ', but '}{curve.note}."
            )
        else:
            sentences.append(f"There is no {word}{which}, since {curve.note}.")
    if (more := len(analysis.curves) - _LISTED) > 0:
        sentences.append(f"The table of curves has {more} more.")
    for name, term in analysis.terms.items():
        assert term.p is not None
        differ = "differ" if term.p < 0.05 else "do not clearly differ"
        ratio = f": their ratio is {term.ratio} {term.contrast.partition(', ')[2]}" if term.ratio else ""
        sentences.append(f"The {word}s {differ} with {name}{ratio}, {p_text(term.p)}.")
    return sentences


def _flat_point(optimum: Optimum, subject: str, curved: bool) -> str:
    where = ", ".join(f"{name} = {setting.value:.4g}" for name, setting in optimum.settings.items())
    if optimum.kind == "plateau" and not curved:
        return f"No optimum was found: the runs show no clear curve in {listed(optimum.settings)}."
    if optimum.kind == "plateau":
        return (
            f"No optimum was found: {subject} levels off. The fitted parabola turns at {where}, but the runs "
            "show no clear turn there; model 'dose-response' fits a curve that levels off."
        )
    caution = ", outside the data: do not rely on it" if optimum.outside_data else f": {optimum.predicted}"
    kind = "a saddle, not an optimum," if optimum.kind == "saddle" else f"a {optimum.kind}"
    doubt = " The curvature is too uncertain to be sure of its kind." if optimum.certainty < 0.95 else ""
    return f"The fitted surface has {kind} at {where}{caution}.{doubt}"


def reading(problem: Problem) -> list[str]:
    """How the table was read: rows left out, censored results, mixtures and guesses."""
    study, results, notes = problem.study, problem.study.results, []
    if empty := len(study.left_out) - len(study.off_total):
        notes.append(f"{empty} of {len(study.table)} rows were left out for empty cells.")
    if results and results.words:
        notes.append(
            f"{results.named(study.table)}. Each counts as censored: it lies beyond its limit, or beyond "
            "every measured result if it gives none."
        )
    for mixture in study.planned.mixtures:
        notes.append(
            f"{listed(mixture.weights)} are a mixture, so Scheffé's mixture model was fitted: "
            "a component's effect is that of putting it in place of the others."
        )
    if labels := [name for name in study.planned.nuisance if name not in study.finished.columns]:
        notes.append(f"No two rows share a value of {listed(labels)}, so there is nothing to adjust for.")
    return notes + problem.assumptions


def cautions(problem: Problem, analysis: Analysis) -> list[str]:
    if analysis.curves:
        return []
    layout = problem.layout
    notes = [
        *_about_counts(problem),
        *_about_duplicates(problem, analysis),
        *_about_numbers(problem),
        *_about_the_design(problem),
    ]
    if layout.outcome and analysis.kind == "measurement":
        notes.append(
            f"The response counts {layout.outcome} as 1 and the other outcome as 0; give kind 'pass-fail'."
        )
    if analysis.transform == "log" and problem.request.transform != "log":
        notes.append("The results are skewed, so their logs were analysed and the means are geometric.")
    if merged := [
        name for name in problem.request.random if analysis.variances and name not in analysis.variances
    ]:
        notes.append(f"These runs cannot tell the variance of {listed(merged)} from the others.")
    interacting = [
        n for n, term in analysis.terms.items() if n not in layout.columns and ":" in n and _significant(term)
    ]
    if interacting:
        notes.append(f"A main effect is only an average where factors interact: {_few(interacting)}.")
    if (misfit := analysis.lack_of_fit) and misfit.p < 0.05:
        notes.append(f"The model misses something that repeated runs show (lack of fit, {p_text(misfit.p)}).")
    return notes


def _about_counts(problem: Problem) -> list[str]:
    request, response = problem.request, problem.response
    if response.kind != "count":
        return []
    if request.exposure:
        return [f"Means and effects are rates: {response.name} divided by {request.exposure}."]
    if request.stated_kind or request.kind_of_method or names_a_count(response.name):
        return []
    return [f"{response.name} is read as counts; give kind 'measurement' if it was measured and rounded."]


def _about_duplicates(problem: Problem, analysis: Analysis) -> list[str]:
    """No test of useful power holds its 5% here, as docs/methods.md shows."""
    columns = [problem.layout.columns[name] for name in analysis.means if _significant(analysis.terms[name])]
    return [
        f"Two runs at {each.name} = {each.label(int(each.counts.argmin()))} cannot show how much that group "
        "scatters. If it may scatter far more than the others, repeat it before you rely on p."
        for each in columns
        if analysis.method == "welch" and each.counts.min() == 2 < each.counts.max()
    ]


def _about_the_design(problem: Problem) -> list[str]:
    """Units that may be nested or crossed, and interactions that empty cells ruled out."""
    layout = problem.layout
    notes = [
        f"The labels of {name} recur in each {larger}, so {name} has a variance for what one label shares "
        f"throughout, and {larger}:{name} for the rest. If each {larger} has its own, read the second."
        for larger, name in (unit for unit in layout.other_units if len(unit) == 2)
    ]
    if problem.response.kind == "pass-fail" and layout.unit in problem.study.finished.nuisance:
        cases = np.bincount(layout.cells([str(layout.unit)]), problem.response.values)
        if (cases == 1).all():
            notes.append(
                f"Each {layout.unit} has exactly one case, as matched sets do. The odds ratios are then too "
                "far from 1, and need conditional logistic regression, which labtrio lacks."
            )
    if pairs := problem.pairs_left_out:
        notes.append(
            f"No interaction was looked for in {_few(list(map(term_name, pairs)))}, since some combinations "
            "were never run; model 'interactions' tests those that these runs allow."
        )
    return notes


def _about_numbers(problem: Problem) -> list[str]:
    """Columns of numbers that may have been meant as labels."""
    layout, notes = problem.layout, []
    remedy = "mark it categorical if its numbers are labels"
    for column in (layout.columns[name] for name in (*layout.factors, *layout.nuisance)):
        if column.categorical or len(column.levels) <= 2 or (column.levels % 1).any():
            continue
        if column.name in {*problem.request.nuisance} - {*problem.request.covariates}:
            repeats = np.median(column.counts) > 2
            notes += [f"{column.name} is fitted as a straight line; {remedy}."] if repeats else []
        elif column.levels.tolist() == [*range(1, len(column.levels) + 1)]:
            notes.append(f"{column.name} is read as a quantity; {remedy}.")
    return notes


def _significant(term: TermResult) -> bool:
    return term.p is not None and (term.p if term.p_adjusted is None else term.p_adjusted) < 0.05


def _few(names: list[str]) -> str:
    return first_few(names, _LISTED)
