"""A run's SQLite file: its processes and what befell them, and the way to its other tables."""

import sqlite3
import time
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...launchers.agent.files import NewerFormatError
from ...launchers.plan import Plan
from ...monitors.probes import Probe
from .. import run_clock
from ..incidents.observations import Observations, Outage, edition, observe, outages
from ..timeline.uptime import Uptime, uptime
from . import behaviors, evidence, result_places, setbacks, shortages, versions
from .curve_marks import SCHEMA as _MARKS
from .curve_marks import StoredMarks
from .curves import INDEX, StoredCurves
from .database import (
    FILE_NAME,
    at_one_moment,
    connect_to_read,
    is_a_lock,
    patient_transaction,
    storable,
    version_of,
    wait_for_locks,
)
from .failures import StoredFailures
from .members import Members
from .points import StoredPoints
from .probe_history import ProbeHistory
from .schema import VERSION, upgrade

# The controller writes on its loop, so while it waits for another program's lock, all else does.
_PATIENCE = 0.1  # seconds; chunks, results, outages and shortages are tried again
_PASSING_LOCK = 15.0  # for so long a run that ends goes on trying them
_LASTING = "host = ? AND ended IS NULL"


@dataclass(frozen=True)
class RunRow:
    fleet_file: str
    name: str
    fresh: bool
    auto_restart: bool
    started: float
    ended: float | None
    outcome: str | None


@dataclass(frozen=True)
class ProcessRow:
    name: str
    role: str
    host: str
    state: str
    detail: str
    attempt: int


class Store:
    """One connection, for one thread. With a write-ahead log, readers never hold up the writer."""

    def __init__(self, folder: Path, *, to_read: bool = False) -> None:
        self.folder = folder
        self._db = connect_to_read(folder) if to_read else sqlite3.connect(folder / FILE_NAME)
        self.failures = StoredFailures(self._db)
        self.results = result_places.StoredResults(self._db)
        self.versions = versions.StoredVersions(self._db, folder)
        self.evidence = evidence.StoredEvidence(self._db)
        self.members = Members(self._db)
        self.setbacks = setbacks.Setbacks(self._db)
        self.behaviors = behaviors.Behaviors(self._db)
        self.shortages = shortages.StoredShortages(self._db)
        self.points = StoredPoints(self._db, folder.name, self.behaviors)
        self.curves = StoredCurves(self._db, folder.name)
        self.marks = StoredMarks(self._db)
        self._lock_met = (-1, 0.0)  # after how many rows, and when
        try:
            self.version = version_of(self._db)
            if self.version > VERSION:
                raise NewerFormatError(folder / FILE_NAME)
            self._db.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            self._db.close()
            raise

    @classmethod
    def create(
        cls, folder: Path, fleet_file: Path, plan: Plan, *, fresh: bool, auto_restart: bool
    ) -> "Store":
        """Version 0, an empty file, is what a kill in here leaves. It counts as no run."""
        folder.mkdir(parents=True)
        versions.note_start(folder, fleet_file)
        store = cls(folder)
        db = store._db
        db.execute("PRAGMA journal_mode = WAL")
        with db:
            store._build()
            db.execute(_MARKS)
            db.execute(INDEX)
            row = (storable(str(fleet_file)), plan.name, fresh, auto_restart, run_clock.now())
            db.execute("INSERT INTO run VALUES (?, ?, ?, ?, ?, NULL, NULL)", row)
            db.executemany(
                "INSERT INTO processes (name, role, host, companion) VALUES (?, ?, ?, ?)",
                [(spec.name, spec.role, spec.host, spec.companion) for spec in plan.processes],
            )
        wait_for_locks(db, _PATIENCE)
        return store

    @classmethod
    def reading(cls, folder: Path) -> "closing[Store]":
        return closing(cls(folder, to_read=True))

    def brought_up_to_date(self) -> "Store":
        """For a run that is carried on. One that is only read stays as it is."""
        if 0 < self.version < VERSION:
            with self._db:
                self._build()
        if self.version:
            self._db.execute(_MARKS)
        wait_for_locks(self._db, _PATIENCE)
        return self

    def _build(self) -> None:
        """Begins a transaction, for the caller to end."""
        upgrade(self._db, self.version)
        self.version = VERSION

    @property
    def rows_written(self) -> int:
        """Since it was opened."""
        return self._db.total_changes

    def may_pass(self, error: Exception) -> bool:
        """Whether a write was refused for a lock, and that has not lasted for long yet."""
        if not is_a_lock(error):
            return False
        if self._lock_met[0] != self.rows_written:
            self._lock_met = self.rows_written, time.monotonic()
        return time.monotonic() - self._lock_met[1] < _PASSING_LOCK

    def close(self) -> None:
        self._db.close()

    def end(self, outcome: str, auto_restart: bool) -> None:
        with self.transaction():
            self._db.execute(
                "UPDATE run SET ended = ?, outcome = ?, auto_restart = ?",
                (run_clock.now(), outcome, auto_restart),
            )

    def at_one_moment(self) -> AbstractContextManager[sqlite3.Connection]:
        return at_one_moment(self._db)

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        return patient_transaction(self._db)

    @contextmanager
    def storing(self, process: str, spool: str, until: int) -> Iterator[None]:
        """Events and the place in their spool are one transaction, so each is stored once."""
        with self._db:
            yield
            self._db.execute("REPLACE INTO spools VALUES (?, ?, ?)", (process, spool, until))

    def spools(self) -> dict[tuple[str, str], int]:
        rows = self._db.execute("SELECT process, name, stored FROM spools")
        return {(process, name): stored for process, name, stored in rows}

    def add_change(self, process: str, event: dict[str, Any]) -> None:
        row = {**event, "process": process, "detail": storable(event["detail"])}
        self._db.execute(
            "INSERT INTO events VALUES (:time, :process, :attempt, :state, :detail)", row
        )
        self._db.execute(
            "UPDATE processes SET state = :state, detail = :detail, attempt = :attempt"
            " WHERE name = :process",
            row,
        )
        if trouble := event["trouble"]:
            self._db.execute(
                "INSERT INTO troubles VALUES (:time, :process, :attempt, :action, :trigger,"
                " :summary, :fault, :fingerprint, :kind, :advice, :server_away, :lasted)",
                {**row, "lasted": 0} | {key: storable(value) for key, value in trouble.items()},
            )

    def begin_outage(self, host: str, moment: float) -> None:
        with self._db:
            self._db.execute("INSERT INTO outages (host, began) VALUES (?, ?)", (host, moment))

    def end_outage(self, host: str, moment: float) -> None:
        with self._db:
            self._db.execute(f"UPDATE outages SET ended = ? WHERE {_LASTING}", (moment, host))

    def count_reset(self, host: str) -> None:
        with self._db:
            self._db.execute(f"UPDATE outages SET resets = resets + 1 WHERE {_LASTING}", (host,))

    def outages(self) -> list[Outage]:
        return outages(self._db)

    def run(self) -> RunRow:
        return RunRow(*self._db.execute("SELECT * FROM run").fetchone())

    def processes(self) -> list[ProcessRow]:
        rows = self._db.execute(
            "SELECT name, role, host, state, detail, attempt FROM processes ORDER BY rowid"
        )
        return [ProcessRow(*row) for row in rows]

    def uptime(self, is_live: bool) -> Uptime:
        with self.at_one_moment() as db:
            return uptime(db, is_live)

    def last_change(self) -> float:
        """When a process last changed its state."""
        return self._db.execute("SELECT max(time) FROM events").fetchone()[0] or 0.0

    def observations(self) -> Observations:
        with self.at_one_moment() as db:
            return observe(db)

    def edition(self) -> Hashable:
        """Of its incidents."""
        return edition(self._db)

    def probe_history(self, probe: Probe | None) -> ProbeHistory:
        return ProbeHistory(self._db, probe)
