"""Stores what agents deliver for a run, each byte once."""

import json
import logging
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from ...launchers.agent.journal import Journal
from ...launchers.agent.spool import EVENTS, OUTPUT, REPORTS
from ...launchers.agent.statement import ProcessSpec
from ...launchers.plan import Plan
from ...monitors.metrics import Curves, Sample
from .. import run_clock
from ..logs.pages import log_folder
from ..stored.store import Store

_LOG_SEGMENTS = 10

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, store: Store, plan: Plan) -> None:
        self.is_failing = False  # the disk takes nothing; the agents keep it meanwhile
        self.behaviors = store.behaviors
        self._chunks_logged = 0
        self._store = store
        self._server = plan.server.name if plan.server else None
        self._server_spec = plan.server
        self.recall()
        self._stored = store.spools()
        self.attempts = {row.name: row.attempt for row in store.processes()}
        self._hosts: dict[str, str] = {}
        self._refused: set[str] = set()
        self._logs: dict[str, Journal] = {}
        self._limits: dict[str, int] = {}
        self.follow(plan.processes)

    @property
    def writes(self) -> int:
        """It rises with whatever is stored for the run, in its logs or in its store."""
        return self._chunks_logged + self._store.rows_written

    def follow(self, specs: Iterable[ProcessSpec]) -> None:
        """Take in processes that are new or edited."""
        for spec in specs:
            name, limit = spec.name, spec.log_limit
            self._hosts[name] = spec.host
            self.attempts.setdefault(name, 0)
            if spec.role == "server":
                self._server_spec = spec
            if self._limits.get(name) != limit:
                self.put_aside(name)
                folder = log_folder(self._store.folder, name)
                self._logs[name] = Journal(folder, limit, limit // _LOG_SEGMENTS)
                self._limits[name] = limit

    def put_aside(self, process: str) -> None:
        """Close its log, until it has more to say."""
        if process in self._logs:
            self._logs[process].close()

    def expects(self, host: str, process: str, spool: str) -> bool:
        """A host speaks for its own processes alone."""
        return self._hosts.get(process) == host and spool in (OUTPUT, EVENTS, REPORTS)

    def stored(self, process: str) -> dict[str, int]:
        in_store = {spool: self._stored.get((process, spool), 0) for spool in (EVENTS, REPORTS)}
        return {OUTPUT: self._logs[process].end, **in_store}

    def take(self, process: str, spool: str, offset: int, lines: bytes) -> bool:
        """Store what is new in a chunk. False if the disk would not take it."""
        end = offset + len(lines)
        stored = self.stored(process)[spool]
        if end <= stored:
            return True
        lines = lines[max(0, stored - offset) :]
        try:
            if spool == OUTPUT:
                self._chunks_logged += 1
                self._logs[process].skip_to(offset)
                self._logs[process].append(lines)
            else:
                self._take_events(process, spool, lines, end)
        except (OSError, sqlite3.Error) as error:
            was_failing, self.is_failing = self.is_failing, not self._store.may_pass(error)
            if self.is_failing and not was_failing:
                log.warning("Cannot store to %s: %s", self._store.folder, error)
            with suppress(sqlite3.Error):
                self.recall()
            return False
        self.is_failing = False
        return True

    def take_rows(
        self, rows: Sequence[tuple[int, dict[str, float]]], attempt: int, leads: bool
    ) -> None:
        """From result files, in the caller's transaction. A trial that leads is the server's."""
        filed, now = set(self._curves.filed), run_clock.now()
        added = (self._curves.add_row(step, values, leads) for step, values in rows)
        self._store.points.add([(sample, now, attempt) for row in added for sample in row])
        self._store.results.add_curves(self._curves.filed - filed)
        if leads and self._server_spec:
            self._store.setbacks.take_rows(self._server_spec, rows, now, attempt)

    def recall(self) -> None:
        """Know just what is stored, as is needed after a transaction that failed."""
        store = self._store
        self._curves = Curves(self._server, store.points.latest(), store.results.curves())

    def close(self) -> None:
        for journal in self._logs.values():
            journal.close()

    def _take_events(self, process: str, spool: str, lines: bytes, end: int) -> None:
        samples: list[tuple[Sample, float, int]] = []
        reports: list[dict[str, Any]] = []
        with self._store.storing(process, spool, end):
            for line in lines.split(b"\n")[:-1]:
                try:
                    event = json.loads(line)
                    if event["type"] == "state":
                        moment, attempt = float(event["time"]), int(event["attempt"])
                        self._store.add_change(process, event | {"time": moment})
                        self.attempts[process] = attempt
                    elif event["type"] == "failure":
                        self._store.failures.add(process, event)
                    elif event["type"] in ("evidence", "recovered"):
                        self._store.evidence.add(process, event)
                    elif event["type"] == "software":
                        self._store.versions.add(process, event)
                    elif event["type"] == "mark":
                        self._store.marks.add(process, float(event["time"]), event)
                    elif event["type"] == "report" and "mark" in event["report"]:
                        self._store.marks.add(process, float(event["time"]), event["report"])
                    elif event["type"] == "report" and "behavior" in event["report"]:
                        if process == self._server:
                            self.behaviors.take_report(event["report"], int(event["attempt"]))
                    elif event["type"] == "report":
                        moment, attempt = float(event["time"]), int(event["attempt"])
                        added = self._curves.add(process, event["report"])
                        samples += [(sample, moment, attempt) for sample in added]
                        reports.append(event)
                except (ValueError, KeyError, TypeError, RecursionError) as error:
                    if process not in self._refused:
                        log.warning("A report of %s was left out: %s", process, error)
                    self._refused.add(process)
            self._store.points.add(samples)
            if self._server_spec and process == self._server:
                self._store.setbacks.take_reports(self._server_spec, reports)
        self._stored[process, spool] = end
