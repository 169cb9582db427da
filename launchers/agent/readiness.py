"""Sees a waiting process through all that must come before its next attempt."""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING

from .companions.interlude import Interlude
from .companions.pairing import NOT_READY
from .seat import Seat
from .server_watch import NOT_UP
from .trees.system import gone

if TYPE_CHECKING:
    from .process import Process
    from .run import Run

_LEFTOVER_TIME = 5.0  # for Windows to finish killing what the last agent's jobs held
_DESKTOP_INTERVAL = 1.0
_COMPANION_INTERVAL = 0.1
_RETRY_PAUSE = 2.0

log = logging.getLogger(__name__)


class Readiness:
    def __init__(self, process: Process, run: Run, leftover: int | None) -> None:
        """`leftover` is the pid that the process had under an earlier agent."""
        self.is_held_up = False  # by more than a server or a companion that is on its way
        self._process = process
        self._run = run
        self._leftover = leftover
        self._seat = Seat(process, run.server)
        self._interlude = Interlude(run.machine, process.record, self._occupied)

    @property
    def is_busy(self) -> bool:
        """A `before_restart` command is running, or on its way out."""
        return self._interlude.is_busy

    async def reached(self) -> None:
        """An error, such as a file that is locked, is shown and tried again."""
        process = self._process
        while True:
            try:
                await self._prepare()
                self.is_held_up = False
                return
            except Exception as error:
                reason = f"its agent could not prepare it: {error!s:.200}"
                if reason != process.supervision.standing.detail:
                    log.exception("%s could not be prepared", process.spec.name)
                self._blocked(reason)
                await asyncio.sleep(_RETRY_PAUSE)

    async def _prepare(self) -> None:
        process, run = self._process, self._run
        await self._leftover_gone()
        await run.turn(self._blocked)
        if process.spec.launch.in_copy:
            ordered = process.supervision.standing.was_ordered
            if note := await run.workplace.copy(run.order, run.folder, ordered, self._blocked):
                process.note(f"The fleet's folder is up to date: {note}")
        if process.number and (process.spec.launch.before_restart or process.spec.restart_delay):
            await self._between_attempts()
        while True:
            if process.spec.player_port:
                await self._seat.vacant(self._blocked)
            elif process.spec.role == "client":
                await run.server.reached(process.spec, self._blocked)
            if not await self._had_to_wait():
                return

    async def _leftover_gone(self) -> None:
        """Not by `wait_for`, which before Python 3.12 may swallow the cancellation of a Stop."""
        if self._leftover:
            going = asyncio.ensure_future(gone(self._leftover))
            try:
                await asyncio.wait([going], timeout=_LEFTOVER_TIME)
            finally:
                going.cancel()
            self._leftover = None

    async def _between_attempts(self) -> None:
        """A bot can leave its match without the server, but not without its game."""
        process = self._process
        await self._had_to_wait()
        try:
            launch = process.localise(process.spec.launch)
            await self._interlude.play(process.number, process.spec, launch, process.environment)
        except Exception:
            log.exception("What comes before a restart of %s went wrong", process.spec.name)
        finally:
            self._run.on_change(process)

    async def _had_to_wait(self) -> bool:
        """For a desktop, or for its companion."""
        process, waited = self._process, False
        while True:
            if obstacle := process.desktop_obstacle():
                reason, pause = f"waiting for a desktop: {obstacle}", _DESKTOP_INTERVAL
            elif lack := self._run.pairing.lack(process):
                reason, pause = lack, _COMPANION_INTERVAL
            else:
                return waited
            if not waited or reason != process.supervision.standing.detail:
                self._blocked(reason)
            waited = True
            await asyncio.sleep(pause)

    def _blocked(self, reason: str) -> None:
        process = self._process
        self.is_held_up = reason not in (NOT_UP, NOT_READY)
        if self.is_held_up and reason != process.supervision.standing.detail:
            process.note(f"Not started yet: {reason}")
        process.supervision.blocked(reason)
        self._run.on_change(process)

    def _occupied(self, step: str) -> None:
        """Unlike being blocked, this excuses none of its deaths."""
        self.is_held_up, self._process.supervision.standing.detail = False, step
        self._run.on_change(self._process)
