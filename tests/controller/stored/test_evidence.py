"""What is kept of the lines, stacks and probes around troubles, and that it stays bounded."""

from contextlib import closing

import pytest

from rlfleet.controller.stored import evidence, probe_history
from rlfleet.controller.stored.store import Store
from rlfleet.launchers.agent.supervision import Trouble
from rlfleet.monitors.probes import Answer
from tests.controller.nights import PROBE, TIMED_OUT, Night
from tests.stored_runs import START

pytestmark = pytest.mark.portable

KILLED = Trouble("exit", "was killed by SIGKILL")


@pytest.fixture
def night(tmp_path):
    night = Night(tmp_path / "run")
    with closing(night.store):
        yield night


def stretches(night):
    with Store.reading(night.store.folder) as store:
        return store.observations().probes.stretches


def test_evidence_comes_only_when_asked_for_and_with_the_probes_around_it(night):
    night.probe(-500, -400, TIMED_OUT)
    night.probe(-400, -8)
    night.probe(-7, 0, TIMED_OUT)
    night.die(0, "server", KILLED)
    night.gathered(0, "server", ["saving", "Killed"], vitals={"time_wait": 9, "memory": "much"})
    night.die(900, "a", KILLED)
    assert all("evidence" not in each for each in night.incidents())
    (incident,) = night.incidents(evidence=True, time=night.incidents()[0]["time"])
    (server,) = incident["evidence"]["processes"]
    assert (server["host"], server["lines"]) == ("local", ["saving", "Killed"])
    assert (server["vitals"]["time_wait"], server["vitals"]["memory"]) == (9, None)
    assert [(each["count"], each["problem"]) for each in incident["evidence"]["probes"]] == [
        (196, None),
        (1, "no answer within 5 s"),
    ]


def test_what_an_agent_sends_is_cut_to_size(night):
    night.die(0, "a", KILLED)
    night.gathered(0, "a", ["x" * 70_000] * 99 + [7], stacks="y" * 10**6, place="\udce9" * 10**4)
    (incident,) = night.incidents(evidence=True)
    assert len(str(incident)) < 32_000
    assert incident["evidence"]["processes"][0]["stacks"].endswith("y [cut]")


def test_a_crash_loop_pushes_out_its_own_evidence_and_nobody_elses(night, monkeypatch):
    monkeypatch.setattr(evidence, "LIMIT", 10)
    monkeypatch.setattr(evidence, "NEWEST", 3)
    rare, loop = [("b", 0), ("a", 100), ("a", 5000)], [("a", 9000 + n) for n in range(50)]
    for name, moment in rare + loop:
        night.gathered(moment, name)
    kept = [each for each in rare + loop if night.store.evidence.at(each[0], "", START + each[1])]
    assert len(kept) == 10
    assert {*rare, loop[0], *loop[-3:]} <= set(kept)


def test_healthy_hours_are_one_stretch_and_a_sleep_or_a_new_controller_begins_another(night):
    night.probe(0, 3600)
    night.probe(4000, 4100)
    night.history = night.store.probe_history(PROBE)
    night.probe(4101, 4200)
    found = [(round(each.first - START), each.follows) for each in stretches(night)]
    assert found == [(0, False), (4000, False), (4101, False)]


def test_a_probe_that_the_pc_slept_through_does_not_bridge_the_sleep(night):
    night.probe(0, 10)
    night.history.note(START + 3610, Answer(3600.0))
    assert len(stretches(night)) == 2


def test_a_server_that_flaps_for_ever_keeps_its_probes_around_troubles(night, monkeypatch):
    monkeypatch.setattr(probe_history, "RECENT", 100)
    night.die(1000, "a", KILLED)
    for number in range(2000):
        night.history.note(START + 2 * number, Answer(0.0, "HTTP 500" if number % 2 else None))
    kept = [each.first - START for each in stretches(night)]
    assert kept == [*range(880, 1121, 2), *range(3800, 4000, 2)]

    monkeypatch.setattr(probe_history, "LIMIT", 50)
    for number in range(2000, 2500):
        night.history.note(START + 2 * number, Answer(0.0, "HTTP 500" if number % 2 else None))
    assert len(stretches(night)) == 50
