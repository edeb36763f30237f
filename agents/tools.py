"""A skill as an AutoGen tool."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from autogen_core import CancellationToken
from autogen_core.tools import BaseTool, ToolSchema
from pydantic import BaseModel

from labtrio.formats.json_schema import portable
from labtrio.skills import Skill


class SkillTool(BaseTool[BaseModel, BaseModel]):
    """`call` gets the arguments as JSON, since validating them would already read their files."""

    def __init__(self, skill: Skill, call: Callable[[dict[str, Any]], BaseModel]) -> None:
        super().__init__(skill.input, skill.output, skill.name, skill.card.description)
        self._skill, self._call = skill, call

    @property
    def schema(self) -> ToolSchema:
        """AutoGen's own fails on a definition that refers to itself."""
        parameters: Any = portable(self._skill.input_schema)
        return ToolSchema(name=self.name, description=self.description, parameters=parameters, strict=False)

    async def run(self, args: BaseModel, cancellation_token: CancellationToken) -> BaseModel:
        return await self.run_json(args.model_dump(mode="json", exclude_unset=True), cancellation_token)

    async def run_json(
        self, args: Mapping[str, Any], cancellation_token: CancellationToken, call_id: str | None = None
    ) -> BaseModel:
        return await asyncio.to_thread(self._call, dict(args))

    def return_value_as_string(self, value: Any) -> str:
        return str(value.model_dump_json())
