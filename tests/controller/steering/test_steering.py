"""Orders for one process, and edits of the fleet file, while the fleet runs."""

import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from rlfleet.controller.connection import ControllerError
from rlfleet.launchers.ports import pick_port
from tests.fleets import CLIENT_ALONE, WITH_SERVER
from tests.kits import agent_of
from tests.waiting import alive, wait_for

pytestmark = pytest.mark.shared_home


def pids(fleet):
    return {process["name"]: process["pid"] for process in fleet.status()["processes"]}


def states(fleet):
    return {process["name"]: process["state"] for process in fleet.status()["processes"]}


def notes(fleet, name):
    return [line["text"] for line in fleet.lines(name) if line["stream"] == "fleet"]


def apply(fleet, text, **options):
    """Returns the lists that are not empty."""
    fleet.path.write_text(text, encoding="utf-8")
    applied = fleet.connection.apply(fleet.path, **options)
    return {key: value for key, value in applied.items() if value and isinstance(value, list)}


def kill_controller(fleet):
    pid = fleet.status()["controller_pid"]
    psutil.Process(pid).kill()
    wait_for(lambda: not alive(pid), "the controller to end")


def test_a_process_is_looked_into_stopped_and_started_while_the_rest_runs(fleets):
    fleet = fleets.write().run()
    connection, before = fleet.connection, pids(fleet)
    game = fleet.process("game-1")
    assert (game["group"], game["folder"]) == ("game", str(fleet.folder))
    fleet.wait_for_output("game-1", "line 1")
    stack = connection.stack(fleet.path, "game-1")
    assert stack["place"].startswith("client.py, line ")
    assert "Thread MainThread" in stack["stacks"]
    assert pids(fleet) == before

    assert connection.stop_process(fleet.path, "game-1")["state"] == "running"
    assert pids(fleet) == before | {"game-1@local": None}
    assert fleet.process("game-1")["detail"] == "it was stopped by hand"
    for process, why in [("game-1", "is not running"), ("game", "is 2 processes")]:
        with pytest.raises(ControllerError, match=why):
            connection.stack(fleet.path, process)

    connection.stop_process(fleet.path, "server")
    assert list(states(fleet).values()) == ["stopped", "stopped", "waiting"]
    fleet.wait_for_output("server", "saved")
    connection.start_process(fleet.path, "server")
    running = fleet.wait_until("game-2", state="running")
    assert states(fleet)["game-1@local"] == "stopped"
    connection.start_process(fleet.path, "game")
    fleet.wait_until_running()
    assert fleet.process("game-2")["pid"] == running["pid"]
    assert fleet.incidents() == []
    assert "Stopped by hand, until it is started again" in notes(fleet, "game-1")


@pytest.mark.portable
def test_an_edit_touches_only_the_processes_that_it_concerns(fleets):
    fleet = fleets.write().run()
    connection, before, run = fleet.connection, pids(fleet), fleet.status()["run_dir"]
    three = WITH_SERVER.replace("count = 2", "count = 3")
    assert connection.apply(fleet.path, text=three)["added"] == ["game-3@local"]
    assert apply(fleet, "# A comment\n" + WITH_SERVER) == {}
    (problem,) = apply(fleet, three.replace("client.py", "missing.py"))["problems"]
    assert (problem["severity"], problem["line"]) == ("error", 9)
    assert pids(fleet) == before

    assert apply(fleet, three) == {"added": ["game-3@local"]}
    fleet.wait_for_output("game-3", "line 1")
    assert before.items() < pids(fleet).items()

    one = WITH_SERVER.replace("count = 2", "env = {LEVEL = '2'}")
    assert apply(fleet, one.replace("[server]", "[server]\nstop_timeout = 20")) == {
        "removed": ["game-2@local", "game-3@local"],
        "restarted": ["game-1@local"],
        "updated": ["server"],
    }
    fleet.wait_until("game-1", state="running", restarts=1)
    wait_for(lambda: len(pids(fleet)) == 2, "the removed clients to leave")
    assert (pids(fleet)["server"], fleet.status()["run_dir"]) == (before["server"], run)
    wait_for(lambda: "ended with code 0" in notes(fleet, "game-3")[-1], "its last line")
    assert "Edit 1 of the fleet file added it" in notes(fleet, "game-3")
    first, second = connection.versions(fleet.path)["edits"]
    assert (first["fleet_file"], second["restarted"]) == (three, ["game-1@local"])
    assert fleet.incidents() == []


@pytest.mark.slow
def test_a_client_that_is_removed_and_added_again_goes_on_in_its_log(fleets):
    fleet = fleets.write(CLIENT_ALONE + "count = 2").run()
    fleet.wait_for_output("game-2", "line 2")
    for attempt in (2, 3):
        apply(fleet, CLIENT_ALONE)
        if attempt == 2:  # the next time, it is asked back at once
            wait_for(lambda: len(pids(fleet)) == 1, "it to leave")
        apply(fleet, CLIENT_ALONE + "count = 2")
        fleet.wait_until("game-2", state="running", attempt=attempt)
        wait_for(lambda n=attempt: fleet.output("game-2").count("line 1") == n, "its first line")
    assert fleet.incidents() == []


@pytest.mark.slow
def test_a_new_timeout_counts_at_once_and_any_edit_revives_a_held_client(fleets):
    fleet = fleets.write(CLIENT_ALONE).run(auto_restart=False)
    fleet.tell("hang")
    assert apply(fleet, CLIENT_ALONE + "heartbeat_timeout = 1") == {"updated": ["game-1@local"]}
    fleet.wait_until("game-1", state="hung", restarts=0)
    fleet.kill("game-1")
    fleet.wait_until("game-1", state="failed")
    assert apply(fleet, CLIENT_ALONE) == {"restarted": ["game-1@local"]}
    fleet.wait_until("game-1", state="running")
    assert not fleet.status()["auto_restart"]


@pytest.mark.slow
def test_a_new_port_moves_the_server_its_probe_and_its_clients(fleets):
    fleet = fleets.write().run()
    port = pick_port()
    edited = WITH_SERVER.replace("[server]", f"[server]\nport = {port}")
    assert len(apply(fleet, edited)["restarted"]) == 3
    fleet.wait_until("game-2", state="running", restarts=1)
    assert f":{port}" in fleet.status()["health"]["detail"]
    assert apply(fleet, edited) == {}  # its own server does not count as the port's holder
    assert apply(fleet, WITH_SERVER) == {}
    (problem,) = apply(fleet, CLIENT_ALONE)["problems"]
    assert problem["kind"] == "needs-a-new-run"


@pytest.mark.slow
def test_a_probe_can_be_turned_off_while_the_server_keeps_it_waiting(fleets):
    server = """
        import os, socket, sys, time
        listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        probe, _ = listener.accept()
        print("probed")
        while not os.path.exists("answer"):
            time.sleep(0.02)
        probe.close()
        time.sleep(600)
    """
    slow = WITH_SERVER.replace("[server]", "[server]\nhealth_timeout = 60")
    fleet = fleets.write(slow, server=server)
    fleet.start()
    fleet.wait_for_output("server", "probed")
    assert apply(fleet, slow.replace('"http"', '"none"')) == {"updated": ["server"]}
    fleet.tell("answer")
    fleet.wait_until_running()


@pytest.mark.slow
@pytest.mark.own_home
def test_what_was_stopped_or_edited_stays_so_whoever_dies(fleets):
    fleet = fleets.write().run()
    connection = fleet.connection
    connection.stop_process(fleet.path, "game-1")
    fleet.path.write_text(WITH_SERVER.replace("count = 2", "count = 3"))
    first = connection.call("apply", fleet.path, order="once")
    pid = fleet.wait_until("game-3", state="running")["pid"]

    kill_controller(fleet)
    assert connection.call("apply", fleet.path, order="once") == first
    assert fleet.wait_until("game-3", state="running")["pid"] == pid
    psutil.Process(fleet.status()["hosts"][0]["agent_pid"]).kill()
    fleet.wait_until("game-3", state="running", restarts=1)
    connection.set_auto_restart(fleet.path, True)
    stopped = fleet.process("game-1")
    assert (stopped["state"], stopped["attempt"]) == ("stopped", 1)
    assert all("game-1@local" not in incident["processes"] for incident in fleet.incidents())
    assert notes(fleet, "game-3").count("Edit 1 of the fleet file added it") == 1

    fleet.run()
    connection.stop_process(fleet.path, "game")
    connection.restart(fleet.path, "game-2")
    fleet.wait_until("game-2", state="running")
    assert states(fleet)["game-3@local"] == "stopped"


@pytest.mark.slow
@pytest.mark.own_home
def test_a_vm_joins_and_leaves_in_mid_run(fleets, tmp_path):
    connection, kit = fleets.connection, tmp_path.resolve() / "kit"
    connection.make_kit("vm1", kit, "127.0.0.1")
    tunnelled = WITH_SERVER.replace("[server]", "[server]\ntunnel = true")
    with_vm = tunnelled + '[clients.far]\ncommand = ["{python}", "far.py"]\nhosts = ["vm1"]\n'
    fleet = fleets.write(tunnelled).run()
    before = pids(fleet)
    with agent_of(kit):
        for attempt in (1, 2):
            (fleet.folder / "far.py").write_text(f"import time; print({attempt}); time.sleep(600)")
            assert apply(fleet, with_vm) == {"added": ["far-1@vm1"]}
            fleet.wait_for_output("far", str(attempt))
            far = fleet.wait_until("far-1", state="running", attempt=attempt)
            assert far["folder"].startswith(str(kit))
            assert connection.stack(fleet.path, "far")["place"].startswith("far.py, line 1")
            assert apply(fleet, tunnelled) == {"removed": ["far-1@vm1"]}
            wait_for(lambda: len(fleet.status()["hosts"]) == 1, "the VM to leave")
            assert not alive(far["pid"])
            wait_for(lambda: not any(kit.glob("**/runs/*")), "its agent to forget the run")
    assert pids(fleet) == before
    assert fleet.incidents() == []
    assert {process["state"] for process in fleet.stop()["processes"]} == {"stopped"}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it runs `sleep`")
def test_a_program_that_is_no_python_says_why_it_has_no_stack(fleets):
    fleet = fleets.write('[clients.game]\ncommand = ["sleep", "600"]').run()
    with pytest.raises(ControllerError, match="Only a Python program has one"):
        fleet.connection.stack(fleet.path, "game")
    assert fleet.process("game-1")["attempt"] == 1


@pytest.mark.slow
def test_a_server_that_ends_as_its_clients_leave_for_its_stop_does_not_end_the_run(fleets):
    server = "import os, time\nwhile not os.path.exists('left'): time.sleep(0.02)"
    client = """
        import time
        try:
            print("playing")
            time.sleep(600)
        except KeyboardInterrupt:
            open("left", "w").close()
            while open("left").read() != "go":
                time.sleep(0.02)
    """
    text = '[server]\ncommand = ["{python}", "server.py"]\n' + CLIENT_ALONE.partition("\n\n")[2]
    fleet = fleets.write(text, server=server, client=client).run()
    fleet.wait_for_output("game", "playing")
    with ThreadPoolExecutor() as pool:
        stopping = pool.submit(fleet.connection.stop_process, fleet.path, "server")
        fleet.wait_until("server", state="finished")
        (fleet.folder / "left").write_text("go")
        assert stopping.result()["state"] == "running"


@pytest.mark.slow
def test_an_incident_ends_when_its_process_is_stopped_and_no_time_is_lost_after(fleets):
    fleet = fleets.write(CLIENT_ALONE).run(auto_restart=False)
    fleet.kill("game-1")
    assert wait_for(fleet.incidents, "the incident")[0]["downtime"] is None
    fleet.connection.stop_process(fleet.path, "game")
    (incident,) = fleet.incidents()
    assert incident["downtime"] is not None
    wait_for(lambda: fleet.connection.uptime(fleet.path)["processes"][0]["seconds"]["off"], "off")
    lost = fleet.connection.uptime(fleet.path)["processes"][0]["seconds"]["down"]
    fleet.connection.start_process(fleet.path, "game")
    fleet.wait_until_running()
    assert fleet.incidents()[0]["downtime"] == incident["downtime"]
    assert fleet.connection.uptime(fleet.path)["processes"][0]["seconds"]["down"] == lost


@pytest.mark.slow
@pytest.mark.own_home
@pytest.mark.timeout(120)
def test_orders_wait_for_a_silent_vm_and_are_carried_out_on_its_return(fleets, tmp_path):
    connection, kit = fleets.connection, tmp_path.resolve() / "kit"
    connection.make_kit("vm1", kit, "127.0.0.1")
    on_vm = CLIENT_ALONE + 'hosts = ["vm1"]\ncount = '
    with agent_of(kit):
        fleet = fleets.write(on_vm + "3").run()
        before, agent = pids(fleet), psutil.Process(fleet.status()["hosts"][1]["agent_pid"])
        agent.suspend()
        try:
            stopped = connection.stop_process(fleet.path, "game-2")["processes"][1]
            assert stopped["state"] == "unreachable"
            assert stopped["detail"] == "it is stopped when vm1 is back"
            with pytest.raises(ControllerError, match="the agent on vm1 is not connected"):
                connection.stack(fleet.path, "game-1")
            assert apply(fleet, on_vm + "2") == {"removed": ["game-3@vm1"]}
            kill_controller(fleet)
            assert list(states(fleet)) == ["game-1@vm1", "game-2@vm1"]
        finally:
            agent.resume()
        wanted = {"game-1@vm1": before["game-1@vm1"], "game-2@vm1": None}
        wait_for(lambda: pids(fleet) == wanted and not alive(before["game-3@vm1"]), "the orders")
        wait_for(lambda: "ended with code 0" in notes(fleet, "game-3")[-1], "its last line")
        assert [incident["trigger"] for incident in fleet.incidents()] == ["host-offline"]
        fleet.stop()


@pytest.mark.portable
def test_what_an_older_controller_does_not_know_is_put_into_words(fleets):
    fleet = fleets.write()
    with pytest.raises(ControllerError, match=r"does not know `teleport`.*`rlfleet quit`"):
        fleet.connection.call("teleport", fleet.path)
    with pytest.raises(ControllerError, match="does not know `speed` in `start`"):
        fleet.connection.call("start", fleet.path, speed=2)
