"""The number guard: each number in a reply has to be in the facts, and belong to what it is said of."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import BaseModel

from labtrio.agents.models.numbers import Written, numbers_in, plain

_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n|。")
_CLAUSE = re.compile(r"[;，]|,(?!\d{3})|\b(?:and|but|while|whereas|versus|vs|than|against)\b")
_DOWN = re.compile(
    r"\b(?:f[ae]ll|drop|decreas|reduc|lower|less|los[est]|below|down|cut|minus|negative)", re.I
)
_PERCENT = re.compile(r"%|percent|pct", re.I)
_SLIGHT = frozenset(
    "the and was were are for with that this from has had have its our their about than not been".split()  # noqa: SIM905
)
_INTERVAL = re.compile(
    r"(?<![\d.,])({0}) ?\(95% (?:interval|CI):? ({0}) to ({0})\)".format(r"-?\d+(?:\.\d+)?")
)
_REACH = 150  # characters of a clause on either side of its number
_ANONYMOUS = ("value", "low", "high")  # the parts of an interval, which people do not name


class Choice(NamedTuple):
    """A key on the way to a number, among the keys beside it. `twins` hold the very same quantity."""

    own: str
    rivals: frozenset[str]
    twins: frozenset[str]


class Fact(NamedTuple):
    """One from prose has the `words` of its clause, and the `other_words` of other numbers' clauses."""

    value: float
    percent: bool
    path: tuple[Choice, ...]
    words: frozenset[str] = frozenset()
    other_words: frozenset[str] = frozenset()
    sentence: str = ""


def untraced(reply: BaseModel, facts: Any) -> str | None:
    """What is wrong with the first number that does not trace to these JSON `facts`."""
    if all(isinstance(value, str) and not any(numbers_in(plain(value))) for value in _values(reply)):
        return None
    known = list(_facts(facts, ()))
    choices = {choice for fact in known for choice in fact.path}
    names = {each.own for each in choices if each.own}
    kinds = {each.twins for each in choices if len(each.twins) > 1}
    for value in _values(reply):
        if not isinstance(value, str):
            if not any(_matches(number, fact, "") for number in numbers_in(repr(value)) for fact in known):
                return f"{value} is not in the data"
            continue
        for sentence in _SENTENCE.split(plain(value)):
            if problem := _stray_interval(sentence):
                return problem
            named = _among(names, sentence)
            for number in numbers_in(sentence):
                text = sentence[number.start : number.end]
                if not (matching := [fact for fact in known if _matches(number, fact, sentence)]):
                    return f"{text} is not in the data"
                if not any(_belongs(number, fact, sentence, named, kinds) for fact in matching):
                    owner = " ".join(choice.own for choice in matching[0].path)
                    return f"{text} is in the data under {owner}, but not for what it is said of"
    return None


def _stray_interval(sentence: str) -> str | None:
    for match in _INTERVAL.finditer(sentence):
        value, low, high = map(float, match.groups())
        if not low <= value <= high:
            return f"{match[1]} is given with an interval that does not hold it"
    return None


def _values(value: Any) -> Iterator[str | float]:
    """A number field with both bounds is a score or a choice, not a claim about the data."""
    if isinstance(value, BaseModel):
        for name, each in value:
            limits = type(value).model_fields[name].metadata
            ends = {key[0] for limit in limits for key in ("ge", "gt", "le", "lt") if hasattr(limit, key)}
            if len(ends) < 2 and name in value.model_fields_set:
                yield from _values(each)
    elif isinstance(value, dict | list | tuple):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _values(each)
    elif type(value) in (str, int, float):
        yield value


def _facts(value: Any, path: tuple[Choice, ...], percent: bool = False) -> Iterator[Fact]:
    if isinstance(value, str):
        yield from _in_prose(plain(value), path)
    elif type(value) in (int, float):
        yield Fact(value, False, path)
        if percent or any(_PERCENT.search(choice.own) for choice in path):
            yield Fact(value, True, path)
    elif isinstance(value, list):
        yield Fact(len(value), False, path)
        for each in [named] if (named := _by_name(value)) else value:
            yield from _facts(each, path, percent)
    elif isinstance(value, dict):
        if value.keys() >= set(_ANONYMOUS):
            yield Fact(95, True, path)
        elif value and all(isinstance(each, dict) for each in value.values()):
            yield Fact(len(value), False, path)
        figures = frozenset(key for key, each in value.items() if _is_figure(each))
        shapes: dict[frozenset[str] | None, set[str]] = {}
        for key, each in value.items():
            shapes.setdefault(_shape(each), set()).add(key)
        alike = {shape: frozenset(keys if shape else ()) for shape, keys in shapes.items()}
        for key, each in value.items():
            twins = alike[_shape(each)]
            rivals = figures - set(_ANONYMOUS) if key in figures else twins
            inner = (*path, Choice(key, rivals, twins))
            yield from _in_prose(plain(key), inner)
            yield from _facts(each, inner, percent or value.get("unit") == "%")


def _is_figure(value: Any) -> bool:
    return type(value) in (int, float) or (isinstance(value, dict) and "value" in value)


def _shape(value: Any) -> frozenset[str] | None:
    return frozenset(value) if isinstance(value, dict) else None


def _by_name(records: list[Any]) -> dict[str, Any] | None:
    """Records by the first field that tells them apart."""
    if records and all(isinstance(each, dict) for each in records):
        for key in records[0]:
            names = [each.get(key) for each in records]
            if all(isinstance(name, str) and 0 < len(name) < 40 for name in names) and len(set(names)) == len(
                names
            ):
                return dict(zip(names, records, strict=True))
    return None


def _in_prose(text: str, path: tuple[Choice, ...]) -> Iterator[Fact]:
    found = [
        (number, _words(sentence, number), sentence)
        for sentence in _SENTENCE.split(text)
        for number in numbers_in(sentence)
    ]
    everything = frozenset[str]().union(*(words for _, words, _ in found))
    for number, words, sentence in found:
        yield Fact(number.value, number.percent, path, words, everything, sentence)


def _words(sentence: str, number: Written) -> frozenset[str]:
    """The stems in a number's clause, with its symbol and its unit."""
    start, end = _clause(sentence, number)
    words = re.findall(r"[^\W\d_]{3,}", sentence[start:end].casefold())
    unit = re.findall(r"^\s?(°\w|[µμmnk]?[gLMms])\b", sentence[number.end : end])
    symbol = re.findall(r"\b(\w\w?)\s?[=<>]\s?$", sentence[start : number.start])
    return frozenset([*symbol, *(word[:5] for word in words if word not in _SLIGHT), *unit])


def _clause(sentence: str, number: Written) -> tuple[int, int]:
    first, last = max(number.start - _REACH, 0), min(number.end + _REACH, len(sentence))
    following = _CLAUSE.search(sentence, number.end, last)
    return (
        max((match.end() for match in _CLAUSE.finditer(sentence, first, number.start)), default=first),
        following.start() if following else last,
    )


def _matches(number: Written, fact: Fact, sentence: str) -> bool:
    """A share may be given as a percentage and back, and a fall without its minus sign."""
    if number.percent and not fact.percent:
        values = [fact.value * 100] if abs(fact.value) <= 1 and isinstance(fact.value, float) else []
    else:
        values = [fact.value, *([fact.value / 100] if fact.percent and not number.percent else [])]
    return any(
        number.rounds(each) or (each < 0 and number.rounds(-each) and _DOWN.search(sentence))
        for each in values
    )


@lru_cache(4096)
def _mention(name: str) -> re.Pattern[str]:
    spelt = re.escape(name.removesuffix("s") if len(name) > 3 else name).replace("_", "[_ ]")
    case = "(?i)" if len(name) > 1 else ""  # a factor called A is not the article
    return re.compile(rf"{case}(?<![A-Za-z\d_:]){spelt}s?(?![A-Za-z\d_^]|:\w)")


def _among(names: Iterable[str], text: str) -> set[str]:
    """The names that a text mentions. A plain search first saves compiling a pattern for each."""
    folded = text.casefold()
    likely = (name for name in names if name.casefold().partition("_")[0].removesuffix("s") in folded)
    return {name for name in likely if _mention(name).search(text)}


def _belongs(number: Written, fact: Fact, sentence: str, named: set[str], kinds: set[frozenset[str]]) -> bool:
    """`named` are the keys that the sentence mentions. Each of the `kinds` is keys of like records."""
    if sentence.rstrip(".") in fact.sentence:
        return True
    for kind in kinds:
        if (here := named & kind) and (there := _among(kind, fact.sentence)) and not here & there:
            return False
    clause, said = _clause(sentence, number), _words(sentence, number)
    # In prose, some other number's clause may be more like this one than the fact's own is.
    if fact.words and len(said & fact.words) < len((said & fact.other_words) - fact.words):
        return False
    for choice in fact.path:
        keys = {name for name in named if name == choice.own or name in choice.rivals}
        if _subject(number, sentence, clause, choice._replace(rivals=frozenset(keys))) not in (
            None,
            choice.own,
        ):
            return False
    about_others = _among(named - set(_ANONYMOUS), sentence[slice(*clause)])
    return any(choice.own in named for choice in fact.path) or bool(said & fact.words) or not about_others


def _subject(number: Written, sentence: str, clause: tuple[int, int], choice: Choice) -> str | None:
    """Which of these keys a number is said of: the next word, the last before it, or else the first after."""
    spans = [(m.start(), m.end(), name) for name in choice.rivals for m in _mention(name).finditer(sentence)]
    spans = [a for a in spans if not any(b[0] <= a[0] and a[1] <= b[1] and b[:2] != a[:2] for b in spans)]
    spans.sort(key=lambda span: (span[0], span[2] != choice.own))
    after = [span for span in spans if number.end <= span[0] < clause[1]]
    if (
        after
        and re.fullmatch(r"\s*(?:for|with|at)?\s*", sentence[number.end : after[0][0]])
        and (
            after[0][2] == choice.own
            or after[0][2] in choice.twins
            or not sentence[number.end : after[0][0]].strip()
        )
    ):
        return after[0][2]
    # "16 runs" has its number already.
    free = [span for span in spans if not re.search(r"\d\s$", sentence[: span[0]])]
    before = [span for span in free if span[0] < number.start]
    nearest = (
        [span for span in reversed(before) if span[0] >= clause[0]]
        or [span for span in after if span in free]
        or [span for span in reversed(before) if span[2] in choice.twins]
    )
    return nearest[0][2] if nearest else None
