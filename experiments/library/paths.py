"""Which inputs are paths, and keeping them inside a folder."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.rulebook import DOMAINS
from labtrio.schema.errors import LabtrioError

Change = Callable[[str], str]

_NAMES = re.compile(
    r"out|report|history|notebook|rules|candidates|related|descriptors|(\w+_)?(path|file|folder)s?"
)
_FORMATS = ("path", "file-path", "directory-path")


@cache
def _table_file() -> dict[str, Any]:
    """The part of a table's schema that stands for a file's name."""
    from pydantic import TypeAdapter

    from labtrio.formats.table import Table

    options = Shape.of(TypeAdapter(Table).json_schema()).options()
    return next(each.node for each in options if each.kind == "string")


def takes_table(shape: Shape) -> bool:
    return any(_table_file().items() <= each.node.items() for each in shape.options())


def map_paths(value: Any, shape: Shape, change: Change, name: str = "") -> Any:
    """A JSON value with `change` applied to each path in it, defaults included.

    `name` is that of the field which holds the value, since a field such as `out` is a path by its name.
    """
    if shape.node.get("format") in _FORMATS:  # declared for a whole list or union
        name = "path"
    if isinstance(value, str):
        return _in_text(value, shape, change, name)
    if not isinstance(value, list | dict) or takes_table(shape):
        return value  # a table's cells are data, whatever its columns are called
    if isinstance(value, list):
        return [map_paths(each, _inside(shape, index), change, name) for index, each in enumerate(value)]
    return _in_object(value, shape, change, name)


def _inside(shape: Shape, key: str | int) -> Shape:
    return shape.part(key) or shape.at({})


def _in_text(text: str, shape: Shape, change: Change, name: str) -> str:
    if not text or (name == "rules" and text in DOMAINS):
        return text
    if name == "lab":  # a built-in lab's name, or FILE.py:Class
        file, colon, member = text.rpartition(":")
        return change(file) + colon + member if file.endswith(".py") else text
    declared = any(each.node.get("format") in _FORMATS for each in shape.options())
    is_path = declared or _NAMES.fullmatch(name) or takes_table(shape)
    return change(text) if is_path else text


def _in_object(value: dict[str, Any], shape: Shape, change: Change, name: str) -> dict[str, Any]:
    fields: dict[str, Shape] = {}
    for option in shape.options():
        fields |= option.fields
    # The keys of a mapping are data, so its values go by the mapping's own name.
    unlisted = "" if fields else name
    changed = {}
    for key, each in value.items():
        changed[key] = map_paths(each, _inside(shape, key), change, key if key in fields else unlisted)
    for key, field in fields.items():
        default = field.node.get("default")
        if key not in value and default:
            moved = map_paths(default, field, change, key)
            if moved != default:
                changed[key] = moved
    return changed


def contents(folder: Path) -> Iterator[Path]:
    """What a skill or a campaign may touch in a folder that it is given: two levels, nothing hidden."""
    for pattern in ("[!.]*", "[!.]*/[!.]*"):
        yield from sorted(folder.glob(pattern))


class Fence:
    """Keeps files under one folder. Links are followed before a path is judged."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.root = Path(folder).resolve()
        if not self.root.is_dir():
            raise LabtrioError(f"there is no folder {folder}")

    def path(self, given: str | os.PathLike[str]) -> str:
        """The real path, which is then the one to use. A relative one starts at the root."""
        try:
            real = (self.root / given).resolve()
            if not real.is_relative_to(self.root):
                raise LabtrioError(f"{os.fspath(given)!r} is outside {self.root}, the only folder in reach")
            for each in contents(real) if real.is_dir() else ():
                if each.is_symlink() and not each.resolve().is_relative_to(self.root):
                    raise LabtrioError(f"{each} is a link that leads outside {self.root}")
        except (OSError, RuntimeError, ValueError) as error:  # a loop of links, a null byte, a name too long
            raise LabtrioError(
                f"{os.fspath(given)[:200]!r} is no usable path: {type(error).__name__}"
            ) from None
        return str(real)

    def inputs(self, inputs: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
        """A skill's inputs with each path made real, and refused if it leads outside."""
        return dict(map_paths(inputs, Shape.of(schema), self.path))
