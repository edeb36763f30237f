"""Papers from search exports: RIS, BibTeX, PubMed (text or XML), Web of Science text, JSON and tables."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from labtrio.formats.reading import WORKBOOK_MARKS
from labtrio.formats.reading.json_table import json_values
from labtrio.formats.references import tabular
from labtrio.formats.references.bibtex import bibtex_records
from labtrio.formats.references.paper import Fields, Paper
from labtrio.formats.references.structured import json_records, record_fields, xml_records
from labtrio.formats.references.tagged import opening_tag, tagged_records
from labtrio.formats.text import decoded
from labtrio.schema.errors import LabtrioError, MissingExtra

MAX_BYTES, MAX_PAPERS = 200_000_000, 100_000


def read_references(path: str | os.PathLike[str], encoding: str | None = None) -> list[Paper]:
    """Every record in an export, whose format is told from its content."""
    file = Path(path)
    try:
        if not file.is_file():
            raise LabtrioError("there is no such file")
        if file.stat().st_size > MAX_BYTES:
            raise LabtrioError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        papers = []
        for place, fields in _records(file, encoding):
            papers.append(Paper.of(fields, f"{file.name}, {place}"))
            _check_count(len(papers))
        if papers and not any(paper.title or paper.doi for paper in papers):
            raise LabtrioError(tabular.NO_TITLES)
        return papers
    except MissingExtra:
        raise
    except (LabtrioError, OSError, csv.Error) as error:
        reason = getattr(error, "strerror", None) or str(error).removeprefix(f"{file}: ")
        raise LabtrioError(f"{file}: {reason}") from None


def _records(file: Path, encoding: str | None) -> Iterator[tuple[str, Fields]]:
    data = file.read_bytes()
    if data.startswith(WORKBOOK_MARKS):
        return tabular.table_records(data, "", encoding)
    text = unicodedata.normalize("NFC", decoded(data, encoding))
    text = re.sub(r"(?m)^```\w*$", "", text)  # pasted from a chat
    if not (start := text[:20_000].lstrip()):
        raise LabtrioError("it is empty, as a failed export would be")
    if re.match(r'\[\s*[{\]]|\{\s*"', start):
        return json_records(_json(text))
    if start.startswith(("<?xml", "<!DOCTYPE Pubmed", "<Pubmed")):
        return xml_records(text)
    if tabular.WEB_OF_SCIENCE.match(start):
        return tabular.web_of_science_records(text)
    if tabular.EMBASE_BY_FIELD.search(start):
        return tabular.embase_records(text)
    if opening := opening_tag(text):
        return tagged_records(text, opening)
    if re.search(r"^\s*@\w+\s*[{(]", start, re.MULTILINE):
        return bibtex_records(text)
    return tabular.table_records(data, file.suffix.lower(), encoding)


def _json(text: str) -> Any:
    try:
        return json_values(text)
    except (ValueError, RecursionError) as error:
        raise LabtrioError(f"it is not valid JSON: {error}") from None


def _check_count(count: int) -> None:
    if count > MAX_PAPERS:
        raise LabtrioError(f"there are over {MAX_PAPERS:,} records, which is the limit; split the search")


def as_papers(value: Any) -> list[Paper]:
    """Papers from an export's path, from records, or from a list that mixes the two."""
    papers: list[Paper] = []
    for number, each in enumerate(value if isinstance(value, list | tuple) else [value], start=1):
        if isinstance(each, str | os.PathLike):
            papers += read_references(each)
        elif isinstance(each, Mapping):
            papers.append(Paper.of(record_fields(each), f"record {number}"))
        elif isinstance(each, Paper):
            papers.append(each)
        else:
            raise LabtrioError(
                f"paper {number} should be a file's path or a record, not {type(each).__name__}"
            )
        _check_count(len(papers))
    return papers


_PATH = {
    "type": "string",
    "format": "path",
    "description": "The path of a RIS, BibTeX, PubMed, JSON or CSV export.",
}
_EITHER = {"anyOf": [_PATH, {"type": "array", "items": {"anyOf": [_PATH, {"type": "object"}]}}]}

Papers = Annotated[list[Paper], BeforeValidator(as_papers), WithJsonSchema(_EITHER, "validation")]
