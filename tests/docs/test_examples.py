"""Runs the manual's Python and its labtrio commands, each page in a folder of its own."""

import shlex
from importlib.util import find_spec

import pytest
from manual import PAGES, fenced, run_python

# These options take the place of the long jobs' own.
SHORTER = {
    "arena agent.py": "--worlds 0..1 --workers 1",
    "bench campaigns": "--seeds 1 --budget 8 --batch 4 --workers 1 --no-findings",
    "bench critic": "--repeats 1 --kind batch --part detection --workers 1",
    "bench speed": "--only 'read: 48'",
    "run pcr --seeds": "--seeds 0..1 --workers 1",
}


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if fenced(p, language)], ids=lambda p: p.name)


def commands(page):
    """Not the lines that install labtrio or run these tests."""
    for line in "".join(fenced(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("labtrio "):
            more = next((more for start, more in SHORTER.items() if line.startswith(f"labtrio {start}")), "")
            yield overridden(shlex.split(line, comments=True)[1:], shlex.split(more))


def overridden(words, options):
    dropped = {place + step for place, word in enumerate(words) if word in options[::2] for step in (0, 1)}
    return [word for place, word in enumerate(words) if place not in dropped] + options


@pages_with("python")
def test_the_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_python(page)


@pages_with("sh")
def test_the_commands_run(page, reader, forks):
    for words in commands(page):
        status, _, errors = reader.run(words, forks)
        if "baybe" in words and not find_spec("baybe"):
            assert status == 2 and 'pip install ".[peers]"' in errors
        else:
            assert status == 0, f"labtrio {shlex.join(words)}\n{errors}"
