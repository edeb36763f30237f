"""The pieces that every screen is made of. Text given to them stays text."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast
from urllib.parse import urlencode

import pandas as pd
from nicegui import html, ui

from labtrio.formats.page import Block, Bullets, Code, Fold, Grid, Page, Picture, Text
from labtrio.formats.writing import table_bytes

Tone = Literal["answer", "blocker", "warning", "note"]
_ICONS = {"answer": "check_circle", "blocker": "error", "warning": "warning", "note": "info"}
_BUTTONS = {"main": "unelevated", "plain": "outline", "quiet": "flat"}
MOST_ROWS_SHOWN = 200
FIELDS = tomllib.loads(Path(__file__).with_name("fields.toml").read_text("utf-8"))
WORDS: dict[str, str] = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))


def address(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def title(text: str, lead: str = "") -> None:
    ui.page_title(f"{text} · labtrio")
    with ui.element().classes("title"):
        html.h1(text)
        if lead:
            html.p(lead)


def heading(text: str, lead: str = "") -> None:
    with ui.element().classes("card-head"):
        html.h2(text)
        if lead:
            html.p(lead)


@contextmanager
def card(text: str = "", lead: str = "") -> Iterator[ui.element]:
    with html.section().classes("card") as section:
        if text:
            heading(text, lead)
        yield section


def line() -> ui.element:
    """Things side by side, which wrap on a narrow screen."""
    return ui.element().classes("line")


def stack() -> ui.element:
    return ui.element().classes("stack")


def small(text: str) -> ui.label:
    return ui.label(text).classes("small")


def notice(text: str, tone: Tone = "note") -> ui.element:
    """Its icon tells the tone to those who cannot tell its colour. More can be put beside the text."""
    with ui.element().classes(f"notice {tone}") as box:
        ui.icon(_ICONS[tone])
        ui.label(text)
    return box


def answer(page: Page, tone: Tone | None = None) -> ui.element:
    """The sentence that a page opens with."""
    first = page.blocks[0]
    assert isinstance(first, Text)
    return notice(first.text, tone or cast("Tone", first.tone))


def failure(message: str) -> None:
    notice(message, "blocker").props("role=alert")


def empty(icon: str, text: str) -> ui.element:
    with ui.element().classes("empty") as box:
        ui.icon(icon)
        ui.label(text)
    return box


def badge(text: str, tone: str = "note") -> None:
    ui.label(text).classes(f"badge {tone}")


def button(
    text: str, action: Callable[[], Any] | None = None, icon: str | None = None, kind: str = "plain"
) -> ui.button:
    return ui.button(text, on_click=action, icon=icon).props(f"no-caps {_BUTTONS[kind]}")


def icon_button(icon: str, name: str, action: Callable[[], Any]) -> ui.button:
    made = ui.button(icon=icon, on_click=action, color="grey-8").props("flat round dense").tooltip(name)
    made.props["aria-label"] = name
    return made


def hint(text: str) -> None:
    """It opens on a click, a tap or Enter, since a tablet has no hovering."""
    with (
        ui.button(icon="help_outline", color="grey-7").props('flat round dense size=sm aria-label="Explain"'),
        ui.menu(),
        ui.element().classes("hint"),
    ):
        ui.label(text)


def styled(field: Any, explanation: str = "") -> Any:
    field.props("outlined dense stack-label hide-bottom-space no-error-icon")
    if explanation:
        with field.add_slot("append"):
            hint(explanation)
    return field


def text_field(label: str, value: str = "", change: Any = None, explanation: str = "") -> ui.input:
    field: ui.input = styled(ui.input(label, value=value, on_change=change), explanation)
    return field


def choice(
    label: str | None,
    options: Mapping[Any, str] | Sequence[Any],
    value: Any = None,
    change: Any = None,
    explanation: str = "",
    **more: Any,
) -> ui.select:
    """A value that is no longer among the options is still shown, so that it can be changed."""
    known = dict(options) if isinstance(options, Mapping) else {each: str(each) for each in options}
    chosen = value if isinstance(value, list) else [value]
    known |= {each: str(each) for each in chosen if each is not None and each not in known}
    made = ui.select(known, label=label, value=value, on_change=change, **more).props("options-dense")
    field: ui.select = styled(made, explanation)
    return field


def options(
    held: dict[str, Any], section: str, keys: Sequence[str], changed: Callable[[], Any] = dict
) -> None:
    """Fields of fields.toml, whose text goes into `held`. A skill's own input then judges it."""

    def change(key: str, event: Any) -> Any:
        held[key] = event.value.strip()
        if not held[key]:
            del held[key]
        return changed()

    for key in keys:
        field, given = FIELDS[section][key], (held.get(key, ""), partial(change, key))
        if "options" in field:
            choice(field["label"], field["options"], *given)
        else:
            text_field(field["label"], *given, field["hint"]).props("debounce=500")


def fold(text: str, is_open: bool = False) -> ui.element:
    """What is put in it shows when its line is clicked."""
    with html.details() as details:
        details.props.set_bool("open", is_open)
        html.summary(text)
        return stack().classes("folded")


def late_fold(text: str, draw: Callable[[], object], is_open: bool = False) -> None:
    """A fold that is filled only when it is opened, since many fields are slow to draw."""

    def fill() -> None:
        if not inside.default_slot.children:
            with inside:
                draw()

    inside = fold(text, is_open)
    next(inside.ancestors()).on("toggle", fill, [])
    if is_open:
        fill()


def blocks(content: Sequence[Block]) -> None:
    """As in a saved report, whose template escapes all text."""
    if content:
        ui.html(Page("", content).fragment(), sanitize=False).classes("blocks")


def meanings(content: Sequence[Block]) -> None:
    """What the statistician's words among these blocks mean."""
    text = " ".join(repr(each) for each in content if not isinstance(each, Picture | Code))
    used = [word for word in WORDS if re.search(rf"\b{word}(e?s)?\b", text, re.IGNORECASE * word.islower())]
    if used:
        blocks([Fold("What these words mean", [Bullets([f"{word}: {WORDS[word]}" for word in used])])])


def table(rows: pd.DataFrame) -> None:
    shown = rows.head(MOST_ROWS_SHOWN)
    with ui.element().classes("scrolls").props("tabindex=0"):
        blocks([Grid(list(shown.columns), [list(map(in_full, row)) for row in shown.to_numpy(dtype=object)])])
    if len(rows) > len(shown):
        blocks([Text(f"These are the first {len(shown)} of {len(rows):,} rows.", "small")])


def in_full(value: Any) -> str:
    """A cell with all its digits, where a report would round it."""
    if pd.isna(value) is True:
        return ""
    return f"{value:.12g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def table_downloads(rows: pd.DataFrame, stem: str, what: str, kind: str = "plain") -> None:
    def download(suffix: str) -> None:
        ui.download.content(table_bytes(rows, suffix), stem + suffix)

    button(f"Download {what}", lambda: download(".xlsx"), "download", kind)
    button("as CSV", lambda: download(".csv"), kind="quiet")


def page_download(page: Page, stem: str, what: str) -> None:
    button(f"Download {what}", lambda: ui.download.content(page.html(), f"{stem}.html"), "download")


def tabs(names: Mapping[str, str], current: str, change: Callable[[str], Any]) -> ui.tabs:
    made = ui.tabs()
    with made.props("no-caps align=left active-color=primary outside-arrows mobile-arrows").classes("tabs"):
        for key, name in names.items():
            ui.tab(key, name)
    made.value = current
    return made.on_value_change(lambda event: change(event.value))


def remember(path: str, **query: object) -> None:
    """Put what the screen shows into its address, so that a reload comes back to it."""
    ui.navigate.history.replace(address(path, **query))


@contextmanager
def dialog(name: str, lead: str = "") -> Iterator[ui.dialog]:
    """It belongs to the tab and not to the screen, so it stays while the screen behind it is redrawn."""
    with ui.context.client.content, ui.dialog(value=True).props("transition-duration=0") as made:
        made.props["aria-label"] = name
        made.on("hide", made.delete)
        with card(name, lead) as body:
            body.classes("dialog")
            yield made
