"""Tells the agent that this process makes progress, and how well it does."""

from __future__ import annotations

import json
import os
import socket
import sys
import threading
import time
from typing import Any, Callable, SupportsFloat, SupportsInt

from .log import tell_the_log

_PROTOCOL = 1
_TOUCH_INTERVAL = 0.05  # a work loop may call heartbeat() a million times a second
_SEND_TIMEOUT = 5.0
_RETRY_INTERVAL = 5.0
_NAME_LIMIT = 1000

_next_touch = 0.0
_left_out: set[str] = set()
_reported: set[str] = set()


def heartbeat() -> None:
    """Say "I made progress". Call it from the work loop, never from a timer.

    It never raises, and does nothing outside a fleet.
    """
    global _next_touch
    now = time.monotonic()
    if now < _next_touch:
        return
    _next_touch = now + _TOUCH_INTERVAL
    path = os.environ.get("RLFLEET_HEARTBEAT_FILE")
    if path:
        try:  # noqa: SIM105 - contextlib would only slow the import
            os.utime(path)
        except OSError:
            pass


def report(step: SupportsInt | None = None, **scalars: SupportsFloat | None) -> None:
    """Add a point to the curve of each scalar.

    Without `step`, a report follows the one before it by one step. A value may be anything
    that `float()` takes, such as a NumPy or PyTorch scalar. `None` is left out, and so is
    anything else, with one notice. It never raises, and does nothing outside a fleet.
    """
    if not os.environ.get("RLFLEET_REPORT_ADDRESS"):
        return
    numbers = {name: _as(float, name, value) for name, value in scalars.items()}
    values = {name: value for name, value in numbers.items() if value is not None}
    if len(_reported) < _NAME_LIMIT:
        _reported.update(values)
    send({"step": _as(int, "step", step), "values": values})


def tell_of(kind: str, name: object, step: int) -> None:
    """A `checkpoint` or a `resume`. To an older controller it is a report of no values."""
    send({"mark": kind, "name": str(name), "step": int(step), "values": {}})


def unreported(values: dict[str, float]) -> dict[str, float]:
    """A curve has one source, so the hook leaves alone those that the program reports itself."""
    return {name: value for name, value in values.items() if name not in _reported}


def send(message: dict[str, Any], mark: bytes = b"") -> None:
    if address := os.environ.get("RLFLEET_REPORT_ADDRESS"):
        _channel.send(address, mark + json.dumps(message).encode() + b"\n")


def _as(number: Callable[[Any], float], name: str, value: object) -> float | None:
    try:
        return None if value is None else number(value)
    except Exception:  # whatever a library's own conversion raises
        if name not in _left_out:
            _left_out.add(name)
            tell_the_log(f"report() leaves out {name}, which is no number.")
        return None


class _Channel:
    """The connection to the agent. Trouble on it costs points, never the program."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.RLock()  # a signal's handler may report too
        self._socket: socket.socket | None = None
        self._next_try = 0.0

    def send(self, address: str, line: bytes) -> None:
        with self._lock:
            if time.monotonic() < self._next_try:
                return
            try:
                (self._socket or self._connect(address)).sendall(line)
            except (OSError, ValueError):
                if self._socket:
                    self._socket.close()
                self._socket = None
                self._next_try = time.monotonic() + _RETRY_INTERVAL

    def _connect(self, address: str) -> socket.socket:
        port, token = address.split(":")
        self._socket = socket.create_connection(("127.0.0.1", int(port)), _SEND_TIMEOUT)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.sendall(json.dumps({"protocol": _PROTOCOL, "token": token}).encode() + b"\n")
        # Once the agent has answered, it reads this connection to its end, even if we exit now.
        if not self._socket.recv(1):
            raise ConnectionRefusedError
        return self._socket


_channel = _Channel()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_channel.forget)
