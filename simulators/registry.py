"""Find a lab by name: built in, installed by another package, or in a user's own file."""

import hashlib
import inspect
import os
import re
import sys
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.lab import Lab
from labtrio.schema.words import one_line

BUILT_IN = {"coating": "labtrio.simulators.coating:CoatingLab", "pcr": "labtrio.simulators.pcr:PcrLab"}
CAMPAIGNS = Path(__file__).with_name("campaigns")
"""Holds NAME.toml for each built-in lab."""


def is_builtin(name: str) -> bool:
    return name in BUILT_IN


def load_lab(name: str, folder: Path) -> Lab:
    """A new lab. `name` is built in, an entry point in `labtrio.labs`, or `file.py:Class` from `folder`."""
    try:
        lab: Lab = _find(name, folder)()
    except LabtrioError:
        raise
    except Exception as error:  # a user's code can raise anything
        reason = one_line(error)
        raise LabtrioError(f"lab {name!r} could not start: {type(error).__name__}: {reason}") from error
    if not callable(getattr(lab, "run", None)):
        raise LabtrioError(f"lab {name!r} has no method run(sheet, batch)")
    return lab


def source_digest(name: str, folder: Path) -> str | None:
    """A hash of a user's simulator's file and of those beside it that it names. None if built in."""
    if is_builtin(name):
        return None
    file = name.rpartition(":")[0]
    first = folder / file if file.endswith(".py") else Path(inspect.getfile(_find(name, folder)))
    beside = sorted(path for path in first.parent.iterdir() if path.is_file() and path.suffix)
    sources, digest = [first], hashlib.sha256(name.encode())
    for path in sources:  # it grows as one file names another
        digest.update(content := path.read_bytes())
        if path.suffix == ".py":
            sources += [each for each in beside if each not in sources and _is_named(each, content)]
    return digest.hexdigest()


def _is_named(path: Path, code: bytes) -> bool:
    name = path.stem if path.suffix == ".py" else path.name
    return bool(re.search(rb"\b" + re.escape(os.fsencode(name)) + rb"\b", code))


def _find(name: str, folder: Path) -> Any:
    file, _, member = name.rpartition(":")
    if is_builtin(name):
        return resolve_name(BUILT_IN[name])
    if file.endswith(".py"):
        return from_file(folder / file, member)
    if name.endswith(".py"):
        raise LabtrioError(f"lab {name!r} needs its class too, as in '{name}:Lab'")
    installed = entry_points(group="labtrio.labs")
    if name not in installed.names:
        raise LabtrioError(unknown("lab", name, [*BUILT_IN, *sorted(installed.names)], "FILE.py:Class"))
    return installed[name].load()


def from_file(path: Path, member: str, kind: str = "class") -> Any:
    """Run a user's file, and take a class or a function from it."""
    # Named by its path, so that a file called random.py hides nothing and two mylab.py do not clash.
    module_name = f"labtrio_lab_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = spec_from_file_location(module_name, path)
    if not path.is_file() or spec is None:
        raise LabtrioError(f"the lab's file {path} does not exist")
    module = sys.modules[module_name] = module_from_spec(spec)  # dataclasses look their module up here
    # Python's cached bytecode would miss an edit of the same length that is made within a second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    if not callable(getattr(module, member, None)):
        is_kind = inspect.isclass if kind == "class" else inspect.isfunction
        defined = [key for key, value in vars(module).items() if is_kind(value)]
        raise LabtrioError(f"{path.name} has {unknown(kind, member, defined)}")
    return getattr(module, member)
