"""Running one skill for a person or another agent."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from labtrio.experiments.library.schemas import Shape
from labtrio.schema.errors import LabtrioError
from labtrio.skills import Skill

if TYPE_CHECKING:
    from labtrio.agents.models.asking import Models

_JSON = re.compile(r'\{|\[\s*[-\d"{[\]]')


def run_skill(
    skill: Skill, inputs: dict[str, Any], models: "Models | None", own_code: bool = True
) -> BaseModel:
    """With the model and the lab, if it takes them. Without `own_code`, a lab has to be an installed one."""
    services: dict[str, Any] = {"model": models and models.for_skill(skill.name)}
    if "lab" in skill.services and isinstance(name := inputs.get("lab"), str):
        from labtrio.simulators.registry import load_lab

        if ".py" in name and not own_code:
            raise LabtrioError(f"lab {name!r} is code in a file, which only a person's own command may run")
        services["lab"] = load_lab(name, Path())
    output: BaseModel = skill.execute(inputs, **services)
    return output


def _settings(pairs: Sequence[str]) -> dict[str, list[str]]:
    """The values given for each key by `--set KEY=VALUE`."""
    found: dict[str, list[str]] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise LabtrioError(f"--set {pair!r} should be KEY=VALUE")
        found.setdefault(key, []).append(value)
    return found


def loose_inputs(pairs: Sequence[str]) -> dict[str, Any]:
    """Where no field gives the type: a repeated key is a list, and JSON is parsed, but not [Mg]."""
    inputs = {}
    for key, texts in _settings(pairs).items():
        values = [_parsed(text, key) if _JSON.match(text) else text for text in texts]
        inputs[key] = values if len(values) > 1 else values[0]
    return inputs


def typed_inputs(skill: Skill, source: str | None, pairs: Sequence[str]) -> dict[str, Any]:
    """Inputs from JSON (itself, a file, or `-` for standard input), with `--set` laid over them."""
    inputs = {} if source is None else _parsed(_text(source), "the inputs")
    if not isinstance(inputs, dict):
        raise LabtrioError("the inputs should be a JSON object")
    for key, values in _settings(pairs).items():
        field = Shape.of(skill.input_schema).part(key)
        kinds = {each.kind for each in field.options()} if field else {"string"}
        is_json = kinds & {"array", "object"} and _JSON.match(values[-1])
        if "array" in kinds and "string" not in kinds and not is_json:
            inputs[key] = values
        elif len(values) > 1:
            raise LabtrioError(f"--set {key} takes one value, and was given more than once")
        else:
            inputs[key] = _parsed(values[0], key) if is_json else values[0]
    return inputs


def _text(source: str) -> str | bytes:
    if source.lstrip().startswith("{"):
        return source
    return sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()


def _parsed(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LabtrioError(f"{what} should be JSON: {error}") from None
