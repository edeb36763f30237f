"""What the library holds. Listing imports no skill; showing one imports that one."""

import json
from collections.abc import Iterable
from typing import Any

from labtrio.experiments.library.schemas import Shape
from labtrio.formats.page import Block, Grid, Heading, Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.skills import Skill, left_out, library


class Entry(Frozen):
    name: str
    version: str
    domain: str
    layer: str
    roles: list[str]
    prerequisites: list[str]
    description: str
    folder: str

    @classmethod
    def of(cls, skill: Skill) -> "Entry":
        about = skill.card.metadata
        return cls(
            name=skill.name,
            roles=about.roles.split(),
            prerequisites=about.prerequisites.split(),
            description=skill.card.description,
            folder=str(skill.folder),
            **about.model_dump(include={"version", "domain", "layer"}),
        )


class Listing(Frozen):
    skills: list[Entry]
    left_out: list[str] = []

    @classmethod
    def of(cls, skills: Iterable[Skill]) -> "Listing":
        return cls(skills=[Entry.of(skill) for skill in skills], left_out=left_out())

    def page(self) -> Page:
        rows = [[each.name, each.version, each.domain, each.description] for each in self.skills]
        blocks: list[Block] = [Grid(["skill", "version", "domain", "what it does"], rows)] if rows else []
        return Page(
            "Skills" if rows else "No skill fits.", [*blocks, *(Text(t, "warning") for t in self.left_out)]
        )


class Details(Entry):
    guide: str
    input: dict[str, Any]
    output: dict[str, Any]

    def page(self) -> Page:
        needs = f" Use it after {' and '.join(self.prerequisites)}." if self.prerequisites else ""
        blocks: list[Block] = [
            Text(self.description),
            Text(f"For the {', '.join(self.roles)}.{needs}", "small"),
        ]
        for line in self.guide.splitlines()[1:]:
            if line:
                blocks.append(Heading(line.lstrip("# ")) if line.startswith("#") else Text(line))
        blocks += [
            Heading("Input"),
            fields(self.input),
            Heading("Output"),
            fields(self.output, defaults=False),
        ]
        return Page(f"{self.name} {self.version}", blocks)


def listing(role: str | None = None, domain: str | None = None) -> Listing:
    skills = list(library().values())
    if domain and domain not in (domains := sorted({each.card.metadata.domain for each in skills})):
        raise LabtrioError(unknown("domain", domain, domains))
    return Listing.of(
        each
        for each in skills
        if role in (None, *each.card.metadata.roles.split()) and domain in (None, each.card.metadata.domain)
    )


def details(skill: Skill) -> Details:
    return Details(
        **dict(Entry.of(skill)), guide=skill.guide, input=skill.input_schema, output=skill.output_schema
    )


def fields(schema: dict[str, Any], defaults: bool = True) -> Grid:
    """A row for each of a schema's fields."""
    shape = Shape.of(schema)
    columns = ["field", "type", "default", "meaning"] if defaults else ["field", "type", "meaning"]
    rows = []
    for name, field in shape.fields.items():
        cells = {
            "field": name,
            "type": field.spelt(),
            "default": "required" if name in shape.required else json.dumps(field.node.get("default")),
            "meaning": field.node.get("description", ""),
        }
        rows.append([cells[column] for column in columns])
    return Grid(columns, rows)
