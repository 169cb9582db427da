"""Two runs side by side: their figures, the settings that differ, and their curves in one plot."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSplitter, QVBoxLayout, QWidget

from ....controller.past.views import Comparison, Difference
from ... import run_wording, wording
from ...spelling import respelled
from ..plots.board import RunPlots
from ..widgets import theme
from ..widgets.parts import Busy, Card, button, label
from .archive import Archive, Questions
from .sheet import Section, Sheet


class ComparisonView(QWidget):
    left = Signal()

    def __init__(self, archive: Archive) -> None:
        super().__init__()
        self.is_loaded = False
        self._archive = archive
        self._questions = Questions(archive.session)
        self.back = button("All runs", self.left.emit)
        self.choosers = QComboBox(), QComboBox()
        self.busy = Busy()
        self.sheet = Sheet(40)
        self.card = Card("Side by side", self.sheet)
        self.plots = RunPlots(archive.session)
        for chooser, name in zip(self.choosers, ("One run", "The other run"), strict=True):
            chooser.setAccessibleName(name)
            chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            chooser.activated.connect(self._on_choice)
        escape = QShortcut(QKeySequence.StandardKey.Cancel, self)
        escape.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        escape.activated.connect(self.left)

        top = QHBoxLayout()
        top.addWidget(self.back)
        top.addSpacing(12)
        top.addWidget(label("Compare", font=theme.font(1.05, bold=True)))
        for each in (self.choosers[0], label("with"), self.choosers[1]):
            top.addWidget(each)
        top.addSpacing(12)
        top.addWidget(self.busy, 1)
        halves = QSplitter(childrenCollapsible=False, handleWidth=8)
        halves.addWidget(self.card)
        halves.addWidget(self.plots)
        halves.setSizes([4200, 5800])
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(8)
        column.addLayout(top)
        column.addWidget(halves, 1)
        self.setFocusProxy(self.choosers[0])
        archive.changed.connect(self._keep_up)

    @property
    def pair(self) -> tuple[int, int]:
        return self.choosers[0].currentData(), self.choosers[1].currentData()

    def compare(self, one: int, other: int) -> None:
        sound = [run for run in self._archive.runs if not run["trouble"]]
        for chooser, number in zip(self.choosers, (one, other), strict=True):
            chooser.clear()
            for run in sound:
                started = wording.minute(run["started"])
                chooser.addItem(f"Run {run['number']}, {started}", run["number"])
            chooser.setCurrentIndex(chooser.findData(number))
        self._on_choice()

    def _on_choice(self) -> None:
        self.is_loaded = False
        self.busy.show()
        self.plots.show_runs(list(dict.fromkeys(self.pair)))
        self._fetch()

    def _keep_up(self) -> None:
        """With a run that goes on, or after a failure."""
        live = (run["number"] for run in self._archive.runs if run["outcome"] == "running")
        is_stale = self.card.hint.text() or (self.is_loaded and next(live, None) in self.pair)
        if self.isVisible() and is_stale:
            self._fetch()

    def _fetch(self) -> None:
        session = self._archive.session
        fetch = partial(session.connection.compare_runs, session.fleet, *self.pair)
        self._questions.ask(fetch, self._on_answer, self._on_refusal)

    def _on_answer(self, comparison: Comparison) -> None:
        self.is_loaded = True
        self.busy.hide()
        self.card.say("")
        self.sheet.display(list(_sections(comparison)))

    def _on_refusal(self, reason: str) -> None:
        self.busy.hide()
        self.card.say(respelled(reason))


def _sections(comparison: Comparison) -> Iterator[Section]:
    def differing(title: str, differences: list[Difference], remark: str = "") -> Section:
        rows = [[each["key"], *run_wording.sides(each)] for each in differences]
        return Section(title, rows, remark, headings if rows else ())

    runs, settings = comparison["runs"], comparison["settings"]
    headings = [f"Run {run['number']}" for run in runs]
    remark = " ".join(run_wording.caveats(comparison))
    yield Section("Figures", run_wording.side_by_side(runs), headings=headings)
    yield differing("Settings that differ", settings or [], remark)
    if comparison["software"]:
        yield differing("Software that differs", comparison["software"])
