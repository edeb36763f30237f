"""Whether a rewrite makes the same claims as its original.

No list of harmful changes could be complete, so the test is the other way round. The rewrite has to have the
original's terms and no others, and only the few moves that leave English meaning alone are allowed.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import combinations, zip_longest

from labtrio.formats.claims import (
    LINK,
    NUMBER,
    Term,
    citation_key,
    number_key,
    terms,
    vocabulary,
    with_short_ranges,
)
from labtrio.formats.prose import CITATION, folded, term_pattern

Pair = tuple[Term, Term]
"""A term in the original, and the same term in the rewrite."""

_REPEATED_SUBJECT = re.compile(
    r"((?:^|(?<=\. ))(?P<subject>(?:[\w-]+ ){1,4})(?:was|were|is|are) [^.;,]+(?:\.|,? and) (?:then,? )?)"
    r"(?P=subject)(?=was|were|is|are)",
    re.IGNORECASE,
)


def what_changed(before: str, after: str, names: Sequence[str] = ()) -> str | None:
    """The first difference in meaning that cannot be ruled out, in words that a model can act on."""
    before, after = with_short_ranges(before), with_short_ranges(after)
    for kind, read in (("citation", _citations), ("number", _numbers)):
        for was, now in zip_longest(read(before), read(after)):
            if was != now:
                return _wording(kind, was, now)
    if _names(before, names) != _names(after, names):
        return "a name was added, dropped or changed"
    return _changed_terms(terms(_with_pronouns(before)), terms(_with_pronouns(after)))


def _changed_terms(old: Sequence[Term], new: Sequence[Term]) -> str | None:
    dropped, added = _surplus(old, new), _surplus(new, old)
    if dropped or added:
        return _wording("word", dropped, added)
    places = _places(old, new)
    pairs = [(term, new[place]) for term, place in zip(old, places, strict=True)]
    return _regrouped(pairs) or _reordered(pairs, places) or _rescoped(old, places) or _aim_as_fact(pairs)


def _citations(text: str) -> list[str]:
    return [citation_key(each) for each in CITATION.findall(text) + LINK.findall(text)]


def _numbers(text: str) -> list[str]:
    """Without labels such as H2, which are ordinary terms."""
    return [
        number_key(each)
        for each in NUMBER.finditer(vocabulary().plainly(text))
        if not re.match(r"[^\W\d]+\d", each["figure"])
    ]


def _names(text: str, names: Sequence[str]) -> set[str]:
    """A name may have no synonym, and may even be a word such as "use" that otherwise counts for nothing."""
    return {name for name in names if term_pattern([name]).search(folded(text))}


def _with_pronouns(text: str) -> str:
    """A subject that only repeats the one before may be dropped, as when two sentences are joined."""
    return _REPEATED_SUBJECT.sub(r"\1it ", " ".join(text.split()))


def _surplus(one: Sequence[Term], other: Sequence[Term]) -> str | None:
    extra = Counter(term.key for term in one) - Counter(term.key for term in other)
    for term in one:
        if term.key in extra:
            return term.key if term.key.startswith(("by ", "to ")) else term.text
    return None


def _places(old: Sequence[Term], new: Sequence[Term]) -> list[int]:
    """Where each term went. Repeats of a term are taken to keep their order."""
    free: dict[str, deque[int]] = defaultdict(deque)
    for place, term in enumerate(new):
        free[term.key].append(place)
    return [free[term.key].popleft() for term in old]


def _regrouped(pairs: Sequence[Pair]) -> str | None:
    """Sentences and their parts may be joined or split, but no word may cross from one to another."""
    for level in ("sentence", "statement", "phrase"):
        links = {(getattr(was, level), getattr(now, level)): was for was, now in pairs}
        splits = Counter(origin for origin, _ in links)
        joins = Counter(target for _, target in links)
        for (origin, target), term in links.items():
            if splits[origin] > 1 and joins[target] > 1:
                return f"{term.text!r} has moved to another {level}"
    return None


def _reordered(pairs: Sequence[Pair], places: Sequence[int]) -> str | None:
    """A phrase may move within its statement. Two terms may not trade places or roles."""
    passed, overtaken = set[int](), set[int]()
    for first, second in combinations(range(len(pairs)), 2):
        if places[first] < places[second]:
            continue
        (one, one_now), (other, other_now) = pairs[first], pairs[second]
        if one.phrase == other.phrase and _span_an_association(pairs[first : second + 1]):
            continue
        if _may_not_pass(one, other, one_now, other_now):
            return f"{one.text!r} and {other.text!r} have changed places"
        if one.phrase == other.phrase and one_now.phrase == other_now.phrase:
            passed.add(first)
            overtaken.add(second)
    # Only in a swap around it, as from "A slows B" to "B slows A", is a term passed in both directions.
    if pivots := passed & overtaken:
        return f"the words on either side of {pairs[min(pivots)][0].text!r} have changed places"
    return None


def _may_not_pass(one: Term, other: Term, one_now: Term, other_now: Term) -> bool:
    in_other_statements = one.statement != other.statement or one_now.statement != other_now.statement
    in_a_list = one.phrase != other.phrase and one_now.phrase != other_now.phrase
    roles_traded = one.role != other.role and (one.role, other.role) == (other_now.role, one_now.role)
    return in_other_statements or in_a_list or roles_traded


def _span_an_association(pairs: Sequence[Pair]) -> bool:
    """If A is associated with B, then B is associated with A. Longer sides could trade only a part."""
    return len(pairs) <= 3 and any(vocabulary().stances.get(was.key) == "association" for was, _ in pairs)


def _aim_as_fact(pairs: Sequence[Pair]) -> str | None:
    """What was done "to prevent" something has not yet "prevented" it."""
    for was, now in pairs:
        if was.role == "to" and now.role != "to" and now.text != was.text and now.text.endswith(("ed", "s")):
            return f"'to {was.text}' became {now.text!r}"
    return None


def _rescoped(old: Sequence[Term], places: Sequence[int]) -> str | None:
    """A word such as "not" or "only" keeps the next term, and one such as "because" leads into its clause."""
    known = vocabulary()
    for index, term in enumerate(old):
        if term.key not in known.operators:
            continue
        governed = [at for at in range(index + 1, len(old)) if old[at].phrase == term.phrase]
        if term.key not in known.clause_operators:
            governed = governed[:1]
        if governed and places[index] + 1 not in [places[at] for at in governed]:
            return f"{term.text!r} no longer goes with {old[index + 1].text!r}"
    return None


def _wording(kind: str, old: str | None, new: str | None) -> str:
    if old and new:
        return f"the {kind} {old!r} became {new!r}"
    return f"the {kind} {old!r} was dropped" if old else f"the {kind} {new!r} was added"
