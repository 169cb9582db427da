"""Who runs on each host, as the kernel tells it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tools.testnet import network_of

FLEET = ("client", "client's child", "server", "server's child")  # the roles that are the user's

# The first of these words that a command line has, alone or at the end of a path, says its role.
_ROLES = {
    "-c": None,  # go-betweens, which name what they start
    "nsenter": None,
    "child": "client's child",
    "bot.py": "client",
    "rlfleet.policy.serving": "server's child",
    "rlfleet.policy": "server",
    "rlfleet.controller": "controller",
    "rlfleet.launchers.agent": "agent",
    "--agent": "agent",
    "agent.pyz": "agent's parent",
    "rlfleet.app.window": "window",
    "wineserver64": "wineserver",
    "wineserver": "wineserver",
}
_ENDED = (b"Z", b"X")


class Resident(NamedTuple):
    host: str
    role: str
    pid: int
    born: int  # in ticks since this machine's boot

    @property
    def post(self) -> tuple[str, str]:
        """Which its successor will have too."""
        return self.host, self.role

    def __str__(self) -> str:
        return f"the {self.role} on {self.host} (pid {self.pid})"


def take(hosts: Mapping[str, str]) -> list[Resident]:
    """`hosts` has their names by `network_of`. No process of another network is ever listed."""
    found: dict[Resident, int] = {}
    for pid in psutil.pids():
        with suppress(OSError):
            if (host := hosts.get(network_of(pid))) and (role := _role_of(pid)):
                state, parent, *rest = _read(pid, "stat").rpartition(b") ")[2].split()
                if state not in _ENDED:
                    found[Resident(host, role, pid, int(rest[17]))] = int(parent)
    # Between its fork and its exec, a child looks like its parent.
    roles = {each.pid: each.role for each in found}
    return [each for each, parent in found.items() if roles.get(parent) != each.role]


def _role_of(pid: int) -> str | None:
    arguments = _read(pid, "cmdline").decode(errors="replace").replace("\\", "/").split("\0")
    words = {argument.rpartition("/")[2] for argument in arguments}
    return next((role for word, role in _ROLES.items() if word in words), None)


def _read(pid: int, name: str) -> bytes:
    return Path(f"/proc/{pid}/{name}").read_bytes()
