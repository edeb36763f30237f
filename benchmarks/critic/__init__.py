"""The critic's benchmark: what it finds, how often it cries wolf, whether its repairs work, and its worth."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labtrio.benchmarks.critic import planning
from labtrio.benchmarks.critic.cases import make_case, recipes
from labtrio.benchmarks.critic.critics import BUILT_IN, MODELS, load_critic
from labtrio.benchmarks.critic.detection import Score, judge, score
from labtrio.benchmarks.critic.flaws import FLAWS
from labtrio.benchmarks.critic.sound import SOUND
from labtrio.benchmarks.critic.worlds import WORLDS
from labtrio.benchmarks.critic.worth import HABITS, Worth, campaign, worth_score
from labtrio.experiments.parallel import map_jobs
from labtrio.formats.saving import write_file
from labtrio.formats.writing import write_table
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.lab import stream

PARTS = ("detection", "power", "repair", "worth")
_BEYOND_A_PLAN = ("lost_runs", "shift", "hidden")


class Results(Frozen):
    """`unscored` counts planted ties that happened to cause no bias to speak of."""

    seed: int
    repeats: int
    studies: int = 0
    unscored: int = 0
    exported: str | None = None
    critics: dict[str, Score] = {}
    power: planning.PowerScore | None = None
    repair: planning.RepairScore | None = None
    worth: dict[str, Worth] = {}


def run_benchmark(
    seed: int,
    repeats: int,
    parts: Sequence[str] = PARTS,
    kinds: Sequence[str] = (),
    critics: Sequence[str] = (),
    **where: Any,
) -> Results:
    """`repeats` is the number of studies for each kind, strength and size. `where` goes to `map_jobs`."""
    names, found = list(dict.fromkeys([*BUILT_IN, *critics])), dict[str, Any]()
    for name in names:
        load_critic(name)
    if set(critics) & set(MODELS):  # the cap on a model's cost is counted in one process
        where |= {"workers": 1, "scheduler": None}
    studies = [recipe.model_dump() for recipe in recipes(seed, repeats, _known(kinds))]
    if "detection" in parts:
        rows = map_jobs(
            judge, [{"recipe": each, "critics": names} for each in studies], label="studies", **where
        )
        found |= {"studies": len(rows), "unscored": sum(not row["scored"] for row in rows)}
        found["critics"] = {name: score(rows, name) for name in names}
    if "power" in parts:
        jobs = [{"seed": seed, "repeat": repeat} for repeat in range(40 * repeats)]
        found["power"] = planning.power_score(map_jobs(planning.judge_power, jobs, label="power", **where))
    if "repair" in parts:
        plans = [each for each in studies if each["strength"] in (0.8, 0.95) and each["runs"] <= 64]
        plans = [each for each in plans if each["kind"] not in _BEYOND_A_PLAN and each["repeat"] % 4 == 0]
        found["repair"] = planning.repair_score(
            map_jobs(planning.judge_repair, plans, label="repairs", **where)
        )
    if "worth" in parts:
        campaigns = [
            {"seed": seed, "habit": habit, "source": source, "repeat": repeat}
            for habit in HABITS
            for source in WORLDS
            for repeat in range(4 * repeats)
        ]
        found["worth"] = worth_score(map_jobs(campaign, campaigns, label="campaigns", **where))
    return Results(seed=seed, repeats=repeats, **found)


def export_cases(folder: Path, seed: int, repeats: int, kinds: Sequence[str] = ()) -> Results:
    """A CSV file for each study, under a name that gives nothing away, and `cases.json` with the answers."""
    chosen = list(recipes(seed, repeats, _known(kinds)))
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise LabtrioError(f"{folder} is not empty; export into a new folder")
    entries = []
    for number, recipe in enumerate(
        sorted(chosen, key=lambda each: stream(seed, "export", each.name).random()), 1
    ):
        case, file = make_case(recipe), f"study-{number:05}.csv"
        write_table(case.table, folder / file)
        made = recipe.model_dump() | {"source": recipe.source}
        entries.append({"file": file, "roles": case.roles, "made": made, "answer": case.answer.model_dump()})
    write_file(folder / "cases.json", json.dumps(entries, indent=1))
    return Results(seed=seed, repeats=repeats, studies=len(entries), exported=str(folder))


def _known(kinds: Sequence[str]) -> Sequence[str]:
    for kind in kinds:
        if kind not in FLAWS | SOUND:
            raise LabtrioError(unknown("kind", kind, [*FLAWS, *SOUND]))
    return kinds
