"""A window with a data folder of its own, and hosts that are real agents on loopback."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from rlfleet.app.window.main_window import MainWindow
from rlfleet.app.window.preferences import Preferences
from rlfleet.app.window.workers import THREAD_PREFIX
from rlfleet.controller.connection import Connection

from .camera import wait

W = TypeVar("W", bound=QWidget)


@dataclass(frozen=True)
class Stage:
    window: MainWindow
    connection: Connection
    folder: Path  # for whatever a scene writes
    _agents: ExitStack

    def run_agent(self, kit: Path, **variables: str) -> None:
        command, environment = [sys.executable, kit / "agent.pyz"], {**os.environ, **variables}
        agent = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
        self._agents.callback(agent.wait)
        self._agents.callback(agent.terminate)

    def shown(self, kind: type[W]) -> W:
        def find() -> W | None:
            return next((each for each in self.window.findChildren(kind) if each.isVisible()), None)

        return wait(find, f"a {kind.__name__}")

    def refuse_if_told(self) -> None:
        """Ends the scene if the fleet did not start, rather than wait for it."""
        message = self.window.session.overview.message
        if message and message.tone == "bad":
            raise SystemExit(f"{message.title}: {message.text}")


@contextmanager
def stage(size: QSize) -> Iterator[Stage]:
    with (
        tempfile.TemporaryDirectory(prefix="rl-", ignore_cleanup_errors=True) as folder,
        ExitStack() as agents,
    ):
        os.environ["RLFLEET_HOME"] = os.path.join(folder, "home")
        connection = Connection()
        window = MainWindow(connection, None, Preferences(appearance="light"))
        try:
            window.setGeometry(0, 0, size.width(), size.height())
            window.show()
            yield Stage(window, connection, Path(folder).resolve(), agents)
        finally:
            window.leave()
            # A request would bring a controller back.
            wait(_is_quiet, "the window's threads to end")
            connection.quit()


def _is_quiet() -> bool:
    return not any(each.name.startswith(THREAD_PREFIX) for each in threading.enumerate())
