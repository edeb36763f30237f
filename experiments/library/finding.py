"""The skills or tools that fit a request in words, ranked by BM25 in SQLite's full-text search."""

import re
import sqlite3
import tomllib
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from labtrio.skills import Skill, library

_COLUMN_WEIGHTS = "3, 1, 1, 0.125"  # of a match in the name, the description, the keywords and the guide
_LEAST_SHARE = 0.25  # of the best score, for another skill to be worth listing
_TELLING, _PLAIN = 4, 0.34  # how many words that no skill knows each kind of known word outweighs
_BREAK = " 0 "  # no request has a digit, so no phrase can match across one


class Findable(NamedTuple):
    """What is searched of a skill, or of another tool."""

    name: str
    description: str
    guide: str
    keywords: str = ""
    built_in: bool = True

    @classmethod
    def of(cls, skill: Skill) -> "Findable":
        card = skill.card
        return cls(skill.name, card.description, skill.guide, card.metadata.keywords, skill.built_in)


def find_skills(words: str, most: int = 3) -> list[Skill]:
    skills = library()
    return [skills[name] for name in find(words, [*map(Findable.of, skills.values())], most)]


def find(words: str, among: Sequence[Findable], most: int) -> list[str]:
    """Their names, best first, and none for a request that is about something else."""
    phrases = _phrases(words)
    # Pairs of neighbours are terms too, since "how many" says more than its parts.
    pairs = [" ".join(pair) for phrase in phrases for pair in pairwise(phrase)]
    terms = list(dict.fromkeys([word for phrase in phrases for word in phrase] + pairs))
    if not terms:
        return []
    with closing(_index(among)) as index:
        if not _in_field(terms, index, own={each.name for each in among if not each.built_in}):
            return []
        ranked = index.execute(
            f"select name, -bm25(skills, {_COLUMN_WEIGHTS}) as score from skills(?) "
            "order by score desc, name",
            [" OR ".join(f'"{term}"' for term in terms)],
        ).fetchall()
    return [name for name, score in ranked[:most] if score > _LEAST_SHARE * ranked[0][1]]


@cache
def _vocabulary() -> dict[str, str]:
    """How people ask for each built-in skill or tool, beyond the words that describe it."""
    return tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))


def _phrases(text: str) -> list[list[str]]:
    """The words that mean something, in British spelling, between one punctuation mark and the next."""
    empty = set(_vocabulary()["_empty"].split())
    british = re.sub(r"(?<=[iy])z(?=e|ing|ation)", "s", text.casefold())
    return [
        [word for word in re.findall(r"[^\W\d_]{2,}", phrase) if word not in empty]
        for phrase in re.split(r"[,.;:?()]", british)
    ]


@cache
def _searchable(text: str) -> str:
    return _BREAK.join(" ".join(phrase) for phrase in _phrases(text))


def _index(among: Sequence[Findable]) -> sqlite3.Connection:
    index = sqlite3.connect(":memory:")
    index.execute(
        "create virtual table skills using fts5(name, description, keywords, guide, tokenize=porter)"
    )
    index.execute("create virtual table lab_words using fts5(words, tokenize=porter)")
    index.execute("insert into lab_words values (?)", [_searchable(_vocabulary()["_lab"])])
    for each in among:
        asked_as = _vocabulary().get(each.name, "") if each.built_in else ""
        guide = re.sub(r"`[^`]*`", ",", each.guide.partition("\n## How it fails")[0])
        texts = [each.description, f"{each.keywords},{asked_as}", guide]
        index.execute("insert into skills values (?, ?, ?, ?)", [each.name, *map(_searchable, texts)])
    return index


def _in_field(terms: list[str], index: sqlite3.Connection, own: set[str]) -> bool:
    """A plain word such as "best" says less than a lab word, a phrase, or a word of an `own` skill."""

    def matches(table: str, query: str) -> list[str]:
        return [row[0] for row in index.execute(f"select * from {table}(?)", [query])]

    balance = 0.0
    for term in terms:
        is_pair = " " in term
        offering = matches("skills", f'-guide: "{term}"')
        is_lab_word = not is_pair and matches("lab_words", f'"{term}"')
        if is_lab_word or any(is_pair or name in own for name in offering):
            balance += _TELLING
        elif offering:
            balance += _PLAIN
        elif not is_pair and not matches("skills", f'"{term}"'):
            balance -= 1
    return balance > 0
