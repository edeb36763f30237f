"""`labtrio serve` in a process of its own, and a Chromium that can reach nothing else."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Server:
    """It is started in its folder, as a person would start it, and keeps its port if it is started again."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port, self.log = folder, 0, folder.with_suffix(".log")
        self.start()

    def start(self) -> None:
        command = [
            sys.executable,
            "-P",
            "-m",
            "labtrio",
            "serve",
            "--no-browser",
            "--json",
            f"--port={self.port}",
        ]
        plain = {
            key: value for key, value in os.environ.items() if "PYTEST" not in key
        }  # NiceGUI looks for it
        with self.log.open("a") as log:
            self._process = subprocess.Popen(
                command, cwd=self.folder, env=plain, stdout=subprocess.PIPE, stderr=log
            )
        assert self._process.stdout
        with self._process.stdout as said:
            if not (first_line := said.readline()):
                raise RuntimeError(self.log.read_text())
        self.link: str = json.loads(first_line)["url"]
        self.origin = self.link.partition("/?")[0]
        self.port = int(self.origin.rpartition(":")[2])

    def stop(self, at_once: bool = False) -> None:
        (self._process.kill if at_once else self._process.terminate)()
        self._process.wait(60)


def chromium_path() -> str | None:
    return shutil.which("chromium") or shutil.which("google-chrome")


@contextmanager
def chromium() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_CHROMIUM_FLAGS)
        yield browser
        browser.close()
