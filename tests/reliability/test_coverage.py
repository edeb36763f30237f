"""Nothing is added to labtrio without a speed case, and no command without `--json`."""

import inspect
import json
import re

import click
import pytest

import labtrio
from labtrio.benchmarks.speed import cases, growth
from labtrio.cli import cli
from labtrio.skills import library


def commands(group=cli, words=()):
    for name in group.list_commands(None):
        each = group.get_command(None, name)
        if isinstance(each, click.Group):
            yield from commands(each, (*words, name))
        else:
            yield " ".join([*words, name]), each


def test_every_command_takes_json():
    assert [name for name, each in commands() if not any("--json" in p.opts for p in each.params)] == []


def test_everything_has_a_speed_case():
    assert set(growth.SKILLS) == {name for name, each in library().items() if each.built_in}
    assert any("MCP" in each.name for each in cases())
    assert set(growth.COMMANDS) == {name for name, _ in commands() if not re.match("bench|mcp|serve", name)}
    functions = {name for name in labtrio.__all__ if inspect.isfunction(getattr(labtrio, name))}
    assert set(growth.CALLS) == functions | {"Campaign"}


@pytest.mark.slow
@pytest.mark.parametrize("case", [c for c in growth.CASES if c.name.endswith("x1")], ids=lambda c: c.name)
def test_each_small_case_runs_and_each_command_prints_only_json(case, forks, tmp_path, monkeypatch):
    def labtrio_command(*words):
        status, output, errors = forks(*words)
        assert status in (0, 1) and isinstance(json.loads(output), dict), errors

    monkeypatch.chdir(tmp_path)
    exec(f"{case.prepare}\n{case.setup}\n{case.code}", {"labtrio_command": labtrio_command})
