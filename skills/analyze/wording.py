"""The answer and its cautions, in sentences."""

from labtrio.schema.words import first_few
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
    if optimum:
        where = ", ".join(f"{name} = {setting.value:.4g}" for name, setting in optimum.settings.items())
        caution = (
            ", outside the data: do not rely on it" if optimum.outside_data else f": {optimum.predicted}"
        )
        kind = "a saddle, not an optimum," if optimum.kind == "saddle" else f"a {optimum.kind}"
        doubt = " The curvature is too uncertain to be sure of its kind." if optimum.certainty < 0.95 else ""
        leads = optimum.kind != "saddle" and not (optimum.outside_data or doubt)
        sentences.insert(
            0 if leads else len(sentences), f"The fitted surface has {kind} at {where}{caution}.{doubt}"
        )
    return sentences


def cautions(
    layout: Layout,
    method: Method,
    terms: dict[str, TermResult],
    misfit: LackOfFit | None,
    covariates: list[str],
) -> list[str]:
    notes = []
    if layout.dropped:
        notes.append(
            f"{len(layout.dropped)} of {layout.n + len(layout.dropped)} rows were left out for empty cells."
        )
    if layout.outcome and method != "logistic":
        notes.append(
            f"The response counts {layout.outcome} as 1 and the other outcome as 0; 'auto' would fit a GLM."
        )
    for name in (*layout.factors, *layout.nuisance):
        column = layout.columns[name]
        numbered = column.levels.dtype.kind == "f" and len(column.levels) > 2
        if numbered and name in covariates:
            notes.append(
                f"{name} is fitted as a straight line; mark it categorical if its numbers are labels."
            )
        elif (
            numbered
            and not column.categorical
            and column.levels.tolist() == [*range(1, len(column.levels) + 1)]
        ):
            notes.append(f"{name} is read as a quantity; mark it categorical if its numbers are labels.")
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
    if term.effect is None:
        return f"{name} has an effect on {response} ({p_text(p)}{fragile})."
    size = "a significant but tiny" if term.size == "tiny" else f"a {term.size}" if term.size else "an"
    return f"{name} has {size} effect on {response}: {term.effect} {term.contrast}, {p_text(p)}{fragile}."


def _few(names: list[str]) -> str:
    return first_few(names, _LISTED)
