"""The timeline's model: the bands, what is in view, what is chosen, and what a click means."""

import math
import time

from PySide6.QtCore import QObject, QTimer, Signal

from ....controller.timeline.views import Timeline
from ....controller.views import Incident, utc
from ..logs.text import seconds
from ..session import Session
from . import pins
from .bands import Bands, Piece, Row
from .looks import LOOKS, OF
from .pins import Pin
from .span import Span, Zoom

_LEAST_TICK = 2.0  # seconds
_PIXELS = 1000  # of a wide axis, whose present moves on by one of them with each tick


class Scene(QObject):
    changed = Signal()  # anything may look different
    moved = Signal()  # another part of the run is in view
    grown = Signal(float)  # only the time after this has changed
    pointed = Signal()  # another row is the current one

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.bands, self.zoom = Bands(), Zoom()
        self.chosen: Incident | None = None
        self.current: Row | None = None  # where the keyboard is
        self._time: float | None = None  # that the logs and the plots were moved to
        self._steady_start = 0.0  # the run's, by the monotonic clock
        self._is_watched = False
        self._stays = False  # a moment is let go of only for another
        self._ticks = QTimer(self, singleShot=True)
        self._ticks.timeout.connect(self._tick)
        session.incident_chosen.connect(self._on_incident_chosen)
        session.moment_chosen.connect(self._on_moment_chosen)
        session.incidents_changed.connect(self.changed)
        session.closed.connect(self._ticks.stop)

    @property
    def started(self) -> float:
        return self.bands.started or 0.0

    @property
    def moment(self) -> float | None:
        return None if self._time is None else max(self._time - self.started, 0.0)

    @property
    def is_looking_back(self) -> bool:
        has_left = self.zoom.is_live and not self.zoom.shows_the_present
        return self._time is not None or has_left

    def take(self, timeline: Timeline | None, is_whole: bool) -> None:
        before = self.bands.started, self.zoom.span, self.zoom.length
        if self.bands.started not in (None, timeline and seconds(timeline["started"])):
            self.bands, self.zoom, self.current = Bands(), Zoom(), None
            self.go_back_to_now()
        if not timeline:
            self.changed.emit()
            return
        is_new = self.bands.take(timeline, is_whole)
        self.zoom.grow(timeline["length"], timeline["live"])
        self._steady_start = time.monotonic() - timeline["length"]
        self.session.logs.meet(self.bands.fleet.processes)
        if (self.bands.started, self.zoom.span) != before[:2]:
            self._move()
        elif is_new:
            self.changed.emit()
        else:
            self.grown.emit(before[2])
        self._await_tick()

    def watch(self, is_watched: bool) -> None:
        self._is_watched = is_watched
        self._tick()

    def pieces(self, row: Row, span: Span) -> list[Piece]:
        return self.bands.pieces(row, *span, self.zoom.length)

    def piece_at(self, row: Row, moment: float, reach: float) -> Piece | None:
        """The gravest within reach, since a short one is drawn wider than it was."""
        near = self.pieces(row, Span(moment - reach, moment + reach))
        troubles = [each for each in near if OF[each.state].is_trouble]
        under = [each for each in near if each.began <= moment <= each.ended]
        if under and OF[under[-1].state].is_trouble and under[-1].ended - under[-1].began > reach:
            return under[-1]
        return max(troubles or under, key=lambda it: LOOKS.index(OF[it.state]), default=None)

    def scale(self, factor: float, around: float | None = None) -> None:
        """By default around the chosen moment, or the present, or the middle."""
        span, moment = self.zoom.span, self.moment
        if around is None and moment is not None and span.since <= moment <= span.until:
            around = moment
        elif around is None:
            around = self.zoom.length if self.zoom.shows_the_present else sum(span) / 2
        self.zoom.scale(factor, around)
        self._move()

    def shift(self, seconds: float) -> None:
        self.zoom.shift(seconds)
        self._move()

    def show_all(self) -> None:
        self.zoom.part = None
        self._move()

    def point_at(self, number: int | None) -> None:
        if number is not None and (rows := self.bands.rows):
            self.current = rows[min(max(number, 0), len(rows) - 1)]
            self.pointed.emit()

    def point_beside(self, step: int) -> None:
        keys = [row.key for row in self.bands.rows]
        key = self.current and self.current.key
        self.point_at(keys.index(key) + step if key in keys else 0)

    def open(self, row: Row) -> None:
        """Fold or unfold a host, or show a process's log, at the chosen moment if there is one."""
        self.current = row
        if row.is_host:
            self.bands.fold(row.name, not self.bands.is_folded(row.name))
        elif self._time is None:
            self.session.show(row.process)
        else:
            self.session.reveal(row.process, utc(self._time, exact=True))
        self.changed.emit()

    def choose_pin(self, pin: Pin) -> None:
        """A crowd is also spread out."""
        if pin.size > 1:
            room = max((pin.last - pin.moment) / 4, 1.0)
            if pin.last - pin.moment + 2 * room < self.zoom.span.seconds:
                self.zoom.show(pin.moment - room, pin.last + room)
        self.session.incident_chosen.emit(pin.gravest)

    def choose_place(self, row: Row, moment: float, reach: float) -> None:
        """A trouble stands for its incident. Anywhere else, only the logs and the plots move."""
        if not (piece := self.piece_at(row, moment, reach)):
            return
        is_dated_later = piece.changes or piece.state == "hung"  # a hang, when it is noticed
        until = piece.ended if is_dated_later else min(piece.ended, moment + reach)
        during = self.started + piece.began, self.started + until
        if OF[piece.state].is_trouble and (
            incident := pins.behind(self.session.incidents, row.processes, *during)
        ):
            self.session.incident_chosen.emit(incident)
            return
        self._stays = True
        self.session.incident_chosen.emit(None)
        self._stays = False
        when = utc(self.started + moment, exact=True)
        self.session.reveal(row.process, when)
        self.session.moment_chosen.emit(when)

    def choose_beside(self, step: int) -> None:
        """With nothing chosen, either way leads to the latest in view."""
        incidents, time = self.session.incidents, self._time
        if time is None:
            time, step = self.started + self.zoom.span.until, -1
        if incident := pins.beside(incidents, self.chosen, time, step):
            self.session.incident_chosen.emit(incident)

    def go_back_to_now(self) -> None:
        self.session.incident_chosen.emit(None)
        self.show_all()

    def _on_incident_chosen(self, incident: Incident | None) -> None:
        self.chosen = incident
        if incident:
            self._on_moment_chosen(incident["time"])
            self.point_at(self.bands.row_of(next(iter(incident["processes"]), "")))
        elif self._time is not None:
            self._time = None
            if not self._stays:
                self.show_all()

    def _on_moment_chosen(self, when: str) -> None:
        self._time = seconds(when)
        self.zoom.bring_into_view(self.moment or 0.0)
        self._move()

    def _move(self) -> None:
        self._await_tick()
        self.moved.emit()
        self.changed.emit()

    def _await_tick(self) -> None:
        """Time passes with no word from the controller. It is looked at once for each pixel."""
        if not (self._is_watched and self.zoom.is_live):
            self._ticks.stop()
            return
        pause = math.ceil(1000 * min(max(self.zoom.span.seconds / _PIXELS, _LEAST_TICK), 600))
        if not 0 <= self._ticks.remainingTime() <= pause:
            self._ticks.start(pause)

    def _tick(self) -> None:
        zoom = self.zoom
        span, length = zoom.span, zoom.length
        if self._is_watched and zoom.is_live and not self.session.overview.lost:
            # As a run's time does: on through a sleep, and never back with the PC's clock.
            ages = time.time() - self.started, time.monotonic() - self._steady_start
            zoom.grow(max(*ages, length), is_live=True)
            if zoom.span != span:
                self._move()
            elif length < span.until:
                self.grown.emit(length)
        self._await_tick()
