"""SQLite connections and transactions, set up one way."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from labtrio.schema.errors import LabtrioError


def connect(path: Path | str) -> sqlite3.Connection:
    """Each statement commits unless a transaction was begun, and a second writer waits its turn."""
    return sqlite3.connect(path, timeout=600, isolation_level=None)


@contextmanager
def transaction(path: Path, writing: bool) -> Iterator[sqlite3.Connection]:
    """One writer at a time. What it writes is kept whole, or not at all."""
    try:
        with closing(connect(path)) as database:
            database.execute("pragma trusted_schema = off")  # the file may be someone else's
            database.execute("begin immediate" if writing else "begin")
            yield database
            database.execute("commit")
    except sqlite3.Error as error:
        raise LabtrioError(f"cannot use {path}: {error}") from None
