"""The window's dealings with one fleet: news comes into the models, and orders go out."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ...controller.connection import Connection, ControllerError
from ...controller.glance.views import Glance
from ...controller.views import FailureGroup, Incident, Status
from ...launchers.problems import Problem
from ..demo import start_demo
from .feeds import LONGEST_SILENCE, FleetFeed
from .glance import orders
from .glance.topics import Revision, record_of, revision_of
from .logs import seeking
from .logs.shelf import Shelf
from .overview import Notice, Order, Overview, ProcessOrder
from .workers import Courier, Errands, spawn

_SILENCE_MS = int(1000 * LONGEST_SILENCE)
_NO_COUNTS = {"revision": 0, "writes": 0}


class Session(QObject):
    changed = Signal()  # the overview, or which process is shown
    revised = Signal()  # the run has something new, of whatever kind; never while unwatched
    recorded = Signal()  # as `revised`, but only for what it has stored
    glanced = Signal()  # the verdict or the figures
    incident_chosen = Signal(object)  # by the user, wherever; None once it no longer is
    moment_chosen = Signal(str)  # a UTC time, to which the plots and the timeline move
    closed = Signal()
    incidents_changed = Signal()
    problems_changed = Signal()
    start_refused = Signal(object)  # with the problems that the checks found

    def __init__(
        self, connection: Connection, fleet: Path, errands: Errands, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.fleet = fleet
        self.overview = Overview(is_past=connection.run is not None)
        self.glance: Glance | None = None
        self.is_watched = True
        self.incidents: list[Incident] = []
        self.problems: list[FailureGroup] = []
        self.knows_incidents = self.knows_problems = False  # until then, none is no good news
        self.logs = Shelf(connection, fleet, self)
        self.connection = connection
        self._errands = errands
        self._inquiries = Errands("inquiries")
        self._wants_merged = False
        self._revision: Revision | None = None
        self._record: Revision | None = None
        self._courier = Courier(self)
        self._silence = QTimer(self, singleShot=True)
        self._silence.timeout.connect(self._on_lost)
        self._silence.start(2 * _SILENCE_MS)  # the first may have to wait for a controller to start
        handlers = (
            self._on_status,
            self._on_glance,
            self._on_incidents,
            self._on_problems,
            self._on_lost,
        )
        self._feed = FleetFeed(
            connection, fleet, *(partial(self._courier.post, handler) for handler in handlers)
        )
        self.logs.changed.connect(self._feed.hurry)
        spawn("status", self._feed.run)
        spawn("topics", self._feed.run_topics)

    @property
    def name(self) -> str:
        status = self.overview.status
        return status["fleet"] if status else self.fleet.parent.name

    @property
    def past(self) -> int | None:
        """The number of the run, if this looks at one from the history and gives no orders."""
        return self.connection.run

    @property
    def run_folder(self) -> Path | None:
        status = self.overview.status
        return Path(status["run_dir"]) if status and status["run_dir"] else None

    @property
    def shown(self) -> str | None:
        """The process whose log is shown; None for the merged log."""
        return self.logs.log.source.process

    def set_watched(self, is_watched: bool) -> None:
        """Unwatched, it keeps only the status and the incidents up to date, and at leisure."""
        if is_watched != self.is_watched:
            self.is_watched = is_watched
            self._feed.set_watched(is_watched)
            self._settle()

    def refresh(self) -> None:
        """For a change that the controller cannot know of, such as an edit of a stopped fleet."""

        def fetch() -> None:
            with suppress(ControllerError):  # the feed tells of it
                self._courier.post(self._on_status, self.connection.status(self.fleet))

        self._inquiries.add(fetch)

    def start(
        self, *, fresh: bool = False, resume: bool = False, from_run: int | None = None
    ) -> None:
        start = partial(self.connection.start, self.fleet, auto_restart=self.overview.choice)
        self._give("start", partial(start, fresh=fresh, resume=resume, from_run=from_run))

    def start_with_new_run_id(self) -> None:
        arguments = self.connection, self.fleet, self.overview.choice
        self._give("start", partial(orders.start_with_new_run_id, *arguments))

    def start_as_demo(self) -> None:
        self._give("start", partial(start_demo, self.connection, self.fleet))

    def stop(self) -> None:
        self._give("stop", lambda: (self.connection.stop(self.fleet), []))

    def restart(self, process: str | None) -> None:
        self._give("restart", lambda: (self.connection.restart(self.fleet, process), []))

    def steer(self, order: ProcessOrder, process: str) -> None:
        """It waits for no other order, since a stop lasts as long as the process takes to end."""

        def on_answer(status: Status) -> None:
            self.overview.succeed_with(process, status)
            self._on_order()

        def on_refusal(reason: str, problems: list[Problem]) -> None:
            self.overview.fail_with(process, reason, problems)
            self._on_order()

        if process not in self.overview.steered:
            self.overview.give_to(process, order)
            call = partial(orders.steer, self.connection, self.fleet, order, process)
            spawn("order", partial(orders.deliver, self._courier, call, on_answer, on_refusal))
            self._on_order()

    def apply(self) -> None:
        """Bring the running fleet in line with its file, and say what came of it."""
        tell = partial(self._courier.post, self.tell)
        self._give("apply", partial(orders.apply, self.connection, self.fleet, tell))

    def choose_auto_restart(self, on: bool) -> None:
        self.overview.choice = on
        self._settle()

    def tell(self, message: Notice | None) -> None:
        self.overview.message = message
        self.changed.emit()

    def show(self, process: str | None) -> None:
        """None shows the logs of all processes, merged."""
        self._wants_merged = process is None
        if process != self.shown:
            self.logs.show(process)
            self.changed.emit()

    def reveal(self, process: str | None, time: str, fingerprint: str | None = None) -> None:
        """Show a process's log, or the merged one, at a UTC time, with its failure unfolded."""
        self.show(process if process in self.logs.names else None)
        seeking.reveal(self.logs.log, time, fingerprint)
        self.logs.refresh()

    def fetch_evidence(self, time: str, on_answer: Callable[[list[Incident]], object]) -> None:
        """`on_answer` gets the incidents of that time with their evidence, if they can be had."""

        def fetch() -> None:
            with suppress(ControllerError):
                found = self.connection.incidents(self.fleet, evidence=True, time=time)
                self._courier.post(on_answer, found)

        self._inquiries.add(fetch)

    def close(self) -> None:
        """Returns at once. Orders already given are still delivered."""
        self._courier.close()
        self._silence.stop()
        self._feed.close()
        self.logs.close()
        self.closed.emit()

    def _give(self, order: Order, call: Callable[[], orders.Outcome]) -> None:
        def on_answer(outcome: orders.Outcome) -> None:
            self.overview.succeed(order, *outcome)
            self._on_order()

        def on_refusal(reason: str, problems: list[Problem]) -> None:
            self.overview.fail(order, reason, problems)
            self._on_order()
            if order == "start":
                self.start_refused.emit(problems)

        self.overview.give(order)
        self._errands.add(partial(orders.deliver, self._courier, call, on_answer, on_refusal))
        self._on_order()

    def _on_order(self) -> None:
        """It was given, or answered. Either way more is about to happen."""
        self._feed.hurry(at_once=True)
        self._settle()

    def _settle(self, is_news: bool = True) -> None:
        on, status = self.overview.toggle_to_send, self.overview.status
        if on is not None:
            send = self.connection.set_auto_restart
            self._give("auto-restart", lambda: (send(self.fleet, on), []))
        if self.is_watched:
            self.logs.observe(status)
            if self.shown not in self.logs.names and not self._wants_merged:
                self.logs.show(next(iter(self.logs.names), None))
        if is_news:
            self.changed.emit()
        if self.is_watched and status:
            self._tell_of_revision(status)

    def _tell_of_revision(self, status: Status) -> None:
        if revision_of(status) != self._revision:
            self._revision = revision_of(status)
            self.revised.emit()
        if record_of(status) != self._record:
            self._record = record_of(status)
            self.recorded.emit()

    def _on_status(self, status: Status) -> None:
        self._silence.start(_SILENCE_MS)
        known = self.overview.status
        if self.overview.lost or status != known:
            is_alike = known and status | _NO_COUNTS == known | _NO_COUNTS
            is_news = bool(self.overview.lost) or not is_alike
            self.overview.observe(status)
            self._settle(is_news)

    def _on_lost(self, reason: str | None = None) -> None:
        self._silence.stop()
        self.overview.lose(reason)
        if self.overview.is_deleted:
            self._feed.close()
        self.changed.emit()

    def _on_glance(self, glance: Glance | None) -> None:
        self.glance = glance
        self.glanced.emit()

    def _on_incidents(self, incidents: list[Incident]) -> None:
        self.incidents, self.knows_incidents = incidents, True
        self.incidents_changed.emit()

    def _on_problems(self, problems: list[FailureGroup]) -> None:
        self.problems, self.knows_problems = problems, True
        self.problems_changed.emit()
