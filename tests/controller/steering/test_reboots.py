"""Real fleets resume after what stands in for a reboot."""

import os
import subprocess
import sys

import psutil
import pytest

from rlfleet.controller.connection import Connection
from rlfleet.controller.logon import entry_of
from rlfleet.controller.settings import SettingsFile
from tests.alert_service import AlertService
from tests.fleets import CLIENT_ALONE
from tests.reboots import reboot
from tests.waiting import alive, wait_for

# It counts its starts in its checkpoint, and ends with code 0 when the system shuts down.
TRAINER = """
import os, pathlib, sys, time
checkpoint = pathlib.Path(sys.argv[1], "starts")
with checkpoint.open("a") as file:
    file.write("x")
print("start", len(checkpoint.read_text()), os.environ.get("LEVEL"))
while not os.path.exists("shutdown"):
    time.sleep(0.02)
os.remove("shutdown")
"""

FLEET = """
name = "night"

[server]
command = ["{python}", "server.py", "{checkpoint_dir}"]

[clients.game]
command = ["{python}", "client.py"]
"""


@pytest.fixture(autouse=True)
def opted_in(connection):
    """Without the entry, which is the real user's to have."""
    folder = connection.home.controller().folder
    folder.mkdir()
    SettingsFile(folder).change(resume_at_logon=True)


def log_on(home):
    environment = {name: value for name, value in os.environ.items() if name != "RLFLEET_HOME"}
    command = [sys.executable, *entry_of(home).arguments]
    subprocess.run(command, env=environment, check=True, timeout=120)


@pytest.mark.slow
@pytest.mark.skipif(psutil.WINDOWS, reason="it freezes the controller, which Wine cannot")
def test_a_fleet_resumes_as_it_was_whatever_the_shutdown_made_of_its_processes(fleets):
    fleet, home = fleets.write(FLEET, server=TRAINER), fleets.connection.home
    Connection(environ={**os.environ, "LEVEL": "7"}).start(fleet.path, auto_restart=False)
    fleet.wait_until_running()
    fleet.wait_for_output("server", "start 1 7")
    fleet.kill("game-1")
    fleet.wait_until("game-1", state="failed")
    before = fleet.status()
    psutil.Process(before["controller_pid"]).suspend()
    fleet.tell("shutdown")
    standing = next(home.agent().folder.glob("runs/*/server/standing.json"))
    wait_for(lambda: "finished" in standing.read_text(), "the agent to see the server's end")
    reboot(fleet, before)

    log_on(home)

    assert home.agent().is_running
    fleet.wait_for_output("server", "start 2 7")
    fleet.wait_until_running()
    after = fleet.status()
    assert (after["run_dir"], after["auto_restart"]) == (before["run_dir"], False)
    (incident,) = [each for each in fleet.incidents() if each["trigger"] == "host-offline"]
    assert "this PC restarted" in incident["summary"]
    assert set(incident["processes"]) == {"server", "game-1@local"}
    wait_for(lambda: fleet.incidents()[-1]["downtime"], "the break's downtime")


@pytest.mark.slow
def test_a_resume_waits_for_a_late_drive_and_outlasts_a_second_reboot(fleets):
    with AlertService() as service:
        fleets.connection.add_alert_address(service.address)
        fleet = fleets.write(CLIENT_ALONE).run()
        pid = fleet.process("game-1")["pid"]
        reboot(fleet)
        wait_for(lambda: not alive(pid), "the client to go with its agent")
        away = fleet.folder.rename(fleet.folder.with_name("unmounted"))
        waiting = {"state": "waiting", "detail": f"it resumes once {fleet.path} is there"}

        fleet.wait_until("game-1", **waiting)  # as a window does that opens before the entry runs
        wait_for(lambda: fleet.status()["hosts"][0]["agent_pid"], "the agent")
        reboot(fleet)
        fleet.wait_until("game-1", **waiting)
        log_on(fleets.connection.home)
        away.rename(fleet.folder)

        fleet.wait_until("game-1", state="running", attempt=2)
        assert [each["trigger"] for each in fleet.incidents()] == ["host-offline"]
        assert "The run resumed after" in service.wait_for("alone: resumed")


@pytest.mark.slow
def test_a_fleet_that_was_stopped_or_quit_does_not_resume(fleets):
    stopped, running = (fleets.write(CLIENT_ALONE).run() for _ in range(2))
    home = fleets.connection.home
    stopped.stop()
    reboot(running)

    fleets.connection.quit()
    log_on(home)

    assert not home.controller().is_running
    assert [fleet.status()["state"] for fleet in (stopped, running)] == ["stopped"] * 2
    assert stopped.process("game-1")["attempt"] == 1


@pytest.mark.slow
def test_a_process_that_was_stopped_by_hand_stays_so(fleets):
    fleet = fleets.write(CLIENT_ALONE + "count = 2").run()
    fleets.connection.stop_process(fleet.path, "game-2")
    reboot(fleet)

    fleet.wait_until("game-1", state="running", attempt=2)
    fleet.wait_until("game-2", state="stopped", attempt=1)
    assert [each["processes"] for each in fleet.incidents()] == [["game-1@local"]]
