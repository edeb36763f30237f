"""A JSON schema in the plain form that every vendor's tool calling accepts."""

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
    return title | _written_out(schema, schema.get("$defs", {}), ())


def _written_out(
    node: dict[str, Any], definitions: dict[str, Any], within: tuple[str, ...]
) -> dict[str, Any]:
    def inner(each: Any) -> Any:
        return _written_out(each, definitions, within) if isinstance(each, dict) else each

    plain = {key: each for key, each in node.items() if key not in _LEFT_OUT}
    plain |= {key: inner(node[key]) for key in _ONE_SCHEMA if key in node}
    plain |= {key: list(map(inner, node[key])) for key in _LISTED_SCHEMAS if key in node}
    for key in node.keys() & _NAMED_SCHEMAS:
        plain[key] = {name: inner(each) for name, each in node[key].items()}
    name = node.get("$ref", "").rpartition("/")[2]
    if name in within:  # a definition that holds itself has no end, so its inner copy is left open
        return {"type": definitions[name].get("type", "object")} | plain
    if name:
        return _written_out(definitions[name], definitions, (*within, name)) | plain
    if plain.get("type") == "array" and "items" not in plain:
        plain["items"] = _any_of(plain.get("prefixItems", []))
    return plain


def _any_of(schemas: list[dict[str, Any]]) -> dict[str, Any]:
    distinct = [each for index, each in enumerate(schemas) if each not in schemas[:index]]
    return {"anyOf": distinct} if len(distinct) > 1 else next(iter(distinct), {})
