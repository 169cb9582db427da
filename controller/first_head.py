"""Hears a caller of the local API up to the end of its first head, and turns a long one away.

That head has the token, so its sender is still a stranger. aiohttp limits only each of its lines.
"""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress

from ..launchers.agent.wire.link import STRANGER_FRAME_LIMIT

_END = re.compile(rb"[^\r\n]\r?\n\r?\n")  # blank lines may also come before a request
_ERROR = json.dumps(
    {"error": f"A request's line and headers may have at most {STRANGER_FRAME_LIMIT} bytes."}
).encode()
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n"
    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(_ERROR), _ERROR)
)


class FirstHead(asyncio.Protocol):
    """Once that is whole, it hands the connection to the protocol that `serve` makes."""

    def __init__(self, serve: Callable[[], asyncio.Protocol]) -> None:
        self._serve = serve
        self._received = b""
        self._is_refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        if self._is_refused:  # to close with data unread would reset the line, answer and all
            return
        self._received += data
        if _END.search(self._received, 0, STRANGER_FRAME_LIMIT):
            successor = self._serve()
            self._transport.set_protocol(successor)
            successor.connection_made(self._transport)
            successor.data_received(self._received)
        elif len(self._received) >= STRANGER_FRAME_LIMIT:
            self._received, self._is_refused = b"", True
            self._transport.write(_REFUSAL)
            with suppress(OSError):  # the caller has left
                self._transport.write_eof()
