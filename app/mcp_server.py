"""The skills and a campaign's steps over the Model Context Protocol, on standard input and output."""

import asyncio
import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from labtrio.agents.models import SETTINGS, configured
from labtrio.experiments.library.paths import Fence
from labtrio.experiments.library.tools import Tool, campaign_tools, skill_tool
from labtrio.formats.json_schema import portable
from labtrio.schema.errors import LabtrioError, described, missing_extra, unknown
from labtrio.skills import left_out, library

with missing_extra("mcp"):
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

_INSTRUCTIONS = (
    "Tools for planning, checking and analysing experiments. Paths start at {root} and cannot leave it. "
    "A table is a file's path or a list of rows. For a whole campaign: campaign_create, then campaign_ask "
    "and campaign_tell until it is finished, then campaign_status."
)


class _Toolbox:
    """The tools. Their calls take turns in one thread, so that pings are still answered."""

    def __init__(self, fence: Fence) -> None:
        self.fence, self.models = fence, configured()
        self._worker = ThreadPoolExecutor(1)

    @cached_property
    def _tools(self) -> dict[str, Tool]:
        found = campaign_tools(self.fence)
        for skill in library().values():
            try:
                found.append(skill_tool(skill, self.fence, self.models))
            except LabtrioError as error:
                print(error, file=sys.stderr)
        return {tool.name: tool for tool in found}

    async def list_tools(self, context: Any, params: Any) -> types.ListToolsResult:
        return await asyncio.wrap_future(self._worker.submit(self._listing))

    async def call_tool(self, context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await asyncio.wrap_future(
            self._worker.submit(self._answer, params.name, params.arguments or {})
        )

    def _listing(self) -> types.ListToolsResult:
        tools = [
            types.Tool(name=tool.name, description=tool.description, input_schema=portable(tool.schema))
            for tool in self._tools.values()
        ]
        return types.ListToolsResult(tools=tools)

    def _answer(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            if name not in self._tools:
                raise LabtrioError(unknown("tool", name, self._tools))
            result = self._tools[name].call(arguments)
        except (LabtrioError, OSError) as error:
            return _tool_error(str(error))
        except Exception as error:  # the protocol would tell the client only "Internal server error"
            traceback.print_exc()
            return _tool_error(f"{name} failed with {described(error)}")
        return types.CallToolResult(
            content=[types.TextContent(text=result.model_dump_json())],
            structured_content=result.model_dump(mode="json"),
        )


def _tool_error(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)


def serve(folder: Path) -> None:
    toolbox = _Toolbox(Fence(folder))
    for fault in left_out():
        print(fault, file=sys.stderr)
    if toolbox.models:  # a relative name must not come to mean a file in the served folder
        os.environ[SETTINGS] = str(Path(os.environ[SETTINGS]).resolve())
    os.chdir(toolbox.fence.root)
    asyncio.run(_listen(toolbox))


async def _listen(toolbox: _Toolbox) -> None:
    server = Server(
        "labtrio",
        version=version("labtrio"),
        instructions=_INSTRUCTIONS.format(root=toolbox.fence.root),
        on_list_tools=toolbox.list_tools,
        on_call_tool=toolbox.call_tool,
    )
    async with stdio_server() as (reading, writing):
        with redirect_stdout(sys.stderr):  # a skill's buffered prints would reach the wire at exit
            await server.run(reading, writing, server.create_initialization_options())
