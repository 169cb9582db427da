"""Notices each checkpoint that a server saves where `checkpoints` says, for the plots to mark."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from ..record import Record
from ..threads import off_loop
from .checkpoints import Checkpoint, Incomplete, TooMany, find, is_temporary, loadable

_REST = 5.0
_THRIFT = 200  # times as long as a look took, however many checkpoints there are


class Saves:
    """Of one attempt. While the server runs no file is opened, as Windows might refuse it one."""

    def __init__(self, pattern: str, record: Record, attempt: int) -> None:
        self._pattern = pattern
        self._record = record
        self._attempt = attempt
        self._told: set[Checkpoint] = set()

    async def begin(self, resumed_from: str | None) -> None:
        """Before the launch."""
        self._told = await self._look() or set()
        if resumed_from:
            self._tell("resume", resumed_from, self._record.now())

    async def follow(self) -> None:
        """A checkpoint counts once two looks have found it the same."""
        before: set[Checkpoint] = set()
        rest = _REST
        while True:
            await asyncio.sleep(rest)
            began = time.monotonic()
            if (found := await self._look()) is not None:
                self._tell_of((found & before) - self._told)
                self._told, before = self._told & found, found
            rest = max(_REST, _THRIFT * (time.monotonic() - began))

    async def finish(self) -> None:
        """The server is gone, perhaps in the middle of a save."""
        new = (await self._look() or set()) - self._told
        self._tell_of(await off_loop(_complete, new))

    async def _look(self) -> set[Checkpoint] | None:
        with suppress(OSError, TooMany):
            found = await off_loop(find, self._pattern)
            return {each for each in found if not is_temporary(each)}
        return None

    def _tell_of(self, saved: set[Checkpoint]) -> None:
        self._told |= saved
        for each in sorted(saved, key=lambda each: each.saved):
            age = max(time.time() - each.saved / 1e9, 0)
            self._tell("checkpoint", each.path, self._record.now() - age)

    def _tell(self, mark: str, name: str, moment: float) -> None:
        self._record.event("mark", self._attempt, {"mark": mark, "name": name, "time": moment})


def _complete(checkpoints: set[Checkpoint]) -> set[Checkpoint]:
    complete = set()
    for each in checkpoints:
        with suppress(Incomplete):
            loadable(each)
            complete.add(each)
    return complete
