"""A player's port on the trainer: lets one player through to gRPC, and tells its agent how it does.

gRPC does not say when a caller has gone, so the port passes the bytes on and sees the end itself.
An agent greets with `rlfleet 1` and then gets a line at each change, and one a second:

    waiting           a player may connect
    playing           its player takes steps, or waits for the trainer
    silent            the trainer waits for its player, or clears up after it
    dropped REASON    the trainer has waited too long for its player
    refused REASON    the trainer cannot use what its player sends

Any other connection, such as a probe's, is closed and disturbs nothing.
"""

from __future__ import annotations

import socket
import threading
import time
from contextlib import suppress
from typing import Callable, Protocol

LOOPBACK = "127.0.0.1"

_AGENTS_GREETING = b"rlfleet 1\n"
_PLAYERS_GREETING = b"PRI * HTTP/2"
_GREETING_TIME = 10.0
_WORD_INTERVAL = 1.0
_REASON_LIMIT = 500
_AGENT_LIMIT = 4  # one is needed, but a broken connection is noticed late
_CHUNK = 256 * 1024


class Visit(Protocol):
    """One player's stay, as far as the port has to do with it."""

    grpc_port: int

    @property
    def silence(self) -> float:
        """For how long the trainer has been waiting for the player."""
        ...

    def begin(self) -> None: ...

    def end(self) -> None: ...


class Port:
    def __init__(self, number: int) -> None:
        """Raises OSError if it is taken."""
        self._listener = socket.create_server((LOOPBACK, number))
        self._lock = threading.RLock()
        self._is_open = True
        self._agents: list[socket.socket] = []
        self._visit: Visit | None = None
        self._player: socket.socket | None = None
        _in_the_background(self._accept)
        _in_the_background(self._keep_telling)

    def expect(self, visit: Visit) -> None:
        """Cut off the last player, and let the next one in."""
        with self._lock:
            if self._player:
                _cut(self._player)
            self._visit, self._player = visit, None
            self._tell(self._word)

    def drop(self, reason: str, is_frozen: bool) -> None:
        reason = " ".join(reason.split())[:_REASON_LIMIT]
        self._tell(f"{'dropped' if is_frozen else 'refused'} {reason}")

    def close(self) -> None:
        """Agents hear of it before their players do, and so hold no end against them."""
        with self._lock:
            self._is_open = False
            for each in (self._listener, *self._agents):
                _cut(each)
                each.close()
            self._agents.clear()

    @property
    def _word(self) -> str:
        if self._visit and not self._player:
            return "waiting"
        return "playing" if self._visit and self._visit.silence < _WORD_INTERVAL else "silent"

    def _keep_telling(self) -> None:
        while self._is_open:
            with self._lock:
                self._tell(self._word)
            time.sleep(_WORD_INTERVAL)

    def _tell(self, word: str) -> None:
        with self._lock:
            for agent in list(self._agents):
                try:
                    agent.sendall(word.encode(errors="replace") + b"\n")
                except OSError:
                    self._agents.remove(agent)
                    agent.close()

    def _accept(self) -> None:
        while self._is_open:
            try:
                _in_the_background(self._receive, self._listener.accept()[0])
            except OSError:
                time.sleep(0.01)

    def _receive(self, caller: socket.socket) -> None:
        with caller, suppress(OSError):
            caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            caller.settimeout(_GREETING_TIME)
            greeting = caller.recv(_CHUNK)
            if greeting == _AGENTS_GREETING:
                self._inform(socket.socket(fileno=caller.detach()))
            elif greeting.startswith(_PLAYERS_GREETING) and (visit := self._admit(caller)):
                try:
                    _pass_on(caller, greeting, visit.grpc_port)
                finally:
                    visit.end()

    def _inform(self, agent: socket.socket) -> None:
        agent.setblocking(False)  # one that reads nothing must not hold up the training
        with self._lock:
            self._agents.append(agent)
            while len(self._agents) > (_AGENT_LIMIT if self._is_open else 0):
                self._agents.pop(0).close()
            self._tell(self._word)

    def _admit(self, player: socket.socket) -> Visit | None:
        with self._lock:
            if not self._visit or self._player:
                return None
            self._player = player
            self._visit.begin()
            self._tell(self._word)
            return self._visit


def _pass_on(player: socket.socket, greeting: bytes, grpc_port: int) -> None:
    """Until either side has ended."""
    player.settimeout(None)
    with socket.create_connection((LOOPBACK, grpc_port)) as grpc:
        grpc.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        grpc.sendall(greeting)
        has_ended = threading.Event()
        _in_the_background(_copy, grpc, player, has_ended)
        _in_the_background(_copy, player, grpc, has_ended)
        has_ended.wait()  # the other may read on: on Windows only `close` ends that


def _copy(source: socket.socket, sink: socket.socket, has_ended: threading.Event) -> None:
    with suppress(OSError):
        while data := source.recv(_CHUNK):
            sink.sendall(data)
    _cut(source)
    _cut(sink)
    has_ended.set()


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _in_the_background(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, name="rlfleet-port", daemon=True).start()
