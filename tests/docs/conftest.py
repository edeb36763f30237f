"""A reader of the manual, with the files, servers and bench work that its commands take for granted."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from manual import ROOT, fenced, run_python

import labtrio
from labtrio.agents.models.executor import DONE
from labtrio.benchmarks.speed._served import Server
from labtrio.formats.writing import write_table

DOCS = ROOT / "docs"
ABSTRACT = "We coated 48 epoxy panels. Curing raised adhesion by 2.1 MPa (95% CI 1.2 to 3.0)."


@pytest.fixture
def reader(tmp_path, monkeypatch, script, server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABTRIO_PRIVATE_HOSTS", "127.0.0.1")
    server.answer = lambda request: request.reply(f"<p>{ABSTRACT}</p>", Content_Type="text/html")
    script.configure(model_reply, "[caps]\ncalls = 1000\n")
    monkeypatch.delenv("LABTRIO_MODELS")
    with ExitStack() as running:
        yield Reader(server.url, running)


def model_reply(question, facts):
    """A model with nothing to add, but for the workflow that it is asked for."""
    step = {"id": "look", "skill": "describe", "inputs": {"table": "$inputs.file"}}
    return {
        "Ideas": {"hypotheses": []},
        "Concerns": {"concerns": []},
        "Flaws": {"flaws": []},
        "Choice": {"strategy": next(iter(facts.get("strategies", [None]))), "why": "It is first."},
        "Pick": {"skill": DONE, "why": "That is enough."},
        "_Chain": {"why": "As asked.", "steps": [step]},
    }[question]


class Reader:
    """Someone who follows the manual: has the files that it names, and does the work at the bench."""

    def __init__(self, page_address, running):
        self.page_address, self.running = page_address, running
        table = experiment()
        for name in ("results.csv", "trial.csv", "qc.csv"):
            table.to_csv(name, index=False)
        table[["run", "coat", "day", "gloss"]].to_csv("runs.csv", index=False)
        table[["primer", "heat", "coat", "day"]].to_csv("plan.csv", index=False)
        table[["primer", "coat", "yield"]].drop_duplicates(["primer", "coat"]).to_csv(
            "direct_arylation.csv", index=False
        )
        for count, name in enumerate(("week1.ris", "week2.ris", "scopus.ris"), start=1):
            Path(name).write_text(
                "".join(
                    f"TY  - JOUR\nTI  - Epoxy {n}\nPY  - 2021\nAB  - {ABSTRACT}\nER  - \n"
                    for n in range(count)
                )
            )
        Path("pubmed.nbib").write_text(f"PMID- 1\nDP  - 2020\nTI  - An epoxy primer\nAB  - {ABSTRACT}\n")
        Path("amplicon").mkdir()
        Path("amplicon/campaign.toml").write_text(fenced(DOCS / "pcr-plate.md", "toml")[0], "utf-8")
        Path("growth.toml").write_text(fenced(DOCS / "bench.md", "toml")[0], "utf-8")
        Path("export.txt").write_text("OD\t1\t2\t3\nA\t0.1\t0.2\t0.3\n")
        Path("map.csv").write_text("well,dose\nA1,0\nA2,1\nA3,10\n")
        samples = {
            "subject": np.arange(40) // 2,
            "diagnosis": np.repeat(["case", "control"], 20),
            "age": range(30, 70),
        }
        pd.DataFrame(samples).to_csv("samples.csv", index=False)
        Path("mine.py").write_text(fenced(DOCS / "critic-benchmark.md", "python")[-1])
        Path("agent.py").write_text(fenced(DOCS / "arena.md", "python")[0])
        Path("campaign.toml").write_text('lab = "coating"\n' + fenced(DOCS / "campaign-file.md", "toml")[0])
        pd.DataFrame({"temperature": [70, 90, 90, 70], "additive": [1, 2, 1, 2], "catalyst": "none"}).to_csv(
            "mine.csv", index=False
        )
        table.to_excel("export.xlsx", sheet_name="Results", index=False)

    def run(self, words, forks):
        words = [self.filled_in(word) for word in words]
        match words:
            case ["mcp"]:  # until its input ends
                done = subprocess.run(
                    [sys.executable, "-m", "labtrio", "mcp"], input="", capture_output=True, text=True
                )
                return done.returncode, done.stdout, done.stderr
            case ["serve", *folder]:  # until it has given its link
                (served := Path(*folder or ["lab"]).resolve()).mkdir()
                Server(served).stop()
                return 0, "", ""
            case ["record", _, sheet] if "batch-" in sheet:
                fill(sheet)
            case ["assay", *_]:
                read_a_plate()
            case ["draft", folder, *_]:
                labtrio.Campaign.create("coating", folder, seed=7).run()
            case ["notebook", "add", *_]:
                run_python(DOCS / "memory.md")
        return forks(*words)

    def filled_in(self, word):
        if word == "tcp://HOST:8786":
            from distributed import LocalCluster

            cluster = LocalCluster(
                n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            return self.running.enter_context(cluster).scheduler_address
        if word == "R-1a2b3c":
            return re.search(r"R-\w{6}", Path("rules.toml").read_text())[0]
        return word.replace("=ADDRESS", f"={self.page_address}")


def experiment():
    """One sound study, with a column for every name that the manual uses."""
    factors = {"primer": ["none", "epoxy"], "heat": [80, 120], "coat": ["old", "new"]}
    table = labtrio.design(
        {name: {"levels": levels} for name, levels in factors.items()}, runs=24, blocks=3
    ).table
    random = np.random.default_rng(0)
    results = {name: random.normal(20, 2, 24) for name in ("yield", "adhesion", "gloss", "cq", "weeks")}
    return table.rename(columns={"block": "day"}).assign(
        **results,
        temp=table.heat,
        catalyst=table.primer,
        arm=table.coat,
        relapse=random.integers(0, 2, 24),
        date=pd.Timestamp("2024-02-18") + pd.to_timedelta(table.run, unit="D"),
    )


def fill(path):
    sheet = labtrio.read_table(path)
    write_table(sheet.assign(strength=sheet.temperature / 10 + sheet.run % 3), path, overwrite=True)


def read_a_plate():
    """A short kinetic read of two wells, and their map."""
    Path("reader.csv").write_text("Time [s],A1,A2,A3\n0,0.1,0.1,0.1\n60,0.3,0.5,0.1\n120,0.5,0.9,0.1\n")
    Path("map.csv").write_text("well,sample\nA1,liver\nA2,kidney\nA3,blank\n")
