"""The panels' places: each can be moved, floated or hidden, and all can be put back."""

from itertools import pairwise
from typing import Literal

from PySide6.QtCore import QChildEvent, Qt
from PySide6.QtWidgets import (
    QDockWidget,
    QHBoxLayout,
    QMainWindow,
    QSizePolicy,
    QTabBar,
    QTabWidget,
    QWidget,
)

from .grip import Grip
from .memory import as_state, as_text

Panel = Literal["Processes", "Plots", "Timeline", "Log", "Incidents", "Diagnosis"]

SIDE = 4  # beside each panel, so that columns stand as far apart as rows, which have a grip between

_LAYOUT_VERSION = 1  # Qt ignores a stored layout of another, so raise window.json's with it
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_LOW_WINDOW = 600  # below which three panels above each other show nothing

# Columns by their share of the width; in each, the panels that share a place, and its height.
Layout = list[tuple[int, dict[tuple[Panel, ...], int]]]

# The diagnosis shares the processes' place, so it hides nothing that moves to its time.
_ROOMY: Layout = [
    (48, {("Processes", "Diagnosis"): 44, ("Timeline",): 32, ("Incidents",): 24}),
    (52, {("Plots",): 60, ("Log",): 40}),
]
_COMPACT: Layout = [
    (45, {("Processes", "Incidents", "Diagnosis"): 66, ("Timeline",): 34}),
    (55, {("Plots",): 60, ("Log",): 40}),
]


class Docks(QMainWindow):
    def __init__(self, panels: dict[Panel, QWidget]) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        option = QMainWindow.DockOption
        self.setDockOptions(option.AllowNestedDocks | option.AllowTabbedDocks)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setDocumentMode(True)
        self.of = {name: _Dock(name, panel, self) for name, panel in panels.items()}
        self._arrange(_COMPACT)  # `restore` follows, once the room is known

    def reset(self) -> None:
        layout = _COMPACT if self.window().height() < _LOW_WINDOW else _ROOMY
        self._arrange(layout)
        self._size(layout)

    def state(self) -> str:
        return as_text(self.saveState(_LAYOUT_VERSION))

    def restore(self, state: str) -> None:
        """One that cannot be read gives the default."""
        if not (state and self.restoreState(as_state(state), _LAYOUT_VERSION)):
            self.reset()

    def bring_up(self, panel: Panel) -> None:
        self.of[panel].show()
        self.of[panel].raise_()

    def toggle(self, panel: Panel) -> None:
        if self.of[panel].isHidden():
            self.bring_up(panel)
        else:
            self.of[panel].hide()

    def go_to(self, panel: Panel) -> None:
        """Bring it up, and give the keyboard to its largest control."""
        self.bring_up(panel)
        dock = self.of[panel]
        controls = [
            each
            for each in dock.findChildren(QWidget)
            if each.isVisible()
            and each.isEnabled()
            and each.focusPolicy() & Qt.FocusPolicy.TabFocus
        ]
        dock.activateWindow()
        max(controls, key=lambda each: each.width() * each.height(), default=dock).setFocus()

    def hide_floating(self) -> None:
        for dock in self.of.values():
            if dock.isFloating():
                dock.hide()

    def childEvent(self, event: QChildEvent) -> None:
        """Qt makes tabs by itself, wherever panels come to share a place."""
        if event.polished() and isinstance(tabs := event.child(), QTabBar):
            tabs.setAccessibleName("Panels in this place")
            tabs.setDrawBase(False)
            tabs.setExpanding(False)

    def _arrange(self, layout: Layout) -> None:
        for dock in self.of.values():
            dock.setFloating(False)
            self.removeDockWidget(dock)
        columns = [[self.of[first] for first, *_ in places] for _, places in layout]
        for top, *_ in columns:
            self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, top, _ACROSS)
        for column in columns:
            for upper, lower in pairwise(column):
                self.splitDockWidget(upper, lower, _DOWN)
        for place in (place for _, places in layout for place in places):
            for one, other in pairwise(place):
                self.tabifyDockWidget(self.of[one], self.of[other])
        for name, dock in self.of.items():
            dock.setVisible(name != "Diagnosis")
        self.of["Processes"].raise_()

    def _size(self, layout: Layout) -> None:
        columns = [[self.of[first] for first, *_ in places] for _, places in layout]
        widths = [self.width() * share // 100 for share, _ in layout]
        self.resizeDocks([top for top, *_ in columns], widths, _ACROSS)
        for column, (_, places) in zip(columns, layout, strict=True):
            heights = [self.height() * share // 100 for share in places.values()]
            self.resizeDocks(column, heights, _DOWN)


class _Dock(QDockWidget):
    def __init__(self, name: str, panel: QWidget, parent: QWidget) -> None:
        super().__init__(name, parent)
        self.setObjectName(name)
        self.setAllowedAreas(Qt.DockWidgetArea.LeftDockWidgetArea)
        holder = QWidget()
        around = QHBoxLayout(holder)
        around.setContentsMargins(SIDE, 0, SIDE, 0)
        around.addWidget(panel)
        # Or Qt gives all the room that a larger window brings to whichever panel asks for it.
        holder.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setSizePolicy(holder.sizePolicy())
        self.setWidget(holder)
        self.setTitleBarWidget(Grip(self))
