"""Keeps a log for each process that was looked at, and runs the errands of the one that shows."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from ....controller.connection import Connection, ControllerError
from ....controller.views import Status
from ..glance.topics import Revision, record_of
from ..workers import Courier, spawn
from .log import Errand, Log
from .source import Source

MOST_AWAKE = 6  # logs that keep their rows; the others keep only their place

_RETRY_MS = 1000


class Shelf(QObject):
    changed = Signal()

    def __init__(self, connection: Connection, fleet: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.names: list[str] = []  # of the run's processes, also those that have been removed
        self._connection = connection
        self._fleet = fleet
        self._run: str | None = None
        self._record: Revision | None = None
        self._logs: dict[str | None, Log] = {}  # the latest shown is last
        self._is_busy = False
        self._courier = Courier(self)
        self._retry = QTimer(self, singleShot=True, interval=_RETRY_MS)
        self._retry.timeout.connect(self._carry_on)
        self.log = self._logs[None] = self._new(None)

    def show(self, process: str | None) -> None:
        """None is the merged log."""
        self.log = self._logs.pop(process, None) or self._new(process)
        self._logs[process] = self.log
        for log in list(self._logs.values())[:-MOST_AWAKE]:
            log.rest()
        self.log.wake()
        self.refresh()

    def observe(self, status: Status | None) -> None:
        """Call it with each status, which may mean new lines, new processes or a new run."""
        if not status:
            return
        names = [process["name"] for process in status["processes"]]
        run = Path(status["run_dir"]).name if status["run_dir"] else None
        if run != self._run:
            self._begin(run, names)
        elif not run:
            self.names = names
        self.meet(names)
        if (record := record_of(status)) != self._record:
            self._record = record
            self.log.wake()
            self._fetch()

    def meet(self, names: Iterable[str]) -> None:
        """Learn of processes that the run has, or has had."""
        known = set(self.names)
        if new := [name for name in names if name not in known]:
            self.names = self.names + new
            if merged := self._logs.get(None):
                merged.rest()  # its cursors have no place in their logs
            self.refresh()

    def follow(self) -> None:
        """Take every log to its end."""
        for log in self._logs.values():
            log.follow()
        self.log.wake()
        self.refresh()

    def refresh(self) -> None:
        """Call it after doing anything to the log."""
        self.changed.emit()
        self._fetch()

    def close(self) -> None:
        self._courier.close()
        self._retry.stop()
        self._is_busy = True  # for good

    def _begin(self, run: str | None, names: list[str]) -> None:
        self._run, self.names, before = run, names, self._logs
        self._logs = {each: self._new(each) for each in before if each is None or each in names}
        for process, log in self._logs.items():
            log.filter, log.query = before[process].filter, before[process].query
        shown = self.log.source.process
        self.show(shown if shown in self._logs else next(iter(names), None))

    def _new(self, process: str | None) -> Log:
        return Log(Source(self._connection, self._fleet, self._run or "", process))

    def _fetch(self) -> None:
        """One errand at a time, so that news comes no faster than the window takes it."""
        if self._is_busy or not self._run or not (errand := self.log.errand()):
            return

        def work() -> None:
            try:
                self._courier.post(self._on_answer, errand, errand.fetch())
            except ControllerError:  # the fleet's feed reports a loss
                self._courier.post(self._retry.start)

        self._is_busy = True
        spawn("log", work)

    def _on_answer(self, errand: Errand, answer: Any) -> None:
        self._is_busy = False
        before = self.log.outline
        errand.take(answer)
        if self.log.outline != before:  # news of a run is often none of this log
            self.changed.emit()
        self._fetch()

    def _carry_on(self) -> None:
        self._is_busy = False
        self.log.wake()  # what failed may have been for its news
        self.refresh()
