"""Past a stated limit comes one line, under a cap on memory and on CPU time."""

import zipfile
from pathlib import Path

import pytest

FILE = 'budget = 48\nresponses.y.goal = "maximize"\nfactors.a = {low = 0, high = 1}\n'


def repeated(line, count):
    return FILE + "\n".join(line.replace("#", str(index)) for index in range(count))


def capped(forks, *words):
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * 4096
    status, output, errors = forks(*words, limits={"AS": in_use + 400_000_000, "CPU": 20})
    assert (status, output, errors.count("\n")) == (2, "", 1), errors
    return errors


TOO_MUCH = {
    "1,099,511,627,776 runs": repeated("factors.x# = {low = 0, high = 1}", 39),
    "factors has 41 items, and the limit is 40": repeated("factors.x# = {low = 0, high = 1}", 40),
    "responses has 31 items": repeated("responses.y#.max = 1", 30),
    "hypotheses has 201 items": repeated('[[hypotheses]]\nfactor = "a"\nshape = "rises"', 201),
    "constraints has 201 items": repeated("[[constraints]]\nterms.a = 1\nmax = 1", 201),
    "levels has 1,001 items": FILE + f"factors.b.levels = {list(range(1001))}",
    "settings should lie between": FILE + "factors.b = {low = -1e308, high = 1e308}",
    "limit of 5,000,000 characters": FILE + "#" * 6_000_000,
    "brackets are nested too deeply": FILE + "goal = " + "[" * 5000,
    "keys or brackets": FILE + "a." * 40_000 + "b = 1",
}


@pytest.mark.parametrize("words", TOO_MUCH)
def test_a_campaign_file_past_a_limit(forks, tmp_path, words):
    (tmp_path / "big.toml").write_text(TOO_MUCH[words])
    assert words in capped(forks, "design", "big.toml", "--strategy", "full")


def test_a_rules_file_of_gigabytes(forks, tmp_path):
    with (tmp_path / "rules.toml").open("wb") as file:
        file.truncate(3_000_000_000)
    assert "longer than the limit" in capped(forks, "rules", "list")


@pytest.mark.slow
def test_a_workbook_that_unpacks_to_gigabytes(forks, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/workbook.xml", "w", force_zip64=True) as part,
    ):
        for _ in range(200):
            part.write(b" " * 10_000_000)
    assert "unpacks to 2,000 MB" in capped(forks, "convert", "big.xlsx", "out.csv")


def test_running_out_of_memory_is_said_in_one_line(forks, monkeypatch):
    monkeypatch.setattr("labtrio.experiments.real_lab.write_file", lambda *_: bytearray(2**60))
    status, _, errors = forks("init", "new")
    assert (status, errors.count("\n")) == (2, 1) and "not enough memory" in errors
