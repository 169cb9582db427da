"""Follows a server's result files through its agent, on whichever host that is."""

import asyncio
import logging
import sqlite3
from collections import Counter
from contextlib import suppress
from pathlib import PureWindowsPath
from posixpath import dirname
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import Field, TypeAdapter

from ...launchers.agent.statement import ProcessSpec
from ...launchers.agent.training.result_folder import format_of
from ...launchers.agent.training.results import ASK_LIST, ASK_PIECE, PIECE, TELL_NOTES
from ...launchers.agent.wire.link import Declined, Frame, Link, LinkError
from ...monitors.results import trials
from ...monitors.results.formats import best, flaws_of
from .result_intake import FollowedFile, FollowedTrial, Intake

if TYPE_CHECKING:
    from .run import LiveRun

_PAUSE = 0.25
_REFUSALS_BORNE = 20  # in a row, before the log is told: a file may be locked for a moment
_COPYING_TIME = 0.5  # Tune brings a file up to date by copying a longer one over it
_RENAMES_TRIED = 5
_NOTE_LIMIT = 100

log = logging.getLogger(__name__)


class _Listed(NamedTuple):
    name: str
    size: int
    stamp: int
    attempt: Annotated[int, Field(ge=0, lt=2**31)]


_LISTING = TypeAdapter(list[_Listed])


class Follower:
    def __init__(self, run: "LiveRun", server: ProcessSpec) -> None:
        self.is_done = False
        self._run = run
        self._server = server
        self._intake = Intake(run.store.results, run.recorder, server.name)
        self._listed: list[_Listed] = []
        self._edition: int | None = None
        self._caught_up_with: int | None = None
        self._read: dict[str, _Listed] = {}  # as each was when it was read to its end
        self._refusals: Counter[str] = Counter()
        self._notes: list[str] = []
        self._told = 0
        self._is_last = asyncio.Event()
        self._task = asyncio.create_task(self._follow())

    def read_the_rest(self) -> None:
        """The server is gone for good."""
        self._is_last.set()

    def close(self) -> None:
        self._task.cancel()

    async def _follow(self) -> None:
        host = self._run.hosts[self._server.host]
        while not self.is_done:
            is_last = self._is_last.is_set()
            if (link := host.link) and self._run.view_of(self._server):
                with suppress(LinkError):
                    self.is_done = await self._look(link, is_last) and is_last
                    if self.is_done or self._notes[self._told :]:
                        link.send(TELL_NOTES, run=self._run.key, notes=self._notes[self._told :])
                        self._told = len(self._notes)
            if is_last:
                await asyncio.sleep(_PAUSE)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PAUSE):
                        await self._is_last.wait()

    async def _look(self, link: Link, is_last: bool) -> bool:
        """False if it met a passing lock. Only that, or a broken link, keeps a run from closing."""
        try:
            answer, _ = await link.ask(
                ASK_LIST,
                run=self._run.key,
                edition=self._edition,
                is_last=is_last,
                has_any=bool(self._intake.files),
            )
            if answer["files"] is not None:
                self._listed = _LISTING.validate_python(answer["files"])
            self._edition = answer["edition"]
            self._refusals.pop("", None)
            if is_last or self._refusals or self._edition != self._caught_up_with:
                await self._catch_up(link, is_last)
                self._caught_up_with = self._edition
        except Declined as reason:
            self._refused("", str(reason), is_last)
        except LinkError:
            raise
        except Exception as error:  # a full disk, or a host that makes no sense
            if self._note(f"Results could not be stored: {error!s:.200}"):
                log.warning("Results of %s could not be stored: %.200s", self._run.key, error)
            self._read, self._caught_up_with = {}, None
            with suppress(sqlite3.Error):
                self._run.recorder.recall()
                self._intake = Intake(
                    self._run.store.results, self._run.recorder, self._server.name
                )
            return not self._run.store.may_pass(error)
        return True

    async def _catch_up(self, link: Link, is_last: bool) -> None:
        folders: dict[str, list[_Listed]] = {}
        sources = {trial.folder: trial.source for trial in self._intake.trials}
        for each in self._listed:
            format = format_of(each.name)
            # A source that is empty is being written anew, and is not given up for that.
            if format and (each.size or format == sources.get(dirname(each.name))):
                folders.setdefault(dirname(each.name), []).append(each)
        attempts = {name: max(each.attempt for each in folders[name]) for name in folders}
        for trial in self._intake.trials:
            trial.attempt = max(trial.attempt, attempts.get(trial.folder, 0))
        refusals, self._refusals = self._refusals, Counter()
        for folder in sorted(folders, key=lambda name: (attempts[name], name)):
            source = best(format_of(each.name) or "" for each in folders[folder])
            for each in folders[folder]:
                if format_of(each.name) != source:
                    continue
                # Each launch writes an event file of its own.
                has_ended = is_last or (source == "events" and each.attempt < attempts[folder])
                if is_last or self._read.get(each.name) != each:
                    try:
                        if file := await self._file(link, each.name, source, attempts[folder]):
                            file.attempt = each.attempt
                            await self._pull(link, file, each.size, has_ended)
                        self._read[each.name] = each
                    except Declined as reason:
                        self._refusals[each.name] = refusals[each.name]
                        self._refused(each.name, str(reason), is_last)

    async def _file(self, link: Link, name: str, format: str, attempt: int) -> FollowedFile | None:
        intake, folder = self._intake, dirname(name)
        if file := next((file for file in intake.files if file.name == name), None):
            return file
        if file := await self._renamed(link, name, format):
            file.name, intake.trials[file.trial].folder = name, folder
            return file
        if trial := self._trial(folder, attempt):
            return intake.new_file(name, trial, format)
        self._note(f"Only {trials.LIMIT} trials of an attempt are followed")
        return None

    def _trial(self, folder: str, attempt: int) -> FollowedTrial | None:
        known = (trial for trial in self._intake.trials if trial.folder == folder)
        label = folder or PureWindowsPath(self._server.launch.results or "").name or "."
        return next(known, None) or self._intake.new_trial(folder, label, attempt)

    async def _renamed(self, link: Link, name: str, format: str) -> FollowedFile | None:
        """The file that has gone, and that this one carries on."""
        there, intake = {each.name for each in self._listed}, self._intake
        gone = [
            file
            for file in intake.files
            if file.name not in there and file.format == format and intake.trials[file.trial].source
        ]
        for file in gone[-_RENAMES_TRIED:]:
            if file.offset and (await self._piece(link, name, file.offset))[0]["mark"] == file.mark:
                return file
        return None

    async def _pull(self, link: Link, file: FollowedFile, size: int, has_ended: bool) -> None:
        while True:
            marks, data = await self._piece(link, file.name, file.offset)
            if file.offset and marks["mark"] != file.mark:
                await asyncio.sleep(_COPYING_TIME)
                if (await self._piece(link, file.name, file.offset))[0]["mark"] != file.mark:
                    file.start_over()
                continue
            told = set(file.reader.flaws)  # perhaps by an earlier controller
            rows = await asyncio.to_thread(file.reader.feed, data)
            file.offset, file.mark = file.offset + len(data), marks["next_mark"]
            is_at_the_end = len(data) < PIECE or file.offset >= size
            if is_at_the_end:
                rows += file.reader.finish() if has_ended else file.reader.catch_up()
            self._intake.take(file, rows)
            if rows:
                self._run.on_change()
            for flaw in flaws_of(file.name, {it: 1 for it in file.reader.flaws if it not in told}):
                self._note(flaw)
            if is_at_the_end:
                return

    async def _piece(self, link: Link, name: str, offset: int) -> Frame:
        return await link.ask(ASK_PIECE, run=self._run.key, name=name, offset=offset)

    def _refused(self, name: str, reason: str, is_last: bool) -> None:
        self._refusals[name] += 1
        if is_last or self._refusals[name] == _REFUSALS_BORNE:
            self._note(f"{name or 'The results folder'} cannot be read: {reason}")

    def _note(self, text: str) -> bool:
        """For the server's log, once."""
        if is_new := text not in self._notes and len(self._notes) < _NOTE_LIMIT:
            self._notes.append(text)
        return is_new
