"""The library as Agent Skills folders and as function-calling schemas."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labtrio.experiments.library.catalogue import fields
from labtrio.formats.json_schema import portable
from labtrio.formats.page import Grid, Page, Text
from labtrio.formats.saving import write_file
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.skills import Skill, library, load_skill

_CALLING = """
## How to run it

It needs the labtrio package. Write the inputs as one JSON object, in a file or on standard input (`-`):

```sh
{command} inputs.json --json
```

The result is JSON on standard output. Bad input exits with status 2 and one line that names the cause.
[references/fields.md](references/fields.md) lists the fields, `references/schema.json` has their exact
types, and `examples.json` has inputs with their results.
"""


class Exported(Frozen):
    index: str
    skills: list[str]

    def page(self) -> Page:
        return Page(f"Exported {len(self.skills)} skills; the index is {self.index}", [])


def chosen(names: Sequence[str]) -> list[Skill]:
    return [load_skill(name) for name in names] or list(library().values())


def function_schemas(names: Sequence[str] = ()) -> list[dict[str, Any]]:
    """The `tools` of an OpenAI-style chat request."""
    return [
        {
            "type": "function",
            "function": {
                "name": s.name,
                "description": s.card.description,
                "parameters": portable(s.input_schema),
            },
        }
        for s in chosen(names)
    ]


def export_skills(folder: Path, names: Sequence[str] = ()) -> Exported:
    skills = chosen(names)
    functions = function_schemas(names)  # a skill that cannot load stops this before anything is written
    for name in ("INDEX.md", "functions.json", *(skill.name for skill in skills)):
        if (folder / name).exists():
            raise LabtrioError(f"{folder / name} is already there; remove it, or export into a new folder")
    for skill in skills:
        _export(skill, folder / skill.name)
    rows = [[skill.name, skill.card.description.partition(". ")[0].rstrip(".")] for skill in skills]
    opening = Text("Each skill is a folder of that name. Read its SKILL.md before using it.")
    _write(folder / "INDEX.md", Page("labtrio's skills", [opening, Grid(["skill", "use"], rows)]).markdown())
    _write(folder / "functions.json", json.dumps(functions, indent=1))
    return Exported(index=str(folder / "INDEX.md"), skills=[skill.name for skill in skills])


def _export(skill: Skill, target: Path) -> None:
    major, command = skill.card.metadata.version.split(".")[0], "labtrio skills run"
    if skill.package:
        target.mkdir(parents=True)
        for file in skill.folder.glob("examples.json"):
            shutil.copyfile(file, target / file.name)
    else:  # installed nowhere, so its code goes with it
        shutil.copytree(skill.folder, target, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        command = f"LABTRIO_SKILLS=THIS_FOLDER {command}"
    calling = _CALLING.format(command=f"{command} '{skill.name}=={major}.*'")
    _write(target / "SKILL.md", (skill.folder / "SKILL.md").read_text(encoding="utf-8-sig") + calling)
    pages = [
        Page("Input", [fields(skill.input_schema)]),
        Page("Output", [fields(skill.output_schema, defaults=False)]),
    ]
    _write(target / "references" / "fields.md", "\n".join(page.markdown() for page in pages))
    schemas = {"input": skill.input_schema, "output": skill.output_schema}
    _write(target / "references" / "schema.json", json.dumps(schemas, indent=1))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    write_file(path, text)
