"""The HTTP layer on a real socket, with a policy that always says 1."""

import contextlib
import errno
import itertools
import re
import select
import socket

import pytest

from rlfleet.client import PolicyClient, PolicyServerError
from rlfleet.policy.play import Refusal
from rlfleet.policy.serving import connections
from rlfleet.policy.serving.port import Port
from rlfleet.policy.serving.routes import RefusalLog
from rlfleet.policy.serving.stalls import StallWatch
from rlfleet.policy.settings import CannotStart
from tests.policy.servers import settings
from tests.policy.serving.loops import HEALTH, POST, Loop, answer_on, is_closed, posting
from tests.waiting import wait_for

GOOD = {"episode": "a", "step": 0, "observation": [0, 0, 0, 0]}
ANSWERED = (200, {"step": 0, "action": 1})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Loop(settings(tmp_path_factory.mktemp("run"))) as server:
        yield server


@pytest.fixture(autouse=True)
def bystander(server):
    """Another client, in the middle of an episode that must lose nothing."""
    client = PolicyClient(server.url, patience=10)
    episode = client.start_episode()
    client.get_action(episode, [0] * 4)
    steps = server.experience.totals().steps
    yield
    assert client.get_action(episode, [0] * 4) == 1
    assert server.experience.totals().steps == steps + 1
    client.close()


def everything_from(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def test_a_step_needs_three_fields(server):
    assert server.send(posting(GOOD)) == ANSWERED


def test_health_names_the_protocol(server):
    status, health = server.send(HEALTH)
    assert (status, health["protocol"]) == (200, 1)


@pytest.mark.parametrize(
    "request_", [b"HEAD / HTTP/1.0\n\n", b"HEAD /health?a HTTP/1.1\r\nConnection: Close\r\n\r\n"]
)
def test_head_has_no_body_and_a_connection_is_closed_on_request(server, request_):
    with server.connect() as connection:
        connection.sendall(request_)
        assert re.fullmatch(rb"HTTP/1.1 200 .*close\r\n\r\n", everything_from(connection), re.S)


def test_the_body_of_a_get_is_never_taken_for_a_request(server):
    with server.connect() as connection:
        connection.sendall(
            b"GET / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(HEALTH), HEALTH)
        )
        assert everything_from(connection).count(b"200 OK") == 1


def test_a_client_that_expects_100_gets_it(server):
    head, body = posting(GOOD, b"Expect: 100-continue\r\n").split(b"\r\n\r\n")
    with server.connect() as connection:
        connection.sendall(head + b"\r\n\r\n")
        assert connection.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert answer_on(connection) == ANSWERED


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("observation", [0, 0, 0]),
        ("observation", [0, 0, 0, float("nan")]),
        ("observation", [0, 0, 0, 10**400]),
        ("observation", {"a": 1}),
        ("reward", float("inf")),
        ("reward", "1"),
        ("action", 2),
        ("step", -1),
        ("step", None),
        ("episode", ["a"]),
        ("episode", "x" * 129),
        ("end", ["terminated"]),
        ("training", 0),
        ("rewrad", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_field_is_named(server, field, value):
    status, answer = server.send(posting({**GOOD, field: value}))
    assert (status, answer["error"]["field"]) == (400, field)
    assert field in answer["error"]["message"]


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{}", b"\x80\x04\x95", b"[" * 100_000, b"9" * 5000],
    ids=["empty", "list", "no fields", "binary", "deep", "long number"],
)
def test_a_body_that_is_no_step_is_refused(server, body):
    assert server.send(posting(body))[0] == 400


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        (b"\x16\x03\x01 junk\r\n\r\n", 400, "Bad"),
        (b"x" * 70_000, 414, "HTTP"),
        (POST.replace(b"v1", b"v2") + b"\r\n", 404, "speaks version 1"),
        (POST.replace(b"application/json", b"text/plain") + b"\r\n", 415, "Content-Type"),
        (POST + b"\r\n", 411, "Content-Length"),
        (POST + b"Content-Length: -1\r\n\r\n", 411, "Content-Length"),
        (POST + b"Content-Length: 99999999999\r\n\r\n", 413, "observation"),
        (POST + b"Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n", 411, "Content-Length"),
        (POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400, "twice"),
        (POST + b"no colon\r\n\r\n", 400, "Bad header"),
        (POST + b"A: b\r\n" * 101 + b"\r\n", 431, "headers"),
        (POST.replace(b"POST", b"PUT") + b"\r\n", 501, "not PUT"),
        (b"PRI * HTTP/2.0\r\n\r\n", 505, "HTTP/1.1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_request_that_breaks_the_protocol_is_told_how(server, request_, status, words):
    answered, answer = server.send(request_)
    assert answered == status
    assert words in answer["error"]["message"]


def test_an_oversized_observation_reaches_the_client_as_an_error_not_as_a_lost_server(server):
    client = PolicyClient(server.url, patience=0)
    episode = client.start_episode()
    with pytest.raises(PolicyServerError, match=r"box of shape \[4\]"):
        client.get_action(episode, [0.25] * 1_000_000)
    assert client.get_action(episode, [0] * 4) == 1
    client.close()


def test_a_request_may_stall_at_any_byte_and_holds_nobody_up(server):
    with server.connect() as slow:
        slow.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in posting(GOOD):
            slow.sendall(bytes([byte]))
            assert server.send(HEALTH)[0] == 200
        assert answer_on(slow) == ANSWERED


def test_clients_that_wait_at_one_time_are_decided_together(server):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(server.connect()) for _ in range(8)]
        assert server.send(HEALTH)[0] == 200  # so they have all been accepted
        with server.paused():
            for number, client in enumerate(clients):
                client.sendall(posting({**GOOD, "episode": f"together {number}"}))
        assert [answer_on(client) for client in clients] == [ANSWERED] * 8
    assert server.batch_sizes[-1] == 8


def test_pipelined_requests_are_answered_in_order_even_after_the_client_has_finished(server):
    steps = ({**GOOD, "episode": "piped", "step": n, "training": False} for n in range(200))
    with server.connect() as connection:
        connection.sendall(b"".join(map(posting, steps)))
        connection.shutdown(socket.SHUT_WR)
        numbers = re.findall(rb'"step": ?(\d+)', everything_from(connection))
    assert [*map(int, numbers)] == [*range(200)]


def test_a_client_that_never_reads_is_not_read_from_until_it_does(server):
    with socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.settimeout(30)
        deaf.connect(server.address)
        assert server.send(HEALTH)[0] == 200
        with server.paused():
            (end,) = (each for each in server.connections._open if is_end_of(deaf, each.socket))
            end.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        deaf.sendall(HEALTH * 1000 + b"GET / HTTP/1.0\r\n\r\n")
        wait_for(lambda: end.events == connections.EVENT_WRITE, "its answers to back up")
        assert server.send(posting(GOOD)) == ANSWERED
        assert len(end.unsent) < 500
        assert everything_from(deaf).count(b"200 OK") == 1001


def is_end_of(client, accepted):
    with contextlib.suppress(OSError):
        return accepted.getpeername() == client.getsockname()


def test_half_sent_requests_are_bounded_in_total(server, monkeypatch):
    monkeypatch.setattr(connections, "MAX_HELD_BYTES", 100_000)
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(server.connect()) for _ in range(10)]
        for each in stalled:
            each.sendall(POST + b"Content-Length: 999999\r\n\r\n" + bytes(30_000))
        wait_for(lambda: len(select.select(stalled, [], [], 0)[0]) == 7, "seven to be dropped")
        assert server.send(posting(GOOD)) == ANSWERED


def test_past_the_limit_the_longest_silent_connection_makes_way(server, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 5)
    with contextlib.ExitStack() as stack:
        busy, idle = (stack.enter_context(server.connect()) for _ in range(2))
        while not select.select([idle], [], [], 0)[0]:
            assert len(server.connections._open) < 50
            busy.sendall(HEALTH)
            assert answer_on(busy)[0] == 200
            newcomer = stack.enter_context(server.connect())
            newcomer.sendall(posting(GOOD))
            assert answer_on(newcomer) == ANSWERED
        assert is_closed(idle)


def test_refusals_are_logged_on_one_line_each_and_never_drown_the_log(capsys):
    now = 0
    log = RefusalLog(lambda: now)
    for now in itertools.chain([0] * 100, [59, 61, 62]):
        log.add(Refusal(None, f"at {now}\nTraceback"), "10.0.0.7")
    assert capsys.readouterr().err.splitlines() == [
        *["Refused a request from 10.0.0.7: at 0?Traceback"] * 5,
        "Refused a request from 10.0.0.7 (and 96 others since the last such line): at 61?Traceback",
    ]


def test_a_log_that_cannot_be_written_does_not_turn_a_refusal_into_a_failure():
    class FullDisk:
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    log = RefusalLog()
    with contextlib.redirect_stderr(FullDisk()):
        log.add(Refusal(None, "wrong"), "10.0.0.7")
    assert log.count == 1


def test_a_loop_that_stands_still_is_logged_once_with_its_place(capsys):
    watch = StallWatch()
    for _ in range(20):
        watch.has_moved = True
        watch.look()
    assert not capsys.readouterr().err
    for _ in range(20):
        watch.look()
    said = capsys.readouterr().err
    assert said.count("no client has been answered for 5 s") == 1
    assert "in test_a_loop_that_stands_still" in said


def test_rllibs_own_client_is_told_which_import_to_change(server):
    status, answer = server.send(b"POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\n\x80\x04N.")
    assert status == 404
    assert "from rlfleet.client import PolicyClient" in answer["error"]["message"]


def test_it_has_its_loopback_port_to_itself(server):
    host, port = server.port.socket.getsockname()
    assert host == "127.0.0.1"
    with pytest.raises(CannotStart, match=f"port {port}"):
        Port(host, port)
