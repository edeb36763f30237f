import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import labtrio
from labtrio import LabtrioError
from labtrio.experiments.replay import replay

OWN_LAB = """
import labtrio, pathlib, time
class Lab:
    def run(self, sheet, batch):
        pathlib.Path(__file__).with_name("ran").touch()
        {fault}
        return sheet.assign(y=batch.rng().normal(10 - (sheet.a - 3) ** 2 / 9, 0.1))
"""


def own_lab(bench, fault="pass", **changes):
    (bench.folder / "mylab.py").write_text(OWN_LAB.format(fault=fault))
    return bench.start(lab=f"{bench.folder / 'mylab.py'}:Lab", budget=16, **changes)


def tampered(coating, tmp_path, statement):
    shutil.copy(coating.directory / "journal.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "journal.sqlite", isolation_level=None)) as database:
        database.execute(statement)
    return tmp_path


def test_the_digest_is_the_same_in_another_process_folder_hash_seed_and_thread_setting(
    coating, command, tmp_path
):
    changed = os.environ | {"PYTHONHASHSEED": "123", "OPENBLAS_NUM_THREADS": "2"}
    result = json.loads(
        command("run", "coating", "--seed", 7, "--out", "far away", "--json", env=changed).stdout
    )
    assert result["digest"] == coating.digest
    assert result["recommendation"]["settings"] == coating.recommendation().settings
    assert (tmp_path / "far away" / "report.html").exists()


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_an_interrupted_run_resumes_to_the_same_digest(coating, tmp_path, how):
    if not hasattr(signal, "SIGKILL"):
        pytest.skip("needs POSIX signals")
    words = [sys.executable, "-m", "labtrio", "run", "coating", "--seed", "7", "--out", tmp_path]
    with subprocess.Popen(words, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as running:
        assert any("Batch 2 goes" in line for line in running.stderr)
        running.send_signal(getattr(signal, how))
        assert "Traceback" not in running.stderr.read()
    assert running.returncode != 0
    assert labtrio.Campaign.create("coating", tmp_path, seed=7).run().digest == coating.digest


@pytest.mark.parametrize(
    ("name", "seed", "words"), [("coating", 8, "seed 7, not 8"), ("pcr", 7, "a different campaign")]
)
def test_a_folder_with_another_campaign_is_refused(coating, name, seed, words):
    before = (coating.directory / "journal.sqlite").read_bytes()
    with pytest.raises(LabtrioError, match=words):
        labtrio.Campaign.create(name, coating.directory, seed)
    assert (coating.directory / "journal.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    "statement",
    [
        "update events set body = replace(body, 'glue failed', 'fine') where kind = 'results'",
        "delete from events where number > 40",
        "delete from events where number = 20",
        "update events set skill = 'clean' where kind = 'rulings'",
    ],
)
def test_an_edited_or_shortened_journal_is_noticed(coating, tmp_path, statement):
    folder = tampered(coating, tmp_path, statement)
    assert not replay(folder).matches
    with pytest.raises(LabtrioError, match="was edited"):
        labtrio.Campaign.open(folder)


def test_a_newer_format_is_refused(coating, tmp_path):
    with pytest.raises(LabtrioError, match=r"format 2 .* upgrade"):
        labtrio.Campaign.open(tampered(coating, tmp_path, "pragma user_version = 2"))


def test_a_truncated_file_is_refused(coating, tmp_path):
    (tmp_path / "journal.sqlite").write_bytes((coating.directory / "journal.sqlite").read_bytes()[:30_000])
    with pytest.raises(LabtrioError, match="malformed"):
        labtrio.Campaign.open(tmp_path)


def test_someone_elses_lab_runs_only_on_request(bench):
    campaign = own_lab(bench)
    campaign.run()
    (bench.folder / "ran").unlink()
    labtrio.Campaign.open(campaign.directory).report()
    assert replay(campaign.directory).matches and not (bench.folder / "ran").exists()
    assert replay(campaign.directory, run_lab=True).matches and (bench.folder / "ran").exists()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("raise ValueError('the oven\\nis on fire')", "batch 1: ValueError: the oven is on fire"),
        ("time.sleep(5)", "no answer in 0.5 s"),
        ("sheet = sheet[1:]", "no row for run 1"),
        ("return None", "a table should be"),
        ("return labtrio.LabResult(sheet.assign(y=1), hours=float('nan'))", "hours = nan"),
        ("return labtrio.LabResult(sheet.assign(y=1), traces={'melt': 3})", "a table should be"),
    ],
)
def test_a_lab_that_fails_loses_nothing(bench, fault, words):
    campaign = own_lab(bench, fault, lab_timeout=0.5 if "sleep" in fault else 60)
    with pytest.raises(LabtrioError, match=words):
        campaign.run()
    assert campaign.status().pending == list(range(1, 9))


def test_a_lab_that_gives_only_nan_ends_with_no_recommendation(bench):
    campaign = own_lab(bench, "return sheet.assign(y=float('nan'))")
    status = campaign.run()
    assert status.finished and status.recommendation is None
    assert "too few results" in campaign.report().read_text(encoding="utf-8")
