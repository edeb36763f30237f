import json
import warnings

import numpy as np
import pandas as pd
import pytest

import labtrio


class Assay:
    """An enzyme assay on 96 wells, whose rate peaks at ph 7 and 100 mM of salt."""

    def __init__(self, folder):
        self.folder, self.rng = folder, np.random.default_rng(0)

    def spec(self, bench=None, **changes):
        factors = {"ph": {"low": 5, "high": 9, "step": 0.1}, "salt": {"low": 0, "high": 300, "step": 10}}
        spec = {"budget": 24, "batch": 8, "factors": factors, "responses": {"rate": {"goal": "maximize"}}}
        return spec | {"bench": {"positions": 96, "replicates": 3} | (bench or {})} | changes

    def start(self, bench=None, **changes):
        return labtrio.Campaign.create(self.spec(bench, **changes), self.folder / "campaign", seed=1)

    def file(self, bench=None, **changes):
        """The campaign as a TOML file of inline tables."""

        def toml(value):
            if isinstance(value, dict):
                return "{" + ", ".join(f'"{key}" = {toml(each)}' for key, each in value.items()) + "}"
            return json.dumps(value)

        text = "".join(f"{key} = {toml(value)}\n" for key, value in self.spec(bench, **changes).items())
        (path := self.folder / "assay.toml").write_text(text, encoding="utf-8")
        return path

    def rates(self, wells, noise=0.05, **controls):
        """By well. Keywords give the controls' rates."""
        truth = 10 - (wells.ph.astype(float) - 7) ** 2 - ((wells.salt.astype(float) - 100) / 100) ** 2
        if "control" in wells:
            truth = truth.fillna(wells.control.map(controls).astype(float))
        place = wells.position if "position" in wells else wells.well
        return pd.Series((truth + self.rng.normal(0, noise, len(wells))).round(4).to_numpy(), place)

    def grid(self, values, name="export.csv"):
        """A plate reader's plain grid, which has a reading for the empty wells too."""
        cells = [[values.get(f"{row}{column}", 0.001) for column in range(1, 13)] for row in "ABCDEFGH"]
        pd.DataFrame(cells, list("ABCDEFGH"), range(1, 13)).to_csv(path := self.folder / name)
        return path

    def tell(self, campaign, *args, **options):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return campaign.tell(*args, **options)


@pytest.fixture
def assay(tmp_path):
    return Assay(tmp_path)
