"""Hangs of real processes: who is restarted, who is reported, and who is not to blame."""

import pytest

from tests.fleets import CLIENT_ALONE, SERVER
from tests.waiting import wait_for

pytestmark = pytest.mark.shared_home

# It answers unless the file `frozen` exists, and beats with each answer unless `stalled` does.
MOODY_SERVER = SERVER.replace(
    "        self.send_response(200)",
    """        import os, time, rlfleet.client
        while os.path.exists("frozen"):
            time.sleep(0.02)
        if not os.path.exists("stalled"):
            rlfleet.client.heartbeat()
        self.send_response(200)""",
)

# It beats only when the server has answered.
ASKING_CLIENT = """
import http.client, sys, time
from rlfleet.client import heartbeat
while True:
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    connection.request("GET", "/")
    connection.getresponse()
    heartbeat()
    time.sleep(0.1)
"""


def fleet_file(server="", client="", program='"client.py"'):
    return f"""
        [server]
        command = ["{{python}}", "server.py", "{{port}}"]
        health = "http"
        health_interval = 0.2
        health_timeout = 2
        stop_timeout = 1
        {server}
        [clients.game]
        command = ["{{python}}", {program}]
        {client}
    """


def wait_for_heartbeat(fleet, name):
    wait_for(lambda: fleet.process(name)["heartbeat_age"] is not None, f"a heartbeat of {name}")


def test_a_client_that_stops_making_progress_is_restarted(fleets):
    fleet = fleets.write(fleet_file(client="heartbeat_timeout = 3\nstop_timeout = 1")).run()
    wait_for_heartbeat(fleet, "game-1")
    fleet.tell("hang")
    fleet.wait_until("game-1", state="running", restarts=1)
    (incident,) = wait_for(fleet.incidents, "the incident")
    assert (incident["trigger"], incident["action"]) == ("hang", "restarted")


@pytest.mark.slow
@pytest.mark.portable
def test_with_auto_restart_off_a_hang_stays_until_it_is_turned_on(fleets):
    fleet = fleets.write(CLIENT_ALONE + "heartbeat_timeout = 3\nstop_timeout = 1")
    fleet.tell("hang")
    fleet.start(auto_restart=False)
    assert fleet.wait_until("game-1", state="hung")["restarts"] == 0
    fleet.connection.set_auto_restart(fleet.path, True)
    fleet.wait_until("game-1", state="running", restarts=1)


@pytest.mark.portable
def test_a_frozen_server_is_hung_and_its_waiting_client_is_not_blamed(fleets):
    text = fleet_file(client="heartbeat_timeout = 3", program='"client.py", "{port}"')
    fleet = fleets.write(text, server=MOODY_SERVER, client=ASKING_CLIENT).run(auto_restart=False)
    wait_for_heartbeat(fleet, "game-1")

    (fleet.folder / "frozen").touch()

    assert "missed 3 health probes" in fleet.wait_until("server", state="hung")["detail"]
    assert fleet.status()["health"]["state"] == "hung"
    client = fleet.process("game-1")
    assert client["heartbeat_age"] > 3
    assert client["state"] == "running"

    fleet.connection.set_auto_restart(fleet.path, True)
    fleet.wait_until("server", state="starting", restarts=1)
    (fleet.folder / "frozen").unlink()
    fleet.wait_until_running()
    (incident,) = fleet.incidents()
    assert (incident["trigger"], incident["processes"][0]) == ("probe", "server")


@pytest.mark.slow
@pytest.mark.portable
def test_a_stalled_server_that_cannot_resume_is_reported_and_may_recover(fleets):
    fleet = fleets.write(fleet_file(server="heartbeat_timeout = 3"), server=MOODY_SERVER).run()
    (fleet.folder / "stalled").touch()
    pid = fleet.wait_until("server", state="hung")["pid"]
    (incident,) = wait_for(fleet.incidents, "the incident")
    assert (incident["trigger"], incident["action"]) == ("hang", "reported")
    assert "resumes" in incident["advice"]
    wait_for(lambda: fleet.status()["health"]["state"] == "stalled", "its health to say so")
    (fleet.folder / "stalled").unlink()
    assert fleet.wait_until("server", state="running")["pid"] == pid


@pytest.mark.slow
@pytest.mark.portable
def test_a_servers_silence_does_not_count_while_no_client_steps(fleets):
    fleet = fleets.write(fleet_file(server="heartbeat_timeout = 3"), server=MOODY_SERVER)
    fleet.tell("hang")
    fleet.run()
    wait_for_heartbeat(fleet, "game-1")
    wait_for_heartbeat(fleet, "server")
    (fleet.folder / "stalled").touch()
    wait_for(lambda: fleet.process("server")["heartbeat_age"] > 5, "a long silence")
    assert (fleet.process("server")["state"], fleet.incidents()) == ("running", [])


@pytest.mark.slow
def test_a_server_whose_clients_were_all_removed_is_not_stalled_until_one_is_back(fleets):
    def resize(count):
        fleet.path.write_text(fleet_file("heartbeat_timeout = 3", f"count = {count}"))
        assert fleet.connection.apply(fleet.path)["ok"]

    fleet = fleets.write(fleet_file(server="heartbeat_timeout = 3"), server=MOODY_SERVER).run()
    wait_for_heartbeat(fleet, "server")
    resize(0)
    wait_for(lambda: len(fleet.status()["processes"]) == 1, "the client to leave")
    (fleet.folder / "stalled").touch()
    wait_for(lambda: fleet.process("server")["heartbeat_age"] > 6, "a long silence")
    assert (fleet.process("server")["state"], fleet.incidents()) == ("running", [])
    resize(1)
    fleet.wait_until("server", state="hung")


@pytest.mark.slow
def test_a_server_that_is_often_slow_hides_no_hung_client(fleets):
    slow = "        import random, time\n        time.sleep(random.choice([0, 0, 1.2]))\n"
    server = SERVER.replace("        self.send_response", slow + "        self.send_response")
    fleet = fleets.write(fleet_file(client="heartbeat_timeout = 5"), server=server)
    fleet.tell("hang")
    fleet.start(auto_restart=False)
    fleet.wait_until("game-1", state="hung")


@pytest.mark.slow
def test_a_client_that_is_still_loading_is_not_stepping(fleets):
    text = fleet_file(server="heartbeat_timeout = 3", client="heartbeat_timeout = 600")
    fleet = fleets.write(text, server=MOODY_SERVER, client="import time; time.sleep(600)").run()
    wait_for_heartbeat(fleet, "server")
    (fleet.folder / "stalled").touch()
    wait_for(lambda: fleet.process("server")["heartbeat_age"] > 6, "a long silence")
    assert fleet.incidents() == []
