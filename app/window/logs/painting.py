"""Draws one row of a log, and tells which of its characters is at a point."""

import re
from typing import Any, NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QPainter,
    QPen,
    QPolygonF,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)

from ....monitors.failures.places import is_library
from ..widgets.parts import MARGIN
from ..widgets.theme import DARK, Theme
from .colours import readable
from .rows import Row
from .text import Level, Look, clock, level_of, spans

LONGEST_ROW = 2000  # characters; Qt lays a row out in one go

_MARK = 20  # the part of the gutter that is beside the text
_BAR = 3
_GAP = 10
_LONGEST_NAME = 18
_MOST_MATCHES = 100
_ONE_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_BEGINS_AN_ATTEMPT = re.compile(r"Attempt \d+ (?:started|could not start)")


class Marks(NamedTuple):
    """What the user has done to a row."""

    is_current: bool = False
    is_opened: bool = False
    selected: tuple[int, int] | None = None  # columns


class RowPainter:
    def __init__(self, font: QFont, colours: Theme, names: list[str], query: str) -> None:
        """`names` are the processes of a merged log."""
        self._font, self._colours, self._names = font, colours, names
        self._bold = QFont(font)
        self._bold.setBold(True)
        self._metrics = QFontMetricsF(font)
        self._query = re.compile(re.escape(query), re.IGNORECASE) if query else None
        letter = self._metrics.horizontalAdvance("0")
        longest = min(max(map(len, names), default=0), _LONGEST_NAME)
        self._name_left = MARGIN + 9 * letter
        self._name_width = longest * letter + 1
        self._mark_left = round(self._name_left + (self._name_width + letter if names else 0))
        self._option = QTextOption()
        self._option.setWrapMode(QTextOption.WrapMode.NoWrap)
        self._option.setTabStopDistance(8 * letter)
        self._option.setTextDirection(Qt.LayoutDirection.LeftToRight)
        self.height = round(self._metrics.height()) + 2
        self.gutter = self._mark_left + _MARK

    def paint(self, painter: QPainter, box: QRectF, row: Row, marks: Marks, left: int) -> float:
        """Returns the width that the row needs. `left` is how far the text is scrolled."""
        colours = self._colours
        side = box.adjusted(self._mark_left, 0, 0, 0)
        is_note = row.line["stream"] == "fleet"
        if row.fold or is_note:
            painter.fillRect(side, QColor(colours.selection if is_note else colours.bad_ground))
        if row.fold or is_note or row.line["stream"] == "err":
            bar = colours.accent if is_note else colours.bad if row.fold else colours.border
            painter.fillRect(QRectF(side.left(), box.top(), _BAR, box.height()), QColor(bar))
        if is_note and _BEGINS_AN_ATTEMPT.match(row.line["text"]):
            painter.fillRect(QRectF(0, box.top(), box.width(), 1), QColor(colours.accent))
        body, width = box.adjusted(self.gutter, 0, 0, 0), 0.0
        if row.is_headline:
            self._paint_arrow(painter, side, marks.is_opened)
            self._paint_headline(painter, body, row, marks)
        else:
            width = self._paint_line(painter, body, row, marks, left)
        if marks.is_current:
            painter.setPen(QColor(colours.accent))
            painter.drawRect(side.adjusted(0, 0, -1, -1))
        return width

    def paint_gutter(self, painter: QPainter, box: QRectF, row: Row, above: Row | None) -> None:
        """A time or a name is left out where it would repeat the one above."""
        painter.setFont(self._font)
        time, process = clock(row.line["time"]), row.line["process"]
        if not above or time != clock(above.line["time"]):
            painter.setPen(QColor(self._colours.muted))
            painter.drawText(box.adjusted(MARGIN, 0, 0, 0), _ONE_LINE, time)
        if self._names and (not above or not row.fold or row.is_headline):
            rank = self._names.index(process) if process in self._names else 0
            painter.setPen(readable((4, 2, 5, 6, 3)[rank % 5], self._colours))
            name = self._metrics.elidedText(process, Qt.TextElideMode.ElideMiddle, self._name_width)
            painter.drawText(box.adjusted(self._name_left, 0, 0, 0), _ONE_LINE, name)

    def column_at(self, row: Row, x: float) -> int:
        """`x` counts from where the row's text would begin."""
        text, layout = self._laid_out(row, Marks())
        units = layout.lineAt(0).xToCursor(x - self._label_width(row))
        column = len(text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore"))
        return column if column < LONGEST_ROW else len(row.text)

    def x_of(self, row: Row, column: int) -> float:
        text, layout = self._laid_out(row, Marks())
        x, _ = layout.lineAt(0).cursorToX(_units(text, column))  # pyright: ignore
        return x + self._label_width(row)

    def first_match(self, row: Row) -> int | None:
        found = self._query and self._query.search(row.text)
        return min(found.start(), LONGEST_ROW) if found else None

    def _label_width(self, row: Row) -> float:
        return self._metrics.horizontalAdvance(_label(row))

    def _paint_line(
        self, painter: QPainter, body: QRectF, row: Row, marks: Marks, left: int
    ) -> float:
        _, layout = self._laid_out(row, marks)
        painter.save()
        painter.setClipRect(body)
        if label := _label(row):
            painter.setFont(self._font)
            painter.setPen(QColor(self._colours.second))
            painter.drawText(body.adjusted(-left, 0, 0, 0), _ONE_LINE, label)
        painter.setPen(QColor(self._colours.text))
        indent = self._label_width(row)
        layout.draw(painter, QPointF(body.left() - left + indent, body.top() + 1))
        painter.restore()
        return indent + layout.lineAt(0).naturalTextWidth() + _GAP

    def _paint_arrow(self, painter: QPainter, side: QRectF, is_opened: bool) -> None:
        middle = QPointF(side.left() + _BAR + 8, side.center().y())
        corners = [(-4, -2), (0, 2), (4, -2)] if is_opened else [(-2, -4), (2, 0), (-2, 4)]
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(self._colours.bad), 1.6))
        painter.drawPolyline(QPolygonF([middle + QPointF(*corner) for corner in corners]))
        painter.restore()

    def _paint_headline(self, painter: QPainter, body: QRectF, row: Row, marks: Marks) -> None:
        """The cause gives way, so that the user's line and the count are always in sight."""
        assert row.fold
        colours, bold = self._colours, QFontMetricsF(self._bold)
        is_selected = bool(marks.selected and marks.selected[1])
        if is_selected:
            painter.fillRect(body, QColor(colours.accent))
        elif self._query and not marks.is_opened and self._query.search(row.fold.text):
            painter.fillRect(body, _match_ground(colours))
        place = self._metrics.elidedText(
            row.fold.place, Qt.TextElideMode.ElideLeft, body.width() / 3
        )
        taken = sum(bold.horizontalAdvance(each) + _GAP for each in (place, row.repeats) if each)
        room = body.width() - taken - _GAP
        cause = bold.elidedText(row.fold.cause, Qt.TextElideMode.ElideRight, room)
        x = 0.0
        for text, font, colour in [
            (cause, self._bold, colours.muted if _is_ignored(row) else colours.bad),
            (place, self._font, colours.text),
            (row.repeats, self._bold, colours.text),
        ]:
            if text:
                painter.setFont(font)
                painter.setPen(QColor(colours.on_accent if is_selected else colour))
                painter.drawText(body.adjusted(x, 0, 0, 0), _ONE_LINE, text)
                x += QFontMetricsF(font).horizontalAdvance(text) + _GAP

    def _laid_out(self, row: Row, marks: Marks) -> tuple[str, QTextLayout]:
        colours, text = self._colours, row.text
        if (beyond := len(text) - LONGEST_ROW) > 0:
            text = f"{text[:LONGEST_ROW]} [{beyond:,} more, which Copy includes]"
        parts = [(0, len(text), self._format_of(row))]
        if not row.fold:  # in a failure, what is the user's matters more than its own colours
            own = spans(row.line["text"], LONGEST_ROW)
            parts += [(start, end, self._coloured(look)) for start, end, look in own]
        if (frame := row.link) and (start := text.find(frame.file)) >= 0:
            link = QTextCharFormat() if is_library(frame) else _format(colours.accent)
            link.setFontUnderline(True)
            parts.append((start, start + len(frame.file), link))
        if self._query:
            match = _format(colours.text, ground=_match_ground(colours))
            found = list(self._query.finditer(text))[:_MOST_MATCHES]
            parts += [(*each.span(), match) for each in found]
        if marks.selected:
            selected = _format(colours.on_accent, ground=QColor(colours.accent))
            parts.append((*marks.selected, selected))
        layout = QTextLayout(text, self._font)
        layout.setTextOption(self._option)
        layout.setFormats([_range(text, *part) for part in parts])
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        return text, layout

    def _format_of(self, row: Row) -> QTextCharFormat:
        colours, part = self._colours, row.part
        if row.line["stream"] == "fleet":
            note = _format(colours.text)
            note.setFontItalic(True)
            return note
        if part and part.frame:
            is_own = not is_library(part.frame)
            return _format(colours.text if is_own else colours.muted, bold=is_own)
        if row.fold:
            if part and part.raised:
                return _format(colours.bad, bold=part.raised is row.fold.failure.root)
            return _format(colours.muted)
        by_level = {
            Level.DEBUG: colours.muted,
            Level.WARNING: colours.warning,
            Level.ERROR: colours.bad,
        }
        return _format(by_level.get(level_of(row.line["text"]), colours.text))

    def _coloured(self, look: Look) -> QTextCharFormat:
        result = QTextCharFormat()
        if look.colour is not None:
            result.setForeground(readable(look.colour, self._colours))
        elif look.faint:
            result.setForeground(QColor(self._colours.muted))
        if look.bold:
            result.setFontWeight(QFont.Weight.Bold)
        return result


def _match_ground(colours: Theme) -> QColor:
    return QColor("#5c4a12" if colours is DARK else "#ffe58a")


def _is_ignored(row: Row) -> bool:
    return row.fold is not None and row.fold.failure.origin == "ignored"


def _label(row: Row) -> str:
    name = row.line.get("file")
    return f"{name[:40]}  " if name and not row.fold else ""


def _format(colour: str, *, bold: bool = False, ground: QColor | None = None) -> QTextCharFormat:
    result = QTextCharFormat()
    result.setForeground(QColor(colour))
    if bold:
        result.setFontWeight(QFont.Weight.Bold)
    if ground:
        result.setBackground(ground)
    return result


def _range(text: str, start: int, end: int, look: QTextCharFormat) -> QTextLayout.FormatRange:
    result: Any = QTextLayout.FormatRange()  # whose stubs lack the fields
    result.start = _units(text, start)
    result.length = _units(text, end) - result.start
    result.format = look
    return result


def _units(text: str, column: int) -> int:
    """Qt counts in UTF-16."""
    return min(column, len(text)) if text.isascii() else len(text[:column].encode("utf-16-le")) // 2
