"""Which records are the same paper. A wrong merge loses a study, so doubt keeps records apart."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import OSA
from rapidfuzz.fuzz import token_set_ratio

from labtrio.formats.prose import words
from labtrio.formats.references.paper import Paper

NEIGHBOURS = 4  # each record is compared with this many after it in each sort order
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
    return words(re.sub(r"^\W*retracted( article)?\s*[:\]]", "", title, flags=re.IGNORECASE))


def same_title(one: list[str], other: list[str]) -> bool:
    """Equal but for spacing, or for a letter in one or two long words. Part I is not Part II."""
    if "".join(one) == "".join(other) or len(one) != len(other) or len(one) < 5:
        return bool(one) and "".join(one) == "".join(other)
    differing = [(a, b) for a, b in zip(one, other, strict=True) if a != b]
    return len(differing) <= 2 and all(
        (a + b).isalpha() and min(len(a), len(b)) > 4 and a[0] == b[0] and OSA.distance(a, b) == 1
        and not _ROMAN.fullmatch(a)
        for a, b in differing
    )  # fmt: skip


def match(papers: Sequence[Paper]) -> list[Match]:
    """For each record, the first one of the same paper and the evidence for that."""
    keys = [_key(paper) for paper in papers]
    parent, why = list(range(len(papers))), [""] * len(papers)
    ids = [[paper.doi, paper.pmid] for paper in papers]  # of each group, so that no chain joins two DOIs

    def first(index: int) -> int:
        while parent[index] != index:
            parent[index] = index = parent[parent[index]]
        return index

    for one, other, reason in (*_by_identifier(papers, keys), *_by_title(keys)):
        one, other = sorted((first(one), first(other)))
        pairs = list(zip(ids[one], ids[other], strict=True))
        if one != other and not ("title" in reason and any(a and b and a != b for a, b in pairs)):
            parent[other], why[other], ids[one] = one, reason, [a or b for a, b in pairs]
    return [Match(first(index), why[index]) for index in range(len(papers))]


def merged(records: Sequence[Paper]) -> Paper:
    """The first record, with its gaps filled from the others."""
    if len(records) == 1:
        return records[0]
    filled = {
        name: next((v for each in records if (v := getattr(each, name))), old) for name, old in records[0]
    }
    for name in ("keywords", "types", "notices"):
        filled[name] = tuple(dict.fromkeys(value for each in records for value in getattr(each, name)))
    filled["title"] = next((each.title for each in records if each.retracted), filled["title"])
    return records[0].but(**filled | {"abstract": max((each.abstract for each in records), key=len)})


def _key(paper: Paper) -> _Key:
    title = title_words(paper.title)
    return _Key("".join(words(paper.surname)), "".join(title), paper.year or 0, title)


def _by_identifier(papers: Sequence[Paper], keys: Sequence[_Key]) -> Iterator[tuple[int, int, str]]:
    seen: dict[tuple[str, str], list[int]] = {}
    for index, paper in enumerate(papers):
        whole = keys[index].title + paper.abstract if len(paper.abstract) > 100 else ""
        for kind, value in (("DOI", paper.doi), ("PMID", paper.pmid), ("title and abstract", whole)):
            if not value:
                continue
            earlier = seen.setdefault((kind, value), [])
            # The abstracts of a whole conference can share one DOI.
            alike = (each for each in earlier[-50:] if kind != "DOI" or not _unlike(keys[each], keys[index]))
            if (found := next(alike, None)) is None:
                earlier.append(index)
            else:
                yield found, index, f"same {kind}"


def _unlike(one: _Key, other: _Key) -> bool:
    if not one.title or not other.title or (one.author and one.author == other.author):
        return False
    return token_set_ratio(" ".join(one.words), " ".join(other.words)) < 80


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
    same_author = bool(one.author) and one.author == other.author
    if (one.author and other.author and not same_author) or abs(len(one.title) - len(other.title)) > 2:
        return ""
    if one.year and other.year and abs(one.year - other.year) > 1:  # online in one year, in print the next
        return ""
    if one.title != other.title:
        return (
            "same first author, and title but for spelling"
            if same_author and same_title(one.words, other.words)
            else ""
        )
    if len(one.title.encode()) < 25:  # "Editorial", "Reply"
        return "same title, first author and year" if same_author and one.year == other.year else ""
    return "same title and first author" if same_author else "same title"
