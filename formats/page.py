"""A report as a list of blocks, written as self-contained HTML, Markdown or terminal text.

Every string in a block is plain text, and each writer escapes it.
"""

import base64
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from labtrio.formats.saving import in_the_way, write_file
from labtrio.schema.errors import LabtrioError

_TEMPLATE = Path(__file__).with_name("page.html.jinja")


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[2, 3] = 2


@dataclass(frozen=True)
class Text:
    text: str
    tone: Literal["plain", "answer", "blocker", "warning", "note", "small"] = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def without_empty_columns(self) -> "Grid":
        used = [i for i in range(len(self.header)) if any(row[i] is not None for row in self.rows)]
        return Grid([self.header[i] for i in used], [[row[i] for i in used] for row in self.rows])


@dataclass(frozen=True)
class Picture:
    name: str  # the file's stem, where figures are saved beside a page
    svg: str
    caption: str

    @property
    def data_url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


@dataclass(frozen=True)
class Fold:
    """Blocks that open under a line. Only HTML can fold, so Markdown and the terminal give just the line."""

    text: str
    blocks: Sequence["Block"]


Block = Heading | Text | Bullets | Code | Grid | Picture | Fold


def cell(value: object) -> str:
    """A table cell as people read it: four significant digits, and nothing for a missing value."""
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return str(value)


def printable(text: str) -> str:
    """Text with its control characters blanked, so that none reaches a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


@dataclass(frozen=True)
class Page:
    """A form is for filling in at the bench, so it prints sideways and with ruled cells."""

    title: str
    blocks: Sequence[Block]
    is_form: bool = False

    def html(self) -> str:
        return str(_template().render(page=self))

    def fragment(self) -> str:
        """The blocks alone as HTML, to set into another page."""
        template = _template()
        return "".join(template.blocks["content"](template.new_context({"page": self})))

    def save(self, path: str | os.PathLike[str]) -> None:
        """It takes the place of an earlier page, and of nothing else."""
        target, html = Path(path), self.html().encode()
        if not is_page(target) and in_the_way({target: html}):
            raise LabtrioError(
                f"{target} exists and is no page of labtrio's; choose another name, or move it"
            )
        write_file(target, html)

    def markdown(self) -> str:
        """Pictures are linked as `figures/NAME.svg`."""
        return "\n\n".join([f"# {_escaped(self.title)}", *map(_markdown, self.blocks)]) + "\n"

    def show(self) -> None:
        """Print everything but the pictures."""
        from rich.console import Console

        console = Console(markup=False, emoji=False, highlight=False)
        if not console.is_terminal:
            console.width = 200  # a pipe has no width, and 80 would fold the numbers
        styles = {"answer": "bold", "blocker": "red", "warning": "yellow", "small": "dim"}
        for block in [Text(self.title, "answer"), *self.blocks]:
            match block:
                case Heading():
                    console.print("\n" + printable(block.text), style="bold", soft_wrap=True)
                case Text():
                    console.print(printable(block.text), style=styles.get(block.tone), soft_wrap=True)
                case Bullets():
                    for item in block.items:
                        console.print("- " + printable(item), soft_wrap=True)
                case Fold():
                    console.print(printable(block.text), soft_wrap=True)
                case Code():
                    console.print("\n".join(map(printable, block.text.split("\n"))), soft_wrap=True)
                case Grid():
                    console.print(_terminal_table(block))


@cache
def _template() -> Any:
    from jinja2 import Template

    template = Template(_TEMPLATE.read_text("utf-8"), autoescape=True, trim_blocks=True)
    template.globals.update(cell=cell, kind=lambda block: type(block).__name__)
    return template


def _terminal_table(grid: Grid) -> object:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name in grid.header:
        table.add_column(printable(name), overflow="fold")
    for row in grid.rows:
        table.add_row(*(printable(cell(value)) for value in row))
    return table


def is_page(path: Path) -> bool:
    """Whether `Page.save` wrote this file, going by all that comes before the title."""
    opening = _TEMPLATE.read_text("utf-8").partition("<title>")[0].encode()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(opening)) == opening


_MARKDOWN = re.compile(
    r"""[\\`*\[\]<>|\#&~$]          # marks wherever they stand; GitHub reads $ as mathematics
      | (?<![^\W_])_ | _(?![^\W_])  # an underscore, unless it is inside a word
      | :(?=//|[\w+-]+:) | (?<=www)\.  # GitHub's bare links, and its emoji
    """,
    re.VERBOSE,
)
_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+](?: |$)|-[- ]*$))")


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _paragraph(text: str) -> str:
    """At the start of a line, text could also open a list, a rule or indented code."""
    return _LIST_OR_RULE.sub(r"\1\\", _escaped(text).strip())


def _markdown(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {_escaped(block.text)}"
        case Text() | Fold():
            return _paragraph(block.text)
        case Bullets():
            return "\n".join(f"- {_paragraph(item)}" for item in block.items)
        case Code():
            return "\n".join(f"    {printable(line)}" for line in block.text.split("\n"))
        case Grid():
            rows = [block.header, ["---"] * len(block.header), *block.rows]
            return "\n".join("| " + " | ".join(_escaped(cell(value)) for value in row) + " |" for row in rows)
        case Picture():
            return (
                f"![{_escaped(block.name)}](figures/{quote(block.name)}.svg)\n\n{_paragraph(block.caption)}"
            )
