"""A real agent with a folder of its own and one process, and a trial in place of a controller.

A line on its standard input orders the process to stop, and the input's end is its own.
"""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path

from ..agent import Agent
from ..daemons import Daemon, first_of
from ..files import write_json
from ..machine import Machine
from ..statement import Launch, ProcessOrder, ProcessSpec, RunOrder, Statement
from ..threads import off_loop
from . import subject
from .bench import STOP_TIMEOUT, VIEW, VIEW_VERSION

_NAME = "trial"


async def _work(role: str, folder: Path, lock: int) -> None:
    agent = Agent(folder, Machine.open(folder, lock))
    launch = Launch(["{python}", subject.__file__, role, str(folder)], str(folder))
    spec = ProcessSpec(
        _NAME, "client", "local", launch, stop_timeout=STOP_TIMEOUT, repeats=False, hook=True
    )

    def order(number: int, wanted: bool) -> None:
        run = RunOrder(_NAME, [ProcessOrder(spec, wanted)], auto_restart=False)
        agent.obey(Statement(number, [run]))

    async def obey() -> None:
        order(1, wanted=True)
        while await off_loop(os.read, orders, 64):
            order(2, wanted=False)

    async def tell() -> None:
        while True:
            await agent.news.wait()
            agent.news.clear()
            write_json(folder / VIEW, VIEW_VERSION, agent.snapshot()["runs"][_NAME][_NAME])

    # On Windows, a read that waits on standard input holds up whatever else touches that handle.
    orders = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    await first_of(obey(), tell(), agent.work())


def main(role: str, folder: Path) -> None:
    daemon = Daemon("The scratch agent", folder)
    daemon.run(lambda lock: _work(role, folder, lock), asyncio.new_event_loop())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
