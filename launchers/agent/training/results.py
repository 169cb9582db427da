"""Lets the controller read a server's result files, and counts a new row as its progress.

The controller asks for the list of this run's files, and then for pieces of them. Each piece
comes with a mark of what lies before it, by which the controller tells that a file was rewritten.
"""

from __future__ import annotations

import asyncio
import os
import time
import zlib
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Callable, TypeVar

from ..files import read_json, write_json
from ..followed_file import marks_before
from ..system.sharing import open_shared
from ..wire.link import Declined, Frame, Link, Message
from .result_folder import FOLDER_LIMIT, ResultFile, ResultFolder, format_of

if TYPE_CHECKING:
    from ..attempt import Attempt

ASK_LIST, ASK_PIECE, TELL_NOTES = "results-list", "results-piece", "results-notes"
PIECE = 256 * 1024

VERSION = 1
_PAUSE = 1.0
_PATIENCE = 20.0  # for a drive
_FILE_LIMIT = 3000
_LAUNCH_LIMIT = 1000
_CLOCK_STEP = 0.02  # files are dated by a coarser clock

T = TypeVar("T")


class Results:
    """Of one server in one run. What it must know after the agent's death is in `folder`."""

    def __init__(self, folder: Path, note: Callable[[str], None]) -> None:
        self.note = note
        self._file = folder / "results.json"
        self._drive = ThreadPoolExecutor(1, "results")  # one that never answers holds up no other
        self._files: dict[str, ResultFile] = {}
        self._attempt: Attempt | None = None
        self._seen_in: Attempt | None = None  # during which the files were last looked at
        self._watching: asyncio.Future[None] | None = None
        kept = read_json(self._file, VERSION) or {"root": None, "launches": []}
        self._launches: list[list[Any]] = kept["launches"]  # the time and number of each attempt
        self._folder = self._at(kept["root"]) if kept["root"] else None

    def follow(self, attempt: Attempt, number: int) -> None:
        if not attempt.results:
            return
        self._launches.append([time.time() - (time.monotonic() - attempt.began), number])
        del self._launches[1:-_LAUNCH_LIMIT]
        root = str(attempt.results)
        if not self._folder or self._folder.root != root:
            self._folder = self._at(root)
        with suppress(OSError):
            write_json(self._file, VERSION, {"root": root, "launches": self._launches})
        self._attempt = attempt
        self._watching = asyncio.ensure_future(self._watch(attempt))

    async def listing(self, question: Message) -> Frame:
        """Without the files, if they are as in the `edition` that the controller has."""
        await self._look(everywhere=bool(question.get("is_last")))
        files = [
            [file.name, file.size, file.stamp, self._attempt_at(file.written)]
            for file in self._files.values()
        ]
        if question.get("is_last") and self._folder:
            if self._folder.is_crowded:
                self.note(f"Only {FOLDER_LIMIT:,} folders in {self._folder.root} were searched")
            elif not files and not question.get("has_any"):
                self.note(
                    f"No results were written in {self._folder.root}. Check `results`, if set."
                )
        edition = zlib.crc32(ascii(files).encode())
        return {"edition": edition, "files": None if edition == question["edition"] else files}, b""

    async def piece(self, question: Message) -> Frame:
        name, offset = question["name"], question["offset"]
        if not self._folder or name not in self._files or not isinstance(offset, int) or offset < 0:
            raise Declined("it is no result file of this run")
        return await self._on_the_drive(_read, self._folder.root, name, offset)

    def _at(self, root: str) -> ResultFolder:
        return ResultFolder(root, since=self._launches[0][0] - _CLOCK_STEP)

    def _attempt_at(self, written: float) -> int:
        """0 stands for an earlier run."""
        place = bisect_right(self._launches, [written]) - 1
        return self._launches[max(place, 0)][1] if written else 0

    async def _watch(self, attempt: Attempt) -> None:
        """Progress has to count while the controller is away, too."""
        while attempt.tree:
            with suppress(Declined):
                await self._look()
            await asyncio.sleep(_PAUSE)

    async def _look(self, everywhere: bool = False) -> None:
        if not self._folder:
            return
        attempt = self._attempt
        found = await self._on_the_drive(self._folder.look, everywhere)
        latest = sorted(found, key=lambda file: file.written)[-_FILE_LIMIT:]
        before, self._files = self._files, {file.name: file for file in sorted(latest)}
        # Growth between two looks of one attempt is its own, however the clock has been set.
        its_own = before if self._seen_in is self._attempt else {}
        self._seen_in = attempt
        grown = {
            format_of(file.name)
            for file in latest
            if (file.name in its_own or file.written >= self._launches[-1][0])
            and file.size > (before[file.name].size if file.name in before else 0)
        }
        if grown and self._attempt:
            # Events are written from the start on, and may then be half an hour apart.
            silence = self._attempt.silence
            if grown != {"events"} or silence.has_a_timeout or silence.last_beat is not None:
                self._attempt.progress()

    async def _on_the_drive(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            future = asyncio.wrap_future(self._drive.submit(work, *arguments))
            return await asyncio.wait_for(future, _PATIENCE)
        except asyncio.TimeoutError:
            raise Declined("the drive does not answer") from None
        except OSError as error:
            raise Declined(error.strerror or str(error)) from None


def serve(link: Link, find: Callable[[str], Results | None], on_change: Callable[[], None]) -> None:
    def of(question: Message) -> Results:
        if results := find(question["run"]):
            return results
        raise Declined("this host does not have the run's server")

    def take_notes(message: Message, _: bytes) -> None:
        if results := find(message["run"]):
            for note in message["notes"]:
                results.note(note)
        on_change()  # a run that waited for its results is closed on the next snapshot

    link.answer(ASK_LIST, lambda question: of(question).listing(question))
    link.answer(ASK_PIECE, lambda question: of(question).piece(question))
    link.on(TELL_NOTES, take_notes)


def _read(root: str, name: str, offset: int) -> Frame:
    """The file is open only for this moment, and even then it can be renamed or deleted."""
    path = os.path.join(os.path.realpath(root), *name.split("/"))
    if os.path.normcase(os.path.realpath(path)) != os.path.normcase(path):
        raise Declined("it has become a link")
    with open_shared(path) as file:
        mark = _mark(file, offset)
        file.seek(offset)
        data = file.read(PIECE)
        marks = {"mark": mark, "next_mark": _mark(file, offset + len(data))}
        if _mark(file, offset) != mark:
            raise Declined("it is being rewritten")
        return marks, data


def _mark(file: BinaryIO, offset: int) -> int:
    """0 at the file's start. The controller stores it, so it must never be made another way."""
    return zlib.crc32(b"".join(marks_before(file, offset)))
