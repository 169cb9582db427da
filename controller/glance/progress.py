"""Reads a run's pace and its best reward from the stored curves, each point once."""

import sqlite3
import time
from collections.abc import Collection

from ...launchers.plan import SERVER
from ...monitors.metrics import CLIENTS, HEADLINES
from ..stored.database import last_row
from ..views import Point
from .pace import Pace

_PAGE = 50_000  # points, of all series together
_PATIENCE = 0.5  # seconds for one answer


class Progress:
    """The server's steps count. While it has reported none, those of all clients together do."""

    def __init__(self) -> None:
        self.best: Point | None = None
        self.is_whole = True
        self._known = 0  # the last series
        self._counting: dict[str, tuple[int, int]] = {}  # by process: a rank, and the series
        self._paces: dict[int, Pace] = {}  # by series
        self._reward: int | None = None
        self._paced = self._searched = 0  # the last point that was read for each purpose

    def catch_up(self, db: sqlite3.Connection) -> None:
        self._meet_series(db)
        last = last_row(db, "points")
        if SERVER not in self._counting:  # the clients' past costs no training, and may be vast
            self._paced = max(self._paced, last - _PAGE)
        deadline = time.monotonic() + _PATIENCE
        while (read := min(self._paced, self._searched)) < last:
            until = min(read + _PAGE, last)
            self._read_steps(db, until)
            self._read_rewards(db, until)
            if time.monotonic() > deadline:
                break
        self.is_whole = min(self._paced, self._searched) >= last

    def lately(self, now: float, idle: Collection[str]) -> float | None:
        """`idle` are the processes that are known to make no steps now."""
        paces = {name: self._paces[series] for name, series in self._counted().items()}
        return _sum([0.0 if name in idle else pace.lately(now) for name, pace in paces.items()])

    @property
    def mean(self) -> float | None:
        return _sum([pace.mean for pace in self._paces.values()])

    @property
    def redone(self) -> float:
        return self._paces[self._counting[SERVER][1]].redone if SERVER in self._counting else 0.0

    def _counted(self) -> dict[str, int]:
        names = [SERVER] if SERVER in self._counting else self._counting
        return {name: self._counting[name][1] for name in names}

    def _meet_series(self, db: sqlite3.Connection) -> None:
        """Each curve may count steps in its own way, so a process has one that speaks for it."""
        query = "SELECT id, name, source FROM series WHERE id > ? ORDER BY id"
        for id, name, source in db.execute(query, [self._known]):
            self._known = id
            if name == "reward" and (source != CLIENTS or self._reward is None):
                self._reward, self._searched, self.best = id, 0, None
            if source != CLIENTS:
                scalar = name.removesuffix(f"/{source}")
                found = HEADLINES.index(scalar) if scalar in HEADLINES else len(HEADLINES), id
                self._counting[source] = min(found, self._counting.get(source, found))
        self._paces = {id: self._paces.get(id) or Pace() for id in self._counted().values()}

    def _read_steps(self, db: sqlite3.Connection, until: int) -> None:
        listed, paces = ", ".join(map(str, self._paces)), self._paces
        for series, step, moment, attempt in db.execute(
            "SELECT series, step, time, attempt FROM points"
            f" WHERE series IN ({listed}) AND id > ? AND id <= ? ORDER BY id",
            (self._paced, until),
        ):
            paces[series].follow(step, moment, attempt)
        self._paced = max(self._paced, until)

    def _read_rewards(self, db: sqlite3.Connection, until: int) -> None:
        value, step = db.execute(
            "SELECT max(value), step FROM points WHERE series = ? AND id > ? AND id <= ?",
            (self._reward, self._searched, until),
        ).fetchone()
        if value is not None and (self.best is None or value > self.best[1]):
            self.best = step, value
        self._searched = max(self._searched, until)


def _sum(paces: list[float | None]) -> float | None:
    total = sum(pace or 0.0 for pace in paces)
    return total if total or (paces and None not in paces) else None
