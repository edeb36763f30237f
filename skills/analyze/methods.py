"""From a response and a model to a fitter, chosen or asked for."""

from dataclasses import dataclass, field, replace

import numpy as np

from labtrio.domain.study.names import names_a_plot, names_a_time
from labtrio.schema.errors import LabtrioError
from labtrio.skills.analyze.diagnostics import Remedies, remedies
from labtrio.skills.analyze.request import Asked
from labtrio.skills.analyze.response import Response
from labtrio.skills.analyze.results import Evidence
from labtrio.stats.anova import Fit
from labtrio.stats.fitted import GEOMETRIC, IDENTITY, Fitted
from labtrio.stats.huber import huber
from labtrio.stats.lenth import Lenth, lenth
from labtrio.stats.likelihood import MADE_UP_CASES, Likelihood
from labtrio.stats.linear import Model
from labtrio.stats.mixed import Mixed, is_mixed
from labtrio.stats.sphericity import SPHERICAL, Sphericity
from labtrio.stats.terms import Term, term_name
from labtrio.stats.welch import Welch


@dataclass(frozen=True)
class Worked:
    """`plain` is least squares on the same scale, and `mixed` the REML fit behind `fitted`, if there is one.

    A term in `between_units` is judged by a fit to the units' means.
    """

    method: str
    fitted: Fitted
    plain: Fit
    mixed: Mixed | None = None
    between_units: dict[Term, "Worked"] = field(default_factory=dict)
    evidence: list[Evidence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def judge(self, term: Term) -> Fitted:
        return self.between_units.get(term, self).fitted


def work(model: Model, response: Response, asked: Asked) -> Worked:
    plain = Fit(model, response.y, GEOMETRIC if response.logs else IDENTITY)
    if response.family:
        fitted = Likelihood(model, response.family)
        mixed = fitted.working if isinstance(fitted.working, Mixed) else None
        return Worked(fitted.family.method, fitted, plain, mixed, notes=_about_likelihood(fitted))
    if asked in ("auto", "measured"):
        return _chosen(plain)
    if asked == "classical":
        unreplicated = lenth(plain, give_p=False)
        return _by_lenth(unreplicated, plain, "classical") if unreplicated else _remedied(plain, Remedies([]))
    if model.between_terms or model.layout.groupings[model.has_units :]:
        raise LabtrioError(f"method = {asked!r} cannot mix terms between and within units; use 'measured'")
    if asked == "welch":
        return Worked("welch", Welch(plain, moderate=False), plain)
    return _remedied(plain, Remedies([], huber(plain)))


def _chosen(plain: Fit) -> Worked:
    if unreplicated := lenth(plain, give_p=True):
        evidence = Evidence(check="replication", finding="none, so there are no residuals to check")
        return replace(_by_lenth(unreplicated, plain, "lenth"), evidence=[evidence])
    worked = _remedied(plain, remedies(plain))
    if not plain.model.has_units or len(plain.model.layout.groupings) > 1:
        return worked
    return _with_sturdy_units(_with_sphericity(worked))


def _remedied(plain: Fit, wanted: Remedies) -> Worked:
    model, robust = plain.model, wanted.huber
    y = robust.y if robust else plain.y
    if is_mixed(model):
        mixed = Mixed(model, y, plain.link)
        worked = Worked(_name_of(mixed), mixed, plain, mixed, evidence=wanted.evidence)
    else:
        fit = Fit(model, y, plain.link) if robust else plain
        method, fitted = ("welch", Welch(fit)) if wanted.welch else ("classical", fit)
        worked = Worked(method, fitted, plain, evidence=wanted.evidence)
    if not robust:
        return worked
    note = (
        f"Huber's method gave {robust.pulled_in} of {len(y)} rows less weight and dropped none. "
        "Its effects compare typical values, which are not the means where the response is skewed."
    )
    return replace(worked, method="huber", notes=[note])


def _name_of(mixed: Mixed) -> str:
    """With one unit and balanced data, REML gives the classical table."""
    if len(mixed.sources) == 1 and mixed.sources[0].role == "unit" and mixed.balanced:
        return "classical"
    own_errors = any(source.role == "effect" for source in mixed.sources)
    return "repeated" if own_errors and len(mixed.model.layout.groupings) == 1 else "mixed"


def _by_lenth(fitted: Lenth, plain: Fit, method: str) -> Worked:
    clear = ", ".join(name for name, p in fitted.p.items() if p < 0.05)
    note = (
        "No run is repeated to give the noise, so the intervals are by Lenth's method, which assumes that "
        f"most effects are nil. Standing out at 5%: {clear or 'none'}."
    )
    return Worked(method, fitted, plain, notes=[note])


def _with_sphericity(worked: Worked) -> Worked:
    """Randomising a plot's subplots makes them equally correlated, so there only times are corrected."""
    layout = worked.plain.model.layout
    randomised = names_a_plot(str(layout.unit))
    repeated = [name for name in layout.factors if names_a_time(name) or not randomised]
    corrected = Sphericity(worked.fitted, worked.plain, repeated)
    evidence = list(worked.evidence)
    for term, epsilon in corrected.epsilons.items():
        verdict = "corrected" if epsilon < SPHERICAL else "near enough to 1"
        finding = f"epsilon for {term_name(term)} is {epsilon:.2f}: {verdict}"
        evidence.append(Evidence(check="sphericity", finding=finding, value=epsilon))
    if min(corrected.epsilons.values(), default=1) < SPHERICAL:
        worked = replace(worked, method="repeated", fitted=corrected)
    return replace(worked, evidence=evidence)


def _with_sturdy_units(worked: Worked) -> Worked:
    """Terms between units get the usual checks on the units' means, where those are comparable."""
    if not (means := _unit_means(worked.plain)):
        return worked
    outer = _remedied(means, remedies(means, of_units=True))
    evidence = [
        *worked.evidence,
        *(each.but(check=f"{each.check}, between units") for each in outer.evidence),
    ]
    terms = [] if outer.method == "classical" else means.model.terms
    return replace(worked, between_units=dict.fromkeys(terms, outer), evidence=evidence)


def _unit_means(plain: Fit) -> Fit | None:
    """The fit of the terms between units to the units' means, if every unit meets each condition alike."""
    model, layout = plain.model, plain.model.layout
    assert model.absorbed
    units = model.absorbed.codes
    steady = {name for name in layout.columns if layout.constant_within(name, units)}
    terms = [term for term in model.factor_terms if set(term) <= steady]
    changing = [name for name in layout.columns if name not in steady]
    meetings = np.bincount(layout.cells([model.absorbed.name, *changing]))
    complete = len(meetings) == len(model.sizes) * (layout.cells(changing).max() + 1)
    if not terms or not complete or (changing and np.ptp(meetings)):
        return None
    means = replace(
        layout.take(np.unique(units, return_index=True)[1]).ungrouped(),
        factors=tuple(name for name in layout.factors if name in steady),
        nuisance=tuple(name for name in layout.nuisance if name in steady),
    )
    return Fit(Model(means, terms), model.group_means(plain.y), plain.link)


def _about_likelihood(fitted: Likelihood) -> list[str]:
    family, notes = fitted.family, list(fitted.family.notes)
    if fitted.separated and family.scatter != "fitted":
        notes.append(
            f"Some groups have only {'zeros' if family.method == 'counts' else 'one outcome'}, "
            "so ratios come from a fit with "
            f"{MADE_UP_CASES:g} made-up cases for each coefficient."
        )
    if family.scatter == "extra" and fitted.known_variance:
        notes.append("No rows are left to measure extra scatter, so the tests assume that there is none.")
    elif family.scatter == "extra" and not (fitted.in_units or family.notes):
        notes.append(
            f"The variance is {fitted.dispersion:.3g} times that of pure chance, and the tests allow for it."
        )
    return notes
