import asyncio
import json
import os
import sys

import pytest
from jsonschema import Draft202012Validator
from mcp import ClientSession, StdioServerParameters, stdio_client

import labtrio
from labtrio import Campaign, LabtrioError
from labtrio.experiments.library.campaign_tools import campaign_tools
from labtrio.experiments.library.checking import examples
from labtrio.experiments.library.paths import Fence
from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.library.tools import skill_tool
from labtrio.formats.json_schema import portable
from labtrio.skills import library

SPEC = {
    "budget": 8,
    "batch": 4,
    "factors": {"a": {"low": 0, "high": 9}},
    "responses": {"y": {"goal": "maximize"}},
}
ROWS = "a,y\n1,2\n3,4\n5,5\n"


@pytest.fixture
def root(tmp_path):
    """A served folder, with links in it that lead to a folder beside it."""
    root, outside = tmp_path / "root", tmp_path / "root-not"
    for folder in (root, outside):
        folder.mkdir()
        (folder / "data.csv").write_text(ROWS)
    (root / "link.csv").symlink_to(outside / "data.csv")
    (root / "dangling.html").symlink_to(outside / "new.html")
    (root / "away").symlink_to(outside)
    (root / "trap").mkdir()
    (root / "trap" / "journal.sqlite").symlink_to(outside / "journal.sqlite")
    (root / "far.toml").write_text(
        'budget = 8\nhistory = "link.csv"\nfactors.a = {low = 0, high = 9}\nresponses.y.goal = "maximize"'
    )
    yield root
    assert [each.name for each in outside.iterdir()] == ["data.csv"]


def test_the_official_client_runs_skills_and_a_whole_campaign(root, own_skill):
    own_skill()

    async def session():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "labtrio", "mcp", str(root)], env=dict(os.environ)
        )
        stray = []

        async def overhear(message):
            stray.append(message)

        async with (
            stdio_client(server) as streams,
            ClientSession(*streams, message_handler=overhear) as client,
        ):

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                if result.is_error:
                    return result.content[0].text
                assert json.loads(result.content[0].text) == result.structured_content
                return result.structured_content

            await client.initialize()
            names = {tool.name for tool in (await client.list_tools()).tools}
            families = {
                "campaign": "create ask work_order tell status run report correct withdraw",
                "arena": "start run submit",
                "tool": "find help run",
                "result": "read",
            }
            others = {f"{family}_{step}" for family, steps in families.items() for step in steps.split()}
            assert names == {*library(), *others}
            assert (await call("describe", table="data.csv"))["rows"] == 3
            assert await call("beer", absorbance=1) == {"concentration": 0.5}  # it prints
            assert "did you mean 'table'" in await call("describe", tabel="data.csv")
            assert "did you mean 'power'" in await call("powr")
            assert "outside" in await call("describe", table="link.csv")
            await call("campaign_create", folder="c", spec=SPEC | {"history": "data.csv"})
            while not (batch := await call("campaign_ask", folder="c"))["finished"]:
                results = [run | {"y": 9 - (run["a"] - 6) ** 2 / 4} for run in batch["runs"]]
                assert not (await call("campaign_tell", folder="c", results=results))["pending"]
            assert not stray
            return await call("campaign_status", folder="c")

    status = asyncio.run(session())
    assert status["finished"] and status["digest"] == Campaign.open(root / "c").digest


def call(root, name, **arguments):
    fence = Fence(root)
    tools = {tool.name: tool for tool in campaign_tools(fence)}
    return (tools.get(name) or skill_tool(library()[name], fence, None)).call(arguments)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("read", {"path": "../root-not/data.csv"}),
        ("read", {"path": "away/data.csv"}),
        ("read", {"path": "missing/../link.csv"}),
        ("design", {"factors": SPEC["factors"], "existing": "link.csv"}),
        ("convert", {"table": "data.csv", "out": "away/copy.csv"}),
        ("describe", {"table": "data.csv", "report": "dangling.html"}),
        ("campaign_create", {"folder": "away/c", "spec": SPEC}),
        ("campaign_create", {"folder": "trap", "spec": SPEC}),
        ("campaign_create", {"folder": "c", "file": "far.toml"}),
        ("campaign_create", {"folder": "c", "spec": SPEC | {"history": "link.csv"}}),
        ("campaign_create", {"folder": "c", "spec": SPEC | {"lab": "away/lab.py:Lab"}}),
        ("campaign_create", {"folder": "c", "spec": SPEC | {"notebook": "away/notes.sqlite"}}),
        ("campaign_create", {"folder": "c", "spec": SPEC | {"rules": ["coating", "away/rules.toml"]}}),
        ("campaign_tell", {"folder": "c", "results": "link.csv"}),
        ("campaign_tell", {"folder": "c", "export_file": "link.csv"}),
        ("assay", {"path": "link.csv"}),
        ("assay", {"path": "data.csv", "layout": "link.csv"}),
        ("screen", {"papers": [{"title": "A"}, "link.csv"]}),
        ("campaign_status", {"folder": ".."}),
    ],
)
def test_no_path_leaves_the_folder(root, name, arguments):
    with pytest.raises(LabtrioError, match="outside"):
        call(root, name, **arguments)


def test_a_campaign_begun_elsewhere_cannot_reach_its_notebook(root, tmp_path):
    Campaign.create(SPEC | {"notebook": str(tmp_path / "notes.sqlite")}, root / "c")
    with pytest.raises(LabtrioError, match="outside"):
        call(root, "campaign_ask", folder="c")


def test_a_client_cannot_run_code_that_sits_in_the_folder(root):
    (root / "lab.py").write_text("raise SystemExit('it ran')")
    with pytest.raises(LabtrioError, match="code in a file"):
        call(root, "sensitivity", lab="lab.py:Lab", factors=SPEC["factors"], responses=SPEC["responses"])


def test_cells_and_names_that_look_like_paths_stay_data(root):
    rows = [{"file": "../x", "path": "/y"}, {"file": "../z", "path": "/y"}]
    assert call(root, "describe", table=rows).columns["path"].commonest == {"/y": 2}
    design = call(root, "design", factors={"file": {"levels": ["../a", "b"]}})
    assert set(design.table["file"]) == {"../a", "b"}


def test_a_default_path_and_a_nested_one_are_confined(root):
    inner = {"type": "object", "properties": {"source": {"type": "string", "format": "path"}}}
    schema = {"type": "object", "properties": {"out": {"type": "string", "default": "dangling.html"}}}
    schema["properties"]["parts"] = {"type": "array", "items": inner}
    for inputs in ({}, {"out": "a.html", "parts": [{"source": "link.csv"}]}):
        with pytest.raises(LabtrioError, match="outside"):
            Fence(root).inputs(inputs, schema)


@pytest.mark.parametrize("name", library())
def test_every_input_described_as_a_file_is_known_to_be_one(root, name):
    schema = library()[name].input_schema
    for key, field in Shape.of(schema).fields.items():
        words = set(
            json.dumps(
                [
                    field.node.get("description"),
                    [each.node.get("description") for each in field.options() if each.kind == "string"],
                ]
            )
            .lower()
            .replace(".", " ")
            .replace('"', " ")
            .split()
        )
        if (
            words & {"path", "folder"}
            and "string" in {each.kind for each in field.options()}
            and key != "name"
        ):
            with pytest.raises(LabtrioError, match="outside"):
                Fence(root).inputs({key: "link.csv"}, schema)


def nodes(value):
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(each)


def test_every_tools_schema_stands_alone_and_gives_each_array_its_items(root):
    from autogen_ext.models.anthropic._anthropic_client import convert_tools

    schemas = [each["function"]["parameters"] for each in labtrio.function_schemas()]
    schemas += [each["input_schema"] for each in convert_tools(labtrio.autogen_tools())]
    schemas += [portable(each.schema) for each in campaign_tools(Fence(root))]
    for node in nodes(schemas):
        assert "$ref" not in node and (node.get("type") != "array" or "items" in node)
    for name, skill in library().items():
        validator = Draft202012Validator(portable(skill.input_schema))
        original = Draft202012Validator(skill.input_schema)
        for example in examples(skill):
            assert validator.is_valid(example.input) == original.is_valid(example.input), name


@pytest.mark.parametrize("cell", [[1], {"a": 1}])
def test_a_list_or_object_in_a_cell_is_refused_by_every_skill(cell):
    takers = [skill for skill in library().values() if "table" in skill.input.model_fields]
    assert len(takers) > 8
    for skill in takers:
        with pytest.raises(LabtrioError, match="row 2: 'x' holds"):
            skill.execute(examples(skill)[0].input | {"table": [{"x": 1, "y": 2}, {"x": cell, "y": 3}]})
