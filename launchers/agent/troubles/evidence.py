"""Keeps what an attempt and its host looked like at a trouble."""

from __future__ import annotations

import asyncio
from collections import deque
from typing import Callable

from ..hook import Hook
from ..record import Record
from ..system import vitals
from ..threads import off_loop

_HEAD_START = 0.02  # for a restart, since counting the sockets may take longer than all of that
_LINES = 30
_TAIL_SIZE = 8 * 1024


class Evidence:
    def __init__(
        self, record: Record, attempt: int, hook: Hook, pids: Callable[[], list[int]]
    ) -> None:
        self._record = record
        self._attempt = attempt
        self._hook = hook
        self._pids = pids
        self._tail: deque[bytes] = deque(maxlen=_LINES)
        self._takings: set[asyncio.Future[None]] = set()

    def see(self, lines: bytes) -> None:
        self._tail.append(lines[-_TAIL_SIZE:])

    def take(self, moment: float, with_stacks: bool) -> None:
        """`moment` is the trouble's time of day."""
        tail = b"".join(self._tail)[-_TAIL_SIZE:].decode(errors="replace")
        taking = asyncio.ensure_future(self._take(moment, tail.split("\n")[:-1], with_stacks))
        self._takings.add(taking)
        taking.add_done_callback(self._takings.discard)

    async def taken(self) -> None:
        if self._takings:
            await asyncio.wait(self._takings)

    async def _take(self, moment: float, lines: list[str], with_stacks: bool) -> None:
        if not with_stacks:
            await asyncio.sleep(_HEAD_START)
        reading = off_loop(vitals.read, self._record.folder)
        stacks = await self._hook.stacks(self._pids()) if with_stacks else None
        fields = {
            "time": moment,
            "lines": lines[-_LINES:],
            "stacks": stacks and stacks.text,
            "place": stacks and stacks.place,
            "vitals": await reading,
        }
        self._record.event("evidence", self._attempt, fields)
