"""A JSON schema in the plain form that every vendor's tool calling accepts."""

from collections.abc import Callable
from typing import Any

_ONE_SCHEMA = ("items", "additionalProperties", "propertyNames", "not", "contains")
_LISTED_SCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED_SCHEMAS = ("properties", "patternProperties")
_LEFT_OUT = ("$defs", "$ref", "discriminator", "title")  # an inner title only repeats its field's name


def portable(schema: dict[str, Any]) -> dict[str, Any]:
    """With every definition written out in place, and `items` on every array.

    AutoGen's Anthropic client drops `$defs`, and OpenAI refuses an array without `items`.
    """
    title = {"title": schema["title"]} if "title" in schema else {}
    plain: dict[str, Any] = _written_out(schema, schema.get("$defs", {}), ())
    return title | plain


def _written_out(node: Any, definitions: dict[str, Any], within: tuple[str, ...]) -> Any:
    """`within` names the definitions that are being written out around this node."""
    if not isinstance(node, dict):
        return node
    plain = _with_parts(node, lambda part: _written_out(part, definitions, within))
    name = node.get("$ref", "").rpartition("/")[2]
    if name in within:  # a definition that holds itself has no end, so its inner copy is left open
        return {"type": definitions[name].get("type", "object")} | plain
    if name:
        return _written_out(definitions[name], definitions, (*within, name)) | plain
    if plain.get("type") == "array" and "items" not in plain:
        plain["items"] = _any_of(plain.get("prefixItems", []))
    return plain


def _with_parts(node: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """A schema with each of the schemas directly inside it changed."""
    changed = {}
    for key, value in node.items():
        if key in _ONE_SCHEMA:
            changed[key] = change(value)
        elif key in _LISTED_SCHEMAS:
            changed[key] = list(map(change, value))
        elif key in _NAMED_SCHEMAS:
            changed[key] = {name: change(part) for name, part in value.items()}
        elif key not in _LEFT_OUT:
            changed[key] = value
    return changed


def _any_of(schemas: list[dict[str, Any]]) -> dict[str, Any]:
    distinct = [each for index, each in enumerate(schemas) if each not in schemas[:index]]
    return {"anyOf": distinct} if len(distinct) > 1 else next(iter(distinct), {})
