"""Runs the controller for as long as a fleet runs, an order is undelivered or somebody looks."""

import asyncio
import gc
import os
import sys
from functools import partial
from pathlib import Path

from ..launchers.agent.daemons import first_of
from ..launchers.agent.files import write_json
from ..launchers.agent.system import heap
from ..launchers.agent.wire.enrolment import Enrolment
from ..launchers.plan import LOCAL
from . import reserve
from .home import API_FILE_VERSION, Home
from .selecting import new_loop

_IDLE_TIME = 15.0
_TRIM_INTERVAL = 30.0


async def _run(home: Home) -> None:
    reserve.withdraw(home.api_file)  # its port may be somebody else's by now
    # Only under the lock, so that a controller that is not needed costs little.
    gc.disable()  # what imports make stays, so looking it over would only delay the start
    from . import run_clock
    from .api import Api
    from .controller import Controller
    from .hosts import identity, local_agent
    from .hosts.admission import Admission
    from .hosts.door import Door
    from .hosts.enrolling import Enrolling
    from .routes.groups import groups

    gc.freeze()
    gc.enable()

    async def idle() -> None:
        while (
            controller.undelivered
            or controller.alerts.is_busy
            or enrolling.expects_a_call
            or api.unused_for < _IDLE_TIME
        ):
            await asyncio.sleep(_IDLE_TIME / 3)

    folder = home.controller().folder
    reserve.release(folder)
    controller = Controller(home)
    run_clock.use(run_clock.RunClock(folder, lambda: bool(controller.undelivered)))
    tls, fingerprint = identity.load(folder)
    admission = Admission(controller)
    port = Door(tls, admission.admit_local).open_on_loopback()
    enrolment = Enrolment(LOCAL, admission.local_token, "127.0.0.1", port, fingerprint, str(folder))
    await reserve.once_there_is_room(partial(enrolment.save, home.agent().folder))
    enrolling = Enrolling(controller, Door(tls, admission.admit_enrolled), fingerprint)

    told_to_quit = asyncio.Event()
    api = Api(groups(controller, enrolling, told_to_quit.set))
    entry = {"port": await api.open(), "token": api.token, "pid": os.getpid()}
    await reserve.once_there_is_room(partial(write_json, home.api_file, API_FILE_VERSION, entry))

    await first_of(
        local_agent.keep(controller),
        controller.count_silence(),
        controller.alerts.work(),
        controller.reboots.watch(),
        enrolling.keep_the_port_open(),
        reserve.keep(folder),
        _hand_back_memory(),
        told_to_quit.wait(),
        idle(),
    )
    await api.close()


async def _hand_back_memory() -> None:
    """Links that have ended lie in cycles with their buffers, and a flood leaves a large heap."""
    while True:
        await asyncio.sleep(_TRIM_INTERVAL)
        gc.collect()
        heap.trim()


def main() -> None:
    home = Home(Path(sys.argv[1]).parent)
    home.controller().run(lambda lock: _run(home), new_loop())


if __name__ == "__main__":
    main()
