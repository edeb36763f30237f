"""Made-up inputs of any size, for the cases in `growth`. Files go into the current folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labtrio.experiments.campaign import Campaign
from labtrio.schema.lab import stream

RANGES = {name: {"low": 0, "high": 1} for name in "abc"}
GOAL = {"y": {"goal": "maximize"}}
SPEC = {"budget": 5000, "factors": RANGES, "responses": GOAL}
CLAIMS = [{"id": name, "basis": "", "hypothesis": {"factor": name, "shape": "rises"}} for name in RANGES]


def _measured(settings: pd.DataFrame) -> pd.DataFrame:
    noise = stream(0, "noise", len(settings)).normal(0, 0.1, len(settings))
    return settings.assign(y=(5 + settings.a - 4 * (settings.b - 0.4) ** 2 + noise).round(3))


def table(rows: int) -> pd.DataFrame:
    rng = stream(0, "table")
    settings = pd.DataFrame(rng.random((rows, 3)).round(3), columns=list(RANGES))
    return _measured(settings).assign(
        block=np.arange(rows) * 4 // rows + 1,
        arm=rng.choice(["A", "B"], rows),
        event=rng.integers(2, size=rows),
    )


def csv(rows: int) -> str:
    table(rows).to_csv("table.csv", index=False)
    return "table.csv"


def export(times: int) -> str:
    """A kinetic run on 96 wells."""
    wells = [f"{row}{column}" for row in "ABCDEFGH" for column in range(1, 13)]
    values = np.random.default_rng(0).random((times, len(wells))).round(4)
    pd.DataFrame(values, pd.RangeIndex(times, name="Time [s]"), wells).to_csv("export.csv")
    return "export.csv"


def pending_plate(batch: int) -> str:
    """A PCR campaign in the folder `lab`, whose first plate is laid out."""
    spec = {"budget": 2 * batch, "batch": batch, "lab": "pcr", "responses": {"cq": {"goal": "minimize"}}}
    factors = {"mg": {"low": 1, "high": 4}, "anneal_temp": {"low": 55, "high": 65}}
    Campaign.create(
        spec | {"factors": factors, "bench": {"positions": 384, "replicates": 3}}, "lab"
    ).work_order()
    return "lab"


def roles(rows: int) -> dict[str, Any]:
    return {"table": table(rows), "factors": ["a", "b", "arm"], "nuisance": ["block"], "response": "y"}


def runs(count: int) -> list[dict[str, Any]]:
    return [
        {"run": number, "block": row["block"], "settings": {name: row[name] for name in RANGES}}
        for number, row in enumerate(table(count).to_dict("records"), 1)
    ]


def study(count: int) -> dict[str, Any]:
    observations = [run | {"values": {"y": y}} for run, y in zip(runs(count), table(count).y, strict=True)]
    return {"factors": RANGES, "responses": GOAL, "observations": observations}


def readings(count: int) -> list[dict[str, Any]]:
    return [{"run": number, "values": {"y": y}, "note": "fine"} for number, y in enumerate(table(count).y, 1)]


def lessons(count: int) -> list[dict[str, Any]]:
    return [
        {"name": str(run["run"]), "block": str(run["run"] // 8), "settings": run["settings"]}
        | {"anomalies": (["blisters"] if run["settings"]["a"] > 0.7 else [])}
        for run in runs(count)
    ]


def papers(count: int) -> str:
    from labtrio.benchmarks.speed.literature import made_up_export

    made_up_export(Path("papers.ris"), count)
    return "papers.ris"


def campaign_file(batch: int) -> str:
    """In the folder `lab`, with a budget of two batches."""
    ranges = "".join(f"factors.{name} = {{low = 0, high = 1}}\n" for name in RANGES)
    Path("lab").mkdir(exist_ok=True)
    text = f'budget = {2 * batch}\nbatch = {batch}\nresponses.y.goal = "maximize"\n{ranges}'
    Path("lab/campaign.toml").write_text(text, encoding="utf-8")
    return "lab/campaign.toml"


def simulated(batch: int) -> str:
    lab = "class Lab:\n def run(self, sheet, batch): return sheet.assign(y=batch.rng().normal(sheet.a))"
    file = Path(campaign_file(batch))
    file.with_name("own.py").write_text(lab, encoding="utf-8")
    file.write_text('lab = "own.py:Lab"\n' + file.read_text(encoding="utf-8"), encoding="utf-8")
    return str(file)


def lab(batch: int, recorded: int = 2) -> str:
    """That campaign after some batches. The last results, or with none the first, are in filled.csv."""
    campaign = Campaign.create(campaign_file(batch), "lab")
    for _ in range(recorded):
        campaign.tell(filled := _measured(campaign.ask()))
        filled.to_csv("filled.csv", index=False)
    if not recorded:
        _measured(campaign.ask()).to_csv("filled.csv", index=False)
    return "lab"


def rules(count: int) -> str:
    text = "".join(f'[[rules]]\nid = "r{index}"\nstep = "Rinse {index} times."\n' for index in range(count))
    Path("rules.toml").write_text(text, encoding="utf-8")
    return "rules.toml"


def notebook(batch: int) -> str:
    from labtrio.experiments.lessons import add
    from labtrio.experiments.notebook import Notebook

    add(Notebook(Path("notebook.sqlite")), [Path(lab(batch))])
    return "notebook.sqlite"


class Echo:
    """A model that hands a paragraph back, so that only the skill's own work is timed."""

    def ask(self, task: str, facts: Mapping[str, Any], reply: Any, *_: Any) -> Any:
        return reply(text=facts["paragraph"])
