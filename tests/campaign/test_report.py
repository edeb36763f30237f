import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import labtrio

NASTY = '=1+1 <script>document.title="owned"</script> $x^$ "é" 温度'


def test_the_answer_comes_first_and_nothing_is_fetched(coating):
    html = (coating.directory / "report.html").read_text(encoding="utf-8")
    headings = re.findall(r"<h2>(.*?)</h2>", html)
    assert html.index('class="answer"') < html.index("<h2>")
    assert (headings[0], headings[-1]) == ("What matters", "Transcript")
    assert not re.search(r'(src|href)="(?!data:)', html)
    for link in re.findall(r"\]\((.*?)\)", (coating.directory / "report.md").read_text(encoding="utf-8")):
        assert (coating.directory / link).exists()


def test_the_raw_data_has_every_pull(coating):
    raw = pd.read_csv(coating.directory / "data" / "readings.csv")
    assert len(raw) == len(coating.record.state.readings)
    assert set(raw[raw.failure_mode == "glue"].ruling) == {"exclude"}


def test_the_script_reproduces_the_analysis(coating):
    done = subprocess.run(
        [sys.executable, coating.directory / "reproduce.py"], capture_output=True, check=True
    )
    again, status = json.loads(done.stdout), coating.status().model_dump(mode="json")
    assert again["recommend"]["best"] == status["recommendation"]
    assert [each["effect"] for each in again["judge"]["verdicts"]] == [
        each["effect"] for each in status["verdicts"]
    ]


def test_in_a_browser_the_figures_show_and_users_text_stays_text(bench):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    factors = bench.spec()["factors"] | {NASTY: {"levels": [NASTY, "plain"]}}
    campaign = bench.start(name="nasty", budget=16, factors=factors)
    bench.drive(campaign, lambda sheet: bench.measure(sheet).assign(note=NASTY))
    report = campaign.report()
    probe = bench.folder / "probe.html"
    probe.write_text(
        '<iframe src="nasty/report.html" onload="const page = this.contentDocument; '
        "document.title = JSON.stringify(["
        '[...page.images].map(image => image.naturalWidth > 0), page.scripts.length, page.title])"></iframe>'
    )
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
    ]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={bench.folder / 'profile'}", "--dump-dom"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    dom = subprocess.run(
        [browser, *flags, probe.as_uri()], capture_output=True, encoding="utf-8", timeout=120
    ).stdout
    assert json.loads(re.search(r"<title>(.*?)</title>", dom)[1]) == [[True] * 5, 0, "campaign"]
    assert "'=1+1" in (report.parent / "data" / "readings.csv").read_text(encoding="utf-8")
    assert NASTY not in (report.parent / "reproduce.py").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["data/runs.csv", "report.md", "report.html", "reproduce.py"])
def test_a_first_report_replaces_no_file_of_the_users(bench, name):
    campaign = bench.start()
    own = campaign.directory / name
    own.parent.mkdir(exist_ok=True)
    own.write_text("mine")
    with pytest.raises(labtrio.LabtrioError, match=f"would replace .*{own.name}"):
        campaign.report()
    assert own.read_text() == "mine"
    own.unlink()
    before = campaign.report().read_text(encoding="utf-8")
    campaign.ask()
    assert campaign.report().read_text(encoding="utf-8") != before


def test_nothing_is_written_through_a_linked_folder(bench):
    campaign, elsewhere = bench.start(), bench.folder / "elsewhere"
    elsewhere.mkdir()
    (campaign.directory / "data").symlink_to(elsewhere)
    with pytest.raises(labtrio.LabtrioError, match="data is a link"):
        campaign.report()
    assert not any(elsewhere.iterdir())
