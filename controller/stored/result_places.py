"""How far a run has read its server's result files, in its SQLite file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from ...monitors.metrics import HEADLINES
from .database import last_row

SCHEMA = """
CREATE TABLE result_places (
    kind TEXT NOT NULL,  -- a trial or a file
    number INTEGER NOT NULL,
    state TEXT NOT NULL,  -- as JSON
    PRIMARY KEY (kind, number));
CREATE TABLE result_rows (
    trial INTEGER NOT NULL, digest BLOB NOT NULL, PRIMARY KEY (trial, digest)) WITHOUT ROWID;
CREATE TABLE result_curves (name TEXT PRIMARY KEY)  -- those that come from files, not reports
"""

Kind = Literal["trial", "file"]


class StoredResults:
    """What writes does so in the caller's transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._db:
            yield

    def places(self, kind: Kind) -> list[dict[str, Any]]:
        query = "SELECT state FROM result_places WHERE kind = ? ORDER BY number"
        return [json.loads(state) for (state,) in self._db.execute(query, (kind,))]

    def keep(self, kind: Kind, state: dict[str, Any]) -> None:
        row = kind, state["number"], json.dumps(state)
        self._db.execute("REPLACE INTO result_places VALUES (?, ?, ?)", row)

    def add_row(self, trial: int, digest: bytes) -> bool:
        """False if the trial has had such a row before."""
        query = "INSERT OR IGNORE INTO result_rows VALUES (?, ?)"
        return self._db.execute(query, (trial, digest)).rowcount == 1

    def curves(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM result_curves")]

    def add_curves(self, names: Iterable[str]) -> None:
        self._db.executemany("INSERT INTO result_curves VALUES (?)", [(name,) for name in names])

    def last_point(self) -> int:
        return last_row(self._db, "points")

    def headlines_after(self, point: int, server: str) -> list[tuple[str, int, float | None]]:
        return self._db.execute(
            "SELECT name, points.step, points.value FROM points JOIN series ON series.id = series"
            " WHERE points.id > ? AND source = ? AND name IN (?, ?) ORDER BY points.id",
            (point, server, *HEADLINES),
        ).fetchall()
