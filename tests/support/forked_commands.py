"""Commands run in a fork of this process, which has everything imported already."""

import multiprocessing
import os
import sys
import warnings

import pytest

from labtrio.cli import main


class Forks:
    def __init__(self, folder):
        self.folder = folder

    def start(self, *words, limits=None):
        """`limits` are resources, such as `{"FSIZE": 1000}`."""
        self.output, output = os.pipe()
        self.errors, errors = os.pipe()

        def run():
            import resource

            os.setpgid(0, 0)
            os.chdir(self.folder)
            os.dup2(output, 1), os.dup2(errors, 2)
            sys.stdout, sys.stderr = (os.fdopen(number, "w", closefd=False) for number in (1, 2))
            for name, most in (limits or {}).items():
                resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))
            sys.argv = ["labtrio", *map(str, words)]
            main()

        process = multiprocessing.get_context("fork").Process(target=run)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            process.start()
        os.close(output), os.close(errors)
        return process

    def finish(self, process):
        """The exit status, standard output and standard error, which has to fit in its pipe."""
        with os.fdopen(self.output) as output, os.fdopen(self.errors) as errors:
            said = output.read(), errors.read()
        process.join()
        return process.exitcode, *said

    def __call__(self, *words, **options):
        return self.finish(self.start(*words, **options))


@pytest.fixture
def forks(tmp_path, warm):
    return Forks(tmp_path)


@pytest.fixture(scope="session")
def warm(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("needs fork and resource limits as Linux has them")
    import labtrio.experiments.report
    import labtrio.experiments.workflows.engine

    spec = {"budget": 4, "batch": 4, "factors": {"a": {"low": 0, "high": 1}}}
    campaign = labtrio.Campaign.create(
        spec | {"responses": {"y": {"target": 1}}}, tmp_path_factory.mktemp("warm")
    )
    campaign.ask()
    campaign.tell([{"run": run, "y": run} for run in range(1, 5)])


@pytest.fixture
def lab(forks, tmp_path):
    """A real lab's folder with its first batch pending, and the results in filled.csv."""
    import pandas as pd

    assert forks("init", "lab")[0] == forks("next", "lab")[0] == 0
    sheet = pd.read_csv(tmp_path / "lab" / "batch-01.csv")
    sheet.assign(strength=sheet.temperature / 10 + sheet.run % 3).to_csv(tmp_path / "filled.csv", index=False)
    return tmp_path / "lab"
