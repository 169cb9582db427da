"""A real fleet under a real controller and agent, from Start to Stop."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rlfleet.controller.connection import Connection, ControllerError
from tests.fleets import CLIENT_ALONE, SERVER, WITH_SERVER
from tests.waiting import alive, wait_for

pytestmark = pytest.mark.shared_home

# The server holds back until the file `go` exists.
SLOW_SERVER = f"import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)\n{SERVER}"


def test_the_server_starts_first_and_stops_last(fleets):
    fleet = fleets.write(server=SLOW_SERVER)
    fleet.start()
    wait_for(lambda: fleet.status()["health"]["state"] == "starting", "a probe")
    status = fleet.status()
    assert status["state"] == "starting"
    assert [p["state"] for p in status["processes"]] == ["starting", "waiting", "waiting"]

    (fleet.folder / "go").touch()
    fleet.wait_until_running()
    fleet.wait_for_output("server", "serving")
    status = fleet.status()
    assert (status["state"], status["health"]["state"]) == ("running", "healthy")
    assert status["health"]["latency_ms"] > 0
    assert status["controller_pid"] not in (os.getpid(), status["hosts"][0]["agent_pid"])

    stopped = fleet.stop()
    assert not any(alive(process["pid"]) for process in status["processes"])
    assert {stopped["state"], *(p["state"] for p in stopped["processes"])} == {"stopped"}
    lines = fleet.lines()
    (asked,) = [x for x in lines if x["process"] == "server" and x["text"] == "Asked to stop"]
    assert all(line["time"] <= asked["time"] for line in lines if line["process"] != "server")
    assert fleet.output("server") == ["serving", "saved"]
    assert fleet.incidents() == []
    assert fleet.series()["reward"] == [[100, 10], [200, 20], [300, 30]]
    assert stopped["latest"] == {"reward": [300, 30], "bc_loss": [300, 1 / 3]}


@pytest.mark.own_home
def test_two_starts_at_once_give_one_fleet(fleets):
    fleet = fleets.write(CLIENT_ALONE)
    with ThreadPoolExecutor(4) as pool:
        started = list(pool.map(lambda _: Connection().start(fleet.folder)[0], range(4)))
    assert len({(status["controller_pid"], status["run_dir"]) for status in started}) == 1
    assert fleet.wait_until("game-1", state="running")["restarts"] == 0


@pytest.mark.portable
def test_a_fleet_with_a_problem_starts_nothing(fleets):
    fleet = fleets.write(WITH_SERVER.replace("count", "cuont"))
    with pytest.raises(ControllerError) as refused:
        fleet.start()
    assert "count" in refused.value.problems[0].message
    assert (fleet.status()["state"], fleet.status()["run_dir"]) == ("stopped", None)


def test_a_killed_client_comes_back_and_is_an_incident(fleets):
    fleet = fleets.write().run()
    other = fleet.process("game-2")["pid"]
    killed = fleet.kill("game-1")
    assert fleet.wait_until("game-1", state="running", restarts=1)["pid"] != killed
    assert fleet.process("game-2")["pid"] == other
    (incident,) = wait_for(fleet.incidents, "the incident")
    assert incident["processes"] == ["game-1@local"]
    assert (incident["trigger"], incident["action"]) == ("exit", "restarted")


@pytest.mark.portable
def test_the_toggle_holds_a_death_and_revives_it(fleets):
    fleet = fleets.write(CLIENT_ALONE).run(auto_restart=False)
    fleet.tell("crash")
    assert "KeyError" in fleet.wait_until("game-1", state="failed")["detail"]
    assert fleet.status()["state"] == "failed"
    assert fleet.connection.set_auto_restart(fleet.path, True)["auto_restart"]
    fleet.wait_until("game-1", state="running", restarts=1)


@pytest.mark.portable
def test_start_clears_a_process_that_was_held(fleets):
    fleet = fleets.write(CLIENT_ALONE, client="import level, time; time.sleep(600)")
    run_dir = fleet.start()["run_dir"]
    fleet.wait_until("game-1", state="failed", restarts=2)
    wait_for(lambda: fleet.incidents()[-1]["action"] == "held", "the incident")
    assert fleet.incidents()[-1]["kind"] == "dependency-version"
    (fleet.folder / "level.py").write_text("print('mended')")
    assert fleet.start()["run_dir"] == run_dir
    fleet.wait_for_output("game-1", "mended")


@pytest.mark.portable
def test_start_and_restart_take_the_fleet_file_as_it_is_now(fleets):
    client = "import sys, time; print(sys.argv[1]); time.sleep(600)"
    fleet = fleets.write(client=client)
    fleet.start(auto_restart=False)
    fleet.wait_until("game-1", state="failed")
    fleet.wait_until("game-2", state="failed")
    server = fleet.process("server")["pid"]

    def edit(argument, more=""):
        text = WITH_SERVER.replace('"client.py"', f'"client.py", "{argument}"')
        fleet.path.write_text(text.replace("[server]", f"[server]\n{more}"))

    edit("mended")
    assert fleet.connection.start(fleet.path)[1] == []
    fleet.wait_for_output("game-1", "mended")
    edit("better")
    assert "Stop and Start" in fleet.connection.start(fleet.path)[1][0].message
    fleet.connection.restart(fleet.path, "game-1")
    fleet.wait_for_output("game-1", "better")
    for more in ("port = 1234", "prot = 1234"):
        edit("better", more)
        with pytest.raises(ControllerError):
            fleet.connection.restart(fleet.path, "game-1")
    assert fleet.process("server")["pid"] == server


def test_checkpoints_last_from_run_to_run_until_a_fresh_start(fleets):
    client = """
        import os, sys
        count = len(os.listdir(sys.argv[1]))
        open(os.path.join(sys.argv[1], str(count)), "w")
        sys.exit(f"found {count}")
    """
    text = CLIENT_ALONE.replace('"client.py"', '"client.py", "{checkpoint_dir}"')
    fleet = fleets.write(text, client=client)
    for fresh, found in ((False, 0), (False, 1), (True, 0), (False, 1)):
        if not fresh:  # a fresh start ends a failed run by itself
            fleet.stop()
        fleet.start(fresh=fresh, auto_restart=False)
        assert f"found {found}" in fleet.wait_until("game-1", state="failed")["detail"]


@pytest.mark.portable
def test_restart_takes_a_process_a_group_or_all(fleets):
    fleet = fleets.write().run()
    for target, restarts in (("GAME-2", [0, 0, 1]), ("game", [0, 1, 2]), (None, [1, 2, 3])):
        fleet.connection.restart(fleet.path, target)
        for name, count in zip(("server", "game-1", "game-2"), restarts, strict=True):
            fleet.wait_until(name, state="running", restarts=count)
    with pytest.raises(ControllerError, match="game-1@local"):
        fleet.connection.restart(fleet.path, "gmae")
    assert fleet.incidents() == []


@pytest.mark.portable
def test_clients_wait_for_a_dead_server_without_using_up_restarts(fleets):
    client = """
        import socket, os, time, urllib.parse
        port = urllib.parse.urlsplit(os.environ["RLFLEET_SERVER_URL"]).port
        with socket.create_connection(("127.0.0.1", port)) as server:
            print("connected")
            server.recv(1)
        raise ConnectionResetError(104, "Connection reset by peer")
    """
    fleet = fleets.write(server=SLOW_SERVER, client=client)
    (fleet.folder / "go").touch()
    fleet.run()
    wait_for(lambda: len(fleet.output("game")) == 2, "both clients to connect")
    (fleet.folder / "go").unlink()

    fleet.kill("server")

    fleet.wait_until("server", state="starting", restarts=1)
    for name in ("game-1", "game-2"):
        fleet.wait_until(name, state="waiting", restarts=0)
    wait_for(lambda: sum(each["count"] for each in fleet.incidents()) == 3, "all three deaths")
    (incident,) = fleet.incidents()
    assert incident["summary"].startswith("server ")
    (fleet.folder / "go").touch()
    fleet.wait_until_running()
    assert [process["restarts"] for process in fleet.status()["processes"]] == [1, 1, 1]


@pytest.mark.portable
def test_a_server_that_ends_cleanly_finishes_the_fleet(fleets):
    server = "import os, time\nwhile not os.path.exists('done'): time.sleep(0.02)"
    fleet = fleets.write(WITH_SERVER.replace('"http"', '"none"'), server=server).run()
    (fleet.folder / "done").touch()
    wait_for(lambda: fleet.status()["state"] == "finished", "the fleet to finish")
    assert [p["state"] for p in fleet.status()["processes"]] == ["finished", "stopped", "stopped"]
    assert fleet.incidents() == []


@pytest.mark.portable
def test_clients_that_do_not_repeat_finish_a_fleet_and_their_mean_is_its_reward(fleets):
    client = "import sys, rlfleet.client as c; c.report(step=5, reward=10 * int(sys.argv[1]))"
    fleet_file = CLIENT_ALONE.replace('"client.py"', '"client.py", "{index}"')
    fleet = fleets.write(fleet_file + "count = 2\nrepeat = false", client=client)
    fleet.start()
    wait_for(lambda: fleet.status()["state"] == "finished", "the fleet to finish")
    series = fleet.series()
    assert (series["reward/game-2@local"], series["reward"][-1]) == ([[5, 20]], [5, 15])


def test_stop_status_and_logs_need_no_fleet_file(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    fleet.wait_for_output("game", "line 1")
    fleet.path.write_text("[[[")
    assert fleet.status()["state"] == "running"
    fleet.path.unlink()
    assert (fleet.stop()["fleet"], fleet.output()[0]) == ("alone", "line 1")


def test_a_child_gets_the_environment_of_whoever_pressed_start(fleets):
    fleet = fleets.write(CLIENT_ALONE, client="import os; print(os.environ.get('LEVEL'))")
    fleet.status()  # the controller is older than the variable
    Connection(environ={**os.environ, "LEVEL": "seven"}).start(fleet.path)
    fleet.wait_for_output("game", "seven")


def test_stopping_one_fleet_leaves_another_alone(fleets):
    one, other = (fleets.write(CLIENT_ALONE).run() for _ in range(2))
    pid = other.process("game-1")["pid"]
    one.stop()
    assert (other.process("game-1")["pid"], alive(pid)) == (pid, True)
    assert one.start()["run_dir"].endswith("0002")


@pytest.mark.slow
@pytest.mark.own_home
@pytest.mark.skipif(sys.platform == "win32", reason="there, an open file cannot be replaced")
def test_a_spool_that_cannot_be_read_is_told_and_does_not_hold_up_stop(fleets):
    fleet, home = fleets.write(CLIENT_ALONE).run(), fleets.connection.home
    fleet.wait_for_output("game", "line 1")
    [segment] = home.agent().folder.glob("runs/*/*/output/*.log")
    segment.unlink()
    segment.mkdir()
    wait_for(lambda: "Cannot read" in home.controller().log_file.read_text(), "the warning")
    assert fleet.stop()["state"] == "stopped"
    assert "bytes of log are missing" in fleet.lines()[-1]["text"]


@pytest.mark.own_home
def test_quit_leaves_nothing_running(fleets):
    status = fleets.write().run().status()
    fleets.connection.quit()
    pids = [status["controller_pid"], status["hosts"][0]["agent_pid"]]
    assert not any(map(alive, pids + [process["pid"] for process in status["processes"]]))


@pytest.mark.slow
@pytest.mark.own_home
def test_the_controller_and_agent_leave_when_nothing_runs_and_nobody_looks(fleets):
    status = fleets.write(CLIENT_ALONE).run().stop()
    pids = [status["controller_pid"], status["hosts"][0]["agent_pid"]]
    wait_for(lambda: not any(map(alive, pids)), "both to leave")
