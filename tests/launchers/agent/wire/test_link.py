"""How a link sets up its connection, and shares its loop."""

import asyncio
import socket
import sys
import time
from pathlib import Path

import pytest

from rlfleet.launchers.agent.wire.link import Declined, Link
from tests.launchers.agent.wire.linked import linked

TCP_RTO_MAX_MS = 44


@pytest.mark.skipif(
    sys.platform != "linux" or not Path("/proc/sys/net/ipv4/tcp_rto_max_ms").exists(),
    reason="it needs Linux 6.15",
)
def test_what_was_lost_is_sent_again_every_second_so_that_a_brief_outage_stays_brief():
    async def longest_pause(connection):
        link = Link(*await asyncio.open_connection(sock=connection))
        try:
            return connection.getsockopt(socket.IPPROTO_TCP, TCP_RTO_MAX_MS)
        finally:
            link.abort()
            await asyncio.sleep(0)

    with socket.create_server(("127.0.0.1", 0)) as server:
        assert asyncio.run(longest_pause(socket.create_connection(server.getsockname()))) == 1000


def test_slow_frames_that_came_together_leave_the_loop_to_others_in_between():
    async def order_of_work():
        def handle(*_):
            time.sleep(0.02)  # as a slow disk would
            done.append("frame")
            asyncio.get_running_loop().call_soon(done.append, "other")

        done = []
        async with linked() as (controller, agent):
            controller.on("span", handle)
            for _ in range(3):
                agent.send("span")
            with pytest.raises(Declined):
                await agent.ask("anything more")
        return done

    assert asyncio.run(order_of_work()) == ["frame", "other"] * 3
