"""Real processes that live on after a thread has died."""

import pytest

from tests.waiting import wait_for

pytestmark = [pytest.mark.shared_home, pytest.mark.portable]

# Its first attempt loses a thread in the way that its argument names.
BOT = """
import errno, os, sys, threading, time
from rlfleet.client import heartbeat

def save():
    raise OSError(errno.ENOSPC, "No space left on device")

def draw():
    {}["frame"]

how = sys.argv[1] if os.environ["RLFLEET_ATTEMPT"] == "1" else "not at all"
if how == "unheard":
    sys.stderr = open(os.devnull, "w")
if how in ("catalogued", "unheard"):
    threading.Thread(target=save).start()
if how in ("harmless", "needed"):
    threading.Thread(target=draw).start()
if how == "main":
    threading.Thread(target=time.sleep, args=[3600]).start()
    draw()
heartbeat()
while True:
    time.sleep(0.1)
    if how != "needed":
        heartbeat()
"""


def fleet_of(fleets, *ways, keys=""):
    groups = (
        f'[clients.{way}]\ncommand = ["{{python}}", "client.py", "{way}"]\n{keys}\n' for way in ways
    )
    return fleets.write("".join(groups), client=BOT).run()


def test_a_dead_thread_costs_a_restart_only_if_progress_stops_with_it(fleets):
    fleet = fleet_of(fleets, "catalogued", "harmless", "needed", keys="heartbeat_timeout = 4")

    fleet.wait_until("needed-1", restarts=1, state="running")

    wait_for(lambda: len(fleet.incidents()) == 2, "two incidents")
    found = {each["processes"][0]: each for each in fleet.incidents()}
    full, needed = found["catalogued-1@local"], found["needed-1@local"]
    assert (full["trigger"], full["kind"], full["action"]) == (
        "thread-died",
        "disk-full",
        "reported",
    )
    assert (needed["trigger"], needed["action"]) == ("thread-died", "restarted")
    assert needed["diagnosis"]["user_frame"]["function"] == "draw"
    assert "lost a thread: KeyError" in fleet.process("harmless-1")["detail"]
    assert fleet.process("harmless-1")["restarts"] == fleet.process("catalogued-1")["restarts"] == 0


@pytest.mark.slow
def test_the_hook_tells_of_a_zombie_and_of_a_death_that_no_output_shows(fleets):
    fleet = fleet_of(fleets, "main", "unheard", keys="stop_timeout = 1")

    fleet.wait_until("main-1", restarts=1, state="running")

    unheard, zombie = fleet.incidents()
    assert unheard["kind"] == "disk-full"
    assert any("No space left" in line["text"] for line in fleet.lines("unheard"))
    assert (zombie["trigger"], zombie["action"]) == ("thread-died", "restarted")
    assert "zombie after its main thread died: KeyError" in zombie["summary"]
