"""How a run's SQLite file is opened and asked, whichever of its tables is meant."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

FILE_NAME = "run.sqlite"

_NO_INDEX = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
_LONG_PATIENCE = 5.0


def connect_to_read(folder: Path) -> sqlite3.Connection:
    """Even a reader makes the write-ahead log's index, which a full or read-only disk refuses.

    If that log is empty, the file alone is the whole run.
    """
    file, log = folder / FILE_NAME, folder / f"{FILE_NAME}-wal"
    db = sqlite3.connect(file)
    try:
        db.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        db.close()
        if error.sqlite_errorcode & 0xFF not in _NO_INDEX or (log.exists() and log.stat().st_size):
            raise
        return sqlite3.connect(f"file:{quote(os.fsencode(file))}?immutable=1", uri=True)
    return db


@contextmanager
def at_one_moment(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """All questions see the same state, whatever is written meanwhile."""
    db.execute("BEGIN")
    with db:
        yield db


def wait_for_locks(db: sqlite3.Connection, seconds: float) -> None:
    db.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")


@contextmanager
def patient_transaction(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """For a rare write that nobody tries again, and that so has to wait out a lock."""
    (usual,) = db.execute("PRAGMA busy_timeout").fetchone()
    wait_for_locks(db, _LONG_PATIENCE)
    try:
        with db:
            yield db
    finally:
        wait_for_locks(db, usual / 1000)


def is_a_lock(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def version_of(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def has(db: sqlite3.Connection, name: str) -> bool:
    """Whether it has that table or index."""
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone())


def last_row(db: sqlite3.Connection, table: str) -> int:
    """0 while the table is empty."""
    return db.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0] or 0


def is_row_number(text: str) -> bool:
    """Whether a part of a cursor is a number that SQLite takes."""
    return text.isdecimal() and len(text) < 19


def storable(value: Any) -> Any:
    """SQLite takes no lone surrogates, which is how Python holds a file name that is not UTF-8."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
