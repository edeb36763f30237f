"""A text as the terms that carry its meaning, so that two wordings of one claim can be compared."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from labtrio.formats.prose import CITATION, sentences

_UNIT = (
    r"%|‰|°[CF]?|×|(?:[pnµμumckMG]?(?:mol|Pa|Hz|eV|[gLlMmsNVAWJK])|h|d|min|ppm|rpm|bp|kb|mmHg|fold|percent|points?"
    r"|(?:second|minute|hour|day|week|month|year)s?)\b(?:[/·]\w+)*"
)
NUMBER = re.compile(
    r"(?P<before>(?:[<>≤≥±~≈$€£]=?|\b(?i:at least|at most|above|below|(?:more|less|fewer) than|up to))\s*)?"
    r"(?P<figure>(?:(?<![\w%)])[-−–+])?(?:(?<!\w)\.)?[^\W\d]*\d+(?:[.,·:/]\d+)*(?:[eE^][-−]?\d+)?[⁰¹²³⁴-⁹⁻]*|[½¼¾⅓⅔]"
    r"|\b(?i:zero|none|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundreds?|thousands?|[mb]illions?|dozens?|twice|half|halved"
    r"|doubled?|tripled?|third|quarter)(?:fold)?\b)"
    rf"(?:[\s-]?(?P<unit>{_UNIT}))?"
)
LINK = re.compile(r"https?://\S*[^\s.,;)]")

_TOKEN = re.compile(
    rf"(?P<citation>{LINK.pattern}|{CITATION.pattern})|(?P<number>{NUMBER.pattern})"
    r"|(?P<word>[^\W\d_]+(?:_\w+)*(?:[+-](?![\w-]))?)|(?P<sign>[^\s.'’\"“”‐-])"
)
_PAUSES, _STOPS = set(",:()[]—–，"), set(";!。；")
_AUXILIARIES = {"is", "are", "was", "were", "be", "been", "being"}
_SAME_AS = {
    r"\bcan(not|['’]t)\b": "can not",
    r"\b(could not|unable to|not able to)\b": "can not",
    r"\bwon['’]t\b": "will not",
    r"n['’]t\b": " not",
    r"['’]s\b": "",
    r"\b((?:[Nn]ot?|[Nn]one|never|without) [^,.;]{0,60}?)\bany ": r"\1",
    r"(?<=[a-z]{3})ily\b": "y",
    r"\b[Ss]ince(?= (\w+ ){1,4}(was|were|is|are)\b)": "because",
    r"\b(association|correlation) between ([\w -]{1,60}?) and ": r"\2 \1 with ",
}
_LONGEST_VERB = 4  # words, as in "was not significantly slowed"
_UNIT_TWICE = re.compile(rf"(?<=\d) ?({_UNIT})(?= to [\d.]+ ?\1(?!\w))")
_UNIT_NAMES = {"hours?": "h", "minutes?": "min", "seconds?": "s", "percent": "%", "days?": "d"}


class Vocabulary:
    """The word lists in `wording.toml`."""

    def __init__(self) -> None:
        from snowballstemmer.english_stemmer import EnglishStemmer

        lists = tomllib.loads(Path(__file__).with_name("wording.toml").read_text(encoding="utf-8"))
        self._stemmer, self._whole = EnglishStemmer(), set(lists["whole_words"].split())
        groups = [group.split(", ") for group in lists["synonyms"]]
        self._phrases = dict.fromkeys(lists["fillers"], "")
        self._phrases |= {each: group[0] for group in groups for each in group if " " in each}
        longest_first = sorted(self._phrases, key=len, reverse=True)
        self._phrase = re.compile(rf"\b({'|'.join(longest_first)})\b", re.IGNORECASE)
        self._synonyms = self._first_of_each(groups)
        self.grammar = set(lists["grammar"].split())
        self.prepositions = set(lists["prepositions"].split())
        self.conjunctions = self.keys(lists["conjunctions"])
        self.light_verbs = self.keys(lists["light_verbs"])
        self.deniable_verbs = self.keys(lists["deniable_verbs"])
        self.clause_operators = self.keys(lists["clause_operators"])
        self.operators = self.keys(lists["operators"]) | self.clause_operators
        self.stances = {key: name for name, words in lists["stance"].items() for key in self.keys(words)}

    def _first_of_each(self, groups: list[list[str]]) -> dict[str, str]:
        """For each single word, the stem of the first word in its group of synonyms."""
        synonyms = {}
        for first, *others in groups:
            for word in (each for each in others if " " not in each):
                # A listed inflection stands only for itself: "lowered" is a fall, and "lower" need not be.
                inflected = word.endswith(("ed", "ing", "s", "ly", "ion", "al"))
                synonyms[word if inflected else self._stem(word)] = self._stem(first)
        return synonyms

    def key(self, word: str) -> str:
        """What a word has in common with its inflections and synonyms. A symbol such as mM or B is itself."""
        if (len(word) == 1 and word != "a") or word[1:] != word[1:].lower():
            return word.removesuffix("s") if word[:-1].isupper() else word
        stem = self._stem(word.lower())
        return self._synonyms.get(word.lower()) or self._synonyms.get(stem, stem)

    def keys(self, words: str) -> set[str]:
        return set(map(self.key, words.split()))

    def plainly(self, text: str) -> str:
        """With contractions spelt out, fillers dropped, and each listed phrase as its one word."""
        for pattern, spelt in _SAME_AS.items():
            text = re.sub(pattern, spelt, text)
        return self._phrase.sub(lambda found: self._phrases[found[0].lower()], text)

    def _stem(self, word: str) -> str:
        british = re.sub(r"(?<=[iy])z(?=e|ing|ation)", "s", word)
        return word if word in self._whole else str(self._stemmer.stemWord(british))


vocabulary = cache(Vocabulary)


@dataclass(frozen=True)
class Term:
    """`role` is the preposition or light verb that governs it.

    A sentence is made of statements, which conjunctions divide, and a statement of phrases, which commas do.
    """

    key: str
    text: str
    role: str
    sentence: int
    statement: int
    phrase: int


def number_key(found: re.Match[str]) -> str:
    """A number with its comparison and its unit, however they are spaced or spelt."""
    unit = found["unit"] or ""
    for name, symbol in _UNIT_NAMES.items():
        unit = symbol if re.fullmatch(name, unit) else unit
    parts = [(found["before"] or "").strip().lower(), found["figure"].lower(), unit]
    return " ".join(filter(None, parts)).replace("−", "-")


def with_short_ranges(text: str) -> str:
    """Writes "60 °C to 80 °C" as "60 to 80 °C"."""
    return _UNIT_TWICE.sub("", text)


def citation_key(text: str) -> str:
    return text if LINK.match(text) else " ".join(re.sub(r"[(),.]", " ", text).split())


@lru_cache(maxsize=4096)
def terms(text: str) -> tuple[Term, ...]:
    """In the text's order, except that a passive with an agent is put in the active voice."""
    found, phrases = [], 0
    statements = (
        (number, statement)
        for number, sentence in enumerate(sentences(text))
        for statement in _statements(vocabulary().plainly(sentence))
    )
    for index, (sentence, statement) in enumerate(statements):
        for phrase in _split(statement, _PAUSES):
            phrases += 1
            for key, word, role in _phrase_terms(_in_active_voice(phrase)):
                found.append(Term(key, word, role, sentence, index, phrases))
    return tuple(found)


@dataclass(frozen=True)
class _Token:
    kind: str
    key: str
    text: str

    @property
    def word(self) -> str:
        """In lower case, unless it is the label A."""
        return self.text if self.kind == "label" else self.text.lower()


def _statements(sentence: str) -> list[list[_Token]]:
    return _split(list(_tokens(sentence)), _STOPS | vocabulary().conjunctions)


def _tokens(sentence: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(sentence):
        text = found[0]
        if found["citation"]:
            yield _Token("citation", citation_key(text), text)
        elif found["number"]:
            yield _Token("number", number_key(found), text)
        elif text in ("A", "I") and (found.start() > 0 or re.match(r"A (is|was|has|had|and)\b", sentence)):
            yield _Token("label", text, text)
        else:
            yield _Token("word", vocabulary().key(text), text)


def _split(tokens: list[_Token], at: set[str]) -> list[list[_Token]]:
    parts: list[list[_Token]] = [[]]
    for token in tokens:
        if token.key in at:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _in_active_voice(phrase: list[_Token]) -> list[_Token]:
    """Turns "B was not slowed by A in water" into "A was not slowed B in water"."""
    words = [token.word for token in phrase]
    verb = _first_of(_AUXILIARIES, words, 0)
    by = _first_of({"by"}, words, verb)
    if by >= len(words) - 1 or by - verb > _LONGEST_VERB or not _names_an_agent(phrase, by):
        return phrase
    end = _first_of(vocabulary().prepositions - {"of"}, words, by + 1)
    while verb and phrase[verb - 1].key in vocabulary().operators:  # as in "may be slowed"
        verb -= 1
    return [*phrase[by + 1 : end], *phrase[verb:by], *phrase[:verb], *phrase[end:]]


def _first_of(wanted: set[str], words: list[str], start: int) -> int:
    """The place of the first wanted word from `start` on, or else the end."""
    return next((index for index in range(start, len(words)) if words[index] in wanted), len(words))


def _names_an_agent(phrase: list[_Token], by: int) -> bool:
    """Unlike "measured by titration", which names a method, and "raised by 5", which gives an amount."""
    known = vocabulary()
    if phrase[by - 1].key in known.keys("measure perform obtain"):
        return False
    first, *rest = phrase[by + 1 :]
    counts_agents = first.text.isalnum() and rest and rest[0].word not in known.prepositions
    return first.kind != "number" or bool(counts_agents)


def _phrase_terms(phrase: list[_Token]) -> Iterator[tuple[str, str, str]]:
    """Each term's key, text and role."""
    known = vocabulary()
    role = last = ""
    denied = any(known.stances.get(token.key) == "denial" for token in phrase)
    light_verbs = known.light_verbs - known.deniable_verbs if denied else known.light_verbs
    for token in phrase:
        if token.word in known.prepositions or token.key in light_verbs:
            role = token.key
            if role == "with" and last in known.keys("increase decrease"):  # to rise with is not to raise
                yield role, token.text, role
        elif token.word not in known.grammar:
            role = token.key if token.key == "from" else role
            yield _key_in_role(token, role), token.text, role
            last = token.key
        elif token.word in _AUXILIARIES:
            role = ""


def _key_in_role(token: _Token, role: str) -> str:
    """A rise by 5 is not a rise to 5."""
    is_amount = token.kind == "number" and role in ("by", "to")
    return f"{role} {token.key}" if is_amount else token.key
