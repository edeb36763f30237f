import pytest
from click.testing import CliRunner

from labtrio import LabtrioError
from labtrio.agents.models import configured
from labtrio.benchmarks.critic import run_benchmark
from labtrio.benchmarks.critic.flaws import FLAWS
from labtrio.benchmarks.critic.models import _models, alone, with_skills
from labtrio.cli import cli
from labtrio.experiments.library.running import run_skill
from labtrio.experiments.workflows.engine import run_workflow
from labtrio.formats.table import as_table
from labtrio.skills import load_skill

PAGE = """---
name: gist
description: Says it in a word, by a model.
metadata: {version: "1.0", domain: test, layer: act, roles: executor}
---
"""
CODE = """
from pydantic import BaseModel
class Input(BaseModel):
    text: str
class Output(BaseModel):
    gist: str
def run(request, model):
    return model.ask("Shorten.", {"text": request.text}, Output, "writing")
"""


def chain(**inputs):
    return {"why": "A first look.", "steps": [{"id": "look", "skill": "describe", "inputs": inputs}]}


def test_a_proposal_is_validated_and_runs_only_when_approved(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("x,y\n1,secret\n2,b\n")
    script.configure([chain(table="$nowhere.table"), chain(table="$inputs.file")])
    done = CliRunner().invoke(cli, ["workflow", "p.toml", "--propose", "summarise it", "--set", "file=a.csv"])
    assert done.exit_code == 0 and "Nothing was run" in done.output and not (tmp_path / "runs").exists()
    assert "no step 'nowhere'" in script.heard[1][-1] and "secret" not in str(script.heard)
    assert run_workflow("p.toml", "out").steps["look"].output["rows"] == 2
    assert "outside" in run_workflow("p.toml", "out", {"file": "../a.csv"}).steps["look"].error


def test_a_skill_gets_the_model_and_a_workflow_keeps_its_replies_and_its_cap(script, tmp_path, monkeypatch):
    for name, text in {"SKILL.md": PAGE, "__init__.py": CODE}.items():
        (tmp_path / "gist").mkdir(exist_ok=True)
        (tmp_path / "gist" / name).write_text(text)
    monkeypatch.setenv("LABTRIO_SKILLS", str(tmp_path / "gist"))
    flow = tmp_path / "flow.toml"
    flow.write_text('inputs.text = {}\nsteps = [{skill = "gist", with = {text = "$inputs.text"}}]')
    with pytest.raises(LabtrioError, match="gist needs a model"):
        run_skill(load_skill("gist"), {"text": "long"}, configured())
    script.configure(lambda title, facts: {"gist": facts["text"][:2]}, "[caps]\ncalls = 1")
    assert run_skill(load_skill("gist"), {"text": "long"}, configured()).gist == "lo"
    assert run_workflow(flow, tmp_path / "out", {"text": "long"}).usage.calls == 1
    assert "cap on calls" in run_workflow(flow, tmp_path / "out", {"text": "other"}).steps["gist"].error


def test_a_model_is_scored_alone_and_with_the_skills(script):
    _models.cache_clear()
    table = as_table({"coat": ["old"] * 3 + ["new"] * 3, "day": ["Mon"] * 3 + ["Tue"] * 3})
    roles = {"factors": ["coat"], "nuisance": ["day"]}
    script.configure([{"flaws": [{"columns": ["coat", "day"]}]}, {"flaws": []}], "[caps]\ncalls = 2")
    assert alone(table, roles)[0].columns == ["coat", "day"] and "already_found" not in script.heard[0][1]
    assert with_skills(table, roles)[0].code == "confounded" and "already_found" in script.heard[1][1]
    with pytest.raises(LabtrioError, match="cannot be scored"):
        alone(table, roles)
    _models.cache_clear()


def test_the_guard_lets_a_fair_rewrite_through_and_stops_a_swap(script):
    text = "We did 48 runs. Adhesion was got to be 7.2 MPa, and the gloss it was 81%, at 95 °C [3]."
    fair = "In 48 runs, adhesion reached 7.2 MPa and gloss 81% at 95 °C [3]."
    swapped = "In 48 runs, gloss reached 7.2 MPa and adhesion 81% at 95 °C [3]."
    script.configure([{"text": swapped}, {"text": fair}])
    assert run_skill(load_skill("polish"), {"text": text}, configured()).text == fair
    assert "has moved to another" in script.heard[1][-1]


def test_the_benchmark_scores_a_silent_model_at_nothing_and_with_the_skills_as_the_skills(script):
    _models.cache_clear()
    script.configure(lambda *_: {"flaws": []})
    scores = run_benchmark(1, 1, ["detection"], [next(iter(FLAWS))], ["model", "model+skills"]).critics
    assert scores["model"].recall.value == 0 < scores["labtrio"].recall.value
    assert scores["model+skills"].recall == scores["labtrio"].recall and script.heard
    _models.cache_clear()
