"""Paints the rows of a log that are on the screen, and passes on what the user does to them."""

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QFontMetrics,
    QGuiApplication,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QMenu, QToolTip

from ..widgets import theme
from ..widgets.parts import MARGIN, tooltip
from . import selection
from .log import Log, Spot
from .painting import Marks, RowPainter
from .rows import Key, Row
from .selection import END_OF_ROW
from .shelf import Shelf
from .sight import Sight

Press = Qt.Key

_AUTOSCROLL_MS = 50
_LONGEST_SPOKEN = 500


class LogView(QAbstractScrollArea):
    frame_chosen = Signal(object)  # the row that names it

    def __init__(self, shelf: Shelf) -> None:
        super().__init__()
        self.setObjectName("bare")
        self.setFont(theme.log_font())
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        # Were it to come and go with the long lines, the rows would hop.
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setMouseTracking(True)
        self.names: list[str] = []  # of the fleet's processes
        self.hint = ""  # why there are no rows
        self._shelf = shelf
        self._is_syncing = False
        self._widest = 0
        self._seen: Key | None = None  # the current row, once it has been brought into sight
        self._pressed: Spot | None = None
        self._pressed_at = self._pointer = QPoint()
        self._is_dragging = False
        self._autoscroll = QTimer(self, interval=_AUTOSCROLL_MS)
        self._autoscroll.timeout.connect(self._drag)
        bar = self.verticalScrollBar()
        bar.valueChanged.connect(self._on_scroll)
        bar.sliderPressed.connect(lambda: self._hold(True))
        bar.sliderReleased.connect(lambda: self._hold(False))
        self.horizontalScrollBar().valueChanged.connect(self._on_scroll_sideways)
        self.horizontalScrollBar().setSingleStep(20)
        shelf.changed.connect(self._sync)

    @property
    def log(self) -> Log:
        return self._shelf.log

    @property
    def sight(self) -> Sight:
        names = self.names if self.log.source.process is None else []
        rows = RowPainter(self.font(), theme.current(), names, self.log.query)
        return Sight(self.log, rows, self.viewport().size())

    def copy(self) -> None:
        if text := selection.copied(self.log):
            QGuiApplication.clipboard().setText(text)

    def select_all(self) -> None:
        if rows := self.log.rows:
            selection.select(self.log, Spot(rows[0], 0), Spot(rows[-1], END_OF_ROW))
            self._shelf.refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        log, sight = self.log, self.sight
        rows = sight.painter
        selected, above, widest = selection.extent(log), None, 0.0
        with QPainter(self.viewport()) as painter:
            for row, box in sight.rows():
                is_current = log.current is not None and log.current.key == row.key
                columns = selection.columns(selected, log.number(row))
                marks = Marks(is_current, row.key in log.opened, columns)
                rows.paint_gutter(painter, box, row, above)
                widest = max(widest, rows.paint(painter, box, row, marks, log.left))
                above = row
            self._paint_words(painter)
        if round(widest) != self._widest:
            self._widest = round(widest)
            self._fit_sideways(rows)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._shelf.refresh()

    def wheelEvent(self, event: QWheelEvent) -> None:
        super().wheelEvent(event)
        log = self.log
        if event.angleDelta().y() < 0 and log.top == log.last_top:  # where the bar cannot move
            self._on_scroll(log.top)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        log, key = self.log, event.key()
        steps = {Press.Key_Up: -1, Press.Key_Down: 1}
        steps |= {Press.Key_PageUp: -log.height, Press.Key_PageDown: log.height}
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.select_all()
        elif key == Press.Key_End:
            log.follow()
        elif key == Press.Key_Home:
            log.go_to_start()
        elif key in steps:
            extends = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            selection.step(log, steps[Press(key)], extends)
        elif key in (Press.Key_Return, Press.Key_Enter, Press.Key_Space) and log.current:
            self._activate(log.current)
        else:
            super().keyPressEvent(event)
            return
        self._shelf.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        log, point = self.log, event.position().toPoint()
        if event.button() != Qt.MouseButton.LeftButton or not (spot := self.sight.spot_at(point)):
            return
        self._pressed_at = self._pointer = point
        self._is_dragging = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if self._is_dragging and log.current:
            self._pressed = log.selection[0] if log.selection else Spot(log.current, 0)
            selection.select(log, self._pressed, spot)
        else:
            self._pressed, log.selection = spot, None
        log.current, self._seen = spot.row, spot.row.key
        self._hold(True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = point = event.position().toPoint()
        if self._pressed:
            moved = (point - self._pressed_at).manhattanLength()
            self._is_dragging |= moved >= QApplication.startDragDistance()
            if self._is_dragging:
                self._autoscroll.start()
                self._drag()
        else:
            shapes = Qt.CursorShape
            is_live = self.sight.clickable_at(point) is not None
            self.viewport().setCursor(shapes.PointingHandCursor if is_live else shapes.IBeamCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        pressed, self._pressed = self._pressed, None
        self._autoscroll.stop()
        row = self.sight.clickable_at(event.position().toPoint())
        if pressed and not self._is_dragging and row and row.key == pressed.row.key:
            self._activate(row)
        self._hold(False)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        sight, point = self.sight, event.position().toPoint()
        if not sight.clickable_at(point) and (spot := sight.spot_at(point)):
            selection.select_word(self.log, spot)
            self._shelf.refresh()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        log = self.log
        is_click = event.reason() == QContextMenuEvent.Reason.Mouse
        if is_click and (spot := self.sight.spot_at(event.pos())):
            log.current = spot.row
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        text = selection.copied(log)  # now, since the rows may move on under the menu
        menu.addAction("&Copy", lambda: QGuiApplication.clipboard().setText(text))
        if log.current and (fold := log.current.fold):
            menu.addAction("Copy &failure", lambda: QGuiApplication.clipboard().setText(fold.text))
        menu.addAction("Select &all", self.select_all)
        menu.popup(event.globalPos())
        self.viewport().update()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), tooltip(self.sight.tip_at(event.pos())), self)
            return True
        return super().viewportEvent(event)

    def _sync(self) -> None:
        log, rows, bar = self.log, self.sight.painter, self.verticalScrollBar()
        if (height := max(1, self.viewport().height() // rows.height)) != log.height:
            log.resize(height)
        self._is_syncing = True
        bar.setRange(0, log.last_top)
        bar.setPageStep(log.height)
        bar.setValue(log.top)
        self._is_syncing = False
        if log.current and log.current.key != self._seen:
            self._seen = log.current.key
            self._show_match(rows, log.current)
            self.setAccessibleDescription(log.current.text[:_LONGEST_SPOKEN])
        self._fit_sideways(rows)
        self.viewport().update()

    def _show_match(self, rows: RowPainter, row: Row) -> None:
        column = None if row.is_headline else rows.first_match(row)
        if column is not None:
            x, room = rows.x_of(row, column), self.viewport().width() - rows.gutter
            if not 0 <= x - self.log.left <= 0.9 * room:
                self.log.left = round(x - 0.7 * room) if x > 0.9 * room else 0

    def _fit_sideways(self, rows: RowPainter) -> None:
        bar, room = self.horizontalScrollBar(), self.viewport().width() - rows.gutter
        self._is_syncing = True
        bar.setRange(0, max(self._widest - room, self.log.left))
        bar.setPageStep(room)
        bar.setValue(self.log.left)
        bar.setEnabled(bar.maximum() > 0)
        self._is_syncing = False

    def _paint_words(self, painter: QPainter) -> None:
        colours, area = theme.current(), self.viewport().rect().adjusted(MARGIN, 0, -MARGIN, -2)
        align, wrap = Qt.AlignmentFlag, Qt.TextFlag.TextWordWrap
        painter.setFont(theme.font())
        if not self.log.rows:
            painter.setPen(QColor(colours.muted))
            painter.drawText(area, align.AlignCenter | wrap, self.hint)
        if remark := self.log.remark:
            flags = align.AlignBottom | align.AlignRight | wrap
            box = QFontMetrics(theme.font()).boundingRect(
                area.adjusted(8, 0, -8, -5), flags, remark
            )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.muted))
            painter.setBrush(QColor(colours.window))
            painter.drawRoundedRect(QRectF(box).adjusted(-8.5, -4.5, 8.5, 4.5), 5, 5)
            painter.setPen(QColor(colours.text))
            painter.drawText(box, flags, remark)

    def _on_scroll(self, top: int) -> None:
        if not self._is_syncing:
            self.log.scroll_to(top)
            self._shelf.refresh()

    def _on_scroll_sideways(self, left: int) -> None:
        if not self._is_syncing:
            self.log.left = left
            self.viewport().update()

    def _hold(self, on: bool) -> None:
        self.log.held = on
        self._shelf.refresh()

    def _activate(self, row: Row) -> None:
        if row.link:
            self.frame_chosen.emit(row)
        else:
            self.log.toggle(row)

    def _drag(self) -> None:
        log, y = self.log, self._pointer.y()
        if not self._pressed:
            return
        log.held = False
        log.pause()
        beyond = min(y, 0) + max(y - self.viewport().height(), 0)
        if beyond:
            log.bring_to_top(log.top + beyond // 8 + (beyond > 0))
        if spot := self.sight.spot_at(self._pointer):
            selection.select(log, self._pressed, spot)
        self._shelf.refresh()
