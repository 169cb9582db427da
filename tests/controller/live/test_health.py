"""What a series of probes amounts to."""

import pytest

from rlfleet.controller.live.health import Health
from rlfleet.monitors.probes import NO_CONNECTION, Answer, Probe

pytestmark = pytest.mark.portable

GOOD, MISS = Answer(0.002), Answer(5.0, "no answer within 5 s")


def health():
    return Health(Probe("http", "http://127.0.0.1:1/"))


def test_only_several_misses_in_a_row_are_a_hang():
    server = health()
    states = []
    for answer in (GOOD, MISS, MISS, GOOD, MISS, MISS, MISS):
        server.judge(answer, 1, False, 0)
        states.append((server.view["state"], bool(server.hung)))
    twice = [("healthy", False), ("missing", False), ("missing", False)] * 2
    assert states == [*twice, ("hung", True)]


def test_a_first_start_may_take_any_time():
    server = health()
    for now in (0, 10**5):
        server.judge(MISS, 1, True, now)
    assert (server.view["state"], server.hung) == ("starting", None)


def test_a_restart_that_never_answers_is_a_hang_after_ten_minutes():
    server = health()
    server.judge(GOOD, 1, True, 0)
    for now, hung in ((1000, False), (1599, False), (1601, True)):
        server.judge(MISS, 2, True, now)
        assert bool(server.hung) is hung


@pytest.mark.parametrize(("busy", "patience"), [(False, 15), (True, 600)])
def test_a_server_that_has_closed_its_port_gets_time_to_save(busy, patience):
    server = health()
    for now in (*range(patience), patience):
        server.judge(Answer(0.0, NO_CONNECTION), 1, False, now, busy)
        assert bool(server.hung) is (now == patience)


def test_an_address_on_another_host_is_shown_with_that_host():
    server = Health(Probe("http", "http://127.0.0.1:1/"), "vm1")
    server.judge(GOOD, 1, False, 0)
    assert server.view["detail"] == "http://127.0.0.1:1/ on vm1"
