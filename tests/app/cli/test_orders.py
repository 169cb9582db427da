"""The commands that start and stop a fleet."""

import re

import psutil
import pytest

from tests.app.cli.shell import document, posix_only, rlfleet
from tests.fleets import CLIENT_ALONE
from tests.waiting import alive, wait_for


def test_a_fleet_is_run_from_start_to_quit(fleets):
    fleet = fleets.write()
    assert "never run" in rlfleet("status", fleet.folder).stdout
    assert document("start", fleet.folder)["problems"] == []
    fleet.wait_until_running()
    wait_for(lambda: len(fleet.series().get("bc_loss", [])) == 3, "the last point")

    said = rlfleet("status", fleet.path).stdout
    assert re.match(r"small: running, auto-restart on\nHealthy: .*\nServer: healthy, ", said)
    assert "Reward: 30 at step 300\nBC loss: 0.3333 at step 300\n" in said
    assert re.search(rf"game-2@local +local +running +{fleet.process('game-2')['pid']} ", said)

    rlfleet("restart", fleet.folder, "game-1")
    fleet.wait_until("game-1", state="running", restarts=1)
    assert fleet.process("game-2")["restarts"] == 0
    assert "game-1@local" in document("restart", fleet.folder, "gaem", status=1)["error"]

    assert document("auto-restart", fleet.folder, "off")["auto_restart"] is False
    fleet.kill("game-2")
    detail = fleet.wait_until("game-2", state="failed")["detail"]
    assert f"\ngame-2@local: {detail}\n" in rlfleet("status", fleet.folder).stdout

    before = document("status", fleet.folder)
    fleet.path.write_text("now broken [")
    assert "fleet.toml:1: error" in rlfleet("restart", fleet.folder, status=1).stderr
    assert document("restart", fleet.folder, status=1)["problems"][0]["line"] == 1
    assert rlfleet("stop", fleet.folder).stdout == "small is stopped.\n"
    assert not any(alive(each["pid"]) for each in before["processes"] if each["pid"])
    assert document("quit") == {}
    assert not alive(before["controller_pid"])


@pytest.mark.shared_home
def test_start_shows_errors_and_warnings(fleets):
    fleet = fleets.write(CLIENT_ALONE + "cuont = 2")
    assert "Did you mean `count`?" in rlfleet("start", fleet.folder, status=1).stderr
    assert document("start", fleet.folder, status=1)["problems"][0]["key"] == "clients.game.cuont"
    assert not fleet.status()["active"]

    fleet.path.write_text(CLIENT_ALONE.replace('"client.py"', '"client.py", "{indx}"'))
    assert "warning" in rlfleet("start", fleet.folder).stderr
    assert "afresh" in rlfleet("start", fleet.folder, "--fresh").stderr


@pytest.mark.slow
@posix_only
def test_stop_fails_while_a_process_is_out_of_reach(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    agent = psutil.Process(fleet.status()["hosts"][0]["agent_pid"])
    agent.suspend()
    try:
        answer = document("stop", fleet.folder, status=1)
    finally:
        agent.resume()
    assert "game-1@local could not be reached" in answer["error"]
    assert answer["processes"][0]["state"] == "unreachable"
    wait_for(lambda: not fleet.status()["active"], "the kept order to be carried out")
