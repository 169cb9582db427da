"""Has long bodies parsed by a process of their own, so that no other client waits for them.

A thread would not do: Python's JSON parser holds the GIL to the end.
"""

import contextlib
import subprocess
import sys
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
                done[key] = request._replace(parsed=outcome.result())
        if self._waiting and not self._parsing:
            key, request = next(iter(self._waiting.items()))
            self._parsing = key, self._thread.submit(self._parse, request)
        return done

    def close(self) -> None:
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

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError), process:  # which closes its pipes, and waits
                process.kill()
