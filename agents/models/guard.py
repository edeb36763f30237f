"""The guard on every reply: each number has to be in the facts, and belong to what it is said of."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel

from labtrio.agents.models.facts import (
    ANONYMOUS,
    LEVEL,
    SENTENCE,
    Choice,
    Fact,
    clause_of,
    evidence_in,
    facts_in,
    stems,
    units_in,
    words_near,
)
from labtrio.agents.models.numbers import Written, numbers_in, plain
from labtrio.agents.models.remarks import unsourced
from labtrio.formats.prose import CITATION
from labtrio.schema.model import CHECKED

_DOWN = re.compile(
    r"\b(?:f[ae]ll|drop|decreas|reduc|lower|less|los[est]|below|down|cut|minus|negative)", re.I
)
_UP = re.compile(r"\b(?:ris[ei]|rose|rais|increas|gain|higher)", re.I)
_INTERVAL = re.compile(
    r"(?<![\d.,])({0}) ?\(95% (?:interval|CI):? ({0}) to ({0})\)".format(r"-?\d+(?:\.\d+)?")
)
_LINKING = (
    r"(?:is|was|has|as|and|or|to|in|at|of|for|with|by|on|the|this|its|but|so|gives|seems|makes|means)\b"
)
_COUNTED = re.compile(rf"\s(?:(?!{_LINKING})[a-z-]+\s)?(?!{_LINKING})([a-z]{{2,}}s|mice|(?:wo)?men|people)\b")
_UNIT = re.compile(r"\s?(°\s?[CF]|[µμmnk]?[gLMms]|[kMG]?Pa|h|min|rpm|bar|hours?|minutes?|degrees?|days?)\b")
_RANGE = re.compile(
    r"\d\D{0,6}(?:to|and|-|,) ?-?\d|interval|CI\b|\b(?:low|high|upper|least|most|bound|limit)"
)
_COUNTS = {"n", "count", "size", "total", "rows", "batch"}  # keys whose number may be of anything
_EFFECTS = {"effect", "slope", "difference", "change"}  # keys whose number has a direction
_SETTINGS = {"factors", "settings", "held_fixed"}


def untraced(reply: BaseModel, facts: Any) -> str | None:
    """The first number, citation or repeated result that these JSON `facts` do not bear out, and why."""
    values = list(_values(reply))
    texts = [value for value in values if isinstance(value, str)]
    if len(texts) < len(values) or any(any(numbers_in(plain(text))) for text in texts):
        tracer = _Tracer(facts)
        if problem := next(filter(None, map(tracer.problem_with, values)), None):
            return problem
    evidence = list(evidence_in(facts))
    return next(filter(None, (unsourced(text, evidence) for text in texts if not text.isidentifier())), None)


def _values(value: Any) -> Iterator[str | float]:
    """Each text and number that the model wrote, apart from those that are checked in another way."""
    if isinstance(value, BaseModel):
        for name, each in value:
            if name in value.model_fields_set and _is_claim(type(value).model_fields[name].metadata):
                yield from _values(each)
    elif isinstance(value, dict):
        yield from _values([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _values(each)
    elif type(value) in (str, int, float):
        yield value


def _is_claim(annotations: list[Any]) -> bool:
    """A number field with both bounds is a score or a choice, and says nothing about the data."""
    has_least = any(hasattr(each, "ge") or hasattr(each, "gt") for each in annotations)
    has_most = any(hasattr(each, "le") or hasattr(each, "lt") for each in annotations)
    return not (has_least and has_most) and CHECKED not in annotations


class _Tracer:
    """`names` are all the keys above a number. Each of the `kinds` is the keys of like records."""

    def __init__(self, facts: Any) -> None:
        self.known = list(facts_in(facts))
        choices = {choice for fact in self.known for choice in fact.path}
        self.names = {each.own for each in choices if each.own}
        self.kinds = {each.twins for each in choices if len(each.twins) > 1}
        self.units = dict(units_in(facts))

    def problem_with(self, value: str | float) -> str | None:
        if isinstance(value, str):
            return next(filter(None, map(self._in_sentence, SENTENCE.split(_without_citations(value)))), None)
        found = any(_matches(number, fact, "") for number in numbers_in(repr(value)) for fact in self.known)
        return None if found else f"{value} is not in the data"

    def _in_sentence(self, sentence: str) -> str | None:
        if problem := _stray_interval(sentence):
            return problem
        named = _among(self.names, sentence)
        for number in numbers_in(sentence):
            text = sentence[number.start : number.end]
            if not (matching := [fact for fact in self.known if _matches(number, fact, sentence)]):
                return f"{text} is not in the data"
            if not any(self._belongs(number, fact, sentence, named) for fact in matching):
                owner = " ".join(matching[0].keys)
                return f"{text} is in the data under {owner}, but not for what it is said of"
        return None

    def _belongs(self, number: Written, fact: Fact, sentence: str, named: set[str]) -> bool:
        """A sentence has to tie a number to its own quantity, and to no other. `named` are the keys in it."""
        if sentence.rstrip(".") in fact.sentence:
            return True
        if self._names_another_record(fact, named):
            return False
        fact = fact._replace(unit=fact.unit or self._unit_of(fact))
        if not fact.sentence and (factor := _factor_of(fact)):
            return _said_as_setting(number, fact, factor, sentence, named)
        return (
            _tied(number, fact, sentence, named)
            and not _of_another_kind(number, fact, sentence)
            and not _counts_something_else(number, fact, sentence)
            and not _said_of_a_rival(number, fact, sentence, named)
        )

    def _names_another_record(self, fact: Fact, named: set[str]) -> bool:
        """Such as one factor, where the prose that holds the number names only another."""
        for kind in self.kinds:
            if (here := named & kind) and (there := _among(kind, fact.sentence)) and not here & there:
                return True
        return False

    def _unit_of(self, fact: Fact) -> str:
        return next((self.units[key] for key in fact.keys if key in self.units), "")


def _without_citations(text: str) -> str:
    """Their years and numbers are checked as parts of the citations."""
    return plain(CITATION.sub("", text))


def _stray_interval(sentence: str) -> str | None:
    for match in _INTERVAL.finditer(sentence):
        value, low, high = map(float, match.groups())
        if not low <= value <= high:
            return f"{match[1]} is given with an interval that does not hold it"
    return None


def _matches(number: Written, fact: Fact, sentence: str) -> bool:
    """Whether it is the fact's value, rounded at most. A fall may be given without its minus sign."""
    values = _on_its_scale(number, fact)
    if _EFFECTS.intersection(fact.keys) and _is_a_fall(number, sentence):
        return any(number.rounds(-each) for each in values)
    if _DOWN.search(sentence):
        values += [-each for each in values if each < 0]
    return any(map(number.rounds, values))


def _on_its_scale(number: Written, fact: Fact) -> list[float]:
    """A share may be given as a percentage, and a percentage as a share."""
    if number.percent == fact.percent:
        return [fact.value]
    if fact.percent:
        return [fact.value, fact.value / 100]
    is_share = isinstance(fact.value, float) and abs(fact.value) <= 1
    return [fact.value * 100] if is_share else []


def _is_a_fall(number: Written, sentence: str) -> bool:
    """As in "it fell by 3"."""
    before = sentence[clause_of(sentence, number)[0] : number.start]
    return bool(
        number.value > 0 and before.endswith("by ") and _DOWN.search(before) and not _UP.search(before)
    )


def _factor_of(fact: Fact) -> str | None:
    """The factor whose bound, level or setting this number is."""
    return next((name for holder, name in pairwise(fact.keys) if holder in _SETTINGS), None)


def _said_as_setting(number: Written, fact: Fact, factor: str, sentence: str, named: set[str]) -> bool:
    """The number follows the factor's name or has its unit, and is neither a count nor a change."""
    before, after = sentence[: number.start], sentence[number.end :]
    unit = _UNIT.match(after)
    if re.search(r"\bby (about )?$", before) or (not unit and _counts_something_else(number, fact, sentence)):
        return False
    if fact.unit and (unit or after.lstrip().startswith(fact.unit)):
        return _has_unit(after, fact.unit)
    quantities = named - {*ANONYMOUS, *_SETTINGS, "unit", "step", "levels"}
    return _nearest_name(number, sentence, quantities) == factor


def _nearest_name(number: Written, sentence: str, quantities: set[str]) -> str | None:
    """The last one that is named before the number, or else the first after it."""
    places = [(found.start(), name) for name in quantities for found in _mention(name).finditer(sentence)]
    earlier = [place for place in places if place[0] < number.start]
    nearest = max(earlier, default=None) or min(places, default=None)
    return nearest[1] if nearest else None


def _has_unit(text: str, unit: str) -> bool:
    """Whether a text starts with a unit, as its symbol or its name. Degrees may be left at that."""
    written, wanted = (re.sub(r"^\s*(°|degrees?)?\s?", "", each) for each in (text, unit))
    return written.startswith(wanted[:3]) or (wanted in ("C", "F") and text.lstrip().startswith("degree"))


def _tied(number: Written, fact: Fact, sentence: str, named: set[str]) -> bool:
    """Whether the sentence says what the number is. One of a bare list has no name to be checked."""
    said = words_near(sentence, number) or stems(sentence)
    if named.intersection(fact.keys) or said & (fact.words | _key_stems(fact)):
        return True
    clause = sentence[slice(*clause_of(sentence, number))]
    is_level = number.percent and "interval" in clause
    is_counted = _COUNTED.match(sentence, number.end) and _is_a_count(fact)
    is_unnamed = fact.listed and not _among(named - set(ANONYMOUS), clause)
    return bool(is_level or is_counted or is_unnamed)


def _is_a_count(fact: Fact) -> bool:
    return bool(_COUNTS.intersection(fact.keys[-1:]))


def _key_stems(fact: Fact) -> set[str]:
    keys = " ".join(fact.keys)
    return stems(f"{keys} average" if "mean" in keys else keys)


def _of_another_kind(number: Written, fact: Fact, sentence: str) -> bool:
    """Whether it has the wrong unit, or a part of an interval is given as if it were the estimate."""
    if fact.keys[-1:] in (["low"], ["high"]) and not _RANGE.search(sentence):
        return True
    if fact.sentence:
        return False
    after = sentence[number.end :]
    if fact.unit and _UNIT.match(after) and not _has_unit(after, fact.unit):
        return True
    is_level = fact.percent and fact.value == LEVEL and fact.unit != "%"
    return is_level and not number.percent


def _counts_something_else(number: Written, fact: Fact, sentence: str) -> bool:
    """Sixteen runs left do not vouch for "16 panels"."""
    counted = _COUNTED.match(sentence, number.end)
    if not counted or number.percent or fact.value % 1 or _is_a_count(fact):
        return False
    if fact.unit and _UNIT.match(sentence, number.end):
        return False
    return not stems(counted[1]) & (stems(fact.sentence) | _key_stems(fact))


def _said_of_a_rival(number: Written, fact: Fact, sentence: str, named: set[str]) -> bool:
    said = words_near(sentence, number)
    # In prose, some other number's clause may be more like this one than the fact's own is.
    if fact.words and len(said & fact.words) < len((said & fact.other_words) - fact.words):
        return True
    for choice in fact.path:
        candidates = {name for name in named if name == choice.own or name in choice.rivals}
        if _subject(number, sentence, choice, candidates) not in (None, choice.own):
            return True
    return False


@lru_cache(4096)
def _mention(name: str) -> re.Pattern[str]:
    """Finds a key as prose would spell it, in the singular or the plural."""
    spelt = re.escape(name.removesuffix("s") if len(name) > 3 else name).replace("_", r"[a-z]*[_ ]")
    ending = "[a-z]*" if "_" in name else "s?"  # cure_temp is also "cure temperature"
    if name in ("a", "A"):  # and not the article
        ending = rf"(?! (?!{_LINKING}|from|above|below|near|up|runs|rises|falls)[a-z]{{2}})"
    case = "(?i)" if len(name) > 1 else ""
    return re.compile(rf"{case}(?<![A-Za-z\d_:]){spelt}{ending}(?![A-Za-z\d_^]|:\w)")


def _among(names: Iterable[str], text: str) -> set[str]:
    """The names that a text mentions. A plain search first saves compiling a pattern for each."""
    folded = text.casefold()
    likely = (name for name in names if name.casefold().partition("_")[0].removesuffix("s") in folded)
    return {name for name in likely if _mention(name).search(text)}


class _Mention(NamedTuple):
    start: int
    end: int
    name: str


def _mentions(sentence: str, names: Iterable[str], preferred: str) -> list[_Mention]:
    """In order, and without one that is only part of a longer name."""
    found = [_Mention(*each.span(), name) for name in names for each in _mention(name).finditer(sentence)]
    whole = [
        one
        for one in found
        if not any(big.start <= one.start and one.end <= big.end and big[:2] != one[:2] for big in found)
    ]
    return sorted(whole, key=lambda each: (each.start, each.name != preferred))


def _subject(number: Written, sentence: str, choice: Choice, candidates: set[str]) -> str | None:
    """Which of these keys a number is said of: the next word, the last before it, or else the first after."""
    mentions = _mentions(sentence, candidates, choice.own)
    clause_start, clause_end = clause_of(sentence, number)
    following = next((each for each in mentions if number.end <= each.start < clause_end), None)
    if following and _is_joined(sentence[number.end : following.start].strip(), following.name, choice):
        return following.name
    # "16 runs" has its number already.
    free = [each for each in mentions if not re.search(r"\d\s$", sentence[: each.start])]
    return _nearest_free(number, free, range(clause_start, clause_end), choice.twins)


def _is_joined(gap: str, name: str, choice: Choice) -> bool:
    """As in "16 runs" or "9.4 for adhesion"."""
    return not gap or (gap in ("for", "with", "at") and name in {choice.own, *choice.twins})


def _nearest_free(number: Written, free: list[_Mention], clause: range, twins: frozenset[str]) -> str | None:
    """An earlier clause can lend its subject only to a number of the very same quantity."""
    before = [each for each in reversed(free) if each.start < number.start]
    nearest_first = chain(
        (each for each in before if each.start in clause),
        (each for each in free if each.start >= number.end and each.start in clause),
        (each for each in before if each.name in twins),
    )
    nearest = next(nearest_first, None)
    return nearest.name if nearest else None
