"""Has long bodies parsed by a process of their own, so that no other client waits for them.

A thread would not do: Python's JSON parser holds the GIL to the end.
"""

import contextlib
import subprocess
import sys
import time
from collections.abc import Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ...client import wire
from ..play import Refusal, Step
from ..settings import Settings
from . import link, long_parser
from .http import Request
from .link import Message

LONG = 256 * 1024  # bytes of JSON, which at its most wasteful takes as long as some hundred steps

_PATIENCE = 30  # seconds for one body, with the start of the process; the worst takes a few


def is_long(request: Request) -> bool:
    """The data of a compact body is only copied, so its head alone counts."""
    body = request.body
    if len(body) <= LONG:
        return False
    return request.head.content_type != wire.COMPACT or wire.head_length(body) > LONG


class LongBodies:
    """They take turns, each under a key of the caller's. The process starts with the first."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._waiting: dict[Hashable, Request] = {}  # with the one that is being parsed
        self._parsing: tuple[Hashable, Future[Step | Refusal]] | None = None
        self._deadline = 0.0  # of that one
        self._is_given_up = False
        self._thread = ThreadPoolExecutor(1, "long bodies")
        self._process: Any = None

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def add(self, key: Hashable, request: Request) -> None:
        self._waiting[key] = request

    def discard(self, key: Hashable) -> None:
        self._waiting.pop(key, None)

    def advance(self) -> dict[Any, Request]:
        """Begin on the next if the last is done, and return that one with its `parsed`."""
        done = {}
        if self._parsing and self._parsing[1].done():
            (key, outcome), self._parsing = self._parsing, None
            if request := self._waiting.pop(key, None):
                parsed = _too_late(request) if self._is_given_up else outcome.result()
                done[key] = request._replace(parsed=parsed)
            if self._is_given_up:  # it may have answered just before it was killed
                self._thread.submit(self._end_process)
        elif self._parsing and time.monotonic() >= self._deadline:
            self._is_given_up = True
            self._kill_process()
        if self._waiting and not self._parsing:
            self._deadline, self._is_given_up = time.monotonic() + _PATIENCE, False
            key, request = next(iter(self._waiting.items()))
            self._parsing = key, self._thread.submit(self._parse, request)
        return done

    def close(self) -> None:
        self._kill_process()
        self._thread.submit(self._end_process)
        self._thread.shutdown()

    def _parse(self, request: Request) -> Step | Refusal:
        try:
            process = self._running_process()
            link.write(process.stdin, long_parser.question(request))
            return long_parser.outcome_of(link.read(process.stdout))
        except (EOFError, OSError):
            self._end_process()
            return Refusal(
                "observation",
                f"a body of {len(request.body):,} bytes could not be parsed, as when the server is"
                " short of memory. Send the observation in the compact form",
                413,
            )

    def _running_process(self) -> Any:
        if self._process and self._process.poll() is None:
            return self._process
        self._end_process()
        command = [sys.executable, "-P", "-m", long_parser.__name__]
        self._process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        link.await_greeting(self._process.stdout)
        link.write(self._process.stdin, Message("settings", {"text": self._settings.text}))
        return self._process

    def _kill_process(self) -> None:
        """From any thread. That ends the wait of the one that speaks with it."""
        if process := self._process:
            with contextlib.suppress(OSError):
                process.kill()

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError), process:  # which closes its pipes, and waits
                process.kill()


def _too_late(request: Request) -> Refusal:
    return Refusal(
        None,
        f"a body of {len(request.body):,} bytes was not parsed within {_PATIENCE} s, so the parser"
        " is replaced. Send it again, or send the observation in the compact form",
        503,
    )
