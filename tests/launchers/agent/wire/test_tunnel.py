"""A connection through the tunnel behaves as a direct one does, and leads nowhere else."""

import gc
import os
import socket
from contextlib import suppress
from dataclasses import replace

import pytest

from rlfleet.launchers.agent.system.loopback import refusal
from rlfleet.launchers.agent.wire import streams, tunnel
from rlfleet.launchers.agent.wire.link import LinkError
from rlfleet.launchers.agent.wire.streams import CONTROLLER, WINDOW, Streams
from rlfleet.launchers.agent.wire.tunnel import Tunnels
from tests.launchers.agent.scripted import make_certificate
from tests.launchers.agent.trees.test_windows import not_on_wine
from tests.launchers.agent.wire.tunnelled import (
    RUN,
    Site,
    carries,
    fill,
    has_resets,
    is_reset,
    port_of,
    read_all,
    reset,
    send_all,
    turns_away,
)
from tests.ports import free_port
from tests.waiting import wait_for


class ToThePc:
    """In place of the controller's relay, which does not run on Python 3.8."""

    def __init__(self):
        self.hosts = {}

    def attach(self, host, link):
        self.hosts[host] = Streams(link, CONTROLLER, self._pass_on)

    def _pass_on(self, stream, run, trial):
        stream.mate = self.hosts["pc"].open(run, stream, trial=trial)
        if not stream.mate:
            stream.reset()


class Route:
    """From an entrance on `vm` to a server on `pc`."""

    def __init__(self, site):
        self.site = site
        self.server = site.server()
        self.pc, self.vm = site.host("pc"), site.host("vm")
        site.call(self.pc.exit, RUN, port_of(self.server))
        self.port = site.call(self.vm.entrance, RUN, None)

    def connect(self):
        """The client's socket and the server's."""
        return self.site.connect(self.port), self.site.accept(self.server)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))[0]


@pytest.fixture
def site(tls):
    site = Site(ToThePc(), tls)
    yield site
    site.close()


@pytest.fixture
def route(site):
    return Route(site)


def open_sockets():
    sockets = (each for each in gc.get_objects() if issubclass(type(each), socket.socket))
    return sum(each.fileno() != -1 for each in sockets)


def live_streams():
    gc.collect()
    return sum(type(each) is streams.Stream for each in gc.get_objects())


def test_streams_that_run_both_ways_at_once_arrive_whole_and_unmixed(site, route):
    expected = []
    for _ in range(3):
        ends = route.connect()
        for sender, receiver in (ends, ends[::-1]):
            data = os.urandom(9 * WINDOW + 1)
            site.pool.submit(send_all, sender, data)
            expected.append((site.pool.submit(read_all, receiver), data))

    assert all(reading.result() == data for reading, data in expected)


@pytest.mark.parametrize("first", ["client", "server"])
def test_a_side_that_has_ended_its_sending_still_gets_the_answer(site, route, first):
    client, server = route.connect()
    asker, answerer = (client, server) if first == "client" else (server, client)
    answer = os.urandom(3 * WINDOW)

    send_all(asker, b"question")
    assert read_all(answerer) == b"question"
    site.pool.submit(lambda: (answerer.sendall(answer), answerer.close()))

    assert read_all(asker) == answer


def test_a_request_is_on_its_way_before_anything_has_come_back(site):
    pc, vm = site.link("pc"), site.host("vm")

    send_all(site.connect(site.call(vm.entrance, RUN, None)), b"request")

    frames = []
    while len(frames) < 3:
        message, body = site.call(pc.receive)
        if message["type"] != "ping":
            frames.append((message["type"], body))
    assert frames == [("stream-open", b""), ("stream-data", b"request"), ("stream-end", b"")]


def test_a_server_and_its_client_may_share_a_host(site, route):
    client = site.connect(site.call(route.pc.entrance, RUN, None))

    assert carries(client, site.accept(route.server))


def test_a_server_that_refuses_shows_as_a_reset(site, route):
    route.server.close()

    assert turns_away(route.port)


@pytest.mark.parametrize("broken", ["client", "server"])
def test_a_broken_end_shows_as_a_reset_and_not_as_a_clean_end(route, broken):
    client, server = route.connect()
    assert carries(client, server)

    reset(client if broken == "client" else server)

    assert is_reset(server if broken == "client" else client)


def test_a_reset_survives_the_way_that_asyncio_closes_sockets_on_windows(site):
    if not has_resets():
        pytest.skip("this system sends no resets")
    server = site.server()
    client = site.connect(port_of(server))

    with tunnel._Socket(site.accept(server)) as sock:
        sock.shutdown(socket.SHUT_RDWR)

    assert is_reset(client)


def test_a_server_that_writes_to_a_client_that_has_gone_is_told(route):
    client, server = route.connect()

    client.close()

    with pytest.raises(ConnectionError):
        server.sendall(bytes(64 << 20))


def test_a_run_that_has_no_server_on_that_host_leads_nowhere(site, route):
    port = site.call(route.vm.entrance, "another-run", None)

    assert turns_away(port)
    site.call(route.vm.close, "another-run")


def test_a_stream_cannot_choose_its_port(site, route):
    other = site.server()
    controller = site.controller_links["pc"]

    site.call(controller.send, "stream-open", stream=-99, run=RUN, port=port_of(other))
    site.call(controller.send, "stream-data", b"hello", stream=-99)

    assert site.accept(route.server).recv(9) == b"hello"


@pytest.mark.parametrize("host", ["vm", "pc"])
def test_an_outage_resets_connections_and_the_same_port_works_after_it(site, route, host):
    client, server = route.connect()
    assert carries(client, server)

    site.cut(host)
    assert is_reset(client)
    assert is_reset(server)
    assert turns_away(route.port)
    assert not site.call(route.vm.reaches, RUN)

    site.host(host, getattr(route, host))
    assert site.call(route.vm.entrance, RUN, free_port()) == route.port
    assert carries(*route.connect())


def test_an_agent_that_never_had_a_link_turns_clients_away(site):
    tunnels = Tunnels()

    assert turns_away(site.call(tunnels.entrance, RUN, None))
    assert not site.call(tunnels.reaches, RUN)
    site.call(tunnels.close, RUN)


def test_the_server_is_reached_only_while_it_listens_and_sees_a_clean_end(site, route):
    assert site.call(route.vm.reaches, RUN)
    assert read_all(site.accept(route.server)) == b""

    route.server.close()
    assert not site.call(route.vm.reaches, RUN)


def test_a_host_that_does_not_answer_is_not_reached(site, monkeypatch):
    monkeypatch.setattr(tunnel, "_TRIAL_TIME", 0.05)
    site.link("pc")

    assert not site.call(site.host("vm").reaches, RUN)


def test_a_stream_may_be_opened_on_a_link_whose_loss_is_not_noticed_yet(site, monkeypatch):
    monkeypatch.setattr(tunnel, "_TRIAL_TIME", 0.05)
    link, tunnels = site.link("vm"), Tunnels()
    site.call(tunnels.attach, link)
    site.cut("vm")
    with suppress(LinkError):
        while True:
            site.call(link.receive)

    assert link.is_open
    assert not site.call(tunnels.reaches, RUN)


def test_the_entrance_takes_the_preferred_port_on_loopback_alone(site):
    port = free_port()

    assert site.call(site.host("vm").entrance, RUN, port) == port
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port), 30)


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0"])
def test_a_preferred_port_that_is_held_gives_way_to_one_that_is_never_lent(site, address):
    with socket.socket() as holder:
        holder.bind((address, free_port()))

        port = site.call(site.host("vm").entrance, RUN, port_of(holder))

        assert port != port_of(holder)
        assert 1024 < port < 32768


def test_the_entrance_leaves_a_servers_port_alone_while_that_is_down(site):
    pc, port = site.host("pc"), free_port()
    site.call(pc.exit, RUN, port)

    assert site.call(pc.entrance, RUN, port) != port


@pytest.mark.parametrize("host", ["vm", "pc"])
def test_closing_a_run_resets_its_connections(site, route, host):
    client, server = route.connect()
    assert carries(client, server)

    site.call(getattr(route, host).close, RUN)

    assert is_reset(client)
    assert is_reset(server)
    assert site.call(route.vm.reaches, RUN) == (host == "vm")


def test_the_port_of_a_closed_entrance_is_free_for_the_next_run(site, route):
    site.call(route.vm.close, RUN)

    wait_for(lambda: not refusal(route.port), "the port to be free")
    assert site.call(route.vm.entrance, RUN, route.port) == route.port
    assert carries(*route.connect())


def test_connections_that_are_reset_at_once_do_not_close_the_entrance(site, route):
    for _ in range(30):
        reset(site.connect(route.port))

    site.connect(route.port).sendall(b"still open")

    def greeting():
        with suppress(ConnectionError):
            return site.accept(route.server).recv(99)

    assert any(greeting() == b"still open" for _ in range(31))


@pytest.mark.parametrize("stalled", ["client", "server"])
def test_a_stalled_reader_holds_back_its_own_sender_and_nothing_else(site, route, stalled):
    client, server = route.connect()
    reader, sender = (client, server) if stalled == "client" else (server, client)

    sent = fill(sender)

    assert sent < 32 << 20  # nearly all of it in the system's buffers
    assert carries(*route.connect())
    sender.shutdown(socket.SHUT_WR)
    assert len(read_all(reader)) >= sent


def test_connections_past_the_limit_are_reset_until_one_has_ended(site, monkeypatch):
    few = replace(streams.AGENT, limit=3)
    monkeypatch.setattr(streams, "AGENT", few)
    monkeypatch.setattr(tunnel, "AGENT", few)
    route = Route(site)
    pairs = [route.connect() for _ in range(few.limit)]

    assert turns_away(route.port)
    assert all(carries(*pair) for pair in pairs)

    for end in pairs[0]:
        end.close()
    wait_for(lambda: site.call(route.vm.reaches, RUN), "room for another stream")


@pytest.mark.parametrize(
    "count",
    [60, pytest.param(3000, marks=[pytest.mark.slow, not_on_wine("there it takes minutes")])],
)
def test_short_connections_leave_nothing_behind_however_they_end(site, route, count):
    streams_before = live_streams()
    gc.disable()  # it would close sockets that were leaked
    try:
        sockets_before = open_sockets()
        for number in range(count):
            ends = list(route.connect())
            assert carries(*ends)
            if number % 2:
                ends.reverse()
            if number % 3:
                reset(ends[0])
                assert is_reset(ends[1])
            else:
                ends[0].close()
                assert read_all(ends[1]) == b""
            ends[1].close()

        wait_for(lambda: open_sockets() <= sockets_before, "every socket to be closed")
    finally:
        gc.enable()
    wait_for(lambda: live_streams() <= streams_before, "every stream to be gone")
