"""Turns the bytes that a process writes into the lines of its log.

A stored line is UTF-8 text: `2026-01-02T03:04:05.678Z 3 err the text`, which is its time, its
attempt and its stream.
"""

from __future__ import annotations

import asyncio
import sys
import time
from collections import deque
from contextlib import suppress
from typing import IO, Callable

from ...monitors.failures.lines import LineSplitter

TAIL_SIZE = 256 * 1024

_PATIENCE = 1.0  # for the end of a line, before showing what there is of it
_PROGRESS_CHECKS = 10  # a progress bar never rests, and is shown after so many waits
_BLOCK_SIZE = 512
_TIMED = 16  # of the last arrivals, which is more than last words take
_FLOOD = 48 * 1024  # at one reading, from a pipe that holds 64 KiB
_WIDE_PIPE = 256 * 1024  # as much as asyncio reads at once
_F_SETPIPE_SZ = 1031  # which Python names only from 3.10 on


def stamp(lines: bytes, now: float, attempt: int, stream: str) -> bytes:
    """Put the time, the attempt and the stream before each of some whole lines."""
    seconds, milliseconds = divmod(int(now * 1000), 1000)
    moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    prefix = f"{moment}.{milliseconds:03d}Z {attempt} {stream} ".encode()
    return prefix + lines[:-1].replace(b"\n", b"\n" + prefix) + b"\n"


class OutputReader(asyncio.Protocol):
    """Reads one pipe of a process, and keeps its last lines for the diagnosis."""

    def __init__(self, on_lines: Callable[[bytes], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[None] = self._loop.create_future()
        self.heard_at = self._loop.time()
        self._on_lines = on_lines
        self._splitter = LineSplitter()
        self._timer: asyncio.TimerHandle | None = None
        self._checks = 0
        self._is_mid_block = False
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._arrivals: list[float] = []
        self._narrow_pipe: IO[bytes] | None = None

    @property
    def tail(self) -> str:
        return b"".join(self._tail)[-TAIL_SIZE:].decode(errors="replace")

    def tail_since(self, moment: float) -> str:
        """Without the last lines that came before a time of the loop's."""
        count = sum(arrival >= moment for arrival in self._arrivals)
        if count == len(self._arrivals):
            return self.tail
        pieces = list(self._tail)[-count:] if count else []
        return b"".join(pieces)[-TAIL_SIZE:].decode(errors="replace")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._narrow_pipe = transport.get_extra_info("pipe")

    def data_received(self, data: bytes) -> None:
        if len(data) >= _FLOOD and self._narrow_pipe:
            _widen(self._narrow_pipe)
            self._narrow_pipe = None
        self.heard_at = self._loop.time()
        lines = self._splitter.feed(data)
        self._pass_on(lines)
        # A program that buffers by blocks stops in mid-line, and sends the rest with its next.
        self._is_mid_block = bool(lines) and len(data) >= _BLOCK_SIZE
        if self._splitter.has_partial and not self._timer:
            self._timer = self._loop.call_later(_PATIENCE, self._consider_partial)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._pass_on(self._splitter.flush())
        self.closed.set_result(None)

    def _consider_partial(self) -> None:
        self._timer = None
        now = self._loop.time()
        if self._is_mid_block or not self._splitter.has_partial:
            return
        self._checks += 1
        if now - self.heard_at >= _PATIENCE or self._checks >= _PROGRESS_CHECKS:
            self._pass_on(self._splitter.flush())
        else:
            self._timer = self._loop.call_later(_PATIENCE, self._consider_partial)

    def _pass_on(self, lines: bytes) -> None:
        if not lines:
            return
        self._checks = 0
        self._on_lines(lines)
        self._arrivals = [*self._arrivals[1 - _TIMED :], self.heard_at]
        self._tail.append(lines)
        self._tail_size += len(lines)
        while self._tail_size - len(self._tail[0]) >= TAIL_SIZE:
            self._tail_size -= len(self._tail.popleft())


def _widen(pipe: IO[bytes]) -> None:
    """So that a program writes on while its lines are stored. Linux rations a user's pipes."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, _F_SETPIPE_SZ, _WIDE_PIPE)
