"""The log's card: which log it shows, search, filters, failures and following."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QComboBox, QLineEdit, QMenu, QPushButton, QSizePolicy

from ...spelling import respelled
from ..failures import editors
from ..session import Session
from ..widgets.parts import Card, button
from .log import Log
from .rows import STREAM_NAMES, Filter, Row
from .seeking import seek
from .text import Level
from .view import LogView

ALL = "All processes"

_LONGEST_QUERY = 200
_ROOMY = 640  # pixels, below which the arrows fold into a menu
_LEVELS = {
    Level.DEBUG: "All levels",
    Level.INFO: "All but debug",
    Level.WARNING: "Warnings and worse",
    Level.ERROR: "Errors and failures",
    Level.FAILURE: "Failures only",
}
_UP, _DOWN = "\N{UPWARDS ARROW}", "\N{DOWNWARDS ARROW}"


class LogPane(Card):
    def __init__(self, session: Session) -> None:
        view = LogView(session.logs)
        super().__init__("Log", view)
        self._session = session
        self._shelf = session.logs
        self._listed: tuple[list[str], set[str]] | None = None
        self.view = view
        self.chooser = self._build_chooser()
        self.search = self._build_search()
        self.go_to = _menu_button("Go to", "Go to a match or a failure")
        self._arrows: dict[QPushButton, QAction] = {}
        self.previous_match = self._button(_UP, "Previous match", "Shift+F3", self._find, True)
        self.next_match = self._button(_DOWN, "Next match", "F3", self._find, False)
        self.filter = self._build_filter()
        to_failure = self._find_failure
        self.previous_failure = self._button(
            f"Failure {_UP}", "Previous failure", "Shift+F8", to_failure, True
        )
        self.next_failure = self._button(_DOWN, "Next failure", "F8", to_failure, False)
        self.follow = button("Follow", lambda: self._do(Log.follow), "small")
        self.follow.setToolTip("Go to the latest line, and stay with it (End)")
        self._lay_out()
        QShortcut(QKeySequence.StandardKey.Find, self, self._begin_search)
        escape = QShortcut(QKeySequence("Escape"), self, self._end_search)
        escape.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        view.frame_chosen.connect(self._open)
        session.changed.connect(self._render_fleet)
        self._shelf.changed.connect(self._on_log)
        self._render_fleet()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fold(self.width() < _ROOMY)

    def minimumSizeHint(self) -> QSize:
        """That of the folded heading, also while there is room for more."""
        hint = super().minimumSizeHint()
        if self.go_to.isHidden():
            gap = self.heading.spacing()
            spared = sum((it.minimumWidth() or it.sizeHint().width()) + gap for it in self._arrows)
            hint.setWidth(hint.width() - spared + self.go_to.sizeHint().width() + gap)
        return hint

    def _fold(self, is_narrow: bool) -> None:
        for arrow in self._arrows:
            arrow.setVisible(not is_narrow)
        self.go_to.setVisible(is_narrow)

    def _lay_out(self) -> None:
        self.caption.hide()
        self.heading.setSpacing(4)
        self.heading.addSpacing(4)
        self.heading.addWidget(self.chooser)
        self.heading.addStretch(1)
        self.heading.addWidget(self.search, 4)
        for group in [
            [self.previous_match, self.next_match, self.go_to],
            [self.filter],
            [self.previous_failure, self.next_failure],
        ]:
            for widget in group:
                self.heading.addWidget(widget)
            self.heading.addSpacing(4)
        self.heading.addWidget(self.follow)
        self._fold(True)

    def _build_chooser(self) -> QComboBox:
        chooser = QComboBox()
        chooser.setAccessibleName("Whose log")
        chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        chooser.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        chooser.setMinimumWidth(70)
        chooser.setMaximumWidth(190)
        chooser.activated.connect(lambda: self._session.show(chooser.currentData()))
        return chooser

    def _build_search(self) -> QLineEdit:
        search = QLineEdit(placeholderText="Search (Ctrl+F)", maxLength=_LONGEST_QUERY)
        search.setAccessibleName("Search the log")
        search.setMinimumWidth(60)
        search.setMaximumWidth(240)
        search.textChanged.connect(self._on_query)
        search.returnPressed.connect(partial(self._find, False))
        back = QShortcut(QKeySequence("Shift+Return"), search, partial(self._find, True))
        back.setContext(Qt.ShortcutContext.WidgetShortcut)
        return search

    def _build_filter(self) -> QPushButton:
        result = _menu_button("Filter", "Filter by level and stream")
        menu = result.menu()
        levels = QActionGroup(menu)
        self._levels = {level: menu.addAction(words) for level, words in _LEVELS.items()}
        menu.addSeparator()
        self._streams = {stream: menu.addAction(words) for stream, words in STREAM_NAMES.items()}
        for action in self._levels.values():
            levels.addAction(action)
        actions: list[QAction] = [*self._levels.values(), *self._streams.values()]
        for action in actions:
            action.setCheckable(True)
            action.triggered.connect(self._on_filter)
        return result

    def _button(
        self, text: str, name: str, keys: str, go: Callable[[bool], None], backwards: bool
    ) -> QPushButton:
        result = button(text, partial(go, backwards), "small")
        result.setAccessibleName(name)
        result.setToolTip(f"{name} ({keys})")
        if len(text) == 1:
            result.setFixedWidth(result.fontMetrics().horizontalAdvance(text) + 22)
        QShortcut(QKeySequence(keys), self, partial(go, backwards))
        self._arrows[result] = self.go_to.menu().addAction(f"{name}\t{keys}", result.click)
        return result

    def _render_fleet(self) -> None:
        session = self._session
        names, present = self._shelf.names, {each["name"] for each in session.overview.processes}
        if (names, present) != self._listed:
            self._listed, self.view.names = (names, present), names
            self.chooser.clear()
            self.chooser.addItem(ALL)
            for name in names:
                self.chooser.addItem(name if name in present else f"{name} (removed)", name)
        chosen = names.index(session.shown) + 1 if session.shown in names else 0
        if chosen != self.chooser.currentIndex():
            self.chooser.setCurrentIndex(chosen)
        self.chooser.setEnabled(bool(names))
        self.remark.display(respelled(session.overview.detail(session.shown)))
        self._render_log()

    def _on_log(self) -> None:
        if self._shelf.names == self.view.names:
            self._render_log()
        else:
            self._render_fleet()

    def _render_log(self) -> None:
        log = self._shelf.log
        if log.query != self.search.text():
            self.search.setText(log.query)
        for level, action in self._levels.items():
            action.setChecked(level == log.filter.level)
        for stream, action in self._streams.items():
            action.setChecked(stream in log.filter.streams)
        self.filter.setText("Filter" if log.filter == Filter() else "Filtered")
        for widget in (self.previous_match, self.next_match):
            widget.setEnabled(bool(log.query and log.source.run))
        for widget in (self.previous_failure, self.next_failure):
            widget.setEnabled(bool(log.source.run))
        for arrow, action in self._arrows.items():
            action.setEnabled(arrow.isEnabled())
        self.follow.setEnabled(not log.following)
        if (hint := _hint(log, self._session.overview.active)) != self.view.hint:
            self.view.hint = hint
            self.view.viewport().update()

    def _do(self, action: Callable[[Log], object]) -> None:
        if self._shelf.log.source.run:
            action(self._shelf.log)
        self._shelf.refresh()

    def _on_query(self, text: str) -> None:
        log = self._shelf.log
        if text != log.query:
            log.query = text
            log.stop_seeking()
            self._shelf.refresh()

    def _on_filter(self) -> None:
        log = self._shelf.log
        level = next(level for level, action in self._levels.items() if action.isChecked())
        streams = {stream for stream, action in self._streams.items() if action.isChecked()}
        log.choose(replace(log.filter, level=level, streams=frozenset(streams)))
        self._shelf.refresh()

    def _begin_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _end_search(self) -> None:
        self.search.clear()
        self._do(Log.stop_seeking)
        self.view.setFocus()

    def _find(self, backwards: bool) -> None:
        if query := self.search.text():
            self._do(lambda log: seek(log, query, backwards))
        else:
            self._begin_search()

    def _find_failure(self, backwards: bool) -> None:
        self._do(lambda log: seek(log, None, backwards))
        self.view.setFocus()

    def _open(self, row: Row) -> None:
        if frame := row.link:
            session = self._session
            host = session.overview.host_of(row.line["process"])
            refusal = editors.open_at(frame.file, frame.line, host, session.fleet.parent)
            self._shelf.log.remark = refusal or ""


def _menu_button(text: str, name: str) -> QPushButton:
    result = button(text, lambda: None, "small")
    result.setAccessibleName(name)
    result.setMenu(QMenu(result))
    return result


def _hint(log: Log, is_live: bool) -> str:
    if not log.source.run:
        return "The output of the selected process appears here."
    if log.filter == Filter():
        nothing = "No output yet." if is_live else "There was no output."
        return nothing if log.is_whole else ""
    if log.is_whole:
        return "No line passes the filter."
    return "Looking for lines that pass the filter\N{HORIZONTAL ELLIPSIS}"
