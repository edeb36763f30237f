"""A campaign's keys as a form, with what is wrong shown beside its field.

Only a field that is edited changes its key, so the rest of a file or a campaign passes through as it was.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple

from nicegui import ui

from labtrio.experiments.workspace import Workspace
from labtrio.schema.base import problems
from labtrio.schema.spec import Spec
from labtrio.web import parts
from labtrio.web.files import TABLES
from labtrio.web.parts import FIELDS

Keys = dict[str, Any]
Path = Callable[[], str]
"""Where something is among the keys, as errors name it. It changes with a name that is being typed."""

NAMED = {"factors": "factors", "responses": "responses", "controls": "bench.controls"}
"""The lists of a draft whose rows have names, and where each is among the keys."""
_NAME = "name"


def to_draft(keys: Mapping[str, Any]) -> Keys:
    """In a draft, what has names is in lists, since names may be blank or alike while they are typed."""
    draft = deepcopy(dict(keys))
    for key, path in NAMED.items():
        named = _get(draft, path.split(".")) or {}
        _put(draft, path.split("."), None)
        draft[key] = [{_NAME: name, **each} for name, each in named.items()]
    return draft


def to_keys(draft: Keys) -> Keys:
    """Rows with nothing in them are left out."""
    keys = {key: each for key, each in deepcopy(draft).items() if each not in ([], {})}
    for key, path in NAMED.items():
        rows = filter(is_filled, keys.pop(key, ()))
        _put(keys, path.split("."), {row.pop(_NAME, ""): row for row in rows})
    return keys


def is_filled(row: Keys) -> bool:
    return any(value != [] for key, value in row.items() if key != "goal")


def number(text: str) -> int | float | str:
    """Text that is no number stays, for the campaign's own check to refuse."""
    for kind in (int, float):
        with suppress(ValueError):
            if abs(value := kind(text)) < float("inf"):
                return value
    return text


def _words(text: str) -> list[str]:
    """Semicolons part names that have commas in them."""
    return [word.strip() for word in text.split(";" if ";" in text else ",") if word.strip()]


def _levels(text: str) -> list[Any]:
    numbers = [number(word) for word in _words(text)]
    return _words(text) if any(isinstance(each, str) for each in numbers) else numbers


def _amounts(text: str) -> Keys:
    pairs = (word.partition("=") for word in _words(text))
    return {name.strip(): number(amount.strip()) for name, _, amount in pairs}


_READERS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "number": number,
    "level": number,
    "levels": _levels,
    "words": _words,
    "bounds": lambda text: [None if end.lstrip("+-") == "inf" else number(end) for end in _words(text)],
    "amounts": _amounts,
    "positions": lambda text: int(text) if text.isdecimal() else _words(text),
}


def spelt(value: Any) -> str:
    """As it would be typed. In a list, None is an open end."""
    if isinstance(value, dict):
        return spelt([f"{name} = {spelt(each)}" for name, each in value.items()])
    if not isinstance(value, list):
        return parts.in_full(int(value) if value is True else value)
    words = [spelt(each) or ("inf" if place else "-inf") for place, each in enumerate(value)]
    return ("; " if any("," in word for word in words) else ", ").join(words)


def _put(holder: Keys, keys: Sequence[str], value: Any) -> None:
    """An empty value takes its key away, and with it any table that is then empty."""
    first, *deeper = keys
    if deeper:
        inner = holder[first] if isinstance(holder.get(first), dict) else {}
        _put(inner, deeper, value)
        value = inner
    if value is False or value in (None, "", [], {}):
        holder.pop(first, None)
    else:
        holder[first] = value


def _get(holder: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder


class _Field(NamedTuple):
    key: str
    label: str
    element: ui.element


class _Slot(NamedTuple):
    """A row or a section, with the line under it for what is wrong there."""

    path: Path
    box: ui.element
    said: ui.label
    fields: list[_Field]


class Form:
    """`changed` is called after each edit. The sections are drawn by the functions of `sections`.

    In a campaign that has `begun`, the factors and responses keep their names.
    """

    def __init__(
        self, space: Workspace, draft: Keys, changed: Callable[[], Any], begun: bool = False
    ) -> None:
        self.space, self.draft, self._changed, self.begun = space, draft, changed, begun
        self.redrawn_on_new_names: list[Callable[[], None]] = []
        self.strict = begun  # whether to speak of what is only missing, as after a button is pressed
        self._first_rows = [row for key in ("factors", "responses") for row in draft[key]]
        self._slots: list[_Slot] = []

    @cached_property
    def tables(self) -> list[str]:
        return self.space.files(*TABLES)

    def is_fixed(self, row: Keys) -> bool:
        return self.begun and any(row is each for each in self._first_rows)

    def names(self, section: str = "factors", numeric: bool = False) -> list[str]:
        rows = [row for row in self.draft[section] if row.get(_NAME)]
        worded = [row for row in rows if any(isinstance(each, str) for each in row.get("levels") or ())]
        return list(dict.fromkeys(row[_NAME] for row in rows if not (numeric and row in worded)))

    def levels(self) -> dict[str, list[Any]]:
        return {row.get(_NAME, ""): row["levels"] for row in self.draft["factors"] if row.get("levels")}

    def names_changed(self) -> None:
        for redraw in list(self.redrawn_on_new_names):
            redraw()
        self.check()

    @contextmanager
    def group(self, path: Path) -> Iterator[None]:
        """Fields whose errors are shown together under them."""
        with parts.stack().classes("group") as box:
            self._slots.append(_Slot(path, box, ui.label().classes("problem").props("role=alert"), []))
            yield

    def fields(self, holder: Keys, section: str, *keys: str) -> None:
        for key in keys:
            self.field(holder, section, key)

    def field(self, holder: Keys, section: str, key: str, **changes: Any) -> Any:
        return self.nested(holder, key.split("."), **FIELDS[section][key] | changes)

    def nested(self, holder: Keys, keys: Sequence[str], label: str, hint: str = "", **how: Any) -> Any:
        """The field for `holder[keys[0]][keys[1]]...`. `how` is as in fields.toml."""

        def put(value: Any) -> Any:
            _put(holder, keys, value)
            return self.changed()

        value = _get(holder, keys)
        made: Any
        if "ticked" in how:
            with parts.line().classes("tight"):
                made = ui.checkbox(label, value=bool(value) and value != "linear").props("dense")
                made.on_value_change(lambda event: put(event.value and how["ticked"]))
                parts.hint(hint)
        elif "options" in how:
            several = how.get("several", False)
            value = how.get("default", [] if several else None) if value is None else value
            made = parts.choice(
                label, how["options"], value, lambda event: put(event.value), hint, multiple=several
            )
        else:
            read = _READERS[how.get("read", "text")]
            made = parts.text_field(label, spelt(value), lambda event: put(read(event.value.strip())), hint)
            made.props["placeholder"] = how.get("example", "")
            if read is number:
                made.classes("short")
        around = set(made.ancestors())
        group = next(slot for slot in reversed(self._slots) if slot.box in around)
        group.fields.append(_Field(".".join(keys), label, made))
        return made.classes(how.get("width"))

    def changed(self) -> Any:
        self.check()
        return self._changed()

    def check(self) -> bool:
        """Show what is wrong, in the command line's words. True if nothing is."""
        self._slots = [slot for slot in self._slots if not slot.said.is_deleted]
        found = self._twins() or problems(Spec, to_keys(self.draft))
        said: dict[int, list[str]] = {slot.said.id: [] for slot in self._slots}
        for message in found:
            if self.strict or not _ONLY_MISSING.search(message):
                slot = max(self._slots, key=lambda each: _fit(each.path(), message))
                said[slot.said.id].append(re.sub(rf"^{re.escape(slot.path())}(\.|: )", "", message))
        for slot in self._slots:
            _show(slot, said[slot.said.id])
        return not found

    def _twins(self) -> list[str]:
        """A file cannot have two tables of one name, and here one would silently replace the other."""
        names = [
            (NAMED[key], row.get(_NAME, "")) for key in NAMED for row in self.draft[key] if is_filled(row)
        ]
        twins = dict.fromkeys(each for each in names if names.count(each) > 1)
        return [f"{key}.{name}: name is used twice; choose another" for key, name in twins]


_ONLY_MISSING = re.compile(
    r"is missing and is required|: give (low|min)|needs at least \d+ item|this is blank"
)


def _fit(path: str, message: str) -> int:
    """How closely a place in the form fits the key that a message starts with."""
    return len(path) if not path or re.match(rf"{re.escape(path)}([.: ]|$)", message) else -1


def _show(slot: _Slot, messages: list[str]) -> None:
    """A field is marked if a message starts with its key, which then gives way to its label."""
    slot.fields[:] = [each for each in slot.fields if not each.element.is_deleted]
    for key, label, element in slot.fields:
        about = [_fit(key, each) > 0 for each in messages]
        element.props.set_bool("error", any(about))
        messages = [
            label + each.removeprefix(key) if it else each for each, it in zip(messages, about, strict=True)
        ]
    slot.said.text = "\n".join(messages)
