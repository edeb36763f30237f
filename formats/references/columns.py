"""What each database calls the fields of a record."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def field_key(name: str) -> str:
    """A field's name without case, spaces or punctuation, which differ between a database's own formats."""
    return re.sub(r"[\W_]+", "", name.casefold())


# The first name that a record fills is taken. Tags of RIS, PubMed and Web of Science are among them.
_NAMES = {
    "title": "title, ti, t1, article title, document title, item title, display_name, btitle, bti, ct",
    "abstract": "abstract, ab, n2, abstract note, abstract text, abstract_inverted_index, original abstract, "
    "summary",
    "authors": "authors, author, fau, au, a1, author full names, author names, author/s, contributors, "
    "authorships.author.display_name, cn",
    "year": "year, py, dp, y1, publication year, pubyear, year_published, issued, published, pubdate, "
    "publication date, date of publication, date published, cover date, date, da",
    "journal": "journal, journal title, jt, jf, t2, jo, ja, ta, container-title, source title, "
    "publication title, primary_location.source.display_name, journal/book, booktitle, so",
    "volume": "volume, vl, vi, journal volume, biblio.volume",
    "first_page": "first page, start page, page start, biblio.first_page, bp, sp, pg, pages, "
    "page, pagination",
    "doi": "doi, do, di, item doi, ids.doi, lid, aid, doi link, url, ur, l3, l2, full text link",
    "malformed_doi": "malformed_doi, doi, do, di, item doi",
    "pmid": "pmid, pm, pubmed id, medline pmid, ids.pmid",
    "keywords": "keywords, keyword, kw, mh, ot, de, author keywords, mesh terms, subjects, "
    "keywords.display_name, emtree drug index terms, emtree medical index terms, "
    "emtree drug index terms (major focus), emtree medical index terms (major focus)",
    "types": "types, pt, dt, m3, document type, publication type, content type, doctypes",
    "retracted": "is_retracted, retracted",
    "notices": "notices",
    "source": "source of record",
}
KEYS = {field: [field_key(name) for name in names.split(",")] for field, names in _NAMES.items()}

USES: dict[str, list[tuple[int, str, str]]] = {}
"""For each key, the fields that it can fill: its rank among the field's names, the field, and the key."""
for _field, _keys in KEYS.items():
    for _rank, _key in enumerate(_keys):
        USES.setdefault(_key, []).append((_rank, _field, _key))

SOURCE_IS_JOURNAL = {"plink", "longdbname", "accessionnumber", "embaselink", "embaseaccessionid", "workid"}
"""Columns of EBSCO, Embase and OpenAlex, whose "source" is the journal. Others put the database there."""
