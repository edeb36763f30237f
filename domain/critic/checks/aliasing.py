"""What the runs cannot separate at all, found from the rank of the model matrix."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from labtrio.domain.critic.canonical import pillai_traces, whitening
from labtrio.domain.critic.causes import AliasGroup
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed
from labtrio.stats.gram import Gram
from labtrio.stats.layout import Layout
from labtrio.stats.linear import MAX_CELLS, MAX_COEFFICIENTS, Model
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term, term_name

_EXACT = 1 - 1e-7  # a correlation that is 1 but for rounding
_PARTIAL_ALIAS = 0.1  # r squared; the 12-run Plackett-Burman array has 1/9
_MOST_TRACED, _MOST_LISTED = 30, 200  # tracing an alias takes a rank for every term


class _Alias(NamedTuple):
    """An interaction that is lost, and the terms that it is the same as, if they were traced."""

    pair: Term
    same_as: list[Term]


class _Estimability:
    """Degrees of freedom of a model's terms beside one another. Comparisons between units count."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.block = () if model.has_units or not model.absorbed else (model.absorbed.name,)
        self.terms = [*model.terms, *([self.block] if self.block else [])]

    def span(self, terms: list[Term]) -> Codes:
        spans = [self.model.spans[term] for term in terms if term != self.block]
        return np.array([index for span in spans for index in range(span.start, span.stop)], dtype=np.intp)

    def partial_products(self, terms: list[Term], given: list[Term]) -> Array:
        """The cross-products of what remains of `terms` once `given` are fitted (a Schur complement)."""
        products = (self.model.within if self.block in given else self.model.total).products
        own, rest = self.span(terms), np.append(0, self.span(given))
        inverse = Gram(products[rest[:, None], rest], self.model.total.products.diagonal()[rest]).inverse
        across = products[rest[:, None], own]
        remains: Array = (products[own[:, None], own] - across.T @ inverse @ across) / self.model.layout.n
        return remains

    def whitened(self, terms: list[Term], given: list[Term]) -> tuple[Array, list[Codes], list[Array]]:
        """Those cross-products, with each term's span of them and the weights that make it orthonormal."""
        products = self.partial_products(terms, given)
        ends = np.cumsum([len(self.span([term])) for term in terms])
        spans = np.split(np.arange(ends[-1]), ends[:-1])
        return products, spans, [whitening(products[span[:, None], span]) for span in spans]

    def df(self, term: Term, given: list[Term]) -> int:
        return int(whitening(self.partial_products([term], given)).shape[1])

    def aliased_with(self, term: Term, given: list[Term], others: list[Term]) -> list[Term]:
        """Those of the others that cost the term a degree of freedom each on their own, or else together."""
        full = self.df(term, given)
        if alone := [other for other in others if self.df(term, [*given, other]) < full]:
            return alone
        needed = list(others)
        for other in reversed(others):
            if self.df(term, [*given, *(each for each in needed if each != other)]) < full:
                needed.remove(other)
        return needed


def alias_groups(study: ReviewedStudy) -> list[AliasGroup]:
    """The main effects that cannot be estimated, each with all that it is aliased with."""
    layout, model = study.layout, study.main_effects
    if model.shortfalls and model.width > layout.n and len(layout.factors) >= layout.n:
        return [AliasGroup(list(layout.factors), [], model.width - layout.n)]
    estimability = _Estimability(model)
    groups: list[AliasGroup] = []
    for term in model.shortfalls:
        left_out = _slack_components(layout, term)
        others = [other for other in estimability.terms if other != term and other[0] not in left_out]
        if lost := layout.columns[term[0]].width - estimability.df(term, others):
            names = {*term, *(other[0] for other in estimability.aliased_with(term, [], others))}
            groups = _merged(layout, groups, names, lost)
    return groups


def _merged(layout: Layout, groups: list[AliasGroup], names: set[str], lost: int) -> list[AliasGroup]:
    """The groups and a new one, which takes in those that share a column with it."""
    apart = [group for group in groups if names.isdisjoint([*group.factors, *group.partners])]
    for group in groups:
        if group not in apart:
            names, lost = names | {*group.factors, *group.partners}, max(lost, group.lost)
    factors = [name for name in layout.factors if name in names]
    partners = [name for name in layout.nuisance if name in names]
    return [*apart, AliasGroup(factors, partners, lost)]


def _slack_components(layout: Layout, term: Term) -> set[str]:
    """One component of each mixture, which is left out to make up the total."""
    return {[name for name in mixture.weights if name not in term][-1] for mixture in layout.mixtures}


def aliased_terms(study: ReviewedStudy, groups: list[AliasGroup]) -> list[Finding]:
    """What is lost beyond the main effects of those groups."""
    inseparable = {name for group in groups for name in group.factors} | study.layout.components
    findings = _aliased_interactions(
        study, [name for name in study.layout.factors if name not in inseparable]
    )
    if groups or any(finding.severity == "blocker" for finding in findings):
        return findings
    return _inestimable(study.wanted_model) or findings


def _aliased_interactions(study: ReviewedStudy, factors: list[str]) -> list[Finding]:
    """Two-factor interactions that are the same as a main effect, a block or one another."""
    layout = study.layout
    pairs: list[Term] = list(combinations(factors, 2))
    width = study.main_effects.width + layout.width(pairs)
    if width > min(MAX_COEFFICIENTS, MAX_CELLS / 10 / layout.n):
        study.unchecked.append(f"Aliasing: the interactions have {width:,} coefficients, which is too many.")
        return []
    if not pairs:
        return []
    model = Model(layout, [*study.main_effects.factor_terms, *pairs])
    estimability = _Estimability(model)
    gram = model.within if estimability.block else model.total
    if gram.identified[estimability.span(pairs)].all():
        return []
    aliases = _exact_aliases(estimability, pairs)
    # Where a constraint rules the missing combinations out, nobody needs to know what they would give.
    aliases = [each for each in aliases if not study.constrains(set(each.pair).union(*each.same_as))]
    if aliases:
        return [_aliased(study, aliases)]
    return [_complex_aliasing(study, estimability, pairs) or _too_few(study)]


def _exact_aliases(estimability: _Estimability, pairs: list[Term]) -> list[_Alias]:
    model, layout = estimability.model, estimability.model.layout
    groupings = {(name,) for name in (*layout.factors, *layout.categorical)}
    mains: list[Term] = [term for term in estimability.terms if term in groupings]
    products, spans, weights = estimability.whitened(pairs, mains)
    spare_df = layout.n - (len(model.sizes) if estimability.block else 1) - len(estimability.span(mains))
    aliases: list[_Alias] = []
    for pair, span, weight in zip(pairs, spans, weights, strict=True):
        if (kept := weight.shape[1]) == len(span):
            continue
        parents: list[Term] = [(name,) for name in pair]
        own = estimability.df(pair, parents)
        if not own:
            aliases.append(_Alias(pair, parents))
        elif kept < own and (kept < spare_df or kept <= own / 2):  # not just for want of a run or two
            others = [term for term in mains if term not in parents]
            traced = estimability.aliased_with(pair, parents, others) if len(aliases) < _MOST_TRACED else []
            aliases.append(_Alias(pair, traced))
    return aliases + [
        _Alias(pairs[i], [pairs[j]]) for i, j in _coinciding(products, spans, weights, spare_df)
    ]


def _coinciding(
    products: Array, spans: list[Codes], weights: list[Array], spare_df: int
) -> list[tuple[int, int]]:
    """The pairs of terms that share more directions than the shortage of runs alone would force on them."""
    found = []
    for i, j in np.argwhere(np.triu(pillai_traces(products, spans, weights), 1) > _EXACT).tolist():
        across = weights[i].T @ products[spans[i][:, None], spans[j]] @ weights[j]
        correlations = np.linalg.svd(across, compute_uv=False)
        shared, forced = (correlations > _EXACT).sum(), max(sum(across.shape) - spare_df, 0)
        if shared > forced or shared >= len(correlations):
            found.append((i, j))
    return found


def _inestimable(model: Model) -> list[Finding]:
    """Terms of the model that was asked for, such as squares, which these runs cannot estimate."""
    if not model.shortfalls:
        return []
    reasons = {term_name(term): reason for term, reason in model.shortfalls.items()}
    first = next(iter(reasons))
    more = f" (one of {len(reasons)} such terms)" if len(reasons) > 1 else ""
    return [
        Finding(
            code="aliased",
            severity="blocker",
            columns=list(dict.fromkeys(name for term in model.shortfalls for name in term)),
            message=f"The model's term {first} cannot be estimated: {reasons[first]}{more}.",
            evidence={"not_estimable": {**reasons}},
            fix="Add runs at other combinations, or choose a simpler model.",
        )
    ]


def _aliased(study: ReviewedStudy, aliases: list[_Alias]) -> Finding:
    layout = study.layout
    partners = [term for alias in aliases for term in alias.same_as]
    involved = set().union(*partners, *(alias.pair for alias in aliases))
    biases_main_effects = not set(partners).isdisjoint((name,) for name in layout.factors)
    is_wanted = any(alias.pair in study.wanted_model.shortfalls for alias in aliases)
    traced = [alias for alias in aliases if alias.same_as]
    spelt = [f"{term_name(pair)} = {' + '.join(map(term_name, same_as))}" for pair, same_as in traced]
    more = f" (one of {len(aliases)} such aliases)" if len(aliases) > 1 else ""
    return Finding(
        code="aliased",
        severity="blocker" if is_wanted else "warning",
        columns=[name for name in (*layout.factors, *layout.nuisance) if name in involved],
        message=f"{_in_words(traced[0])}{more}.",
        evidence={
            "aliases": [*spelt[:_MOST_LISTED]],
            "count": len(aliases),
            "biases_main_effects": biases_main_effects,
        },
        fix=_remedy(sorted(involved & set(layout.nuisance)), biases_main_effects),
    )


def _in_words(alias: _Alias) -> str:
    name = term_name(alias.pair)
    if set(alias.same_as) == {(factor,) for factor in alias.pair}:
        return f"{name} hides in its main effects, since some combinations were never run"
    return f"The interaction {name} cannot be told apart from {listed(map(term_name, alias.same_as))}"


def _remedy(blocks: list[str], biases_main_effects: bool) -> str:
    if blocks and not biases_main_effects:
        return f"Split the runs over {listed(blocks)} in another way, or add a block that is."
    return "Add runs at the missing combinations, or state that these interactions are taken to be zero."


def _complex_aliasing(study: ReviewedStudy, estimability: _Estimability, pairs: list[Term]) -> Finding | None:
    """An orthogonal array can spread each interaction over many main effects (Hamada and Wu 1992)."""
    factors = list(dict.fromkeys(name for pair in pairs for name in pair))
    mains: list[Term] = [(name,) for name in factors]
    traces = pillai_traces(*estimability.whitened(mains + pairs, [])).round(9)
    among_mains, with_pairs = np.hsplit(traces[: len(mains)], [len(mains)])
    with_pairs = with_pairs * [[name not in pair for pair in pairs] for name in factors]
    if np.triu(among_mains, 1).any() or with_pairs.max() < _PARTIAL_ALIAS:
        return None
    worst = [(factors[i], term_name(pairs[j])) for i, j in np.argwhere(with_pairs == with_pairs.max())]
    involved = {name for i, j in np.argwhere(with_pairs) for name in (factors[i], *pairs[j])}
    return Finding(
        code="aliased",
        severity="warning",
        columns=[name for name in study.layout.factors if name in involved],
        message=f"Main effects are partly aliased with interactions, such as {' with '.join(worst[0])}, "
        f"and {counted(study.layout.n, 'run')} are too few to separate them all.",
        evidence={
            "aliases": [*map(" ~ ".join, worst[:_MOST_LISTED])],
            "count": int(np.count_nonzero(with_pairs)),
            "biases_main_effects": True,
        },
        fix="Add the mirror image of each run, or state that the interactions are taken to be zero.",
    )


def _too_few(study: ReviewedStudy) -> Finding:
    return Finding(
        code="interactions_limited",
        severity="note",
        columns=list(study.layout.factors),
        message=f"The {counted(study.layout.n, 'run')} cannot estimate every two-factor interaction at once.",
        fix="Add runs if all the interactions matter.",
    )
