"""Asks where to save a fleet's report, and writes it away from the window's thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ....controller.connection import Connection, ControllerError
from ...report.naming import file_name
from ..overview import Notice
from ..session import Session
from ..widgets import dialogs
from ..workers import Courier, Errands

_REMINDER = "Secrets are masked, but look it over before you pass it on."


class ReportSaver:
    def __init__(self, connection: Connection, errands: Errands, courier: Courier) -> None:
        self._connection = connection
        self._errands = errands
        self._courier = courier

    def ask(self, parent: QWidget, session: Session, tell: Callable[[Notice], object]) -> None:
        """`tell` outlasts the session, since another fleet may be opened meanwhile."""
        if not session.run_folder:
            return
        fleet = session.fleet

        def chosen(target: Path) -> None:
            self._errands.add(partial(self._save, fleet, target, tell))

        usual = fleet.with_name(file_name(session.name, session.run_folder))
        dialogs.ask_where_to_save(parent, "Save report", usual, "Web pages", chosen)

    def _save(self, fleet: Path, target: Path, tell: Callable[[Notice], object]) -> None:
        from ...report.gathering import ReportError
        from ...report.saving import save

        try:
            path = save(self._connection, fleet, target, replace=True)
        except (ReportError, ControllerError) as error:
            notice = Notice("bad", "The report was not saved", str(error))
        else:
            notice = Notice("good", "The report is saved", f"{path}\n{_REMINDER}")
        self._courier.post(tell, notice)
