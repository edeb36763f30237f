"""CPU time and peak memory of each feature. Every public module here lists its `CASES`."""

import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

from labtrio.formats.page import Grid, Page
from labtrio.schema.base import Frozen

_COMMAND = """
def labtrio_command(*words):
    import json, subprocess, sys
    done = subprocess.run([sys.executable, "-m", "labtrio", *words], capture_output=True, text=True)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    if "--json" in words:
        json.loads(done.stdout)
"""
_PROBE = """
import json, resource, time
def used():
    return [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
def cpu():
    return sum(each.ru_utime + each.ru_stime for each in used())
case, names, times = json.loads(input()), dict(labtrio_command=labtrio_command), []
exec(case["setup"], names)
for _ in range(case["repeats"]):
    start = cpu(), time.perf_counter()
    exec(case["code"], names)
    times.append((cpu() - start[0], time.perf_counter() - start[1]))
peak = max(each.ru_maxrss for each in used())
print(json.dumps([*sorted(times)[len(times) // 2], peak, names.get("note", "")]))
"""


class Case(Frozen):
    """`code` is timed after `setup`, in a new process and an empty folder.

    Both may set `note` to say how good the result was. They and `prepare` may call `labtrio_command(*words)`.
    """

    name: str
    code: str
    setup: str = ""
    prepare: str = ""  # makes files there first, in a process whose memory does not count
    repeats: int = 1
    needs: str | None = None  # a peer's module; the case is skipped without it


class Timing(Frozen):
    name: str
    cpu_seconds: float | None = None
    wall_seconds: float | None = None
    peak_mb: float | None = None
    note: str = ""


class Timings(Frozen):
    timings: list[Timing]

    def page(self) -> Page:
        rows = [list(timing.model_dump().values()) for timing in self.timings]
        return Page("Speed (medians)", [Grid(["case", "CPU s", "wall s", "peak MB", "note"], rows)])


def cases(only: str = "") -> Iterator[Case]:
    for module in (each for each in pkgutil.iter_modules(__path__) if not each.name.startswith("_")):
        yield from (case for case in import_module(f"{__name__}.{module.name}").CASES if only in case.name)


def measure(case: Case) -> Timing:
    if case.needs and not find_spec(case.needs):
        return Timing(name=case.name, note=f"skipped: pip install {case.needs}")
    with tempfile.TemporaryDirectory() as folder:
        for program in filter(None, (case.prepare, _PROBE)):
            done = _run(program, case, folder)
            if done.returncode:
                return Timing(name=case.name, note=f"failed: {done.stderr.strip().splitlines()[-1:]}")
    cpu, wall, peak, note = json.loads(done.stdout.splitlines()[-1])
    peak_mb = peak / (1e6 if sys.platform == "darwin" else 1e3)  # macOS counts bytes, Linux kilobytes
    return Timing(name=case.name, cpu_seconds=cpu, wall_seconds=wall, peak_mb=round(peak_mb), note=note)


def _run(program: str, case: Case, folder: str) -> subprocess.CompletedProcess[str]:
    """In a new Python on one thread, which reads the case from its standard input."""
    return subprocess.run(
        [sys.executable, "-c", _COMMAND + program],
        input=case.model_dump_json(),
        capture_output=True,
        encoding="utf-8",
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONUTF8": "1"},
    )
