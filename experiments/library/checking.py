"""Runs each skill's examples, and compares its `SKILL.md` with its code."""

import json
import math
import re
import reprlib
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import chdir, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import model_validator

from labtrio.experiments.json_values import dig
from labtrio.experiments.library.paths import Fence
from labtrio.experiments.library.running import run_skill
from labtrio.formats.page import Bullets, Page
from labtrio.schema.base import Frozen, Typed, validated
from labtrio.schema.errors import LabtrioError, MissingExtra, unknown
from labtrio.schema.messages import Role
from labtrio.schema.words import counted
from labtrio.skills import Skill, left_out, library, load_skill

TOLERANCE = 1e-3  # relative, so that an example may give four digits
_SECTIONS = {"when to use it": "use", "how it fails": "fail", "related skills": "related"}
_STATED_DEFAULT = re.compile(r"`(\w+)`,? \(?(?:defaults to|by default|default:?) `?(-?\d+(?:\.\d+)?)")
_QUOTED = re.compile(r"`([a-z][a-z0-9_]*)(?:\s*[:=][^`]*)?`")


class Example(Typed):
    """`expect` maps dotted paths into the output to their values; `error` is words of the refusal."""

    about: str
    input: dict[str, Any]
    files: dict[str, str] = {}
    expect: dict[str, Any] = {}
    error: str = ""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if bool(self.expect) == bool(self.error):
            raise ValueError("give expect or error, and not both")
        return self


class Checked(Frozen):
    skills: int
    examples: int
    problems: list[str]
    skipped: list[str] = []

    def page(self) -> Page:
        done = f"{counted(self.skills, 'skill')}, {counted(self.examples, 'example')}"
        return Page(
            f"{done}: {counted(len(self.problems), 'problem')}.", [Bullets([*self.problems, *self.skipped])]
        )


def check_skills(names: Sequence[str] = ()) -> Checked:
    skills = [load_skill(name) for name in names] or list(library().values())
    problems = [] if names else list(left_out())
    skipped, count = [], 0
    for skill in skills:
        found: list[str] = []
        try:
            with redirect_stdout(sys.stderr):
                found += [f"SKILL.md {each}" for each in _disagreements(skill)]
                for number, example in enumerate(examples(skill), 1):
                    found += [f"example {number}: {each}" for each in _failures(skill, example)]
                    count += 1
        except MissingExtra as error:
            skipped.append(f"{skill.name} was not fully checked: {error}")
        except LabtrioError as error:
            found.append(str(error))
        problems += [f"{skill.name}: {each}" for each in found]
    return Checked(skills=len(skills), examples=count, problems=problems, skipped=skipped)


def examples(skill: Skill) -> list[Example]:
    try:
        listed = json.loads((skill.folder / "examples.json").read_bytes())
        if not isinstance(listed, list) or not listed:
            raise LabtrioError("it should be a list of one example or more")
        return [validated(Example, each) for each in listed]
    except (LabtrioError, OSError, ValueError) as error:
        raise LabtrioError(f"examples.json: {getattr(error, 'strerror', None) or error}") from None


def _failures(skill: Skill, example: Example) -> list[str]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, text in example.files.items():
            file = Path(Fence(folder).path(name))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        try:
            output = run_skill(skill, example.input, None).model_dump_json()
        except MissingExtra:
            raise
        except LabtrioError as error:
            return [] if example.error and example.error in str(error) else [f"it was refused: {error}"]
    if example.error:
        return [f"it should have been refused with {example.error!r}"]
    plain, found = json.loads(output), []
    validated(skill.output, plain)  # journals and workflows hold outputs as JSON
    for path, expected in example.expect.items():
        try:
            if not _same(actual := dig(plain, path), expected):
                found.append(f"{path} is {reprlib.repr(actual)}, and should be {reprlib.repr(expected)}")
        except LookupError:
            found.append(f"the output has no {path}")
    return found


def _same(actual: Any, expected: Any) -> bool:
    kinds = {type(actual), type(expected)}
    if kinds in ({float}, {int, float}):
        return math.isclose(actual, expected, rel_tol=TOLERANCE, abs_tol=1e-12)
    if kinds == {list}:
        return len(actual) == len(expected) and all(map(_same, actual, expected))
    if kinds == {dict}:
        return actual.keys() == expected.keys() and all(_same(actual[key], expected[key]) for key in actual)
    return len(kinds) == 1 and actual == expected


def _disagreements(skill: Skill) -> Iterator[str]:
    headings = " ".join(re.findall(r"^#+ (.*)", skill.guide, re.MULTILINE)).lower()
    guide, _, related = re.sub(r"(?ms)^```.*?^```", "", skill.guide).partition("# Related")
    yield from _in_front_matter(skill)
    yield from (f"has no section on {title}" for title, word in _SECTIONS.items() if word not in headings)
    yield from _unknown_names(skill, guide, related)
    yield from _wrong_defaults(skill, guide)
    if skill.services.get("model") and "model" not in skill.card.description + guide:
        yield "does not say that it needs a model"


def _in_front_matter(skill: Skill) -> Iterator[str]:
    about = skill.card.metadata
    for role in about.roles.split():
        if role not in get_args(Role):
            yield f"names {unknown('role', role, get_args(Role))}"
    for requirement in about.prerequisites.split():
        try:
            load_skill(requirement)
        except LabtrioError as error:
            yield f"has a prerequisite that is not met: {error}"


def _unknown_names(skill: Skill, guide: str, related: str) -> Iterator[str]:
    schemas = {*_names([skill.input_schema, skill.output_schema])}
    known = {*library(), *schemas, *_literals(skill.folder), "null", "true", "false", "labtrio"}
    for name in dict.fromkeys(_QUOTED.findall(guide)):
        if name not in known and not (skill.built_in and name in _shared_literals()):
            yield f"speaks of `{name}`, and the code has {unknown('field', name, sorted(schemas))}"
    for name in dict.fromkeys(_QUOTED.findall(related)):
        if name not in library() and name not in schemas:
            yield f"refers to {unknown('skill', name, library())}"


def _wrong_defaults(skill: Skill, guide: str) -> Iterator[str]:
    defaults = {name: each.get("default") for name, each in skill.input_schema.get("properties", {}).items()}
    for name, said in _STATED_DEFAULT.findall(guide):
        if type(defaults.get(name)) in (int, float) and defaults[name] != float(said):
            yield f"says that `{name}` defaults to {said}, and the code has {defaults[name]}"


def _names(schema: Any) -> Iterator[str]:
    """Fields and choices, at any depth."""
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        yield from map(str, [*schema.get("enum", ()), schema.get("const")])
        yield from _names(list(schema.values()))
    elif isinstance(schema, list):
        for each in schema:
            yield from _names(each)


def _literals(folder: Path) -> set[str]:
    """Words that the code can put out, such as a finding's code or a column's name."""
    source = "".join(file.read_text(encoding="utf-8") for file in folder.rglob("*.py"))
    return set(re.findall(r"""["'](\w+)["']""", source))


@cache
def _shared_literals() -> set[str]:
    from labtrio import formats, stats

    return set().union(*(_literals(Path(package.__path__[0])) for package in (formats, stats)))
