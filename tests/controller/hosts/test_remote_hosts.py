"""Fleets on real kits that call over loopback. tests/network has those on real networks."""

import re
import shutil
import venv

import psutil
import pytest

from rlfleet.controller.connection import ControllerError
from rlfleet.launchers import templates
from tests.fleets import CLIENT_ALONE, WITH_SERVER
from tests.kits import agent_of
from tests.waiting import alive, wait_for

ON_VM1 = 'hosts = ["vm1"]\n'

TELLING = """
import os, sys, time, urllib.request
answer = urllib.request.urlopen(sys.argv[1])
print("EDITION", answer.status, os.path.isdir(sys.argv[2]), os.getcwd())
time.sleep(600)
"""


@pytest.fixture
def kit(connection, tmp_path):
    connection.make_kit("vm1", tmp_path / "kit", "127.0.0.1")
    return tmp_path.resolve() / "kit"


def test_a_host_joins_late_and_takes_in_edits_at_restart_alone(fleets, kit):
    text = WITH_SERVER.replace('"client.py"', '"client.py", "{server_url}", "{run_dir}"')
    fleet = fleets.write(text.replace("count = 2\n", ON_VM1), client=TELLING)
    fleet.start()
    fleet.wait_until("server", state="running")
    assert fleet.process("game-1")["state"] == "waiting"
    with agent_of(kit):
        fleet.wait_for_output("game", f"EDITION 200 True {kit}")

        (fleet.folder / "client.py").write_text(TELLING.replace("EDITION", "second"))
        fleet.kill("game-1")
        wait_for(lambda: len(fleet.output("game")) == 2, "the second attempt to speak")
        fleets.connection.restart(fleet.path, "game")
        wait_for(lambda: any("second" in line for line in fleet.output("game")), "the edit")

        said = [line.split()[0] for line in fleet.output("game") if " 200 " in line]
        assert said == ["EDITION", "EDITION", "second"]
        assert [incident["trigger"] for incident in fleet.incidents()] == ["exit"]
        assert fleet.stop()["state"] == "stopped"


@pytest.mark.slow
def test_a_host_that_never_came_holds_up_no_stop_and_is_no_incident(fleets, kit):
    fleet = fleets.write(CLIENT_ALONE + 'hosts = ["local", "vm1"]')
    fleet.start()
    fleet.wait_until("game-1", state="running")
    status = fleet.status()
    assert status["state"] == "running"
    advice = r"its agent has never called\..*Start at logon\.cmd.*status\.txt"
    assert re.match(advice, status["hosts"][1]["detail"])
    assert [process["state"] for process in fleet.stop()["processes"]] == ["stopped"] * 2
    assert fleet.incidents() == []


@pytest.mark.slow
def test_a_restart_whose_copy_is_too_large_stops_nothing(fleets, kit):
    fleet = fleets.write(CLIENT_ALONE + 'hosts = ["local", "vm1"]\n[copy]\nlimit_mb = 1')
    fleet.start()
    pid = fleet.wait_until("game-1", state="running")["pid"]
    (fleet.folder / "film.bin").write_bytes(bytes(2 * 2**20))
    with pytest.raises(ControllerError, match=r"film\.bin"):
        fleets.connection.restart(fleet.path)
    assert fleet.process("game-1")["pid"] == pid


@pytest.mark.slow
def test_a_removed_host_stops_its_clients(fleets, kit):
    with agent_of(kit):
        fleet = fleets.write(CLIENT_ALONE + ON_VM1).run()
        pid = fleet.process("game-1")["pid"]
        removal = fleets.connection.remove_host("vm1")
        assert not removal["was_silent"]
        assert [loss["processes"] for loss in removal["losses"]] == [["game-1@vm1"]]
        wait_for(lambda: not alive(pid), "its client to end")
        fleet.wait_until("game-1", state="stopped", detail="vm1 is no longer enrolled")
        for status in (fleet.status(), fleet.stop()):
            host = status["hosts"][1]
            assert (host["removed"], host["detail"]) == (True, "it is no longer enrolled")
        assert status["state"] == "stopped"


@pytest.mark.slow
def test_a_host_that_was_never_enrolled_is_not_called_removed(fleets):
    host = fleets.write(CLIENT_ALONE + ON_VM1).status()["hosts"][1]
    assert (host["removed"], host["detail"]) == (False, "it is not enrolled")


@pytest.mark.slow
def test_a_policy_server_whose_python_lacks_rl_fleet_is_held(connection, kit, tmp_path):
    venv.create(tmp_path / "bare")
    path = templates.write("cartpole", tmp_path / "cartpole")
    keys = f"[server]\nhost = 'vm1'\npython = '{tmp_path / 'bare'}'\ntunnel = true\n"
    path.write_text(path.read_text().replace("[server]\n", keys))
    with agent_of(kit):
        connection.start(path)
        wait_for(lambda: connection.status(path)["state"] == "failed", "the server to be held")
        assert "its Python lacks RL Fleet" in connection.status(path)["processes"][0]["detail"]
        connection.stop(path)


@pytest.mark.slow
def test_a_vm_that_went_back_to_a_snapshot_repeats_no_attempt_and_loses_no_line(fleets, kit):
    fleet = fleets.write(CLIENT_ALONE + ON_VM1)
    with agent_of(kit):
        fleet.run().wait_for_output("game", "line 5")
    shutil.rmtree(kit / "data")
    with agent_of(kit):
        fleet.wait_until("game-1", state="running", attempt=2)
        wait_for(lambda: fleet.output().count("line 5") == 2, "the second attempt's lines")
        fleet.stop()
    second = [e["text"] for e in fleet.lines() if (e["attempt"], e["stream"]) == (2, "out")]
    assert second == [f"line {number}" for number in range(1, len(second) + 1)]


@pytest.mark.slow
@pytest.mark.skipif(psutil.WINDOWS, reason="Wine cannot freeze a process reliably")
def test_a_stop_that_a_host_missed_outlasts_quit_and_a_later_run(fleets, kit):
    with agent_of(kit):
        fleet = fleets.write(CLIENT_ALONE + ON_VM1).run()
        before = fleet.status()
        agent = psutil.Process(before["hosts"][1]["agent_pid"])
        agent.suspend()
        try:
            stopped = fleet.stop()
            assert (stopped["state"], stopped["processes"][0]["state"]) == (
                "stopped",
                "unreachable",
            )
            fleets.connection.quit()
            with pytest.raises(ControllerError, match="Run 1 may still be running on vm1"):
                fleets.connection.delete_run(fleet.path, 1, force=True)
            fleet.start()
        finally:
            agent.resume()
        fleet.wait_until("game-1", state="running")
        assert not alive(before["processes"][0]["pid"])
        (log,) = fleets.connection.home.root.glob("runs/*/0001/logs/*/*.log")
        wait_for(lambda: "Attempt 1 ended" in log.read_text(), "the old run's last lines")
        assert fleet.stop()["processes"][0]["state"] == "stopped"
        assert fleets.connection.delete_run(fleet.path, 1)["deleted"]


@pytest.mark.slow
def test_a_client_that_dies_with_the_tunnel_does_not_blame_the_server(fleets, kit):
    waiting = """
        import socket, sys
        connection = socket.create_connection((sys.argv[1], int(sys.argv[2])))
        print("connected")
        if not connection.recv(1):
            raise ConnectionResetError
    """
    text = WITH_SERVER.replace('"client.py"', '"client.py", "{server_host}", "{port}"')
    text = text.replace("count = 2\n", ON_VM1) + "[hosts.vm1]\ntunnel = true"
    with agent_of(kit):
        fleet = fleets.write(text, client=waiting).run()
        fleet.wait_for_output("game", "connected")
        psutil.Process(fleet.status()["controller_pid"]).kill()
        fleet.wait_until("game-1", state="running", restarts=1)
        assert "tunnel was down" in fleet.incidents()[0]["advice"]
        fleet.stop()


@pytest.mark.slow
def test_when_a_running_host_gets_another_kit_its_twin_has_the_name(fleets, kit, tmp_path):
    connection, twin = fleets.connection, tmp_path / "twin"
    shutil.copytree(kit, twin)
    connection.make_kit("vm2", tmp_path / "vm2", "127.0.0.1")
    fleet = fleets.write(CLIENT_ALONE + 'hosts = ["vm1", "vm2"]')
    with agent_of(kit):
        fleet.start()
        pid = fleet.wait_until("game-1", state="running")["pid"]
        with agent_of(twin):
            wait_for(lambda: connection.hosts()["hosts"][0]["warnings"], "the twin's call")

            shutil.copy(tmp_path / "vm2" / "enrolment.json", kit)

            fleet.wait_until("game-2", state="running")
            fleet.wait_until("game-1", state="running", attempt=2)
            wait_for(lambda: not alive(pid), "the client of its old name to end")
            assert connection.hosts()["hosts"][0]["warnings"] == []
            fleet.stop()


@pytest.mark.slow
def test_a_new_agent_takes_an_old_start_for_no_order_to_copy(fleets, kit):
    with agent_of(kit):
        fleet = fleets.write(CLIENT_ALONE + ON_VM1).run()
        status = fleet.start()
        (fleet.folder / "client.py").write_text("half an edit")
        psutil.Process(status["hosts"][1]["agent_pid"]).kill()
        wait_for(
            lambda: any(e["attempt"] == 2 and e["text"] == "line 1" for e in fleet.lines()),
            "the script as it was",
        )
        fleet.stop()
