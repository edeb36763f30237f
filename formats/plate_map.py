"""A plate as a picture: labelled wells in colours, or a value for each well."""

import colorsys
from collections.abc import Mapping
from html import escape
from typing import NamedTuple

from labtrio.formats.page import printable

Well = tuple[int, int]
"""The row and the column, each counted from 1."""
Colour = tuple[int, int, int]

WHITE, INK, GREY = "#ffffff", "#1f2933", "#9aa5b1"
_WIDTH, _MARGIN, _NOTE = 840, 28, 64  # pixels: of the wells, of their labels, and of a row's note
_GOLDEN_TURN = 0.381966  # of the colour wheel, so that each new hue is far from those before it
_BLUE: Colour = (0, 114, 178)
_RED: Colour = (213, 94, 0)
_DEEPEST = 0.75  # share of a full colour, beyond which dark text is hard to read


class Mark(NamedTuple):
    """`ringed` wells have a heavy outline, which shows in a black and white print."""

    text: str
    colour: str = WHITE
    ringed: bool = False


def tint(number: int) -> str:
    """A pale colour for each of many groups."""
    red, green, blue = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, 0.72 + 0.12 * (number % 2), 0.7)
    return f"#{round(255 * red):02x}{round(255 * green):02x}{round(255 * blue):02x}"


def shade(share: float) -> str:
    """From blue at -1 through white at 0 to red at +1."""
    depth = _DEEPEST * min(abs(share), 1)
    return "#" + "".join(f"{round(255 + depth * (end - 255)):02x}" for end in (_RED if share > 0 else _BLUE))


def plate_svg(
    shape: tuple[int, int],
    marks: Mapping[Well, Mark],
    row_notes: Mapping[int, str] = {},
    column_notes: Mapping[int, str] = {},
) -> str:
    """The notes stand at the end of their rows and under their columns."""
    rows, columns = shape
    pitch = _WIDTH / columns
    tall = pitch * (0.7 if columns <= 12 else 0.8)  # flatter than a real plate, to share a page with text
    width = _MARGIN + _WIDTH + (_NOTE if row_notes else 2)
    height = _MARGIN + rows * tall + (_MARGIN if column_notes else 2)

    def x(column: float) -> float:
        return _MARGIN + (column - 0.5) * pitch

    def y(row: float) -> float:
        return _MARGIN + (row - 0.5) * tall

    parts = [_text(x(column), _MARGIN / 2, str(column), pitch) for column in range(1, columns + 1)]
    parts += [_text(_MARGIN / 2, y(row), chr(ord("A") + row - 1), _MARGIN) for row in range(1, rows + 1)]
    parts += [_text(_MARGIN + _WIDTH + _NOTE / 2, y(row), note, _NOTE) for row, note in row_notes.items()]
    parts += [_text(x(at), height - _MARGIN / 2, note, pitch) for at, note in column_notes.items()]
    for row in range(1, rows + 1):
        for column in range(1, columns + 1):
            mark = marks.get((row, column), Mark(""))
            outline = f'stroke="{INK}" stroke-width="2.5"' if mark.ringed else f'stroke="{GREY}"'
            parts.append(
                f'<rect x="{x(column - 0.45):.1f}" y="{y(row - 0.44):.1f}" width="{0.9 * pitch:.1f}" '
                f'height="{0.88 * tall:.1f}" rx="{0.3 * tall:.1f}" fill="{mark.colour}" {outline}/>'
            )
            parts += [_text(x(column), y(row), mark.text, 0.84 * pitch)] if mark.text else []
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="sans-serif" text-anchor="middle" fill="{INK}">'
        f"{''.join(parts)}</svg>"
    )


def _text(x: float, y: float, text: str, room: float) -> str:
    """As large as fits, where a letter is about 0.62 of its height wide."""
    size = min(15.0, room / (0.62 * max(len(text), 2)))
    return (
        f'<text x="{x:.1f}" y="{y + 0.35 * size:.1f}" font-size="{size:.1f}">{escape(printable(text))}</text>'
    )
