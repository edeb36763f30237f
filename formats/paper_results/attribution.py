"""A paper's sentences, each with whose result it reports: the authors' own, or one that they cite."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from labtrio.formats.paper_results.notation import AFTER_MEASURE, WITH_INTERVAL
from labtrio.formats.prose import CITATION, sentences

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
_SECTIONS_ON_THE_FIELD = ("back", "intro", "context", "import", "related", "disc")  # how their headings begin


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

    @property
    def last_origin(self) -> Origin:
        """Whose result the sentence ends on."""
        return self.origin(len(self.text))


@lru_cache(maxsize=64)
def _cues(text: str) -> list[tuple[int, Origin]]:
    """The places of the words that say whose result follows."""
    others = _mentions_of_others(text)
    cues: list[tuple[int, Origin]] = [(each.start(), "cited") for each in others]
    for own in _OWN.finditer(text):
        if not any(other.start() <= own.start() < other.end() for other in others):  # as in "we previously"
            cues.append((own.start(), "first-hand"))
    for comparison in _COMPARED.finditer(text):  # "ours exceeds the 2.1 of Lee [7]"
        if any(other.start() > comparison.start() for other in others):
            cues.append((comparison.start(), "cited"))
    return cues


def _mentions_of_others(text: str) -> list[re.Match[str]]:
    intervals = {each.start("low") - 1 for each in AFTER_MEASURE.finditer(text)}  # OR 3 [2-5] cites nothing
    citations = [each for each in CITATION.finditer(text) if each.start() not in intervals]
    return [*_OTHERS.finditer(text), *citations]


def read_sentences(text: str, abstract: bool) -> list[Sentence]:
    """Each sentence with its section, and whose result it is taken to be if it has no cue of its own."""
    parts = ["abstract" if abstract else "", *_HEADING.split(text)]
    found: list[Sentence] = []
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        section = heading.lower()
        if section == "references":
            continue
        for sentence in sentences(body):
            goes_on_citing = found and _CARRIED_ON.match(sentence) and found[-1].last_origin == "cited"
            default = "cited" if goes_on_citing else _by_section(sentence, section)
            found.append(Sentence(sentence, section, default))
    return found


def _by_section(sentence: str, section: str) -> Origin:
    if not section or section.startswith(_SECTIONS_ON_THE_FIELD):
        return "unclear"
    if section == "abstract" and not (_PAST.search(sentence) or WITH_INTERVAL.search(sentence)):
        return "unclear"  # the present tense states what the field already believes
    return "first-hand"
