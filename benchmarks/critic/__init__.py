"""The critic's benchmark: what it finds, how often it cries wolf, whether its repairs work, and its worth."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from labtrio.benchmarks.critic import planning
from labtrio.benchmarks.critic.cases import Recipe, make_case, recipes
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
_PLANS_A_REPEAT = 40  # for the power warnings
_CAMPAIGNS_A_REPEAT = 4  # of each habit and source, half of them with a real effect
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
    names = list(dict.fromkeys([*BUILT_IN, *critics]))
    for name in names:
        load_critic(name)
    if set(critics) & set(MODELS):  # the cap on a model's cost is counted in one process
        where |= {"workers": 1, "scheduler": None}
    studies = list(recipes(seed, repeats, _known(kinds)))
    run: Callable[..., list[Any]] = partial(map_jobs, **where)
    found: dict[str, Any] = {}
    if "detection" in parts:
        found |= _detection(studies, names, run)
    if "power" in parts:
        jobs = [{"seed": seed, "repeat": repeat} for repeat in range(_PLANS_A_REPEAT * repeats)]
        found["power"] = planning.power_score(run(planning.judge_power, jobs, label="power"))
    if "repair" in parts:
        plans = [each.model_dump() for each in studies if _is_to_be_repaired(each)]
        found["repair"] = planning.repair_score(run(planning.judge_repair, plans, label="repairs"))
    if "worth" in parts:
        found["worth"] = worth_score(run(campaign, _campaigns(seed, repeats), label="campaigns"))
    return Results(seed=seed, repeats=repeats, **found)


def _detection(
    studies: Sequence[Recipe], critics: list[str], run: Callable[..., list[Any]]
) -> dict[str, Any]:
    jobs = [{"recipe": each.model_dump(), "critics": critics} for each in studies]
    rows = run(judge, jobs, label="studies")
    return {
        "studies": len(rows),
        "unscored": sum(not row["scored"] for row in rows),
        "critics": {name: score(rows, name) for name in critics},
    }


def _is_to_be_repaired(recipe: Recipe) -> bool:
    """Strong flaws that a plan already shows. A repair needs no results, so one source in four will do."""
    is_strong = recipe.strength in (0.8, 0.95)
    return is_strong and recipe.runs <= 64 and recipe.kind not in _BEYOND_A_PLAN and recipe.repeat % 4 == 0


def _campaigns(seed: int, repeats: int) -> list[dict[str, Any]]:
    return [
        {"seed": seed, "habit": habit, "source": source, "repeat": repeat}
        for habit, source, repeat in product(HABITS, WORLDS, range(_CAMPAIGNS_A_REPEAT * repeats))
    ]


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
