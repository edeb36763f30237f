"""What rules can read from a paper: sample sizes, effects, and whose result each one is."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from labtrio.formats.prose import CITATION, sentences
from labtrio.schema.base import Frozen

Origin = Literal["first-hand", "cited", "unclear"]

_HEADINGS = (
    r"background|introduction|context|importance|objectives?|aims?|purpose|related work|discussion"
    r"|references|abstract|design|setting|(?:materials and |patients and )?methods?|experimental"
    r"|participants|patients|design, setting,? and participants|population|interventions?|exposures?"
    r"|main outcomes?(?: and)? measures?|results(?: and discussion)?|findings"
    r"|measurements|research design and methods|conclusions?(?: and relevance)?|interpretation"
)
_HEADING = re.compile(
    rf"(?:^[#\d. ]*|(?<=[.!?] ))({_HEADINGS})(?:\s*:|[ \t]*$)", re.IGNORECASE | re.MULTILINE
)
_OWN = re.compile(
    r"\b(we|our|here|herein|in (this|the present|the current) (study|work|trial|paper))\b", re.IGNORECASE
)
_OTHERS = re.compile(
    r"\b((we|our group) (have |had )?(previously|earlier|recently)|previously, we"
    r"|(our |a )?(previous|prior|earlier|recent|other|published|past|another|several)"
    r" ([\w-]+ ){0,2}(stud(y|ies)|trials?|work|reports?|research|meta-analys[ie]s|authors"
    r"|groups? (found|reported))"
    r"|(has|have|had) been (shown|reported|found)|(was|were) (previously )?reported (to|by|that)"
    r"|(is|are) known to"
    r"|previously (reported|shown|published)|according to|in the literature|others (have|found|reported))\b",
    re.IGNORECASE,
)
_CARRIED_ON = re.compile(
    r"(they|their|(in )?(that|those|the same) (stud|trial|work)|the authors)", re.IGNORECASE
)
_COMPARED = re.compile(
    r"\b(exceed\w*|unlike|than|(similar|close) to|(consistent|line|agrees?) with) (the|that)\b"
)
_PAST = re.compile(r"\b(was|were|had|gave|rose|fell|led|grew|took|got|ran|saw|found|underwent|[a-z]{3,}ed)\b")

_NUMBER = r"[-−–+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:[.·]\d+|,\d+(?![\d.]))?|\.\d+)"
_UNIT = r"%|percentage points|(?!(?:to|and|with|in|for|at|CI)\b)[A-Za-zµμ°][\w/°²-]{0,11}(?: Hg)?"
_MEASURES = {
    "hazard ratio": r"(?i:hazard ratios?)|[aAs]?HR",
    "odds ratio": r"(?i:odds ratios?)|[aAc]?OR",
    "risk ratio": r"(?i:risk ratios?|relative risks?)|a?RR",
    "rate ratio": r"(?i:rate ratios?)|a?IRR",
    "standardised mean difference": r"(?i:standardi[sz]ed mean difference|cohen.s d|hedges.? g)|SMD",
    "difference": r"(?i:difference)|W?MD",
}
_MEASURE = re.compile("|".join(rf"\b({each})\b" for each in _MEASURES.values()))
_WITH_INTERVAL = re.compile(
    rf"(?<![\w.·,])(?P<value>{_NUMBER})\s?(?P<unit>{_UNIT})?[\s,;(\[]+"
    rf"(?:with an? )?(?P<level>\d\d(?:\.\d+)?)\s?%\s?"
    rf"(?:CI|CrI|(?i:(?:confidence |credible )?interval))(?: [\[(]CI[\])])?(?: of)?[\s,:=(\[]*"
    rf"(?P<low>{_NUMBER})\s?(?:{_UNIT})??\s?(?:to|[-–—,;])\s?(?P<high>{_NUMBER})"
)
_BARE = re.compile(
    rf"(?:{_MEASURE.pattern})(?: [\[(]\w+[\])])?(?:\s?[=:,]| of| was)?\s?(?P<value>{_NUMBER})"
    r"(?![.·]?\d|[eE][-−]?\d|\s?% ?C)"
    rf"(?:\s?(?P<unit>{_UNIT})?\s?[\[(](?P<low>{_NUMBER})\s?(?:to|[-–,])\s?(?P<high>{_NUMBER})[\])])?"
)
_CHANGE = re.compile(
    r"\b(?:(?P<down>reduced|decreased|lowered|fell|dropped|cut)|increased|raised|rose)\b"
    rf"(?:(?! and | but )[^.;,()]){{0,50}}? by (?:about )?(?P<value>{_NUMBER})\s?(?P<unit>{_UNIT})?"
)
_COUNT = r"\d{1,3}(?:[, \u2009\u202f]\d{3})+|\d+"
_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NAMED = {word: value for value, word in enumerate(f"{_ONES} seventeen eighteen nineteen".split(), 1)}
_NAMED |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SMALL = rf"(?:(?:{_TENS.replace(' ', '|')})[- ])?(?:{'|'.join(_NAMED)})"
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


class Sentence(NamedTuple):
    text: str
    section: str
    default: Origin

    def origin(self, position: int) -> Origin:
        """Whose result stands at this place: the nearest cue before it says, or else one after it."""
        cues = _cues(self.text)
        if before := [cue for cue in cues if cue[0] <= position]:
            return max(before)[1]
        return min(cues)[1] if cues else self.default


@lru_cache(maxsize=64)
def _cues(text: str) -> list[tuple[int, Origin]]:
    intervals = {each.start("low") - 1 for each in _BARE.finditer(text)}  # OR 3 [2-5] cites nothing
    marks = [each for each in CITATION.finditer(text) if each.start() not in intervals]
    others = [*_OTHERS.finditer(text), *marks]
    own = [
        each
        for each in _OWN.finditer(text)
        if not any(other.start() <= each.start() < other.end() for other in others)
    ]
    cues: list[tuple[int, Origin]] = [(each.start(), "cited") for each in others]
    cues += [(each.start(), "first-hand") for each in own]
    for each in _COMPARED.finditer(text):  # "ours exceeds the 2.1 of Lee [7]"
        cues += [(each.start(), "cited")] if any(other.start() > each.start() for other in others) else []
    return cues


class Effect(Frozen):
    """`level` is the interval's stated percentage. A fall is negative."""

    measure: str
    value: float
    unit: str = ""
    low: float | None = None
    high: float | None = None
    level: float | None = None
    quote: str
    origin: Origin
    problem: str = ""


class Sample(Frozen):
    n: int
    of: str
    quote: str
    origin: Origin


def read_sentences(text: str, abstract: bool) -> list[Sentence]:
    """Each sentence with its section, and whose result it is taken to be if it has no cue of its own."""
    parts, found = ["abstract" if abstract else "", *_HEADING.split(text)], list[Sentence]()
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        section = heading.lower()
        for sentence in sentences(body) if section != "references" else ():
            default: Origin = "first-hand"
            if found and _CARRIED_ON.match(sentence) and found[-1].origin(len(found[-1].text)) == "cited":
                default = "cited"
            elif not section or section.startswith(("back", "intro", "context", "import", "related", "disc")):
                default = "unclear"
            elif section == "abstract" and not (_PAST.search(sentence) or _WITH_INTERVAL.search(sentence)):
                default = "unclear"  # the present tense states what the field already believes
            found.append(Sentence(sentence, section, default))
    return found


def number(text: str) -> float:
    """A comma before three digits groups thousands, unless it follows a lone 0. Any other is decimal."""
    text = re.sub(r",(?=\d{3}(?!\d))", "", text) if not re.match(r"\D?0,", text) else text
    return float(text.replace(",", ".").replace("·", ".").replace("−", "-").replace("–", "-"))


def numbers_in(text: str) -> set[float]:
    """Without signs, since a dash may be a minus or a range."""
    return {abs(number(each)) for each in re.findall(_NUMBER, text)}


def _counts_something(found: re.Match[str]) -> bool:
    """In "the difference of 2 groups was small", the number is no effect."""
    ends = re.match(rf"\s?(?:{_UNIT})?\s*(?:[(\[;,.)\]]|between\b|$)", found.string[found.end() :])
    return "ifference" in found[0] and not ends


def effects(sentence: Sentence) -> Iterator[Effect]:
    text, taken = sentence.text, set[int]()
    for pattern in (_WITH_INTERVAL, _BARE, _CHANGE):
        for found in pattern.finditer(text):
            if (start := found.start("value")) in taken:
                continue
            if pattern is _BARE and found["low"] is None and _counts_something(found):
                continue
            since = max([0, start - 90, *(each for each in taken if each < start)])
            taken.add(start)
            named = list(_MEASURE.finditer(text, since, start))
            measure = list(_MEASURES)[(named[-1].lastindex or 1) - 1] if named else "estimate"
            change = next((c for c in _CHANGE.finditer(text) if c.start("value") == start), None)
            parts = found.groupdict()
            value, low, high, level = (
                number(parts[key]) if parts.get(key) else None for key in ("value", "low", "high", "level")
            )
            assert value is not None
            inside = low is None or high is None or low <= value <= high
            if change and change["down"] and value > 0:
                value = -value
                low, high = (-high, -low) if low is not None and high is not None and inside else (low, high)
                inside = low is None or high is None or low <= value <= high
            yield Effect(
                measure="change" if change else measure,
                value=value,
                unit="" if "ratio" in measure else parts["unit"] or "",
                low=low,
                high=high,
                level=level,
                quote=text,
                origin=sentence.origin(start),
                problem="" if inside else "the estimate lies outside its own interval",
            )


def _from_words(text: str) -> int:
    total = 0
    for word in re.findall(r"\w+", text.lower()):
        total = total * 100 if word == "hundred" else total + _NAMED.get(word, 0)
    return total


def samples(sentence: Sentence) -> Iterator[Sample]:
    for found in _SAMPLE.finditer(sentence.text):
        digits = re.sub(r"\D", "", found["n"] or found["count"])
        year = re.fullmatch(r"(19|20)\d\d", found["count"] or "") and _DATED.search(
            sentence.text, 0, found.start()
        )
        if len(digits) < 10 and not year:
            n = int(digits) if digits else _from_words(found["count"])
            origin = sentence.origin(found.start())
            yield Sample(n=n, of=found["noun"] or "", quote=sentence.text, origin=origin)
