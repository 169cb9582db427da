"""Reads a run's curves one by one and page by page, so that none is sent that nobody asked for."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from ...monitors.metrics import CLIENTS
from .. import run_clock
from ..views import BehaviorView, Point
from .behaviors import Behaviors
from .curve_marks import Mark, StoredMarks
from .database import at_one_moment, has, is_row_number, last_row

# Building it for a run that is carried on would hold the controller up, so only a new run gets it.
INDEX = "CREATE INDEX points_by_series ON points (series)"

_SERIES_IN_A_PAGE = 5000
_POINTS_IN_A_PAGE = 10_000
_SEARCHED_IN_A_PAGE = 1_000_000  # points, where there is no index
_SUMMED_IN_A_PAGE = 200_000
_SUMS_IN_A_PAGE = 5000
_LARGEST = 1e100  # whose square is still a number


class SeriesView(TypedDict):
    id: int
    name: str
    process: str | None  # None for the clients' mean, which a server's curve of its name replaces
    client: NotRequired[str]  # its host, if that process is not the server


class Catalogue(TypedDict):
    run: int
    started: float  # seconds since 1970
    ended: bool  # so nothing will be added
    series: list[SeriesView]  # those that are new since the cursor, as are the marks
    marks: list[Mark]
    behaviors: list[BehaviorView]  # whole, as in `metrics`
    provisional: dict[str, list[Point]]
    provisional_time: float  # about when the newest of those was recorded
    last: int  # the place of the newest point of any series
    cursor: str
    more: bool


class Columns(TypedDict):
    id: int
    steps: list[int]
    values: list[float | None]
    times: list[float]
    after: int  # pass it back for what follows


class PointsPage(TypedDict):
    series: list[Columns]
    until: int  # a series is whole once its `after` is this


class SumsPage(TypedDict):
    # A series, the number of a stretch of time, and of its values there that are numbers:
    # how many, their sum, the sum of their squares, the lowest and the highest.
    sums: list[tuple[int, int, int, float, float, float, float]]
    after: int
    until: int


class StoredCurves:
    def __init__(self, db: sqlite3.Connection, run: str) -> None:
        self._db = db
        self._run = run

    def catalogue(self, cursor: str | None) -> Catalogue:
        """A cursor of another run counts as none."""
        run, *places = (cursor or "").split(":")
        is_ours = run == self._run and len(places) == 3 and all(map(is_row_number, places))
        series, events, told = map(int, places) if is_ours else (0, 0, 0)
        behaviors, marks = Behaviors(self._db), StoredMarks(self._db)
        with at_one_moment(self._db):
            started, ended = self._db.execute("SELECT started, ended FROM run").fetchone()
            found = self._series(series)
            restarts, events, more_restarts = marks.restarts(events)
            others, told, more_told = marks.told(told)
            return {
                "run": int(self._run),
                "started": started,
                "ended": ended is not None,
                "series": found,
                "marks": restarts + others,
                "behaviors": behaviors.views(),
                "provisional": behaviors.provisional(),
                "provisional_time": ended or run_clock.now(),
                "last": self._last(),
                "cursor": f"{self._run}:{found[-1]['id'] if found else series}:{events}:{told}",
                "more": more_restarts or more_told or len(found) == _SERIES_IN_A_PAGE,
            }

    def points(self, after: Mapping[int, int], last: int | None = None) -> PointsPage:
        """Of each series, by its id, the points that follow a place. 0 is before the first."""
        last = self._last(last)
        is_indexed = has(self._db, "points_by_series")
        behind = max(sum(place < last for place in after.values()), 1)
        most = max(_POINTS_IN_A_PAGE // behind, 1)
        reach = last if is_indexed else max(_SEARCHED_IN_A_PAGE // behind, most)
        page: PointsPage = {"series": [], "until": last}
        for id, place in after.items():
            until = min(last, place + reach)
            rows = self._db.execute(
                "SELECT id, step, value, time FROM points"
                " WHERE series = ? AND id > ? AND id <= ? ORDER BY id LIMIT ?",
                (id, place, until, most),
            ).fetchall()
            ids, steps, values, times = map(list, zip(*rows, strict=True)) if rows else [[]] * 4
            reached = ids[-1] if len(rows) == most else until
            page["series"].append(
                {"id": id, "steps": steps, "values": values, "times": times, "after": reached}
            )
        return page

    def sums(
        self, series: Sequence[int], seconds: float, after: int, last: int | None = None
    ) -> SumsPage:
        """By stretches of `seconds` from the run's start. Those of several pages add up."""
        last = self._last(last)
        listed = ", ".join(str(int(id)) for id in series)
        until = min(last, after + _SUMMED_IN_A_PAGE)
        while True:
            sums = self._db.execute(
                "SELECT series, stretch, count(*), sum(v), sum(v * v), min(v), max(v) FROM ("
                " SELECT series, max(min(value, :largest), -:largest) AS v,"
                "  max(CAST((time - (SELECT started FROM run)) / :seconds AS INT), 0) AS stretch"
                " FROM points NOT INDEXED WHERE id > :after AND id <= :until"
                f"  AND series IN ({listed}) AND value IS NOT NULL"
                ") GROUP BY series, stretch",
                {"after": after, "until": until, "seconds": seconds, "largest": _LARGEST},
            ).fetchall()
            if len(sums) <= 2 * _SUMS_IN_A_PAGE:
                return {"sums": sums, "after": until, "until": last}
            until = after + (until - after) * _SUMS_IN_A_PAGE // len(sums)

    def _last(self, at_most: int | None = None) -> int:
        last = last_row(self._db, "points")
        return last if at_most is None else min(last, at_most)

    def _series(self, after: int) -> list[SeriesView]:
        found: list[SeriesView] = []
        for id, name, source, role, host in self._db.execute(
            "SELECT id, series.name, source, role, host FROM series"
            " LEFT JOIN processes ON processes.name = source WHERE id > ? ORDER BY id LIMIT ?",
            (after, _SERIES_IN_A_PAGE),
        ):
            found.append({"id": id, "name": name, "process": None if source == CLIENTS else source})
            if role not in (None, "server"):
                found[-1]["client"] = host
        return found
