"""Failures are named while a process runs, counted, and decide whether it is restarted."""

import pytest

from rlfleet.controller.connection import ControllerError
from rlfleet.launchers.agent.watch import DISTINCT_LIMIT
from tests.fleets import CLIENT_ALONE
from tests.waiting import wait_for

pytestmark = [pytest.mark.portable, pytest.mark.shared_home]

DEAD_THREAD = """
import threading, time
from rlfleet.client import heartbeat

def learn():
    raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")

heartbeat()
threading.Thread(target=learn).start()
time.sleep(600)
"""

REPEATING = """
import os, time, traceback
for step in range(300):
    try:
        raise OSError(f"no frame at {id(object()):#x}, pid {os.getpid()}")
    except OSError:
        traceback.print_exc()
        print("step", step)
time.sleep(600)
"""

OWN_KIND = """
[kinds.game-licence]
title = "The game has no licence"
advice = "Sign in to the store."
restart_helps = false
signs = [{ message = "licence check failed" }]
"""


def failures(fleet):
    return fleet.connection.failures(fleet.path)


def test_a_failure_that_nothing_follows_is_told_of_and_explains_the_hang(fleets):
    fleet = fleets.write(CLIENT_ALONE + "heartbeat_timeout = 3", client=DEAD_THREAD)
    fleet.start(auto_restart=False)

    (failure,) = wait_for(lambda: failures(fleet), "the failure")
    assert (failure["kind"], failure["user_frame"]["function"]) == ("cuda-oom", "learn")
    (first_line,) = fleets.connection.logs(fleet.path, at=failure["last"], limit=1)["lines"]
    assert first_line["text"].startswith("Exception in thread")

    fleet.wait_until("game-1", state="hung")
    (incident,) = wait_for(fleet.incidents, "the incident")
    assert (incident["trigger"], incident["kind"]) == ("thread-died", "cuda-oom")
    assert incident["diagnosis"]["fingerprint"] == failure["fingerprint"]


@pytest.mark.slow
def test_repeats_on_all_clients_are_one_failure_and_a_stop_adds_none(fleets):
    fleet = fleets.write(CLIENT_ALONE + "count = 2", client=REPEATING).run()
    wait_for(lambda: sum(each["count"] for each in failures(fleet)) == 600, "every repeat")
    fleet.stop()

    assert "KeyboardInterrupt" in fleet.output()
    (failure,) = failures(fleet)
    assert (failure["processes"], failure["hosts"]) == (["game-1@local", "game-2@local"], ["local"])
    assert failure["first"] <= failure["last"]
    assert failure["text"].startswith("Traceback (most recent call last):\n  File ")
    assert fleet.incidents() == []


@pytest.mark.own_home
def test_a_kind_of_the_users_own_holds_a_hopeless_process(fleets):
    fleet = fleets.write(CLIENT_ALONE, client="raise RuntimeError('licence check failed')")
    home_file = fleets.connection.home.root / "failures.toml"
    home_file.write_text(OWN_KIND.replace("signs", "sings"))
    with pytest.raises(ControllerError) as refusal:
        fleet.start()
    assert "`signs`" in refusal.value.problems[0].message

    home_file.write_text(OWN_KIND)
    fleet.start()
    fleet.wait_until("game-1", state="failed", attempt=3)
    incident = fleet.incidents()[-1]
    assert (incident["action"], incident["advice"]) == ("held", "Sign in to the store.")
    assert incident["diagnosis"]["restart_helps"] is False


@pytest.mark.slow
def test_a_flood_of_distinct_failures_does_not_hide_the_one_that_kills(fleets):
    client = f"""
        import traceback
        def step(number):
            name = "".join(chr(ord("a") + int(digit)) for digit in str(number))
            try:
                raise type(f"Odd{{name}}Error", (Exception,), {{}})
            except Exception:
                traceback.print_exc()
        for number in range({DISTINCT_LIMIT} + 50):
            step(number)
        import nothing_of_the_kind
    """
    fleet = fleets.write(CLIENT_ALONE, client=client)
    fleet.start(auto_restart=False)
    (incident,) = wait_for(fleet.incidents, "its death")
    assert incident["diagnosis"]["kind"] == "dependency-version"
    assert len(failures(fleet)) == DISTINCT_LIMIT + 1
    assert sum("distinct failures" in line["text"] for line in fleet.lines()) == 1


@pytest.mark.slow
def test_what_threads_say_when_a_stop_closes_their_files_is_no_failure(fleets):
    client = """
        import os, threading, time
        try:
            print("up")
            time.sleep(600)
        except KeyboardInterrupt:
            threading.Thread(target=os.read, args=(999, 1)).start()
    """
    fleet = fleets.write(CLIENT_ALONE, client=client).run()
    fleet.wait_for_output("game", "up")
    fleet.stop()
    assert any(line.startswith("OSError") for line in fleet.output())
    assert failures(fleet) == []


@pytest.mark.slow
@pytest.mark.parametrize(("works_on", "kind"), [(0, "disk-full"), (7, None)])
def test_a_complaint_explains_an_end_only_if_no_work_went_on_after_it(fleets, works_on, kind):
    client = f"""
        import os, sys, time
        from rlfleet.client import heartbeat
        heartbeat()
        print("Not saved: No space left on device", file=sys.stderr)
        while {works_on} and not os.path.exists("heard"):
            time.sleep(0.05)
        for _ in range(10 * {works_on}):
            time.sleep(0.1)
            heartbeat()
        sys.exit("The match is over")
    """
    fleet = fleets.write(CLIENT_ALONE, client=client)
    fleet.start(auto_restart=False)
    fleet.wait_for_output("game", "Not saved")
    fleet.tell("heard")
    (incident,) = wait_for(fleet.incidents, "its death")
    assert (incident["kind"], "No space" in incident["summary"]) == (kind, bool(kind))
