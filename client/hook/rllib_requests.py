"""Gives the requests of RLlib's `PolicyClient` time-outs, and retries those that never connected.

The retry sits where the socket is opened, so nothing that was sent can be sent twice. The
program's other requests pass through unchanged.
"""

from __future__ import annotations

import socket
import sys
import threading
from time import monotonic, sleep
from typing import Any

from ..log import tell_the_log
from .patching import Method, around
from .waiting import CONNECT_TIMEOUT, LONGEST_TRY, Server

ANSWER_TIMEOUT = 600.0  # the server itself waits up to 300 s for an action
PATIENCE = 300.0

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
_WORTH_A_LINE = 2.0


class _Request:
    def __init__(self, address: str) -> None:
        self.address = address
        self.server = _servers.get(address) or _servers.setdefault(address, Server())
        self.waited = 0.0


_servers: dict[str, Server] = {}
_reached: set[str] = set()
_current = threading.local()


def patch(client: type) -> None:
    around(sys.modules["requests.adapters"].HTTPAdapter, "send", _send_in_time)
    around(sys.modules["urllib3.connection"].HTTPConnection, "_new_conn", _connect)
    around(client, "_send", _ask)


def _ask(send: Method, client: Any, /, *arguments: Any, **keywords: Any) -> Any:
    request = _current.request = _Request(str(client.address))
    try:
        with request.server:
            return send(client, *arguments, **keywords)
    finally:
        _current.request = None


def _send_in_time(send: Method, /, *arguments: Any, **keywords: Any) -> Any:
    if getattr(_current, "request", None) and keywords.get("timeout", "by position") is None:
        keywords["timeout"] = ANSWER_TIMEOUT
    return send(*arguments, **keywords)


def _connect(connect: Method, connection: Any) -> socket.socket:
    request = getattr(_current, "request", None)
    if not request:
        return connect(connection)
    # The same time-out bounds the sending, which for a batch of samples may be slow.
    timeout, connection.timeout = connection.timeout, CONNECT_TIMEOUT
    try:
        opened = _connect_patiently(connect, connection, request)
    finally:
        connection.timeout = timeout
    opened.settimeout(timeout if isinstance(timeout, (int, float)) else ANSWER_TIMEOUT)
    return opened


def _connect_patiently(connect: Method, connection: Any, request: _Request) -> socket.socket:
    pause, has_told = _FIRST_PAUSE, False
    while True:
        tried_at = monotonic()
        try:
            opened = _connect_by_ipv4_first(connect, connection)
            break
        except Exception as error:
            cause = error.__cause__ or error.__context__
            if not isinstance(cause, OSError) or _is_a_wrong_address(cause, request.address):
                raise
            request.server.did_not_connect(cause, tried_at)
            request.waited += min(monotonic() - tried_at, LONGEST_TRY) + pause
            if request.waited >= PATIENCE:
                raise
            if request.waited >= _WORTH_A_LINE and not has_told:
                has_told = True
                tell_the_log(f"waiting for the policy server at {request.address}.")
        sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
    request.server.connected()
    _reached.add(request.address)
    if has_told:
        tell_the_log(f"reached the policy server after {request.waited:.0f} s.")
    return opened


def _connect_by_ipv4_first(connect: Method, connection: Any) -> socket.socket:
    """RLlib's server listens on IPv4 alone, and its client connects anew for each step.

    `localhost` begins with ::1, whose refusal takes Windows 2 s.
    """
    if connection.host == "localhost":
        connection.host = "127.0.0.1"
        try:
            return connect(connection)
        except Exception:  # urllib3's own, which the next try raises too
            pass
        finally:
            connection.host = "localhost"
    return connect(connection)


def _is_a_wrong_address(error: OSError, address: str) -> bool:
    """Waiting mends neither a name that has never resolved, nor 0.0.0.0 on Windows."""
    is_suspect = isinstance(error, socket.gaierror) or error.errno == 10049
    return is_suspect and address not in _reached
