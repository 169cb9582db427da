"""Keeps a source open for what a board shows, and for each overlay that the user has chosen."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....monitors.metrics import HEADLINES
from ..session import Session
from .choices import EACH_CLIENT, Choices, Overlay
from .curve import Curve
from .folder_source import FolderSource
from .run_source import RunSource
from .source import Source

LATEST = 0  # in place of a run's number: whichever is the latest


class Sources(QObject):
    """The first has the marks and the clients."""

    changed = Signal()
    lost = Signal(str)  # says which overlay is no more
    closed = Signal()

    def __init__(
        self, choices: Choices, session: Session | None, first: Overlay | None, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.session = session
        self._choices = choices
        self._first = first
        self._open: dict[Overlay, Source] = {}
        self._is_watched = False
        self._is_closed = False
        choices.changed.connect(self._follow)
        self._follow()

    @property
    def shown(self) -> list[Source]:
        """A run that is overlaid on itself counts once."""
        first = self.first
        return [
            each
            for each in self._open.values()
            if each is first or not (first and each.run and each.run == first.run)
        ]

    @property
    def first(self) -> Source | None:
        return next(iter(self._open.values()), None)

    @property
    def guide(self) -> Curve | None:
        """The curve by which steps and times are turned into each other."""
        first = self.first
        if not first or not first.has_times:
            return None
        tags = sorted(self._choices.pins, key=lambda tag: tag not in HEADLINES)
        strands = (each for tag in tags for each in first.curves.strands(tag))
        return next((each.curve for each in strands if each.curve), None)

    @property
    def progress(self) -> float | None:
        """From 0 to 1 while any loads."""
        shares = [each.progress for each in self._open.values() if each.progress is not None]
        return sum(shares) / len(shares) if shares else None

    @property
    def remarks(self) -> list[str]:
        """On what could not be read. The window tells of a lost controller elsewhere."""
        found = []
        for key, each in self._open.items():
            if each.problem and key != LATEST:
                found.append(f"{each.label}: {each.problem}")
            if self._choices.axis == "time" and not each.has_times:
                found.append(f"{each.label} tells no times, so it shows only by steps.")
            found += each.notes
        return found

    def tags(self) -> list[str]:
        """All that can be pinned, the most useful first."""
        tags = set().union(*(each.curves.tags() for each in self.shown))
        clients = [EACH_CLIENT] if self.first and self.first.clients else []
        return [*HEADLINES, *clients, *sorted(tags.difference(HEADLINES), key=str.casefold)]

    def show_first(self, first: Overlay | None) -> None:
        self._first = first
        self._follow()

    def reload(self) -> None:
        """Folders are read again. Runs are followed anyway."""
        for key in [each for each in self._open if isinstance(each, Path)]:
            self._drop(key)
        self._follow()

    def watch(self, on: bool) -> None:
        self._is_watched = on
        for each in self._open.values():
            each.watch(on)

    def close(self) -> None:
        self._is_closed = True
        self.closed.emit()
        for key in list(self._open):
            self._drop(key)
        self.changed.emit()  # so that the plots let go of their points too

    def _follow(self) -> None:
        if self._is_closed:
            return
        wanted = [
            each
            for each in dict.fromkeys([self._first, *self._choices.overlays])
            if isinstance(each, Path) or (each is not None and self.session)
        ]
        for key in self._open.keys() - wanted:
            self._drop(key)
        self._open = {key: self._open.get(key) or self._make(key) for key in wanted}
        pins = self._choices.pins
        for each in self._open.values():
            each.want(pin for pin in pins if pin != EACH_CLIENT or each is self.first)
            each.watch(self._is_watched)
        self.changed.emit()

    def _make(self, key: Overlay) -> Source:
        if isinstance(key, Path):
            source = FolderSource(key, self)
            if any(each.label == source.label for each in self._open.values()):
                source.label = f"{key.parent.name}/{key.name}"
        else:
            assert self.session
            source = RunSource(self.session, key or None, self)
            source.deleted.connect(self._on_deleted)
        source.changed.connect(self.changed)
        return source

    def _on_deleted(self, run: int) -> None:
        if run in self._choices.overlays:
            self._choices.overlay(run, False)
            self.lost.emit(f"Run {run} has been deleted, so it is no longer overlaid.")

    def _drop(self, key: Overlay) -> None:
        source = self._open.pop(key)
        source.close()
        source.forget()  # at once, whoever still refers to it
        source.deleteLater()
