"""Finds where a server really listens, since scripts have their address and port written in."""

from __future__ import annotations

import logging
import re
import time
from typing import TYPE_CHECKING, Callable, Collection

from ...monitors.probes import Address, Probe, ask, spelled
from .statement import Launch, RunOrder
from .supervision import State, Trouble
from .system import port_owners
from .system.loopback import LOOPBACK
from .threads import off_loop

if TYPE_CHECKING:
    from .process import Process

HINT_TIME = 10.0  # on one other port and doing nothing, a server's status says so
IDLE_TIME = 60.0  # after that long, it is no longer on its way to its own
BUSY_TIME = 300.0  # the same, whatever it does, and even if it was told its port
WORKERS_TIME = 30.0  # RLlib's workers take the ports that follow the first, in any order

_WORKERS = 64
_BUSY_CPU = 10
_SECOND_LOOK = 10.0  # between looks at a server that was found elsewhere
_OWN_NAMES = (LOOPBACK, "localhost", "::1")
_WILDCARDS = {"0.0.0.0": LOOPBACK, "::": "::1"}

log = logging.getLogger(__name__)


def mismatch(found: Address, expected: Address) -> str:
    return f"listens on {spelled(found)}, expected {spelled(expected)}"


def names_port(launch: Launch, port: int) -> bool:
    return launch_has(launch, rf"\{{(server_url|port)\}}|(^|[:=]){port}\b")


def launch_has(launch: Launch, pattern: str) -> bool:
    """In its command, or in a variable that the user gave it."""
    variables = (text for name, text in launch.env.items() if not name.startswith("RLFLEET_"))
    return any(re.search(pattern, text) for text in (*launch.command, *variables))


class Search:
    """Tells a server's own port from those that it opens on its way up. It is free of I/O."""

    def __init__(self, port: int, any_port: bool, was_told: bool = False) -> None:
        self.hint: Address | None = None  # worth a word, but too doubtful to act on
        self._port = port
        self._any_port = any_port
        self._idle_time = BUSY_TIME if was_told else IDLE_TIME
        self._suspect: Address | None = None
        self._since = self._idle_since = 0.0

    def see(
        self, sockets: Collection[Address], word: Address | None, busy: bool, now: float
    ) -> Address | None:
        """`sockets` are those of its tree, and `word` is RLlib's own."""
        self.hint = None
        if on_the_port := [each for each in sockets if each[1] == self._port]:
            return _way_to(on_the_port)
        if not self._any_port:
            return None
        # Of several ports, as Ray has, there is no telling which one is for the clients.
        has_one_port = len({port for _, port in sockets}) == 1
        suspect = _way_to([word]) if word else _way_to(sockets) if has_one_port else None
        if suspect != self._suspect:
            self._suspect, self._since, self._idle_since = suspect, now, now
        elif busy:
            self._idle_since = now
        if word:
            is_sure = not 0 < word[1] - self._port <= _WORKERS or now - self._since >= WORKERS_TIME
        else:
            idle = now - self._idle_since
            is_sure = idle >= self._idle_time or now - self._since >= BUSY_TIME
            self.hint = suspect if idle >= HINT_TIME else None
        return suspect if is_sure else None


class Listening:
    """Of one attempt. A server that has answered where it should is looked for nowhere else."""

    def __init__(self, warn: Callable[[Trouble], None]) -> None:
        self.found: Address | None = None  # None: where it is expected, or nowhere yet
        self.warning = ""
        self._warn = warn
        self._search: Search | None = None
        self._has_warned = False
        self._looked_at = 0.0

    async def look(self, server: Process, order: RunOrder, pids: list[int]) -> None:
        attempt, expected, now = server.attempt, order.server_address, time.monotonic()
        if not attempt:
            return
        word = attempt.hook.listens_at
        if not expected:
            self.found = word and _way_to([word])
            return
        is_due = bool(self.warning) and (not self.found or now - self._looked_at >= _SECOND_LOOK)
        if expected[0] not in _OWN_NAMES or not (server.state is State.STARTING or is_due):
            return
        self._looked_at = now
        if not self._search:
            port = expected[1]
            # A health URL on a port of its own says nothing of where the clients are served.
            any_port = port == order.server_port
            self._search = Search(port, any_port, names_port(server.spec.launch, port))
        try:
            sockets = await off_loop(port_owners.addresses, pids)
        except OSError as error:
            log.warning("The sockets of the server could not be read: %s", error)
            return
        busy = bool(server.usage and (server.usage.cpu_percent or 0) > _BUSY_CPU)
        found = self._search.see(sockets, word, busy, now)
        if not found and not self.found:
            hint = self._search.hint if server.state is State.STARTING else None
            self.warning = f"it {mismatch(hint, expected)}" if hint else ""
        if not found or found == self.found:
            return
        if found == expected or await off_loop(_takes_connections, expected):
            found = None
        if server.attempt is attempt:
            self._settle(found, expected)

    def _settle(self, found: Address | None, expected: Address) -> None:
        self.found, self.warning = found, ""
        if not found or found[1] == expected[1]:
            return
        summary = mismatch(found, expected)
        self.warning = f"it {summary}"
        if not self._has_warned:
            self._has_warned = True
            advice = (
                f"It is left running, and probed there. Set `port = {found[1]}` in [server], or"
                " have the script take its port from `{port}`. Then Stop and Start."
            )
            self._warn(Trouble("probe", summary, fingerprint=summary, advice=advice))


def _way_to(sockets: Collection[Address]) -> Address:
    """Loopback if that will do, and IPv4 before IPv6."""
    ways = [(_WILDCARDS.get(host, host), port) for host, port in sockets]
    return min(ways, key=lambda way: (way[0] != LOOPBACK, ":" in way[0], way))


def _takes_connections(address: Address) -> bool:
    """It may all the same: `::` can cover IPv4, and a port can be forwarded."""
    return not ask(Probe("tcp", f"http://{spelled(address)}/", timeout=1.0)).problem
