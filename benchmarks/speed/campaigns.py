"""Campaigns: by command, by ask and tell, and with a long record."""

from labtrio.benchmarks.speed import Case

_BENCH = """
import itertools, labtrio, numpy as np, pandas as pd
rng, folders = np.random.default_rng(0), (f"campaign-{number}" for number in itertools.count())
def spec(factors, budget, batch, **more):
    ranges = {f"x{index}": {"low": 0, "high": 1} for index in range(factors)}
    return dict(budget=budget, batch=batch, factors=ranges, responses={"y": {"goal": "maximize"}}, **more)
def measured(sheet):
    x = sheet.filter(regex="^x").to_numpy()
    truth = np.exp(-((x - 0.35) ** 2) @ (3 / np.arange(1, x.shape[1] + 1)))
    return sheet.assign(y=truth + rng.normal(0, 0.03, len(x)))
def driven(spec, rounds=1000):
    campaign = labtrio.Campaign.create(spec, next(folders))
    while rounds and len(sheet := campaign.ask()):
        campaign.tell(measured(sheet))
        rounds -= 1
    return campaign
def history(runs, factors):
    table = pd.DataFrame(rng.random((runs, factors))).add_prefix("x")
    measured(table).assign(block=np.arange(runs) // 50).to_csv("old.csv", index=False)
driven(spec(3, 16, 8))
"""
_DONE = "labtrio_command('run', 'coating', '--out', 'done')"
_LAB = "labtrio_command('init', 'lab'); labtrio_command('next', 'lab')"
_FILLED = """
import pandas as pd
sheet = pd.read_csv("lab/batch-01.csv")
sheet.assign(strength=sheet.temperature / 10 + sheet.run % 3).to_csv("filled.csv", index=False)
"""

CASES = [
    Case(name="command run coating, with report", code="labtrio_command('run', 'coating', '--seed', '7')"),
    Case(name="command run pcr, with report", code="labtrio_command('run', 'pcr', '--seed', '7')"),
    Case(name="command replay", prepare=_DONE, code="labtrio_command('replay', 'done')"),
    Case(name="command status", prepare=_DONE, code="labtrio_command('status', 'done')"),
    Case(name="command report", prepare=_DONE, code="labtrio_command('report', 'done')"),
    Case(name="command init and next", code=_LAB),
    Case(
        name="command record", prepare=_LAB + _FILLED, code="labtrio_command('record', 'lab', 'filled.csv')"
    ),
    Case(name="campaign of 48 runs, 6 factors", setup=_BENCH, code="driven(spec(6, 48, 8))", repeats=5),
    Case(name="campaign of 480 runs in batches of 48", setup=_BENCH, code="driven(spec(6, 480, 48))"),
    *(
        Case(
            name=f"campaign's round {number}, opened afresh",
            setup=_BENCH + f"folder = driven(spec(6, 480, 8), {number - 1}).directory",
            code="campaign = labtrio.Campaign.open(folder); campaign.tell(measured(campaign.ask()))",
        )
        for number in (5, 50)
    ),
    *(
        Case(
            name=f"campaign's batch of 96 from {runs:,} earlier runs, 15 factors",
            setup=_BENCH + f"history({runs}, 15)",
            code="labtrio.Campaign.create(spec(15, 192, 96, history='old.csv'), 'large').ask()",
        )
        for runs in (100, 1000, 5000)
    ),
]
