"""Reads the requests of every connection and writes their answers, all on one thread."""

import contextlib
import errno
import socket
import time
from selectors import EVENT_READ, EVENT_WRITE
from typing import Protocol

from ...client.wire import REQUEST_LIMIT
from ..play import Refusal
from . import http
from .access import Access
from .http import Answer, Head, Request
from .long_bodies import LongBodies, is_long
from .polling import Selector

MAX_CONNECTIONS = 2000
MAX_HELD_BYTES = 256 * 1024 * 1024  # of all requests that are half read and answers half written

_IDLE_TIMEOUT = 600
_STRANGER_TIMEOUT = 10  # until a connection has shown the token, where one is needed
_DISCARD_TIMEOUT = 2
_HEAD_LIMIT = 64 * 1024
_STRANGER_LIMIT = 4 * 1024
_READ_SIZE = 256 * 1024
_ACCEPTS_IN_A_TURN = 16
_SWEEP_INTERVAL = 0.25
_PARSING_INTERVAL = 0.002  # between two looks at whether a long body is parsed


class Routes(Protocol):
    def body_length(self, head: Head) -> int:
        """How much to read after this head. Raises `Refusal` to leave the body unread."""
        ...

    def answer(self, requests: list[Request]) -> list[Answer]: ...

    def refuse(self, refusal: Refusal, peer: str) -> Answer: ...


class _Connection:
    def __init__(self, socket: socket.socket, peer: str, is_stranger: bool) -> None:
        self.socket = socket
        self.peer = peer
        self.is_stranger = is_stranger
        self.heard = time.monotonic()
        self.received = bytearray()
        self.searched = 0  # so far, `received` has no end of a head
        self.head: Head | None = None  # of the request whose body is awaited or answered
        self.length = 0
        self.unsent = memoryview(b"")
        self.events = EVENT_READ  # none while its long body is parsed
        self.held = 0
        self.to_discard: int | None = None  # set once it is to be closed

    @property
    def patience(self) -> float:
        if self.to_discard is not None:
            return _DISCARD_TIMEOUT
        return _STRANGER_TIMEOUT if self.is_stranger else _IDLE_TIMEOUT


class Connections:
    """In each turn a connection gets one read and one answer, so none can starve another.

    Nothing more is read from a connection until what it has sent is answered, and the answers sent.
    """

    def __init__(
        self, listener: socket.socket, access: Access, routes: Routes, long_bodies: LongBodies
    ) -> None:
        self._listener = listener
        self._access = access
        self._routes = routes
        self._long_bodies = long_bodies
        self._open: set[_Connection] = set()
        self._pipelining: dict[_Connection, None] = {}  # they may hold a whole request already
        self._held = 0
        self._next_sweep = 0.0
        self._buffer = memoryview(bytearray(_READ_SIZE))
        self._selector = Selector()
        listener.setblocking(False)
        self._selector.register(listener, EVENT_READ)

    def turn(self) -> None:
        """Wait for a moment at most, and answer together all the requests that are complete."""
        due, self._pipelining = self._pipelining, {}
        wait = _PARSING_INTERVAL if self._long_bodies.is_busy else _SWEEP_INTERVAL
        ready = self._selector.select(0 if due else wait)
        now = time.monotonic()
        for key, events in ready:
            connection = key.data
            if connection is None:
                self._accept()
            elif connection in due or connection not in self._open:
                continue
            elif events & EVENT_WRITE:
                self._write(connection)
            elif self._read(connection, now):
                due[connection] = None
        asking = {each: request for each in due if (request := self._request_of(each))}
        if asking := asking | self._long_bodies.advance():
            answers = self._routes.answer([*asking.values()])
            for (connection, request), answer in zip(asking.items(), answers, strict=True):
                head = request.head
                left_unread = head.has_body and not request.body
                self._answer(connection, answer, closing=left_unread or not head.keeps_alive)
        if now >= self._next_sweep:
            self._next_sweep = now + _SWEEP_INTERVAL
            for connection in [each for each in self._open if now - each.heard > each.patience]:
                self._drop(connection)

    def close(self) -> None:
        for connection in [*self._open]:
            self._drop(connection)
        self._selector.close()
        self._long_bodies.close()

    def _accept(self) -> None:
        for _ in range(_ACCEPTS_IN_A_TURN):
            try:
                accepted, (peer, _) = self._listener.accept()
            except OSError as error:  # nobody waits, or who did has gone
                if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS):
                    self._make_a_place()
                return
            if len(self._open) >= MAX_CONNECTIONS:
                self._make_a_place()
            accepted.setblocking(False)
            with contextlib.suppress(OSError):  # the first read will tell
                accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection = _Connection(accepted, peer, is_stranger=self._access.token is not None)
            self._open.add(connection)
            self._selector.register(accepted, EVENT_READ, connection)

    def _make_a_place(self) -> None:
        """To turn the newcomer away would let idle connections shut out clients and the probe."""
        if self._open:
            connection = min(self._open, key=lambda each: (not each.is_stranger, each.heard))
            reason = f"with {len(self._open):,} connections open, the longest silent is closed"
            self._routes.refuse(Refusal(None, reason, 503), connection.peer)
            self._drop(connection)

    def _read(self, connection: _Connection, now: float) -> bool:
        """Whether it has sent more of a request."""
        room = _READ_SIZE
        if connection.is_stranger and connection.to_discard is None:
            room = _STRANGER_LIMIT - len(connection.received)
        try:
            count = connection.socket.recv_into(self._buffer, room)
        except BlockingIOError:
            return False
        except OSError:
            count = 0
        if connection.to_discard is not None:
            connection.to_discard -= count
            connection.heard = now
            if not count or connection.to_discard <= 0:
                self._drop(connection)
            return False
        if not count:
            self._drop(connection)
            return False
        if not connection.is_stranger:  # who must not stay by sending a byte now and then
            connection.heard = now
        connection.received += self._buffer[:count]
        return True

    def _request_of(self, connection: _Connection) -> Request | None:
        if connection not in self._open or connection.to_discard is not None:
            return None
        try:
            head = connection.head or self._take_head(connection)
        except Refusal as refusal:
            self._refuse_unread(connection, refusal)
            return None
        if head is None or len(connection.received) < connection.length or connection.unsent:
            self._count_held(connection)
            return None
        body = bytes(connection.received[: connection.length])
        del connection.received[: connection.length]
        request = Request(head, body, connection.peer)
        if not is_long(request):
            return request
        self._long_bodies.add(connection, request)
        self._watch(connection, 0)
        self._count_held(connection)
        return None

    def _take_head(self, connection: _Connection) -> Head | None:
        received = connection.received
        limit = _STRANGER_LIMIT if connection.is_stranger else _HEAD_LIMIT
        if not (end := http.HEAD_END.search(received, connection.searched, limit)):
            if len(received) >= limit:
                raise http.overlong(bytes(received), limit)
            connection.searched = max(len(received) - 2, 0)
            return None
        size = end.end()
        head = connection.head = http.parse_head(bytes(received[:size]))
        del received[:size]
        connection.searched = 0
        if connection.is_stranger:
            connection.heard = time.monotonic()
            connection.is_stranger = not self._access.admits(head.authorization)
        connection.length = self._routes.body_length(head)
        if head.expects_continue and len(received) < connection.length:
            connection.unsent = memoryview(http.CONTINUE)
            self._write(connection)
        return head

    def _refuse_unread(self, connection: _Connection, refusal: Refusal) -> None:
        self._answer(connection, self._routes.refuse(refusal, connection.peer), closing=True)

    def _answer(self, connection: _Connection, answer: Answer, closing: bool) -> None:
        if connection not in self._open:
            return
        connection.unsent = memoryview(http.render(answer, connection.head, closing))
        connection.head = None
        if closing:  # to close with data unread would reset the line, answer and all
            connection.to_discard = 2 * REQUEST_LIMIT
            connection.heard = time.monotonic()
            connection.received.clear()
        self._write(connection)

    def _write(self, connection: _Connection) -> None:
        try:
            connection.unsent = connection.unsent[connection.socket.send(connection.unsent) :]
            if not connection.unsent and connection.to_discard is not None:
                connection.socket.shutdown(socket.SHUT_WR)
        except BlockingIOError:
            pass
        except OSError:
            return self._drop(connection)
        if not connection.unsent:
            connection.unsent = memoryview(b"")  # an empty slice would keep the whole answer
            if connection.received:
                self._pipelining[connection] = None
        self._watch(connection, EVENT_WRITE if connection.unsent else EVENT_READ)
        return self._count_held(connection)

    def _watch(self, connection: _Connection, events: int) -> None:
        if events == connection.events:
            return
        if connection.events:
            self._selector.unregister(connection.socket)
        if events:
            self._selector.register(connection.socket, events, connection)
        connection.events = events

    def _count_held(self, connection: _Connection) -> None:
        held = len(connection.received) + len(connection.unsent.obj)  # pyright: ignore[reportArgumentType]
        if not connection.events:
            held += connection.length
        if held == connection.held or connection not in self._open:
            return
        self._held += held - connection.held
        connection.held = held
        while self._held > MAX_HELD_BYTES:
            # By size and silence both, so that a large request that is moving is spared.
            now = time.monotonic()
            worst = max(self._open, key=lambda each: each.held * (now - each.heard + 0.01))
            reason = "half-sent requests and unread answers fill their room, so one is dropped"
            self._routes.refuse(Refusal(None, reason, 503), worst.peer)
            self._drop(worst)

    def _drop(self, connection: _Connection) -> None:
        self._open.remove(connection)
        self._held -= connection.held
        self._long_bodies.discard(connection)
        self._watch(connection, 0)
        connection.socket.close()
