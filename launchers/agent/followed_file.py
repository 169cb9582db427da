"""Reads what is added to a file that somebody else writes, rewrites and rotates."""

from __future__ import annotations

import codecs
import os
from typing import BinaryIO

from ...monitors.failures.lines import FILE_CODE_PAGE, LineSplitter

BACKLOG_LIMIT = 32 * 1024 * 1024

_MARK_SIZE = 1024
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class FollowedFile:
    """How far a file has been read. It is not kept open, which on Windows would hinder writers."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.is_behind = False
        self.is_gone = False
        self._position = 0
        self._marks: tuple[bytes, bytes] | None = None
        self._found_at: int | None = None  # its time of change, while all that it has is old
        self._settled: tuple[int, int] | None = None
        self._splitter = LineSplitter(FILE_CODE_PAGE)

    def pass_over(self, status: os.stat_result) -> None:
        """What it holds now is old."""
        self._position, self._found_at = status.st_size, status.st_mtime_ns

    def mark(self, file: BinaryIO) -> None:
        """Remember enough of what has been read to tell when it is overwritten."""
        self._marks = marks_before(file, self._position)

    def may_have_news(self, status: os.stat_result) -> bool:
        return (status.st_size, status.st_mtime_ns) != self._settled

    def is_continued_by(self, file: BinaryIO) -> bool:
        status = os.fstat(file.fileno())
        if status.st_size < self._position:
            return False
        if self._marks not in (None, marks_before(file, self._position)):
            return False
        # A program that fails in the same way writes the very same log. Later on, a time says
        # nothing: Windows may set it long after the write.
        is_touched = self._found_at not in (None, status.st_mtime_ns)
        return not (is_touched and file.seek(0, os.SEEK_END) == self._position)

    def read(self, file: BinaryIO, size: int) -> bytes:
        """The whole lines in the next `size` bytes. After an OSError, nothing is lost."""
        status = os.fstat(file.fileno())
        start = self._position if self.is_continued_by(file) else 0
        skipped = 0
        if status.st_size - start > BACKLOG_LIMIT:
            skipped = (status.st_size - start - BACKLOG_LIMIT // 2) // 2 * 2
        file.seek(start + skipped)
        data = file.read(size)
        marks = marks_before(file, start + skipped + len(data))

        lines = b""
        if start + skipped != self._position or (data and self._found_at is not None):
            lines = self.flush()
            self._splitter = LineSplitter(FILE_CODE_PAGE)
            if start + skipped and marks[0][:2] in _UTF16_MARKS:
                lines += self._splitter.feed(marks[0][:2])
        if skipped:
            lines += f"[{skipped:,} bytes were left out: the file grew too fast]\n".encode()
        if data or not start:
            self._found_at = None
        self._position, self._marks = start + skipped + len(data), marks
        self._settled = None if data else (status.st_size, status.st_mtime_ns)
        self.is_behind = len(data) == size
        return lines + self._splitter.feed(data)

    def flush(self) -> bytes:
        return self._splitter.flush()


def marks_before(file: BinaryIO, position: int) -> tuple[bytes, bytes]:
    """The first and the last bytes before a position, which change if the file is rewritten."""
    size = min(position, _MARK_SIZE)
    file.seek(0)
    first = file.read(size)
    file.seek(position - size)
    return first, file.read(size)
