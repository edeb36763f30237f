"""The checks on a model's own sentences: their sources, and the results that they repeat or assert."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from labtrio.formats.claims import LINK, citation_key, terms, vocabulary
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
_FINDINGS = {*_OPPOSITES, "cause", "association", "verdict"}
_FEWEST_SHARED, _LEAST_SHARE = 2, 0.6  # of its topic's terms, for a statement to be repeating another
_AIM = re.compile(
    r"\b(?:to (?:test|see|find|check|learn|estimate|locate|compare)|whether|how)\b.*", re.IGNORECASE
)
_STILL_OPEN = re.compile(r"\b(?:not|yet to) (?:\w+ ){0,2}(?:confirmed|proven?|proved)\b")
_PAST = re.compile(r"\w+ed|rose|fell|grew")


class Statement(NamedTuple):
    """What a clause is about, and what it commits to. `wider` are the stances of its whole sentence."""

    text: str
    topic: frozenset[str]
    stances: frozenset[str]
    wider: frozenset[str]
    in_past: bool


def statements(text: str) -> Iterator[Statement]:
    stance_of = vocabulary().stances
    for sentence in sentences(text):
        wider = frozenset(stance_of[term.key] for term in terms(sentence) if term.key in stance_of)
        asks = {"hedge"} if sentence.endswith("?") else set()
        for _, group in groupby(terms(sentence), lambda term: term.statement):
            own = list(group)
            yield Statement(
                text=sentence,
                topic=frozenset(term.key for term in own if term.key not in stance_of and term.key != "with"),
                stances=frozenset(stance_of[term.key] for term in own if term.key in stance_of) | asks,
                wider=wider | asks,
                in_past=any(stance_of.get(t.key) in _FINDINGS and _PAST.fullmatch(t.text) for t in own),
            )


def unsourced(text: str, evidence: Sequence[str]) -> str | None:
    """What is wrong with the first citation, or repeated result, that the evidence does not bear out.

    The reason may reach a report, so it does not repeat the model's sentence.
    """
    if not text.strip() or text in evidence:
        return None
    if problem := _invented_citation(text, evidence):
        return problem
    sources = [statement for each in evidence for statement in statements(each)]
    for said in statements(text):
        alike = _repeated_by(said, sources)
        problems = [_drift(said, source) for source in alike]
        if alike and all(problems):
            return f"a sentence {problems[0]}, where the data says {alike[0].text[:200]!r}"
    for sentence in filter(_UNNAMED_SOURCE.search, sentences(text)):
        if not any(_repeated_by(said, sources, 0) for said in statements(sentence)):
            return "a sentence appeals to work that is not in the data"
    return None


def asserted_finding(
    text: str, factors: Iterable[str], responses: Iterable[str], known: Sequence[str]
) -> str | None:
    """Only a campaign's analysis may say what a factor does, so a model has to put it as a possibility."""
    sources = [statement for each in known for statement in statements(each)]
    for sentence in sentences(text):
        claim = _AIM.sub("", sentence)  # what a step is meant to find out is not yet found
        of_factor, of_response = _names_any(claim, factors), _names_any(claim, responses)
        for said in statements(claim):
            if "hedge" in said.stances or _STILL_OPEN.search(claim) or not said.stances & _FINDINGS:
                continue
            observed = (of_factor or of_response) and said.in_past
            dismisses = {"cause", "denial"} <= said.stances
            about_factor = of_factor and (of_response or dismisses) and _asserts(said)
            repeats = any(said.stances <= each.stances for each in _repeated_by(said, sources))
            if (observed or about_factor or "verdict" in said.stances) and not repeats:
                return "a sentence states a result, which is for the analysis to do; say what may be so"
    return None


def _asserts(said: Statement) -> bool:
    """To speak of "the effects of heat" claims nothing."""
    return bool(said.stances & _FINDINGS - {"cause"}) or not re.search(r"\b(the|main) effects?\b", said.text)


def _names_any(text: str, names: Iterable[str]) -> bool:
    """`cure_temp` is named by "cure temperature" too."""
    spoken = " ".join(words(text))
    patterns = (" ".join(part + r"\w*" * (len(part) > 2) for part in words(name)) for name in names)
    return any(re.search(rf"\b{pattern}\b", spoken) for pattern in patterns)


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


def _repeated_by(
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
    attributed = _UNNAMED_SOURCE.search(said.text) or CITATION.search(said.text)
    if "hedge" in said.wider and not attributed:
        return None
    # "It rose with heat, then fell" bears out either direction, unless its first half is repeated whole.
    allowed = source.stances if source.topic <= said.topic else source.wider
    if any(_OPPOSITES.get(stance) in source.stances for stance in said.stances - allowed):
        return "reverses a direction"
    if said.topic - _attribution() <= source.topic and ("denial" in said.stances) != (
        "denial" in source.stances
    ):
        return "adds or drops a denial"
    if "hedge" in source.stances and "hedge" not in said.wider:
        return "drops a hedge"
    causal = "cause" in said.stances and "association" in source.stances and "cause" not in source.wider
    return "makes a stronger claim" if causal or "verdict" in said.stances - source.wider else None
