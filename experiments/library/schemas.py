"""Reading the JSON schemas of skills' inputs and outputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_DEEPEST = 6  # levels that are compared, since a schema may refer to itself


@dataclass(frozen=True)
class Shape:
    """A place in a schema, with the definitions that it may refer to."""

    node: dict[str, Any]
    definitions: dict[str, Any]

    @classmethod
    def of(cls, schema: dict[str, Any]) -> "Shape":
        return cls(schema, schema.get("$defs", {}))

    def at(self, node: Any) -> "Shape":
        return Shape(node if isinstance(node, dict) else {}, self.definitions)

    def options(self) -> Iterator["Shape"]:
        """The plain alternatives, with references followed and unions opened."""
        if reference := self.node.get("$ref"):
            yield from self.at(self.definitions[reference.rpartition("/")[2]]).options()
        elif union := self.node.get("anyOf") or self.node.get("oneOf"):
            for each in union:
                yield from self.at(each).options()
        else:
            yield self

    @property
    def kind(self) -> str | None:
        """None where anything goes."""
        return self.node.get("type")

    @property
    def fields(self) -> dict[str, "Shape"]:
        return {name: self.at(node) for name, node in self.node.get("properties", {}).items()}

    @property
    def required(self) -> list[str]:
        return list(self.node.get("required", ()))

    def part(self, key: str | int) -> "Shape | None":
        """What a key or an index leads to, if it can lead anywhere."""
        nodes = (option._part(key) for option in self.options())
        found: list[Any] = [{} if node is True else node for node in nodes if node is not False]
        if not found:
            return None
        return self.at(found[0] if len(found) == 1 else {"anyOf": found})

    def _part(self, key: str | int) -> Any:
        """A schema. As in JSON Schema itself, True allows anything and False nothing."""
        if self.kind == "array" and str(key).isdecimal():
            fixed = self.node.get("prefixItems", ())
            return fixed[int(key)] if int(key) < len(fixed) else self.node.get("items", not fixed)
        if self.kind == "object":
            others = self.node.get("additionalProperties", "properties" not in self.node)
            return self.node.get("properties", {}).get(key, others)
        return self.kind is None

    def spelt(self) -> str:
        """The type in a few words."""
        names: list[str] = []
        for option in self.options():
            if choices := option.node.get("enum"):
                names += map(repr, choices)
            elif option.kind == "array" and "items" in option.node:
                inner = option.at(option.node["items"]).node
                names.append(f"list of {inner.get('type') or inner.get('$ref', 'values').rpartition('/')[2]}")
            elif option.kind != "null":
                names.append(option.node.get("title", "object") if option.fields else option.kind or "any")
        return " or ".join(dict.fromkeys(names))

    def fits(self, wanted: "Shape", depth: int = _DEEPEST) -> bool:
        """Whether a value of this shape can be one of the `wanted` shape."""
        given = [each for each in self.options() if each.kind != "null"]
        return not depth or any(each._fits(other, depth - 1) for each in given for other in wanted.options())

    def _fits(self, wanted: "Shape", depth: int) -> bool:
        if None in (self.kind, wanted.kind) or (self.kind, wanted.kind) == ("integer", "number"):
            return True
        if self.kind != wanted.kind:
            return False
        if "enum" in self.node and "enum" in wanted.node:
            return any(each in wanted.node["enum"] for each in self.node["enum"])
        return all(self._part_fits(wanted, key, depth) for key in self._keys_to_compare(wanted))

    def _keys_to_compare(self, wanted: "Shape") -> list[str]:
        """One item stands for a whole list, and one key for a whole mapping."""
        if self.kind == "array":
            return ["0"]
        if self.kind == "object" and not self.fields and not wanted.fields:
            return ["any key"]
        return [*self.fields, *wanted.required]

    def _part_fits(self, wanted: "Shape", key: str, depth: int) -> bool:
        own, other = self.part(key), wanted.part(key)
        return bool(own and other and own.fits(other, depth))
