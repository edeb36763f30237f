"""RIS, PubMed and Web of Science text exports, which all give a field a line and a tag."""

import re
from collections.abc import Iterator

from labtrio.formats.references.paper import Fields
from labtrio.schema.errors import LabtrioError

# For each format: the tag that opens a record, and the form of a tagged line.
_FORMATS = {
    "ty": (
        re.compile(r"^[ \t]*TY\s{1,3}[-–—]", re.MULTILINE),
        re.compile(r"[ \t]*([A-Z][A-Z0-9])\s{1,3}[-–—](?:\s|$)"),
    ),
    "pmid": (
        re.compile(r"^PMID\s?[-–—]", re.MULTILINE),
        re.compile(r"([A-Z]{4}|[A-Z]{2,4}\s{1,2})[-–—](?:\s|$)"),
    ),
    "pt": (re.compile(r"^PT\s[A-Z]\s*$", re.MULTILINE), re.compile(r"([A-Z][A-Z0-9])(?:\s|$)")),
}
_ONE_A_LINE = {"ty": ("kw", "au"), "pmid": (), "pt": ("au", "af")}


def opening_tag(text: str) -> str | None:
    """The tag that opens each record, if this is a tagged export."""
    return next((tag for tag, (opens, _) in _FORMATS.items() if opens.search(text, 0, 20_000)), None)


def tagged_records(text: str, opening: str) -> Iterator[tuple[str, Fields]]:
    """A record ends at `ER`, at the next record or at the end of the file, so that none is lost."""
    record: dict[str, list[str]] | None = None
    start, missing = 0, f"a {opening.upper()} line is missing"
    for number, tag, values in _tagged_lines(text, opening):
        if tag in (opening, "er"):
            if record is not None:
                yield f"line {start}", record
            record = {} if tag == opening else None
            start = number
        if record is None:
            if tag in ("ti", "t1", "ab"):
                raise LabtrioError(f"line {number} is outside any record; {missing}")
        elif tag == "ti" and tag in record and opening != "ty":
            raise LabtrioError(f"line {number} is a second title; {missing}")
        else:
            record.setdefault(tag, []).extend(values)
    if record is not None:
        yield f"line {start}", record


def _tagged_lines(text: str, opening: str) -> list[tuple[int, str, list[str]]]:
    """Each tag with its line's number and its values. A line without a tag goes on from the one before."""
    _, tagged = _FORMATS[opening]
    found: list[tuple[int, str, list[str]]] = []
    for number, line in enumerate(text.split("\n"), start=1):
        line = line.lstrip("\ufeff")  # files joined end to end keep each one's mark
        if start := tagged.match(line):
            found.append((number, start[1].strip().lower(), [line[start.end() :].strip()]))
        elif found and (more := line.strip()):
            _, tag, values = found[-1]
            if tag in _ONE_A_LINE[opening]:
                values.append(more)
            else:
                values[-1] += " " + more
    return found
