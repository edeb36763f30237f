"""The skill library. A skill is a folder with `SKILL.md`, `examples.json` and, in its `__init__.py`,
`Input`, `Output` and `run`. Listing skills reads only the `SKILL.md` files and imports none of them.

Users' own come from the folders in `LABTRIO_SKILLS` and from entry points in the group `labtrio.skills`.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from inspect import Parameter, signature
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field

from labtrio.schema.base import Frozen, validated
from labtrio.schema.errors import LabtrioError, described, unknown
from labtrio.schema.words import one_line

FOLDERS = "LABTRIO_SKILLS"
_NAME = r"[a-z0-9]+(?:-[a-z0-9]+)*"
_YAML = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Metadata(Frozen):
    """Agent Skills allows only strings here, so lists are words with spaces between."""

    model_config = ConfigDict(extra="allow")

    version: str = Field(pattern=r"^\d+(\.\d+)*$")
    domain: str
    layer: Literal["perceive", "process", "act"]
    roles: str
    prerequisites: str = ""
    keywords: str = ""


class Card(Frozen):
    """The front matter of a `SKILL.md`. The standard's other keys, such as `license`, are let through."""

    model_config = ConfigDict(extra="allow")

    name: str = Field(pattern=f"^{_NAME}$", max_length=64)
    description: str = Field(min_length=1, max_length=1024)
    metadata: Metadata


@dataclass(frozen=True)
class Skill:
    """`package` is what to import; a skill from a user's folder has none."""

    card: Card
    guide: str = field(repr=False)
    folder: Path
    package: str | None

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def version(self) -> str:
        return self.card.metadata.version

    @property
    def built_in(self) -> bool:
        return self.package == f"{__name__}.{self.name}"

    @property
    def prerequisites(self) -> list["Skill"]:
        return [load_skill(each) for each in self.card.metadata.prerequisites.split()]

    @cached_property
    def module(self) -> ModuleType:
        with self._blamed():
            module = import_module(self.package) if self.package else _import_folder(self.folder)
        if missing := [name for name in ("Input", "Output", "run") if not hasattr(module, name)]:
            raise LabtrioError(f"skill {self.name!r} defines no {' or '.join(missing)}")
        return module

    @property
    def input(self) -> type[BaseModel]:
        model: type[BaseModel] = self.module.Input
        return model

    @property
    def output(self) -> type[BaseModel]:
        model: type[BaseModel] = self.module.Output
        return model

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        return self.input.model_json_schema()

    @cached_property
    def output_schema(self) -> dict[str, Any]:
        return self.output.model_json_schema(mode="serialization")

    @cached_property
    def services(self) -> dict[str, bool]:
        """What `run` takes beside its request, and whether it has to have it."""
        parameters = list(signature(self.module.run).parameters.values())[1:]
        return {each.name: each.default is Parameter.empty for each in parameters}

    def execute(self, inputs: Mapping[str, Any] | BaseModel, **services: Any) -> Any:
        """Validate the inputs, run the skill and return its `Output`.

        Of the `services`, such as a `model` or a `lab`, it gets those that its `run` has a parameter for.
        """
        wanted = {name: each for name, each in services.items() if name in self.services and each is not None}
        request = validated(self.input, inputs if isinstance(inputs, self.input) else dict(inputs))
        if missing := [name for name, required in self.services.items() if required and name not in wanted]:
            raise LabtrioError(f"{self.name} needs a {missing[0]}, and none is configured for it")
        # Sums split across threads differ in their last bits, and these matrices are too small to gain.
        with _blas().limit(limits=1), self._blamed():
            return validated(self.output, self.module.run(request, **wanted))

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """A user's code can raise anything, `sys.exit` included."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if self.built_in or isinstance(error, LabtrioError):
                raise
            reason = described(error)
            raise LabtrioError(f"skill {self.name!r} failed: {reason}") from error


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads scipy's BLAS beside numpy's, so that both are found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _import_folder(folder: Path) -> ModuleType:
    name, file = f"labtrio_skill_{folder.name}_{abs(hash(folder)):x}", folder / "__init__.py"
    spec = spec_from_file_location(name, file, submodule_search_locations=[str(folder)])
    assert spec and spec.loader
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def read_skill(folder: Path, package: str | None = None) -> Skill:
    page = folder / "SKILL.md"
    try:
        parts = re.split(r"^---[ \t]*$", page.read_text(encoding="utf-8-sig"), maxsplit=2, flags=re.MULTILINE)
        if len(parts) < 3:
            raise LabtrioError("it should begin with front matter between two lines of ---")
        card = validated(Card, yaml.load(parts[1], _YAML))
        if card.name != folder.name:
            raise LabtrioError(f"name = {card.name!r} should be the folder's name")
    except (LabtrioError, OSError, UnicodeError, yaml.YAMLError) as error:
        raise LabtrioError(f"{page}: {one_line(error)}") from None
    return Skill(card, parts[2].strip(), folder, package)


@cache
def _built_in(name: str) -> Skill | None:
    folder = Path(__file__).parent / name
    return read_skill(folder, f"{__name__}.{name}") if (folder / "SKILL.md").is_file() else None


@cache
def _survey(folders: str) -> tuple[dict[str, Skill], list[str]]:
    """Every skill by its name, and why some places gave none. `folders` is the environment's list."""
    faults: list[str] = []
    built_in = [page.parent for page in Path(__file__).parent.glob("*/SKILL.md")]
    places: list[tuple[Path, str | None]] = [(folder, f"{__name__}.{folder.name}") for folder in built_in]
    places += [(folder, None) for folder in _in_folders(folders, faults)]
    places += _in_packages(faults)
    skills: dict[str, Skill] = {}
    for folder, package in dict.fromkeys(places):
        try:
            skill = read_skill(folder, package)
            if (first := skills.setdefault(skill.name, skill)) is not skill:
                faults.append(f"{folder} is left out: the name {skill.name!r} belongs to {first.folder}")
        except LabtrioError as error:
            faults.append(str(error))
    return dict(sorted(skills.items())), faults


def _in_folders(folders: str, faults: list[str]) -> Iterator[Path]:
    for name in filter(None, folders.split(os.pathsep)):
        folder = Path(name).expanduser().resolve()
        pages = sorted(folder.glob("SKILL.md")) or sorted(folder.glob("*/SKILL.md"))
        if not pages:
            faults.append(f"{FOLDERS} names {folder}, which holds no skill")
        yield from (page.parent for page in pages)


def _in_packages(faults: list[str]) -> Iterator[tuple[Path, str]]:
    from importlib.metadata import entry_points

    for entry in entry_points(group="labtrio.skills"):
        try:
            spec = find_spec(entry.module)
        except Exception:  # finding a subpackage runs its parents, which are a user's code
            spec = None
        if spec and spec.origin:
            yield Path(spec.origin).parent, entry.module
        else:
            faults.append(f"the entry point {entry.name} names {entry.module}, which cannot be found")


def library() -> dict[str, Skill]:
    """Every skill, by name."""
    return _survey(os.environ.get(FOLDERS, ""))[0]


def left_out() -> list[str]:
    """Why some folders gave no skill. One that is broken does not take the others with it."""
    return _survey(os.environ.get(FOLDERS, ""))[1]


def load_skill(requirement: str) -> Skill:
    """A skill by its name, or by its name and a range of versions, as in `power>=1.0,<2`."""
    match = re.fullmatch(rf"\s*({_NAME})\s*([<>=!~].*)?", requirement)
    name, versions = match.groups() if match else (requirement, None)
    if not (skill := (_built_in(name) if match else None) or library().get(name)):
        related = [fault for fault in left_out() if name in fault]
        raise LabtrioError(related[0] if match and related else unknown("skill", name, library()))
    if versions:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        try:
            if (version := skill.card.metadata.version) not in SpecifierSet(versions):
                raise LabtrioError(f"{name} is at version {version}, and {versions} is required")
        except InvalidSpecifier:
            raise LabtrioError(f"{requirement!r} should give versions as in '{name}>=1.0,<2'") from None
    return skill
