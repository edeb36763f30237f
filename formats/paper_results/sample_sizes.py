"""The sample sizes that a sentence reports, in digits or in words."""

import re
from collections.abc import Iterator

from labtrio.formats.number_words import NUMBER_WORDS, TENS
from labtrio.formats.paper_results.attribution import Origin, Sentence
from labtrio.schema.base import Frozen

_COUNT = r"\d{1,3}(?:[, \u2009\u202f]\d{3})+|\d+"
_NAMED = {word: value for word, value in NUMBER_WORDS.items() if value}  # no sample is of size zero
_SMALL = rf"(?:(?:{'|'.join(TENS)})[- ])?(?:{'|'.join(_NAMED)})"
_IN_WORDS = rf"(?<!thousand )(?i:{_SMALL}(?: hundred(?:(?: and)? {_SMALL})?)?)"
_SAMPLE = re.compile(
    rf"\b[nN]\s?=\s?(?P<n>{_COUNT})(?![.·]?\d)|(?<![\w.·,/-])"
    r"(?<!type )(?<!stage )(?<!grade )(?<!phase )(?<!week )"
    rf"(?P<count>{_COUNT}|{_IN_WORDS})"
    r" (?:(?!(?:of|in|to|for|and|or|per|the|among|with"
    r"|years?|months?|weeks?|days?|hours?|mg|thousand|million)\b)"
    r"[a-zA-Z-]+ ){0,3}?(?P<noun>patients|participants|subjects|adults|children|infants|women|men|volunteers"
    r"|individuals|people|students|mice|rats|animals|specimens|samples|panels|coupons|runs)\b"
)
_DATED = re.compile(
    r"\b(In|[Ss]ince|until|\d{4} (and|to)|[A-Z]\w+(ary|ber)|March|April|May|June|July|August) $"
)
_MOST_DIGITS = 9  # a longer number is an identifier


class Sample(Frozen):
    n: int
    of: str
    quote: str
    origin: Origin


def samples(sentence: Sentence) -> Iterator[Sample]:
    for found in _SAMPLE.finditer(sentence.text):
        digits = re.sub(r"\D", "", found["n"] or found["count"])
        if len(digits) > _MOST_DIGITS or _is_a_year(found):
            continue
        size = int(digits) if digits else _from_words(found["count"])
        yield Sample(
            n=size, of=found["noun"] or "", quote=sentence.text, origin=sentence.origin(found.start())
        )


def _is_a_year(found: re.Match[str]) -> bool:
    """As in "In 2019 patients were seen at home"."""
    looks_like_one = re.fullmatch(r"(19|20)\d\d", found["count"] or "")
    return bool(looks_like_one and _DATED.search(found.string, 0, found.start()))


def _from_words(text: str) -> int:
    total = 0
    for word in re.findall(r"\w+", text.lower()):
        total = total * 100 if word == "hundred" else total + _NAMED.get(word, 0)
    return total
