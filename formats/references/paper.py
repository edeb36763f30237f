"""A paper's record, whichever database it came from."""

import html
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Self
from urllib.parse import unquote

from labtrio.formats.prose import words
from labtrio.formats.references.columns import USES
from labtrio.schema.base import Frozen

Fields = Mapping[str, Sequence[str]]
"""A record as read: each field's `field_key`, and its values."""

RETRACTED_TITLE = re.compile(r"^\W*(retracted|withdrawn)( article)?\s*[:\]]", re.IGNORECASE)

_NOTICE_TAGS = {"rin": "Retraction in", "ein": "Erratum in", "eci": "Expression of concern in"}
_RETRACTIONS = ("Retraction in", "Withdrawal in", "Removal in")
_DOUBTS = {
    "Expression of concern in": "an expression of concern",
    "Partial retraction in": "a partial retraction",
}
_MARKUP = re.compile(r"</?(?:jats:[\w-]+|mml:\w+|i|b|em|strong|sub|sup|inf|scp|p|h4)(?: [^<>]*=[^<>]*)?>")
_YEAR = re.compile(r"(?<!\d)(1[5-9]|20)\d\d(?=\D|\d{4}\b|$)")

# What databases write in place of an abstract: a short text that says "none", or that there is no abstract.
_LONGEST_PLACEHOLDER = 200
_NOTHING = re.compile(r"(n ?a|nan|none|null|nil|unknown|missing|empty|abstract|summary|(not |un)\w+)?")
_AN_ABSTRACT = r"(abstracts?|summary|resumen|resumo|resume|zusammenfassung|riassunto)"
_NO_ABSTRACT = re.compile(
    rf"\b(no|without|lieu of|not (have|contain|include)|keine?|sin|sem|sans|pas de) (an? )?{_AN_ABSTRACT}\b"
    rf"|^(the |an )?{_AN_ABSTRACT} (\w+ ){{0,4}}?(not|no|non|nao|nicht|unavailable|missing|none|n a)"
    r"( (yet )?(avail|provid|dispon|verfug|suppl|found|includ|requir|applic|given)|$| for\b| from\b)"
    r"|^not? (\w+ )?available\b|^(暂无|无)摘要"
)


class Paper(Frozen):
    """`source` is where the record was read, such as `week2.ris, line 40`."""

    title: str = ""
    abstract: str = ""
    authors: tuple[str, ...] = ()
    year: int | None = None
    journal: str = ""
    volume: str = ""
    first_page: str = ""
    doi: str = ""
    malformed_doi: str = ""
    pmid: str = ""
    keywords: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    source: str = ""

    @classmethod
    def of(cls, fields: Fields, source: str) -> Self:
        record = _Record(fields)
        title, abstract = record.first("title"), " ".join(record.each("abstract"))
        doi = next(filter(None, map(doi_in, record.every("doi"))), "")
        year = _YEAR.search(" ".join(record.every("year")))
        types = _listed(record.every("types"))
        if record.first("retracted").lower() in ("true", "yes", "1"):
            types += ("Retracted Publication",)
        notices = [
            f"{word}: {plain(cell)}" for tag, word in _NOTICE_TAGS.items() for cell in fields.get(tag, ())
        ]
        return cls(
            title=title,
            abstract="" if _is_placeholder(abstract, title) else abstract,
            authors=_listed(record.each("authors")),
            year=int(year[0]) if year else None,
            journal=record.first("journal"),
            volume=record.number("volume"),
            first_page=record.number("first_page"),
            doi=doi,
            malformed_doi="" if doi else " ".join(record.each("malformed_doi")),
            pmid=record.number("pmid"),
            keywords=_listed(record.every("keywords")),
            types=types,
            notices=(*record.each("notices"), *notices),
            source=record.first("source") or source,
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
        authors = f"{self.authors[0]} et al" if len(self.authors) > 1 else "".join(self.authors)
        parts = [authors, self.title, self.journal, str(self.year or ""), self.doi and f"doi:{self.doi}"]
        return ". ".join(part.rstrip(".") for part in parts if part)

    @property
    def retracted(self) -> bool:
        return (
            any(words(each) == ["retracted", "publication"] for each in self.types)
            or any(each.startswith(_RETRACTIONS) for each in self.notices)
            or bool(RETRACTED_TITLE.match(self.title))
        )

    @property
    def warning(self) -> str:
        """Why its results should not be taken on trust, as a clause, or else nothing."""
        if self.retracted:
            return "it has been retracted"
        doubts = [name for start, name in _DOUBTS.items() if any(n.startswith(start) for n in self.notices)]
        return f"it has {' and '.join(doubts)}" if doubts else ""


class _Record:
    """A record's cells by the field that they fill, in the order of the field's names."""

    def __init__(self, fields: Fields) -> None:
        self._found: dict[str, list[Sequence[str]]] = defaultdict(list)
        uses = [use for name in fields for use in USES.get(name, ())]
        for _, field, key in sorted(uses):
            if any(fields[key]):
                self._found[field].append(fields[key])

    def each(self, field: str) -> list[str]:
        """The cells under the first name that has any."""
        return [plain(cell) for cells in self._found[field][:1] for cell in cells if cell]

    def every(self, field: str) -> list[str]:
        return [cell for cells in self._found[field] for cell in cells]

    def first(self, field: str) -> str:
        return next(iter(self.each(field)), "")

    def number(self, field: str) -> str:
        """The first digits in it, so that e101, 101-109 and a link that ends in 101 all agree."""
        found = re.search(r"[1-9]\d*", self.first(field))
        return found[0] if found else ""


def _listed(cells: list[str]) -> tuple[str, ...]:
    return tuple(part.strip() for cell in cells for part in re.split("[;|]", cell) if part.strip())


def _is_placeholder(abstract: str, title: str) -> bool:
    body = re.split(r"©|\(c\) \d|\bCopyright\b", abstract[: 2 * _LONGEST_PLACEHOLDER])[0]
    if len(body) > _LONGEST_PLACEHOLDER:
        return False
    text = " ".join(words(body))
    return bool(_NOTHING.fullmatch(text) or _NO_ABSTRACT.search(text)) or text == " ".join(words(title))


def _without_entities(text: str) -> str:
    """Only those that end in a semicolon, since HTML would also read `&not` in `R&notes`."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)


def plain(text: str) -> str:
    """Without the tags and entities that databases leave in titles and abstracts."""
    if "<" in text:
        text = _MARKUP.sub(lambda tag: " " if re.search(r"\b(p|h4|title|sec)\b", tag[0]) else "", text)
    return " ".join(_without_entities(text).split())


def doi_in(text: str) -> str:
    """The DOI in a field or a link, in lower case, as DOIs ignore case."""
    text = unquote(text) if "://" in text else text
    found = re.search(r"\b10\.\d{4,9}(\.\d+)*/\S+", _without_entities(text))
    return found[0].rstrip(".,;").lower() if found else ""
