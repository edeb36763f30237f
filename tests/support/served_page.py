"""`labtrio serve` in a process of its own, and a Chromium that can reach nothing else."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Server:
    """It is started in its own folder, as a person would start it."""

    def __init__(self, folder, **environment):
        self.folder, self.port, self.log = folder, 0, folder.parent / f"{folder.name}.log"
        self.environment = {
            key: value for key, value in os.environ.items() if "PYTEST" not in key
        } | environment
        self.start()

    def start(self):
        words = ["-P", "-m", "labtrio", "serve", "--no-browser", "--json", "--port", str(self.port)]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, *words],
                cwd=self.folder,
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        first_line = self.process.stdout.readline()
        assert first_line, self.log.read_text()
        self.link = json.loads(first_line)["url"]
        self.origin = self.link.partition("/?")[0]
        self.port = int(self.origin.rpartition(":")[2])

    def stop(self, at_once=False):
        self.process.kill() if at_once else self.process.terminate()
        self.process.wait(60)
        self.process.stdout.close()


def chromium_path():
    return shutil.which("chromium") or shutil.which("google-chrome")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=CHROMIUM_FLAGS)
        yield browser
        browser.close()
