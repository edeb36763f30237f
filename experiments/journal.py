"""A campaign's record: one SQLite file of events, each chained to all before it by a hash."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from labtrio.experiments.database import transaction
from labtrio.experiments.environment import environment
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import Event, SkillCall

FORMAT = 1
FILE = "journal.sqlite"

# `body` comes last, so that reading the other columns never loads a long one.
_TABLES = (
    "create table about (key text primary key, value text not null)",
    "create table environments (id integer primary key, versions text unique not null)",
    "create table events (number integer primary key, time text not null, environment integer not null,"
    " kind text not null, skill text, hash text not null, body text not null)",
)


class Damaged(LabtrioError):
    """The journal's events are not those that were written."""


class Head(NamedTuple):
    """How far a journal goes. The digest covers events only: no time, path or version."""

    events: int = 0
    digest: str = ""

    def after(self, body_hash: str, skill: str | None) -> "Head":
        """The skill's name is chained too, because it decides whether a body is read."""
        return Head(self.events + 1, _hash(self.digest + body_hash + (skill or "")))


class Entry(NamedTuple):
    """`event` is None for a skill call whose body was not asked for."""

    head: Head
    time: str
    skill: str | None
    event: Event | None


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE

    @contextmanager
    def reading(self) -> Iterator["Pages"]:
        if not self.path.is_file():
            raise LabtrioError(f"there is no campaign in {self.path.parent}: it has no {FILE}")
        with transaction(self.path, writing=False) as database:
            yield Pages(database, self.path)

    @contextmanager
    def writing(self) -> Iterator["Pages"]:
        with transaction(self.path, writing=True) as database:
            yield Pages(database, self.path)


class Pages:
    """A journal inside a transaction."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database, self._path = database, path
        self.blank = not database.execute("select 1 from sqlite_master").fetchone()
        [version] = database.execute("pragma user_version").fetchone()
        if version > FORMAT:
            raise LabtrioError(
                f"{path} has format {version} and this labtrio reads up to {FORMAT}; upgrade labtrio"
            )
        if not version and not self.blank:
            raise LabtrioError(f"{path} is not a labtrio journal")

    def about(self, key: str) -> str | None:
        """A fact that is no part of the digest."""
        row = self._database.execute("select value from about where key = ?", (key,)).fetchone()
        return row[0] if row else None

    def note(self, key: str, value: str) -> None:
        self._database.execute("insert or replace into about values (?, ?)", (key, value))

    def note_all(self, facts: Mapping[str, str]) -> None:
        for key, value in facts.items():
            self.note(key, value)

    def environments(self) -> list[dict[str, str]]:
        """Each set of package versions and hardware that has written here."""
        rows = self._database.execute("select versions from environments").fetchall()
        try:
            return [TypeAdapter(dict[str, str]).validate_json(versions) for (versions,) in rows]
        except ValidationError:
            raise Damaged(f"{self._path} was edited or damaged in its list of package versions") from None

    def since(self, head: Head, calls: bool = False) -> Iterator[Entry]:
        """The entries after `head`, checked against their hashes. Skill calls are loaded only on request."""
        if self.blank:
            return
        query = (
            "select time, skill, hash, iif(skill is null or ?, body, null) "
            "from events where number > ? order by number"
        )
        for time, skill, body_hash, body in self._database.execute(query, (calls, head.events)):
            head = head.after(body_hash, skill)
            if body is not None and _hash(str(body)) != body_hash:
                raise Damaged(f"{self._path} was edited or damaged at event {head.events}")
            try:
                yield Entry(head, time, skill, _events().validate_json(body) if body else None)
            except ValidationError:
                raise LabtrioError(
                    f"event {head.events} of {self._path} is of no form known here; "
                    "if a later labtrio wrote it, upgrade"
                ) from None
        if self.about("head") != json.dumps(head):
            raise Damaged(f"{self._path} was edited or cut short: its events do not match its digest")

    def append(self, head: Head, events: Sequence[Event]) -> Head:
        execute = self._database.execute
        if self.blank:
            for statement in (*_TABLES, f"pragma user_version = {FORMAT}"):
                execute(statement)
            self.blank = False
        versions, time = json.dumps(environment()), datetime.now(UTC).isoformat(timespec="seconds")
        execute("insert or ignore into environments (versions) values (?)", (versions,))
        [writer] = execute("select id from environments where versions = ?", (versions,)).fetchone()
        for event in events:
            body = event.model_dump_json()
            skill = event.skill if isinstance(event, SkillCall) else None
            head = head.after(body_hash := _hash(body), skill)
            row = (head.events, time, writer, event.kind, skill, body_hash, body)
            execute("insert into events values (?, ?, ?, ?, ?, ?, ?)", row)
        self.note("head", json.dumps(head))
        return head
