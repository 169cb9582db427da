"""ML-Agents' behaviours in a run's SQLite file, with the provisional ends of their curves."""

import sqlite3
from typing import Any

from ...monitors.metrics import HEADLINES, ReportError, checked
from ...monitors.results import trials
from ..views import BehaviorView, Point
from .database import has
from .result_places import StoredResults

SCHEMA = """
CREATE TABLE behaviors (
    name TEXT PRIMARY KEY,
    attempt INTEGER NOT NULL DEFAULT -1, step INTEGER NOT NULL DEFAULT -1,  -- of its last summary
    cloning_ended INTEGER);  -- the first step with a BC loss of 0
CREATE TABLE provisional_points (
    behavior TEXT NOT NULL, name TEXT NOT NULL,
    attempt INTEGER NOT NULL, step INTEGER NOT NULL, value REAL,
    PRIMARY KEY (behavior, name, step)) WITHOUT ROWID
"""

POINT_LIMIT = 500  # of one end; past it, every other point goes


class Behaviors:
    """Summaries and provisional points come by two ways, in any order, with the same result.

    It keeps nothing in memory, and writes in the caller's transaction.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def take_report(self, report: dict[str, Any], attempt: int) -> None:
        """Of the hook. Any says that the behaviour is at that step, even one without values."""
        name, (step, values) = report["behavior"], checked(report)
        if not isinstance(name, str) or step is None:
            raise ReportError("it needs a behaviour's name and a step")
        if not self._admit(name):
            return
        self._db.execute(
            "DELETE FROM provisional_points WHERE behavior = ? AND attempt < ? AND step > ?",
            (name, attempt, step),
        )
        summarised = "SELECT 1 FROM behaviors WHERE name = ? AND (attempt, step) >= (?, ?)"
        if self._db.execute(summarised, (name, attempt, step)).fetchone():
            return
        has_ended = values.get("bc_loss") == 0
        self._note_cloning(name, step, has_ended)
        for curve in HEADLINES:
            if curve in values and not (curve == "bc_loss" and has_ended):
                row = name, curve, attempt, step, values[curve]
                self._db.execute("REPLACE INTO provisional_points VALUES (?, ?, ?, ?, ?)", row)
                self._thin(name, curve)

    def take_summary(self, name: str, attempt: int, step: int, has_cloning_ended: bool) -> None:
        """The last of an event file so far. `attempt` wrote that file, and 0 is an earlier run."""
        if not self._admit(name):
            return
        mark = attempt, step, name
        self._db.execute("UPDATE behaviors SET attempt = ?, step = ? WHERE name = ?", mark)
        self._db.execute(
            "DELETE FROM provisional_points WHERE (attempt, step) <= (?, ?) AND behavior = ?", mark
        )
        self._note_cloning(name, step, has_cloning_ended)

    def views(self) -> list[BehaviorView]:
        """The one that leads comes first."""
        if not has(self._db, "behaviors"):
            return []  # a store of an earlier version
        rows = self._db.execute("SELECT name, cloning_ended FROM behaviors ORDER BY rowid")
        ends = dict(rows.fetchall())
        known = self._trials() if ends else {}
        return [
            {"name": known.get(name, {}).get("label", name), "cloning_ended": ends[name]}
            for name in sorted(ends, key=lambda name: not known.get(name, {}).get("leads"))
        ]

    def provisional(self) -> dict[str, list[Point]]:
        """Under the names of the curves that they carry on."""
        if not (views := self.views()):
            return {}
        ends: dict[tuple[str, str], list[Point]] = {}
        for name, curve, step, value in self._db.execute(
            "SELECT behavior, name, step, value FROM provisional_points ORDER BY 1, 2, 3"
        ):
            ends.setdefault((name, curve), []).append((step, value))
        known = self._trials()
        owners = {curve: name for name, trial in known.items() for curve in trial["headlines"]}
        named = {}
        for (name, curve), points in ends.items():
            if owners.setdefault(curve, name) == name:
                named[curve] = points
            if len(views) > 1:
                named[f"{curve}/{known.get(name, {}).get('label', name)}"] = points
        return named

    def latest(self) -> dict[str, Point]:
        return {
            name: points[-1] for name, points in self.provisional().items() if name in HEADLINES
        }

    def _trials(self) -> dict[str, dict[str, Any]]:
        return {name_of(each["label"]): each for each in StoredResults(self._db).places("trial")}

    def _admit(self, name: str) -> bool:
        self._db.execute(
            "INSERT OR IGNORE INTO behaviors (name)"
            " SELECT ? WHERE (SELECT count(*) FROM behaviors) < ?",
            (name, trials.LIMIT),
        )
        return bool(self._db.execute("SELECT 1 FROM behaviors WHERE name = ?", (name,)).fetchone())

    def _note_cloning(self, name: str, step: int, has_ended: bool) -> None:
        """A resume to before its end takes it up again."""
        self._db.execute(
            "UPDATE behaviors SET cloning_ended = ?"
            " WHERE name = ? AND (cloning_ended IS NULL OR cloning_ended > ?)",
            (step if has_ended else None, name, step),
        )

    def _thin(self, name: str, curve: str) -> None:
        its = "FROM provisional_points WHERE behavior = ? AND name = ?"
        steps = self._db.execute(f"SELECT step {its} ORDER BY step", (name, curve)).fetchall()
        if len(steps) > POINT_LIMIT:
            gone = [(name, curve, step) for (step,) in steps[1:-1:2]]
            self._db.executemany(f"DELETE {its} AND step = ?", gone)


def name_of(label: str) -> str:
    """ML-Agents names the folder of a behaviour's events after it."""
    return label.rpartition("/")[2]
