"""Carries out a fault, and says which processes it costs."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .census import FLEET, Resident
from .rig import Rig
from .schedule import WINDOWS, Fault

_LOSS = 30  # percent, in each direction
_DIES_WITH = {
    "client": ("client's child",),
    "server": ("server's child",),
    "server's child": ("server",),
    "agent": FLEET,
}


def casualties(fault: Fault, residents: list[Resident]) -> set[Resident]:
    """Who must be gone afterwards. Everybody else must live on."""
    if fault.deed != "kill" and fault.seconds is not None:
        return set()
    roles = (fault.role, *_DIES_WITH.get(fault.role, ()))
    return {each for each in residents if each.host == fault.host and each.role in roles}


@contextmanager
def inflicted(fault: Fault, rig: Rig, residents: list[Resident]) -> Iterator[None]:
    assert sys.platform == "linux"
    host = rig.hosts[fault.host]
    is_the_windows_client = (fault.host, fault.role) == (WINDOWS, "client")
    match fault.deed:
        case "kill" if is_the_windows_client:
            rig.windows.kill(rig.diaries[WINDOWS].pid)
            yield
        case "freeze" if is_the_windows_client and fault.seconds is None:
            rig.windows.suspend(rig.diaries[WINDOWS].pid)
            yield
        case "kill":
            _signal(residents, fault.host, [fault.role], signal.SIGKILL)
            yield
            if fault.role == "window":
                rig.close_window()
                rig.open_window()
        case "freeze":
            roles = [fault.role, *["server's child"] * (fault.role == "server")]
            _signal(residents, fault.host, roles, signal.SIGSTOP)
            yield
            if fault.seconds is not None:
                _signal(residents, fault.host, roles, signal.SIGCONT)
        case "partition":
            host.partition()
            yield
            host.heal()
        case "packet loss":
            host.lose(_LOSS)
            yield
            host.heal()
        case "full disk":
            with rig.disks[fault.host].full():
                yield
        case "clock jump":
            clock = rig.clocks[fault.host]
            clock.set(clock.offset + fault.jump)
            yield
        case "flood":
            rig.diaries[fault.host].flood_order.touch()
            yield


def _signal(residents: list[Resident], host: str, roles: list[str], number: int) -> None:
    for each in residents:
        if each.host == host and each.role in roles:
            with suppress(ProcessLookupError):  # a witness tells of that
                os.kill(each.pid, number)
