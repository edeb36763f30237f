"""What the server puts into a model's context, and the tools beyond the skills."""

import asyncio
import json
import os
import sys
from dataclasses import replace

import pandas as pd
import pytest
from jsonschema import Draft202012Validator
from mcp import ClientSession, StdioServerParameters, stdio_client

import labtrio
from labtrio import Campaign, LabtrioError
from labtrio.experiments.library import bulk, listing
from labtrio.experiments.library.checking import examples
from labtrio.experiments.library.paths import Fence
from labtrio.experiments.library.toolbox import MAIN, Toolbox
from labtrio.skills import library

SPEC = {"budget": 8, "batch": 4, "factors": {"a": {"low": 0, "high": 9}}, "responses": {"y": {"goal": "max"}}}


@pytest.fixture
def box(tmp_path):
    return Toolbox(Fence(tmp_path))


def test_the_listing_keeps_its_size_however_many_inputs_a_skill_gains(box):
    tools = list(box.tools.values())
    more = {f"option_{number}": {"type": "string", "description": "x" * 500} for number in range(300)}
    swollen = [replace(t, schema=t.schema | {"properties": t.schema["properties"] | more}) for t in tools]
    for entries in (box.listing, listing.short_listing(swollen, MAIN)):
        assert (
            len(entries) == len(tools) and len(json.dumps(entries, separators=(",", ":"))) <= listing.ROOM + 1
        )
    listed = {each["name"]: each for each in box.listing}
    assert {"table", "response", "factors", "nuisance"} <= listed["analyze"]["inputSchema"][
        "properties"
    ].keys()
    assert {"response", "order"} <= listed["review"]["inputSchema"]["properties"].keys()
    assert "campaign" in listed["campaign_run"]["inputSchema"]["properties"]
    assert "table" in listed["design"]["outputSchema"]["properties"]
    hints = {name: tuple(listed[name]["annotations"].values()) for name in ("review", "convert", "fetch")}
    assert hints == {"review": (True, False), "convert": (False, False), "fetch": (True, True)}


def test_the_short_schemas_take_every_example_and_name_real_fields(box):
    for entry in box.listing:
        tool, inputs = box.tools[entry["name"]], entry["inputSchema"]
        assert inputs.get("required") == (tool.schema.get("required") or None)
        assert entry["outputSchema"]["properties"].keys() <= tool.output_schema["properties"].keys()
        assert all("items" in each for each in inputs["properties"].values() if each.get("type") == "array")
        for example in filter(Draft202012Validator(tool.schema).is_valid, tool.examples):
            assert Draft202012Validator(inputs).is_valid(example), tool.name


def test_results_fit_their_short_and_full_output_schemas(box, tmp_path):
    full = {each["name"]: each["outputSchema"] for each in Toolbox(box.fence, "full").listing}
    short = {each["name"]: each["outputSchema"] for each in box.listing}
    for name, skill in library().items():
        usable = [each for each in examples(skill) if not each.error and not each.files]
        if usable and not box.tools[name].uses_network and name != "polish":
            result = box.tools[name].call(usable[0].input).model_dump(mode="json")
            for schema in (short[name], full[name]):
                Draft202012Validator(schema).validate(result)


def test_the_bulk_of_a_result_goes_into_files_that_other_tools_take(box, tmp_path):
    request = {"factors": {name: {"low": 0, "high": 1} for name in "abcdefghij"}, "strategy": "full"}
    reply = box.call("design", request)
    filed = reply["in_files"]["table"]
    assert len(bulk.compact(reply)) < 4000 and "table" not in reply and filed["items"] == 1024
    whole = Toolbox(box.fence, "full").call("design", request)
    assert labtrio.read_table(tmp_path / filed["path"]).to_dict("records") == whole["table"]
    assert box.call("describe", {"table": filed["path"]})["rows"] == 1024
    part, text = {"next": 0}, ""
    while part["next"] is not None:
        part = box.call("result_read", {"path": filed["path"], "start": part["next"]})
        text += part["text"]
    assert text.count("\n") == 1025 and text.startswith(filed["begins"][:20])

    (tmp_path / filed["path"]).write_text("a person's results")
    assert box.call("design", request)["in_files"]["table"]["path"] != filed["path"]
    assert (tmp_path / filed["path"]).read_text() == "a person's results"
    with pytest.raises(LabtrioError, match="is not in"):
        box.call("result_read", {"path": "campaign.toml"})


@pytest.mark.parametrize(
    ("words", "tool"),
    [
        ("I mistyped the result of run 3", "campaign_correct"),
        ("exclude run 4 from my campaign", "campaign_withdraw"),
        ("run a simulated campaign", "campaign_run"),
        ("evaluate my agent", "arena_start"),
        ("best settings from my table", "recommend"),
    ],
)
def test_tools_that_are_no_skills_are_found_by_what_they_do(box, words, tool):
    assert tool in list(box.call("tool_find", {"words": words})["tools"])[:2]


def test_figures_become_svg_files(box, tmp_path):
    rows = [{"a": row, "b": row % 7, "y": row**0.5} for row in range(99)]
    reply = box.call("plot", {"table": rows, "response": "y", "factors": ["a", "b"]})
    assert "<svg" in (tmp_path / reply["in_files"]["figures"]["figures"][0]).read_text(encoding="utf-8")


def test_recommend_takes_a_flat_table(box, tmp_path):
    table = pd.DataFrame({"temp": list(range(60, 101, 5)) * 2, "base": ["A"] * 9 + ["B"] * 9})
    table["yield"] = 60 - (table.temp - 85) ** 2 / 20 + 5 * (table.base == "B") + table.index % 2 / 10
    table.assign(purity=table["yield"] / 2).to_csv(tmp_path / "runs.csv", index=False)
    request = {"table": "runs.csv", "factors": ["temp", "base"], "response": "yield"}
    best = box.call("recommend", request)["best"]
    assert best["settings"] == {"temp": pytest.approx(85, abs=1.5), "base": "B"} and best["runs"] == 18
    worst = box.call("recommend", request | {"goal": "minimize"})["best"]
    assert worst["settings"] == {"temp": pytest.approx(60, abs=1), "base": "A"}
    ranges = {"temp": {"low": 60, "high": 100, "step": 5}, "base": {"levels": ["A", "B"]}}
    stated = {"table": "runs.csv", "factors": ranges, "responses": {"yield": {"goal": "maximize"}}}
    assert box.call("recommend", stated)["best"]["settings"] == {"temp": 85, "base": "B"}
    for change, words in [({"response": "yeild"}, "yield"), ({"table": "../runs.csv"}, "outside")]:
        with pytest.raises(LabtrioError, match=words):
            box.call("recommend", request | change)


def test_a_simulated_campaign_is_run_corrected_and_reported(box, tmp_path):
    spec = {"lab": "coating", "budget": 8, "batch": 4, "factors": {"resin": {"low": 60, "high": 80}}}
    spec["responses"] = {"adhesion": {"goal": "maximize"}}
    status = box.call("campaign_run", {"folder": "c", "spec": spec, "seed": 7})
    assert status["finished"] and status["digest"] == Campaign.create(spec, tmp_path / "d", 7).run().digest
    change = {"folder": "c", "run": 1, "reading": 1, "values": {"adhesion": 9.87}, "reason": "misread"}
    box.call("campaign_correct", change)
    assert Campaign.open(tmp_path / "c").record.state.readings[1, 1].values["adhesion"] == 9.87
    assert "run 2" in str(box.call("campaign_withdraw", {"folder": "c", "run": 2, "reason": "dropped"}))
    assert box.call("campaign_report", {"folder": "c"})["report"] == str(tmp_path / "c" / "report.html")
    assert box.call("campaign_run", {"folder": "p", "campaign": "peak"})["finished"]


def test_no_tool_runs_code_that_sits_in_the_folder(box, tmp_path):
    (tmp_path / "lab.py").write_text("raise SystemExit('it ran')")
    box.call("campaign_create", {"folder": "c", "spec": SPEC | {"lab": "lab.py:Lab"}})
    for name, arguments in [
        ("campaign_run", {"folder": "c"}),
        ("campaign_run", {"folder": "d", "spec": SPEC | {"lab": "lab.py:Lab"}}),
        ("arena_start", {"world": "lab.py:Lab"}),
    ]:
        with pytest.raises(LabtrioError, match="code in a file"):
            box.call("tool_run", {"name": name, "arguments": arguments})


def first_settings(brief):
    return {
        name: each["levels"][0] if "levels" in each else each["low"]
        for name, each in brief["factors"].items()
    }


def test_a_test_over_mcp_plays_each_world_once_and_survives_a_restart(tmp_path):
    def server():
        return Toolbox(Fence(tmp_path), worlds=["4", "5"], seed=1)

    box = server()
    assert set(box.tools) == {"arena_start", "arena_run", "arena_submit"}
    with pytest.raises(LabtrioError, match="no key 'world'"):
        box.call("arena_start", {"world": 5})
    settings = first_settings(box.call("arena_start", {})["brief"])
    results = box.call("arena_run", {"runs": [settings]})["results"]
    box = server()
    assert box.call("arena_start", {})["results"] == results
    assert box.call("arena_run", {"runs": [settings]})["runs_left"] == 46
    assert box.call("arena_submit", {"settings": settings})["runs"] == 2
    box.call("arena_submit", {"settings": first_settings(box.call("arena_start", {})["brief"])})
    assert server().call("arena_start", {})["brief"] is None
    assert (tmp_path / "arena" / "arena.html").read_text(encoding="utf-8").count("<details>") == 2


def test_the_official_client_finds_and_runs_the_rest_from_a_handful(tmp_path):
    async def session():
        words = ["-m", "labtrio", "mcp", str(tmp_path), "--tools", "few"]
        server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
        async with stdio_client(server) as streams, ClientSession(*streams) as client:

            async def call(tool, **arguments):
                return (await client.call_tool(tool, arguments)).structured_content

            await client.initialize()
            listed = (await client.list_tools()).tools
            assert len(listed) < 10 and all(each.annotations and each.output_schema for each in listed)
            assert "survival" in (await call("tool_find", words="time to failure, with censoring"))["tools"]
            example = (await call("tool_help", name="survival"))["examples"][0]
            assert (await call("tool_run", name="survival", arguments=example))["curves"]
            settings = first_settings(
                (await call("tool_run", name="arena_start", arguments={"world": 12}))["brief"]
            )
            results = await call("tool_run", name="arena_run", arguments={"runs": [settings]})
            score = await call("tool_run", name="arena_submit", arguments={"settings": settings})
            return settings, results["results"], score

    settings, results, score = asyncio.run(session())
    episode = labtrio.Episode(12)
    assert episode.run([settings]).equals(pd.DataFrame(results))
    assert episode.submit(settings).model_dump(mode="json") == score
