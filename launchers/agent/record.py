"""What the agent keeps on disk for one process: its spools and its standing."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Callable

from .fields import build
from .files import read_json, write_json
from .output import stamp
from .programs.software import Software
from .spool import EVENTS, OUTPUT, REPORTS, Spool
from .statement import DEFAULT_LOG_LIMIT, ProcessOrder
from .supervision import Change, Standing, State
from .wire.clock import Clock

VERSION = 1  # of the spools too

_STANDING = "standing.json"
_HELD_EVENTS = 256 * 1024  # bytes, so that a death is told although the disk is full
_RETRY_PAUSE = 1.0


class Record:
    """A full disk costs lines, never a process: nothing here fails."""

    def __init__(
        self, folder: Path, order: ProcessOrder, clock: Clock, on_news: Callable[[], None]
    ) -> None:
        self.folder = folder
        self._clock = clock
        self._on_news = on_news
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        self._attempt = 0
        self._software: Software | None = None
        self._unwritten: dict[str, Any] | None = None  # the latest standing
        self._retry: asyncio.TimerHandle | None = None

        def spool(name: str, limit: int) -> Spool:
            # A gap in the output shows by itself, in the offsets of the stored log.
            on_gap = None if name == OUTPUT else partial(self._note_gap, name)
            memory = _HELD_EVENTS if name == EVENTS else 0
            return Spool(folder / name, limit, order.stored.get(name, 0), on_gap, memory)

        # Each has its own spool, so that a flood of one drops nothing of the others.
        limits = {
            OUTPUT: order.spec.log_limit,
            EVENTS: DEFAULT_LOG_LIMIT,
            REPORTS: DEFAULT_LOG_LIMIT,
        }
        self.spools = {name: spool(name, limit) for name, limit in limits.items()}

    def recall(self) -> tuple[Standing | None, int | None]:
        """Where an earlier agent left this process, and the pid that it had then."""
        data = read_json(self.folder / _STANDING, VERSION)
        if not data:
            return None, None
        pid = data.pop("pid")
        return build(Standing, data, state=State(data["state"])), pid

    def remember(self, standing: Standing, pid: int | None) -> None:
        self._unwritten = {**vars(standing), "pid": pid}
        self._catch_up()

    def output(self, attempt: int, stream: str, lines: bytes) -> float:
        """Returns the time that the lines were given."""
        now = self._clock.now()
        self._write(OUTPUT, stamp(lines, now, attempt, stream))
        return now

    def now(self) -> float:
        return self._clock.now()

    def event(self, kind: str, attempt: int, fields: dict[str, Any]) -> None:
        self._write(
            EVENTS, json.dumps({"type": kind, "attempt": attempt, **fields}).encode() + b"\n"
        )
        if not self._retry:
            self._catch_up()

    def software(self, attempt: int, software: Software) -> None:
        if software != self._software:
            self._software = software
            self.event("software", attempt, dict(software))

    def note(self, attempt: int, text: str) -> None:
        """Put a line of our own into the process's log."""
        self.output(attempt, "fleet", text.encode(errors="replace") + b"\n")

    def change(self, change: Change, standing: Standing) -> float:
        """Returns the time that it was given."""
        self._attempt, now = standing.attempt, self._clock.now()
        event = {
            "time": now,
            "state": change.new.value,
            "detail": standing.detail,
            "trouble": change.trouble and asdict(change.trouble),
            "action": change.action,
        }
        self.event("state", standing.attempt, event)
        return now

    def reports(self, attempt: int, reports: list[bytes]) -> None:
        """Reports are wrapped unread. The controller checks them, as it must in any case."""
        now = self._clock.now()
        head = f'{{"type":"report","time":{now:.3f},"attempt":{attempt},"report":'.encode()
        self._write(REPORTS, b"".join(head + report + b"}\n" for report in reports))

    def close(self) -> None:
        if self._retry:
            self._retry.cancel()
        for spool in self.spools.values():
            spool.close()

    def _catch_up(self) -> None:
        """Until the disk has all that the next agent would need."""
        if self._retry:
            self._retry.cancel()
            self._retry = None
        if self._unwritten:
            with suppress(OSError):
                write_json(self.folder / _STANDING, VERSION, self._unwritten)
                self._unwritten = None
        if not self.spools[EVENTS].write_what_is_held() or self._unwritten:
            self._retry = asyncio.get_running_loop().call_later(_RETRY_PAUSE, self._catch_up)

    def _note_gap(self, spool: str, size: int) -> None:
        why = "they came faster than they could be stored, or the disk was full"
        self.note(self._attempt, f"{size:,} bytes of {spool} were lost: {why}")

    def _write(self, spool: str, lines: bytes) -> None:
        self.spools[spool].write(lines)
        self._on_news()
