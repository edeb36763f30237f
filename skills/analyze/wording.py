"""The answer and its cautions, in sentences."""

from labtrio.domain.study import Study
from labtrio.schema.words import first_few, listed
from labtrio.skills.analyze.results import LackOfFit, Method, Optimum, TermResult
from labtrio.stats.layout import Layout

_LISTED = 8


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def answer(response: str, terms: dict[str, TermResult], optimum: Optimum | None) -> list[str]:
    """Clear effects first, then what is unclear, untested or beyond this design."""
    own = {name: term for name, term in terms.items() if term.role == "factor"}
    tested = {name: term.p for name, term in own.items() if term.p is not None}
    clear = sorted((name for name, p in tested.items() if p < 0.05), key=lambda name: tested[name])
    sentences = [_finding(name, own[name], tested[name], response) for name in clear[:_LISTED]]
    if clear[_LISTED:]:
        sentences.append(f"Also significant: {_few(clear[_LISTED:])}.")
    if unclear := [name for name in tested if name not in clear]:
        sentences.append(
            f"No clear effect of {_few(unclear)}; the intervals show how large one could still be."
        )
    if untested := [name for name, term in own.items() if term.estimable and name not in tested]:
        sentences.append(f"Estimated, but with no error to test against: {_few(untested)}.")
    if missing := [name for name, term in own.items() if not term.estimable]:
        sentences.append(f"These runs cannot estimate {_few(missing)}.")
    if pure := [f"{name} {term.pure}" for name, term in own.items() if term.pure]:
        sentences.append(f"Each component alone gives {response}: {'; '.join(pure)}.")
    if not optimum:
        return sentences
    leads = optimum.kind != "saddle" and not optimum.outside_data and optimum.certainty >= 0.95
    return [_flat_point(optimum), *sentences] if leads else [*sentences, _flat_point(optimum)]


def _flat_point(optimum: Optimum) -> str:
    where = ", ".join(f"{name} = {setting.value:.4g}" for name, setting in optimum.settings.items())
    caution = ", outside the data: do not rely on it" if optimum.outside_data else f": {optimum.predicted}"
    kind = "a saddle, not an optimum," if optimum.kind == "saddle" else f"a {optimum.kind}"
    doubt = " The curvature is too uncertain to be sure of its kind." if optimum.certainty < 0.95 else ""
    return f"The fitted surface has {kind} at {where}{caution}.{doubt}"


def reading(study: Study) -> list[str]:
    """How the table was read: rows left out, censored results, mixtures and guesses."""
    notes, results = [], study.results
    if empty := len(study.left_out) - len(study.off_total):
        notes.append(f"{empty} of {len(study.table)} rows were left out for empty cells.")
    if results and results.words:
        notes.append(
            f"{results.named(study.table)}. Each counts as censored: it lies beyond its limit, or beyond "
            "every measured result if it gives none. The summary of the data shows it at that limit."
        )
    for mixture in study.planned.mixtures:
        notes.append(
            f"{listed(mixture.weights)} are a mixture, so Scheffé's mixture model was fitted: "
            "a component's effect is that of putting it in place of the others."
        )
    if labels := [name for name in study.planned.nuisance if name not in study.finished.columns]:
        notes.append(f"No two rows share a value of {listed(labels)}, so there is nothing to adjust for.")
    return notes + study.assumptions


def cautions(
    layout: Layout,
    method: Method,
    terms: dict[str, TermResult],
    misfit: LackOfFit | None,
    covariates: list[str],
) -> list[str]:
    notes = []
    if layout.outcome and method != "logistic":
        notes.append(
            f"The response counts {layout.outcome} as 1 and the other outcome as 0; 'auto' would fit a GLM."
        )
    for column in (layout.columns[name] for name in (*layout.factors, *layout.nuisance)):
        if column.categorical or len(column.levels) <= 2:
            continue
        remedy = "mark it categorical if its numbers are labels"
        if column.name in covariates:
            notes.append(f"{column.name} is fitted as a straight line; {remedy}.")
        elif column.levels.tolist() == [*range(1, len(column.levels) + 1)]:
            notes.append(f"{column.name} is read as a quantity; {remedy}.")
    mixed = [n for n, term in terms.items() if n not in layout.columns and ":" in n and _significant(term)]
    if mixed:
        notes.append(f"A main effect is only an average where factors interact: {_few(mixed)}.")
    if misfit and misfit.p < 0.05:
        notes.append(f"The model misses something that repeated runs show (lack of fit, {p_text(misfit.p)}).")
    return notes


def _significant(term: TermResult) -> bool:
    return term.p is not None and (term.p if term.p_adjusted is None else term.p_adjusted) < 0.05


def _finding(name: str, term: TermResult, p: float, response: str) -> str:
    fragile = "" if _significant(term) else "; not significant once the number of terms is allowed for"
    if term.effect is None:  # a group that is censored whole leaves only the least size of its effect
        least = "" if term.estimate is None else f": a change of {term.estimate:+.3g} or more {term.contrast}"
        return f"{name} has an effect on {response}{least} ({p_text(p)}{fragile})."
    size = "a significant but tiny" if term.size == "tiny" else f"a {term.size}" if term.size else "an"
    return f"{name} has {size} effect on {response}: {term.effect} {term.contrast}, {p_text(p)}{fragile}."


def _few(names: list[str]) -> str:
    return first_few(names, _LISTED)
