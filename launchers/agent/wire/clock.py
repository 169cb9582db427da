"""The controller's time of day, by which every host dates what it records."""

from __future__ import annotations

import time
from collections import deque

_READINGS = 16  # half a minute of pings
_JITTER = 1.0


def until_next(period: int, now: float | None = None) -> float:
    """The pause until a whole multiple of so many seconds, so that timers share one wake-up.

    It is at least half a period, since a timer may also fire a little early.
    """
    now = time.monotonic() if now is None else now
    return (round(now / period) + 1) * period - now


class Clock:
    """It runs on this host's monotonic clock, so a VM's own time of day never counts."""

    def __init__(self) -> None:
        self.is_on_that_pc = False  # whose time of day is then exact, unless it has been set back
        self._offsets: deque[float] = deque(maxlen=_READINGS)
        self._offset: float | None = None
        self._latest = 0.0

    def hear(self, controllers_time: float, afresh: bool = False) -> None:
        """Delay only ever makes a reading too early, so the latest of the recent ones is best.

        Between runs, though, the controller's time may go back: then hear it `afresh`.
        """
        if afresh:
            self._offsets.clear()
        self._offsets.append(controllers_time - time.monotonic())
        self._offset = max(self._offsets)

    def now(self) -> float:
        if self._offset is None:
            return time.time()
        now = time.monotonic() + self._offset
        if self.is_on_that_pc and time.time() > now - _JITTER:
            return time.time()
        if not now < self._latest < now + _JITTER:  # a new best reading must not reorder lines
            self._latest = now
        return self._latest
