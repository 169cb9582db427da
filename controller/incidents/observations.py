"""Reads from a run's store all that its incidents are worked out from."""

import math
import sqlite3
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from ...launchers.agent.supervision import Trouble
from ...monitors.failures.views import FailureView
from ..stored.database import version_of
from ..stored.failures import StoredFailures
from ..stored.members import Leave, Members
from ..stored.probe_history import Probes

_SETTLING = 30.0  # after a run's latest news, for which further probes can add to an incident


class Member(NamedTuple):
    """Of the fleet."""

    role: str
    host: str
    companion: str | None = None


class Occurrence(NamedTuple):
    """One trouble of one process."""

    time: float  # at which it was noticed
    process: str
    role: str
    action: str
    trouble: Trouble
    attempt: int = 0
    launched: float = -math.inf  # that attempt
    recovered: float | None = None  # the process, next
    ran_on: bool = False  # it was neither ended nor called hung
    place: str | None = None  # where it stood


class Outage(NamedTuple):
    """A stretch for which a host was silent."""

    host: str
    began: float
    ended: float | None
    resets: int


class Absence(NamedTuple):
    """A stretch for which a process was not `running`."""

    began: float
    ended: float  # infinity while it lasts
    state: str = "waiting"  # its first


@dataclass(frozen=True)
class Observations:
    """Each sequence is in order of time."""

    members: Mapping[str, Member]
    occurrences: Sequence[Occurrence] = ()
    outages: Sequence[Outage] = ()
    absences: Mapping[str, Sequence[Absence]] = field(default_factory=dict)  # not of clients
    probes: Probes = field(default_factory=Probes)
    diagnoses: Mapping[str, FailureView] = field(default_factory=dict)  # by fingerprint
    server_finished_at: float | None = None
    is_over: bool = False
    leaves: Sequence[Leave] = ()
    on_leave: frozenset[str] = frozenset()  # at the moment that is looked at

    @cached_property
    def server(self) -> str | None:
        return next((name for name, each in self.members.items() if each.role == "server"), None)

    @cached_property
    def clients(self) -> dict[str, set[str]]:
        """By host."""
        found: dict[str, set[str]] = {}
        for name, member in self.members.items():
            if member.role == "client" and name not in self.on_leave:
                found.setdefault(member.host, set()).add(name)
        return found

    def at(self, moment: float, struck: Collection[str]) -> "Observations":
        """With just the clients that were wanted then, besides those that had trouble."""
        away = frozenset(it.process for it in self.leaves if it.began <= moment < it.ended)
        return replace(self, on_leave=away.difference(struck)) if away else self

    def settled(self, each: Occurrence) -> float | None:
        """When its process was at work again, or was wanted no more."""
        own = (it for it in self.leaves if it.process == each.process and it.ended > each.time)
        let_go = next((max(it.began, each.time) for it in own), None)
        return min(filter(None, [each.recovered, let_go]), default=each.recovered)

    def absence(self, process: str, began: float, ended: float) -> Absence | None:
        """Its first that reaches into that time."""
        known = self.absences.get(process, ())
        index = bisect_right(known, began, key=lambda each: each.ended)
        return known[index] if index < len(known) and known[index].began <= ended else None


def edition(db: sqlite3.Connection) -> Hashable:
    """Cheap, and different whenever the incidents may be, their evidence aside."""
    version = version_of(db)
    queries = ["SELECT started, ended FROM run"]
    queries += (f"SELECT max(rowid) FROM {table}" for table in ("events", "troubles"))
    if version >= 2:
        queries.append("SELECT count(*), count(ended), total(resets) FROM outages")
    if version >= 3:
        queries.append(
            f"""SELECT (SELECT max(rowid) FROM recoveries), (SELECT max(rowid) FROM places), id,
            min(last, {_SETTLING} + max(
                coalesce((SELECT time FROM events ORDER BY rowid DESC LIMIT 1), 0),
                coalesce((SELECT time FROM recoveries ORDER BY rowid DESC LIMIT 1), 0),
                coalesce((SELECT max(ended) FROM outages), 0)))
            FROM (SELECT 1) LEFT JOIN (SELECT * FROM probes ORDER BY id DESC LIMIT 1)"""
        )
    return *(db.execute(query).fetchone() for query in queries), len(Members(db).leaves())


def observe(db: sqlite3.Connection) -> Observations:
    """`db` is a run's store, of any version."""
    processes = db.execute("SELECT * FROM processes ORDER BY rowid")
    columns = [column[0] for column in processes.description]
    rows = [dict(zip(columns, row, strict=True)) for row in processes]
    members = {it["name"]: Member(it["role"], it["host"], it.get("companion")) for it in rows}
    (finished_at,) = db.execute(
        "SELECT max(time) FROM events WHERE state = 'finished' AND process ="
        " (SELECT name FROM processes WHERE role = 'server' AND state = 'finished')"
    ).fetchone()
    return Observations(
        members,
        _occurrences(db, members),
        outages(db),
        _absences(db),
        Probes.read(db) if version_of(db) >= 3 else Probes(),
        StoredFailures(db).diagnoses(),
        finished_at,
        is_over=db.execute("SELECT ended FROM run").fetchone()[0] is not None,
        leaves=Members(db).leaves(),
    )


def outages(db: sqlite3.Connection) -> list[Outage]:
    rows = db.execute("SELECT * FROM outages ORDER BY began") if version_of(db) >= 2 else ()
    return list(map(Outage._make, rows))


def _occurrences(db: sqlite3.Connection, members: Mapping[str, Member]) -> list[Occurrence]:
    is_old = version_of(db) < 3
    recoveries: dict[str, list[float]] = defaultdict(list)
    source = "events WHERE state = 'running'" if is_old else "recoveries"
    for process, moment in db.execute(f"SELECT process, time FROM {source} ORDER BY time"):
        recoveries[process].append(moment)
    places = {} if is_old else {row[:2]: row[2] for row in db.execute("SELECT * FROM places")}
    launches: dict[tuple[str, int], float] = {}
    halts: set[tuple[str, float]] = set()
    for process, attempt, moment, state in db.execute(
        "SELECT process, attempt, time, state FROM events"
        " WHERE state IN ('starting', 'hung', 'stopping')"
    ):
        if state == "starting":
            launches.setdefault((process, attempt), moment)
        else:
            halts.add((process, moment))
    found = []
    for moment, process, attempt, action, *told in db.execute(
        'SELECT time, process, attempt, action, "trigger", summary, fault, fingerprint, kind,'
        f" advice, server_away, {0 if is_old else 'lasted'} FROM troubles ORDER BY time"
    ):
        trouble, later = Trouble(*told), recoveries[process]
        index = bisect_left(later, moment)
        is_a_warning = action == "reported" and trouble.trigger in ("probe", "thread-died")
        found.append(
            Occurrence(
                moment,
                process,
                members[process].role,
                action,
                trouble,
                attempt,
                launched=launches.get((process, attempt), -math.inf),
                recovered=later[index] if index < len(later) else None,
                ran_on=is_a_warning and (process, moment) not in halts,
                place=places.get((process, moment)),
            )
        )
    return found


def _absences(db: sqlite3.Connection) -> dict[str, list[Absence]]:
    absences: dict[str, list[Absence]] = defaultdict(list)
    for process, moment, state in db.execute(
        "SELECT process, time, state FROM events"
        " WHERE process IN (SELECT name FROM processes WHERE role != 'client') ORDER BY rowid"
    ):
        known = absences[process]
        is_absent = bool(known) and known[-1].ended == math.inf
        if state == "running" and is_absent:
            known[-1] = known[-1]._replace(ended=moment)
        elif state != "running" and not is_absent:
            known.append(Absence(moment, math.inf, state))
    return absences
