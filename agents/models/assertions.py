"""Whether a model's own sentence asserts a result of the campaign, which only the analysis may do.

There is no end to the ways of stating a result, so the main test runs the other way round. A clause that
speaks of a factor or a response, or that tells of the past, has to be one of the few harmless kinds: a guess,
a question, an aim, a remark on the set-up, or a repeat of what is known.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from labtrio.agents.models.remarks import FINDINGS, Statement, repeated_by, statements
from labtrio.formats.prose import sentences, words

_AIM = re.compile(
    r"\b(?:to (?:test|see|find|check|learn|estimate|locate|compare|m(?:ax|in)imi[sz]e)|whether|how)\b.*",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"^(?:if|unless|should)\b|\?$", re.IGNORECASE)
_NEXT_CLAUSE = re.compile(
    r"[;:]|, (?:and|as|which)\b|\b(?:so(?! far)|but|yet(?= \w+ (?:is|are))|because|since|although|whereas)\b"
    r"|\band (?=(?:is|are|has|have|may|might|can|could|should|would)\b)",
    re.IGNORECASE,
)
_STILL_OPEN = re.compile(r"\b(?:not|yet to) (?:\w+ ){0,2}(?:confirmed|proven?|proved)\b")
_DONE_IN_A_LAB = (
    "recorded|measured|logged|tracked|monitored|controlled|checked|noted|fixed|held|set|varied|repeated"
    "|replicated|randomi[sz]ed|tested|tried|run|calibrated|included|predicted|specified|stated|given|defined"
    "|used|read|sampled|explored|covered|estimated|confounded|aliased"
)
_SET_UP = re.compile(
    rf"\b(?:is|are|was|were|be|been|not|never) (?:\w+ ){{0,2}}(?:{_DONE_IN_A_LAB})\b"
    rf"|\bun(?:{_DONE_IN_A_LAB}|known|clear|certain)\b|\bnot known\b",
    re.IGNORECASE,
)
_OF_A_DESIGN = re.compile(r"\d|\b(?:ranges?|limits?|bounds?|levels?|steps?|continuous|categorical)\b")
_OF_THE_ANALYSIS = re.compile(
    r"\b(?:the|all|our|these|both) "
    r"(?:response|data|results?|model|fit|hypothes[ei]s|optimum|best|residuals)\b",
    re.IGNORECASE,
)
_MERE_MENTION = re.compile(r"\b(?:the|main) effects?\b|\beffects? of\b", re.IGNORECASE)
_DESCRIBES = re.compile(r"\b(?:is|are|has|have|does|do|no|not|never|little|hardly|barely)\b")
_PRESENT = re.compile(r"\b(?:is|are|has|have|be|does|do)\b")
_PAST = re.compile(
    r"\b(?:was|were|did|gave|rose|fell|grew|broke|made|came|went|led|took|saw)\b"
    # A participle only describes: "the measured value", "panels cured together".
    r"|\b(?!(?:the|an?|of|in|on|at|by|with|for|from) )\w+ \w{2,}[^e\W]ed\b"
    r"(?! (?:by|together|from|with|for)\b)",
    re.IGNORECASE,
)
# What a clause is about: its first three words, or two if the second may be a verb such as "affects".
_SUBJECT = re.compile(r"\S+ \S+s\b|(?:\S+ ?){0,3}")
_LEAST_REPEATED = 0.8  # of its terms, so that one new word in a short clause makes it a new claim
_REFUSAL = "a sentence states a result, which is for the analysis to do; say what may be so"


class _Names(NamedTuple):
    factors: list[str]
    responses: list[str]


def asserted_finding(
    text: str, factors: Iterable[str], responses: Iterable[str], known: Sequence[str]
) -> str | None:
    """Why the text is refused, if it states a result that none of the `known` sentences does."""
    names = _Names(list(factors), list(responses))
    sources = [statement for each in known for statement in statements(each)]
    for sentence in sentences(text):
        if not all(_repeats(said, sources) for said in _assertions(sentence, names)):
            return _REFUSAL
    return None


def _assertions(sentence: str, names: _Names) -> Iterator[Statement]:
    claim = _AIM.sub("", sentence)  # what a step is meant to find out is not yet found
    yield from (said for said in statements(claim) if _words_a_finding(said, names))
    if not _CONDITION.search(sentence):
        for clause in map(str.strip, _NEXT_CLAUSE.split(claim)):
            if not _is_harmless(clause, names):
                yield from statements(clause)


def _repeats(said: Statement, sources: Sequence[Statement]) -> bool:
    return any(said.stances <= each.stances for each in repeated_by(said, sources, _LEAST_REPEATED))


def _is_harmless(clause: str, names: _Names) -> bool:
    if _STILL_OPEN.search(clause) or any("hedge" in said.stances for said in statements(clause)):
        return True
    if _names_any(clause, names.factors) and _names_any(clause, names.responses):
        return _relates_nothing(clause)
    if _SET_UP.search(clause):
        return True
    tells_of_the_past = _PAST.search(clause) and not _PRESENT.search(clause)
    return not tells_of_the_past and not _characterises(clause, names)


def _relates_nothing(clause: str) -> bool:
    """A factor and a response may stand together only in a prediction, or as an effect to be estimated."""
    if re.search(r"\bpredict\w*\b.*\d", clause):  # its numbers are traced to the data
        return True
    return bool(
        _MERE_MENTION.search(clause) and re.search(r"\b(?:estimat|separat|resolv|screen|cannot)", clause)
    )


def _characterises(clause: str, names: _Names) -> bool:
    """Whether it says how a response or the analysis turned out, or what a factor is like."""
    subjects = " ".join(_SUBJECT.findall(phrase)[0] for phrase in clause.split(", "))
    if _names_any(subjects, names.responses) or _OF_THE_ANALYSIS.search(subjects):
        return not re.search(r"\d", clause)
    if _OF_A_DESIGN.search(clause):
        return False
    if re.match(r"there (is|are)\b", clause, re.IGNORECASE):
        return _names_any(clause, names.factors + names.responses)
    return _names_any(subjects, names.factors) and bool(_DESCRIBES.search(clause))


def _words_a_finding(said: Statement, names: _Names) -> bool:
    """The second test: even beside a harmless remark, the words of a verdict or a direction need a hedge."""
    if "hedge" in said.stances or _STILL_OPEN.search(said.text) or not said.stances & FINDINGS:
        return False
    of_factor, of_response = _names_any(said.text, names.factors), _names_any(said.text, names.responses)
    if "verdict" in said.stances or (said.in_past and (of_factor or of_response)):
        return True
    return of_factor and _says_what_it_does(said, of_response)


def _says_what_it_does(said: Statement, of_response: bool) -> bool:
    dismisses = {"cause", "denial"} <= said.stances
    only_mentions = said.stances & FINDINGS == {"cause"} and re.search(r"\b(the|main) effects?\b", said.text)
    return (of_response or dismisses) and not only_mentions


def _names_any(text: str, names: Iterable[str]) -> bool:
    """`cure_temp` is named by "cure temperature" too."""
    spoken = " ".join(words(text))
    return any(re.search(_as_spoken(name), spoken) for name in names)


def _as_spoken(name: str) -> str:
    if name in ("a", "A"):  # and not the article, which no verb follows and which ends no clause
        return r"\ba(?= (?:is|has|was|does|and|or|on|at|to|in|may|\w+s)\b|$)"
    parts = [rf"{part}\w*" if len(part) > 2 else part for part in words(name)]
    return rf"\b{' '.join(parts)}\b"
