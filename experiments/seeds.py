"""One simulated campaign under many seeds."""

import hashlib
import re
from pathlib import Path
from typing import Any

import pandas as pd

from labtrio.experiments.campaign import Campaign
from labtrio.experiments.parallel import map_jobs
from labtrio.experiments.sources import brief, load_spec
from labtrio.formats.page import Grid, Page, Text
from labtrio.formats.writing import write_table
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.observations import Recommendation
from labtrio.simulators.registry import source_digest

MAX_SEEDS = 100_000


class Seeded(Frozen):
    seed: int
    digest: str
    recommendation: Recommendation | None


class Many(Frozen):
    campaigns: list[Seeded]
    table: str

    def page(self) -> Page:
        rows = [[each.seed, each.recommendation] for each in self.campaigns[:20]]
        return Page(
            f"{len(self.campaigns)} campaigns",
            [Grid(["seed", "recommendation"], rows), Text(f"All are in {self.table}.")],
        )


def parse_seeds(text: str) -> range:
    ends = re.fullmatch(r"(\d+)\.\.(\d+)", text.strip())
    if not ends or not 0 <= int(ends[2]) - int(ends[1]) < MAX_SEEDS:
        raise LabtrioError(
            f"seeds = {text!r} should be FIRST..LAST, such as 0..99, and at most {MAX_SEEDS:,} of them"
        )
    return range(int(ends[1]), int(ends[2]) + 1)


def run_seeds(source: str, seeds: range, out: Path, **where: Any) -> Many:
    """Each campaign has a folder of its own under `out`, which workers on other machines have to share."""
    spec, folder = load_spec(source)
    if spec.notebook and spec.hypotheses:
        raise LabtrioError(
            "with a notebook, each seed would depend on which finished before it; "
            "leave notebook out, and add the campaigns afterwards"
        )
    # A stored answer stands for this very campaign and this very simulator.
    asked = brief(spec, folder, 0).model_dump_json() + str(source_digest(spec.lab or "", folder))
    content = hashlib.sha256(asked.encode()).hexdigest()
    source = str(Path(source).resolve()) if Path(source).is_file() else source
    jobs = [{"source": source, "content": content, "seed": seed, "out": str(out.resolve())} for seed in seeds]
    done = [
        Seeded(**each)
        for each in map_jobs(_run_one, jobs, label="campaigns", store=out / "seeds.sqlite", **where)
    ]
    rows = [
        {"seed": each.seed, "digest": each.digest}
        | (each.recommendation.settings if each.recommendation else {})
        | {
            f"{name} {end}": x
            for name, interval in (each.recommendation.predicted if each.recommendation else {}).items()
            for end, x in interval
        }
        for each in done
    ]
    write_table(pd.DataFrame(rows), out / "seeds.csv", overwrite=True)
    return Many(campaigns=done, table=str(out / "seeds.csv"))


def _run_one(job: dict[str, Any]) -> dict[str, Any]:
    status = Campaign.create(job["source"], Path(job["out"]) / f"seed-{job['seed']}", job["seed"]).run()
    return status.model_dump(mode="json", include=set(Seeded.model_fields))
