import warnings

import numpy as np
import pytest

import labtrio
from labtrio.experiments.real_lab import next_sheet, open_folder


class Bench:
    """A process with its peak of 10 at a = 3, b = 70, and a campaign file for it."""

    def __init__(self, folder):
        self.folder, self.rng = folder, np.random.default_rng(1)

    def spec(self, **changes):
        factors = {"a": {"low": 0, "high": 10}, "b": {"low": 50, "high": 100, "step": 1}}
        return {
            "budget": 24,
            "batch": 8,
            "factors": factors,
            "responses": {"y": {"goal": "maximize"}},
        } | changes

    def start(self, name="campaign", seed=1, **changes):
        return labtrio.Campaign.create(self.spec(**changes), self.folder / name, seed)

    def truth(self, settings):
        return 10 - ((settings["a"] - 3) / 3) ** 2 - ((settings["b"] - 70) / 15) ** 2

    def measure(self, sheet):
        return sheet.assign(y=self.truth(sheet) + self.rng.normal(0, 0.1, len(sheet)))

    def drive(self, campaign, measure=None):
        """Finish the campaign, and return every sheet that it asked for."""
        sheets = []
        while len(sheet := campaign.ask()):
            sheets.append(sheet)
            campaign.tell((measure or self.measure)(sheet))
        return sheets

    def shortfall(self, campaign):
        return 10 - self.truth(campaign.recommendation().settings)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def coating(tmp_path_factory):
    """The built-in coating campaign, finished and written up. Tests only read it."""
    campaign = labtrio.Campaign.create("coating", tmp_path_factory.mktemp("coating"), seed=7)
    campaign.run()
    campaign.report()
    return campaign


class Primer:
    """A real lab that works from campaign.toml and filled sheets, as the commands do."""

    TOML = """name = "primer"
budget = 24
batch = 8
[factors]
temp = { low = 60, high = 120, step = 1, unit = "C" }
time = { low = 1, high = 8, step = 0.5, unit = "h" }
[responses.strength]
goal = "maximize"
unit = "MPa"
"""

    def __init__(self, folder, text=TOML):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.write(text)

    def write(self, text):
        (self.folder / "campaign.toml").write_text(text, encoding="utf-8")

    def edit(self, old, new):
        text = (self.folder / "campaign.toml").read_text(encoding="utf-8")
        assert old in text
        self.write(text.replace(old, new))

    def next(self, seed=None, **options):
        return next_sheet(open_folder(self.folder, seed), **options)

    def filled(self, truth=None):
        """The next batch with its results. The best is at 105 C and 4 h."""
        runs = self.next().runs
        mean = truth(runs) if truth else 12 - ((runs.temp - 105) / 20) ** 2 - (runs.time - 4) ** 2 / 4
        return runs.assign(strength=(mean + 0.1 * np.sin(7 * runs.run)).round(2))

    def record(self, sheet):
        sheet.to_csv(file := self.folder.parent / "filled.csv", index=False)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return open_folder(self.folder).tell(file)

    def finish(self, truth=None):
        while not self.next().finished:
            self.record(self.filled(truth))

    @property
    def campaign(self):
        return labtrio.Campaign.open(self.folder)

    def run(self, number):
        return next(each for each in self.campaign.record.state.observations if each.run == number)


@pytest.fixture
def labs(tmp_path):
    """Makes a real lab's folder, with some lines before or after the usual campaign file."""
    return lambda name, before="", after="": Primer(tmp_path / name, before + Primer.TOML + after)


@pytest.fixture
def primer(labs):
    return labs("p")
