"""The list of tools that a client puts before its model, kept within a fixed size however the skills grow.

Every tool first gets its opening sentence and its required inputs. The room that is left is then dealt out
in rounds, one more detail to each tool, most useful first.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.library.tools import Tool
from labtrio.formats.json_schema import portable

ROOM = 29_500  # characters of compact JSON: under 10,000 tokens, however a client spaces it
DETAILS_A_ROUND = 6  # for a main tool, where any other gets one
_MOST_CHOICES = 12  # a longer list of choices is left to `tool_help`

Entry = dict[str, Any]
Detail = tuple[str, str]  # a sentence of the description, an input or an output, and which one


def full_listing(tools: Sequence[Tool]) -> list[Entry]:
    return [
        _entry(tool, tool.description, portable(tool.schema), portable(tool.output_schema)) for tool in tools
    ]


def short_listing(tools: Sequence[Tool], main: Collection[str] = ()) -> list[Entry]:
    taken_by = Counter(name for tool in tools for name in tool.schema.get("properties", ()))
    drafts = [_Draft(tool, taken_by) for tool in tools]
    room = ROOM - sum(_size(draft.entry()) + 1 for draft in drafts)
    turns = [draft for draft in drafts for _ in range(DETAILS_A_ROUND if draft.tool.name in main else 1)]
    while turns := [draft for draft in turns if draft.waiting]:
        for draft in turns:
            room -= draft.grow(room)
    return [draft.entry() for draft in drafts]


def _size(entry: Entry) -> int:
    return len(json.dumps(entry, separators=(",", ":")))


def _entry(tool: Tool, description: str, inputs: dict[str, Any], outputs: dict[str, Any]) -> Entry:
    """Where a hint is left out, the protocol has the client assume the worst."""
    hints = {"readOnlyHint": tool.effect == "reads", "openWorldHint": tool.uses_network}
    return {
        "name": tool.name,
        "description": description,
        "inputSchema": inputs,
        "outputSchema": outputs,
        "annotations": hints | ({"destructiveHint": False} if tool.effect == "adds" else {}),
    }


class _Draft:
    """One tool's entry. Its schemas are open, so an input that is not listed can still be given."""

    def __init__(self, tool: Tool, taken_by: Counter[str]) -> None:
        self.tool, self._taken_by = tool, taken_by
        self._inputs, self._outputs = Shape.of(tool.schema), Shape.of(tool.output_schema)
        opening, *sentences = re.split(r"(?<=\.) (?=[A-Z])", tool.description)
        # Tables and objects hold a result's substance, and single values mostly repeat the request.
        fields = self._outputs.fields
        returned = sorted(fields, key=lambda name: not _has_records(fields[name]))
        outputs = [("output", name) for name in returned]
        required = [("input", name) for name in self._inputs.required]
        self._shown: list[Detail] = [("says", opening), *required, *outputs[:1]]
        self.waiting = list(self._by_use(sentences, outputs[1:]))

    def _by_use(self, sentences: list[str], outputs: list[Detail]) -> Iterator[Detail]:
        """First the inputs that its description or examples use, then two more for each other detail."""
        optional = [name for name in self._inputs.fields if name not in self._inputs.required]
        spoken_of = re.findall(r"(\w+)[=`]", self.tool.description)
        used = list(dict.fromkeys(name for name in chain(spoken_of, *self.tool.examples) if name in optional))
        yield from (("input", name) for name in used)
        # Of the rest, those that its guide explains come first, and then those that many tools take.
        explained = set(re.findall(r"`(\w+)", self.tool.guide))
        optional.sort(key=lambda name: (name not in explained, -self._taken_by[name]))
        rest = [("input", name) for name in optional if name not in used]
        others = [*(("says", sentence) for sentence in sentences), *outputs]
        yield from filter(None, chain.from_iterable(zip_longest(rest[::2], rest[1::2], others)))

    def grow(self, room: int) -> int:
        """Show the next detail if there is room for it, and return the room taken."""
        if not self.waiting:
            return 0
        before = _size(self.entry())
        self._shown.append(self.waiting.pop(0))
        if (taken := _size(self.entry()) - before) <= room:
            return taken
        self._shown.pop()
        self.waiting = []
        return 0

    def entry(self) -> Entry:
        said = self._chosen("says")
        inputs = {name: _outline(self._inputs.fields[name]) for name in self._chosen("input")}
        outputs = {name: _kind(self._outputs.fields[name]) for name in self._chosen("output")}
        if len(inputs) < len(self._inputs.fields):
            said.append("More: tool_help.")
        given: dict[str, Any] = {"type": "object", "properties": inputs}
        if self._inputs.required:
            given["required"] = self._inputs.required
        return _entry(self.tool, " ".join(said), given, {"type": "object", "properties": outputs})

    def _chosen(self, wanted: str) -> list[str]:
        return [which for kind, which in self._shown if kind == wanted]


def _has_records(shape: Shape) -> bool:
    parts = (each.at(each.node.get("items")) if each.kind == "array" else each for each in shape.options())
    return any(each.kind == "object" for part in parts for each in part.options())


def _outline(shape: Shape) -> dict[str, Any]:
    """An input's type, without its inner fields."""
    options = [each for each in shape.options() if each.kind != "null"]
    kinds = list(dict.fromkeys(each.kind or "any" for each in options))
    if kinds == ["string", "array", "object"]:
        return {"description": "path or rows"}
    if set(kinds) == {"integer", "number", "string"}:  # a factor's setting
        kinds = ["number", "string"]
    if len(kinds) != 1 or kinds == ["any"]:
        return {"description": " or ".join(kinds)}
    outline: dict[str, Any] = {"type": kinds[0]}
    if kinds == ["array"]:
        items = _kind(options[0].at(options[0].node.get("items"))) if len(options) == 1 else {}
        outline["items"] = {} if items.get("type") == "array" else items
    choices = [each.node.get("enum") for each in options]
    if len(choices) == 1 and choices[0] and len(choices[0]) <= _MOST_CHOICES:
        outline["enum"] = choices[0]
    return outline


def _kind(shape: Shape) -> dict[str, Any]:
    """Its one type, or anything."""
    kind, *others = {each.kind for each in shape.options()}
    return {"type": kind} if kind and not others else {}
