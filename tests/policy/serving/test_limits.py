"""The largest requests, at the real server's limit and one past it, with its memory capped."""

import socket
import sys

import psutil
import pytest

from tests.policy.servers import Server
from tests.policy.serving.loops import answer_on, posting

pytestmark = pytest.mark.slow

MIB = 2**20
WIDE = {
    "observation_space": {"type": "box", "shape": [300]},
    "multi_agent": True,
    "demonstrations": None,
}
ROOM = 1024 * MIB  # JSON at its most wasteful takes 50 times its size while it is parsed


def step(observation):
    return b'{"episode": "a", "step": 0, "observation": {%b}}' % observation


def agents(count):
    return step(b",".join(b'"%d": %a' % (agent, [0] * 300) for agent in range(count)))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is a limit of Linux's")
def test_a_request_may_have_16_mib_and_a_thousand_agents(tmp_path):
    def send(body):
        with socket.create_connection(("127.0.0.1", server.port), 120) as connection:
            connection.sendall(posting(body))
            return answer_on(connection)

    with Server(tmp_path, **WIDE) as server:
        (serving,) = psutil.Process(server.wait_until_serving().process.pid).children()
        serving.rlimit(psutil.RLIMIT_DATA, (serving.memory_info().data + ROOM,) * 2)

        assert send(agents(1000).ljust(16 * MIB + 1))[0] == 413
        assert "more than 1,000 agents" in send(agents(1001))[1]["error"]["message"]
        nested = b"[[[[[[[[]]]]]]]],"
        wasteful = step(b'"a": [%b0]' % (nested * (16 * MIB // len(nested) - 9)))
        assert [send(wasteful)[0] for _ in range(2)] == [400, 400]
        status, answer = send(agents(1000).ljust(16 * MIB))
        assert (status, len(answer["action"])) == (200, 1000)
