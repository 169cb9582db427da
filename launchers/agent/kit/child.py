"""The agent as a kit runs it: it calls for ever, says how that goes, and lets itself be updated."""

from __future__ import annotations

import asyncio
import json
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from .. import formats, uplink
from ..agent import Agent
from ..daemons import Daemon, first_of
from ..machine import Machine
from ..programs.own_installation import user_environment
from ..threads import off_loop
from ..trees.system import gone
from ..wire.dialling import Call, DialError
from ..wire.enrolment import Enrolment
from ..wire.link import LinkError
from . import status
from .folders import Kit, KitError, read_enrolment
from .libraries import load_psutil
from .reasons import explain
from .updates import Updater

_WARNING_LIMIT = 500  # bytes of JSON, since a hello is small
_LOOK_INTERVAL = 1.0

log = logging.getLogger(__name__)


class _InAKit:
    def __init__(self, kit: Kit, updater: Updater, warnings: list[str]) -> None:
        self._kit = kit
        self._updater = updater
        self._warnings = warnings
        self._enrolment: Enrolment | None = None
        self._enrolment_fault: str | None = None
        self._dialled_with: Enrolment | None = None
        self._call: Call | None = None
        self._said = ""

    async def wait_for_enrolment(self) -> None:
        while not await off_loop(self._read_enrolment):
            self._say("Not connected.")
            await asyncio.sleep(_LOOK_INTERVAL)

    def enrolment(self) -> Enrolment | None:
        """A share that hangs must not hold up the agent, so one is read only in the background."""
        is_local = self._kit.home == self._kit.folder
        self._dialled_with = self._read_enrolment() if is_local else self._enrolment
        return self._dialled_with

    def introduction(self) -> dict[str, Any]:
        return {"build": self._updater.build, "warnings": [*map(_short, self._all_warnings())]}

    async def linked(self, call: Call) -> None:
        assert self._dialled_with
        await self._updater.settle_in()
        await self._updater.follow(call)
        self._call = call
        host = self._dialled_with.host
        self._say(f"{status.CONNECTED} to RL Fleet at {call.address}, as {host}.")

    async def unlinked(self, enrolment: Enrolment, error: LinkError) -> bool:
        self._call = None
        if isinstance(error, DialError):
            self._say(explain(error, enrolment))
        else:
            self._say(f"Not connected: {error}. Calling again.")
        return True

    async def look_for_news(self) -> None:
        """A new kit that is copied over this one, or a quiet moment for an update."""
        while True:
            await asyncio.sleep(_LOOK_INTERVAL)
            await self._updater.follow_kit()
            enrolment, call = await off_loop(self._read_enrolment), self._call
            if call and enrolment != self._dialled_with:
                call.link.abort()
            elif call:
                try:
                    await self._updater.follow(call)
                except LinkError:
                    call.link.abort()

    def _read_enrolment(self) -> Enrolment | None:
        """The last sound one, since a kit may be half copied, or its share away."""
        try:
            self._enrolment, self._enrolment_fault = read_enrolment(self._kit.folder), None
        except KitError as error:
            self._enrolment_fault = str(error)
        return self._enrolment

    def _all_warnings(self) -> list[str]:
        return [*self._warnings, *filter(None, [self._updater.warning, self._enrolment_fault])]

    def _say(self, state: str) -> None:
        text = "\n".join([state, *self._all_warnings()])
        if text != self._said:
            self._said = text
            log.info("%s", text)
            status.write(self._kit, text)


def _short(warning: str) -> str:
    while len(json.dumps(warning)) > _WARNING_LIMIT:
        warning = warning[:-20] + "..."
    return warning


def run(kit: Kit, build: Path, base: str, parent: int, environment: dict[str, str]) -> NoReturn:
    """`build` is the folder that this runs from, and `base` the build of the kit's agent.pyz."""

    async def work(lock: int) -> None:
        log.info("The agent of build %s starts", build.name)
        formats.require_known(kit.data)
        load_psutil(build)
        warnings: list[str] = []
        if kit.home != kit.folder:
            warnings.append(
                f"The kit is read-only or on a network share, so its data is in {kit.home}"
            )
        os.environ["PYTHONPATH"] = str(build)  # for the warden
        machine = replace(Machine.open(kit.data, lock), environment=user_environment(environment))
        agent = Agent(kit.data, machine)
        post = _InAKit(kit, Updater(kit, build.name, base, lambda: agent.has_runs), warnings)

        async def serve() -> None:
            await post.wait_for_enrolment()
            await uplink.serve(agent, post)

        await first_of(serve(), agent.work(), post.look_for_news(), gone(parent))
        status.write(kit, status.STOPPED)

    Daemon("The agent", kit.data).run(work, asyncio.new_event_loop())
