"""A campaign's keys as a form, with what is wrong shown beside its field.

Only a field that is edited changes its key, so the rest of a file or a campaign passes through as it was.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from nicegui import ui

from labtrio.schema.base import problems
from labtrio.schema.spec import Spec
from labtrio.web import parts

Keys = dict[str, Any]
Path = Callable[[], str]
"""Where something is among the keys, as errors name it. It changes with a name that is being typed."""

NAMED = ("factors", "responses")
_NAME = "name"


def to_draft(keys: Mapping[str, Any]) -> Keys:
    """In a draft, factors and responses are lists, since names may be blank or alike while they are typed."""
    return {**keys} | {
        key: [{_NAME: name, **each} for name, each in keys.get(key, {}).items()] for key in NAMED
    }


def to_keys(draft: Mapping[str, Any]) -> Keys:
    """Rows with nothing in them are left out."""
    keys = {key: each for key, each in draft.items() if each not in ([], {})}
    for key in NAMED:
        rows = (dict(row) for row in draft[key] if is_filled(row))
        keys[key] = {row.pop(_NAME, ""): row for row in rows}
    return keys


def is_filled(row: Keys) -> bool:
    return any(value for key, value in row.items() if key != "goal")


def number(text: str) -> int | float | str:
    """Text that is no number stays, for the campaign's own check to refuse."""
    for kind in (int, float):
        with suppress(ValueError):
            if abs(value := kind(text)) < float("inf"):
                return value
    return text


def levels(text: str) -> list[Any]:
    """Semicolons part names that have commas in them."""
    words = [word.strip() for word in text.split(";" if ";" in text else ",") if word.strip()]
    numbers = [number(word) for word in words]
    return words if any(isinstance(each, str) for each in numbers) else numbers


def spelt(value: Any) -> str:
    if isinstance(value, list):
        words = list(map(spelt, value))
        return ("; " if any("," in word for word in words) else ", ").join(words)
    return "" if value is None else parts.in_full(value)


@dataclass
class _Slot:
    """A row or a section, with the line under it for what is wrong there."""

    path: Path
    label: ui.label
    fields: list[tuple[str, ui.element]]


class Form:
    """`changed` is called after each edit. The sections are drawn by the functions of `sections`."""

    def __init__(self, draft: Keys, changed: Callable[[], Any]) -> None:
        self.draft, self._changed = draft, changed
        self.redrawn_on_new_names: list[Callable[[], None]] = []
        self.strict = False  # whether to speak of what is only missing, as after a button is pressed
        self._slots: list[_Slot] = []
        self._fields: list[tuple[str, ui.element]] = []

    def names(self, section: str = "factors", numeric: bool = False) -> list[str]:
        rows = [row for row in self.draft[section] if row.get(_NAME)]
        worded = [row for row in rows if any(isinstance(each, str) for each in row.get("levels") or ())]
        return list(dict.fromkeys(row[_NAME] for row in rows if not (numeric and row in worded)))

    @contextmanager
    def group(self, path: Path) -> Iterator[None]:
        """Fields whose errors are shown together under them."""
        fields: list[tuple[str, ui.element]] = []
        self._fields = fields
        with parts.stack().classes("group"):
            yield
            self._slots.append(_Slot(path, ui.label().classes("problem").props("role=alert"), fields))

    def put(self, holder: Keys, key: str, value: Any) -> Any:
        if value in (None, "", []) or value is False:
            holder.pop(key, None)
        else:
            holder[key] = value
        return self.changed()

    def changed(self) -> Any:
        self.check()
        return self._changed()

    def text(
        self, holder: Keys, key: str, label: str, read: Callable[[str], Any] = str, explanation: str = ""
    ) -> ui.input:
        def change(event: Any) -> Any:
            typed = (event.value or "").strip()
            return self.put(holder, key, read(typed) if typed else None)

        field = parts.text_field(label, spelt(holder.get(key)), change, explanation)
        self._fields.append((key, field))
        return field

    def number(self, holder: Keys, key: str, label: str, explanation: str = "") -> ui.input:
        return self.text(holder, key, label, number, explanation).props("inputmode=decimal").classes("short")

    def choice(
        self, holder: Keys, key: str, label: str, options: Mapping[Any, str] | Sequence[Any], **more: Any
    ) -> ui.select:
        value = holder.get(key, more.pop("default", [] if more.get("multiple") else None))
        field = parts.choice(label, options, value, lambda event: self.put(holder, key, event.value), **more)
        self._fields.append((key, field))
        return field

    def tick(self, holder: Keys, key: str, label: str, explanation: str, ticked: Any = True) -> None:
        with parts.line().classes("tight"):
            box = ui.checkbox(label, value=holder.get(key) == ticked).props("dense")
            box.on_value_change(lambda event: self.put(holder, key, event.value and ticked))
            parts.hint(explanation)

    def check(self) -> bool:
        """Show what is wrong, in the command line's words. True if nothing is."""
        self._slots = [slot for slot in self._slots if not slot.label.is_deleted]
        found = self._twins() or problems(Spec, to_keys(self.draft))
        said: dict[int, list[str]] = {id(slot): [] for slot in self._slots}
        for message in found:
            if self.strict or not _ONLY_MISSING.search(message):
                slot = max(self._slots, key=lambda each: _fit(each.path(), message))
                said[id(slot)].append(message.removeprefix(slot.path()).lstrip(".: "))
        for slot in self._slots:
            slot.label.text = "\n".join(said[id(slot)])
            for key, field in slot.fields:
                is_wrong = any(re.match(rf"{re.escape(key)}\b", each) for each in said[id(slot)])
                field.props.set_bool("error", is_wrong)
        return not found

    def _twins(self) -> list[str]:
        """A file cannot have two tables of one name, and here one would silently replace the other."""
        names = [(key, row.get(_NAME, "")) for key in NAMED for row in self.draft[key] if is_filled(row)]
        twins = dict.fromkeys(each for each in names if names.count(each) > 1)
        return [f"{key}.{name}: name is used twice; choose another" for key, name in twins]


_ONLY_MISSING = re.compile(r"is missing and is required|: give (low|min)|should have at least|this is blank")


def _fit(path: str, message: str) -> int:
    """How closely a place in the form fits the key that a message starts with."""
    return len(path) if not path or re.match(rf"{re.escape(path)}([.: ]|$)", message) else -1
