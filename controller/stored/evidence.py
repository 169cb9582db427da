"""What agents gathered at a run's troubles, and when their processes were at work again."""

import json
import math
import sqlite3
from typing import Any

from ..hosts.shortages import vitals_in
from ..views import ProcessEvidence, utc
from .database import storable

SCHEMA = """
CREATE TABLE recoveries (process TEXT NOT NULL, time REAL NOT NULL);
CREATE TABLE places (process TEXT NOT NULL, time REAL NOT NULL, place TEXT NOT NULL);
CREATE TABLE evidence (
    process TEXT NOT NULL, time REAL NOT NULL,  -- of the trouble
    quiet REAL NOT NULL,  -- for how long its process had had none
    facts TEXT NOT NULL);  -- as JSON
CREATE INDEX evidence_by_process ON evidence (process, time);
CREATE INDEX evidence_by_quiet ON evidence (quiet)
"""

LIMIT = 1000  # past it, the one that came soonest after another goes, so a crash loop costs its own
NEWEST = 100  # these stay in any case

_LINES = 30
_LINE_SIZE = 400
_STACKS_SIZE = 16 * 1024


class StoredEvidence:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, process: str, event: dict[str, Any]) -> None:
        """In the caller's transaction."""
        moment = float(event["time"])
        if not math.isfinite(moment):
            raise ValueError("its time is no number")
        if event["type"] == "recovered":
            self._db.execute("INSERT INTO recoveries VALUES (?, ?)", (process, moment))
            return
        place = _cut(event.get("place"), _LINE_SIZE)
        facts = {
            "lines": [_cut(line, _LINE_SIZE) or "" for line in event["lines"][-_LINES:]],
            "place": place,
            "stacks": _cut(event.get("stacks"), _STACKS_SIZE),
            "vitals": vitals_in(event.get("vitals")),
        }
        if place:
            self._db.execute("INSERT INTO places VALUES (?, ?, ?)", (process, moment, place))
        added = self._db.execute(
            "INSERT INTO evidence SELECT :process, :time, :time - coalesce(max(time), 0), :facts"
            " FROM evidence WHERE process = :process AND time <= :time",
            {"process": process, "time": moment, "facts": json.dumps(facts)},
        ).lastrowid
        if added and added > LIMIT:
            self._db.execute(
                "DELETE FROM evidence WHERE rowid ="
                " (SELECT rowid FROM evidence WHERE +rowid <= ? ORDER BY quiet LIMIT 1)",
                (added - NEWEST,),
            )

    def at(self, process: str, host: str, moment: float) -> ProcessEvidence | None:
        """Of the trouble that the process had at that moment, in a store of version 3 or later."""
        row = self._db.execute(
            "SELECT facts FROM evidence WHERE process = ? AND time = ?", (process, moment)
        ).fetchone()
        if not row:
            return None
        return ProcessEvidence(process=process, host=host, time=utc(moment), **json.loads(row[0]))


def _cut(text: object, size: int) -> str | None:
    if not isinstance(text, str) or not text:
        return None
    return storable(text if len(text) <= size else f"{text[:size]} [cut]")
