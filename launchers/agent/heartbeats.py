"""Reads an attempt's heartbeats, and judges its silence."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

PATIENCE = 600.0  # with no heartbeat_timeout: this, or ten times the longest healthy gap
GAP_FACTOR = 10

_SELDOM = 4.0  # the longest pause between looks at a file that nobody is expected to touch


class Silence:
    """How long a process has made no progress while it could have. Times are monotonic.

    Silence grows only when it is counted, so the caller decides which stretches are the
    process's own fault.
    """

    def __init__(self, timeout: float | None, now: float, first_gap_counts: bool = False) -> None:
        self._first_gap_counts = first_gap_counts  # a server's first batch is as long as its next
        self.last_beat: float | None = None
        self.counted = 0.0
        self.timeout = timeout
        self._judged_until = now
        self.longest_gap = 0.0

    @property
    def has_a_timeout(self) -> bool:
        return self.timeout is not None

    @property
    def too_long(self) -> bool:
        if self.timeout is not None:
            return self.counted > self.timeout
        limit = max(PATIENCE, GAP_FACTOR * self.longest_gap)
        return self.last_beat is not None and self.counted > limit

    def beat(self, at: float) -> None:
        self.count(at)
        if (self.last_beat is not None or self._first_gap_counts) and not self.too_long:
            self.longest_gap = max(self.longest_gap, self.counted)
        self.last_beat = at
        self.counted = 0.0

    def count(self, until: float) -> None:
        self.counted += max(0.0, until - self._judged_until)
        self.skip(until)

    def skip(self, until: float) -> None:
        self._judged_until = max(self._judged_until, until)

    def excuse(self, now: float) -> None:
        """Start counting afresh: the process needs its whole time-out to get going again."""
        self.counted = 0.0
        self.skip(now)


class HeartbeatFile:
    """The file that a process touches. Only a change counts, so a wrong wall clock is harmless."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._name = str(path)  # a Path would double the cost of each look
        self._stamp = 0
        self._made_at = self._looked_at = time.monotonic()
        with suppress(OSError):  # a full disk must not keep the process from starting
            path.touch()
            os.utime(path, (10**9, 10**9))  # long ago, so that the very first touch shows
            self._stamp = path.stat().st_mtime_ns

    def is_worth_a_look(self, now: float) -> bool:
        """For a process that has never sent a heartbeat, less often the longer that has lasted."""
        return now - self._looked_at >= min((self._looked_at - self._made_at) / 3, _SELDOM)

    def look(self) -> float | None:
        """The monotonic time of the latest touch, if there was one since the last look."""
        before, self._looked_at = self._looked_at, time.monotonic()
        try:
            stamp = os.stat(self._name).st_mtime_ns
        except OSError:
            return None
        if stamp == self._stamp:
            return None
        self._stamp = stamp
        touched_at = self._looked_at - (time.time() - stamp / 1e9)
        # Outside the time between the two looks, the wall clock is not to be believed.
        return touched_at if before - 0.1 <= touched_at <= self._looked_at else self._looked_at

    def remove(self) -> None:
        with suppress(OSError):
            self.path.unlink()
