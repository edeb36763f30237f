"""A process that runs steps, so that one that overruns can really be stopped."""

import multiprocessing
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import pandas as pd

from labtrio.agents.models import configured
from labtrio.experiments.library.paths import takes_table
from labtrio.experiments.library.running import run_skill
from labtrio.experiments.library.schemas import Shape
from labtrio.formats.table import as_table
from labtrio.schema.consultation import Consultation, Usage
from labtrio.schema.errors import LabtrioError, described
from labtrio.skills import Skill, load_skill

_ISO_MOMENT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+Z?"


class Worker:
    """Started when first needed, and again after it was stopped."""

    def __init__(self, listener: Callable[[Consultation], object], own_code: bool) -> None:
        self.listener, self.own_code = listener, own_code
        self._running: tuple[BaseProcess, Connection] | None = None

    def run(self, skill: str, inputs: dict[str, Any], timeout: float, spent: Usage) -> dict[str, Any]:
        self._running = self._running or _start()
        _, pipe = self._running
        deadline = time.monotonic() + timeout
        try:
            pipe.send((skill, inputs, spent, self.own_code))
            while pipe.poll(max(deadline - time.monotonic(), 0)):
                match pipe.recv():
                    case Consultation() as consultation:
                        self.listener(consultation)
                    case str() as reason:
                        raise LabtrioError(reason)
                    case output:
                        return dict(output)
            fault = f"no result in {timeout:g} s"
        except (EOFError, OSError):
            fault = "its process died"
        self.close()
        raise LabtrioError(fault)

    def close(self) -> None:
        if self._running:
            process, pipe = self._running
            process.kill()
            process.join()
            pipe.close()
            self._running = None


def _start() -> tuple[BaseProcess, Connection]:
    # A fork has the skills already imported; elsewhere than on Linux it is unsafe or absent.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, ours), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def _serve(pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()  # so that this process ends when its parent does
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr
    try:
        while True:
            pipe.send(_outcome(pipe, *pipe.recv()))
    except (EOFError, OSError):
        return


def _with_dates(skill: Skill, inputs: dict[str, Any]) -> dict[str, Any]:
    """Tables pass between steps as JSON, where a date is only text."""
    fields = Shape.of(skill.input_schema).fields
    revived = dict(inputs)
    for key, value in inputs.items():
        if isinstance(value, list) and takes_table(fields[key]):
            revived[key] = _dates_parsed(as_table(value))
    return revived


def _dates_parsed(table: pd.DataFrame) -> pd.DataFrame:
    for name in table.columns:
        if table[name].dtype == "str" and table[name].dropna().str.fullmatch(_ISO_MOMENT).all():
            with suppress(ValueError):
                table[name] = pd.to_datetime(table[name], format="ISO8601")
    return table


def _outcome(pipe: Connection, name: str, inputs: dict[str, Any], spent: Usage, own_code: bool) -> Any:
    try:
        skill = load_skill(name)
        models = configured() if "model" in skill.services else None
        if models:
            models.spent, models.listener = spent, pipe.send
        return run_skill(skill, _with_dates(skill, inputs), models, own_code).model_dump(mode="json")
    except LabtrioError as error:
        return str(error)
    except Exception as error:
        return described(error)
