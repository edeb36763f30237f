"""A paper's record, whichever database it came from."""

import html
import re
from collections.abc import Mapping, Sequence
from typing import Self
from urllib.parse import unquote

from labtrio.formats.prose import words
from labtrio.schema.base import Frozen

Fields = Mapping[str, Sequence[str]]
"""A record as read: each field's name in lower case, and its values."""

_NAMES = {
    "title": "title|ti|t1|article title|articletitle|document title|btitle|bti|ct",
    "abstract": "abstract|ab|n2|abstract note|abstracttext|summary",
    "authors": "authors|author|fau|au|a1|author full names|cn",
    "year": "year|py|dp|y1|publication year|publication_year|pubyear|issued|published|pubdate|date|da",
    "journal": "journal|journaltitle|jt|jf|t2|jo|ja|ta|container-title|source title|publication title|"
    "journal/book|booktitle|so",
    "doi": "doi|do|di|lid|aid|url|ur",
    "malformed_doi": "malformed_doi|doi|do|di",
    "pmid": "pmid|pm|pubmed id",
    "keywords": "keywords|keyword|kw|mh|ot|de|author keywords",
    "types": "types|pt|dt|m3|document type|publication type",
    "notices": "notices",
    "source": "source of record",
}
_FIELDS = {field: names.split("|") for field, names in _NAMES.items()}
_NOTICES = {"rin": "Retraction in", "ein": "Erratum in", "eci": "Expression of concern in"}
_MARKUP = re.compile(r"</?(?:jats:[\w-]+|mml:\w+|i|b|em|strong|sub|sup|inf|scp|p|h4)(?: [^<>]*=[^<>]*)?>")


class Paper(Frozen):
    """`source` is where the record was read, such as `week2.ris, line 40`."""

    title: str = ""
    abstract: str = ""
    authors: tuple[str, ...] = ()
    year: int | None = None
    journal: str = ""
    doi: str = ""
    malformed_doi: str = ""
    pmid: str = ""
    keywords: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    source: str = ""

    @classmethod
    def of(cls, fields: Fields, source: str) -> Self:
        found = {
            field: [cells for name in names if any(cells := fields.get(name, ()))]
            for field, names in _FIELDS.items()
        }

        def each(field: str) -> list[str]:
            return [plain(cell) for cell in found[field][0] if cell] if found[field] else []

        def every(field: str) -> list[str]:
            return [cell for cells in found[field] for cell in cells]

        def listed(cells: list[str]) -> tuple[str, ...]:
            return tuple(part.strip() for cell in cells for part in cell.split(";") if part.strip())

        year = re.search(r"(?<!\d)(1[5-9]|20)\d\d(?=\D|\d{4}$|$)", " ".join(every("year")))
        notices = [f"{word}: {plain(cell)}" for tag, word in _NOTICES.items() for cell in fields.get(tag, ())]
        doi = next(filter(None, map(doi_in, every("doi"))), "")
        return cls(
            title=" ".join(each("title")[:1]),
            abstract=" ".join(each("abstract")),
            authors=listed(each("authors")),
            year=int(year[0]) if year else None,
            journal=" ".join(each("journal")[:1]),
            doi=doi,
            malformed_doi="" if doi else " ".join(each("malformed_doi")),
            pmid=" ".join(each("pmid")[:1]).removesuffix(".0"),
            keywords=listed(every("keywords")),
            types=listed(every("types")),
            notices=(*each("notices"), *notices),
            source=" ".join(each("source")) or source,
        )

    @property
    def surname(self) -> str:
        """The first author's, from `Lee, Ann`, `Lee AB` or `Ann Lee`."""
        parts = self.authors[0].split(",")[0].split() if self.authors else []
        while len(parts) > 1 and re.fullmatch(r"([A-Z][.-]*){1,3}|Jr\.?", parts[-1]):
            parts.pop()
        return parts[-1] if parts else ""

    @property
    def label(self) -> str:
        name = self.surname or self.title[:40] or self.doi or self.source
        return f"{name} {self.year or ''}".strip()

    @property
    def citation(self) -> str:
        authors = self.authors[0] + (" et al" if len(self.authors) > 1 else "") if self.authors else ""
        parts = [authors, self.title, self.journal, str(self.year or ""), self.doi and f"doi:{self.doi}"]
        return ". ".join(part.rstrip(".") for part in parts if part)

    @property
    def retracted(self) -> bool:
        return (
            any(words(each) == ["retracted", "publication"] for each in self.types)
            or any(each.startswith("Retraction in") for each in self.notices)
            or bool(re.match(r"\W*retracted( article)?\s*[:\]]", self.title, re.IGNORECASE))
        )


def plain(text: str) -> str:
    """Without the tags and entities that databases leave in titles and abstracts."""
    if "<" in text:
        text = _MARKUP.sub(lambda tag: " " if re.search(r"\b(p|h4|title|sec)\b", tag[0]) else "", text)
    return " ".join(html.unescape(text).split())


def doi_in(text: str) -> str:
    """The DOI in a field or a link, in lower case, as DOIs ignore case."""
    found = re.search(r"\b10\.\d{4,9}(\.\d+)*/\S+", unquote(text) if "://" in text else text)
    return found[0].rstrip(".,;").lower() if found else ""
