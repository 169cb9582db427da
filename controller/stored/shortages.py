"""The warnings that a host was running out of something, in a run's SQLite file."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from ..hosts.shortages import Lack
from ..views import Shortage, utc
from .database import version_of

SCHEMA = """
CREATE TABLE shortages (
    host TEXT NOT NULL, resource TEXT NOT NULL, is_forecast INTEGER NOT NULL,
    began REAL NOT NULL, ended REAL, summary TEXT NOT NULL, advice TEXT NOT NULL)
"""


class StoredShortages:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._noted: dict[str, set[tuple[str, bool]]] = {}

    def note(self, host: str, lacks: Sequence[Lack], moment: float) -> None:
        """Begin and end what has changed. A forecast that comes true is a new shortage."""
        present = {(lack.resource, lack.is_forecast) for lack in lacks}
        if present == self._noted.get(host):
            return
        lasting = "host = ? AND ended IS NULL"
        with suppress(sqlite3.Error):  # it is tried again with the next reading
            with self._db:
                query = f"SELECT resource, is_forecast FROM shortages WHERE {lasting}"
                known = set(self._db.execute(query, (host,)))
                self._db.executemany(
                    f"UPDATE shortages SET ended = ? WHERE {lasting} AND resource = ?",
                    [(moment, host, resource) for resource, _ in known - present],
                )
                self._db.executemany(
                    "INSERT INTO shortages VALUES (?, ?, ?, ?, NULL, ?, ?)",
                    [
                        (host, resource, is_forecast, moment, f"{host} {words}.", advice)
                        for resource, is_forecast, words, advice in lacks
                        if (resource, is_forecast) not in known
                    ],
                )
            self._noted[host] = present

    def all(self) -> list[Shortage]:
        """In the order of their beginnings."""
        if version_of(self._db) < 3:
            return []
        rows = self._db.execute(
            "SELECT host, resource, began, ended, summary, advice FROM shortages ORDER BY rowid"
        )
        return [
            {
                "host": host,
                "resource": resource,
                "time": utc(began),
                "ended": None if ended is None else utc(ended),
                "summary": summary,
                "advice": advice,
            }
            for host, resource, began, ended, summary, advice in rows
        ]
