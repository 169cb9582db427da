"""Brings a kit's agent to its controller's build, at a moment when nothing of its own runs."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from typing import Callable, NoReturn

from ..threads import off_loop
from ..wire.dialling import Call
from ..wire.link import Declined, LinkError
from .builds import SWITCH, Builds, Bundle
from .folders import Kit

QUESTION = "bundle"

_FETCH_TIME = 120.0
_RETRY_TIME = 3600.0  # for an update that could not be fetched or stored
_RETRY_TIME_AFTER_ROLLBACK = 24 * _RETRY_TIME


log = logging.getLogger(__name__)


class Updater:
    def __init__(self, kit: Kit, build: str, base: str, is_busy: Callable[[], bool]) -> None:
        self.build = build
        self.warning: str | None = None
        self._program = kit.program
        self._builds = Builds(kit)
        self._base = base  # the build of the kit's agent.pyz
        self._is_busy = is_busy
        self._is_settled = False
        self._one_at_a_time = asyncio.Lock()
        self._seen: tuple[object, str | None] = None, None
        self._not_before: dict[str, float] = {}  # by build
        if failed := self._builds.failed():
            self._put_off(
                failed,
                _RETRY_TIME_AFTER_ROLLBACK,
                f"The update to build {failed:.16} did not start, so the agent went back to"
                f" {build}. Its log says why. It tries again in a day, or when it is started anew.",
            )

    async def settle_in(self) -> None:
        """This build has reached the controller, so it stays."""
        async with self._one_at_a_time:
            if not self._is_settled:
                self._is_settled = True
                try:
                    await off_loop(self._builds.prove, self.build, self._base)
                except OSError as error:
                    log.info("%s stays as it is: %s", self._program, error)

    async def follow_kit(self) -> None:
        """Switch to an agent.pyz that was put there by hand."""
        async with self._one_at_a_time:
            await self._follow_kit()

    async def follow(self, call: Call) -> None:
        """Switch to the controller's build if that is due. Raises LinkError."""
        wanted = call.welcome.get("build")
        async with self._one_at_a_time:
            if not isinstance(wanted, str) or wanted == self.build:
                self.warning = None
            elif not self._is_busy() and time.monotonic() >= self._not_before.get(wanted, 0):
                try:
                    await self._update(call, wanted)
                except (Declined, OSError, asyncio.TimeoutError) as error:
                    reason = str(error) or "the PC did not send it in time"
                    self._put_off(wanted, _RETRY_TIME, f"The agent could not be updated: {reason}.")
                    raise LinkError("an update failed") from None  # the next hello tells the PC

    async def _update(self, call: Call, wanted: str) -> None:
        _, content = await asyncio.wait_for(call.link.ask(QUESTION), _FETCH_TIME)
        update = Bundle.of(content)
        if update.build != wanted or not update.files:
            raise Declined("what the PC sent is not the build that it named")
        await self._follow_kit()
        await off_loop(self._builds.stage, update, self._base)
        if not self._is_busy():
            _switch(f"Updating from build {self.build} to {wanted}")

    async def _follow_kit(self) -> None:
        if self._is_busy():
            return
        in_kit = await off_loop(self._build_in_kit)
        if in_kit in (self._base, self.build):
            self._base = in_kit or self._base
        elif in_kit and not self._is_busy():
            _switch(f"The kit now holds build {in_kit}")

    def _build_in_kit(self) -> str | None:
        """It is asked each second, so agent.pyz is read only when it has changed."""
        try:
            file = self._program.stat()
        except OSError:
            return None
        stamp = file.st_mtime_ns, file.st_size, file.st_ino
        if stamp != self._seen[0] or not self._seen[1]:
            bundle = self._builds.in_kit()
            self._seen = stamp, bundle.build if bundle else None
        return self._seen[1]

    def _put_off(self, build: str, seconds: float, warning: str) -> None:
        self._not_before[build] = time.monotonic() + seconds
        self.warning = warning


def _switch(reason: str) -> NoReturn:
    log.info("%s", reason)
    os._exit(SWITCH)
