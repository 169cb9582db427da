"""A curve that keeps every point, and reduces them to what a plot of some width can show."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ....controller.views import Point
from .envelope import NOTHING, Numbers, Points, apart, envelope, scattered
from .smoothing import Average

Axis = Literal["steps", "time"]

_LINED_LAPS = 40  # earlier ones are drawn as dots, so that steps in any order stay cheap
_LARGEST = 1e100  # drawn in place of anything larger, so that sums and squares stay numbers
_GROWTH = 1.25


class Stretch(NamedTuple):
    axis: Axis  # time is in seconds from the start
    low: float
    high: float


class Sample(NamedTuple):
    step: float
    time: float
    value: float
    smoothed: float

    def on(self, axis: Axis) -> float:
        return self.step if axis == "steps" else self.time


class Resume(NamedTuple):
    step: float
    time: float
    before: Sample  # the last point of the lap that it ended


@dataclass(frozen=True)
class Drawing:
    """What to draw of a curve."""

    line: Points
    raw: Points = field(default_factory=NOTHING.copy)  # behind a line that is smoothed
    undone: Points = field(default_factory=NOTHING.copy)  # what a later resume went back behind
    dots: Points = field(default_factory=NOTHING.copy)
    provisional: Points = field(default_factory=NOTHING.copy)  # from the last point that stands


class Curve:
    """Points in the order of arrival. Each step backwards begins a new lap."""

    def __init__(self, has_one_point_a_step: bool = False) -> None:
        """If it has, a step that comes again is a resume too."""
        self.latest: Point | None = None
        self._has_one_point_a_step = has_one_point_a_step
        self._store = np.empty((4, 0))  # the fields of a Sample; the last is filled on demand
        self._size = 0
        self._laps = [0]
        self._steps = math.inf, -math.inf
        self._has_gaps = False
        self._average: Average | None = None
        self._averaged = 0
        self._unsmoothed: tuple[object, Drawing] | None = None  # the last, and what it was asked

    def __len__(self) -> int:
        return self._size

    def extend(
        self, steps: Sequence[int], values: Sequence[float | None], times: Sequence[float] | Numbers
    ) -> None:
        if not steps:
            return
        start, end = self._size, self._size + len(steps)
        if end > self._store.shape[1]:
            grown = np.empty((4, int(_GROWTH * end) + 64))
            grown[:, :start] = self._store[:, :start]
            self._store = grown
        new, joint = self._store[:, start:end], max(start - 1, 0)
        new[0], new[1], new[2] = steps, times, np.asarray(values, dtype=np.float64)
        known = np.isfinite(new[2])
        new[2] = np.where(known, new[2].clip(-_LARGEST, _LARGEST), np.nan)
        # A clock that is set back must not unsort them.
        np.maximum.accumulate(self._store[1, joint:end], out=self._store[1, joint:end])
        backwards = np.diff(self._store[0, joint:end]) < int(self._has_one_point_a_step)
        laps = (np.flatnonzero(backwards)[-_LINED_LAPS:] + joint + 1).tolist()
        self._laps = [*self._laps, *laps][-_LINED_LAPS:]
        low, high = self._steps
        self._steps = min(low, float(new[0].min())), max(high, float(new[0].max()))
        self._size, self._has_gaps = end, self._has_gaps or not known.all()
        self.latest = steps[-1], values[-1] if known[-1] else None

    def span(self, axis: Axis) -> tuple[float, float]:
        """Of one that has points, as is all that follows but `draw` and `resumes`."""
        return self._steps if axis == "steps" else (self._at(0).time, self._at(self._size - 1).time)

    def draw(
        self, stretch: Stretch, columns: int, smoothing: float = 0, since: float = math.inf
    ) -> Drawing:
        """With every peak. Training has gone on `since` some step, and undone what lay beyond."""
        edges = np.linspace(stretch.low, stretch.high, max(columns, 1) + 1)
        xs, values, first = self._along(stretch.axis), self._store[2], self._laps[0]
        by_steps = stretch.axis == "steps"

        def drawn(ys: Numbers, pieces: list[slice]) -> Points:
            return apart([envelope(xs[each], ys[each], edges, self._has_gaps) for each in pieces])

        standing, undone = self._pieces(stretch.axis, since)
        asked = stretch, columns, since, self._size
        if not self._unsmoothed or self._unsmoothed[0] != asked:
            dots = scattered(xs[:first], values[:first], edges) if by_steps else NOTHING
            plain = Drawing(drawn(values, standing), undone=drawn(values, undone), dots=dots)
            self._unsmoothed = asked, plain
        _, plain = self._unsmoothed
        if not smoothing:
            return plain
        return replace(plain, line=drawn(self._smoothed(smoothing), standing), raw=plain.line)

    def last(self, axis: Axis, since: float = math.inf) -> Sample | None:
        """The newest point that stands."""
        standing, _ = self._pieces(axis, since)
        return self._at(standing[-1].stop - 1) if standing else None

    def resumes(self, since: float = math.inf) -> list[Resume]:
        found = [Resume(*self._at(each)[:2], self._at(each - 1)) for each in self._laps if each]
        if self.latest and since < self.latest[0]:
            newest = self._at(self._size - 1)
            found.append(Resume(since, newest.time, newest))
        return found

    def nearest(self, around: Stretch, smoothing: float = 0, towards: float = math.nan) -> Sample:
        """To the middle of `around`. Of several within it, the one nearest `towards` in value."""
        xs, middle = self._along(around.axis), (around.low + around.high) / 2
        values, smoothed = self._store[2], self._smoothed(smoothing)
        within, beside = [], []
        for piece in self._pieces(around.axis)[0]:
            low, at, high = piece.start + np.searchsorted(
                xs[piece], [around.low, middle, around.high]
            )
            beside += [max(at - 1, piece.start), min(at, piece.stop - 1)]
            if not np.isnan(distances := np.abs(values[low:high] - towards)).all():
                within.append(low + np.nanargmin(distances))
        if within:
            found = min(within, key=lambda each: abs(values[each] - towards))
        else:
            found = min(reversed(beside), key=lambda each: abs(xs[each] - middle))
        return self._at(found)._replace(smoothed=float(smoothed[found]))

    def steps_at(self, times: Numbers, is_resumed: bool = False) -> Numbers:
        """Between two laps, the step that was reached, or else the one that it went back to."""
        steps, known = self._along("steps"), self._along("time")
        after = np.searchsorted(known, times)
        before, after = (after - 1).clip(min=0), after.clip(max=self._size - 1)
        pause, rise = known[after] - known[before], steps[after] - steps[before]
        share = np.divide(times - known[before], pause, out=np.zeros(len(times)), where=pause > 0)
        return steps[before] + rise * np.where(rise < 0, is_resumed, share)

    def converted(self, stretch: Stretch) -> Stretch:
        """What the points of a stretch, and their two neighbours, cover of the other axis."""
        other: Axis = "time" if stretch.axis == "steps" else "steps"
        xs, ends = self._along(stretch.axis), []
        for piece in self._pieces("steps")[0] if other == "time" else [slice(0, self._size)]:
            low, high = np.searchsorted(xs[piece], [stretch.low, stretch.high]).tolist()
            if high and low < piece.stop - piece.start:
                covered = self._along(other)[piece][max(low - 1, 0) : high + 1]
                ends += [float(covered.min()), float(covered.max())]
        return Stretch(other, min(ends, default=0), max(ends, default=0))

    def _along(self, axis: Axis) -> Numbers:
        return self._store[int(axis == "time"), : self._size]

    def _at(self, index: int) -> Sample:
        step, time, value = self._store[:3, index].tolist()
        return Sample(step, time, value, value)

    def _spans(self, start: int) -> Iterator[slice]:
        """The laps from a point on. Those before the lined ones count as one."""
        starts = [start, *(each for each in self._laps if each > start)]
        return (slice(*each) for each in pairwise([*starts, self._size]) if each[0] < each[1])

    def _pieces(self, axis: Axis, since: float = math.inf) -> tuple[list[slice], list[slice]]:
        """What stands and what was undone. Time never goes back, so along it all stands."""
        if axis == "time":
            return list(self._spans(0)), []
        steps, standing, undone = self._store[0], [], []
        side = "left" if self._has_one_point_a_step else "right"
        for lap in reversed(list(self._spans(self._laps[0]))):
            cut = lap.start + int(np.searchsorted(steps[lap], since, side))
            if cut > lap.start:
                standing.append(slice(lap.start, cut))
            if cut < lap.stop:
                undone.append(slice(max(cut - 1, lap.start), lap.stop))
            since = min(since, steps[lap.start])
        return standing[::-1], undone[::-1]

    def _smoothed(self, weight: float) -> Numbers:
        """Each lap starts anew, so that a restart from nothing does not look like a decline."""
        if not weight:
            return self._store[2]
        if not self._average or self._average.weight != weight:
            self._average, self._averaged = Average(weight), 0
        for lap in self._spans(self._averaged):
            if lap.start in self._laps:
                self._average = Average(weight)
            self._average.add(self._store[2, lap], self._store[3, lap], self._has_gaps)
        self._averaged = self._size
        return self._store[3]
