"""The methods paragraph: what was fitted and how, in the words that a paper would use."""

from labtrio.schema.words import joined, verb
from labtrio.skills.analyze.methods import Worked
from labtrio.skills.analyze.problem import Problem
from labtrio.skills.analyze.results import Analysis
from labtrio.stats.lenth import Lenth
from labtrio.stats.likelihood import Likelihood
from labtrio.stats.sphericity import Sphericity
from labtrio.stats.terms import term_name
from labtrio.stats.welch import Welch

_MODELS = {
    "main": "the main effects of",
    "interactions": "the main effects and two-factor interactions of",
    "full": "the main effects and all interactions of",
    "quadratic": "a quadratic model in",
}


def paragraph(problem: Problem, analysis: Analysis) -> str:
    if analysis.curves:
        return " ".join(_of_curves(problem, analysis))
    layout, worked = problem.layout, problem.worked
    subject = f"The {'natural log of' if problem.response.logs else 'response'} {analysis.response}"
    model = "the effect of" if len(problem.model.factor_terms) == 1 else _MODELS[problem.model_name]
    terms = f", with {model} {joined(layout.factors)}" if layout.factors else ""
    if problem.model_name == "interactions" and problem.pairs_left_out:
        terms += f" except {joined(map(term_name, problem.pairs_left_out))}"
    nuisance = f", adjusted for {joined(layout.nuisance)}" if layout.nuisance else ""
    sentences = [f"{subject} (n = {analysis.n:,}) was analysed by {_fitter(worked)}{terms}{nuisance}."]
    sentences += _of_the_data(problem, analysis)
    if worked.mixed:
        sentences.append(f"Variances were estimated by REML for {joined(worked.mixed.variance_names[1:])}.")
    if layout.factors:
        sentences.append(_tests(worked))
    return " ".join([*sentences, *_of_the_intervals(problem, analysis)])


def _fitter(worked: Worked) -> str:
    if isinstance(worked.fitted, Likelihood):
        return worked.fitted.family.title + (" with population-averaged effects" if worked.mixed else "")
    if worked.method == "huber":
        return "Huber's robust regression" + (" in a linear mixed model" if worked.mixed else "")
    return "a linear mixed model" if worked.mixed else "least squares"


def _of_the_data(problem: Problem, analysis: Analysis) -> list[str]:
    request, sentences = problem.request, []
    if request.trials:
        sentences.append(f"Passes were counted out of {request.trials}.")
    if request.exposure:
        sentences.append(f"The log of {request.exposure} was an offset.")
    if request.frequency:
        sentences.append(f"Each row stood for as many cases as its {request.frequency}.")
    if analysis.censored:
        sentences.append(
            f"Of the results, {len(analysis.censored):,} {verb(analysis.censored, 'was', 'were')} censored."
        )
    return sentences


def _tests(worked: Worked) -> str:
    fitted = worked.fitted
    if isinstance(fitted, Lenth):
        return "Effects were judged by Lenth's pseudo standard error, with simulated critical values."
    how = ["type II F tests"]
    if isinstance(fitted, Likelihood):
        how = [f"type II {'likelihood-ratio' if fitted.by_likelihood_ratio else 'score'} tests"]
    if worked.mixed:
        how.append("Kenward-Roger degrees of freedom")
    elif isinstance(fitted, Likelihood) and fitted.family.scatter == "extra" and not fitted.known_variance:
        how.append(
            "an estimated dispersion"
            + (" around a negative binomial variance" if fitted.family.notes else "")
        )
    if isinstance(fitted, Welch):
        how.append("HC2 standard errors and Welch-James degrees of freedom, for unequal variances")
    if isinstance(fitted, Sphericity):
        how.append("a Greenhouse-Geisser or Huynh-Feldt correction")
    outer = {each.method.title() for each in worked.between_units.values()}
    between = (
        f" Terms between units were tested on the units' means, by {joined(outer)}'s method." if outer else ""
    )
    return f"Terms were judged by {how[0]}{' with ' if how[1:] else ''}{joined(how[1:])}.{between}"


def _of_the_intervals(problem: Problem, analysis: Analysis) -> list[str]:
    sentences = ["Intervals are 95% and tests are two-sided."]
    if analysis.comparisons:
        pairs = "Games and Howell" if isinstance(problem.worked.fitted, Welch) else "Tukey"
        how = f"in pairs by {pairs}" if problem.request.control is None else "with the control by Šidák"
        sentences.append(f"Levels were compared {how}'s method.")
    if problem.request.random and analysis.variances:
        sentences.append("Variances have modified large-sample intervals.")
    if margin := problem.request.margin:
        sentences.append(f"Equivalence within {margin:g} was judged by two one-sided tests at 5%.")
    return sentences


def _of_curves(problem: Problem, analysis: Analysis) -> list[str]:
    doses = problem.doses
    how = (
        "logistic regression on"
        if analysis.kind == "pass-fail"
        else "least squares to a four-parameter logistic in"
    )
    each = f", separately for each {doses.by.name}" if doses.by.name else ""
    sentences = [
        f"The response {analysis.response} (n = {analysis.n:,}) was fitted by {how} "
        f"the log of {doses.dose.name}{each}."
    ]
    if doses.repeated_in:
        sentences.append(f"Each {doses.repeated_in} counted as one replicate, for the standard errors.")
    sentences.append(
        "The EC50 lies midway between the plateaus, and its 95% interval is Wald's on the log scale."
    )
    if analysis.comparisons:
        sentences.append("The logs of the EC50s were compared by Welch's method.")
    return sentences
