"""The wire between an agent and the controller: frames over TLS, dialled by the agent.

A frame is two big-endian 32-bit lengths, a JSON object with a `type`, and raw bytes. Types and
fields that a side does not know are ignored, so adding one needs no new protocol version. A frame
with an `ask` number is a question, and gets an `answer` frame with that number.
"""

from __future__ import annotations

import asyncio
import itertools
import json
import logging
import socket
import struct
import sys
import time
from contextlib import suppress
from typing import Any, Awaitable, Callable, Dict, Tuple

from .clock import until_next

PROTOCOL = 1
FRAME_LIMIT = 16 * 1024 * 1024
STRANGER_FRAME_LIMIT = 4 * 1024
SILENCE_LIMIT = 8  # seconds; both sides speak at least every two
UNKNOWN_QUESTION = "the other side is of another version of RL Fleet"

_LENGTHS = struct.Struct(">II")
_PING_INTERVAL = 2
_TURN = 0.01  # seconds of handling frames, after which others get the loop
_BACKLOG_LIMIT = 4 * FRAME_LIMIT
_OPEN_QUESTIONS = 64  # of the other side's
_TCP_RTO_MAX_MS = 44  # Linux 6.15 and later

Message = Dict[str, Any]
Frame = Tuple[Message, bytes]

log = logging.getLogger(__name__)


class LinkError(Exception):
    """The link is of no more use."""


class FellSilent(LinkError):
    def __init__(self) -> None:
        super().__init__("the other side fell silent")


class Declined(Exception):
    """The answer to a question is no, for a reason that is fit to show. The link is sound."""


class Link:
    """One connection, on either side. Each part of a daemon adds its own handlers."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.own_address = _address(writer.get_extra_info("sockname"))
        self.peer_address = _address(writer.get_extra_info("peername"))
        self.is_open = True
        self.heard_at = time.time()  # to show, never to decide by
        self.time_of_day: Callable[[], float] = time.time  # which its pings tell
        self._reader = reader
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._draining = asyncio.Lock()  # before Python 3.10, only one task may wait for that
        self._handlers: dict[str, Callable[[Message, bytes], None]] = {"answer": self._answered}
        self._answerers: dict[str, Callable[[Message], Awaitable[Frame]]] = {}
        self._on_close: list[Callable[[], None]] = []
        self._numbers = itertools.count(1)
        self._asked: dict[int, asyncio.Future[Frame]] = {}
        self._answering: set[asyncio.Future[None]] = set()
        self._is_listening = False
        self._ticks = self._heard_in = 0
        self._timer = self._loop.call_later(1, self._tick)
        _tune(writer.get_extra_info("socket"))

    @property
    def backlog(self) -> int:
        """The bytes that were sent and have not left yet."""
        try:
            return self._writer.transport.get_write_buffer_size() if self.is_open else 0
        except AttributeError:  # before Python 3.11, that is how TLS tells of a lost connection
            return 0

    def on(self, kind: str, handler: Callable[[Message, bytes], None]) -> None:
        """A handler that raises ends the link."""
        self._handlers[kind] = handler

    def answer(self, kind: str, answerer: Callable[[Message], Awaitable[Frame]]) -> None:
        """Answer such questions, each in a task of its own. The answerer may raise Declined."""
        self._answerers[kind] = answerer

    def on_close(self, callback: Callable[[], None]) -> None:
        self._on_close.append(callback)

    def send(self, kind: str, body: bytes = b"", /, **fields: Any) -> None:
        if self.is_open and not self._writer.is_closing():
            head = json.dumps({"type": kind, **fields}).encode()
            self._writer.write(_LENGTHS.pack(len(head), len(body)) + head + body)

    async def ask(self, kind: str, /, **fields: Any) -> Frame:
        """Raises Declined or LinkError. Somebody must be listening on this side."""
        if not self.is_open:
            raise LinkError("the connection was closed")
        number = next(self._numbers)
        answer = self._asked[number] = self._loop.create_future()
        self.send(kind, ask=number, **fields)
        try:
            return await answer
        finally:
            del self._asked[number]

    async def drain(self) -> None:
        try:
            async with self._draining:
                await self._writer.drain()
        except OSError:
            raise LinkError("the connection was closed") from None

    async def listen(self) -> None:
        """Hand each frame to its handler. It ends only by raising, and the link with it."""
        self._is_listening = True
        busy = 0.0
        try:
            while True:
                message, body = await self.receive()
                kind = message.pop("type")
                if "ask" in message:
                    self._take_question(kind, message)
                elif kind in self._handlers:
                    began = time.perf_counter()
                    self._handlers[kind](message, body)
                    busy += time.perf_counter() - began
                if busy > _TURN:  # frames that have come are read without a wait
                    busy = 0.0
                    await asyncio.sleep(0)
        finally:
            self.abort()

    async def receive(self, limit: int = FRAME_LIMIT) -> Frame:
        head_size, body_size = _LENGTHS.unpack(await self._read(_LENGTHS.size))
        if head_size + body_size > limit:
            raise LinkError(f"a frame of {head_size + body_size} bytes is over the limit")
        frame = await self._read(head_size + body_size)
        try:
            message = json.loads(frame[:head_size])
        except (ValueError, RecursionError):
            raise LinkError("a frame is not JSON") from None
        if not isinstance(message, dict) or not isinstance(message.get("type"), str):
            raise LinkError("a frame has no type")
        return message, frame[head_size:]

    def close(self) -> None:
        """Let what was sent leave first, if it does so in good time."""
        if self.is_open:
            self._writer.close()
            self._loop.call_later(SILENCE_LIMIT, self._writer.transport.abort)
            self._end()

    def abort(self) -> None:
        if self.is_open:
            self._writer.transport.abort()
            self._end()

    async def _read(self, size: int) -> bytes:
        """In pieces, so that a large frame on a slow network is not taken for silence."""
        pieces = []
        while size:
            try:
                piece = await self._reader.read(size)
            except OSError:
                piece = b""
            if not piece or not self.is_open:
                raise LinkError("the connection was closed")
            self._heard_in, self.heard_at = self._ticks, time.time()
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def ping(self) -> None:
        self.send("ping", time=self.time_of_day())

    def _tick(self) -> None:
        """Silence is counted in ticks, so time for which this side stood still is not counted."""
        self._ticks += 1
        self._timer = self._loop.call_later(until_next(1, self._loop.time()), self._tick)
        if self._ticks - self._heard_in >= SILENCE_LIMIT:
            self._reader.set_exception(FellSilent())
        elif self.backlog > _BACKLOG_LIMIT:
            self._reader.set_exception(LinkError("the other side speaks, but does not listen"))
        elif self._is_listening and self._ticks % _PING_INTERVAL == 0:
            self.ping()

    def _take_question(self, kind: str, question: Message) -> None:
        if len(self._answering) >= _OPEN_QUESTIONS:
            raise LinkError("the other side asks faster than it takes answers")
        task = asyncio.ensure_future(self._reply(kind, question))
        self._answering.add(task)
        task.add_done_callback(self._answering.discard)

    async def _reply(self, kind: str, question: Message) -> None:
        number = question.pop("ask")
        try:
            if kind not in self._answerers:
                raise Declined(UNKNOWN_QUESTION)
            fields, body = await self._answerers[kind](question)
        except Declined as reason:
            fields, body = {"declined": str(reason)}, b""
        except Exception as error:
            log.warning("A question of the kind %.40r went wrong: %.300r", kind, error)
            fields, body = {"declined": f"a fault in RL Fleet: {error!r:.300}"}, b""
        with suppress(LinkError):
            await self.drain()
            self.send("answer", body, **fields, to=number)

    def _answered(self, message: Message, body: bytes) -> None:
        answer = self._asked.get(message.pop("to"))
        if answer and not answer.done():
            if "declined" in message:
                answer.set_exception(Declined(message["declined"]))
            else:
                answer.set_result((message, body))

    def _end(self) -> None:
        self.is_open = False
        self._timer.cancel()
        for task in self._answering:
            task.cancel()
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(LinkError("the connection was closed"))
        for callback in self._on_close:
            callback()


def _tune(connection: socket.socket) -> None:
    """TCP doubles its pause after each loss, which draws an outage of 4 s out to a silence of 8."""
    with suppress(OSError, AttributeError):
        # asyncio does this only for sockets of its own making.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if sys.platform == "linux":
            connection.setsockopt(socket.IPPROTO_TCP, _TCP_RTO_MAX_MS, 1000)


def _address(socket_name: tuple[Any, ...] | None) -> str:
    return socket_name[0] if socket_name else ""
