"""All that the MCP server offers: which tools it lists, and the tools for finding and running the rest."""

import sys
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field

from labtrio.agents.models import configured
from labtrio.experiments.library import bulk
from labtrio.experiments.library.arena_tools import examining_tools, practice_tools
from labtrio.experiments.library.campaign_tools import campaign_tools
from labtrio.experiments.library.finding import Findable, find
from labtrio.experiments.library.listing import Entry, full_listing, short_listing
from labtrio.experiments.library.paths import Fence
from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.library.tools import Tool, skill_tool
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.skills import library

Offer = Literal["all", "few", "full"]
MAIN = ("design", "power", "review", "analyze", "recommend")
_MOST_FOUND = 5
_PAGE = 10_000  # characters of a file


class Words(Typed):
    words: str = Field(description="What you want to do.")


class Named(Typed):
    name: str


class Call(Named):
    arguments: dict[str, Any] = {}


class Part(Typed):
    path: str = Field(description="As given under `in_files`.")
    start: int = Field(0, ge=0, description="The first character wanted.")


class Found(Frozen):
    """`others` names every tool that did not match."""

    tools: dict[str, str]
    others: list[str]


class Help(Frozen):
    input: dict[str, Any]
    output: dict[str, Any]
    description: str
    guide: str
    examples: list[dict[str, Any]]


class Reply(Frozen):
    """Whatever the tool that was run gives."""

    model_config = ConfigDict(extra="allow")


class Excerpt(Frozen):
    text: str
    next: int | None


class Toolbox:
    """`offer` is every tool in short, a `few` of them, or every tool in `full` with its results whole.

    With `worlds`, there are only the tools for playing those, so that no other can look behind an episode.
    """

    def __init__(
        self, fence: Fence, offer: Offer = "all", worlds: list[str] | None = None, seed: int = 0
    ) -> None:
        self.fence, self.models = fence, configured()
        self._offer: Offer = "full" if worlds else offer
        self._only = examining_tools(fence, worlds, seed) if worlds else None

    @cached_property
    def _guides(self) -> list[Tool]:
        reading = [
            Tool.of(each, self.fence, "reads", whole=True)
            for each in (self.tool_find, self.tool_help, self.result_read)
        ]
        return [
            *reading,
            replace(Tool.of(self.tool_run, self.fence, "may replace", whole=True), uses_network=True),
        ]

    @cached_property
    def tools(self) -> dict[str, Tool]:
        found = self._only or [
            *self._skills(),
            *campaign_tools(self.fence),
            *practice_tools(self.fence),
            *self._guides,
        ]
        return {tool.name: tool for tool in found}

    def _skills(self) -> list[Tool]:
        found = []
        for skill in library().values():
            try:
                found.append(skill_tool(skill, self.fence, self.models))
            except LabtrioError as error:
                print(error, file=sys.stderr)
        return found

    @cached_property
    def listing(self) -> list[Entry]:
        if self._offer == "few":
            return short_listing([*(self.tools[name] for name in MAIN), *self._guides])
        tools = list(self.tools.values())
        return full_listing(tools) if self._offer == "full" else short_listing(tools, MAIN)

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        tool = self._tool(name)
        result = tool.call(arguments)
        if not tool.whole and self._offer != "full":
            with suppress(LabtrioError):  # where no file can be written, a long result is better than none
                return bulk.shortened(name, result, self.fence)
        return result.model_dump(mode="json")

    def _tool(self, name: str) -> Tool:
        if name not in self.tools:
            raise LabtrioError(unknown("tool", name, self.tools))
        return self.tools[name]

    def tool_find(self, request: Words) -> Found:
        """Find the tools that fit a task, listed here or not."""
        skills, guides = library(), {tool.name for tool in self._guides}
        among = [
            Findable.of(skills[name]) if name in skills else Findable(name, tool.description, tool.guide)
            for name, tool in self.tools.items()
            if name not in guides
        ]
        found = {name: self.tools[name].description for name in find(request.words, among, _MOST_FOUND)}
        return Found(tools=found, others=[name for name in self.tools if name not in found])

    def tool_help(self, request: Named) -> Help:
        """A tool's full input and output schemas, guide and examples."""
        tool = self._tool(request.name)
        outputs = {name: field.spelt() for name, field in Shape.of(tool.output_schema).fields.items()}
        return Help(
            input=tool.schema,
            output=outputs,
            description=tool.description,
            guide=tool.guide,
            examples=list(tool.examples[:2]),
        )

    def tool_run(self, request: Call) -> Reply:
        """Run any tool by name, with any of its inputs."""
        return Reply(**self.call(request.name, request.arguments))

    def result_read(self, request: Part) -> Excerpt:
        """Read on in a result that went into a file."""
        path = Path(request.path)
        if path.parent != Path(self.fence.path(bulk.FOLDER)):
            raise LabtrioError(f"{path.name} is not in {bulk.FOLDER}; `read` loads any other table")
        text, end = path.read_text("utf-8-sig"), request.start + _PAGE
        return Excerpt(text=text[request.start : end], next=end if end < len(text) else None)
