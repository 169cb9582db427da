"""Works out each process's stretches of state from a run's store, reading each event once."""

import math
import sqlite3
from collections import defaultdict
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from .. import run_clock
from ..stored.database import version_of
from ..stored.store import Store
from ..views import utc
from .tracks import RANKS, STATES, Stretch, Track, together, veiled
from .uptime import Change, ChangeReader, is_down_after
from .views import Band, Timeline

MOST_SLICES = 30_000  # of all bands together

_LEAST_SLICES = 30
_RUNS_KEPT = 4


class Question(NamedTuple):
    since: float | None = None
    until: float | None = None
    slices: int = 300
    known: str | None = None  # an edition, to which the answer is None


class Timelines:
    """Of the few runs that were last asked about."""

    def __init__(self) -> None:
        self._readings: dict[tuple[Path, float], _Reading] = {}
        self._lock = Lock()

    def of(self, store: Store, is_live: bool, question: Question) -> Timeline | None:
        started = store.run().started
        key = store.folder, started  # a folder may be deleted, and made again
        with self._lock, store.at_one_moment() as db:
            reading = self._readings.pop(key, None) or _Reading(started)
            reading.catch_up(db, is_live)
            self._readings[key] = reading
            if len(self._readings) > _RUNS_KEPT:
                del self._readings[next(iter(self._readings))]
            return None if question.known == reading.edition else reading.answer(question)


class _Process:
    def __init__(self) -> None:
        self.track = Track(0.0, "waiting")
        self._is_down = False

    def take(self, change: Change, started: float) -> None:
        state, began = change.state, change.time - started
        self._is_down = is_down_after(change, self._is_down)
        if change.lasted:
            self.track.add(began, RANKS["hung"])
        shown = "down" if self._is_down and state not in ("hung", "failed") else state
        self.track.add(began + change.lasted, RANKS.get(shown, RANKS["waiting"]))


class _Reading:
    """All its times are seconds after the run's start."""

    def __init__(self, started: float) -> None:
        self.edition = ""
        self._started = started
        self._processes: defaultdict[str, _Process] = defaultdict(_Process)
        self._hosts: dict[str, str] = {}  # by process
        self._outages: list[tuple[str, float, float | None]] = []
        self._reader = ChangeReader()
        self._changes = 0
        self._last_sign = 0.0  # of life
        self._length: float | None = None  # None while it is live

    def catch_up(self, db: sqlite3.Connection, is_live: bool) -> None:
        """`db` is a run's store, of any version."""
        self._hosts = dict(db.execute("SELECT name, host FROM processes ORDER BY rowid"))
        self._take_changes(db)
        if version_of(db) >= 2:
            query = "SELECT host, began - :start, ended - :start FROM outages ORDER BY began"
            self._outages = db.execute(query, {"start": self._started}).fetchall()
        ended, outcome = db.execute("SELECT ended, outcome FROM run").fetchone()
        for (moment,) in db.execute("SELECT time FROM points ORDER BY id DESC LIMIT 1"):
            self._last_sign = max(self._last_sign, moment - self._started)
        # Nobody saw such a run end. It was closed when RL Fleet next ran, perhaps days later.
        if outcome == "interrupted" or (ended is None and not is_live):
            self._length = self._last_sign
        else:
            self._length = None if ended is None else max(ended - self._started, 0.0)
        over = sum(ended is not None for _, _, ended in self._outages)
        facts = self._started, self._length, len(self._hosts), len(self._outages), over
        self.edition = " ".join(map(str, [*facts, self._changes]))

    def answer(self, question: Question) -> Timeline:
        length = self._length
        if length is None:
            length = max(run_clock.now() - self._started, self._last_sign)
        since = min(question.since or 0.0, length)
        until = max(since, min(length, math.inf if question.until is None else question.until))
        slices = min(question.slices, max(MOST_SLICES // max(len(self._hosts), 1), _LEAST_SLICES))

        silences = {
            host: track.summary(since, until, slices) for host, track in self._silences().items()
        }
        by_host: defaultdict[str, dict[str, list[Stretch]]] = defaultdict(dict)
        for name, host in self._hosts.items():
            own = self._processes[name].track.summary(since, until, slices)
            by_host[host][name] = veiled(own, silences[host]) if host in silences else own
        hosts = {
            host: together([*bands.values()], [1] * len(bands), until, question.slices)
            for host, bands in by_host.items()
        }
        weights = [len(bands) for bands in by_host.values()]
        fleet = together([*hosts.values()], weights, until, question.slices) if hosts else []
        return {
            "started": utc(self._started, exact=True),
            "length": round(length, 3),
            "live": self._length is None,
            "since": round(since, 3),
            "until": round(until, 3),
            "edition": self.edition,
            "fleet": _band("", fleet),
            "hosts": [
                {
                    "together": _band(host, hosts[host]),
                    "processes": [_band(name, band) for name, band in bands.items()],
                }
                for host, bands in by_host.items()
            ],
        }

    def _take_changes(self, db: sqlite3.Connection) -> None:
        for name, change in self._reader.read(db):
            self._processes[name].take(change, self._started)
            self._changes += 1
            if change.state != "stopped":
                self._last_sign = max(self._last_sign, change.time + change.lasted - self._started)

    def _silences(self) -> dict[str, Track]:
        tracks: defaultdict[str, Track] = defaultdict(lambda: Track(0.0, "running"))
        for host, began, ended in self._outages:
            tracks[host].add(began, RANKS["unreachable"])
            if ended is not None:
                tracks[host].add(ended, RANKS["running"])
        return tracks


def _band(name: str, stretches: list[Stretch]) -> Band:
    return {
        "name": name,
        "began": [round(each.began, 3) for each in stretches],
        "states": [STATES[each.rank] for each in stretches],
        "running": [round(each.running, 3) for each in stretches],
        "changes": [each.changes for each in stretches],
    }
