"""Reproduces this campaign's analysis. Run it where labtrio is installed: python reproduce.py

data/inputs.json holds the runs of data/runs.csv, as each skill takes them. Change it to ask "what if".
"""

import json
from pathlib import Path

import labtrio

if __name__ == "__main__":
    inputs = json.loads((Path(__file__).parent / "data" / "inputs.json").read_text(encoding="utf-8"))
    results = {name: labtrio.load_skill(name).execute(each) for name, each in inputs.items()}
    print(json.dumps({name: each.model_dump(mode="json") for name, each in results.items()}, indent=1))
