"""The table of a fleet's runs, which sorts by any column."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    Qt,
    Signal,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from ....controller.past.views import RunView
from ...run_wording import LISTED, outcome
from ...wording import minute
from ..widgets import theme
from ..widgets.marks import mark
from ..widgets.parts import LEFT, RIGHT, Index, tooltip
from ..widgets.tables import list_rows

_PADDING = 22
_TOP = QModelIndex()


class Column(NamedTuple):
    title: str
    text: Callable[[RunView], str]
    rank: Callable[[Any], Any]
    alignment: Qt.AlignmentFlag = RIGHT


COLUMNS = (
    Column("Run", lambda run: str(run["number"]), itemgetter("number"), LEFT),
    Column("Outcome", lambda run: outcome(run).text, lambda run: outcome(run).text, LEFT),
    Column("Started", lambda run: minute(run["started"]), itemgetter("started"), LEFT),
    *(Column(figure.title, figure.of, itemgetter(figure.key)) for figure in LISTED),
)
_OUTCOME = 1


class _Model(QAbstractTableModel):
    runs: Sequence[RunView] = ()
    best: float | None = None  # of all runs' rewards
    sorted_by = 0
    is_descending = True

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.runs)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        if orientation == Qt.Orientation.Horizontal:
            if role == Qt.ItemDataRole.DisplayRole:
                arrow = (" ↓" if self.is_descending else " ↑") if section == self.sorted_by else ""
                return COLUMNS[section].title + arrow
            if role == Qt.ItemDataRole.TextAlignmentRole:
                return COLUMNS[section].alignment
        return None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        run, column = self.runs[index.row()], COLUMNS[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return column.text(run)
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return column.alignment
        if index.column() == _OUTCOME and role == Qt.ItemDataRole.DecorationRole:
            return mark(outcome(run).tone)
        if index.column() == _OUTCOME and role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(outcome(run).detail)
        if role == Qt.ItemDataRole.FontRole and column.title == "Best reward":
            return theme.font(bold=self.best is not None and run["best_reward"] == self.best)
        return None


class RunTable(QTableView):
    chosen_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._widths = [0] * len(COLUMNS)
        self._model = _Model(self)
        self._is_filling = False
        self.setModel(self._model)
        list_rows(self)
        self.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        header = self.horizontalHeader()
        header.setStretchLastSection(False)
        header.setSectionsClickable(True)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.sectionClicked.connect(self.sort_by)
        self.selectionModel().selectionChanged.connect(self._on_selection)

    @property
    def runs(self) -> Sequence[RunView]:
        """In the order in which they are shown."""
        return self._model.runs

    @property
    def chosen(self) -> list[RunView]:
        spans = self.selectionModel().selection().toList()
        rows = {row for span in spans for row in range(span.top(), span.bottom() + 1)}
        return [self.runs[row] for row in sorted(rows)]

    def choose(self, *numbers: int) -> None:
        self._select(numbers)
        self.scrollTo(self.currentIndex())

    def sort_by(self, at: int) -> None:
        """The highest first, and the other way at the second time."""
        model = self._model
        model.is_descending = not (model.sorted_by == at and model.is_descending)
        model.sorted_by = at
        model.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(COLUMNS) - 1)
        self.display(self.runs)

    def display(self, runs: Sequence[RunView]) -> None:
        """The choice stays. If it is gone, the run that has taken its place is chosen."""
        model, before = self._model, [run["number"] for run in self.runs]
        chosen, row = [run["number"] for run in self.chosen], max(self.currentIndex().row(), 0)
        runs = self._sorted(runs)
        numbers = [run["number"] for run in runs]
        rewards = (run["best_reward"] for run in runs)
        model.best = max((reward for reward in rewards if reward is not None), default=None)
        if numbers == before:
            stale, model.runs = model.runs, runs
            for at in (at for at, run in enumerate(runs) if run != stale[at]):
                model.dataChanged.emit(model.index(at, 0), model.index(at, len(COLUMNS) - 1))
        else:
            self._is_filling = True
            model.beginResetModel()
            model.runs = runs
            model.endResetModel()
            kept = [number for number in chosen if number in numbers]
            self._select(kept or numbers[row : row + 1] or numbers[-1:])
            self._is_filling = False
        self._measure()
        self.chosen_changed.emit()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self._spread()

    def _sorted(self, runs: Sequence[RunView]) -> list[RunView]:
        """Those of which the figure is not known come last, either way."""
        rank = COLUMNS[self._model.sorted_by].rank
        newest_first = sorted(runs, key=itemgetter("number"), reverse=True)
        known = [run for run in newest_first if rank(run) is not None]
        unknown = [run for run in newest_first if rank(run) is None]
        return sorted(known, key=rank, reverse=self._model.is_descending) + unknown

    def _select(self, numbers: Sequence[int]) -> None:
        flags = QItemSelectionModel.SelectionFlag
        how = flags.ClearAndSelect | flags.Rows
        self.setAutoScroll(False)  # a new run must not move the rows that the user looks at
        for row, run in enumerate(self.runs):
            if run["number"] in numbers:
                self.selectionModel().setCurrentIndex(self._model.index(row, 0), how)
                how = flags.Select | flags.Rows
        self.setAutoScroll(True)

    def _measure(self) -> None:
        """By the longest text alone, since Qt would ask for every role of every cell."""
        advance = self.fontMetrics().horizontalAdvance
        for at, column in enumerate(COLUMNS):
            longest = max(map(column.text, self.runs), key=len, default="")
            icon = 22 if at == _OUTCOME else 0
            self._widths[at] = max(advance(f"{column.title} ↓"), advance(longest) + icon) + _PADDING
        self._spread()

    def _spread(self) -> None:
        spare = max(self.viewport().width() - sum(self._widths), 0) // len(COLUMNS)
        for at, width in enumerate(self._widths):
            self.setColumnWidth(at, width + spare)

    def _on_selection(self) -> None:
        if not self._is_filling:
            self.chosen_changed.emit()
