"""The skills, campaigns and the arena over the Model Context Protocol, on standard input and output."""

import asyncio
import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Any

from labtrio.agents.models import SETTINGS
from labtrio.experiments.arena.worlds import is_own, load_world, world_names
from labtrio.experiments.library.bulk import compact
from labtrio.experiments.library.paths import Fence
from labtrio.experiments.library.toolbox import Offer, Toolbox
from labtrio.schema.errors import LabtrioError, described, missing_extra
from labtrio.skills import left_out

with missing_extra("mcp"):
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

_INSTRUCTIONS = (
    "Tools for planning, checking and analysing experiments. Paths start at {root} and cannot leave it. "
    "A table is a file's path or a list of rows. Factors as an object look like "
    '{{"temp": {{"low": 60, "high": 90}}, "base": {{"levels": ["A", "B"]}}}}, and responses like '
    '{{"yield": {{"goal": "maximize"}}}}. tool_find finds a tool, tool_help gives all its inputs with '
    "examples, and tool_run runs one that is not listed. Long fields of a result are named under in_files. "
    "For a whole campaign: campaign_create, then campaign_ask and campaign_tell until it is finished, "
    "then campaign_status."
)
_TEST = "A test of your experiments. Call arena_start, arena_run and arena_submit, until no brief is left."


class _Answers:
    """The calls take turns in one thread, so that pings are still answered."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox, self._worker = toolbox, ThreadPoolExecutor(1)

    async def list_tools(self, context: Any, params: Any) -> types.ListToolsResult:
        return await asyncio.wrap_future(self._worker.submit(self._listing))

    async def call_tool(self, context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await asyncio.wrap_future(
            self._worker.submit(self._answer, params.name, params.arguments or {})
        )

    def _listing(self) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(each) for each in self._toolbox.listing]
        )

    def _answer(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            result = self._toolbox.call(name, arguments)
        except (LabtrioError, OSError) as error:
            return _tool_error(str(error))
        except Exception as error:  # the protocol would tell the client only "Internal server error"
            traceback.print_exc()
            return _tool_error(f"{name} failed with {described(error)}")
        return types.CallToolResult(
            content=[types.TextContent(text=compact(result))], structured_content=result
        )


def _tool_error(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)


def serve(folder: Path, offer: Offer = "all", arena: str | None = None, seed: int = 0) -> None:
    worlds = world_names(arena) if arena else None
    for name in filter(is_own, worlds or ()):
        load_world(name)  # so that a broken one is reported to the person, and not to the agent
    toolbox = Toolbox(Fence(folder), offer, worlds, seed)
    for fault in left_out():
        print(fault, file=sys.stderr)
    if toolbox.models:  # a relative name must not come to mean a file in the served folder
        os.environ[SETTINGS] = str(Path(os.environ[SETTINGS]).resolve())
    os.chdir(toolbox.fence.root)
    asyncio.run(
        _listen(_Answers(toolbox), _TEST if worlds else _INSTRUCTIONS.format(root=toolbox.fence.root))
    )


async def _listen(answers: _Answers, instructions: str) -> None:
    server = Server(
        "labtrio",
        version=version("labtrio"),
        instructions=instructions,
        on_list_tools=answers.list_tools,
        on_call_tool=answers.call_tool,
    )
    async with stdio_server() as (reading, writing):
        with redirect_stdout(sys.stderr):  # a skill's buffered prints would reach the wire at exit
            await server.run(reading, writing, server.create_initialization_options())
