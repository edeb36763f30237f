"""What many campaigns found, in one searchable SQLite file. It holds nothing that their journals do not."""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from labtrio.experiments.database import transaction
from labtrio.formats.page import Grid, Page
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError

APPLICATION, FORMAT = 0x4C414231, 1
Kind = Literal["conclusion", "supported", "refuted", "inconclusive", "anomaly", "correction"]

_TABLES = (
    "create table campaigns (id integer primary key, folder text unique, name text, digest text, cases text)",
    "create table entries (id integer primary key, campaign integer, "
    "kind text, text text, question text, answer text)",
    "create index by_campaign on entries (campaign)",
    "create index by_digest on campaigns (digest)",
    "create index by_question on entries (question)",
    "create virtual table words using fts5(name, kind, text, tokenize = 'porter unicode61')",
    f"pragma application_id = {APPLICATION}",
    f"pragma user_version = {FORMAT}",
)
_SEARCH = """
    select name, folder, kind, text
    from (select rowid, rank from words where words match ? order by rank limit ?) found
    join entries on entries.id = found.rowid
    join campaigns on campaigns.id = campaign
    order by found.rank"""
_ANSWERS = """
    select answer, name, digest
    from entries join campaigns on campaigns.id = campaign
    where question = ? order by digest"""


class Note(Frozen):
    """A verdict has a `question`, which stands for the claim and its conditions, and an `answer` in JSON."""

    kind: Kind
    text: str
    question: str | None = None
    answer: str | None = None


class Hit(Frozen):
    campaign: str
    folder: str
    kind: Kind
    text: str


class Hits(Frozen):
    hits: list[Hit]

    def page(self) -> Page:
        rows = [[each.campaign, each.kind, each.text, each.folder] for each in self.hits]
        return Page(
            f"{len(rows)} found", [Grid(["campaign", "kind", "entry", "folder"], rows)] if rows else []
        )


class Notebook:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def _open(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        if not writing and not self.path.is_file():
            raise LabtrioError(f"there is no notebook at {self.path}; `labtrio notebook add` starts one")
        with transaction(self.path, writing) as database:
            if writing and not database.execute("select 1 from sqlite_master").fetchone():
                for statement in _TABLES:
                    database.execute(statement)
            if database.execute("pragma application_id").fetchone() != (APPLICATION,):
                raise LabtrioError(f"{self.path} is not a labtrio notebook")
            if database.execute("pragma user_version").fetchone() != (FORMAT,):
                raise LabtrioError(
                    f"{self.path} is from a newer labtrio; upgrade, or build a new one from the journals"
                )
            yield database

    def put(self, folder: Path, name: str, digest: str, notes: Sequence[Note], cases: str) -> None:
        """A campaign's entries, in place of any that its folder, or a copy of it, had."""
        with self._open(writing=True) as database:
            same = "select id from campaigns where folder = ?1 or digest = ?2"
            for statement in (
                f"delete from words where rowid in (select id from entries where campaign in ({same}))",
                f"delete from entries where campaign in ({same})",
                f"delete from campaigns where id in ({same})",
            ):
                database.execute(statement, (str(folder), digest))
            row = (str(folder), name, digest, cases)
            campaign = database.execute("insert into campaigns values (null, ?, ?, ?, ?)", row).lastrowid
            for note in notes:
                values = (campaign, note.kind, note.text, note.question, note.answer)
                entry = database.execute("insert into entries values (null, ?, ?, ?, ?, ?)", values).lastrowid
                database.execute(
                    "insert into words (rowid, name, kind, text) values (?, ?, ?, ?)",
                    (entry, name, note.kind, note.text),
                )

    def search(self, text: str, kind: str | None = None, most: int = 20) -> Hits:
        """Entries that hold all these words, best first."""
        words = [f'"{word}"' for word in re.findall(r"\w+", text)]  # quoted, so that none is an operator
        if not words:
            raise LabtrioError("give some words to search for")
        query = " ".join(words) + (f' kind: "{kind}"' if kind and kind.isalpha() else "")
        with self._open() as database:
            rows = database.execute(_SEARCH, (query, most))
            return Hits(hits=[Hit(**dict(zip(Hit.model_fields, row, strict=True))) for row in rows])

    def answers(self, question: str) -> list[tuple[str, str]]:
        """Each answer, with the campaign that gave it."""
        if not self.path.exists():
            return []
        with self._open() as database:
            rows = database.execute(_ANSWERS, (question,))
            return [(answer, f"{name} ({digest[:8]})") for answer, name, digest in rows]

    def folders(self) -> list[Path]:
        with self._open() as database:
            rows = database.execute("select folder from campaigns order by id")
            return [Path(folder) for (folder,) in rows]

    def cases(self) -> list[object]:
        with self._open() as database:
            rows = database.execute("select cases from campaigns order by digest")
            return [case for (cases,) in rows for case in json.loads(cases)]
