"""Decides what the plot of a series shows: which lines, over what stretch, with which marks."""

from collections.abc import Iterator
from functools import cached_property, partial

from ... import wording
from .choices import Choices, title_of
from .curve import Axis, Stretch
from .curves import Strand
from .gaze import Gaze
from .marks import Flag
from .picture import Line, Picture, Reading
from .scales import clock, duration
from .source import Source
from .sources import Sources

_PIXELS_FOR_A_MARK = 12


class Subject:
    """Of one pin, as things stand now. It is made anew after each change."""

    def __init__(self, pin: str, sources: Sources, choices: Choices, gaze: Gaze) -> None:
        self.pin = pin
        self._shown = sources.shown
        self._first = sources.first
        self._choices = choices
        self._gaze = gaze

    def __bool__(self) -> bool:
        return bool(self._strands)

    @property
    def axis(self) -> Axis:
        return self._choices.axis

    @property
    def caption(self) -> str:
        """The newest figures of the line that leads."""
        if not self._strands:
            return ""
        source, _, strand = self._strands[0]
        provisional = strand.provisional[-1] if strand.provisional else None
        figures = wording.figures(strand.curve.latest, provisional)
        owner = [source.label] if source is not self._first else []
        owner += [strand.behavior] if len(source.curves.behaviors) > 1 else []
        return f"{', '.join(owner)}: {figures}" if owner else figures

    @cached_property
    def whole(self) -> Stretch:
        """Of one that has anything to show. In time it reaches the last mark, too."""
        places = list(self._ends())
        if self.axis == "time" and self._first:
            places += filter(None, [self._first.marks.latest, self._gaze.moment("time")])
        low, high = min(places), max(places)
        if high - low < 1:  # one point, around which the axis would count fractions of a step
            low, high = min(low, 0), max(high, 0) + 1
        return Stretch(self.axis, low, high)

    def picture(self, width: int, sharpness: float = 1) -> Picture:
        stretch, smoothing = self._gaze.stretch(self.whole), self._choices.smoothing
        lines = []
        for source, look, strand in self._strands:
            run = [source.label] if len(self._shown) > 1 else []
            label = ", ".join(filter(None, [*run, strand.behavior]))
            drawing = strand.draw(stretch, int(width * sharpness), smoothing)
            read = partial(_read, label, strand, source, smoothing)
            lines.append(Line(label, look, drawing, read, strand.has_ended))
        started = self._first.started if self._first and len(self._shown) == 1 else None
        return self._picture_of(lines, stretch, width, started)

    def _picture_of(
        self, lines: list[Line], stretch: Stretch, width: int, started: float | None
    ) -> Picture:
        return Picture(
            title_of(self.pin),
            stretch,
            lines,
            self._flags(stretch, width),
            self.pin in self._choices.logarithmic,
            started,
            self._gaze.moment(self.axis),
        )

    @cached_property
    def _strands(self) -> list[tuple[Source, int, Strand]]:
        """Each with a look that it has in every plot."""
        found, looks = [], 0
        for source in self._shown:
            if source.has_times or self.axis == "steps":
                found += [(source, looks + s.place, s) for s in source.curves.strands(self.pin)]
            looks += len(source.curves.behaviors) or 1
        return found

    def _ends(self) -> Iterator[float]:
        return (end for _, _, strand in self._strands for end in strand.span(self.axis))

    def _flags(self, stretch: Stretch, width: int) -> list[Flag]:
        if not self._first:
            return []
        own = [strand for source, _, strand in self._strands if source is self._first]
        # Behaviours resume together, each at a step of its own.
        resumes = max((each.curve.resumes(each.since) for each in own), key=len, default=[])
        is_a_clients = "client" in self._first.series.get(self.pin, {})  # it counts its own steps
        curve = own[0].curve if own else None
        places = max(width // _PIXELS_FOR_A_MARK, 1)
        return self._first.marks.flags(stretch, places, curve, resumes, not is_a_clients)


def when(source: Source, time: float) -> str:
    return duration(max(time, 0)) if source.started is None else clock(source.started + time)


def _read(
    label: str, strand: Strand, source: Source, smoothing: float, around: Stretch, towards: float
) -> Reading:
    sample = strand.nearest(around, smoothing, towards)
    where = f"step {sample.step:,.0f}"
    where += f", {when(source, sample.time)}" if source.has_times else ""
    return Reading(label, sample.on(around.axis), sample.smoothed, sample.value, where)
