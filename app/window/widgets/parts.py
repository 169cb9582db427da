"""The small widgets that the window's panels are made of. None of them reads text as markup."""

import html
from collections.abc import Callable

from PySide6.QtCore import (
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QPointF,
    QRectF,
    QSize,
    QSizeF,
    Qt,
)
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QStackedLayout,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from ..overview import Sign
from . import theme
from .marks import mark

MARGIN = 12
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter

Index = QModelIndex | QPersistentModelIndex


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so it is given markup that spells out the text."""
    return text and f'<p style="white-space: pre-wrap">{html.escape(text)}</p>'


def label(text: str = "", *, muted: bool = False, font: QFont | None = None) -> QLabel:
    result = QLabel(text, textFormat=Qt.TextFormat.PlainText)
    result.setObjectName("muted" if muted else "")
    if font:
        result.setFont(font)
    return result


def paragraph(text: str = "", *, muted: bool = False) -> QLabel:
    result = label(text, muted=muted)
    result.setWordWrap(True)
    result.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return result


def button(text: str, action: Callable[[], object], look: str = "") -> QPushButton:
    result = QPushButton(text)
    result.setObjectName(look)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    result.clicked.connect(lambda: action())
    return result


class Passage(QTextEdit):
    """Text to read in full and to copy. It is as high as its lines, and past a few it scrolls."""

    _MOST_LINES = 6

    def __init__(self) -> None:
        super().__init__(readOnly=True)
        self._text = ""
        self.setObjectName("bare")
        self.setAccessibleName("Details")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.hide()

    def display(self, text: str) -> None:
        """It is hidden while empty. The same text again leaves the user's selection alone."""
        if text != self._text:
            self._text = text
            self.setPlainText(text)
            self.setVisible(bool(text))

    def _fit(self, size: QSizeF) -> None:
        most = self._MOST_LINES * self.fontMetrics().lineSpacing()
        frame = self.contentsMargins().top() + self.contentsMargins().bottom()
        self.setFixedHeight(min(int(size.height()), most) + frame + 2)


class ElidedLabel(QLabel):
    """One line that gives way, rather than widen the window."""

    def __init__(self, *, muted: bool = False, font: QFont | None = None) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._muted = muted
        self.setFont(font or theme.font())
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        return QSize(metrics.horizontalAdvance(self.text()) + 2, metrics.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.current()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.setPen(QColor(colours.muted if self._muted else colours.text))
            flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
            painter.drawText(self.rect(), flags, text)


class Light(QWidget):
    """A state's mark and its words."""

    def __init__(self, font: QFont | None = None) -> None:
        super().__init__()
        self.sign = Sign("idle", "")
        self._mark = label()
        self._words = label(font=font)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(6)
        row.addWidget(self._mark)
        row.addWidget(self._words, 1)

    def display(self, sign: Sign) -> None:
        if sign != self.sign:
            self.sign = sign
            self._render()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._render()

    def _render(self) -> None:
        self._mark.setPixmap(mark(self.sign.tone).pixmap(QSize(16, 16), self.devicePixelRatio()))
        self._words.setText(self.sign.text)
        self.setToolTip(tooltip(self.sign.detail))


class Switch(QCheckBox):
    """A check box in the shape of a switch, which also spells out its state."""

    _TRACK = QRectF(2, 0, 32, 18)
    _GAP = 8

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        words = metrics.horizontalAdvance(f"{self.text()} off")
        return QSize(int(self._TRACK.right()) + self._GAP + words + 4, metrics.height() + 12)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def hitButton(self, pos: QPoint) -> bool:
        return self.rect().contains(pos)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, on = theme.current(), self.isChecked()
        track = self._TRACK.translated(0, (self.height() - self._TRACK.height()) / 2)
        radius = track.height() / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            edge = colours.accent if on else colours.muted
            painter.setPen(QPen(QColor(colours.text if self.hasFocus() else edge), 1.2))
            painter.setBrush(QColor(colours.accent if on else colours.card))
            painter.drawRoundedRect(track, radius, radius)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.on_accent if on else colours.muted))
            knob = track.right() - radius if on else track.left() + radius
            painter.drawEllipse(QPointF(knob, track.center().y()), radius - 3, radius - 3)
            painter.setPen(QColor(colours.text))
            painter.drawText(
                self.rect().adjusted(int(track.right()) + self._GAP, 0, 0, 0),
                Qt.AlignmentFlag.AlignVCenter,
                f"{self.text()} {'on' if on else 'off'}",
            )


class Busy(QProgressBar):
    """A thin bar for work of unknown length. It keeps its room while hidden, so nothing jumps."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, maximum=0, textVisible=False)
        self.setObjectName("busy")
        self.setAccessibleName("Working")
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)
        self.hide()


class Card(QFrame):
    """A titled panel. While it has nothing to show, it says why."""

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self.setObjectName("card")
        content.setAccessibleName(title)
        self.caption = ElidedLabel(muted=True)
        self.remark = Passage()
        self.remark.setObjectName("remark")
        self.remark.setAccessibleName(f"Remark on {title}" if title else "Remark")
        self.hint = label(muted=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hint.setWordWrap(True)
        self.hint.setMargin(MARGIN)
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.heading = QHBoxLayout()
        self.heading.setContentsMargins(MARGIN, 0, MARGIN - 4, 0)
        self.heading.setSpacing(8)
        self.heading.addStrut(self.fontMetrics().height() + 10)
        if title:
            self.heading.addWidget(label(title, font=theme.font(1.05, bold=True)))
        self.heading.addWidget(self.caption, 1)
        self._pages = QStackedLayout()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 6, 0, 6)
        column.setSpacing(4)
        column.addLayout(self.heading)
        column.addLayout(self._pages, 1)
        column.addWidget(self.remark)
        # Only now: a stack that has no parent yet shows its first page as a window of its own.
        self._pages.addWidget(content)
        self._pages.addWidget(self.hint)

    def say(self, hint: str) -> None:
        """Show `hint` in place of the content, or the content again if it is empty."""
        self.hint.setText(hint)
        self._pages.setCurrentIndex(1 if hint else 0)
