"""The core without its extras, and on a large Windows machine."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from labtrio.experiments import parallel

WITHOUT_LITERATURE = """
import sys
sys.modules.update(dict.fromkeys(["bibtexparser", "httpx", "pylatexenc", "rapidfuzz", "trafilatura"]))
import labtrio
from labtrio.experiments.library.checking import check_skills
labtrio.function_schemas()
checked = check_skills(["cite", "digest", "extract", "fetch", "query", "screen"])
assert not checked.problems, checked.problems
print(*checked.skipped)
"""


def test_without_the_literature_extra_skills_load_and_name_the_command():
    done = subprocess.run([sys.executable, "-c", WITHOUT_LITERATURE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "fetch was not fully checked" in done.stdout and 'pip install ".[literature]"' in done.stdout


def test_windows_gets_no_more_workers_than_it_allows(monkeypatch):
    asked = []

    def pool(workers, context):
        asked.append(workers)
        return ThreadPoolExecutor(1)

    monkeypatch.setattr(parallel, "ProcessPoolExecutor", pool)
    monkeypatch.setattr(parallel.sys, "platform", "win32")
    assert len(list(parallel._on_cores(abs, {str(n): n for n in range(200)}, 128))) == 200
    assert asked == [61]
