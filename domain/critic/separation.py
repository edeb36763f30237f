"""What the runs cannot separate at all: main effects, and two-factor interactions."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from labtrio.domain.critic.overlap import shares, whitening
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed
from labtrio.stats.gram import Gram
from labtrio.stats.layout import Layout
from labtrio.stats.linear import MAX_CELLS, MAX_COEFFICIENTS, Model
from labtrio.stats.matrix import Array, Codes
from labtrio.stats.terms import Term, term_name

_WHOLE = 1 - 1e-7


class Ranks:
    """Degrees of freedom of a model's terms beside one another. Comparisons between units count."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.block = () if model.has_units or not model.absorbed else (model.absorbed.name,)
        self.others = [*model.terms, *([self.block] if self.block else [])]

    def span(self, terms: list[Term]) -> Codes:
        spans = [self.model.spans[term] for term in terms if term != self.block]
        return np.array([index for span in spans for index in range(span.start, span.stop)], dtype=np.intp)

    def left(self, terms: list[Term], given: list[Term]) -> Array:
        """The cross-products of what remains of `terms` once `given` are fitted."""
        products = (self.model.within if self.block in given else self.model.total).products
        own, rest = self.span(terms), np.append(0, self.span(given))
        inverse = Gram(products[rest[:, None], rest], self.model.total.products.diagonal()[rest]).inverse
        across = products[rest[:, None], own]
        remains: Array = (products[own[:, None], own] - across.T @ inverse @ across) / self.model.layout.n
        return remains

    def df(self, term: Term, given: list[Term]) -> int:
        return int(whitening(self.left([term], given)).shape[1])

    def aliased_with(self, term: Term, given: list[Term], suspects: list[Term]) -> list[Term]:
        """The suspects that cost the term a degree of freedom each on their own, or else together."""
        whole = self.df(term, given)
        if alone := [other for other in suspects if self.df(term, [*given, other]) < whole]:
            return alone
        needed = list(suspects)
        for other in reversed(suspects):
            if self.df(term, [*given, *(each for each in needed if each != other)]) < whole:
                needed.remove(other)
        return needed


@dataclass(frozen=True)
class AliasGroup:
    """Factors that lose `lost` degrees of freedom to one another or to the `partners`."""

    factors: list[str]
    partners: list[str]
    lost: int


def alias_groups(study: ReviewedStudy) -> list[AliasGroup]:
    layout, model = study.layout, study.main_effects
    ranks = Ranks(model)
    found: list[AliasGroup] = []
    for term in model.shortfalls:
        if model.width > layout.n and len(layout.factors) >= layout.n:
            return [AliasGroup(list(layout.factors), [], model.width - layout.n)]
        others = [
            other for other in ranks.others if other != term and other[0] not in _balances(layout, term)
        ]
        if not (lost := layout.columns[term[0]].width - ranks.df(term, others)):
            continue
        names = {*term, *(other[0] for other in ranks.aliased_with(term, [], others))}
        for group in [group for group in found if names & {*group.factors, *group.partners}]:
            found.remove(group)
            names, lost = names | {*group.factors, *group.partners}, max(lost, group.lost)
        found.append(
            AliasGroup(
                [*filter(names.__contains__, layout.factors)],
                [*filter(names.__contains__, layout.nuisance)],
                lost,
            )
        )
    return found


def _balances(layout: Layout, term: Term) -> set[str]:
    """One component of each mixture, which is left out to make up the total."""
    return {[name for name in mixture.weights if name not in term][-1] for mixture in layout.mixtures}


def aliases(study: ReviewedStudy, inseparable: set[str]) -> list[Finding]:
    """Two-factor interactions that are the same as a main effect, a block or one another."""
    layout = study.layout
    pairs: list[Term] = list(combinations([name for name in layout.factors if name not in inseparable], 2))
    width = study.main_effects.width + layout.width(pairs)
    if width > min(MAX_COEFFICIENTS, MAX_CELLS / 10 / layout.n):
        study.unchecked.append(f"Aliasing: the interactions have {width:,} coefficients, which is too many.")
        return []
    if not pairs:
        return []
    model = Model(layout, [*study.main_effects.factor_terms, *pairs])
    ranks = Ranks(model)
    if (model.within if ranks.block else model.total).identified[ranks.span(pairs)].all():
        return []

    chains = _chains(layout, ranks, pairs)
    return [_aliased(study, chains)] if chains else [_smeared(study, ranks, pairs) or _too_few(study)]


def _chains(layout: Layout, ranks: Ranks, pairs: list[Term]) -> list[tuple[Term, list[Term]]]:
    """Each interaction that is lost, with the terms that it is the same as."""
    model, groups = ranks.model, {*layout.factors, *layout.categorical}
    fitted: list[Term] = [term for term in ranks.others if len(term) == 1 and term[0] in groups]
    left, start = ranks.left(pairs, fitted), model.spans[pairs[0]].start
    spans = [ranks.span([pair]) - start for pair in pairs]
    weights = [whitening(left[span[:, None], span]) for span in spans]
    room = layout.n - (len(model.sizes) if ranks.block else 1) - len(ranks.span(fitted))
    chains: list[tuple[Term, list[Term]]] = []
    for pair, span, weight in zip(pairs, spans, weights, strict=True):
        parents: list[Term] = [(name,) for name in pair]
        kept = weight.shape[1]
        if kept == len(span):
            continue
        if not (own := ranks.df(pair, parents)):
            chains.append((pair, parents))
        elif kept < own and (kept < room or kept <= own / 2):  # not just for want of a run or two
            suspects = [term for term in fitted if term not in parents]
            chains.append((pair, ranks.aliased_with(pair, parents, suspects) if len(chains) < 30 else []))
    overlaps = np.triu(shares(left, spans, weights), 1)
    for i, j in zip(*np.nonzero(overlaps > _WHOLE), strict=True):
        sizes = np.linalg.svd(weights[i].T @ left[spans[i][:, None], spans[j]] @ weights[j], compute_uv=False)
        shared, both = (sizes > _WHOLE).sum(), weights[i].shape[1] + weights[j].shape[1]
        if shared > max(both - room, 0) or shared >= len(sizes):
            chains.append((pairs[i], [pairs[j]]))
    return chains


def unsupported(model: Model) -> list[Finding]:
    """Terms of the model that was asked for, such as squares, which these runs cannot estimate."""
    if not (lacking := model.shortfalls):
        return []
    reasons = {term_name(term): reason for term, reason in lacking.items()}
    first, more = next(iter(reasons)), (f" (one of {len(reasons)} such terms)" if len(reasons) > 1 else "")
    return [
        Finding(
            code="aliased",
            severity="blocker",
            columns=list(dict.fromkeys(name for term in lacking for name in term)),
            message=f"The model's term {first} cannot be estimated: {reasons[first]}{more}.",
            evidence={"not_estimable": {**reasons}},
            fix="Add runs at other combinations, or choose a simpler model.",
        )
    ]


def _aliased(study: ReviewedStudy, chains: list[tuple[Term, list[Term]]]) -> Finding:
    layout = study.layout
    involved = {name for pair, others in chains for term in (pair, *others) for name in term}
    named = [(pair, others) for pair, others in chains if others]
    spelt = [f"{term_name(pair)} = {' + '.join(map(term_name, others))}" for pair, others in named]
    hits_main = any(len(term) == 1 and term[0] in layout.factors for _, others in chains for term in others)
    pair, others = named[0]
    if {term[0] for term in others} == set(pair) and len(others[0]) == 1:
        message = f"{term_name(pair)} hides in its main effects, since some combinations were never run"
    else:
        message = (
            f"The interaction {term_name(pair)} cannot be told apart from {listed(map(term_name, others))}"
        )
    more = f" (one of {len(chains)} such aliases)" if len(chains) > 1 else ""
    blocked = involved & set(layout.nuisance)
    return Finding(
        code="aliased",
        severity="blocker" if any(pair in study.wanted_model.shortfalls for pair, _ in chains) else "warning",
        columns=[name for name in (*layout.factors, *layout.nuisance) if name in involved],
        message=f"{message}{more}.",
        evidence={"aliases": [*spelt[:200]], "count": len(chains), "biases_main_effects": hits_main},
        fix=f"Split the runs over {listed(sorted(blocked))} in another way, or add a block that is."
        if blocked and not hits_main
        else "Add runs at the missing combinations, or state that these interactions are taken to be zero.",
    )


def _smeared(study: ReviewedStudy, ranks: Ranks, pairs: list[Term]) -> Finding | None:
    """An orthogonal array too small for its interactions spreads each of them over several main effects."""
    mains: list[Term] = [(name,) for name in dict.fromkeys(name for pair in pairs for name in pair)]
    terms = mains + pairs
    products, ends = ranks.left(terms, []), np.cumsum([len(ranks.span([term])) for term in terms])
    spans = np.split(np.arange(ends[-1]), ends[:-1])
    overlaps = shares(products, spans, [whitening(products[span[:, None], span]) for span in spans]).round(9)
    across = overlaps[: len(mains), len(mains) :] * [
        [main[0] not in pair for pair in pairs] for main in mains
    ]
    if np.triu(overlaps[: len(mains), : len(mains)], 1).any() or across.max() < 0.1:
        return None
    links = [(mains[i], pairs[j]) for i, j in zip(*np.nonzero(across == across.max()), strict=True)]
    involved = {name for i, j in zip(*np.nonzero(across), strict=True) for name in (*mains[i], *pairs[j])}
    return Finding(
        code="aliased",
        severity="warning",
        columns=[name for name in study.layout.factors if name in involved],
        message=f"Main effects are partly aliased with interactions, such as {links[0][0][0]} with "
        f"{term_name(links[0][1])}, and {counted(study.layout.n, 'run')} are too few to separate them all.",
        evidence={
            "aliases": [f"{main[0]} ~ {term_name(pair)}" for main, pair in links[:200]],
            "count": int(np.count_nonzero(across)),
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
