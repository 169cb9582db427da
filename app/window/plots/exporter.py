"""Asks where to export plots, and has them written away from the window's thread."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QFontInfo
from PySide6.QtWidgets import QWidget

from ....controller.connection import ControllerError
from ..widgets import dialogs, theme
from ..workers import Courier, Errands
from .exporting import FORMATS, PLOT_SIZE, SHARPNESS, Sheet, Table, write_csv, write_png, write_svg
from .sources import Sources
from .subjects import Subject


class Exporter(QObject):
    changed = Signal()
    told = Signal(str)  # how it went

    def __init__(self, sources: Sources, folder: Path) -> None:
        super().__init__(sources)
        self.progress: float | None = None
        self._sources = sources
        self._folder = folder
        self._errands = Errands("export")
        self._courier = Courier(self)
        sources.closed.connect(self._courier.close)

    def ask(self, parent: QWidget, format: str, subjects: Callable[[], list[Subject]]) -> None:
        """`subjects` are taken once the file is chosen, since the run goes on meanwhile."""
        if not any(subjects()):
            self.told.emit("There is nothing to export yet: no plot has a point.")
            return

        def chosen(target: Path) -> None:
            self.save(format, subjects(), target)

        usual = self._folder / f"plots.{format}"
        dialogs.ask_where_to_save(parent, "Export plots", usual, FORMATS[format], chosen)

    def save(self, format: str, subjects: Sequence[Subject], target: Path) -> None:
        if not (subjects := [each for each in subjects if each]):
            self.told.emit("There is nothing to export: the plots have been emptied meanwhile.")
            return
        if format == "csv":
            pins = [each.pin for each in subjects]
            tables = [Table(each.label, each.reader(pins)) for each in self._sources.shown]
            write = partial(write_csv, tables, target, partial(self._courier.post, self._advance))
        else:
            pictures = [each.picture(PLOT_SIZE.width(), SHARPNESS) for each in subjects]
            font = theme.font()
            font.setFamilies([QFontInfo(font).family()])  # SVG names one, and no alias will do
            sheet = Sheet(pictures, theme.current(), font)
            write = partial(write_png if format == "png" else write_svg, sheet, target)
        self._folder = target.parent
        self._advance(0)
        self._errands.add(partial(self._write, write, target))

    def _write(self, write: Callable[[], None], target: Path) -> None:
        outcome = f"{target} was not written."
        try:
            write()
            outcome = f"Exported to {target}"
        except OSError as error:
            outcome += f" {error.strerror}. Close what has it open, or choose another place."
        except ControllerError as error:
            outcome += f" {error}"
        finally:
            self._courier.post(self._advance, None)
            self._courier.post(self.told.emit, outcome)

    def _advance(self, share: float | None) -> None:
        self.progress = share
        self.changed.emit()
