"""Carries steps to the policy server on kept-alive connections, and waits out its restarts."""

from __future__ import annotations

import json
import os
import re
import socket
import threading
import time
from functools import lru_cache
from typing import Any, NamedTuple

from .hook.waiting import CONNECT_TIMEOUT, Server
from .log import tell_the_log
from .wire import COMPACT, JSON, REQUEST_LIMIT, STEP_PATH, from_compact, to_compact, to_json

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
_LONGEST_HEAD = 16 * 1024


class PolicyServerError(RuntimeError):
    """The server refused a request, and would refuse it again. `field` names the part at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class InvalidStep(PolicyServerError, ValueError):
    """What the server would refuse, found before it was sent."""


class _Head(NamedTuple):
    status: int
    is_compact: bool
    length: int | None  # None if the body ends with the connection
    stays_open: bool


class PolicyConnection:
    """Requests and their answers, with a socket for each thread that asks at the same moment.

    It writes HTTP itself, since `http.client` takes longer over a step than the server does.
    No proxy is ever used.
    """

    def __init__(self, address: str, timeout: float, patience: float, token: str | None) -> None:
        if not (timeout > 0 and patience >= 0):
            raise ValueError("timeout must be above 0 seconds, and patience 0 or more.")
        if token and not token.isprintable():
            raise ValueError("The token has a line break or another control character. Remove it.")
        self._address = address
        self._timeout = timeout
        self._patience = patience
        self._place = host, port = _host_and_port(address)
        lines = [
            f"POST {STEP_PATH} HTTP/1.1",
            f"Host: [{host}]:{port}" if ":" in host else f"Host: {host}:{port}",
            *([f"Authorization: Bearer {token}"] if token else []),
        ]
        self._head = "".join(f"{line}\r\n" for line in lines).encode()
        self._content_type = COMPACT
        self._server = Server()
        self._idle: list[socket.socket] = []
        self._telling = threading.Lock()  # held by the one thread that tells the log of a wait
        self._pid = os.getpid()

    def ask(self, step: dict[str, Any]) -> tuple[Any, bool]:
        """The action that answers a step, and whether it came in the compact form.

        After `PolicyServerError` or `TypeError`, the server has not taken the step.
        """
        if self._pid != os.getpid():  # after a fork, the sockets and the lock are the parent's
            self.close()
            self._pid, self._telling = os.getpid(), threading.Lock()
        kind = self._content_type
        request = self._request(step, kind)
        with self._server:
            head, body = self._exchange_patiently(request)
        if head.status == 415 and kind == COMPACT:  # an earlier release, which takes JSON alone
            self._content_type = JSON
            return self.ask(step)
        try:
            answer = from_compact(body)[0] if head.is_compact else json.loads(body)
            if head.status == 200 and "step" in answer:
                return answer["action"], head.is_compact
            field, message = answer["error"]["field"], answer["error"]["message"]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise PolicyServerError(
                f"What answers at {self._address} (HTTP {head.status}) is not RL Fleet's policy"
                ' server. Check the address, and that the fleet\'s server has kind = "policy".'
            ) from None
        raise PolicyServerError(f"The policy server refused the step: {message}", field)

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _request(self, step: dict[str, Any], kind: str) -> bytes:
        body = to_compact(step) if kind == COMPACT else to_json(step)
        if len(body) > REQUEST_LIMIT:
            raise InvalidStep(
                f"The observation takes {len(body) / 2**20:.1f} MiB, and a request may have"
                f" {REQUEST_LIMIT // 2**20} MiB. Send a smaller one.",
                "observation",
            )
        layout = b"%bContent-Type: %b\r\nContent-Length: %d\r\n\r\n%b"
        return layout % (self._head, kind.encode(), len(body), body)

    def _exchange_patiently(self, request: bytes) -> tuple[_Head, bytes]:
        started = time.monotonic()
        pause = 0.0  # the first retry is at once: the server may just have closed an idle socket
        connection = self._take_idle()
        telling = False
        try:
            while True:
                try:
                    answer = self._exchange(connection or self._connect(), request)
                    break
                except OSError as error:
                    if pause and time.monotonic() - started >= self._patience:
                        raise ConnectionError(
                            f"The policy server at {self._address} has not answered for"
                            f" {time.monotonic() - started:.0f} s. Check that it runs, and its log."
                        ) from error
                    if pause and not telling and (telling := self._telling.acquire(False)):
                        tell_the_log(f"waiting for the policy server at {self._address}.")
                time.sleep(pause)
                connection, pause = None, min(2 * pause or _FIRST_PAUSE, _LONGEST_PAUSE)
        finally:
            if telling:
                self._telling.release()
        if telling:
            tell_the_log(f"the policy server answered after {time.monotonic() - started:.0f} s.")
        return answer

    def _take_idle(self) -> socket.socket | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _connect(self) -> socket.socket:
        tried_at = time.monotonic()
        try:
            connection = socket.create_connection(self._place, min(self._timeout, CONNECT_TIMEOUT))
        except OSError as error:
            self._server.did_not_connect(error, tried_at)
            raise
        self._server.connected()
        connection.settimeout(self._timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def _exchange(self, connection: socket.socket, request: bytes) -> tuple[_Head, bytes]:
        reusable = False
        try:
            connection.sendall(request)
            head, start = _receive_head(connection)
            if head.status == 503:
                raise ConnectionError("the server is too busy")
            body = start if len(start) == head.length else _receive_body(connection, head, start)
            reusable = head.stays_open and len(body) == head.length
            return head, body
        finally:
            if reusable:
                self._idle.append(connection)
            else:  # also on Ctrl+C: a late answer must never be taken for that of the next request
                connection.close()


def _receive_head(connection: socket.socket) -> tuple[_Head, bytes]:
    """An answer's head, and as much of its body as came with it."""
    received = b""
    while len(received) < _LONGEST_HEAD and (data := connection.recv(_LONGEST_HEAD)):
        received += data
        if (end := received.find(b"\r\n\r\n")) >= 0:
            return _read_head(received[: end + 2]), received[end + 4 :]
    raise ConnectionError("the answer is not HTTP" if received else "the server hung up")


@lru_cache(maxsize=64)  # a server's heads differ in little but the length
def _read_head(text: bytes) -> _Head:
    first = re.match(rb"HTTP/1\.([01]) (\d{3})[ \r]", text)
    if not first:
        raise ConnectionError("the answer is not HTTP")
    headers = dict(re.findall(r"\n([^:\r]+):[ \t]*([^\r]*)", text.decode("latin-1").lower()))
    length = re.fullmatch(r"[0-9]{1,18}", headers.get("content-length", "").strip())
    if "transfer-encoding" in headers:  # no policy server's, so its body is not worth reading
        return _Head(int(first[2]), False, 0, False)
    return _Head(
        status=int(first[2]),
        is_compact=headers.get("content-type", "").startswith(COMPACT),
        length=int(length[0]) if length else None,
        stays_open=first[1] == b"1" and "close" not in headers.get("connection", ""),
    )


def _receive_body(connection: socket.socket, head: _Head, start: bytes) -> bytes:
    body = bytearray(start)
    most = REQUEST_LIMIT if head.length is None else min(head.length, REQUEST_LIMIT)
    while len(body) < most and (data := connection.recv(min(most - len(body), 1024 * 1024))):
        body += data
    if head.length is not None and len(body) < head.length:
        raise ConnectionError("the answer was cut short")
    return bytes(body)


def fleets_token(address: str) -> str | None:
    """The token of this process's fleet, if that is its server's address: no other may see it."""

    def place(url: str) -> tuple[str, int]:
        host, port = _host_and_port(url)
        return "127.0.0.1" if host == "localhost" else host, port

    token, own = os.environ.get("RLFLEET_SERVER_TOKEN"), os.environ.get("RLFLEET_SERVER_URL")
    return token if token and own and place(address) == place(own) else None


def _host_and_port(address: str) -> tuple[str, int]:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(address if "://" in address else f"http://{address}")
        if parts.scheme == "http" and parts.hostname:
            return parts.hostname, parts.port or 80
    except ValueError:
        pass
    raise ValueError(
        f'A policy server\'s address is like "http://127.0.0.1:9900", not {address!r}.'
    )
