"""Ports of this host: which are free, and listening on one for its own processes."""

from __future__ import annotations

import asyncio
import errno
import random
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Callable, Literal

LOOPBACK = "127.0.0.1"  # not "localhost", which on Windows first tries IPv6 for two seconds

# Below the ports that Linux (from 32768) and Windows (from 49152) lend to outgoing connections,
# one of which could otherwise take a port while its holder restarts.
_PICKING_RANGE = range(20000, 32768)
# Windows lets a socket bind an address while another holds the wildcard, and the other way round.
_ADDRESSES = (
    (socket.AF_INET, "0.0.0.0"),
    (socket.AF_INET, LOOPBACK),
    (socket.AF_INET6, "::"),
    (socket.AF_INET6, "::1"),
)
_WSAEACCES = 10013
_BACKLOG = 1024


class Listener:
    """Not asyncio's server: on Windows, one connection that is reset early closes its port."""

    def __init__(self, port: int, on_connection: Callable[[socket.socket], object]) -> None:
        """`on_connection` is called on the running loop. Raises OSError if the port is taken."""
        self._loop = asyncio.get_running_loop()
        self._on_connection = on_connection
        self._is_open = True
        self._socket = socket.socket()
        try:
            option = socket.SO_EXCLUSIVEADDRUSE if sys.platform == "win32" else socket.SO_REUSEADDR
            self._socket.setsockopt(socket.SOL_SOCKET, option, 1)
            self._socket.bind((LOOPBACK, port))
            self._socket.listen(_BACKLOG)
        except BaseException:
            self._socket.close()
            raise
        self.port: int = self._socket.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._is_open = False
        with suppress(OSError):  # each system has its own way to end a waiting `accept`
            if sys.platform == "win32":
                self._socket.close()
            else:
                self._socket.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with self._socket:
            while self._is_open:
                try:
                    connection, _ = self._socket.accept()
                except OSError:
                    time.sleep(0.01)
                else:
                    self._loop.call_soon_threadsafe(self._hand_over, connection)

    def _hand_over(self, connection: socket.socket) -> None:
        if self._is_open:
            self._on_connection(connection)
        else:
            connection.close()


def unlent_ports() -> list[int]:
    """Some ports to try, none of which the system lends to an outgoing connection."""
    return random.SystemRandom().sample(_PICKING_RANGE, 100)


def refusal(port: int) -> Literal["in-use", "forbidden"] | None:
    """Try binding. It never listens, so no firewall asks the user anything."""
    for family, address in _ADDRESSES:
        try:
            with socket.socket(family) as trial:
                if sys.platform != "win32":  # there, it would take the port from its holder
                    trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                trial.bind((address, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return "in-use"
            if error.errno in (errno.EACCES, _WSAEACCES):
                return "forbidden"
    return None
