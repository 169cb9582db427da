"""The loops that fetch news from the controller. Each blocks, on a thread of its own."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...controller.connection import Connection, ControllerError
from ...controller.glance.views import Glance
from ...controller.views import (
    AddressView,
    FailureGroup,
    HostList,
    Incident,
    Status,
)
from .glance.incident_copy import IncidentCopy
from .glance.topics import Revision, Topic, record_of, revision_of

LONGEST_SILENCE = 7.0  # between two statuses, from a controller that is well

_LONG_POLL = 1.0  # heartbeats age without a new revision
_QUIET_POLL = 2.5
_PAUSE = 0.2  # between two rounds, however fast the news comes
_CALM_PAUSE = 1.2  # while nothing moves but heartbeats, probes and curves
_QUIET_PAUSE = 2.0
_RETRY = 1.0
_ROUTINE_REST = 2.0
_EVENTFUL = 3.0  # seconds after a change of state, in which its incident is awaited


@dataclass
class FleetFeed:
    """Follows the status, and with it the rest: at once after a change of state, else at leisure.

    While nobody watches, it asks seldom, and only for what a notification needs.
    """

    connection: Connection
    fleet: Path
    on_status: Callable[[Status], object]
    on_glance: Callable[[Glance | None], object]
    on_incidents: Callable[[list[Incident]], object]
    on_problems: Callable[[list[FailureGroup]], object]
    on_lost: Callable[[str], object]

    def __post_init__(self) -> None:
        connection = self.connection
        self._is_watched, self._is_closed = True, False
        self._woken = threading.Event()
        self._has_status = threading.Event()
        self._status: Status | None = None  # after which the next is waited for
        self._latest: Status | None = None
        self._states: object = None
        self._eventful_until = self._hurried_until = 0.0
        self._is_whole = True  # the glance
        self._glance = Topic(self._fetch_glance, self.on_glance)
        incidents = IncidentCopy(connection)
        self._incidents = Topic(partial(self._of_the_run, incidents.fetch), self.on_incidents)
        self._problems = Topic(partial(self._of_the_run, connection.failures), self.on_problems)

    def run(self) -> None:
        while not self._is_closed:
            try:
                self._round()
                pause = self._pause
            except ControllerError as error:
                self.on_lost(str(error))
                self._status, pause = None, _RETRY
            if self._woken.wait(pause):
                self._woken.clear()
                self._status = None  # so that the next is not waited for

    def run_topics(self) -> None:
        """Apart from the status, since a slow answer here must not pass for a lost controller."""
        is_current = True
        while not self._is_closed:
            self._has_status.wait(None if is_current or not self._is_watched else _PAUSE)
            self._has_status.clear()
            try:
                is_current = not self._latest or self._follow(self._latest)
            except ControllerError as error:
                self.on_lost(str(error))
                is_current = True

    def set_watched(self, is_watched: bool) -> None:
        self._is_watched = is_watched
        if is_watched:
            self.hurry(at_once=True)

    def hurry(self, *, at_once: bool = False) -> None:
        """For a few seconds, since the user has given an order or sees lines come."""
        self._hurried_until = time.monotonic() + _EVENTFUL
        if at_once:
            self._woken.set()

    def close(self) -> None:
        self._is_closed = True
        self._woken.set()
        self._has_status.set()

    @property
    def _is_keen(self) -> bool:
        return self._is_watched and self.connection.run is None

    @property
    def _pause(self) -> float:
        if not self._is_keen:
            return _QUIET_PAUSE
        is_calm = time.monotonic() > max(self._eventful_until, self._hurried_until)
        return _CALM_PAUSE if is_calm else _PAUSE

    def _round(self) -> None:
        before = self._status
        wait = _LONG_POLL if self._is_keen and before and before["active"] else _QUIET_POLL
        after = before["revision"] if before else None
        self._status = status = self.connection.status(self.fleet, after=after, wait=wait)
        self.on_status(status)
        states = status["state"], [(it["state"], it["attempt"]) for it in status["processes"]]
        if states != self._states:
            self._states, self._eventful_until = states, time.monotonic() + _EVENTFUL
        self._latest = status
        self._has_status.set()

    def _follow(self, status: Status) -> bool:
        """False if something is left that should not wait for the next status."""
        is_eventful = time.monotonic() < self._eventful_until or not status["active"]
        revision, rest = revision_of(status), 0.0 if is_eventful else _ROUTINE_REST
        # By the revision, since the controller may lag behind the record in working them out.
        topics: list[tuple[Topic[Any], Revision | None]] = [(self._incidents, revision)]
        if self._is_watched:
            is_timeless = not status["active"] and self._is_whole
            glance = self._glance, revision if is_timeless else None
            topics = [glance, *topics, (self._problems, record_of(status))]
        current = [self._is_closed or topic.follow(at, rest) for topic, at in topics]
        return not is_eventful or (all(current) and self._is_whole)

    def _of_the_run(self, fetch: Callable[[Path], list[Any]]) -> list[Any]:
        """A damaged one is refused, and the status has told of that."""
        return [] if self._latest and "damaged_run" in self._latest else fetch(self.fleet)

    def _fetch_glance(self) -> Glance | None:
        """A controller that is still at work after an upgrade lacks the route, and is not lost."""
        try:
            glance = self.connection.glance(self.fleet)
        except ControllerError:
            glance = None
        self._is_whole = not glance or glance["whole"]
        return glance


@dataclass
class HostFeed:
    """Asks for this PC's addresses, and then follows the enrolled hosts."""

    connection: Connection
    on_addresses: Callable[[list[AddressView]], object]
    on_hosts: Callable[[HostList], object]
    on_lost: Callable[[str], object]

    def __post_init__(self) -> None:
        self._closed = threading.Event()

    def run(self) -> None:
        revision = None
        while not self._closed.is_set():
            try:
                if revision is None:
                    self.on_addresses(self.connection.addresses())
                listed = self.connection.hosts(after=revision, wait=_LONG_POLL)
                revision = listed["revision"]
                self.on_hosts(listed)
                self._closed.wait(_PAUSE)
            except ControllerError as error:
                self.on_lost(str(error))
                revision = None
                self._closed.wait(_RETRY)

    def close(self) -> None:
        self._closed.set()
