"""A long body is parsed in a process of its own, while the others are answered."""

import contextlib
import json
import select
import time

import psutil
import pytest

from rlfleet.client import wire
from rlfleet.policy.play import Refusal
from rlfleet.policy.serving import connections, long_parser, protocol
from rlfleet.policy.serving.http import Request, parse_head
from rlfleet.policy.serving.long_bodies import LONG, LongBodies, is_long
from tests.policy.servers import settings
from tests.policy.serving.loops import POST, Loop, answer_on, is_closed, posting
from tests.waiting import alive, wait_for

GOOD = {"episode": "a", "step": 0, "observation": [0, 0, 0, 0]}
ANSWERED = (200, {"step": 0, "action": 1})


def long(step):
    return json.dumps(step).encode().ljust(LONG + 1)


def request(body, content_type=wire.JSON):
    return Request(parse_head(POST)._replace(content_type=content_type), body, "127.0.0.1")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Loop(settings(tmp_path_factory.mktemp("run"))) as server:
        yield server


@contextlib.contextmanager
def frozen_parser(server):
    assert server.send(posting(long(GOOD))) == ANSWERED
    parsers = []  # two on Windows, where a venv's python.exe starts the real one
    for each in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            parsers += [each] * (long_parser.__name__ in each.cmdline())
    for each in parsers:
        each.suspend()
    try:
        yield parsers
    finally:
        for each in parsers:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.resume()


def wait_until_held(server, count):
    wait_for(lambda: server.connections._held > count * LONG, "the long bodies to be read")


def test_others_are_answered_meanwhile_and_its_own_next_request_after_it(server):
    with server.connect() as slow:
        with frozen_parser(server):
            later = {**GOOD, "episode": "slow", "step": 1}
            slow.sendall(posting(long({**later, "step": 0})) + posting(later))
            wait_until_held(server, 1)
            assert server.send(posting(GOOD)) == ANSWERED
            assert not select.select([slow], [], [], 0)[0]
        answers = b""
        while answers.count(b"200 OK") < 2 or not answers.endswith(b"}"):
            answers += slow.recv(4096)
    assert answers.index(b'"step":0') < answers.index(b'"step":1')


def test_one_that_ends_the_parser_is_refused_and_the_next_gets_another(server):
    with server.connect() as fatal, frozen_parser(server) as parsers:
        fatal.sendall(posting(long(GOOD)))
        long_bodies = server.connections._long_bodies
        wait_for(lambda: long_bodies._parsing and long_bodies._parsing[1].running(), "its turn")
        assert server.send(posting(GOOD)) == ANSWERED
        for each in parsers:
            each.kill()
        status, answer = answer_on(fatal)
    assert status == 413
    assert "short of memory" in answer["error"]["message"]
    assert server.send(posting(long(GOOD))) == ANSWERED


def test_a_frozen_parser_is_replaced_and_only_its_own_client_must_send_again(server):
    long_bodies = server.connections._long_bodies
    with server.connect() as first, server.connect() as second, frozen_parser(server) as parsers:
        first.sendall(posting(long(GOOD)))
        wait_until_held(server, 1)
        second.sendall(posting(long(GOOD)))
        wait_until_held(server, 2)
        with server.paused():
            assert 0 < long_bodies._deadline - time.monotonic() <= 30
            long_bodies._deadline = time.monotonic()
        status, answer = answer_on(first)
        assert (status, "within 30 s" in answer["error"]["message"]) == (503, True)
        assert answer_on(second) == ANSWERED
        wait_for(lambda: not any(alive(each.pid) for each in parsers), "the frozen one to end")


def test_those_that_wait_count_towards_the_bound_on_memory(server, monkeypatch):
    monkeypatch.setattr(connections, "MAX_HELD_BYTES", 2 * LONG)
    with server.connect() as first, server.connect() as second:
        with frozen_parser(server):
            first.sendall(posting(long(GOOD)))
            wait_until_held(server, 1)
            second.sendall(posting(long(GOOD)))
            assert is_closed(first)
        assert answer_on(second) == ANSWERED


def test_it_gives_the_step_or_the_refusal_that_a_short_body_would(tmp_path):
    def parse(step):
        long_bodies.add("key", request(long(step)))
        return wait_for(long_bodies.advance, "the parser")["key"].parsed

    told = settings(tmp_path, multi_agent=True)
    step = GOOD | {
        "observation": {"red": [1, 2, 3, 4], "$bytes": [0] * 4},
        "action_mask": {"red": [0, 1]},
        "action": {"red": 1, "$bytes": 0},
        "reward": {"blue": 0.1},
        "done": {"blue": "truncated"},
        "training": False,
    }
    wrong = step | {"reward": {"blue": 1e30}}
    with pytest.raises(Refusal) as expected:
        protocol.parse_step(long(wrong), wire.JSON, told)
    with contextlib.closing(LongBodies(told)) as long_bodies:
        assert parse(step) == protocol.parse_step(long(step), wire.JSON, told)
        refusal = parse(wrong)
    assert (str(refusal), vars(refusal)) == (str(expected.value), vars(expected.value))


def test_only_json_makes_a_body_long():
    assert not is_long(request(bytes(LONG)))
    assert is_long(request(bytes(LONG + 1)))
    assert not is_long(request(wire.to_compact({"observation": bytes(2 * LONG)}), wire.COMPACT))
    assert is_long(request(wire.to_compact({"observation": [0] * LONG}), wire.COMPACT))
