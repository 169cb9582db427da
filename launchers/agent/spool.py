"""Keeps what a process produced until the controller has stored it."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Callable, NamedTuple

from . import journal

OUTPUT = "output"  # lines of the log, as they will be stored
EVENTS = "events"  # changes of state, a JSON object on each line
REPORTS = "reports"  # reported scalars, likewise

_SEGMENT_SIZE = 1024 * 1024
_CHUNK_SIZE = 512 * 1024
_PATIENCE = 10.0  # seconds, for a scanner or a backup to let go of a segment

log = logging.getLogger(__name__)


class Span(NamedTuple):
    """What a spool has yet to deliver."""

    folder: Path
    start: int
    end: int


class Spans:
    """Reads spools. What stays unreadable becomes a gap, or it would hold up the rest, and Stop."""

    def __init__(self) -> None:
        self._failing_since: dict[Path, float] = {}

    def first_chunk(self, folder: Path, start: int, end: int) -> tuple[int, bytes] | None:
        """The first lines of a span, and their offset. None if it is to be asked for again."""
        try:
            offset, lines = journal.read(folder, start, _CHUNK_SIZE)
            self._failing_since.pop(folder, None)
        except OSError as error:
            now = time.monotonic()
            if folder not in self._failing_since:
                log.warning("Cannot read %s: %s", folder, error)
            if now - self._failing_since.setdefault(folder, now) < _PATIENCE:
                return None
            offset, lines = _first_readable(folder, start)
        lines = lines[: max(0, end - offset)]  # a later write may yet fail, and be taken back
        return offset if lines else end, lines


def _first_readable(folder: Path, after: int) -> tuple[int, bytes]:
    with suppress(OSError):
        for start in journal.segments(folder):
            with suppress(OSError):
                if start > after:
                    return journal.read(folder, start, _CHUNK_SIZE)
    return after, b""


class Spool:
    """A journal, and how much of it has been delivered. One chunk is under way at a time.

    Up to `memory` bytes that the disk refuses are held, and delivered from there as chunks.
    """

    def __init__(
        self,
        folder: Path,
        limit: int,
        stored: int,
        on_gap: Callable[[int], None] | None = None,
        memory: int = 0,
    ) -> None:
        self._on_gap = on_gap
        self._memory = memory
        self._held = b""  # it follows the journal's end
        self._journal = journal.Journal(folder, limit, min(_SEGMENT_SIZE, limit // 4))
        self._journal.skip_to(stored)  # after a power cut the controller may have more than we do
        self._spans = Spans()
        self._stored = stored
        self._under_way = False
        self._failing = False

    @property
    def end(self) -> int:
        return self._journal.end + len(self._held)

    @property
    def has_news(self) -> bool:
        return self.end > self._stored

    @property
    def is_behind(self) -> bool:
        return self.end - self._stored > _CHUNK_SIZE

    def write(self, lines: bytes) -> None:
        """Never fails: what is neither written nor held becomes a gap, and the process runs on."""
        lines, self._held = self._held + lines, b""
        try:
            self._journal.append(lines)
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.warning("Cannot write to %s: %s", self._journal.folder, error)
            self._failing = True
            if len(lines) <= self._memory:
                self._held = lines
            else:
                self._journal.skip_to(self.end + len(lines))

    def write_what_is_held(self) -> bool:
        """False if the disk still refuses it."""
        if self._held:
            self.write(b"")
        return not self._held

    def next_chunk(self) -> tuple[int, bytes] | None:
        """What to send now, and its offset. No bytes at all tell of a gap up to that offset."""
        if not (span := self.next_span()):
            return None
        if not (chunk := self._spans.first_chunk(*span)):
            self._under_way = False  # so it is tried again with the next news
            return None
        offset, lines = chunk
        if not lines:
            offset, lines = self._journal.end, self._held
        if offset > self._stored and self._on_gap:
            self._on_gap(offset - self._stored)
        return offset, lines

    def next_span(self) -> Span | None:
        """In place of the next chunk, for a controller that can read it from the same disk."""
        if self._under_way or not self.has_news:
            return None
        self._under_way = True
        return Span(self._journal.folder, self._stored, self.end)

    def confirm(self, stored: int) -> None:
        """The controller has everything before `stored`, and nothing is under way."""
        self._stored = stored
        self._under_way = False
        self._skip_to(stored)
        self._journal.release(stored)

    def resume(self, stored: int) -> None:
        """A statement said what is stored. A chunk that is under way may add to that."""
        self._stored = max(self._stored, stored)
        self._skip_to(stored)  # a VM may have been put back to a snapshot

    def forget_chunk(self) -> None:
        """The link broke, so nothing is under way any more."""
        self._under_way = False

    def close(self) -> None:
        self._journal.close()

    def _skip_to(self, stored: int) -> None:
        self._held = self._held[max(0, stored - self._journal.end) :]
        self._journal.skip_to(stored)
