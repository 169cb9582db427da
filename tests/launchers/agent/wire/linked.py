"""The two ends of a link, on loopback."""

import asyncio
import socket
from contextlib import asynccontextmanager

from rlfleet.launchers.agent.wire.link import Link


@asynccontextmanager
async def linked():
    """The controller's end and the agent's, both listening."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        dialled = socket.create_connection(server.getsockname())
        ends = [server.accept()[0], dialled]
    links = [Link(*await asyncio.open_connection(sock=end)) for end in ends]
    listening = [asyncio.ensure_future(link.listen()) for link in links]
    try:
        yield links
    finally:
        for link in links:
            link.abort()
        await asyncio.gather(*listening, return_exceptions=True)
