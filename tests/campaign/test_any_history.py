"""Whatever a lab does in whatever order, the campaign takes it, ends, and replays."""

import numpy as np
import pytest
from pydantic import TypeAdapter

import labtrio
from labtrio.experiments.replay import replay
from labtrio.schema.messages import Event

FACTORS = {
    "c": {"levels": ["p", "q", 3]},
    "d": {"levels": [1, 2, 4, 8]},
    "e": {"low": 0.01, "high": 100, "scale": "log"},
    "f": {"low": 0, "high": 4, "step": 2, "hard_to_change": True},
}
OPTIONS = [
    {"design": {"strategy": "d-optimal", "runs": 12}, "batch": 6, "budget": 18},
    {"constraints": [{"terms": {"a": 5, "b": 1}, "max": 120}]},
    {"hypotheses": [{"factor": "a", "shape": "peaks", "between": [2, 5]}]},
    {"hypotheses": [{"factor": "a", "shape": "interacts", "other": "b", "smallest_effect": 0.01}]},
    {"responses": {"y": {"goal": "maximize", "smallest_effect": 1, "noise_sd": 2}, "z": {"max": 3}}},
    {"responses": {"y": {"target": 8}, "z": {"goal": "minimize"}}},
]
AMENDMENTS = [
    {"budget": 20},
    {"budget": 5},
    {"batch": 3},
    {"factors": {"a": {"low": 6, "high": 14, "step": 2}}},
    {"factors": {"b": {"levels": [55, 60.5]}}},
    {"safety": [{"factor": "a", "max": 9}]},
    {"responses": {"y": {"goal": "minimize"}}},
    {"responses": {"y": {"min": 5}, "z": {"goal": "maximize"}}},
]


def filled(bench, sheet, responses):
    rng, size = bench.rng, len(sheet)
    sheet = bench.measure(sheet).assign(**{"z": sheet.a.round()} if "z" in responses else {})
    mishaps = [
        lambda s: s.assign(y=s.y.where(rng.random(size) < 0.6)),
        lambda s: s.assign(status=rng.choice(["ok", "lost", "infeasible"], size)),
        lambda s: s.assign(y=s.y * rng.choice([1, 1, 1, 100], size)),
        lambda s: s.assign(y=0.0),
        lambda s: s.assign(b=70),
        lambda s: s.assign(operator=rng.choice(["Ann", "Bo", None], size), humidity=rng.random(size)),
        lambda s: s.assign(note=rng.choice(["", "spilt", "special treatment"], size)),
    ]
    for mishap in mishaps:
        sheet = mishap(sheet) if rng.random() < 0.15 else sheet
    return sheet.sample(frac=rng.choice([0.6, 1]), random_state=rng) if size > 1 else sheet


@pytest.mark.filterwarnings("ignore:Please check")
@pytest.mark.parametrize("seed", [0, 46, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 46))])
def test_it_ends_and_replays(bench, seed):
    rng = bench.rng = np.random.default_rng(seed)
    spec = {"budget": int(rng.integers(2, 20)), "batch": int(rng.choice([2, 4, 8, 12]))}
    spec["factors"] = bench.spec()["factors"] | {name: f for name, f in FACTORS.items() if rng.random() < 0.3}
    for option in OPTIONS[1:] if "f" in spec["factors"] else OPTIONS:
        spec |= option if rng.random() < 0.25 else {}
    campaign = bench.start(seed=seed, **spec)
    while len(sheet := campaign.ask()):
        if rng.random() < 0.2:
            campaign.amend(AMENDMENTS[rng.integers(len(AMENDMENTS))], "a change of mind")
        run = campaign.tell(filled(bench, sheet, campaign.spec.responses)).recorded[0]
        if (draw := rng.random()) < 0.15:
            campaign.withdraw(run, "wrong bottle")
        elif draw < 0.3:
            campaign.correct(run, {"y": 5}, "misread")
        elif draw < 0.4:
            campaign.retract("the wrong file")
    assert labtrio.Campaign.open(campaign.directory).status() == campaign.status()
    again = replay(campaign.directory)
    assert campaign.status().finished and (again.first_difference, again.not_rerun) == (None, {})
    events = TypeAdapter(list[Event])
    assert events.validate_json(events.dump_json(campaign.record.messages)) == campaign.record.messages
    if seed % 4 == 3:
        assert campaign.report().exists()
