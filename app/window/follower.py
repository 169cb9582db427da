"""Keeps one answer of the controller up to date, while the run that it is about goes on."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal, SignalInstance

from ...controller.connection import ControllerError
from .glance.topics import Rest
from .session import Session
from .workers import Courier, spawn

T = TypeVar("T")

_RETRY = 2.0


class Follower(QObject, Generic[T]):
    """Calls `fetch` on a thread after each signal of `news`, never twice at once.

    While the session is unwatched it fetches nothing by itself, and afterwards it catches up.
    """

    failed = Signal(str)  # it tries again by itself

    def __init__(
        self,
        session: Session,
        news: SignalInstance,
        fetch: Callable[[], T],
        on_answer: Callable[[T], object],
        least_rest: float,
    ) -> None:
        super().__init__(session)
        self._fetch, self._on_answer, self._least_rest = fetch, on_answer, least_rest
        self._earned = Rest()
        self._is_stale = False
        self._is_busy = False
        self._courier = Courier(self)
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self._carry_on)
        news.connect(self._on_news)
        session.closed.connect(self.close)
        if session.overview.status:
            self.refresh()

    def refresh(self) -> None:
        """Without waiting for the run to change, or for the rest to end."""
        self._rest.stop()
        self._on_news()

    def close(self) -> None:
        self._courier.close()
        self._rest.stop()
        self._is_busy = True  # for good

    def _on_news(self) -> None:
        self._is_stale = True
        self._carry_on()

    def _carry_on(self) -> None:
        if self._is_stale and not self._is_busy and not self._rest.isActive():
            self._is_stale, self._is_busy = False, True
            spawn("follower", self._work)

    def _work(self) -> None:
        began = time.monotonic()
        try:
            answer = self._fetch()
        except ControllerError as error:
            self._courier.post(self._on_error, str(error))
        else:
            self._courier.post(self._on_fetched, answer, time.monotonic() - began)

    def _on_fetched(self, answer: T, took: float) -> None:
        self._earned.note(took)
        self._rest_for(max(self._least_rest, self._earned.seconds))
        self._on_answer(answer)

    def _on_error(self, reason: str) -> None:
        self._is_stale = True
        self._rest_for(_RETRY)
        self.failed.emit(reason)

    def _rest_for(self, seconds: float) -> None:
        self._is_busy = False
        self._rest.start(int(1000 * seconds))
