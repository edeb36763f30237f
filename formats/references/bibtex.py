"""BibTeX entries, and the LaTeX in their fields."""

import logging
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from labtrio.formats.references.columns import field_key
from labtrio.formats.references.paper import Fields
from labtrio.schema.errors import LabtrioError, missing_extra

_IDENTIFIERS = ("doi", "url")  # in these, a dash, a dollar or a tilde is itself
_PIECE = re.compile(
    r"""(?P<degree> \^\{?\\circ\b\}? )
      | (?P<accent> \\(?:['"`^~=.]|[cvuHkr](?=[ {])) \s* (?:\{\\?\w\}|\\?\w) )
      | \\(?P<command>[A-Za-z]+) (?P<argument>(?=\{[^}]))?
      | \\(?P<escaped>[%&_\#${}<>\ ])
      | [{}]""",
    re.VERBOSE,
)
# Between two dollar signs: one short word, or a few with a sign among them. Anything else is two prices.
_MATHS = re.compile(r"(?<!\\)\$([^$\s]{1,20}|[^$]{0,20}[\\<>=^][^$]{0,20}(?<!\s))(?<!\\)\$(?!\d+\$)")
# Signs that pylatexenc drops or changes.
_SIGNS = {"textless": "<", "textgreater": ">", "lt": "<", "gt": ">", "textbar": "|", "textunderscore": "_"}
_SWITCHES = re.compile(r"it|bf|em|rm|sc|sl|sf|tt|\w+shape|\w+series|relax|protect")


def bibtex_records(text: str) -> Iterator[tuple[str, Fields]]:
    with missing_extra("literature"):
        from bibtexparser.entrypoint import parse_string
        from bibtexparser.model import (
            DuplicateBlockKeyBlock,
            DuplicateFieldKeyBlock,
            Entry,
            ParsingFailedBlock,
        )

    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)  # a failure gets one line, below
    library = parse_string(text)
    strings = {each.key: each.value for each in library.strings}
    for block in library.blocks:
        line, entry = (block.start_line or 0) + 1, block
        # Joined exports repeat keys, and some databases repeat the keywords field.
        while isinstance(entry, DuplicateBlockKeyBlock | DuplicateFieldKeyBlock) and entry.ignore_error_block:
            entry = entry.ignore_error_block
        if isinstance(entry, ParsingFailedBlock):
            raise LabtrioError(f"the entry at line {line} is not valid BibTeX; check its braces and commas")
        if isinstance(entry, Entry):
            fields: dict[str, list[str]] = {}
            for field in entry.fields:
                value = str(strings.get(field.value, field.value)).strip('"')
                key = field_key(field.key)
                fields.setdefault(key, []).extend(_cells(key, value))
            yield f"line {line}", fields


def _cells(key: str, value: str) -> list[str]:
    if key in _IDENTIFIERS:
        value = re.sub(r"(\\[A-Za-z]+) ", r"\1{}", value)  # the space only ends the command
        return [re.sub(r"\$([<>])\$", r"\1", _from_latex(value))]
    value = value.replace("---", "—").replace("--", "–")
    value = _MATHS.sub(r"{\1}", value)
    parts = re.split(r"\s+and\s+", value) if key == "author" else [value]
    return list(map(_from_latex, parts))


def _from_latex(text: str) -> str:
    """Commands are converted one by one: exports leave % and $ bare, which LaTeX would cut the text at."""
    return _PIECE.sub(_converted, text)


def _converted(piece: re.Match[str]) -> str:
    if piece["degree"]:
        return "°"
    if piece["accent"]:
        return _symbol(piece["accent"])
    if not (name := piece["command"]):
        return piece["escaped"] or ""
    if sign := _SIGNS.get(name) or _symbol(piece[0]):
        return sign
    only_formats = piece["argument"] is not None or _SWITCHES.fullmatch(name)
    return "" if only_formats else piece[0]  # an unknown sign stays in sight


@lru_cache(maxsize=4096)
def _symbol(command: str) -> str:
    text = str(_latex().latex_to_text(command + "{}"))
    return "" if "%s" in text or text in ("<>", "√()") else text  # a template that wanted its arguments


@cache
def _latex() -> Any:
    with missing_extra("literature"):
        from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()
