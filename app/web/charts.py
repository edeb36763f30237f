"""Charts that follow a slider. Their colours are those of the reports, and no meaning rests on them alone."""

from collections.abc import Sequence
from typing import Any

from nicegui import ui

BLUE, ORANGE, RED, GREY = "#0072b2", "#e69f00", "#d55e00", "#6b7280"
Options = dict[str, Any]
Points = Sequence[Any]
INNER_LABELS = {"showMinLabel": False, "showMaxLabel": False}  # for an axis whose ends are no round numbers


def chart(description: str, options: Options | None = None) -> ui.echart:
    made = ui.echart(options or {}, renderer="svg").classes("chart").props("role=img")
    made.props["aria-label"] = description
    return made


def redraw(made: ui.echart, options: Options) -> None:
    made.options.clear()
    made.options.update(options)


def axis(name: str, **more: Any) -> Options:
    lines = {"splitLine": {"lineStyle": {"color": "#eceff2"}}, "axisLine": {"onZero": False}}
    labels = {"name": name, "nameLocation": "middle", "nameGap": 28, "axisLabel": {"hideOverlap": True}}
    return {"type": "value", "scale": True} | lines | labels | more


def plot(x: Options, y: Options, series: Sequence[Options]) -> Options:
    named = list(dict.fromkeys(each["name"] for each in series if "name" in each))
    return {
        "animation": False,
        "textStyle": {"fontFamily": "Roboto, sans-serif"},
        "grid": {"left": 8, "right": 16, "top": 36 if named else 10, "bottom": 8 if x["name"] else 26},
        "legend": {"data": named, "top": 0, "right": 0, "selectedMode": False},
        "xAxis": x,
        "yAxis": y | {"nameGap": 36},
        "series": [each | {"silent": True} for each in series],
    }


def curve(points: Points, colour: str = BLUE, **more: Any) -> Options:
    return {"type": "line", "data": list(points), "color": colour, "showSymbol": False} | more


def dots(points: Points, colour: str = GREY, **more: Any) -> Options:
    return {"type": "scatter", "data": list(points), "color": colour, "symbolSize": 7} | more


def band(points: Points) -> list[Options]:
    """Shading between each point's low and high."""
    edge: Options = {"stack": "band", "stackStrategy": "all", "lineStyle": {"opacity": 0}}
    lows, widths = [[x, low] for x, low, _ in points], [[x, high - low] for x, low, high in points]
    return [curve(lows, **edge), curve(widths, areaStyle={"opacity": 0.16}, **edge)]


def whiskers(points: Points) -> list[Options]:
    """A bar from each point's low to its high."""
    bars = [end for x, low, high in points for end in ([x, low], [x, high], [x, None])]
    return [curve(bars, lineStyle={"width": 3, "opacity": 0.35})]


def rule(label: str = "", **where: Any) -> Options:
    """A dashed line across the chart, at an `xAxis` or a `yAxis` value."""
    words = {"show": bool(label), "formatter": label, "position": "insideEndBottom", "color": GREY}
    style = {"symbol": "none", "label": words, "lineStyle": {"color": GREY}}
    return curve([], markLine=style | {"data": [where]})
