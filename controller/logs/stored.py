"""Reads one process's stored log in either direction, with a note in the place of each gap."""

import os
import re
import time
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

from ...launchers.agent import journal
from ...launchers.agent.output import stamp
from ..views import LogLine

STAMP = re.compile(
    rb"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z) (\d{1,18}) (out|err|fleet|file:\S+) ", re.MULTILINE
)

_FIRST_BLOCK = 2 * 1024  # a page may want a single line of each of hundreds of logs
_LARGEST_BLOCK = 256 * 1024
_NEVER = b"~"  # sorts after every time


class Block(NamedTuple):
    start: int
    end: int
    lines: bytes

    def first_line(self) -> "Block":
        return self._replace(lines=self.lines[: self.lines.find(b"\n") + 1])

    def last_line(self) -> "Block":
        skipped = self.lines.rfind(b"\n", 0, -1) + 1
        return Block(self.start + skipped, self.end, self.lines[skipped:])


class Entry(NamedTuple):
    """A line. Its first three fields are its place in the merged order."""

    time: bytes
    rank: int
    offset: int
    end: int
    process: str
    attempt: bytes
    stream: bytes
    text: bytes

    def view(self) -> LogLine:
        line: LogLine = {
            "process": self.process,
            "time": self.time.decode(),
            "attempt": int(self.attempt),
            "stream": "file",
            "text": self.text.decode(errors="replace"),
            "offset": self.offset,
        }
        match self.stream.decode(errors="replace"):
            case "out" | "err" | "fleet" as stream:
                line["stream"] = stream
            case stream:
                line["file"] = unquote(stream.removeprefix("file:"))
        return line


class StoredLog:
    """A gap's note has the offset of the last missing byte, at which no line can have begun."""

    def __init__(self, folder: Path, process: str, rank: int) -> None:
        self.process = process
        self.rank = rank  # among lines of the same millisecond
        self._folder = folder
        self._reader = journal.Reader(self._folder)

    def end(self) -> int:
        start, lines = self._reader.read_back(2**63, _FIRST_BLOCK)
        return max([start + len(lines), *self._reader.starts[-1:]])

    def start_of_tail(self, count: int) -> int:
        return journal.start_of_tail(self._folder, count)

    def start_of_time(self, moment: bytes) -> int:
        """The offset of the first line that is not older than `moment`."""
        starts = self._reader.starts
        older = bisect_left(starts, moment, key=self._time_from)
        if not older:
            return 0
        start = starts[older - 1]
        with self._reader.open(start) as file:
            positions = range(file.seek(0, os.SEEK_END))
            position = bisect_left(positions, moment, key=lambda at: _next_time(file, at))
            is_last = _next_time(file, position) == _NEVER
            offset = start + _seek_line(file, position)
        return self.end() if is_last and self._time_from(offset) == _NEVER else offset

    def blocks_from(self, offset: int, size: int = _FIRST_BLOCK) -> Iterator[Block]:
        while True:
            start, lines = self._reader.read(offset, size)
            if start > offset:
                # A reader whom rotation has overtaken is told what it missed, not what it has.
                yield self._gap(offset if offset < start - 1 else None, start)
            if not lines:
                return
            offset, size = start + len(lines), min(2 * size, _LARGEST_BLOCK)
            yield Block(start, offset, lines)

    def blocks_before(self, offset: int, size: int = _FIRST_BLOCK) -> Iterator[Block]:
        while True:
            start, lines = self._reader.read_back(offset, size)
            end = start + len(lines)
            if end < offset and offset in self._reader.starts:
                yield self._gap(end, offset)
            if not lines:
                return
            offset, size = start, min(2 * size, _LARGEST_BLOCK)
            yield Block(start, end, lines)

    def entries_from(self, offset: int) -> Iterator[Entry]:
        for block in self.blocks_from(offset):
            yield from self.entries(block)

    def entries_before(self, offset: int) -> Iterator[Entry]:
        for block in self.blocks_before(offset):
            yield from reversed(list(self.entries(block)))

    def entries(self, block: Block) -> Iterator[Entry]:
        offset = block.start
        for line in block.lines[:-1].split(b"\n"):
            end = min(offset + len(line) + 1, block.end)
            if found := STAMP.match(line):
                (moment, attempt, stream), text = found.groups(), line[found.end() :]
            else:  # what a power cut can leave
                (moment, attempt), stream, text = self._stamp_near(offset), b"out", line
            yield Entry(moment, self.rank, offset, end, self.process, attempt, stream, text)
            offset = end

    def _gap(self, start: int | None, end: int) -> Block:
        if start is None:
            before, lines = self._reader.read_back(end, _FIRST_BLOCK)
            start = before + len(lines)
        why = "past the size limit, or the disk was full or failed"
        text = f"fleet {end - start:,} bytes of log are missing here: {why}\n"
        return Block(end - 1, end, b" ".join((*self._stamp_near(end), text.encode())))

    def _time_from(self, offset: int) -> bytes:
        found = self._stamp_from(offset)
        return found[1] if found else _NEVER

    def _stamp_from(self, offset: int) -> re.Match[bytes] | None:
        for _ in range(3):  # past a little damage, but not through a file of it
            start, lines = self._reader.read(offset, _FIRST_BLOCK)
            if (found := STAMP.search(lines)) or not lines:
                return found
            offset = start + len(lines)
        return None

    def _stamp_near(self, offset: int) -> tuple[bytes, bytes]:
        """A time and an attempt for what has none: the next line's, or else the previous one's."""
        found = self._stamp_from(offset)
        if not found:
            now = stamp(b"\n", time.time(), 0, "fleet")
            *_, found = STAMP.finditer(now + self._reader.read_back(offset, _FIRST_BLOCK)[1])
        return found[1], found[2]


def _seek_line(file: BinaryIO, position: int) -> int:
    """Go to the first line that begins at `position` or later."""
    file.seek(max(0, position - 1))
    return position and position - 1 + len(file.readline(journal.LONGEST_LINE))


def _next_time(file: BinaryIO, position: int) -> bytes:
    _seek_line(file, position)
    while (line := file.readline(journal.LONGEST_LINE)).endswith(b"\n"):
        if found := STAMP.match(line):
            return found[1]
    return _NEVER
