"""Writes a run's store directly, for nights that would take too long to live through."""

import sqlite3
from contextlib import closing
from dataclasses import asdict

from rlfleet.controller.stored.store import FILE_NAME, Store
from rlfleet.launchers.agent.statement import Launch, ProcessSpec
from rlfleet.launchers.agent.supervision import Trouble
from rlfleet.launchers.plan import Plan
from rlfleet.monitors.metrics import Sample

START = 1_750_000_000


class StoredRun:
    """Times are seconds from its start. Changes are of the first process, unless one is named."""

    def __init__(self, folder, fleet_file, *names, hosts=None, companions=None):
        """`hosts` is for names without an @, and `companions` has each client's."""
        self.folder = folder
        self._first = names[0]
        self._attempts = dict.fromkeys(names, 0)
        plan = Plan("night", True, [_spec(name, hosts or {}, companions or {}) for name in names])
        self.store = Store.create(folder, fleet_file, plan, fresh=False, auto_restart=True)
        self.store._db.execute("PRAGMA synchronous = OFF")
        self._execute("UPDATE run SET started = ?", START)

    def went(self, *changes, process=None, trouble=None, action="restarted"):
        process = process or self._first
        with self.store.storing(process, "events", 0):
            for moment, state in changes:
                self._attempts[process] += state == "starting"
                event = {"time": START + moment, "attempt": self._attempts[process], "state": state}
                event.update(detail="", trouble=trouble and asdict(trouble), action=action)
                self.store.add_change(process, event)

    def troubled(self, moment, state, process=None, trigger="exit", summary="ended", **more):
        self.went((moment, state), process=process, trouble=Trouble(trigger, summary, **more))

    def recovered(self, moment, process=None):
        self._witness(moment, process, type="recovered")

    def gathered(self, moment, process=None, lines=(), **facts):
        self._witness(moment, process, type="evidence", lines=lines, **facts)

    def reported(self, name, points, at=0):
        with self.store.storing(self._first, "reports", 0):
            self.store.points.add([(Sample(name, "server", *p), START + at, 1) for p in points])

    def silent(self, host, began, ended=None, resets=0):
        self.store.begin_outage(host, START + began)
        for _ in range(resets):
            self.store.count_reset(host)
        if ended is not None:
            self.store.end_outage(host, START + ended)

    def end(self, moment, outcome="stopped"):
        self._execute("UPDATE run SET ended = ?, outcome = ?", START + moment, outcome)

    def close(self):
        self.store.close()

    def _witness(self, moment, process, **event):
        with self.store.transaction():
            self.store.evidence.add(process or self._first, {"time": START + moment, **event})

    def _execute(self, statement, *values):
        with closing(sqlite3.connect(self.folder / FILE_NAME)) as db, db:
            db.execute(statement, values)


def _spec(name, hosts, companions):
    role = (
        "server" if name == "server" else "companion" if name in companions.values() else "client"
    )
    host = hosts.get(name) or name.partition("@")[2] or "local"
    return ProcessSpec(name, role, host, Launch(["program"], "."), companion=companions.get(name))
