"""The numbers and the prose in the data that a model was sent, each with its place."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from labtrio.agents.models.numbers import Written, numbers_in, plain

SENTENCE = re.compile(r"(?<=[.!?])\s+|\n|。")
ANONYMOUS = ("value", "low", "high")  # the parts of an interval, which people do not name
LEVEL = 95  # percent, of every interval

_CLAUSE = re.compile(r"[;，]|,(?!\d{3})|\b(?:and|but|while|whereas|versus|vs|than|against)\b")
_PERCENT = re.compile(r"%|percent|pct", re.I)
_SLIGHT = re.compile(
    "the|and|was|were|are|for|with|that|this|from|has|had|have|its|our|their|about|than|not|been"
)
_REACH = 150  # characters of a clause on either side of its number
_STEM = 5  # letters
_LONGEST_NAME = 40  # characters; a longer text describes a record and does not name it
_WISHES = {"goal", "criterion", "request", "already_stated", "strategies", "skills"}


class Choice(NamedTuple):
    """A key on the way to a number, among the keys beside it. `twins` hold the very same quantity."""

    own: str
    rivals: frozenset[str]
    twins: frozenset[str]


Route = tuple[Choice, ...]


class Fact(NamedTuple):
    """One from prose has the `words` of its clause, and the `other_words` of other numbers' clauses."""

    value: float
    percent: bool
    path: Route
    unit: str = ""
    listed: bool = False
    words: frozenset[str] = frozenset()
    other_words: frozenset[str] = frozenset()
    sentence: str = ""

    @property
    def keys(self) -> list[str]:
        """The keys above it, from the outermost."""
        return [choice.own for choice in self.path]


def evidence_in(value: Any) -> Iterator[str]:
    """The prose that reports something, and not that which says what is wanted or on offer."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from evidence_in(each)
    elif isinstance(value, dict):
        yield from evidence_in([each for key, each in value.items() if key not in _WISHES])


def units_in(value: Any) -> Iterator[tuple[str, str]]:
    """Each name that has a unit, which then holds wherever that name has a number."""
    for name, each in value.items() if isinstance(value, dict) else ():
        if isinstance(each, dict) and isinstance(each.get("unit"), str):
            yield name, each["unit"]
        yield from units_in(each)


def facts_in(value: Any, path: Route = (), unit: str = "") -> Iterator[Fact]:
    """Every number in some JSON, with those in its prose and the lengths of its lists."""
    if isinstance(value, str):
        yield from _in_prose(plain(value), path)
    elif type(value) in (int, float):
        yield Fact(value, False, path, unit)
        if unit == "%" or any(_PERCENT.search(choice.own) for choice in path):
            yield Fact(value, True, path, unit)
    elif isinstance(value, list):
        yield from _in_list(value, path, unit)
    elif isinstance(value, dict):
        yield from _in_record(value, path, str(value.get("unit") or unit))


def _in_list(items: list[Any], path: Route, unit: str) -> Iterator[Fact]:
    yield Fact(len(items), False, path)
    if named := _by_name(items):
        yield from facts_in(named, path, unit)
        return
    for item in items:
        for fact in facts_in(item, path, unit):
            yield fact._replace(listed=True) if type(item) in (int, float) else fact


def _in_record(record: dict[str, Any], path: Route, unit: str) -> Iterator[Fact]:
    if record.keys() >= set(ANONYMOUS):
        yield Fact(LEVEL, True, path)
    elif record and all(isinstance(each, dict) for each in record.values()):
        yield Fact(len(record), False, path)
    figures = frozenset(key for key, each in record.items() if _is_figure(each))
    alike = _of_one_shape(record)
    for key, each in record.items():
        twins = alike.get(key, frozenset())
        rivals = figures - set(ANONYMOUS) if key in figures else twins
        inner = (*path, Choice(key, rivals, twins))
        yield from _in_prose(plain(key), inner)
        yield from facts_in(each, inner, unit)


def _of_one_shape(record: dict[str, Any]) -> dict[str, frozenset[str]]:
    """For each key that holds a record, all the keys whose records have the same fields."""
    by_shape: dict[frozenset[str], list[str]] = defaultdict(list)
    for key, each in record.items():
        if isinstance(each, dict) and each:
            by_shape[frozenset(each)].append(key)
    alike: dict[str, frozenset[str]] = {}
    for keys in by_shape.values():
        alike |= dict.fromkeys(keys, frozenset(keys))
    return alike


def _is_figure(value: Any) -> bool:
    return type(value) in (int, float) or (isinstance(value, dict) and "value" in value)


def _by_name(records: list[Any]) -> dict[str, Any] | None:
    """Records by the first field that tells them apart."""
    if not records or not all(isinstance(each, dict) for each in records):
        return None
    for key in records[0]:
        names = [each.get(key) for each in records]
        short = all(isinstance(name, str) and 0 < len(name) < _LONGEST_NAME for name in names)
        if short and len(set(names)) == len(names):
            return dict(zip(names, records, strict=True))
    return None


def _in_prose(text: str, path: Route) -> Iterator[Fact]:
    found = [
        (number, words_near(sentence, number), sentence)
        for sentence in SENTENCE.split(text)
        for number in numbers_in(sentence)
    ]
    everything = frozenset[str]().union(*(words for _, words, _ in found))
    for number, words, sentence in found:
        yield Fact(number.value, number.percent, path, words=words, other_words=everything, sentence=sentence)


def stems(text: str) -> set[str]:
    words = re.findall(r"[^\W\d_]{3,}", text.casefold())
    return {word.removesuffix("s")[:_STEM] for word in words if not _SLIGHT.fullmatch(word)}


def words_near(sentence: str, number: Written) -> frozenset[str]:
    """The stems in a number's clause, with its symbol and its unit."""
    start, end = clause_of(sentence, number)
    unit = re.findall(r"^\s?(°\w|[µμmnk]?[gLMms])\b", sentence[number.end : end])
    symbol = re.findall(r"\b(\w\w?)\s?[=<>]\s?$", sentence[start : number.start])
    return frozenset([*symbol, *stems(sentence[start:end]), *unit])


def clause_of(sentence: str, number: Written) -> tuple[int, int]:
    first, last = max(number.start - _REACH, 0), min(number.end + _REACH, len(sentence))
    start = max((match.end() for match in _CLAUSE.finditer(sentence, first, number.start)), default=first)
    following = _CLAUSE.search(sentence, number.end, last)
    return start, following.start() if following else last
