"""Which records are the same paper. A wrong merge loses a study, so doubt keeps records apart."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from labtrio.formats.prose import words
from labtrio.formats.references.paper import RETRACTED_TITLE, Paper
from labtrio.schema.errors import missing_extra

NEIGHBOURS = 4  # each record is compared with this many after it in each sort order
_SHORTEST_TELLING_TITLE = 25  # bytes; "Editorial" and "Reply" are shared by many papers
_LEAST_LIKENESS = 80  # percent, of two titles under one DOI
_MOST_RESPELT = 2  # words of a title
_FEWEST_WORDS_TO_RESPELL = 5  # in a shorter title, one letter can be the whole difference between two papers
_SHORTEST_TELLING_ABSTRACT = 100  # characters; a shorter one may be a stock phrase
_MOST_UNDER_ONE_DOI = 50  # earlier records that one is compared with, so that the work stays linear
_MINOR_WORDS = {"the", "of", "and", "in", "for", "on", "de", "la", "fur", "und"}
_ROMAN = re.compile(r"[ivxl]+")


class Match(NamedTuple):
    """`first` is the position of the earliest record of the same paper."""

    first: int
    why: str


class _Key(NamedTuple):
    author: str
    title: str
    year: int
    words: list[str]


def title_words(title: str) -> list[str]:
    return words(RETRACTED_TITLE.sub("", title))


def same_title(one: list[str], other: list[str]) -> bool:
    """Equal but for spacing, or for a letter in one or two long words. Part I is not Part II."""
    if "".join(one) == "".join(other):
        return bool(one)
    if len(one) != len(other) or len(one) < _FEWEST_WORDS_TO_RESPELL:
        return False
    differing = [pair for pair in zip(one, other, strict=True) if pair[0] != pair[1]]
    return len(differing) <= _MOST_RESPELT and all(_respelt(*pair) for pair in differing)


def _respelt(one: str, other: str) -> bool:
    """Whether two long words differ by one letter after the first, as tumour and tumor do."""
    with missing_extra("literature"):
        from rapidfuzz.distance import OSA

    long_words = (one + other).isalpha() and min(len(one), len(other)) > 4 and not _ROMAN.fullmatch(one)
    return long_words and one[0] == other[0] and OSA.distance(one, other) == 1


def match(papers: Sequence[Paper]) -> list[Match]:
    """For each record, the first one of the same paper and the evidence for that."""
    keys = [_key(paper) for paper in papers]
    parent, why = list(range(len(papers))), [""] * len(papers)
    groups = list(papers)  # all that is known of each, so that no bare record joins two that differ

    def first(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]  # union-find with path halving
            index = parent[index]
        return index

    for one, other, reason in (*_by_identifier(papers, keys), *_by_title(keys)):
        one, other = sorted((first(one), first(other)))
        if one == other or ("title" in reason and _published_apart(groups[one], groups[other])):
            continue
        parent[other], why[other] = one, reason
        groups[one] = merged([groups[one], groups[other]])
    return [Match(first(index), why[index]) for index in range(len(papers))]


def _published_apart(one: Paper, other: Paper) -> bool:
    """Whether their identifiers or their places in print show two papers, whatever the titles say."""
    fields = ("doi", "pmid", "volume", "first_page")
    known = [field for field in fields if getattr(one, field) and getattr(other, field)]
    if any(getattr(one, field) != getattr(other, field) for field in known):
        return True
    if "volume" in known and "first_page" in known:
        return False
    return not _same_journal(one.journal, other.journal)


def _same_journal(one: str, other: str) -> bool:
    """Allows for a missing name, a subtitle, abbreviated words and an acronym."""
    shorter, longer = sorted((_journal_words(one), _journal_words(other)), key=len)
    if not shorter or shorter == ["".join(word[0] for word in longer)]:
        return True
    if len(shorter) < min(len(longer), 3):  # Nature is not Nature Communications
        return False
    return all(_abbreviates(*sorted(pair, key=len)) for pair in zip(shorter, longer, strict=False))


def _journal_words(name: str) -> list[str]:
    return [word for word in words(re.split(r"[:(=]", name)[0]) if word not in _MINOR_WORDS]


def _abbreviates(short: str, full: str) -> bool:
    """Whether its letters all come in the full word, in order, as those of "natl" do."""
    letters = iter(full)
    return short[0] == full[0] and all(letter in letters for letter in short)


def merged(records: Sequence[Paper]) -> Paper:
    """The first record, with its gaps filled from the others."""
    if len(records) == 1:
        return records[0]
    fields: dict[str, Any] = {}
    for name, own in records[0]:
        values = [getattr(each, name) for each in records]
        if name in ("keywords", "types", "notices"):
            fields[name] = tuple(dict.fromkeys(chain(*values)))
        else:
            fields[name] = next(filter(None, values), own)
    fields["abstract"] = max((each.abstract for each in records), key=len)
    # A title may be all that says "retracted".
    fields["title"] = next((each.title for each in records if each.retracted), fields["title"])
    return records[0].but(**fields)


def _key(paper: Paper) -> _Key:
    title = title_words(paper.title)
    return _Key("".join(words(paper.surname)), "".join(title), paper.year or 0, title)


def _by_identifier(papers: Sequence[Paper], keys: Sequence[_Key]) -> Iterator[tuple[int, int, str]]:
    seen: dict[tuple[str, str], list[int]] = {}
    for index, paper in enumerate(papers):
        whole = keys[index].title + paper.abstract if len(paper.abstract) > _SHORTEST_TELLING_ABSTRACT else ""
        for kind, value in (("DOI", paper.doi), ("PMID", paper.pmid), ("title and abstract", whole)):
            if not value:
                continue
            earlier = seen.setdefault((kind, value), [])
            # The abstracts of a whole conference can share one DOI.
            recent = earlier[-_MOST_UNDER_ONE_DOI:]
            alike = (each for each in recent if kind != "DOI" or not _unlike(keys[each], keys[index]))
            if (found := next(alike, None)) is None:
                earlier.append(index)
            else:
                yield found, index, f"same {kind}"


def _unlike(one: _Key, other: _Key) -> bool:
    if not one.title or not other.title or (one.author and one.author == other.author):
        return False
    if one.title == other.title:
        return False
    with missing_extra("literature"):
        from rapidfuzz.fuzz import token_set_ratio

    return token_set_ratio(" ".join(one.words), " ".join(other.words)) < _LEAST_LIKENESS


def _by_title(keys: Sequence[_Key]) -> Iterator[tuple[int, int, str]]:
    """A typo moves a title in one sort order at most, so each order catches what the others miss."""
    titled = [index for index, key in enumerate(keys) if key.title]
    for order in (
        sorted(titled, key=lambda index: (keys[index].title, keys[index].year)),
        sorted(titled, key=lambda index: keys[index][:3]),
        sorted(titled, key=lambda index: (keys[index].author, keys[index].title[::-1], keys[index].year)),
    ):
        for step in range(1, NEIGHBOURS + 1):
            for one, other in zip(order, order[step:], strict=False):
                if reason := _same_paper(keys[one], keys[other]):
                    yield one, other, reason


def _same_paper(one: _Key, other: _Key) -> str:
    """The evidence that two records are one paper, or nothing."""
    if _cannot_be_one(one, other):
        return ""
    same_author = bool(one.author) and one.author == other.author
    if one.title != other.title:
        respelt = same_author and same_title(one.words, other.words)
        return "same first author, and title but for spelling" if respelt else ""
    if len(one.title.encode()) < _SHORTEST_TELLING_TITLE:
        return "same title, first author and year" if same_author and one.year == other.year else ""
    return "same title and first author" if same_author else "same title"


def _cannot_be_one(one: _Key, other: _Key) -> bool:
    if one.author and other.author and one.author != other.author:
        return True
    if one.year and other.year and abs(one.year - other.year) > 1:  # online in one year, in print the next
        return True
    return abs(len(one.title) - len(other.title)) > _MOST_RESPELT
