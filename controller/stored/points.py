"""Stores the points of all of a run's curves, and hands them out in the order of their coming."""

import sqlite3
from collections.abc import Sequence

from ...monitors.metrics import CLIENTS, HEADLINES, Sample
from ..views import MetricsPage, Point
from .behaviors import Behaviors
from .database import at_one_moment, is_row_number

_POINTS_IN_A_PAGE = 50_000


class StoredPoints:
    def __init__(self, db: sqlite3.Connection, run: str, behaviors: Behaviors) -> None:
        self._db = db
        self._run = run
        self._behaviors = behaviors

    def add(self, samples: Sequence[tuple[Sample, float, int]]) -> None:
        """Each sample comes with its time and its attempt."""
        latest = {(sample.series, sample.source): sample for sample, _, _ in samples}
        self._db.executemany(
            "INSERT INTO series (name, source, step, value) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (name, source)"
            " DO UPDATE SET step = excluded.step, value = excluded.value",
            latest.values(),
        )
        self._db.executemany(
            "INSERT INTO points (series, step, value, time, attempt)"
            " VALUES ((SELECT id FROM series WHERE name = ? AND source = ?), ?, ?, ?, ?)",
            [(*sample, moment, attempt) for sample, moment, attempt in samples],
        )

    def latest(self) -> list[Sample]:
        rows = self._db.execute("SELECT name, source, step, value FROM series")
        return [Sample(*row) for row in rows]

    def headlines(self) -> dict[str, Point]:
        """The latest reward and BC loss. The server's sorts after the clients' mean, and wins."""
        rows = self._db.execute(
            "SELECT name, step, value FROM series WHERE name IN (?, ?) ORDER BY source", HEADLINES
        )
        return {name: (step, value) for name, step, value in rows}

    def page(self, cursor: str | None) -> MetricsPage:
        """When a server's curve replaces the clients' mean, readers have to start over."""
        with at_one_moment(self._db):
            series = self._db.execute("SELECT id, name, source FROM series").fetchall()
            own = {name for _, name, source in series if source != CLIENTS}
            names = {
                id: name for id, name, source in series if source != CLIENTS or name not in own
            }
            edition = f"{self._run}.{len(series) - len(names)}"
            read, _, last = (cursor or "").partition(":")
            after = int(last) if read == edition and is_row_number(last) else 0
            rows = self._db.execute(
                "SELECT id, series, step, value FROM points WHERE id > ? ORDER BY id LIMIT ?",
                (after, _POINTS_IN_A_PAGE),
            ).fetchall()
            views, provisional = self._behaviors.views(), self._behaviors.provisional()
        points: dict[str, list[Point]] = {}
        for _, id, step, value in rows:
            if id in names:
                points.setdefault(names[id], []).append((step, value))
        page: MetricsPage = {
            "series": points,
            "cursor": f"{edition}:{rows[-1][0] if rows else after}",
            "more": len(rows) == _POINTS_IN_A_PAGE,
            "reset": bool(cursor) and read != edition,
        }
        if views:
            page["behaviors"], page["provisional"] = views, provisional
        return page
