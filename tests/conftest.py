import subprocess
import sys
from pathlib import Path

import pytest

pytest_plugins = ["forked_commands", "local_server", "scripted_client"]  # in support/

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the public data in ../shared is absent")
    return SHARED


@pytest.fixture
def command(tmp_path):
    """Run `labtrio ...` in a new process, in the test's folder."""

    def run(*words, **options):
        arguments = [sys.executable, "-m", "labtrio", *map(str, words)]
        return subprocess.run(arguments, capture_output=True, encoding="utf-8", cwd=tmp_path, **options)

    return run
