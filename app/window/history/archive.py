"""What is known of a fleet's past runs, and what may be done with them. It has no widgets."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar, get_args

from PySide6.QtCore import QObject, Signal

from ....controller.connection import ControllerError
from ....controller.past.views import Deletion, RunList, RunView
from ... import run_wording
from .. import desktop
from ..follower import Follower
from ..session import Session
from ..workers import Courier, Errands

T = TypeVar("T")
Deed = Literal["open", "resume", "compare", "overlay", "folder", "delete"]

_REST = 2.0


class Questions:
    """Asks the controller on a thread. Of several questions in a row, only the last is answered."""

    def __init__(self, session: Session) -> None:
        self._courier = Courier(session)
        self._errands = Errands("history")
        self._latest: object = None
        session.closed.connect(self._courier.close)

    def ask(
        self,
        fetch: Callable[[], T],
        on_answer: Callable[[T], object],
        on_refusal: Callable[[str], object],
    ) -> None:
        def deliver(handler: Callable[..., object], answer: object) -> None:
            if self._latest is ticket:
                handler(answer)

        def work() -> None:
            try:
                if self._latest is ticket:
                    self._courier.post(deliver, on_answer, fetch())
            except (ControllerError, OSError) as error:
                reason = getattr(error, "strerror", None) or str(error)
                self._courier.post(deliver, on_refusal, reason)

        self._latest = ticket = object()
        self._errands.add(work)

    def withdraw(self) -> None:
        self._latest = None


class Archive(QObject):
    changed = Signal()
    refused = Signal(str)  # why
    deletion_weighed = Signal(object)  # a Deletion, to put to the user

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session = session
        self.listed: RunList | None = None
        self.problem = ""  # why the list is missing, or out of date
        self.news = ""  # of the last deletion
        self._is_deleting = False
        self._is_watched = False
        self._deletions, self._folders = Questions(session), Questions(session)
        self._follower = Follower(session, session.revised, self._fetch, self._on_list, _REST)
        self._follower.failed.connect(self._on_failure)

    @property
    def runs(self) -> list[RunView]:
        return self.listed["runs"] if self.listed else []

    @property
    def is_busy(self) -> bool:
        return self._is_deleting or not (self.listed or self.problem)

    @property
    def vacancy(self) -> str:
        """What stands in place of an empty list."""
        if self.runs:
            return ""
        if self.problem:
            return f"The runs cannot be listed; trying again.\n\n{self.problem}"
        if not self.listed:
            return "Reading the runs…"
        return "No runs yet.\n\nStart the fleet on its dashboard. Each run is then kept here."

    def watch(self, on: bool) -> None:
        """The list is kept up to date only while somebody can see it."""
        self._is_watched = on
        if on:
            self._follower.refresh()

    def obstacles(self, chosen: Sequence[RunView]) -> dict[Deed, str | None]:
        """Why each deed cannot be done with these runs; None if it can."""
        found: dict[Deed, str | None] = dict.fromkeys(get_args(Deed), "Choose one run.")
        if len(chosen) == 1:
            [run] = chosen
            is_latest, is_live = run == self.runs[0], run["outcome"] == "running"
            is_free = self.session.overview.can_start_afresh
            busy = "Another deletion is under way." if self._is_deleting else None
            found = {
                "open": run["trouble"],
                "resume": run["why_not_resumable"]
                or (None if is_free else "Stop the fleet first."),
                "overlay": run["trouble"]
                or ("The dashboard shows this run already." if is_latest else None),
                "folder": None,
                "delete": "Stop the fleet first." if is_live else busy,
            }
        found["compare"] = None if self.pair(chosen) else "It takes two runs that can be read."
        return found

    def pair(self, chosen: Sequence[RunView]) -> tuple[int, int] | None:
        """The two to compare, the older first. One alone is compared with its nearest earlier."""
        if not chosen or any(run["trouble"] for run in chosen):
            return None
        numbers = [run["number"] for run in chosen]
        if len(numbers) == 1:
            sound = [run["number"] for run in self.runs if not run["trouble"]]
            earlier = [number for number in sound if number < numbers[0]]
            numbers += earlier[:1] or [number for number in sound if number > numbers[0]][-1:]
        return (min(numbers), max(numbers)) if len(numbers) == 2 else None

    def show_folder(self, run: RunView) -> None:
        self._folders.ask(
            partial(desktop.show, Path(run["folder"])),
            lambda _: None,
            lambda reason: self.refused.emit(f"{run['folder']} could not be opened: {reason}."),
        )

    def weigh_deletion(self, number: int) -> None:
        def weighed(cost: Deletion) -> None:
            self._tell("")
            self.deletion_weighed.emit(cost)

        self._delete(number, f"Measuring run {number}…", weighed, dry_run=True)

    def delete(self, cost: Deletion) -> None:
        """`cost` is what the user has agreed to, warnings and all."""

        def deleted(done: Deletion) -> None:
            self._tell(run_wording.deleted(done))
            self._follower.refresh()

        number = cost["number"]
        self._delete(number, f"Deleting run {number}…", deleted, force=bool(cost["warnings"]))

    def _delete(
        self, number: int, doing: str, done: Callable[[Deletion], object], **options: bool
    ) -> None:
        def refused(reason: str) -> None:
            self._tell("")
            self.refused.emit(reason)

        session = self.session
        self._tell(doing, is_deleting=True)
        ask = partial(session.connection.delete_run, session.fleet, number, **options)
        self._deletions.ask(ask, done, refused)

    def _tell(self, news: str, *, is_deleting: bool = False) -> None:
        self.news, self._is_deleting = news, is_deleting
        self.changed.emit()

    def _fetch(self) -> RunList | None:
        return self.session.connection.runs(self.session.fleet) if self._is_watched else None

    def _on_list(self, listed: RunList | None) -> None:
        if listed:
            self.listed, self.problem = listed, ""
            self.changed.emit()

    def _on_failure(self, reason: str) -> None:
        self.problem = reason
        self.changed.emit()
