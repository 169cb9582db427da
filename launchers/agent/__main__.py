"""Runs the agent of the controller's own PC, for a folder that holds its enrolment."""

from __future__ import annotations

import asyncio
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .daemons import AGENT, CONTROLLER, Daemon, first_of
from .threads import off_loop
from .wire.dialling import Call, DialError
from .wire.enrolment import Enrolment
from .wire.link import LinkError

if TYPE_CHECKING:
    from .agent import Agent


class _BesideTheController:
    """It leaves with the controller if nothing runs, and otherwise starts a new one."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._controller: Daemon | None = None

    def enrolment(self) -> Enrolment | None:
        return Enrolment.load(self._agent.folder)  # a new controller has a new port

    def introduction(self) -> dict[str, Any]:
        return {}

    async def linked(self, call: Call) -> None:
        self._controller = None

    async def unlinked(self, enrolment: Enrolment, error: LinkError) -> bool:
        if self._agent.is_idle:
            return False
        if enrolment.controller_folder and isinstance(error, DialError):
            folder = Path(enrolment.controller_folder)
            self._controller = self._controller or Daemon(CONTROLLER, folder)
            with suppress(OSError):
                await off_loop(self._controller.ensure)
        return True


async def _run(folder: Path, lock: int) -> None:
    # `shutil` would load these for archives, which the agent never opens, and it is to stay small.
    sys.modules.update(dict.fromkeys(["bz2", "lzma"]))  # pyright: ignore[reportArgumentType, reportCallIssue]
    from . import formats, uplink
    from .agent import Agent
    from .machine import Machine

    formats.require_known(folder)
    agent = Agent(folder, Machine.open(folder, lock))
    await first_of(uplink.serve(agent, _BesideTheController(agent)), agent.work())


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    Daemon(AGENT, folder).run(lambda lock: _run(folder, lock), asyncio.new_event_loop())


if __name__ == "__main__":
    main()
