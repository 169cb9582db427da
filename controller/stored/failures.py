"""The distinct failures of a run, in its SQLite file, each with its repeats."""

import json
import sqlite3
from itertools import groupby
from typing import Any

from ...monitors.failures.views import FailureView
from ..views import FailureGroup, utc
from .database import at_one_moment, version_of

LIMIT = 1000  # past it, the one that was seen longest ago makes room, unless it caused an incident


class StoredFailures:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, process: str, event: dict[str, Any]) -> None:
        """In the caller's transaction. Only an attempt's first event of a failure describes it."""
        fingerprint = str(event["fingerprint"])
        counted = int(event["count"]), float(event["first"]), float(event["last"])
        if not self._has(fingerprint):
            if "diagnosis" not in event:
                return
            self._make_room()
            diagnosis = json.dumps(
                {key: event["diagnosis"][key] for key in FailureView.__annotations__}
            )
            row = (fingerprint, diagnosis, str(event["text"]))
            self._db.execute("INSERT INTO failures VALUES (?, ?, ?)", row)
        self._db.execute(
            "INSERT INTO sightings VALUES (?, ?, ?, ?, ?) ON CONFLICT (fingerprint, process)"
            " DO UPDATE SET count = count + excluded.count, last = excluded.last",
            (fingerprint, process, *counted),
        )

    def diagnoses(self) -> dict[str, FailureView]:
        """Of those that ended or hung a process, by fingerprint."""
        rows = self._read(
            "SELECT fingerprint, diagnosis FROM failures"
            " WHERE fingerprint IN (SELECT fingerprint FROM troubles)"
        )
        return {fingerprint: json.loads(diagnosis) for fingerprint, diagnosis in rows}

    def groups(self) -> list[FailureGroup]:
        with at_one_moment(self._db):
            described = {row[0]: row[1:] for row in self._read("SELECT * FROM failures")}
            sightings = self._read(
                "SELECT fingerprint, process, host, count, first, last FROM sightings"
                " JOIN processes ON name = process ORDER BY fingerprint, processes.rowid"
            )
        groups: list[FailureGroup] = []
        for fingerprint, rows in groupby(sightings, key=lambda row: row[0]):
            diagnosis, text = described[fingerprint]
            _, processes, hosts, counts, firsts, lasts = zip(*rows, strict=True)
            view: FailureView = json.loads(diagnosis)
            groups.append(
                {
                    **view,
                    "count": sum(counts),
                    "processes": list(processes),
                    "hosts": list(dict.fromkeys(hosts)),
                    "first": utc(min(firsts), exact=True),
                    "last": utc(max(lasts), exact=True),
                    "last_process": processes[lasts.index(max(lasts))],
                    "text": text,
                }
            )
        return sorted(groups, key=lambda group: group["first"])

    def _has(self, fingerprint: str) -> bool:
        query = "SELECT 1 FROM failures WHERE fingerprint = ?"
        return self._db.execute(query, (fingerprint,)).fetchone() is not None

    def _make_room(self) -> None:
        if self._db.execute("SELECT count(*) FROM failures").fetchone()[0] >= LIMIT:
            stalest = self._db.execute(
                "SELECT fingerprint FROM sightings GROUP BY fingerprint ORDER BY fingerprint IN"
                " (SELECT fingerprint FROM troubles WHERE fingerprint IS NOT NULL), max(last)"
            ).fetchone()
            self._db.execute("DELETE FROM failures WHERE fingerprint = ?", stalest)
            self._db.execute("DELETE FROM sightings WHERE fingerprint = ?", stalest)

    def _read(self, query: str) -> list[Any]:
        """Version 1 has none of these tables."""
        return [] if version_of(self._db) < 2 else self._db.execute(query).fetchall()
