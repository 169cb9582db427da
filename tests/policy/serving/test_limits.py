"""The largest requests, at the real server's limit and one past it, with its memory capped."""

import socket
import sys

import psutil
import pytest

from tests.policy.servers import Server
from tests.policy.serving.loops import POST, answer_on, posting

pytestmark = pytest.mark.slow

KIB, MIB = 2**10, 2**20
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


def with_a_head_of(size, body):
    """Or with the shortest, if that is longer."""

    def padded(count):
        return posting(body, b"Padding: %b\r\nAuthorization: Bearer secret\r\n" % (b"x" * count))

    return padded(size + len(body) - len(padded(0)))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is a limit of Linux's")
def test_a_request_may_have_16_mib_a_thousand_agents_and_4_kib_before_its_token(
    tmp_path, monkeypatch
):
    def connect():
        return socket.create_connection(("127.0.0.1", server.port), 120)

    def send(body, head=0):
        with connect() as connection:
            connection.sendall(with_a_head_of(head, body))
            return answer_on(connection)

    def send_an_endless_head():
        with connect() as stranger:
            for piece in (POST, *[b"x" * MIB] * (2 * ROOM // MIB)):
                stranger.sendall(piece)

    monkeypatch.setenv("RLFLEET_LISTEN_HOST", "0.0.0.0")  # on loopback, nobody is a stranger
    monkeypatch.setenv("RLFLEET_SERVER_TOKEN", "secret")
    with Server(tmp_path, **WIDE) as server:
        (serving,) = psutil.Process(server.wait_until_serving().process.pid).children()
        serving.rlimit(psutil.RLIMIT_DATA, (serving.memory_info().data + ROOM,) * 2)

        assert [send(agents(1), 4 * KIB + past)[0] for past in (0, 1)] == [200, 431]
        with pytest.raises(ConnectionError):
            send_an_endless_head()
        with connect() as client:
            for size, status in ((0, 200), (64 * KIB, 200), (64 * KIB + 1, 431)):
                client.sendall(with_a_head_of(size, agents(1)))
                assert answer_on(client)[0] == status

        assert send(agents(1000).ljust(16 * MIB + 1))[0] == 413
        assert "more than 1,000 agents" in send(agents(1001))[1]["error"]["message"]
        nested = b"[[[[[[[[]]]]]]]],"
        wasteful = step(b'"a": [%b0]' % (nested * (16 * MIB // len(nested) - 9)))
        assert [send(wasteful)[0] for _ in range(2)] == [400, 400]
        status, answer = send(agents(1000).ljust(16 * MIB))
        assert (status, len(answer["action"])) == (200, 1000)
