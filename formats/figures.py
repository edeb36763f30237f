"""One look for every figure, on screen or in a journal's column, in files that repeat byte for byte."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from labtrio.formats.page import Picture

BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#6b7280"

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREEN, RED, PURPLE, GREY]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType; publishers refuse Type 3
    "svg.fonttype": "none",  # the viewer's fonts draw the text, so any script shows
    "svg.hashsalt": "labtrio",
    "text.parse_math": False,  # a column's name stays text, dollar signs included
}
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
_PRINT = {"font.size": 7, "lines.linewidth": 1.1, "savefig.dpi": 300}
_TICKS_A_DECADE = {30: (1, 2, 5), 300: (1, 3)}  # up to this ratio of an axis's ends, for about five ticks
_PRINT_HEIGHT = 0.72  # of the height on screen, since the type is smaller
_CONTROLS = bytes(set(range(32)) - set(b"\n"))  # one of these in a name would make the SVG unreadable
_BLANKED = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))

Draw = Callable[[Figure], object]


def tick_log_axis(axis: Axis, low: float, high: float) -> None:
    """A few plainly written ticks, however narrow, wide or small the range."""
    if high < 5 * low:
        axis.set_major_locator(MaxNLocator(4))
    else:
        multiples = next((ticks for span, ticks in _TICKS_A_DECADE.items() if high < span * low), (1,))
        axis.set_major_locator(LogLocator(subs=multiples, numticks=5))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def _saved(
    draw: Draw, size: tuple[float, float], suffixes: list[str], style: dict[Any, Any]
) -> dict[str, bytes]:
    files = {}
    with matplotlib.rc_context(_STYLE | style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=size, layout="constrained")
        draw(figure)
        for suffix in suffixes:
            figure.savefig(content := io.BytesIO(), format=suffix, metadata=_UNDATED[suffix])
            figure.set_layout_engine("none")  # laid out once, which is most of the work
            files[suffix] = content.getvalue()
    return files | {"svg": files["svg"].translate(_BLANKED)}


def render(draw: Draw, width: float = 7.0, height: float = 3.0) -> str:
    """The SVG of whatever `draw` puts on a new figure of this size in inches."""
    return _saved(draw, (width, height), ["svg"], {})["svg"].decode()


class Medium:
    """Where a figure is shown; by default a screen, which gives it the room that it asks for."""

    def across(self, panels: int, least_mm: float = 40) -> int:
        """How many of these panels fit side by side."""
        return panels

    def picture(self, name: str, draw: Draw, width: float, height: float, caption: str) -> Picture:
        return Picture(name, render(draw, width, height), caption)


SCREEN = Medium()


class Column(Medium):
    """A journal's column. Figures are drawn at its width, not shrunk to it, so their type stays one size."""

    def __init__(self, millimetres: float) -> None:
        self.millimetres = millimetres
        self.files: dict[str, dict[str, bytes]] = {}  # by the picture's name, then by suffix

    def across(self, panels: int, least_mm: float = 40) -> int:
        return max(min(panels, int(self.millimetres // least_mm)), 1)

    def picture(self, name: str, draw: Draw, width: float, height: float, caption: str) -> Picture:
        self.files[name] = _saved(
            draw, (self.millimetres / 25.4, _PRINT_HEIGHT * height), list(_UNDATED), _PRINT
        )
        return Picture(name, self.files[name]["svg"].decode(), caption)
