"""Finds a fleet's runs, and which of them carries on which.

Runs are numbered folders, so that a wrong clock cannot reorder them. What must outlast a run's
folder is in the names of empty files beside it, which even a full disk takes and no kill can cut.
"""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ...launchers.agent.files import NewerFormatError
from ..refusals import Refusal
from ..views import NO_SUCH_RUN
from .store import FILE_NAME, Store

_RUN = re.compile(r"\d+")
_SHARED = re.compile(r"checkpoints-(\d+)")
_ORIGIN = re.compile(r"(\d+)-from-(\d+)")
_DELETED = re.compile(r"deleted-(\d+)(-fresh)?")


class DamagedRunError(Refusal):
    """No earlier run stands in for it, or that would be taken for last night's."""

    def __init__(self, run: Path) -> None:
        self.number = int(run.name)
        super().__init__(
            f"Run {self.number} is damaged: its {FILE_NAME} cannot be read. Its logs are plain"
            f" text, in {run}. `rlfleet runs` lists the other runs."
        )


class Lineage:
    """A fleet's runs as they are at one moment, the deleted ones included.

    A run carries on the one that its Start named, or else the one before it, unless it is fresh.
    That of a newer release raises NewerFormatError, unless this is `lenient`.
    """

    def __init__(self, runs: Path, *, lenient: bool = False) -> None:
        self.runs = runs
        self._passed_over = (sqlite3.DatabaseError, *([NewerFormatError] if lenient else []))
        self.folders: dict[int, Path] = {}
        self.shared: dict[int, Path] = {}  # each `{checkpoint_dir}`, by the run that began it
        self.origins: dict[int, int] = {}
        self.deleted: set[int] = set()
        self._fresh: dict[int, bool] = {}
        for name in _names_in(runs):
            if _RUN.fullmatch(name):
                self.folders[int(name)] = runs / name
            elif found := _SHARED.fullmatch(name):
                self.shared[int(found[1])] = runs / name
            elif found := _ORIGIN.fullmatch(name):
                self.origins[int(found[1])] = int(found[2])
            elif found := _DELETED.fullmatch(name):
                self.deleted.add(int(found[1]))
                if found[2]:
                    self._fresh[int(found[1])] = True
        self.deleted -= self.folders.keys()  # a deletion that was cut short before it began
        known = {*self.folders, *self.shared, *self.origins, *self.deleted}
        self.numbers = sorted(known, reverse=True)

    def line(self, newest: int | None = None) -> Iterator[int]:
        """That run, or the latest, and those that it carries on."""
        for number in self.numbers:
            if newest is None or number <= newest:
                yield number
                if self.is_fresh(number):
                    return
                newest = self.origins.get(number)

    def folder(self, number: int) -> Path:
        return self.folders.get(number) or numbered(self.runs, number)

    def is_fresh(self, number: int) -> bool:
        if number not in self._fresh:
            self._fresh[number] = self._stored_as_fresh(self.folder(number))
        return self._fresh[number]

    def _stored_as_fresh(self, folder: Path) -> bool:
        # A damaged store says nothing against the checkpoints beside it.
        with suppress(*self._passed_over):
            if (folder / FILE_NAME).exists():
                with Store.reading(folder) as store:
                    return bool(store.run().fresh)
        return False


def next_run(runs: Path) -> Path:
    return numbered(runs, max(Lineage(runs).numbers, default=0) + 1)


def numbered(runs: Path, number: int) -> Path:
    return runs / f"{number:04d}"


def folders(runs: Path) -> list[Path]:
    """Of the runs that are there, newest first."""
    return [folder for _, folder in sorted(Lineage(runs).folders.items(), reverse=True)]


def latest_run(runs: Path) -> Path | None:
    """Raises DamagedRunError."""
    return next(filter(has_begun, folders(runs)), None)


def has_begun(run: Path) -> bool:
    """A Start that is killed may leave a folder of no run. Raises DamagedRunError."""
    has_logs = (run / "logs").exists()  # asked first, since they come after the store
    if (run / FILE_NAME).exists():
        with reading(run) as store:
            if store.version and store.run():
                return True
    if has_logs:
        raise DamagedRunError(run)
    return False


@contextmanager
def reading(run: Path) -> Iterator[Store]:
    """Raises DamagedRunError, since damage may come to light with any question."""
    try:
        with Store.reading(run) as store:
            yield store
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:  # as when it is only held by a backup
            raise
        raise DamagedRunError(run) from error


def unended_fleet(run: Path) -> str | None:
    """The fleet file, if this is the folder of a run that has not ended."""
    with suppress(sqlite3.DatabaseError):
        if (run / FILE_NAME).exists():
            with Store.reading(run) as store:
                if store.version and store.run().ended is None:
                    return store.run().fleet_file
    return None


def resumable_runs(runs: Path, from_run: int | None = None) -> list[Path]:
    """The runs whose checkpoints a start may carry on from, newest first, back to a fresh one.

    The folder of a deleted one is among them, though it is not there.
    """
    lineage = Lineage(runs)
    return [lineage.folder(number) for number in lineage.line(from_run)]


def shared_checkpoints(earlier: Sequence[Path]) -> Path | None:
    """The `{checkpoint_dir}` of a run that carries on these, if one of them began any."""
    folders = (run.with_name(f"checkpoints-{run.name}") for run in earlier)
    return next(filter(os.path.isdir, folders), None)


def absence(runs: Path, number: int) -> str:
    """Why there is no such run to read, in words that are fit to show."""
    if number in Lineage(runs).deleted:
        return f"{NO_SUCH_RUN} {number} any more: it was deleted."
    return f"{NO_SUCH_RUN} {number}. `rlfleet runs` lists them."


def note_origin(run: Path, from_run: int) -> None:
    run.with_name(f"{run.name}-from-{from_run:04d}").touch()


def note_deletion(run: Path, was_fresh: bool) -> None:
    run.with_name(f"deleted-{run.name}{'-fresh' if was_fresh else ''}").touch()


def _names_in(folder: Path) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.listdir(folder)
    return []
