"""The watchers are watched: the controller and the agent are killed under a running fleet."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from rlfleet.launchers.agent.daemons import AGENT
from rlfleet.launchers.agent.wire.link import SILENCE_LIMIT
from tests.conftest import processes_of
from tests.fleets import CLIENT_ALONE
from tests.reboots import backdate_orders
from tests.waiting import alive, wait_for

COUNTING = """
import time
from rlfleet.client import report
try:
    for number in range(1, 10**6):
        print(number)
        report(step=number, count=number)
        time.sleep(0.002)
except KeyboardInterrupt:
    pass
"""

freezing = pytest.mark.skipif(psutil.WINDOWS, reason="Wine cannot freeze a process reliably")


def kill(*pids):
    processes = [psutil.Process(pid) for pid in pids]
    if len(pids) > 1 and not psutil.WINDOWS:
        for process in processes:  # or one might revive the other
            process.suspend()
    for process in processes:
        process.kill()
    wait_for(lambda: not any(map(alive, pids)), "the killed to be gone")


def controller_pid(home):
    """Without asking, which would start a controller."""
    try:
        return json.loads(home.api_file.read_text())["pid"]
    except OSError:
        return None


def test_a_new_controller_takes_over_by_itself_and_nothing_is_lost_or_repeated(fleets):
    fleet = fleets.write(client=COUNTING).run()
    home = fleets.connection.home
    before = fleet.status()
    for _ in range(3):
        old = fleet.status()["controller_pid"]
        kill(old)
        wait_for(lambda old=old: controller_pid(home) not in (old, None), "a new controller")
        fleet.wait_until_running()

    after = fleet.status()
    assert [p["pid"] for p in after["processes"]] == [p["pid"] for p in before["processes"]]
    assert (after["hosts"], after["run_dir"]) == (before["hosts"], before["run_dir"])
    fleet.stop()
    lines = fleet.output("game-1")
    assert len(lines) > 100
    assert lines == [str(number) for number in range(1, len(lines) + 1)]
    page = {"cursor": None, "more": True}
    steps = []
    while page["more"]:
        page = fleets.connection.metrics(fleet.path, cursor=page["cursor"])
        steps += [step for step, _ in page["series"].get("count/game-1@local", [])]
    assert steps in (list(range(1, len(lines) + 1)), list(range(1, len(lines))))
    assert fleet.incidents() == []


@freezing
@pytest.mark.slow
def test_restarts_go_on_while_the_controller_is_away(fleets):
    client = "import os, time; open(f'pid-{os.getpid()}', 'w'); time.sleep(600)"
    fleet = fleets.write(client=client).run()
    status = fleet.status()
    wait_for(lambda: len(list(fleet.folder.glob("pid-*"))) == 2, "both clients")
    psutil.Process(status["controller_pid"]).suspend()
    try:
        agent_log = fleets.connection.home.agent().log_file
        wait_for(lambda: "fell silent" in agent_log.read_text(), "the agent to give up the link")
        kill(status["processes"][1]["pid"])
        wait_for(lambda: len(list(fleet.folder.glob("pid-*"))) == 3, "a restart")
        assert fleet.status()["controller_pid"] != status["controller_pid"]  # it is replaced
    finally:
        if alive(status["controller_pid"]):
            kill(status["controller_pid"])
    assert fleet.wait_until("game-1", state="running")["restarts"] == 1
    assert len(wait_for(fleet.incidents, "the incident")) == 1


@freezing
@pytest.mark.slow
def test_a_store_that_is_held_for_a_while_at_takeover_ends_no_run(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    before, home = fleet.status(), fleets.connection.home
    agent = psutil.Process(before["hosts"][0]["agent_pid"])
    agent.suspend()
    kill(before["controller_pid"])
    with closing(sqlite3.connect(Path(before["run_dir"], "run.sqlite"))) as backup:
        backup.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        agent.resume()
        wait_for(lambda: "is held" in home.controller().log_file.read_text(), "a failed try")
    assert fleet.wait_until("game-1", state="running")["pid"] == before["processes"][0]["pid"]


def test_after_a_killed_agent_the_fleet_comes_back_with_no_orphan_and_no_double(fleets):
    fleet = fleets.write().run()
    before = fleet.status()

    kill(before["hosts"][0]["agent_pid"])

    for name in ("server", "game-1", "game-2"):
        fleet.wait_until(name, state="running", restarts=1)
    assert not any(alive(process["pid"]) for process in before["processes"])
    if not psutil.WINDOWS:  # Wine does not show other processes' commands
        scripts = [process.cmdline()[1] for process in processes_of(fleets.connection.home.root)]
        assert (scripts.count("server.py"), scripts.count("client.py")) == (1, 2)
    (incident,) = fleet.incidents()
    assert (incident["trigger"], len(incident["processes"])) == ("host-offline", 3)


def test_with_both_killed_the_next_command_brings_the_fleet_back(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    before = fleet.status()
    kill(before["controller_pid"], before["hosts"][0]["agent_pid"])
    wait_for(lambda: not alive(before["processes"][0]["pid"]), "the client to go with its agent")
    fleet.wait_until("game-1", state="running", restarts=1)


@pytest.mark.slow
@freezing
def test_a_run_that_a_reboot_ended_is_not_started_again(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    fleet.wait_for_output("game", "line 1")
    home, before = fleets.connection.home, fleet.status()
    kill(before["controller_pid"], before["hosts"][0]["agent_pid"])
    wait_for(lambda: not home.agent().is_running, "the agent's lock")
    backdate_orders(home)

    wait_for(lambda: fleet.status()["state"] == "stopped", "the run to be wound up")

    assert (fleet.process("game-1")["restarts"], fleet.output()[0]) == (0, "line 1")


@pytest.mark.slow
@pytest.mark.portable
def test_a_stop_survives_the_controller_that_took_it(fleets):
    stubborn = """
        import os, signal, time
        signal.signal(signal.SIGINT, lambda *_: open("asked", "w"))
        print("up")
        while not os.path.exists("leave"):
            time.sleep(0.02)
    """
    fleet = fleets.write(CLIENT_ALONE + "stop_timeout = 120", client=stubborn).run()
    fleet.wait_for_output("game", "up")
    controller = fleet.status()["controller_pid"]
    with ThreadPoolExecutor(1) as pool:
        stopping = pool.submit(fleet.stop)
        wait_for((fleet.folder / "asked").exists, "Ctrl+C")
        kill(controller)
        (fleet.folder / "leave").touch()
        assert stopping.result()["state"] == "stopped"


@freezing
@pytest.mark.slow
def test_a_frozen_agent_is_unreachable_and_obeys_a_stop_when_it_wakes(fleets):
    fleet = fleets.write(CLIENT_ALONE + "heartbeat_timeout = 3").run()
    status = fleet.status()
    frozen = [psutil.Process(status["hosts"][0]["agent_pid"])]
    frozen.append(psutil.Process(status["processes"][0]["pid"]))  # as when the PC sleeps
    for process in frozen:
        process.suspend()
    try:
        fleet.wait_until("game-1", state="unreachable")
        assert fleet.stop()["state"] == "stopping"
    finally:
        for process in frozen:
            process.resume()
    wait_for(lambda: fleet.status()["state"] == "stopped", "the stop to take effect")
    (incident,) = fleet.incidents()  # and no hang, though the client sent nothing for so long
    assert (incident["trigger"], incident["summary"][:21]) == (
        "host-offline",
        "local fell silent for",
    )


@pytest.mark.slow
def test_a_new_agent_that_is_slow_to_load_is_no_silent_host(fleets, tmp_path, monkeypatch):
    busy = tmp_path / "busy"
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys, time\n"
        f"if {AGENT!r} in sys.orig_argv and os.path.exists({str(busy)!r}):\n"
        f"    time.sleep({SILENCE_LIMIT + 2})\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    fleet = fleets.write(CLIENT_ALONE).run()
    busy.touch()

    kill(fleet.status()["hosts"][0]["agent_pid"])

    fleet.wait_until("game-1", state="running", attempt=2)
    with closing(sqlite3.connect(Path(fleet.status()["run_dir"], "run.sqlite"))) as db:
        assert db.execute("SELECT * FROM outages").fetchall() == []
