"""Finding a world by its name, and reading a list of worlds."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from labtrio.formats.toml_file import read_toml
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.lab import stream
from labtrio.schema.spec import Spec
from labtrio.simulators.registry import BUILT_IN, CAMPAIGNS, load_lab, source_digest
from labtrio.simulators.worlds import World
from labtrio.simulators.worlds.generated import GeneratedWorld
from labtrio.simulators.worlds.labs import LabWorld

SUITES = {"test1": 100}  # each with its number of worlds; a released suite never changes
LATEST_SUITE = "test1"
MAX_WORLDS = 10_000
_OWN_BUDGET = 48  # for a lab that states none
_GENERATED = re.compile(r"(?:(test\d+)-)?(\d+)", re.ASCII)
_RANGE = re.compile(r"(test\d+-|)(\d+)\.\.(\d+)", re.ASCII)

Worlds = int | str | os.PathLike[str] | Iterable[int | str | os.PathLike[str]]


def world_name(world: object) -> str:
    """The one spelling of a world, which holds in any folder."""
    name = str(world).strip()
    if match := _GENERATED.fullmatch(name):
        suite, number = match[1], int(match[2])
        if suite and suite not in SUITES:
            raise LabtrioError(unknown("suite", suite, SUITES))
        if suite and number >= SUITES[suite]:
            raise LabtrioError(f"no world {name!r}; that suite ends at {suite}-{SUITES[suite] - 1}")
        return f"{suite}-{number}" if suite else str(number)
    if name in BUILT_IN:
        return name
    if is_own(name):
        return str(Path(name).absolute())
    raise LabtrioError(
        f"no world {name!r}; give a number from 0, {LATEST_SUITE}-NUMBER, {', '.join(BUILT_IN)}, "
        "FILE.py:Class, or a campaign file that names a lab"
    )


def is_own(name: str) -> bool:
    return name.endswith(".toml") or name.rpartition(":")[0].endswith(".py")


def world_names(worlds: Worlds) -> list[str]:
    """From `0..99`, `test`, a world's name, or several of these in a list or with commas between."""
    several = isinstance(worlds, Iterable) and not isinstance(worlds, str)
    parts: Iterable[object] = worlds if several else str(worlds).split(",")  # type: ignore[assignment]
    names: dict[str, None] = {}
    for part in parts:
        for world in _spelt_out(str(part).strip()):
            names[world_name(world)] = None
            if len(names) > MAX_WORLDS:
                raise LabtrioError(f"give at most {MAX_WORLDS:,} worlds at a time")
    if not names:
        raise LabtrioError("give at least one world, such as 0..99")
    return list(names)


def _spelt_out(part: str) -> Iterable[str]:
    suite = LATEST_SUITE if part == "test" else part
    if suite in SUITES:
        part = f"{suite}-0..{SUITES[suite] - 1}"
    if not (ends := _RANGE.fullmatch(part)):
        return [part]
    if int(ends[2]) > int(ends[3]):
        raise LabtrioError(f"worlds {part} should run upwards, as in 0..99")
    return (f"{ends[1]}{number}" for number in range(int(ends[2]), int(ends[3]) + 1))


def load_world(name: str) -> World:
    return _own_world(name) if is_own(name) else _shipped_world(name)


@lru_cache(maxsize=16)
def _shipped_world(name: str) -> World:
    if match := _GENERATED.fullmatch(name):
        return GeneratedWorld(match[1] or "practice", int(match[2]))
    return LabWorld(load_lab(name, CAMPAIGNS), read_toml(CAMPAIGNS / f"{name}.toml", Spec), CAMPAIGNS)


def _own_world(name: str) -> LabWorld:
    spec, lab, folder = _own_campaign(name)
    world = LabWorld(load_lab(lab, folder), spec, folder)
    world.truth(world.space.sample(2, stream(0, "trial")))  # a lab that cannot be scored is refused at once
    return world


def _own_campaign(name: str) -> tuple[Spec, str, Path]:
    """The campaign, its lab's name, and the folder that both start from."""
    path = Path(name)
    if path.suffix == ".toml":
        spec = read_toml(path, Spec)
        if not spec.lab:
            raise LabtrioError(f"{path.name} names no lab, so it cannot be a world")
        return spec, spec.lab, path.parent
    lab = load_lab(path.name, path.parent)
    if hasattr(lab, "factors"):
        keys = {key: getattr(lab, key) for key in Spec.model_fields if hasattr(lab, key)}
        return (
            validated(Spec, {"name": type(lab).__name__, "budget": _OWN_BUDGET} | keys),
            path.name,
            path.parent,
        )
    for file in sorted(path.parent.glob("*.toml")):
        with suppress(LabtrioError):  # it may be no campaign file
            if (spec := read_toml(file, Spec)).lab == path.name:
                return spec, path.name, path.parent
    raise LabtrioError(
        f"{path.name} does not say what can be set; give the class `factors` and `responses` as in a "
        f'campaign file, or put a campaign file with lab = "{path.name}" beside it'
    )


def world_digest(name: str) -> str:
    """What changes when a user edits their own world."""
    if not is_own(name):
        return ""
    spec, lab, folder = _own_campaign(name)
    history = (folder / spec.history).read_bytes() if spec.history else b""
    return hashlib.sha256(
        f"{spec.model_dump_json()}{source_digest(lab, folder)}".encode() + history
    ).hexdigest()
