"""The built-in agents, and finding a user's own. Each is a function of the episode, and gets nothing more."""

import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import cast

from labtrio.experiments.arena.episode import Episode
from labtrio.schema.errors import LabtrioError, described, unknown
from labtrio.simulators.registry import from_file

Agent = Callable[[Episode], object]

BUILT_IN = {
    "team": "team:play",
    "team-no-critic": "team:play_without_critic",
    "factorial": "classical:factorial",
    "ofat": "classical:one_factor_at_a_time",
    "optuna": "tpe:play",
    "random": "classical:at_random",
}


def agent_name(given: str) -> str:
    """The one spelling of an agent, which holds in any folder."""
    file, _, function = given.rpartition(":")
    if given in BUILT_IN:
        return given
    if given.endswith(".py"):
        raise LabtrioError(f"agent {given!r} needs its function too, as in '{given}:play'")
    if not file.endswith(".py"):
        raise LabtrioError(unknown("agent", given, BUILT_IN, "FILE.py:function"))
    if not Path(file).is_file():
        raise LabtrioError(f"the agent's file {file} does not exist")
    return f"{Path(file).absolute()}:{function}"


def load_agent(name: str) -> Agent:
    file, _, function = name.rpartition(":")
    if name in BUILT_IN:
        return cast(Agent, resolve_name(f"{__name__}.{BUILT_IN[name]}"))
    sys.path.append(str(Path(file).parent))  # last, so that the files beside it hide no library
    try:
        return cast(Agent, from_file(Path(file), function, "function"))
    except LabtrioError:
        raise
    except (Exception, SystemExit) as error:  # a user's code can raise anything
        raise LabtrioError(f"{Path(file).name} could not be loaded: {described(error)}") from error
