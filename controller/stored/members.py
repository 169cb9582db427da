"""Keeps a run's stored processes in step with who is wanted in it."""

import math
import sqlite3
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ...launchers.plan import Plan
from .. import run_clock
from .database import has, patient_transaction

# Any store may lack it, and an earlier release passes it over, so it needs no version of its own.
_LEAVES = (
    "CREATE TABLE IF NOT EXISTS leaves (process TEXT NOT NULL, began REAL NOT NULL, ended REAL)"
)


class Leave(NamedTuple):
    """A stretch for which a process was stopped on purpose, or was not in the fleet."""

    process: str
    began: float
    ended: float  # infinity while it lasts


class Members:
    """A process keeps its row once it has one, and so its log, its curves and its incidents."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def take_in(self, plan: Plan) -> None:
        """One that is new counts as stopped since the run began, and so has lost no time."""
        with patient_transaction(self._db) as db:
            db.execute(_LEAVES)
            db.execute("UPDATE run SET name = ?", (plan.name,))
            (started,) = db.execute("SELECT started FROM run").fetchone()
            known = {name for (name,) in db.execute("SELECT name FROM processes")}
            for spec in plan.processes:
                if spec.name not in known:
                    row = spec.name, spec.role, spec.host
                    db.execute("INSERT INTO processes (name, role, host) VALUES (?, ?, ?)", row)
                    self._note_stop(spec.name, started, "not yet in the fleet")
                    db.execute("INSERT INTO leaves VALUES (?, ?, NULL)", (spec.name, started))
            db.executemany(
                "UPDATE processes SET companion = ? WHERE name = ?",
                [(spec.companion, spec.name) for spec in plan.processes],
            )

    def note_leaves(self, idle: Collection[str]) -> None:
        """These are on leave from now on, and no others."""
        before = {leave.process for leave in self.leaves() if leave.ended == math.inf}
        if before == set(idle):
            return
        with patient_transaction(self._db) as db:
            db.execute(_LEAVES)
            now = run_clock.now()
            back = [(now, name) for name in before if name not in idle]
            db.executemany("UPDATE leaves SET ended = ? WHERE process = ? AND ended IS NULL", back)
            gone = [(name, now) for name in idle if name not in before]
            db.executemany("INSERT INTO leaves VALUES (?, ?, NULL)", gone)

    def leaves(self) -> list[Leave]:
        """Each process's are in order of time."""
        if not has(self._db, "leaves"):
            return []
        rows = self._db.execute("SELECT process, began, ended FROM leaves ORDER BY rowid")
        return [Leave(name, began, ended or math.inf) for name, began, ended in rows]

    def note_removal(self, names: Iterable[str]) -> None:
        """Of processes whose agent is away, and may never tell of their end."""
        with patient_transaction(self._db):
            for name in names:
                self._note_stop(name, run_clock.now(), "removed from the fleet")

    def _note_stop(self, name: str, moment: float, detail: str) -> None:
        self._db.execute(
            "INSERT INTO events SELECT ?, name, attempt, 'stopped', ? FROM processes"
            " WHERE name = ? AND state != 'stopped'",
            (moment, detail, name),
        )
        self._db.execute("UPDATE processes SET state = 'stopped' WHERE name = ?", (name,))
