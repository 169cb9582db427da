"""A server that listens beyond loopback takes steps only with the run's token."""

import contextlib
import select

import pytest

from rlfleet.client import PolicyClient, PolicyServerError
from rlfleet.policy.serving import connections
from rlfleet.policy.serving.access import Access
from rlfleet.policy.settings import CannotStart
from tests.policy.servers import settings
from tests.policy.serving.loops import HEALTH, POST, Loop, answer_on, is_closed, posting
from tests.waiting import wait_for

EXPOSED = {"RLFLEET_LISTEN_HOST": "0.0.0.0", "RLFLEET_SERVER_TOKEN": "secret"}
STEP = posting(
    {"episode": "a", "step": 0, "observation": [0] * 4}, b"Authorization: Bearer secret\r\n"
)


@pytest.fixture
def server(tmp_path):
    with Loop(settings(tmp_path), Access.given_in(EXPOSED)) as server:
        yield server


def client_of(server, token):
    return contextlib.closing(PolicyClient(server.url, patience=0, token=token))


def test_a_step_with_the_token_is_answered(server):
    assert server.port.socket.getsockname()[0] == "0.0.0.0"
    with client_of(server, "secret") as client:
        assert client.get_action(client.start_episode(), [0] * 4) == 1


@pytest.mark.parametrize("token", [None, "wrong", "secre", "secrét"])
def test_a_step_without_it_is_refused_and_leaves_no_trace(server, token):
    before = server.experience.totals()
    with client_of(server, token) as client, pytest.raises(PolicyServerError, match="token"):
        client.get_action(client.start_episode(), [0] * 4)
    assert server.experience.totals() == before


def test_each_step_on_a_connection_needs_it(server):
    with server.connect() as connection:
        connection.sendall(STEP)
        assert answer_on(connection)[0] == 200
        connection.sendall(STEP.replace(b"secret", b"public"))
        assert answer_on(connection)[0] == 401


def test_health_needs_no_token(server):
    assert server.send(HEALTH)[0] == 200


def test_a_stranger_gets_4_kib_and_no_invitation_to_send_more(server):
    assert server.send(POST + b"Padding: %b" % bytes(4096))[0] == 431
    with server.connect() as stranger:
        stranger.sendall(POST + b"Expect: 100-continue\r\nContent-Length: 9\r\n\r\n")
        assert stranger.recv(12) == b"HTTP/1.1 401"


def test_a_stranger_is_dropped_whether_silent_or_dripping_and_a_client_is_not(server, monkeypatch):
    with server.connect() as client:
        client.sendall(STEP)
        answer_on(client)
        monkeypatch.setattr(connections, "_STRANGER_TIMEOUT", 0.2)
        with server.connect() as silent, server.connect() as dripping:

            def drip():
                return select.select([dripping], [], [], 0)[0] or not dripping.send(b"G")

            wait_for(drip, "the server to hang up")
            assert is_closed(silent)
            assert is_closed(dripping)
        client.sendall(STEP)
        assert answer_on(client)[0] == 200


def test_strangers_cannot_crowd_out_a_client(server, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 3)
    with server.connect() as client, contextlib.ExitStack() as stack:
        client.sendall(STEP)
        answer_on(client)
        for _ in range(10):
            stack.enter_context(server.connect())
        assert server.send(HEALTH)[0] == 200
        client.sendall(STEP)
        assert answer_on(client)[0] == 200


@pytest.mark.parametrize("host", ["", "127.0.0.1"])
def test_on_loopback_no_token_is_asked_for(host):
    access = Access.given_in({**EXPOSED, "RLFLEET_LISTEN_HOST": host})
    assert (access.host, access.admits("")) == ("127.0.0.1", True)


@pytest.mark.parametrize(("host", "said"), [("0.0.0.0", "needs a token"), ("everyone", "IPv4")])
def test_it_never_listens_on_the_network_without_a_token(host, said):
    with pytest.raises(CannotStart, match=said):
        Access.given_in({"RLFLEET_LISTEN_HOST": host})
