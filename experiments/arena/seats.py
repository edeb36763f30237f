"""Where an agent plays, so that a crash or a stall loses one episode and no more.

An agent that is given by name has a process of its own, which is sent nothing but its referee's answers.
Run as a program, this module is that process. The two sides exchange JSON lists, one to a line.
"""

import asyncio
import inspect
import json
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from labtrio.experiments.arena.entrants import Agent, load_agent
from labtrio.experiments.arena.episode import Episode
from labtrio.experiments.arena.referee import Referee
from labtrio.schema.errors import LabtrioError, described

LOADING_SECONDS = 300  # for an agent's imports, which are not part of any episode


def play(agent: Agent, ask: Callable[..., Any]) -> str:
    """Let an agent play to its end, and say how it lost, in case it did not submit."""
    try:
        outcome = agent(Episode._through(ask))
        if inspect.iscoroutine(outcome):
            asyncio.run(outcome)
    except BaseException as error:  # a user's code can raise anything, sys.exit included
        return f"it crashed with {described(error)}{_where(agent, error)}"
    return "it ended without submitting"


def _where(agent: Agent, error: BaseException) -> str:
    """The last line of the agent's own file that was reached."""
    file = getattr(getattr(agent, "__code__", None), "co_filename", "")
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f" ({Path(file).name}, line {lines[-1]})" if lines else ""


def _stalled(timeout: float) -> str:
    return f"it stalled, with no batch or submission in {timeout:g} s; raise the timeout if it needs longer"


def _time_left(referee: Referee, timeout: float) -> float:
    """Only a move that was accepted starts the clock again, so endless bad sheets are a stall too."""
    return referee.last_move + timeout - time.monotonic()


def play_in_thread(agent: Agent, referee: Referee, timeout: float) -> None:
    """For a function of this very process. One that stalls cannot be stopped, and is left behind."""
    thread = threading.Thread(target=lambda: referee.forfeit(play(agent, referee.answer)), daemon=True)
    thread.start()
    while thread.is_alive() and (left := _time_left(referee, timeout)) > 0:
        thread.join(left)
    referee.forfeit(_stalled(timeout))


class Seat:
    """An agent's process, which serves one episode after another until it dies or stalls."""

    def __init__(self, agent: str) -> None:
        command = [sys.executable, "-P", "-m", __name__, agent]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._outbox, self._inbox = self._process.stdin, _listen(self._process.stdout)
        kind, *said = self._receive(LOADING_SECONDS)
        if kind != "ready":
            self.close()
            raise LabtrioError(said[0] if said else f"agent {agent!r} {kind} while it was being loaded")

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def play(self, referee: Referee, timeout: float) -> None:
        referee.last_move = time.monotonic()
        _send(self._outbox, "play")
        while True:
            kind, *said = self._receive(_time_left(referee, timeout))
            if kind != "ask":
                break
            try:
                _send(self._outbox, "answer", referee.answer(*said))
            except LabtrioError as error:
                _send(self._outbox, "refusal", str(error))
        if kind != "done":
            self.close()
        died = f"its process ended with status {self._process.returncode}"
        referee.forfeit(said[0] if kind == "done" else _stalled(timeout) if kind == "stalled" else died)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._outbox.close()

    def _receive(self, seconds: float) -> list[Any]:
        with suppress(Empty):
            if seconds > 0:
                return self._inbox.get(timeout=seconds)
        return ["stalled"]


def _send(pipe: IO[bytes], *message: Any) -> None:
    with suppress(OSError):  # the other side has ended, which its silence will show
        pipe.write(json.dumps(message).encode() + b"\n")
        pipe.flush()


def _listen(pipe: IO[bytes], at_end: Callable[[], object] = lambda: None) -> SimpleQueue[list[Any]]:
    inbox: SimpleQueue[list[Any]] = SimpleQueue()

    def relay() -> None:
        with pipe:
            for line in pipe:
                with suppress(ValueError):  # printed as Python started, or cut short by a kill
                    inbox.put(json.loads(line))
        at_end()
        inbox.put(["ended"])

    threading.Thread(target=relay, daemon=True).start()
    return inbox


class _Line:
    """An agent's way to its referee, for one episode."""

    def __init__(self, outbox: IO[bytes], inbox: SimpleQueue[list[Any]]) -> None:
        self._outbox, self._inbox = outbox, inbox
        self._turn, self._open = threading.Lock(), True

    def ask(self, *request: Any) -> Any:
        with self._turn:
            if not self._open:
                raise LabtrioError("this episode is over")
            _send(self._outbox, "ask", *request)
            kind, said = self._inbox.get()
        if kind == "refusal":
            raise LabtrioError(said)
        return said

    def hang_up(self, reason: str) -> None:
        with self._turn:
            self._open = False
            sys.stdout.flush()
            _send(self._outbox, "done", reason)


def _sit(name: str) -> None:
    # The pipes are set aside, so that an agent prints to standard error and has nothing to read.
    incoming, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox = _listen(incoming, at_end=lambda: os._exit(0))  # a busy agent must not outlive the arena
    try:
        agent = load_agent(name)
    except LabtrioError as error:
        _send(outbox, "refusal", str(error))
        return
    _send(outbox, "ready")
    while inbox.get() == ["play"]:
        line = _Line(outbox, inbox)
        line.hang_up(play(agent, line.ask))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _sit(sys.argv[1])
