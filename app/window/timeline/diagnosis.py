"""The panel that tells in full of the chosen incident or problem."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QFrame, QSizePolicy, QStackedLayout, QVBoxLayout, QWidget

from ....monitors.failures.views import FrameView
from ..failures import editors
from ..failures.failure_panel import FailurePanel
from ..failures.trouble_tabs import TroubleTabs
from ..session import Session
from ..widgets.parts import MARGIN, button, label
from .panel import way_back

_CHOOSE = "Click an incident, on the timeline or in the list, to see what broke and what to do."
_CHOOSE_A_PROBLEM = "Click a problem in the list to see what broke and what to do."
_NOTHING = "Nothing to diagnose: no process has died or hung, and the logs show no failure."


class Diagnosis(QWidget):
    wanted = Signal(bool)  # True each time that something is chosen, False once nothing is

    def __init__(self, session: Session, troubles: TroubleTabs) -> None:
        super().__init__()
        self.setAccessibleName("Diagnosis")
        self._session, self._troubles = session, troubles
        self.failure = FailurePanel(self._open_line)
        self.show_in_log = button("Show in log", troubles.reveal, "small")
        self.dismiss = button("Close", troubles.deselect, "small")
        self.dismiss.setToolTip("Close this, and let go of its moment (Esc)")
        self.failure.buttons.insertWidget(0, self.show_in_log)
        self.failure.buttons.addWidget(self.dismiss)
        self.hint = label(muted=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hint.setWordWrap(True)
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._empty = QFrame()
        self._empty.setObjectName("card")
        around = QVBoxLayout(self._empty)
        around.setContentsMargins(MARGIN, MARGIN, MARGIN, MARGIN)
        around.addWidget(self.hint)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self._empty)
        self._pages.addWidget(self.failure)
        escape = QShortcut(Qt.Key.Key_Escape, self, troubles.deselect)
        escape.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        troubles.changed.connect(self._render)
        troubles.chosen.connect(self._on_chosen)
        session.changed.connect(self._name_the_way_back)
        self._render()

    def _on_chosen(self) -> None:
        if self._troubles.selection:
            self.wanted.emit(True)

    def _name_the_way_back(self) -> None:
        self.dismiss.setText(way_back(self._session) if self._troubles.is_looking_back else "Close")

    def _render(self) -> None:
        session, was_shown = self._session, self._pages.currentWidget() is self.failure
        if selection := self._troubles.selection:
            self.failure.display(selection.account)
        self.hint.setText(
            _CHOOSE if session.incidents else _CHOOSE_A_PROBLEM if session.problems else _NOTHING
        )
        self._pages.setCurrentWidget(self.failure if selection else self._empty)
        self._name_the_way_back()
        if was_shown and not selection:
            self.wanted.emit(False)

    def _open_line(self, frame: FrameView) -> str | None:
        selection, session = self._troubles.selection, self._session
        host = session.overview.host_of(selection.process if selection else "")
        return editors.open_at(frame["file"], frame["line"], host, session.fleet.parent)
