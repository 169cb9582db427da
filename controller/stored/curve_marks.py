"""The moments that the plots mark on a run's curves: restarts, resumes and checkpoints."""

import math
import sqlite3
from typing import Any, Literal, TypedDict

from ...monitors.metrics import ReportError, checked
from .database import has, last_row, storable

# Any store may lack it, and an earlier release passes it over, so it needs no version of its own.
SCHEMA = """
CREATE TABLE IF NOT EXISTS marks (
    time REAL NOT NULL, kind TEXT NOT NULL, process TEXT NOT NULL, step INTEGER,
    detail TEXT NOT NULL)
"""
PAGE = 5000  # rows of each table

_DETAIL_LIMIT = 500
_LOOK_BACK = 20_000  # events, among which the end of the attempt before a restart is looked for


class Mark(TypedDict):
    time: float  # seconds since 1970
    kind: Literal["restart", "resume", "checkpoint"]
    process: str
    role: str | None
    step: int | None  # if the process told it
    detail: str  # why it was restarted, or the checkpoint's name


class StoredMarks:
    """Each reader returns the place from which to carry on, and whether more is stored."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, process: str, moment: float, told: dict[str, Any]) -> None:
        """In the caller's transaction."""
        step, _ = checked({"step": told.get("step"), "values": {}})
        if told["mark"] not in ("checkpoint", "resume") or not math.isfinite(moment):
            raise ReportError("a mark is of a checkpoint or a resume, and has a time")
        detail = storable(str(told["name"])[-_DETAIL_LIMIT:])
        row = moment, told["mark"], process, step, detail
        self._db.execute("INSERT INTO marks VALUES (?, ?, ?, ?, ?)", row)

    def told(self, after: int) -> tuple[list[Mark], int, bool]:
        """Checkpoints and resumes."""
        if not has(self._db, "marks"):
            return [], after, False
        rows = self._db.execute(
            "SELECT marks.rowid, time, kind, process, role, step, marks.detail FROM marks"
            " LEFT JOIN processes ON name = process WHERE marks.rowid > ? ORDER BY 1 LIMIT ?",
            (after, PAGE),
        ).fetchall()
        marks = [
            Mark(time=moment, kind=kind, process=process, role=role, step=step, detail=detail)
            for _, moment, kind, process, role, step, detail in rows
        ]
        return marks, rows[-1][0] if rows else after, len(rows) == PAGE

    def restarts(self, after: int) -> tuple[list[Mark], int, bool]:
        """A client that has ended cleanly and plays again was not restarted."""
        last = last_row(self._db, "events")
        until = min(last, after + PAGE)
        launches = self._db.execute(
            "SELECT time, process, events.attempt, role FROM events"
            " JOIN processes ON name = process WHERE events.rowid > ? AND events.rowid <= ?"
            " AND events.state = 'starting' AND events.attempt > 1 ORDER BY events.rowid",
            (after, until),
        ).fetchall()
        reasons = self._reasons(after - _LOOK_BACK, until) if launches else {}
        marks = []
        for moment, process, attempt, role in launches:
            reason = reasons.get((process, attempt - 1))
            if reason is not None or role == "server":
                detail = f"Attempt {attempt}" + (f": it {reason}" if reason else "")
                marks.append(
                    Mark(
                        time=moment,
                        kind="restart",
                        process=process,
                        role=role,
                        step=None,
                        detail=detail,
                    )
                )
        return marks, until, until < last

    def _reasons(self, after: int, until: int) -> dict[tuple[str, int], str]:
        """Why attempts ended. It is empty for one that was asked to."""
        asked = self._db.execute(
            "SELECT process, attempt, '' FROM events"
            " WHERE rowid > ? AND rowid <= ? AND state = 'stopping'",
            (after, until),
        ).fetchall()
        troubled = self._db.execute(
            "SELECT process, attempt, substr(summary, 1, ?) FROM troubles"
            " WHERE action != 'reported' ORDER BY rowid",
            (_DETAIL_LIMIT,),
        ).fetchall()
        return {(process, attempt): why for process, attempt, why in asked + troubled}
