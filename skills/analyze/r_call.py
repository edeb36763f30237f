"""The same analysis in R, for a data frame `d` that holds the table. Names and labels stay text."""

import json
import re

from labtrio.skills.analyze.choice import block_means
from labtrio.skills.analyze.methods import Worked
from labtrio.skills.analyze.problem import Problem
from labtrio.stats.families.censored import Censored
from labtrio.stats.layout import Layout
from labtrio.stats.lenth import Lenth
from labtrio.stats.likelihood import Likelihood
from labtrio.stats.mixed import Mixed
from labtrio.stats.sphericity import Sphericity
from labtrio.stats.strata import Source
from labtrio.stats.welch import Welch

_RESERVED = "if|else|repeat|while|function|for|next|break|in|TRUE|FALSE|NULL|Inf|NaN|NA(_.+_)?"
_SUMMARY = "summary(fit)  # the same fit, but Wald's p-values; with interactions, effects are at the baseline"
_MOST_LEVELS = 30  # to spell out; the order of more does not matter to a reader


def script(problem: Problem) -> str:
    lines = _preparation(problem)
    if problem.request.model == "dose-response":
        repeated = ["# labtrio's errors come from leaving out each unit or block in turn."]
        return "\n".join([*lines, *_curves(problem), *(repeated if problem.doses.repeated_in else [])])
    worked = problem.worked
    if isinstance(worked.fitted, Likelihood):
        return "\n".join([*lines, *_likelihood(problem, worked.fitted)])
    response = _name(problem.response.name)
    response = f"{response} / {_name(problem.request.trials)}" if problem.request.trials else response
    response = f"log({response})" if problem.response.logs else response
    terms = _terms(problem)
    lines += (
        _mixed(response, terms, worked.mixed) if worked.mixed else _least_squares(response, terms, worked)
    )
    return "\n".join([*lines, *_differences(worked)])


def _name(name: str) -> str:
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", name) and not re.fullmatch(_RESERVED, name):
        return name
    return "`" + _text(name)[1:-1].replace("`", "\\`") + "`"


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _column(name: str) -> str:
    return f"d${_name(name)}"


def _preparation(problem: Problem) -> list[str]:
    """Categories in labtrio's order, units with labels of their own, and a row for each case."""
    layout, request, results = problem.layout, problem.request, problem.study.results
    assert results
    lines = []
    if left_out := list(problem.study.left_out):
        lines.append(f"d <- d[-c({', '.join(str(row + 1) for row in left_out)}), ]")
    if request.frequency:
        lines.append(f"d <- d[rep(seq_len(nrow(d)), {_column(request.frequency)}), ]")
    for name, column in layout.columns.items():
        if name in layout.restarts_in:
            larger = _column(layout.restarts_in[name])
            lines.append(f"{_column(name)} <- interaction({larger}, {_column(name)}, drop = TRUE)")
        elif column.categorical:
            spelt = (
                name in layout.factors
                and column.levels.dtype == object
                and len(column.levels) <= _MOST_LEVELS
            )
            lines.append(_factor(name, column.labels if spelt else []))
    lines += _block_means(layout) if layout.unit and layout.unit in problem.study.finished.nuisance else []
    if results.outcome:
        passed = f"tolower({_column(results.name)}) == {_text(results.outcome.lower())}"
        lines.append(f"{_column(results.name)} <- as.numeric({passed})")
    if results.grades:
        grades = ", ".join(_text(grade.lower()) for grade in results.grades)
        lines.append(f"{_column(results.name)} <- match(tolower({_column(results.name)}), c({grades}))")
    return lines


def _block_means(layout: Layout) -> list[str]:
    lines = []
    for name, (factor, level) in block_means(layout, str(layout.unit)).items():
        values = _column(factor) + ("" if level is None else f" == levels({_column(factor)})[{level + 1}]")
        lines.append(f"{_column(name)} <- ave(as.numeric({values}), {_column(str(layout.unit))})")
    return lines


def _factor(name: str, labels: list[str]) -> str:
    if not labels or {label.lower() for label in labels} == {"true", "false"}:
        return f"{_column(name)} <- factor({_column(name)})"
    return f"{_column(name)} <- factor({_column(name)}, c({', '.join(map(_text, labels))}))"


def _terms(problem: Problem) -> str:
    """Numbers are centred where they are squared, so that a slope is that at the middle of the range."""
    layout = problem.layout
    terms = [(name,) for name in layout.nuisance] + problem.model.factor_terms
    spelt = [
        f"I(({_name(term[0])} - {layout.columns[term[0]].middle:.12g})^2)"
        if len(set(term)) < len(term)
        else ":".join(map(_name, term))
        for term in terms
    ]
    return " + ".join(["0", *spelt] if layout.mixtures else spelt) or "1"


def _least_squares(response: str, terms: str, worked: Worked) -> list[str]:
    model = worked.plain.model
    terms = f"{_name(str(model.layout.unit))} + {terms}" if model.has_units else terms
    if worked.method == "huber":
        return [
            f'fit <- MASS::rlm({response} ~ {terms}, d, scale.est = "proposal 2", k2 = 1.5)',
            "car::Anova(fit)",
        ]
    fit = f"fit <- lm({response} ~ {terms}, d)"
    if isinstance(worked.fitted, Lenth) or not model.df_within:
        return [fit, "coef(fit)"]
    if not isinstance(worked.fitted, Welch):
        return [fit, "car::Anova(fit)"]
    if len(model.terms) == 1 and model.terms[0][0] in model.layout.categorical:
        return [fit, f"oneway.test({response} ~ {terms}, d)"]
    if model.leverages().max() > 1 - 1e-8:
        return [
            fit,
            "car::Anova(fit)  # with one variance, since R's HC2 fails where a row is fitted exactly",
        ]
    return [fit, 'car::Anova(fit, white.adjust = "hc2")']


def _mixed(response: str, terms: str, mixed: Mixed) -> list[str]:
    if mixed.by_strata and mixed.model.layout.factors:
        strata = " + ".join(":".join([*map(_name, each.group), *_slope(each)]) for each in mixed.sources)
        return [f"fit <- aov({response} ~ {terms} + Error({strata}), d)", "summary(fit)"]
    shown = 'car::Anova(fit, test = "F")' if mixed.model.layout.factors else "lme4::VarCorr(fit)"
    return [*_lmer(response, terms, mixed), shown]


def _lmer(response: str, terms: str, mixed: Mixed, options: str = "") -> list[str]:
    random = " + ".join(map(_random_term, mixed.sources))
    numbers = {name for each in mixed.sources for name in each.group} - mixed.model.layout.categorical
    lines = [_factor(name, []) for name in sorted(numbers)]
    return [*lines, f"fit <- lmerTest::lmer({response} ~ {terms} + {random}, d{options})"]


def _random_term(source: Source) -> str:
    effect = f"0 + {':'.join(_slope(source))}" if source.slope else "1"
    return f"({effect} | {':'.join(map(_name, source.group))})"


def _slope(source: Source) -> list[str]:
    if len(set(source.slope)) < len(source.slope):
        return [f"I(poly({_name(source.slope[0])}, 2)[, 2])"]
    return [f"scale({_name(name)})" for name in source.slope]


def _differences(worked: Worked) -> list[str]:
    """What labtrio adds to these calls, as comments."""
    comments = []
    if isinstance(worked.fitted, Sphericity):
        comments.append("# labtrio also corrects p for sphericity.")
    if worked.between_units:
        comments.append(
            "# labtrio tests the terms between units on the units' means, allowing for their spread or tails."
        )
    if worked.method == "huber":
        comments.append(
            "# labtrio tests Huber's estimate through its pseudo-observations, so p differs a little."
        )
    elif isinstance(worked.fitted, Welch):
        comments.append("# labtrio uses Welch-James df, and moderates the variances of small groups.")
    return comments


def _likelihood(problem: Problem, fitted: Likelihood) -> list[str]:
    request, family, terms = problem.request, fitted.family, _terms(problem)
    sizes = request.trials or request.exposure
    lines = _limits(problem) if isinstance(family, Censored) else []
    lines.append(f"fit <- {family.r_fit(_name(problem.response.name), terms, sizes and _name(sizes))}")
    if not isinstance(fitted.working, Mixed):
        return [*lines, _SUMMARY]
    if fitted.maximum.shape.size:
        return [*lines, "summary(fit)  # for the estimates only: labtrio also allows for the units, by REML"]
    offset = " - fit$offset" if request.exposure else ""
    lines += [
        f'd$.working <- predict(fit) + residuals(fit, "working"){offset}',
        'd$.weight <- weights(fit, "working")',
    ]
    return [*lines, *_lmer(".working", terms, fitted.working, ", weights = .weight"), _SUMMARY]


def _limits(problem: Problem) -> list[str]:
    """The ends of the range in which each result lies, with NA for an open one."""
    results, layout = problem.study.results, problem.layout
    assert results
    name = _column(results.name)
    if (flags := problem.request.censored) and all(word[0] == ">" for word in results.words.values()):
        flagged = f'tolower({_column(flags)}) %in% c("1", "true", "t", "yes", "y", "censored")'
        return [f"d$.low <- {name}", f"d$.high <- ifelse({flagged}, NA, {name})"]
    lines = [f"d$.low <- d$.high <- suppressWarnings(as.numeric(as.character({name})))"]
    cells = {word: row for row, word in results.words.items() if row in layout.rows}
    for word, row in cells.items():
        end = ".low" if results.sides[row] > 0 else ".high"
        lines.append(f"d${end}[{name} == {_text(word)}] <- {results.values[row]:.12g}")
    return lines


def _curves(problem: Problem) -> list[str]:
    doses, request = problem.doses, problem.request
    response, dose = _name(problem.response.name), _name(doses.dose.name)
    parts = f"split(d, {_column(doses.by.name)}, drop = TRUE)" if doses.by.name else "list(all = d)"
    if problem.response.family:
        passes = f"cbind({response}, {_name(request.trials)} - {response})" if request.trials else response
        fit = f"glm({passes} ~ log({dose}), binomial, d[d${dose} > 0, ])"
        return [
            f"fit <- lapply({parts}, function(d) {fit})",
            "lapply(fit, MASS::dose.p)  # the log of each ED50",
        ]
    starts = [fit.values for fit in doses.fits if not isinstance(fit, str)]
    start, end, log_ec50, slope = (sum(values) / len(starts) for values in zip(*starts, strict=True))
    curve = f"{response} ~ .start + (.end - .start) / (1 + (exp(.log_ec50) / {dose})^.slope)"
    guess = f"c(.start = {start:.3g}, .end = {end:.3g}, .log_ec50 = {log_ec50:.3g}, .slope = {slope:.3g})"
    return [
        f'fit <- lapply({parts}, function(d) nls({curve}, d, {guess}, algorithm = "port"))',
        "lapply(fit, summary)",
    ]
