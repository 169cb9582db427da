"""The relay joins the streams of hosts, and one host's faults cost no other anything."""

import asyncio
import os
import tracemalloc
from contextlib import contextmanager

import pytest

from rlfleet.controller.hosts import identity, relay
from rlfleet.controller.hosts.relay import Relay
from rlfleet.launchers.agent.wire.streams import AGENT, CONTROLLER, WINDOW
from tests.launchers.agent.wire.tunnelled import (
    RUN,
    Site,
    carries,
    is_reset,
    port_of,
    read_all,
    send_all,
    turns_away,
)
from tests.waiting import wait_for

MIB = 1024 * 1024
OPEN = ("stream-open", b"", {"stream": 1, "run": RUN})


class ByHand:
    """A host whose frames the test writes. It reads nothing until it is told to listen."""

    def __init__(self, site, name):
        self.site = site
        self.link = site.link(name)
        self.controller = site.controller_links[name]
        self.heard = []
        self._marks = []
        self.controller.on("mark", lambda *_: self._marks.append(True))

    def listen(self):
        for kind in ("stream-open", "stream-data", "stream-end", "stream-reset", "order"):
            self.link.on(kind, lambda message, _, kind=kind: self.heard.append((kind, message)))
        self.site.listen(self.link)
        return self

    def send(self, frames):
        """Returns once the controller has dealt with them, or has ended the link."""

        async def work():
            for kind, body, fields in frames:
                self.link.send(kind, body, **fields)
                while self.link.backlog > MIB and self.controller.is_open:
                    await asyncio.sleep(0)
            self.link.send("mark")

        self._marks.clear()
        self.site.call(work)
        wait_for(lambda: self._marks or not self.controller.is_open, "the frames to arrive")

    def streams(self, kind):
        return [message.get("stream") for each, message in self.heard if each == kind]


@pytest.fixture
def site(tmp_path):
    def exit_of(host, run):
        return "server" if run == RUN and host != "outsider" else None

    site = Site(Relay(exit_of), identity.load(tmp_path)[0])
    yield site
    site.close()


@pytest.fixture
def server(site):
    server = site.server()
    site.call(site.host("server").exit, RUN, port_of(server))
    return server


def entrance(site, host):
    return site.call(site.host(host).entrance, RUN, None)


def full_streams(count):
    for number in range(1, count + 1):
        yield "stream-open", b"", {"stream": number, "run": RUN}
        yield "stream-data", bytes(WINDOW), {"stream": number}


@contextmanager
def memory_grows_by_less_than(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


def test_the_clients_of_several_hosts_each_get_their_own_answer(site, server):
    exchanges = []
    for host in ("vm1", "vm2", "vm3"):
        client, served = site.connect(entrance(site, host)), site.accept(server)
        data = os.urandom(5 * WINDOW)
        site.pool.submit(send_all, client, data)
        site.pool.submit(lambda served=served: send_all(served, read_all(served)[::-1]))
        exchanges.append((client, data))

    assert all(read_all(client) == data[::-1] for client, data in exchanges)


def test_a_host_that_may_not_use_the_tunnel_is_turned_away(site, server):
    assert turns_away(entrance(site, "outsider"))
    assert site.controller_links["outsider"].is_open


def test_the_server_is_reached_once_its_host_is_there(site):
    vm = site.host("vm")
    assert not site.call(vm.reaches, RUN)

    site.call(site.host("server").exit, RUN, port_of(site.server()))

    assert site.call(vm.reaches, RUN)


def test_a_lost_host_costs_only_its_own_connections(site, server):
    site.connect(entrance(site, "vm1"))
    lost = site.accept(server)
    kept = site.connect(entrance(site, "vm2")), site.accept(server)

    site.cut("vm1")

    assert is_reset(lost)
    assert carries(*kept)


def test_the_end_of_a_hosts_old_link_leaves_its_new_one_in_use(site, server):
    old = site.controller_links["server"]
    site.call(site.host("server").exit, RUN, port_of(server))

    site.call(old.abort)

    assert carries(site.connect(entrance(site, "vm")), site.accept(server))


def test_a_host_cannot_touch_the_streams_of_another(site, server):
    client, served = site.connect(entrance(site, "vm")), site.accept(server)
    kinds = ("stream-data", "stream-room", "stream-end", "stream-reset")

    ByHand(site, "other").send(
        (kind, b"junk", {"stream": number, "size": 1}) for kind in kinds for number in (1, -1)
    )

    assert carries(client, served)


def test_nothing_but_the_run_is_passed_on_to_the_servers_host(site):
    exit_host = ByHand(site, "server").listen()

    ByHand(site, "vm").send([("stream-open", b"", {"stream": 7, "run": RUN, "port": 22})])

    wait_for(lambda: exit_host.heard, "the stream to open")
    assert exit_host.heard == [("stream-open", {"stream": -1, "run": RUN, "trial": False})]


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([("stream-data", b"", {})], id="no number"),
        pytest.param([("stream-end", b"", {"stream": [1]})], id="a list for a number"),
        pytest.param([("stream-open", b"", {"stream": 10**99, "run": RUN})], id="a huge number"),
        pytest.param([("stream-open", b"", {"stream": -1, "run": RUN})], id="not its number"),
        pytest.param([("stream-open", b"", {"stream": 1, "run": {}})], id="no run"),
        pytest.param([OPEN, OPEN], id="opened twice"),
        pytest.param([OPEN, ("stream-data", bytes(WINDOW + 1), {"stream": 1})], id="too much"),
        pytest.param(
            [OPEN, ("stream-end", b"", {"stream": 1}), ("stream-data", b"x", {"stream": 1})],
            id="data after the end",
        ),
        *(
            pytest.param([OPEN, ("stream-room", b"", {"stream": 1, "size": size})], id=f"{size}")
            for size in (1, -1, "much", float("nan"))
        ),
    ],
)
def test_a_frame_against_the_rules_ends_the_link_of_its_sender_alone(site, server, frames):
    client, served = site.connect(entrance(site, "vm")), site.accept(server)
    faulty = ByHand(site, "faulty")

    faulty.send(frames)

    assert not faulty.controller.is_open
    assert carries(client, served)


def test_a_host_that_opens_too_many_streams_loses_its_link(site):
    exit_host, greedy = ByHand(site, "server").listen(), ByHand(site, "greedy")

    greedy.send(("stream-open", b"", {"stream": n + 1, "run": RUN}) for n in range(AGENT.limit))
    assert greedy.controller.is_open
    greedy.send([("stream-open", b"", {"stream": AGENT.limit + 1, "run": RUN})])

    assert not greedy.controller.is_open
    wait_for(lambda: len(exit_host.streams("stream-reset")) == AGENT.limit, "the resets")


def test_streams_past_what_the_servers_host_may_have_are_reset(site):
    exit_host = ByHand(site, "server").listen()
    for host in range(CONTROLLER.limit // AGENT.limit):
        ByHand(site, f"vm{host}").send(
            ("stream-open", b"", {"stream": n + 1, "run": RUN}) for n in range(AGENT.limit)
        )

    assert turns_away(entrance(site, "late"))
    assert exit_host.controller.is_open


def test_a_host_that_does_not_read_costs_bounded_memory_and_its_fullest_streams(site, monkeypatch):
    monkeypatch.setattr(relay, "HOLDING_LIMIT", 2 * MIB)
    deaf, vm = ByHand(site, "server"), ByHand(site, "vm").listen()
    small = 999

    with memory_grows_by_less_than(16 * MIB):
        vm.send(full_streams(100))
        vm.send([("stream-open", b"", {"stream": small, "run": RUN})])
        vm.send([("stream-data", b"small", {"stream": small})])
        vm.send((k, body, {**f, "stream": f["stream"] + 100}) for k, body, f in full_streams(300))

    wait_for(lambda: len(vm.streams("stream-reset")) > 200, "the resets")
    assert small not in vm.streams("stream-reset")
    assert deaf.controller.backlog < MIB
    assert vm.controller.is_open


def test_streams_that_come_and_go_do_not_pile_up_for_a_host_that_does_not_read(site):
    deaf, vm = ByHand(site, "server"), ByHand(site, "vm").listen()
    vm.send(full_streams(200))
    wait_for(lambda: site.call(lambda: deaf.controller.backlog), "the link to be crowded")

    vm.send(
        (kind, bytes(1024), {"stream": 999, "run": RUN})
        for _ in range(CONTROLLER.limit + 1)
        for kind in ("stream-open", "stream-data", "stream-reset")
    )

    assert deaf.controller.backlog < MIB
    assert not vm.streams("stream-reset")


def test_an_order_and_a_small_request_overtake_what_waits_for_a_crowded_link(site):
    slow, vm = ByHand(site, "server"), ByHand(site, "vm").listen()
    count = 300
    vm.send(full_streams(count))
    vm.send([("stream-open", b"", {"stream": 999, "run": RUN})])
    vm.send([("stream-data", b"small", {"stream": 999})])
    site.call(slow.controller.send, "order")

    slow.listen()

    frames = count * WINDOW // (32 * 1024) + 1
    wait_for(lambda: len(slow.streams("stream-data")) == frames, "all the data")
    arrivals = [
        message.get("stream") for kind, message in slow.heard if kind in ("order", "stream-data")
    ]
    assert arrivals.index(None) < frames / 2
    assert arrivals.index(-count - 1) < frames * 3 / 4
