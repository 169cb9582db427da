"""A real agent keeps a player in step with a real port. A plain socket stands in for gRPC."""

import socket
import threading

import pytest

from rlfleet.client.mlagents.players_port import Port
from tests.ports import free_port
from tests.waiting import wait_for

# It plays on when its connection ends, as Unity does when it has missed its trainer.
PLAYER = """
import socket, time
try:
    trainer = socket.create_connection(("127.0.0.1", {port}))
    trainer.sendall(b"PRI * HTTP/2.0")
    while True:
        time.sleep(0.05)
except KeyboardInterrupt:
    raise SystemExit(1)
"""
IMPATIENT_AGENT = """
import runpy
from rlfleet.launchers.agent import seat
seat.LEAVING_TIME = 0.5
runpy.run_module("rlfleet.launchers.agent", run_name="__main__")
"""


class Visit:
    silence = 0.0

    def __init__(self, grpc):
        self.grpc_port = grpc.getsockname()[1]
        self.has_begun, self.has_ended = threading.Event(), threading.Event()
        self.begin, self.end = self.has_begun.set, self.has_ended.set


@pytest.fixture
def grpc():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


@pytest.fixture
def number():
    return free_port()


@pytest.fixture
def open_port(number):
    ports = []
    yield lambda: ports.append(Port(number)) or ports[-1]
    for port in ports:
        port.close()


def test_a_port_turns_away_probes_and_a_second_player_and_sees_its_own_go(open_port, number, grpc):
    def call(greeting):
        caller = socket.create_connection(("127.0.0.1", number), 30)
        caller.sendall(greeting)
        return caller

    visit = Visit(grpc)
    open_port().expect(visit)
    call(b"").close()
    with call(b"GET / HTTP/1.1\r\n\r\n") as probe:
        assert probe.recv(9) == b""
    assert not visit.has_begun.is_set()

    with call(b"PRI * HTTP/2.0") as player, grpc.accept()[0] as served:
        with call(b"PRI * HTTP/2.0") as second:
            assert second.recv(9) == b""
        served.sendall(b"!")
        assert (served.recv(99), player.recv(9)) == (b"PRI * HTTP/2.0", b"!")
        assert not visit.has_ended.is_set()
        player.close()
        assert visit.has_ended.wait(30)


@pytest.mark.slow
def test_a_player_waits_for_its_port_and_is_blamed_only_when_the_trainer_drops_it(
    host, tmp_path, open_port, number, grpc
):
    def welcome(port):
        visit = Visit(grpc)
        port.expect(visit)
        assert visit.has_begun.wait(60)

    player = host.launch_python(tmp_path, PLAYER.format(port=number), player_port=number)
    player.wait_until(detail="waiting for the server", attempt=0)
    welcome(port := open_port())
    wait_for(lambda: player.view()["heartbeat_age"] is not None, "a heartbeat")

    port.close()
    player.wait_until(state="waiting", attempt=1)
    welcome(port := open_port())
    player.wait_until(state="running", attempt=2)

    port.drop("It is\nfrozen.", is_frozen=True)
    (hang,) = wait_for(player.troubles, "the hang")
    assert hang["summary"] == "was dropped by the trainer. It is frozen."


@pytest.mark.slow
def test_a_player_that_never_connects_or_hangs_up_and_runs_on_is_hung(
    host, tmp_path, open_port, number, grpc
):
    host.kill_agent()
    host.start_agent("-c", IMPATIENT_AGENT)
    port = open_port()
    port.expect(visit := Visit(grpc))
    asleep = "import time; time.sleep(600)"
    player = host.launch_python(tmp_path, asleep, player_port=number, heartbeat_timeout=1)
    hang = wait_for(player.troubles, "the silence")[0]
    assert (hang["trigger"], "heartbeat" in hang["summary"]) == ("hang", True)

    player = host.launch_python(tmp_path, PLAYER.format(port=number), player_port=number)
    assert visit.has_begun.wait(60)
    port.expect(Visit(grpc))  # as its worker does once the connection has ended
    hang = wait_for(player.troubles, "the hang")[0]
    assert (hang["trigger"], hang["summary"]) == ("hang", "left the trainer, but did not end")
