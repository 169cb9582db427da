"""Keeps the figures of the runs that are looked at, so that asking again reads only the news."""

from collections.abc import Collection
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from .. import run_clock
from ..stored.store import Store
from ..views import utc
from .losses import Losses
from .progress import Progress
from .views import Figures

_RUNS_KEPT = 16
_WINDING_DOWN = 120.0  # seconds from a Stop to the end of the run, if a trainer has to save


class Tally(NamedTuple):
    figures: Figures
    down: list[str]  # the processes that a fault has down, or had at the end
    unborn: list[str]  # those that have never run
    silent: list[str]  # the hosts that are out of reach, or were at the end


class Tallies:
    """It blocks."""

    def __init__(self) -> None:
        self._readings: dict[tuple[Path, float], tuple[Losses, Progress]] = {}
        self._lock = Lock()

    def of(self, store: Store, is_live: bool, idle: Collection[str] = ()) -> Tally:
        """`idle` are the processes that are known to make no steps now."""
        with self._lock, store.at_one_moment() as db:
            started, ended, outcome = db.execute(
                "SELECT started, ended, outcome FROM run"
            ).fetchone()
            key = store.folder, started  # a folder may be deleted, and made again
            losses, progress = self._readings.pop(key, None) or (Losses(), Progress())
            losses.catch_up(db)
            progress.catch_up(db)
            self._readings[key] = losses, progress
            if len(self._readings) > _RUNS_KEPT:
                del self._readings[next(iter(self._readings))]

            if ended is None and not is_live:
                outcome = "interrupted"
            if outcome == "interrupted":  # it was closed when RL Fleet next ran, perhaps days later
                latest = db.execute("SELECT time FROM points ORDER BY id DESC LIMIT 1").fetchone()
                ended = max(losses.last_sign, *latest or [0.0])
            until = max(started, run_clock.now() if ended is None else ended)
            down = min(losses.seconds(until), until - started)
            redone = min(progress.redone, until - started - down)
            pace = progress.mean if outcome else progress.lately(until, {*idle, *losses.down})
            figures: Figures = {
                "run": int(store.folder.name),
                "outcome": outcome,
                "ended": utc(until) if outcome else None,
                "seconds": round(until - started, 1),
                "steps_per_second": pace and float(f"{pace:.4g}") if progress.is_whole else None,
                "best_reward": progress.best,
                "restarts": losses.restarts,
                "seconds_lost": round(down + redone, 1),
                "seconds_down": round(down, 1),
                "seconds_redone": round(redone, 1),
                "whole": progress.is_whole,
            }
            return Tally(
                figures,
                losses.down_at(until, _WINDING_DOWN) if outcome else list(losses.down),
                [name for name in losses.hosts if name not in losses.have_run],
                losses.silent_at(until),
            )
