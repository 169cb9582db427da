"""Fetches the bands that the scene has in view, and none while it is out of sight."""

from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer

from ....controller.timeline.views import Timeline
from ..follower import Follower
from .scene import Scene
from .span import Span

_SLICES = 300
_REST = 2.0
_SETTLING_MS = 60  # of a drag or a turn of the wheel


class _Question(NamedTuple):
    part: Span | None
    known: str | None  # the edition of the last answer to the same


class _Reply(NamedTuple):
    question: _Question
    timeline: Timeline | None


class BandFeed(QObject):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.has_answered = False
        self._scene = scene
        self._question = _Question(None, None)  # the worker reads it, so it is replaced whole
        self._is_watched = False
        self._settling = QTimer(self, singleShot=True, interval=_SETTLING_MS)
        session = scene.session
        self._follower = Follower(session, session.recorded, self._fetch, self._take, _REST)
        self.failed = self._follower.failed
        self._settling.timeout.connect(self._follower.refresh)
        scene.moved.connect(self._on_moved)
        session.incidents_changed.connect(self._hurry)
        session.changed.connect(self._on_status)
        self._standing: object = None

    def watch(self, is_watched: bool) -> None:
        self._is_watched = is_watched
        self._hurry()

    def _on_status(self) -> None:
        """A start or a stop shows at once. Restarts in a big fleet can wait for their turn."""
        status = self._scene.session.overview.status
        standing = status and (status["run_dir"], status["state"], status["active"])
        if standing != self._standing:
            self._standing = standing
            self._hurry()

    def _on_moved(self) -> None:
        if (part := self._scene.zoom.part) != self._question.part:
            self._question = _Question(part, None)
            self._hurry()

    def _hurry(self) -> None:
        if self._is_watched and self._standing and not self._settling.isActive():
            self._settling.start()

    def _fetch(self) -> _Reply | None:
        if not self._is_watched:
            return None
        session, question = self._scene.session, self._question
        part = question.part._asdict() if question.part else {}
        answer = session.connection.read(
            "timeline", session.fleet, slices=_SLICES, known=question.known, **part
        )
        return None if answer["unchanged"] else _Reply(question, answer["timeline"])

    def _take(self, reply: _Reply | None) -> None:
        if not reply:
            return
        question, timeline = reply
        self.has_answered = True
        if question.part == self._question.part:
            self._question = _Question(question.part, timeline and timeline["edition"])
        self._scene.take(timeline, is_whole=question.part is None)
