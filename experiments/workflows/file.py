"""A workflow file, and the references between its steps."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, JsonValue, model_validator

from labtrio.formats.page import Grid, Page, Text
from labtrio.formats.toml_file import read_toml, shipped_or_own
from labtrio.schema.base import Frozen, Typed

SHIPPED = Path(__file__).with_name("shipped")
INPUTS, OUT = "inputs", "$out/"
MAX_STEPS, MAX_RETRIES = 200, 5

_REFERENCE = re.compile(r"\$([A-Za-z_][\w-]*)(?:\.(.+))?")


class Parameter(Typed):
    description: str = ""
    default: JsonValue = None
    many: bool = False
    required: bool = True


class Step(Frozen):
    model_config = ConfigDict(serialize_by_alias=True)

    skill: str
    id: str = Field("", pattern=r"^([A-Za-z_][\w-]*)?$")
    inputs: dict[str, JsonValue] = Field({}, alias="with")
    timeout: float = Field(600, gt=0, le=1e6)
    retries: int = Field(0, ge=0, le=MAX_RETRIES)
    optional: bool = False

    @property
    def name(self) -> str:
        return self.id or re.split(r"[\s<>=!~]", self.skill.strip())[0]


class Check(Typed):
    """An inner list of `equal` is summed, and a list or a table counts as its length."""

    about: str
    equal: list[str | float | list[str | float]] = Field(min_length=2)

    @property
    def sides(self) -> list[list[str | float]]:
        """Each side as a list of terms, even where it has only one."""
        return [side if isinstance(side, list) else [side] for side in self.equal]


class Workflow(Typed):
    """One that is `confined` reaches only the files under the current folder."""

    description: str = ""
    confined: bool = False
    inputs: dict[str, Parameter] = {}
    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)
    checks: list[Check] = []

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        names = [INPUTS, "out"]
        for step in self.steps:
            if step.name in names:
                raise ValueError(f"steps: the name {step.name!r} is taken; give that step another id")
            names.append(step.name)
        return self

    def page(self, title: str) -> Page:
        inputs = [[key, each.default, each.description] for key, each in self.inputs.items()]
        steps = [[s.name, s.skill, "; ".join(f"{k} = {v}" for k, v in s.inputs.items())] for s in self.steps]
        grids = [Grid(["input", "default", "meaning"], inputs), Grid(["step", "skill", "with"], steps)]
        return Page(title, [Text(self.description), *(grid for grid in grids if grid.rows)])


def load_workflow(source: str | os.PathLike[str]) -> tuple[Workflow, Path]:
    """A shipped workflow or a file, and the folder that its own paths start from."""
    path = shipped_or_own("workflow", source, SHIPPED)
    return read_toml(path, Workflow), path.resolve().parent


def reference(value: Any) -> tuple[str, str] | None:
    """The step that a value refers to, or `inputs`, and the dotted path into it."""
    match = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
    return (match[1], match[2] or "") if match else None


def references(value: Any) -> Iterator[tuple[str, str]]:
    if found := reference(value):
        yield found
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from references(each)


def filled(value: Any, look_up: Callable[[str, str], Any], out: Path) -> Any:
    """With each reference replaced. A field whose reference gives nothing is left to its default."""
    if found := reference(value):
        return look_up(*found)
    if isinstance(value, dict):
        pairs = ((key, filled(each, look_up, out)) for key, each in value.items())
        return {key: each for key, each in pairs if each is not None or not reference(value[key])}
    if isinstance(value, list):
        return [filled(each, look_up, out) for each in value]
    return _literal(value, out) if isinstance(value, str) else value


def _literal(text: str, out: Path) -> str:
    """`$out/` begins a file in the output folder, and `$$` begins a text with a plain dollar sign."""
    if text.startswith(OUT):
        return str(out / text.removeprefix(OUT))
    return text[1:] if text.startswith("$$") else text
