import asyncio
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
from skills_ref import validate

from labtrio import Campaign, LabtrioError, load_skill
from labtrio.experiments.library.checking import check_skills
from labtrio.experiments.library.exporting import export_skills, function_schemas
from labtrio.experiments.library.finding import find_skills
from labtrio.experiments.library.tools import autogen_tools
from labtrio.experiments.library.usage import skill_usage
from labtrio.experiments.replay import replay
from labtrio.experiments.workflows.engine import run_workflow
from labtrio.schema.messages import SkillCall
from labtrio.skills import left_out, library

SPEC = {
    "budget": 8,
    "batch": 4,
    "factors": {"a": {"low": 0, "high": 9}},
    "responses": {"y": {"goal": "maximize"}},
}


@pytest.mark.parametrize("name", library())
def test_each_skill_passes_its_check_and_the_validator(name):
    checked = check_skills([name])
    assert checked.examples and checked.problems == []
    assert validate(load_skill(name).folder) == []


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("/ request.slope", "* request.slope"), "concentration is 2.0, and should be 0.5"),
        (("`slope`", "`gradient`"), "speaks of `gradient`"),
        (("`slope`, which defaults to 2", "`slope` defaults to 3"), "defaults to 3, and the code has 2"),
        (("`describe`", "`describer`"), "no skill 'describer'"),
        (("executor", "executer"), "no role 'executer'"),
        (("  layer:", "  prerequisites: power>=9\n  layer:"), ">=9 is required"),
        (("## How it fails", ""), "no section on how it fails"),
        (('"concentration": 0.5', '"strength": 0.5'), "the output has no strength"),
        (('{"concentration": 0.5}', "{}"), "give expect or error"),
        (('print("noise")', "1 / 0"), "ZeroDivisionError"),
        (("def run(", "def go("), "defines no run"),
        (("name: beer", "name: ale"), "should be the folder's name"),
    ],
)
def test_check_catches_a_skill_at_odds_with_itself(own_skill, edit, words):
    own_skill(edit)
    assert words in " ".join([*left_out(), *(check_skills(["beer"]).problems if "beer" in library() else ())])


def test_a_users_skill_runs_with_a_version_range(own_skill, command):
    own_skill()
    assert check_skills(["beer"]).problems == []
    done = command("skills", "run", "beer>=1.1,<2", "--set", "absorbance=3", "--json")
    assert json.loads(done.stdout) == {"concentration": 1.5}
    with pytest.raises(LabtrioError, match=r"version 1.2.0, and >=2 is required"):
        load_skill("beer>=2")
    with pytest.raises(LabtrioError, match="should give versions"):
        load_skill("beer>>")


def test_a_skill_comes_from_an_entry_point(own_skill, command, monkeypatch):
    site = own_skill().parent
    (site / "beer-1.dist-info").mkdir()
    (site / "beer-1.dist-info" / "METADATA").write_text("Name: beer\nVersion: 1\n")
    (site / "beer-1.dist-info" / "entry_points.txt").write_text(
        "[labtrio.skills]\nbeer = beer\ngone = no.such\n"
    )
    monkeypatch.delenv("LABTRIO_SKILLS")
    monkeypatch.setenv("PYTHONPATH", str(site))
    listed = json.loads(command("skills", "list", "--domain", "spectroscopy", "--json").stdout)
    assert [each["name"] for each in listed["skills"]] == ["beer"] and "no.such" in listed["left_out"][0]
    assert json.loads(command("skills", "run", "beer", '{"absorbance": 4}').stdout) == {"concentration": 2}


def test_a_users_skill_cannot_take_a_built_in_name(own_skill):
    own_skill(name="review")
    assert load_skill("review").built_in and library()["review"].built_in and "left out" in left_out()[0]


PLANNER = """
    from pydantic import BaseModel
    class Input(BaseModel):
        size: int
    class Output(BaseModel):
        runs: list[dict]
        expected: None = None
    def run(request):
        return Output(runs=[{"a": a} for a in (7.0, 1.0, 8.0, 2.0)[: request.size]])
"""


def test_a_campaign_takes_a_users_planner_and_never_one_from_its_folder(own_skill, tmp_path, monkeypatch):
    home = own_skill(name="steady", code=PLANNER).parent
    campaign = Campaign.create(SPEC | {"planner": "steady>=1"}, home)
    campaign.tell(campaign.ask().assign(y=[1, 3, 2, 5]))
    assert list(campaign.ask()["a"]) == [7, 1, 8, 2]
    assert skill_usage([tmp_path]).skills["steady"].calls == 1
    monkeypatch.delenv("LABTRIO_SKILLS")
    monkeypatch.chdir(home)
    with pytest.raises(LabtrioError, match="no skill 'steady'"):
        Campaign.create(SPEC | {"planner": "steady"}, "again")


def test_listing_and_finding_import_no_numerics():
    code = (
        "import sys; from labtrio.cli import cli\n"
        "for words in (['list'], ['find', 'sample size']): cli(['skills', *words], standalone_mode=False)\n"
        "assert not {'numpy', 'pandas', 'scipy', 'matplotlib', 'autogen_core'} & set(sys.modules)"
    )
    assert (
        "power"
        in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    )


def test_exported_folders_are_valid_and_their_own_command_works(own_skill, tmp_path, monkeypatch):
    own_skill()
    exported = export_skills(tmp_path / "out")
    index = (tmp_path / "out" / "INDEX.md").read_text()
    for name in exported.skills:
        assert validate(tmp_path / "out" / name) == [] and f"| {name} |" in index
    with pytest.raises(LabtrioError, match="already there"):
        export_skills(tmp_path / "out")
    monkeypatch.delenv("LABTRIO_SKILLS")
    for name, field in (("beer", "concentration"), ("review", "findings")):
        folder = tmp_path / "out" / name
        (folder / "inputs.json").write_text(
            json.dumps(json.loads((folder / "examples.json").read_text())[0]["input"])
        )
        line = (folder / "SKILL.md").read_text().split("```sh\n")[-1].splitlines()[0]
        setting, _, words = line.partition("labtrio ")
        env = os.environ | ({"LABTRIO_SKILLS": "."} if setting else {})
        done = subprocess.run(
            [sys.executable, "-m", "labtrio", *shlex.split(words)], cwd=folder, env=env, capture_output=True
        )
        assert json.loads(done.stdout)[field]


def test_function_schemas_are_valid_and_tell_good_input_from_bad():
    from jsonschema import Draft202012Validator as Validator

    schemas = {each["function"]["name"]: each["function"]["parameters"] for each in function_schemas()}
    for schema in schemas.values():
        Validator.check_schema(schema)
    design = Validator(schemas["design"])
    assert design.is_valid({"factors": SPEC["factors"]}) and not design.is_valid(
        {"factors": SPEC["factors"], "runs": 0}
    )
    assert list(schemas) == list(library())


def test_an_autogen_agent_calls_a_skill_and_stays_in_its_folder(tmp_path):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_core import FunctionCall
    from autogen_core.models import CreateResult, RequestUsage
    from autogen_ext.models.replay import ReplayChatCompletionClient

    (tmp_path / "in").mkdir()
    for file in ("in/a.csv", "b.csv"):
        (tmp_path / file).write_text("x,y\n1,2\n3,4\n")
    calls = [FunctionCall(file, json.dumps({"table": file}), "describe") for file in ("a.csv", "../b.csv")]
    reply = CreateResult(
        finish_reason="function_calls", content=calls, usage=RequestUsage(0, 0), cached=False
    )
    info = {
        "function_calling": True,
        "vision": False,
        "json_output": False,
        "family": "unknown",
        "structured_output": False,
    }
    tools = autogen_tools(folder=tmp_path / "in")
    agent = AssistantAgent("user", ReplayChatCompletionClient([reply], model_info=info), tools=tools)
    inside, outside = asyncio.run(agent.run(task="Describe.")).messages[2].content
    assert json.loads(inside.content)["rows"] == 2 and outside.is_error and "outside" in outside.content
    assert [tool.schema["name"] for tool in tools] == list(library())


def test_usage_counts_calls_failures_and_the_unused(tmp_path, command):
    Campaign.create(SPEC, tmp_path / "campaign").ask()
    command("workflow", "analysis", "--set", "file=none.csv", "--set", "response=y", "--set", "factors=a")
    (tmp_path / "journal.sqlite").write_text("not a journal at all")
    uses = skill_usage([tmp_path])
    assert uses.journals == 2 and len(uses.unreadable) == 1
    assert uses.skills["design"].failures == 0 and "no such file" in next(iter(uses.skills["read"].errors))
    assert {*uses.skills} ^ {*uses.never_used} == {*library()} and "power" in uses.never_used


def test_replay_of_someone_elses_journal_writes_no_file(tmp_path):
    record, out = Campaign.create(SPEC, tmp_path / "c").record, tmp_path / "planted.csv"
    inputs = {"table": [{"a": 1}], "out": str(out)}
    with record.journal.writing() as pages:
        pages.append(record.head, [SkillCall(role="executor", skill="convert", inputs=inputs)])
    assert not replay(tmp_path / "c", stepwise=True).matches and not out.exists()


def test_find_on_requests_that_it_was_not_tuned_on():
    lines = Path(__file__).with_name("requests.tsv").read_text().splitlines()[1:]
    found = [
        (name, [each.name for each in find_skills(words)])
        for name, words in (line.split("\t") for line in lines)
    ]
    assert fmean(name in names for name, names in found if name != "-") >= 0.95
    assert fmean(not names for name, names in found if name == "-") >= 0.9


def test_find_knows_a_users_skill(own_skill):
    own_skill()
    assert find_skills("concentration from the absorbance of my cuvette")[0].name == "beer"


def test_a_workflow_runs_a_users_skill_again_once_its_code_has_changed(own_skill, tmp_path):
    code = own_skill() / "__init__.py"
    (flow := tmp_path / "flow.toml").write_text('steps = [{skill = "beer", with = {absorbance = 1}}]')
    assert [run_workflow(flow, tmp_path / "out").steps["beer"].resumed for _ in range(2)] == [False, True]
    code.write_text(code.read_text() + "# edited\n")
    assert not run_workflow(flow, tmp_path / "out").steps["beer"].resumed
