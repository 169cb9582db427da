"""Runs `rlfleet doctor`, and shows its report ready to be copied."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from ....launchers.agent.doctor.results import anonymous
from ....launchers.agent.doctor.spawning import last_words
from ....launchers.agent.programs.own_installation import own_python
from ...doctor import wording
from ..overview import Sign
from ..widgets import theme
from ..widgets.parts import Busy, Light, button, paragraph
from ..workers import Courier, spawn

if TYPE_CHECKING:
    from ...doctor.report import Report

_COMMAND = ("-X", "utf8", "-P", "-m", "rlfleet.app.cli", "doctor", "--json")
_PURPOSE = (
    "The doctor tries process trees, Ctrl+C, ports, the firewall and long paths, on this PC and on"
    " each host. It takes less than a minute, changes nothing, and leaves running fleets alone."
    " Its report is fit for a bug report."
)


class DoctorDialog(QDialog):
    def __init__(self, home: Path, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Doctor")
        self.resize(760, 460)
        self._home = home
        self._courier = Courier(self)
        self.title = Light(theme.font(bold=True))
        self.busy = Busy()
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setAccessibleName("The doctor's report")
        self.text.setFont(theme.log_font())
        self.begin = button("Run the checks", self._begin)
        self.copy = button("Copy the report", self._copy)

        buttons = QHBoxLayout()
        for each in (self.begin, self.copy):
            buttons.addWidget(each)
        buttons.addStretch(1)
        buttons.addWidget(button("Close", self.reject))
        column = QVBoxLayout(self)
        for widget in (paragraph(_PURPOSE), self.title, self.busy, self.text):
            column.addWidget(widget)
        column.addLayout(buttons)
        self.finished.connect(self._courier.close)
        self._show(Sign("idle", "Not run yet"), "")

    def _begin(self) -> None:
        courier, home, show = self._courier, self._home, self._show
        self._show(Sign("busy", "Trying this PC and its hosts…"), "")
        spawn("doctor", lambda: courier.post(show, *_consult(home)))

    def _show(self, sign: Sign, text: str) -> None:
        is_busy = sign.tone == "busy"
        self.title.display(sign)
        self.busy.setVisible(is_busy)
        self.text.setPlainText(text)
        self.begin.setEnabled(not is_busy)
        self.copy.setEnabled(bool(text))

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.text.toPlainText())


def _consult(home: Path) -> tuple[Sign, str]:
    """As a process, it clears up after itself even if the window is closed meanwhile."""
    try:
        ended = subprocess.run(
            [own_python(), *_COMMAND],
            env={**os.environ, "RLFLEET_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            creationflags=subprocess.CREATE_NO_WINDOW if sys.platform == "win32" else 0,
        )
    except OSError as error:
        return Sign("bad", "The doctor could not be started"), anonymous(str(error))
    try:
        report = json.loads(ended.stdout)
        return _sign_of(report), "\n".join(wording.lines(report))
    except (ValueError, KeyError):
        return Sign("bad", "The doctor gave no report"), anonymous(last_words(ended.stderr))


def _sign_of(report: "Report") -> Sign:
    counts = wording.tally(report)
    doubts = "warning" if counts["warning"] else "idle" if counts["untried"] else "good"
    return Sign("bad" if counts["failed"] else doubts, wording.summary(report))
