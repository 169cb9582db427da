"""Decides when something of a run is worth fetching again."""

import math
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from ....controller.views import Status

T = TypeVar("T")
Revision = Hashable

_REST = 10  # times as long as an answer takes
_LONGEST_REST = 10.0


def revision_of(status: Status) -> Revision:
    """It differs after any news. Each controller counts its own."""
    return status["controller_pid"], status["revision"]


def record_of(status: Status) -> Revision:
    """It differs once the run has stored anything, which a heartbeat does not make it do."""
    if "writes" not in status:
        return revision_of(status)
    return status["controller_pid"], status["run_dir"], status["writes"]


class Rest:
    """The pause after an answer, so that a big run keeps neither controller nor window busy."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._took = 0.0

    def note(self, took: float) -> None:
        """One slow answer says little: the first fills caches, and any may have met a busy PC."""
        self.seconds = min(_REST * min(took, self._took), _LONGEST_REST)
        self._took = took


class Topic(Generic[T]):
    """It is fetched on the caller's thread once the run has changed, and told if it differs."""

    def __init__(self, fetch: Callable[[], T], tell: Callable[[T], object]) -> None:
        self._fetch, self._tell = fetch, tell
        self._told: list[T] = []  # nothing, or the last answer
        self._seen: Revision | None = None
        self._fetched_at = -math.inf
        self._rest = Rest()

    def follow(self, revision: Revision | None, least_rest: float) -> bool:
        """False if it has to rest first. Without a revision, it changes with time alone."""
        began = time.monotonic()
        if revision is not None and revision == self._seen:
            return True
        if began - self._fetched_at < max(least_rest, self._rest.seconds):
            return False
        answer = self._fetch()
        self._seen, self._fetched_at = revision, began
        self._rest.note(time.monotonic() - began)
        if [answer] != self._told:
            self._told = [answer]
            self._tell(answer)
        return True
