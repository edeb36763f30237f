"""Users' text stays text in Markdown, and a table past the limits is refused before it is parsed."""

import json
import random

import pytest
from markdown_it import MarkdownIt

import labtrio
from labtrio.formats.page import Bullets, Grid, Heading, Page, Text
from labtrio.formats.reading import grid, json_table, markup

PIECES = ["~~", "s", " ", "    ", "- ", "+ ", "1. ", "2) ", "---", "=", "_", "__", "*", "`", "#", ">", "<b>"]
PIECES += ["[a](b)", "!", "|", "\\", "&amp;", "$", ":", "\n", "é"]


def test_any_text_comes_back_from_markdown_as_it_went_in():
    rng, parser = random.Random(1), MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for _ in range(1000):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 6)))
        if not text.strip():
            continue
        page = Page(text, [Heading(text), Text(text), Bullets([text]), Grid([text], [[text]])])
        lines = [token.children for token in parser.parse(page.markdown()) if token.type == "inline"]
        assert {child.type for line in lines for child in line} == {"text"}, text
        shown = ["".join(child.content for child in line).split() for line in lines]
        assert shown == [text.split()] * 6, text


LAYOUTS = {
    "records": lambda n: json.dumps([{"x": 'a\\",[{', "y": {"z": 1}}] * n),
    "under a key": lambda n: json.dumps({"data": [{"x": 1, "y": 2}] * n}),
    "columns": lambda n: json.dumps({"x": [1] * n, "y": [2] * n}),
    "rows": lambda n: json.dumps([["x", "y"]] + [[1, 2]] * n),
    "lines": lambda n: '{"x": 1, "y": 2}\n' * n,
    "html": lambda n: "<TABLE><thead><tr><th>x<th>y</thead>" + "<TR><td>1<td>2" * n,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_limit_on_rows_is_exact_and_comes_before_the_parser(layout, tmp_path, monkeypatch):
    for module in (grid, json_table):
        monkeypatch.setattr(module, "MAX_ROWS", 50)
    file = tmp_path / ("t.html" if layout == "html" else "t.json")
    file.write_text(LAYOUTS[layout](50))
    assert len(labtrio.read_table(file)) == 50
    monkeypatch.delattr(json_table, "json_values")
    monkeypatch.delattr(markup, "_HtmlTables")
    file.write_text(LAYOUTS[layout](51))
    with pytest.raises(labtrio.LabtrioError, match="51 rows, and the limit is 50"):
        labtrio.read_table(file)
