"""Tables in Markdown and HTML."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from html.parser import HTMLParser

from labtrio.formats.reading.grid import Grid, check_size


def markdown_grids(text: str) -> list[Callable[[], Grid]]:
    from markdown_it import MarkdownIt

    check_size(text.count("\n"), 1)
    tables: list[_Table] = []
    inside = False
    for token in MarkdownIt("commonmark", {"html": False}).enable("table").parse(text):
        if token.type == "table_open":
            tables.append(_Table())
        elif token.type == "tr_open" and token.map:
            tables[-1].start_row(token.map[0] + 1)
        elif token.type == "inline" and inside:
            tables[-1].rows[-1].append("".join(child.content for child in token.children or ()))
        inside = token.type in ("th_open", "td_open")
    return [partial(Grid.of, table.rows, table.lines) for table in tables]


def html_grids(text: str) -> list[Callable[[], Grid]]:
    _check_tags(text)
    parser = _HtmlTables()
    parser.feed(text)
    parser.close()
    return [partial(Grid.of, table.rows, table.lines) for table in parser.tables if table.rows]


def _check_tags(text: str) -> None:
    """Counting the tags takes a small part of the time that parsing them would."""
    for table in text.lower().split("<table")[1:]:
        rows = table.count("<tr")
        cells = table.count("<td") + table.count("<th") - table.count("<thead")
        check_size(rows - 1, cells // max(rows, 1))


@dataclass
class _Table:
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    hanging: dict[int, tuple[int, str]] = field(default_factory=dict)  # by column: its last row and its text
    text: list[str] | None = None  # of the open cell
    span: tuple[int, int] = (1, 1)

    def start_row(self, line: int) -> None:
        self.end_cell()
        self.rows.append([])
        self.lines.append(line)
        self._continue_spans()

    def end_cell(self) -> None:
        if self.text is None:
            return
        row = self.rows[-1]
        text = " ".join("".join(self.text).split())
        down, across = self.span
        for each in [text, *[""] * (across - 1)]:
            self.hanging[len(row)] = (len(self.rows) + down - 1, each)
            row.append(each)
        self.text = None
        self._continue_spans()

    def _continue_spans(self) -> None:
        row = self.rows[-1]
        while (above := self.hanging.get(len(row))) and above[0] >= len(self.rows):
            row.append(above[1])
        check_size(len(self.rows) - 1, len(row))


def _span(attrs: list[tuple[str, str | None]], name: str) -> int:
    """Only four digits are read, so that one cell cannot fill the memory."""
    digits = str(dict(attrs).get(name))[:4]
    return int(digits) if digits.isdecimal() else 1


class _HtmlTables(HTMLParser):
    """End tags are optional in HTML, so a cell also ends where the next begins."""

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[_Table] = []
        self._open: list[_Table] = []
        self._in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._in_code = tag in ("script", "style")
        if tag == "table":
            self.tables.append(_Table())
            self._open.append(self.tables[-1])
        elif self._open and tag in ("tr", "td", "th"):
            table = self._open[-1]
            table.end_cell()
            if tag == "tr" or not table.rows:
                table.start_row(self.getpos()[0])
            if tag != "tr":
                table.span = (_span(attrs, "rowspan"), _span(attrs, "colspan"))
                table.text = []
        elif tag in ("br", "p", "div", "li", "sup"):
            self.handle_data("^" if tag == "sup" else " ")  # 10<sup>3</sup> is not 103

    def handle_endtag(self, tag: str) -> None:
        self._in_code = False
        if self._open and tag in ("td", "th", "tr", "table"):
            self._open[-1].end_cell()
            if tag == "table":
                self._open.pop()

    def handle_data(self, data: str) -> None:
        if self._open and not self._in_code and (text := self._open[-1].text) is not None:
            text.append(data)

    def close(self) -> None:
        super().close()
        for table in self._open:
            table.end_cell()
