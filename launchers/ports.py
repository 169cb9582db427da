"""Picks a free port for a server, and finds out who holds one that is not free."""

import socket
from dataclasses import dataclass
from typing import Literal

from .agent.system.loopback import LOOPBACK, refusal, unlent_ports


@dataclass(frozen=True)
class Holder:
    """What keeps a port from being bound. The system does not always tell which process."""

    reason: Literal["in-use", "forbidden"]
    pid: int | None = None
    program: str | None = None
    fleet_file: str | None = None  # if it is a process of a running fleet
    process: str | None = None  # its name in that fleet


def pick_port(count: int = 1) -> int:
    """The first of `count` free ones in a row."""
    for port in unlent_ports():
        if not any(map(refusal, range(port, port + count))):
            return port
    with socket.socket() as anywhere:
        anywhere.bind((LOOPBACK, 0))
        return anywhere.getsockname()[1]


def holder_of(port: int) -> Holder | None:
    """None if the port is free, or has only closed connections lingering on it."""
    reason = refusal(port)
    if reason is None:
        return None
    import psutil

    try:
        users = [c for c in psutil.net_connections("tcp") if c.laddr and c.laddr.port == port]
    except (psutil.Error, OSError, RuntimeError):
        users = []
    lingering = (psutil.CONN_TIME_WAIT, psutil.CONN_FIN_WAIT1, psutil.CONN_FIN_WAIT2)
    live = [user for user in users if user.pid or user.status not in lingering]
    if users and not live and reason == "in-use":
        return None
    live.sort(key=lambda user: user.status != psutil.CONN_LISTEN)
    if not live or not live[0].pid:
        return Holder(reason)
    pid = live[0].pid
    try:
        known = psutil.Process(pid).as_dict(["name", "environ"])
    except (psutil.Error, OSError):
        return Holder("in-use", pid)
    env = known["environ"] or {}
    return Holder(
        "in-use", pid, known["name"], env.get("RLFLEET_FLEET_FILE"), env.get("RLFLEET_PROCESS")
    )
