"""Tables that are plain lists, of which a row is selected."""

from collections.abc import Sequence

from PySide6.QtWidgets import QTableView, QTableWidget, QTableWidgetItem

from ..overview import Tone
from .marks import mark
from .parts import LEFT

_PADDING = 12
_WIDEST = 260


def list_rows(view: QTableView) -> None:
    view.setObjectName("bare")
    view.setShowGrid(False)
    view.setWordWrap(False)
    view.setTabKeyNavigation(False)
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
    view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    view.verticalHeader().hide()
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 14)
    view.horizontalHeader().setStretchLastSection(True)
    view.horizontalHeader().setSectionsClickable(False)
    view.horizontalHeader().setHighlightSections(False)


class Listing(QTableWidget):
    """A few rows of text, each with a mark in the column "State"."""

    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__(0, len(titles))
        self._marked = titles.index("State")
        list_rows(self)
        self.setHorizontalHeaderLabels(titles)
        self.horizontalHeader().setDefaultAlignment(LEFT)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)

    def display(self, rows: Sequence[tuple[Tone, Sequence[str]]]) -> None:
        self.setRowCount(len(rows))
        for row, (tone, cells) in enumerate(rows):
            items = [QTableWidgetItem(cell) for cell in cells]
            items[self._marked].setIcon(mark(tone))
            for column, item in enumerate(items):
                self.setItem(row, column, item)
        for column in range(self.columnCount() - 1):
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(self.columnWidth(column) + _PADDING, _WIDEST))
