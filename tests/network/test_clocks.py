"""Times are the PC's, whatever a host's wall clock says, and within a run they never go back."""

import shutil
import time
from datetime import datetime

import psutil
import pytest

from tests.needs import do_without
from tests.waiting import wait_for
from tools.testvms import WallClock

pytestmark = pytest.mark.slow

HOUR = 3600
LEEWAY = 5  # seconds; the offset is measured over a link that a busy machine slows

# Prints its own idea of the time. It ends when the file that it is given appears.
CLIENT = """
import os, sys, time
from rlfleet.client import heartbeat
while not os.path.exists(sys.argv[1]):
    print(time.time())
    heartbeat()
    time.sleep(0.1)
os.remove(sys.argv[1])
sys.exit(3)
"""

FLEET = """
[clients.game]
command = ["{{python}}", "client.py", '{crash}']
hosts = ["vm1"]
heartbeat_timeout = 60
"""


@pytest.fixture
def clock(tmp_path_factory):
    if not shutil.which("gcc"):
        do_without("needs gcc")
    return WallClock(tmp_path_factory.mktemp("clock"))


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


def test_a_clock_that_is_hours_off_and_then_jumps_changes_no_time_and_no_decision(
    vms, fleets, clock
):
    vm1 = vms.enrol("vm1")
    crash = vm1.disk / "crash"
    vm1.env |= clock.env
    clock.set(5 * HOUR)
    vms.log_on(vm1)
    fleet = fleets.write(FLEET.format(crash=crash), client=CLIENT)
    began = time.time()
    spans = []  # within which each incident began

    def errors():
        """By how many hours the client's clock was off, for each line."""
        lines = [line for line in fleet.lines() if line["stream"] == "out"]
        return [round((float(line["text"]) - seconds(line["time"])) / HOUR) for line in lines]

    def wait_and_crash(hours):
        wait_for(lambda: errors().count(hours) >= 5, f"lines from a clock {hours} hours off")
        before = time.time()
        crash.touch()
        fleet.wait_until("game-1", state="running", restarts=len(spans) + 1)
        spans.append((before, time.time()))

    fleet.run()
    wait_and_crash(5)
    clock.set(-3 * HOUR)
    wait_and_crash(-3)

    cut = time.time()
    vm1.host.partition()  # so that there is no controller to compare with
    clock.set(9 * HOUR)
    fleet.wait_until("game-1", state="unreachable")
    spans.append((cut, time.time()))
    vm1.host.heal()
    wait_for(lambda: errors().count(9) >= 5, "the lines of the outage")
    fleet.stop()

    times = [seconds(line["time"]) for line in fleet.lines()]
    assert began - LEEWAY < min(times) <= max(times) < time.time() + LEEWAY
    incidents = fleet.incidents()
    assert [each["trigger"] for each in incidents] == ["exit", "exit", "host-offline"]
    for incident, (earliest, latest) in zip(incidents, spans, strict=True):
        assert earliest - LEEWAY < seconds(incident["time"]) < latest + LEEWAY
    assert fleet.process("game-1")["restarts"] == 2


def test_a_run_keeps_its_order_when_the_pcs_clock_is_set_back(clock, monkeypatch, vms, fleets):
    for name, value in clock.env.items():
        monkeypatch.setenv(name, value)
    (vm1,) = vms.online("vm1")
    both = FLEET.replace('["vm1"]', '["vm1", "local"]')
    fleet = fleets.write(both.format(crash=vm1.disk / "never"), client=CLIENT).run()
    began = time.time()

    def restart(name, kill):
        before = fleet.process(name)
        kill(before["pid"])
        fleet.wait_until(name, state="running", restarts=before["restarts"] + 1)

    clock.set(-HOUR)
    restart("game-2", lambda pid: psutil.Process(pid).kill())
    psutil.Process(fleet.status()["controller_pid"]).kill()
    fleet.wait_until_running()
    restart("game-1", vm1.kill)
    fleet.stop()
    for name in ("game-1", "game-2"):
        times = [seconds(line["time"]) for line in fleet.lines(name)]
        assert began - 60 < min(times) <= max(times) < time.time() + LEEWAY
    assert [name for each in fleet.incidents() for name in each["processes"]] == [
        "game-2@local",
        "game-1@vm1",
    ]

    fleet.run().stop()  # a new run is dated by the PC's clock again
    assert {round((seconds(line["time"]) - began) / HOUR) for line in fleet.lines()} == {-1}
