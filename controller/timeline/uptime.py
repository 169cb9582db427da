"""Works out from a run's changes of state when each process was up, and what time it lost."""

import math
import sqlite3
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import Literal, NamedTuple, TypedDict, get_args

from .. import run_clock
from ..stored.database import last_row, version_of
from ..views import utc

# `off` is while it is stopped, and after its end.
# From the least telling to the most, which is what a slice shows.
Condition = Literal["off", "up", "waiting", "unknown", "down"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
SLICES = 300

_ENDING = ("stopping", "stopped", "finished")


class ProcessUptime(TypedDict):
    name: str
    role: str
    restarts: int
    seconds: dict[Condition, float]  # they add up to the run's length
    timeline: list[tuple[Condition, int]]  # each with its number of slices, of SLICES in all
    last: Condition  # now, or before it was stopped


class Uptime(TypedDict):
    started: str  # UTC, as 2026-01-02T03:04:05.678Z
    until: str  # its end, or now
    outcome: str | None  # stopped, finished or interrupted; None while it runs
    processes: list[ProcessUptime]


class Change(NamedTuple):
    time: float
    state: str
    by_fault: bool  # a death or a hang brought it about
    lasted: float = 0.0  # until it was noticed


class Spell(NamedTuple):
    began: float
    ended: float
    condition: Condition


class ChangeReader:
    """Gives each change of a run once. A trouble is dated from when it began, not was noticed."""

    def __init__(self) -> None:
        self._read: dict[str, int] = defaultdict(int)  # the last rowid, by table
        self._warned: dict[str, float] = {}  # when, of those that have made no progress since

    def read(self, db: sqlite3.Connection) -> Iterator[tuple[str, Change]]:
        """A trouble is stored in one transaction with its event, and a recovery after it."""
        version = version_of(db)
        columns = f"process, time, {'lasted' if version >= 3 else 0}"
        lasted = {row[:2]: row[2] for row in self._news(db, "troubles", columns)}
        recoveries: defaultdict[str, deque[float]] = defaultdict(deque)
        for name, moment in self._news(db, "recoveries", "process, time") if version >= 3 else ():
            recoveries[name].append(moment)
        for name, moment, state in self._news(db, "events", "process, time, state"):
            if name in self._warned:
                yield from self._recovery(name, recoveries[name], moment)
                self._warned.pop(name, None)
            seconds = lasted.get((name, moment))
            if seconds and state == "running":  # as a client is that keeps trying its server
                state, self._warned[name] = "hung", moment
            yield name, Change(moment - (seconds or 0), state, seconds is not None, seconds or 0)
        for name in list(self._warned):
            yield from self._recovery(name, recoveries[name], math.inf)

    def _recovery(
        self, name: str, moments: deque[float], before: float
    ) -> Iterator[tuple[str, Change]]:
        while moments and moments[0] < self._warned[name]:
            moments.popleft()
        if moments and moments[0] < before:
            del self._warned[name]
            yield name, Change(moments.popleft(), "running", False)

    def _news(self, db: sqlite3.Connection, table: str, columns: str) -> sqlite3.Cursor:
        after = self._read[table]
        self._read[table] = last_row(db, table)
        return db.execute(f"SELECT {columns} FROM {table} WHERE rowid > ? ORDER BY rowid", [after])


def uptime(db: sqlite3.Connection, is_live: bool) -> Uptime:
    """`db` is a run's store, of any version."""
    started, ended, outcome = db.execute("SELECT started, ended, outcome FROM run").fetchone()
    if ended is None and not is_live:
        outcome = "interrupted"
    # Nobody saw such a run end. It was closed when RL Fleet next ran, perhaps days later.
    last_sign = _last_sign_of_life(db) if outcome == "interrupted" else math.inf
    until = max(started, ended or min(run_clock.now(), last_sign))
    silent = silences(db)
    changes: defaultdict[str, list[Change]] = defaultdict(list)
    for name, change in ChangeReader().read(db):
        changes[name].append(change)
    processes: list[ProcessUptime] = []
    for name, role, host, attempt in db.execute(
        "SELECT name, role, host, attempt FROM processes ORDER BY rowid"
    ):
        unknown = [*silent[host], (last_sign, math.inf)]
        found = spells(changes[name], unknown, started, until)
        seconds = dict.fromkeys(CONDITIONS, 0.0)
        for spell in found:
            seconds[spell.condition] += spell.ended - spell.began
        watched: list[Condition] = [each.condition for each in found if each.condition != "off"]
        processes.append(
            {
                "name": name,
                "role": role,
                "restarts": max(0, attempt - 1),
                "seconds": {condition: round(total, 3) for condition, total in seconds.items()},
                "timeline": timeline(found, started, until),
                "last": watched[-1] if watched else "off",
            }
        )
    return {
        "started": utc(started, exact=True),
        "until": utc(until, exact=True),
        "outcome": outcome,
        "processes": processes,
    }


def spells(
    changes: Sequence[Change], unknown: Sequence[tuple[float, float]], start: float, end: float
) -> list[Spell]:
    """From start to end with no hole. What was on before an `unknown` stretch is unknown in it."""
    marks: list[tuple[float, int, Condition | None]] = [
        (moment, 0, condition) for moment, condition in _conditions(changes, unknown, start)
    ]
    for began, ended in unknown:
        marks += [(began, 1, None), (max(began, ended), -1, None)]
    marks.sort(key=lambda mark: mark[0])
    found: list[Spell] = []
    since, veils = start, 0
    condition: Condition = "waiting"
    for moment, silence, new in [*marks, (end, 0, None)]:
        if (moment := min(moment, end)) > since:
            shown = "unknown" if veils and condition != "off" else condition
            found.append(Spell(since, moment, shown))
            since = moment
        veils, condition = veils + silence, new or condition
    return found


def timeline(found: Sequence[Spell], start: float, end: float) -> list[tuple[Condition, int]]:
    """However short a fault was, it has a slice."""
    slices = [0] * SLICES
    for began, ended, condition in found:
        first, last = (SLICES * (moment - start) / (end - start) for moment in (began, ended))
        rank = CONDITIONS.index(condition)
        for index in range(min(int(first), SLICES - 1), min(math.ceil(last), SLICES)):
            slices[index] = max(slices[index], rank)
    return [(CONDITIONS[rank], len(list(alike))) for rank, alike in groupby(slices)]


def is_down_after(change: Change, was_down: bool) -> bool:
    """A process is down from a fault until it runs again, or is stopped as somebody asked."""
    if change.state in ("running", "stopped", "finished"):
        return change.by_fault and change.state != "running"
    return was_down or change.by_fault or change.state in ("hung", "failed")


def silences(db: sqlite3.Connection) -> defaultdict[str, list[tuple[float, float]]]:
    """When each host was out of reach."""
    found: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    if version_of(db) >= 2:
        for host, began, ended in db.execute("SELECT host, began, ended FROM outages"):
            found[host].append((began, ended or math.inf))
    return found


def _conditions(
    changes: Sequence[Change], unknown: Sequence[tuple[float, float]], start: float
) -> Iterator[tuple[float, Condition]]:
    """A pause that no fault brought is only a wait, and so is a stop by the host's shutdown."""
    ending = takewhile(lambda change: change.state in _ENDING, reversed(changes))
    for_good = len(changes) - len(list(ending))
    is_down, latest = False, start
    for index, change in enumerate(changes):
        latest = max(latest, change.time)  # their order holds, even where a clock was set back
        is_down = is_down_after(change, is_down)
        is_asked = change.state == "stopped" and not (
            is_down or any(began <= change.time <= ended for began, ended in unknown)
        )
        if is_asked or (index >= for_good and not (is_down and change.state == "stopping")):
            yield latest, "off"
        else:
            yield latest, "up" if change.state == "running" else "down" if is_down else "waiting"


def _last_sign_of_life(db: sqlite3.Connection) -> float:
    return db.execute(
        "SELECT max(time) FROM (SELECT started AS time FROM run"
        " UNION ALL SELECT time FROM events WHERE state != 'stopped'"
        " UNION ALL SELECT max(time) FROM points)"
    ).fetchone()[0]
