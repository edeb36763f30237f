"""A folder of campaigns and tables, any of which may be someone else's.

Nothing outside it is read or written, and no code that a file names is run.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from labtrio.experiments import journal
from labtrio.experiments.campaign import Campaign
from labtrio.experiments.campaign_file import FILE
from labtrio.experiments.library.paths import Change, Fence, map_paths
from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.places import place
from labtrio.experiments.real_lab import open_folder
from labtrio.experiments.record import Record
from labtrio.experiments.sources import brief
from labtrio.formats.saving import in_the_way, save_files
from labtrio.formats.toml_file import read_toml
from labtrio.schema.base import Frozen, validated
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.spec import Spec
from labtrio.simulators.registry import BUILT_IN, is_builtin
from labtrio.skills import load_skill

UPLOADS = "uploads"
_LONGEST_NAME = 60  # characters; at four bytes each, that still fits a file system's 255
_CODE = (".py", ".pyc", ".pyw", ".pth", ".so", ".pyd")  # what Python might later import


class Listed(Frozen):
    """A campaign in a list. `problem` says why it cannot be opened."""

    folder: str
    name: str
    begun: bool = False
    simulated: bool = False
    budget: int = 0
    done: int = 0
    pending: int = 0
    finished: bool = False
    problem: str = ""


class Workspace(Fence):
    """Files and campaigns are named by their paths from the root."""

    def campaigns(self) -> list[Listed]:
        """The root's own and those up to two folders down, with the one last worked on first."""
        folders = dict.fromkeys(path.parent for path in self._newest_first(FILE, journal.FILE))
        return [_listed(self.root, self._name(each), written(each)) for each in folders]

    def files(self, *suffixes: str) -> list[str]:
        """Newest first, and without those that a report wrote."""
        paths = self._newest_first(*(f"[!.]*{suffix}" for suffix in suffixes))
        return [self._name(path) for path in paths if not (path.parents[1] / "report.md").exists()]

    def keep(self, name: str, content: bytes) -> str:
        """Save an upload. It gets a number where another file has its name."""
        given = Path(name.replace("\\", "/"))
        if given.suffix.lower() in _CODE:
            raise LabtrioError(f"{given.name} is a program, and only tables and campaign files are taken")
        stem, suffix = _plain(given.stem) or "table", re.sub(r"[^.\w]", "", given.suffix.lower())[:12]
        folder = Path(self.path(UPLOADS))
        paths = (folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
        path = next(each for each in paths if not in_the_way({each: content}))
        save_files({path: content}, overwrite=False)
        return self._name(path)

    def read_keys(self, file: str) -> dict[str, Any]:
        """A campaign file's keys, with its paths now starting from the root."""
        path = Path(self.path(file))
        return _with_paths(read_toml(path, Spec), lambda each: self._name(self.path(path.parent / each)))

    def spec(self, keys: Mapping[str, Any]) -> Spec:
        """The campaign, with each of its files known to be in reach and given by its full path."""
        spec = validated(Spec, keys)
        _refuse_plug_in(spec)
        return validated(Spec, _with_paths(spec, self.path))

    def create(self, keys: Mapping[str, Any], seed: int = 0) -> str:
        """Write a campaign file into a folder of its name, and begin. Doing so twice makes one campaign."""
        spec = self.spec(keys)
        refuse_own_lab(spec)
        brief(spec, self.root, seed)  # whatever is wrong shows before there is a folder
        folder = Path(self.path(_plain(spec.name) or "campaign"))
        file = {folder / FILE: toml_of(_with_paths(spec, lambda each: _relative(each, folder))).encode()}
        if in_the_way(file) or (folder.exists() and any(folder.iterdir()) and not (folder / FILE).exists()):
            raise LabtrioError(
                f"name = {spec.name!r}: the folder {folder.name} is in use; choose another name"
            )
        save_files(file, overwrite=False)
        open_folder(self.vetted(folder), seed)
        return self._name(folder)

    def create_simulated(self, lab: str) -> str:
        """A built-in campaign with a seed of its own, or the last one if that is unfinished."""
        if not is_builtin(lab):
            raise LabtrioError(unknown("built-in campaign", lab, BUILT_IN))
        finished = {each.folder for each in self.campaigns() if each.finished}
        seed = next(seed for seed in count(1) if f"{lab}-{seed}" not in finished)
        Campaign.create(lab, self.vetted(f"{lab}-{seed}"), seed)
        return f"{lab}-{seed}"

    def open(self, name: str) -> Campaign:
        return Campaign.open(self.vetted(name))

    def vetted(self, name: str | Path) -> Path:
        """A campaign's folder, once its file and its record are known to stay in reach."""
        folder = Path(self.path(name))
        if spec := _file_of(folder):
            _refuse_plug_in(spec)
            _with_paths(spec, lambda each: self.path(folder / each))
        recorded, notebook = _on_record(folder, written(folder))
        _refuse_plug_in(recorded)
        if notebook:
            self.path(place(folder, notebook))
        return folder

    def _name(self, path: str | Path) -> str:
        return _relative(path, self.root)

    def _newest_first(self, *patterns: str) -> list[Path]:
        found = [path for pattern in patterns for path in _within_two_folders(self.root, pattern)]
        inside = [path for path in found if path.is_file() and path.resolve().is_relative_to(self.root)]
        return sorted(inside, key=lambda path: -path.stat().st_mtime)


def refuse_own_lab(spec: Spec) -> None:
    if spec.lab and not is_builtin(spec.lab):
        raise LabtrioError(f"lab {spec.lab!r} is code from outside labtrio, which only `labtrio run` may run")


def toml_of(keys: Mapping[str, Any]) -> str:
    """The text of a campaign file."""
    import tomlkit

    def spelt(value: Any, key: str = "") -> Any:
        if key == "bounds" and isinstance(value, list):  # TOML has no null
            return [
                float(f"{sign}inf") if end is None else end for sign, end in zip("-+", value, strict=True)
            ]
        if isinstance(value, Mapping):
            return {name: spelt(each, name) for name, each in value.items() if each is not None}
        return [spelt(each) for each in value] if isinstance(value, list) else value

    return tomlkit.dumps(spelt(keys))


def _refuse_plug_in(spec: Spec | None) -> None:
    if spec and not load_skill(spec.planner).built_in:
        raise LabtrioError(f"planner {spec.planner!r} is a plug-in, which only the command line may run")


def _with_paths(spec: Spec, change: Change) -> dict[str, Any]:
    """The keys that were given, with each path changed. A lab's file is never opened, so it stays."""
    keys = spec.model_dump(mode="json", exclude_unset=True)
    lab = {"lab": keys.pop("lab")} if "lab" in keys else {}
    return dict(map_paths(keys, _shape(), change)) | lab


@cache
def _shape() -> Shape:
    return Shape.of(Spec.model_json_schema())


def _file_of(folder: Path) -> Spec | None:
    """A file that cannot be read names nothing, and the campaign's status says what is wrong with it."""
    with suppress(LabtrioError):
        return read_toml(folder / FILE, Spec)
    return None


def written(folder: Path) -> tuple[tuple[int, int], ...]:
    """Changes whenever the campaign's file or journal does."""
    facts = [path.stat() for path in (folder / FILE, folder / journal.FILE) if path.is_file()]
    return tuple((each.st_mtime_ns, each.st_size) for each in facts)


@lru_cache(maxsize=1000)
def _on_record(folder: Path, stamp: object) -> tuple[Spec | None, str | None]:
    """The recorded campaign, and the path of the notebook that it writes to."""
    if not (record := Record(folder)).begun:
        return None, None
    spec = record.state.spec
    return spec, spec.notebook and (record.about("notebook") or spec.notebook)


@lru_cache(maxsize=1000)
def _listed(root: Path, name: str, stamp: object) -> Listed:
    try:
        record = Record(folder := Workspace(root).vetted(name))
        state = record.state if record.begun else None
        spec = state.spec if state else read_toml(folder / FILE, Spec)
    except LabtrioError as error:
        return Listed(folder=name, name=name, problem=str(error))
    listed = Listed(folder=name, name=spec.name, budget=spec.budget, simulated=bool(spec.lab))
    if not state:
        return listed
    pending = len(state.pending)
    return listed.but(begun=True, done=state.used - pending, pending=pending, finished=bool(state.conclusion))


def _within_two_folders(root: Path, pattern: str) -> Iterator[Path]:
    for folders in ("", "[!.]*/", "[!.]*/[!.]*/"):
        yield from root.glob(folders + pattern)


def _relative(path: str | Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()


def _plain(name: str) -> str:
    """A name that is safe for a file on any system, and in any script."""
    return re.sub(r"[^\w.]+", "-", name)[:_LONGEST_NAME].strip("-.")
