"""The `campaign.toml` in a campaign's folder, and how its edits reach the record.

The record is the one source of truth. The file is a way to amend it: each value that was edited since the
file was last read is taken in, and no other, so that the file cannot undo an amendment made from Python.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from labtrio.agents.state import State
from labtrio.experiments.amending import amendment
from labtrio.experiments.attachments import checksums, named_files
from labtrio.experiments.json_values import differences
from labtrio.experiments.record import Record
from labtrio.experiments.rulebook import approved
from labtrio.experiments.sources import without_folders
from labtrio.formats.toml_file import read_toml
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import Amendment, Brief
from labtrio.schema.rules import Rule
from labtrio.schema.spec import Spec

FILE = "campaign.toml"
EDITED = f"{FILE} or its rules were edited"
_RULES = f"rules of {FILE}"
_TABLES = f"tables of {FILE}"
_COLLECTIONS = (
    "safety",
    "constraints",
    "rules",
    "related",
    "observed",
    "levels",
)  # lists whose items stand alone


class Contents(NamedTuple):
    """`checksums` are those of the tables that it names."""

    spec: Spec
    rules: tuple[Rule, ...]
    checksums: dict[str, str]

    @classmethod
    def of(cls, folder: Path) -> "Contents":
        written = read_toml(folder / FILE, Spec)
        return cls(
            without_folders(written), approved(written.rules, folder), checksums(named_files(written, folder))
        )

    def facts(self) -> dict[str, str]:
        """How the journal remembers what the file said."""
        rules = TypeAdapter(tuple[Rule, ...]).dump_json(self.rules).decode()
        return {FILE: self.spec.model_dump_json(), _RULES: rules, _TABLES: json.dumps(self.checksums)}


def take_in_edits(record: Record, folder: Path) -> None:
    """Put on record whatever was changed in the file since it was last read."""
    if not (folder / FILE).is_file():
        return
    now, before = Contents.of(folder), _last_read(record)
    if now != before:
        record.submit(lambda state: _amendment(state, before, now, folder), now.facts())


def overruled_values(record: Record, folder: Path) -> list[str]:
    """Where an amendment from Python has left the file behind."""
    amended = any(isinstance(each, Amendment) and each.reason != EDITED for each in record.messages)
    if not (amended and (folder / FILE).is_file()):
        return []
    file, recorded = (spec.model_dump(mode="json") for spec in (_last_read(record).spec, record.state.spec))
    return [
        f"By an amendment, {path} is {value}, though {FILE} says {written}."
        for path, written, value in differences(file, recorded)
    ]


def _last_read(record: Record) -> Contents:
    spec, rules = record.about(FILE), record.about(_RULES)
    from_file: list[Brief | Amendment] = [record.brief]
    from_file += [each for each in record.messages if isinstance(each, Amendment) and each.reason == EDITED]
    return Contents(
        Spec.model_validate_json(spec) if spec else record.brief.spec,
        TypeAdapter(tuple[Rule, ...]).validate_json(rules) if rules else from_file[-1].rules,
        json.loads(record.about(_TABLES) or "{}"),
    )


def _amendment(state: State, before: Contents, now: Contents, folder: Path) -> Amendment | None:
    for key in ("factors", "responses"):
        for name in getattr(before.spec, key).keys() - getattr(now.spec, key).keys():
            raise LabtrioError(
                f"{FILE}: {key}.{name} cannot be removed or renamed once the campaign has begun; "
                "put it back, or start anew in another folder"
            )
    base, recorded, edited = (spec.model_dump(mode="json") for spec in (before.spec, state.spec, now.spec))
    rules = _merged_items(list(before.rules), list(state.rules), list(now.rules))
    named_before = named_files(before.spec, Path())
    files = {
        key: path
        for key, path in named_files(read_toml(folder / FILE, Spec), folder).items()
        if named_before.get(key) != Path(path.name)
        or now.checksums.get(key) not in (None, before.checksums.get(key))
    }
    try:
        return amendment(state, validated(Spec, _merged(base, recorded, edited)), tuple(rules), files, EDITED)
    except LabtrioError as error:
        raise LabtrioError(f"{FILE}: {error}") from None


def _merged(base: Any, recorded: Any, edited: Any, key: str = "") -> Any:
    """A three-way merge of JSON values. Where both changed the same one, the edit is the later word."""
    if edited == base:
        return recorded
    if all(isinstance(each, dict) for each in (base, recorded, edited)):
        removed = base.keys() - edited.keys()
        kept = [name for name in recorded | edited if name not in removed]
        merged = {name: _merged(base.get(name), recorded.get(name), edited.get(name), name) for name in kept}
        return {name: value for name, value in merged.items() if value is not None}
    if key in _COLLECTIONS and all(isinstance(each, list) for each in (base, recorded, edited)):
        return _merged_items(base, recorded, edited)
    return edited


def _merged_items(base: list[Any], recorded: list[Any], edited: list[Any]) -> list[Any]:
    from_file = [item for item in edited if item in recorded or item not in base]
    return from_file + [item for item in recorded if item not in base and item not in edited]
