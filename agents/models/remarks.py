"""The checks on a model's own sentences: their sources, and the results that they repeat."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from labtrio.formats.claims import LINK, Term, citation_key, terms, vocabulary
from labtrio.formats.prose import CITATION, sentences, words

_NAMED_SOURCE = re.compile(
    r"\b(?:[Aa]ccording to|(?:reported|shown|found|described|published) (?:by|in)) (?:the )?"
    r"([A-Z][a-z][\w'-]+)"
    r"|\b([A-Z][a-z][\w'-]+) (?:and|&) (?:[A-Z][a-z][\w'-]+|co-?workers) (?:have )?(?:found|show|report)"
)
_UNNAMED_SOURCE = re.compile(
    r"\b(?:(?:published|previous|prior|earlier|recent|peer.reviewed) (?:\w+ )?"
    r"(?:stud|work|paper|report|research)"
    r"|(?:stud(?:y|ies)|papers?|literature|research(?:ers)?|trials?|meta-analysis) (?:\S+ ){0,3}?"
    r"(?:found|show(?:s|ed|n)?|report(?:s|ed)?|prove[sdn]?|demonstrate[sd]?)\b)",
    re.IGNORECASE,
)
_OPPOSITES = {"up": "down", "better": "worse", "peak": "dip", "inside": "outside"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
FINDINGS = {*_OPPOSITES, "cause", "association", "verdict"}
_FEWEST_SHARED, _LEAST_SHARE = 2, 0.6  # of its topic's terms, for a statement to be repeating another
_PAST = re.compile(r"\w+ed|rose|fell|grew")


class Statement(NamedTuple):
    """What a clause is about, and what it commits to. `wider` are the stances of its whole sentence."""

    text: str
    topic: frozenset[str]
    stances: frozenset[str]
    wider: frozenset[str]
    in_past: bool


def statements(text: str) -> Iterator[Statement]:
    for sentence in sentences(text):
        asks = {"hedge"} if sentence.endswith("?") else set()
        wider = _stances(terms(sentence)) | asks
        for _, group in groupby(terms(sentence), lambda term: term.statement):
            own = list(group)
            topic = {term.key for term in own} - vocabulary().stances.keys() - {"with"}
            yield Statement(
                text=sentence,
                topic=frozenset(topic),
                stances=_stances(own) | asks,
                wider=wider,
                in_past=bool(_stances(term for term in own if _PAST.fullmatch(term.text)) & FINDINGS),
            )


def _stances(said: Iterable[Term]) -> frozenset[str]:
    stance_of = vocabulary().stances
    return frozenset(stance_of[term.key] for term in said if term.key in stance_of)


def unsourced(text: str, evidence: Sequence[str]) -> str | None:
    """What is wrong with the first citation, or repeated result, that the evidence does not bear out.

    The reason may reach a report, so it does not repeat the model's sentence.
    """
    if not text.strip() or text in evidence:
        return None
    if problem := _invented_citation(text, evidence):
        return problem
    sources = [statement for each in evidence for statement in statements(each)]
    return _misquoted(text, sources) or _appeal_to_unknown_work(text, sources)


def _misquoted(text: str, sources: Sequence[Statement]) -> str | None:
    for said in statements(text):
        alike = repeated_by(said, sources)
        problems = [_drift(said, source) for source in alike]
        if alike and all(problems):
            return f"a sentence {problems[0]}, where the data says {alike[0].text[:200]!r}"
    return None


def _appeal_to_unknown_work(text: str, sources: Sequence[Statement]) -> str | None:
    for sentence in filter(_UNNAMED_SOURCE.search, sentences(text)):
        if not any(repeated_by(said, sources, 0) for said in statements(sentence)):
            return "a sentence appeals to work that is not in the data"
    return None


def _invented_citation(text: str, evidence: Sequence[str]) -> str | None:
    everything = " ".join(evidence)
    known = [citation_key(each) for each in CITATION.findall(everything) + LINK.findall(everything)]
    for cited in CITATION.findall(text) + LINK.findall(text):
        if not any(f"{each} ".startswith(f"{citation_key(cited)} ") for each in known):
            return f"{cited!r} is not cited in the data"
    for found in _NAMED_SOURCE.finditer(text):
        if (name := found[1] or found[2]).lower() not in words(everything):
            return f"{name!r} is not cited in the data"
    return None


def repeated_by(
    said: Statement, sources: Sequence[Statement], share: float = _LEAST_SHARE
) -> list[Statement]:
    """The sources that have most in common with a statement, if they have enough."""
    topic = said.topic - _attribution()
    shared = [len(topic & source.topic) for source in sources]
    most = max(shared, default=0)
    if most < max(_FEWEST_SHARED, share * len(topic)):
        return []
    return [source for source, count in zip(sources, shared, strict=True) if count == most]


def _attribution() -> set[str]:
    return vocabulary().keys("literature study paper report published previous work according say")


def _drift(said: Statement, source: Statement) -> str | None:
    """How a statement departs from the one that it repeats. A guess of the model's own may differ."""
    hedged = "hedge" in said.wider
    attributed = _UNNAMED_SOURCE.search(said.text) or CITATION.search(said.text)
    if hedged and not attributed:
        return None
    if _reverses(said, source):
        return "reverses a direction"
    same_topic = said.topic - _attribution() <= source.topic
    if same_topic and "denial" in said.stances ^ source.stances:
        return "adds or drops a denial"
    if "hedge" in source.stances and not hedged:
        return "drops a hedge"
    return "makes a stronger claim" if _overstates(said, source) else None


def _reverses(said: Statement, source: Statement) -> bool:
    # "It rose with heat, then fell" bears out either direction, unless its first half is repeated whole.
    allowed = source.stances if source.topic <= said.topic else source.wider
    return any(_OPPOSITES.get(stance) in source.stances for stance in said.stances - allowed)


def _overstates(said: Statement, source: Statement) -> bool:
    """Whether it adds a verdict, or turns an association into a cause."""
    added = said.stances - source.wider
    return "verdict" in added or ("cause" in added and "association" in source.stances)
