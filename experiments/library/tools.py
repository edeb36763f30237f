"""A skill or a function as a tool for another agent, with every file kept under one folder."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import getdoc
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_type_hints

from pydantic import BaseModel

from labtrio.agents.models import configured
from labtrio.experiments.library import flat_tables
from labtrio.experiments.library.checking import examples
from labtrio.experiments.library.exporting import chosen
from labtrio.experiments.library.paths import Fence
from labtrio.experiments.library.running import run_skill
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.skills import Skill

if TYPE_CHECKING:
    from labtrio.agents.models.asking import Models
    from labtrio.agents.tools import SkillTool

Effect = Literal["reads", "adds", "may replace"]
_OUTPUT_PATHS = {"out", "report", "folder"}


@dataclass(frozen=True)
class Tool:
    """`effect` is what it does to files. A result that is needed `whole` is never shortened."""

    name: str
    description: str
    schema: dict[str, Any]
    output_schema: dict[str, Any]
    work: Callable[[dict[str, Any]], BaseModel]
    fence: Fence
    effect: Effect = "reads"
    uses_network: bool = False
    whole: bool = False
    guide: str = ""
    examples: Sequence[dict[str, Any]] = ()

    @classmethod
    def of(
        cls, function: Callable[[Any], BaseModel], fence: Fence, effect: Effect, whole: bool = False
    ) -> "Tool":
        """From a function's name, docstring and annotations. Its one parameter is a pydantic model."""
        request, result = get_type_hints(function).values()
        description, _, guide = (getdoc(function) or "").partition("\n\n")
        return cls(
            function.__name__,
            description,
            request.model_json_schema(),
            result.model_json_schema(mode="serialization"),
            lambda arguments: function(validated(request, arguments)),
            fence,
            effect,
            whole=whole,
            guide=guide,
        )

    def call(self, arguments: dict[str, Any]) -> BaseModel:
        return self.work(self.fence.inputs(arguments, self.schema))


def skill_tool(skill: Skill, fence: Fence, models: "Models | None") -> Tool:
    takes_runs = flat_tables.suits(skill)

    def work(arguments: dict[str, Any]) -> BaseModel:
        inputs = flat_tables.as_observations(arguments) if takes_runs else arguments
        return run_skill(skill, inputs, models, own_code=False)

    shown = []
    with suppress(LabtrioError):  # a user's skill works without examples
        shown = [each.input for each in examples(skill) if not each.error]
    return Tool(
        skill.name,
        skill.card.description,
        flat_tables.widened(skill.input_schema) if takes_runs else skill.input_schema,
        skill.output_schema,
        work,
        fence,
        _effect(skill),
        uses_network=_uses_network(skill) or bool(models and "model" in skill.services),
        guide=skill.guide,
        examples=[flat_tables.EXAMPLE] * (skill.name == "recommend") + shown,
    )


def _effect(skill: Skill) -> Effect:
    """Nothing is promised of a user's own skill. A page takes the place of an earlier page."""
    if skill.built_in and not _OUTPUT_PATHS & skill.input.model_fields.keys():
        return "reads"
    return "may replace"


def _uses_network(skill: Skill) -> bool:
    return not skill.built_in or getattr(skill.card.metadata, "network", None) == "yes"


def autogen_tools(names: Sequence[str] = (), folder: str | Path = ".") -> list["SkillTool"]:
    """Skills for an AutoGen agent's `tools`. They reach only the files under `folder`."""
    from labtrio.agents.tools import SkillTool

    fence, models = Fence(folder), configured()
    return [SkillTool(skill, skill_tool(skill, fence, models).call) for skill in chosen(names)]
