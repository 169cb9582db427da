"""The icon in the notification area: the fleet's state, a short menu, and notifications."""

import time
from collections.abc import Callable

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon, QWidget

from ..overview import Sign, Tone
from ..session import Session
from ..widgets import dialogs, theme
from ..widgets.marks import mark
from .news import News, Newsdesk, in_brief

_NO_FLEET = Sign("idle", "No fleet is open")
_LONGEST_NAME = 60  # Windows cuts a tooltip at 127
_KINDS = {
    "bad": QSystemTrayIcon.MessageIcon.Critical,
    "warning": QSystemTrayIcon.MessageIcon.Warning,
}


class Tray(QSystemTrayIcon):
    window_wanted = Signal()
    incident_wanted = Signal(object)

    def __init__(
        self, window: QWidget, actions: list[QAction], may_notify: Callable[[], bool]
    ) -> None:
        super().__init__(window)
        self.sign: Sign | None = None
        self.told: News | None = None
        self._window, self._may_notify = window, may_notify
        self._session: Session | None = None
        self._desk = Newsdesk()
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._notify)
        menu = QMenu(window)
        self._heading = menu.addAction("")
        self._heading.setEnabled(False)
        show = menu.addAction("Show &RL Fleet")
        show.triggered.connect(self.window_wanted)
        menu.setDefaultAction(show)
        menu.addSeparator()
        menu.addActions(actions)
        self.setContextMenu(menu)
        self.activated.connect(self._on_click)
        self.messageClicked.connect(self._on_message_click)
        self._render()

    def follow(self, session: Session | None) -> None:
        """The session before it must have been closed."""
        self._session, self.told = session, None
        self._desk = Newsdesk()
        self._timer.stop()
        if session:
            session.changed.connect(self._on_status)
            session.incidents_changed.connect(self._on_incidents)
        self._render()

    def _on_status(self) -> None:
        if self._session and (status := self._session.overview.status):
            self._desk.observe(status, time.monotonic())
        self._render()
        self._notify()

    def _on_incidents(self) -> None:
        if self._session and self._session.knows_incidents:
            self._desk.observe_incidents(self._session.incidents, time.monotonic())
        self._notify()

    def _notify(self) -> None:
        if not self._may_notify():
            self._desk.drop()
        if self._session and (news := self._desk.take(time.monotonic())):
            self.told = news
            kind = _KINDS.get(news.tone, QSystemTrayIcon.MessageIcon.Information)
            self.showMessage(f"{self._session.name}: {news.title}", _inert(news.text), kind)
            if news.urgency:  # the taskbar's button stays lit, and some desktops have no tray
                QApplication.alert(self._window)
        if (due := self._desk.due) is not None:
            self._timer.start(max(1, round(1000 * (due - time.monotonic()))))

    def _render(self) -> None:
        session = self._session
        sign = in_brief(session.overview) if session else _NO_FLEET
        if not self.sign or sign.tone != self.sign.tone:
            self.setIcon(icon_of(sign.tone))
        self.sign = sign
        words = f"{session.name[:_LONGEST_NAME]}: {sign.text}" if session else sign.text
        if (tip := _inert(f"{dialogs.TITLE}\n{words}")) != self.toolTip():
            self.setToolTip(tip)
            self._heading.setText(words.replace("&", "&&"))

    def _on_click(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason != QSystemTrayIcon.ActivationReason.Context:
            self.window_wanted.emit()

    def _on_message_click(self) -> None:
        self.window_wanted.emit()
        if self.told and self.told.incident:
            self.incident_wanted.emit(self.told.incident)


def icon_of(tone: Tone) -> QIcon:
    """The logo, with the state's mark on its corner."""
    if tone == "idle":
        return theme.icon()
    icon = QIcon()
    for size in (16, 20, 24, 32, 48, 64):
        pixmap = QPixmap.fromImage(theme.logo(size))
        side = round(size * 0.65)
        corner = QRect(size - side, size - side, side, side)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.current().card))
            painter.drawRoundedRect(corner, side / 3, side / 3)
            mark(tone).paint(painter, corner)
        icon.addPixmap(pixmap)
    return icon


def _inert(text: str) -> str:
    """Some desktops read a notification as markup and others do not, so no escape suits all."""
    return text.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}").replace(
        ">", "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"
    )
