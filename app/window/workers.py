"""Threads for whatever may block, and the one way by which their results reach the window."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

THREAD_PREFIX = "rlfleet-window-"


def spawn(name: str, work: Callable[[], object]) -> threading.Thread:
    """A daemon thread, so that a request in flight never keeps the program from ending."""
    thread = threading.Thread(target=work, name=THREAD_PREFIX + name, daemon=True)
    thread.start()
    return thread


class Courier(QObject):
    """Carries calls from any thread to the window's, in order.

    It does so until it is closed, or its parent is gone.
    """

    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lock = threading.RLock()  # a collection in the midst of `post` may take the parent
        self._open = True
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        parent.destroyed.connect(lambda: self.close())

    def post(self, function: Callable[..., object], *arguments: Any) -> None:
        with self._lock:
            if self._open:
                self._posted.emit(partial(function, *arguments))

    def close(self) -> None:
        with self._lock:
            self._open = False

    def _deliver(self, call: Callable[[], object]) -> None:
        if self._open:
            call()


class Errands:
    """Runs jobs one after another, on a thread that lives only while there are some."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._jobs: deque[Callable[[], object]] = deque()  # the first is being run
        self._changed = threading.Condition()

    def add(self, job: Callable[[], object]) -> None:
        with self._changed:
            self._jobs.append(job)
            if len(self._jobs) == 1:
                spawn(self._name, self._run_first)

    def wait(self, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._jobs, timeout)

    def _run_first(self) -> None:
        try:
            self._jobs[0]()
        finally:
            with self._changed:
                self._jobs.popleft()
                if self._jobs:
                    spawn(self._name, self._run_first)
                self._changed.notify_all()
