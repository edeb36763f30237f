"""A template that runs as it is, for a user's own simulator, skill or sweep of training runs."""

import keyword
from pathlib import Path
from typing import Literal

from pydantic import Field

from labtrio.formats.saving import save_files
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.skills import FOLDERS, library

_TEMPLATES = Path(__file__).with_name("templates")


class Input(Typed):
    kind: Literal["simulator", "skill", "sweep"]
    name: str = Field(
        pattern="^[a-z][a-z0-9]{0,39}$", description="One word in lower case; the new folder's name."
    )
    folder: Path = Field(description="Where that folder goes.")


class Output(Frozen):
    """`command` runs the template, with `environment` set. `kept` says that it was there, and left alone."""

    files: list[str]
    command: list[str]
    environment: dict[str, str]
    edit: str
    lab: str | None
    kept: bool


def run(request: Input) -> Output:
    name, target = request.name, request.folder / request.name
    if request.kind == "skill" and _is_taken(name):
        raise LabtrioError(f"name = {name!r} is taken by a skill or by Python; choose another")
    templates = sorted((_TEMPLATES / request.kind).glob("*.jinja"))
    files = {target / each.stem: _filled_in(each, name) for each in templates}
    kept = all(path.exists() for path in files)
    if not kept:
        save_files(files, overwrite=False)
    environment, lab = {}, None
    if request.kind == "skill":
        environment = {FOLDERS: str(target)}
        command, edit = ["labtrio", "skills", "check", name], "__init__.py"
    else:
        command = ["labtrio", "run", str(target / "campaign.toml"), "--out", str(target / "run")]
        lab = f"{target / 'lab.py'}:Lab"
        edit = "train.py" if request.kind == "sweep" else "lab.py"
    return Output(
        files=list(map(str, files)),
        command=command,
        environment=environment,
        edit=str(target / edit),
        lab=lab,
        kept=kept,
    )


def _is_taken(name: str) -> bool:
    return keyword.iskeyword(name) or (name in library() and library()[name].built_in)


def _filled_in(template: Path, name: str) -> bytes:
    from jinja2 import Template

    text: str = Template(template.read_text("utf-8"), keep_trailing_newline=True).render(name=name)
    return text.encode()
