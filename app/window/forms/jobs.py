"""Runs a dialog's blocking work on threads, and brings each outcome back while the dialog lasts."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject

from ....controller.connection import ControllerError
from ....launchers.fleet_file.saving import ChangedMeanwhile
from ....launchers.problems import FleetError
from ....launchers.templates import TemplateError
from ..workers import Courier, spawn

T = TypeVar("T")


class Refusal(Exception):
    """A job declines, for a reason that is no fault of the program's."""


_EXPECTED = (Refusal, ChangedMeanwhile, ControllerError, FleetError, OSError, TemplateError)


class Jobs:
    def __init__(self, owner: QObject) -> None:
        self._courier = Courier(owner)
        self.post = self._courier.post

    def run(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None,
        failed: Callable[[Exception], object],
    ) -> None:
        """`failed` also hears of what nobody expected, so that no dialog waits for ever."""

        def job() -> None:
            try:
                result = work()
            except Exception as error:
                self.post(failed, error)
                if not isinstance(error, _EXPECTED):
                    raise
            else:
                if done:
                    self.post(done, result)

        spawn("forms", job)

    def close(self) -> None:
        self._courier.close()
