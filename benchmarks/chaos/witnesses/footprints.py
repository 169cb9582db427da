"""Memory, threads and handles stay flat in every long-lived process."""

import statistics
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import psutil

from ...gauges import own_mebibytes
from ..census import Resident

SHORTEST_LIFE = 24  # readings; in a shorter one, a leak cannot be told from warming up


class Footprint(NamedTuple):
    mebibytes: float
    threads: float
    handles: float


class Life(NamedTuple):
    resident: Resident
    readings: int
    seconds: float
    quarters: list[Footprint]  # the medians of all but its first, in which it warms up


class Footprints:
    def __init__(self) -> None:
        self._readings: dict[Resident, list[tuple[float, Footprint]]] = {}

    def read(self, residents: list[Resident], now: float) -> None:
        for each in residents:
            with suppress(psutil.Error, OSError):  # it is gone, or going
                reading = now, _footprint(each.pid)
                self._readings.setdefault(each, []).append(reading)

    def lives(self) -> Iterator[Life]:
        for each, readings in self._readings.items():
            if (count := len(readings)) >= SHORTEST_LIFE:
                quarters = [readings[count * n // 4 : count * (n + 1) // 4] for n in (1, 2, 3)]
                seconds = readings[-1][0] - readings[0][0]
                yield Life(each, count, seconds, [_median(quarter) for quarter in quarters])

    def growths(self) -> Iterator[str]:
        for each, _, _, (early, _, late) in self.lives():
            # Pools of threads and of memory fill as they are needed, and connections come and go.
            most = Footprint(1.1 * early.mebibytes + 2, early.threads + 3, early.handles + 4)
            for name, was, now, limit in zip(Footprint._fields, early, late, most, strict=True):
                if now > limit:
                    yield f"footprints: {each} grew from {was:.0f} to {now:.0f} {name}"


def _footprint(pid: int) -> Footprint:
    assert sys.platform == "linux"
    process = psutil.Process(pid)
    return Footprint(own_mebibytes(process), process.num_threads(), process.num_fds())


def _median(readings: list[tuple[float, Footprint]]) -> Footprint:
    footprints = (footprint for _, footprint in readings)
    return Footprint(*map(statistics.median, zip(*footprints, strict=True)))
