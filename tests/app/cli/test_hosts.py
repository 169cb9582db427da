"""`rlfleet host`, and what the other commands say of hosts."""

import re

import psutil
import pytest

from rlfleet.app.cli.arguments import parse
from rlfleet.app.cli.orders import restart_lines
from rlfleet.app.cli.status_view import status_lines
from tests.app.cli.shell import document, posix_only, rlfleet
from tests.app.hosts import LOOPBACK, ON_VM1, host
from tests.kits import agent_of
from tests.waiting import alive, wait_for


@pytest.mark.slow
def test_a_host_is_enrolled_listed_and_removed(connection, tmp_path):
    kit = tmp_path.resolve() / "my kit"
    made = rlfleet("host", "kit", "vm1", "my kit", "--address", LOOPBACK, cwd=tmp_path)
    said = made.stdout
    [script] = re.findall(r'double-click "(.+?)"', said)
    assert (kit / script).is_file()
    assert "works only on this PC" in made.stderr
    for words in (str(kit), "secret", 'hosts = ["vm1"]', f"at {LOOPBACK}"):
        assert words in said
    assert re.search(r"\nvm1 +not connected yet .* never\n", rlfleet("host", "list").stdout)

    with agent_of(kit):
        wait_for(lambda: connection.hosts()["hosts"][0]["state"] == "online", "the agent's call")
        [listed] = document("host", "list")["hosts"]
        assert (listed["name"], listed["state"], listed["address"]) == ("vm1", "online", LOOPBACK)
        assert document("host", "remove", "vm1") == {
            "removed": "vm1",
            "was_silent": False,
            "losses": [],
        }
    assert "No host is enrolled" in rlfleet("host", "list").stdout


@pytest.mark.slow
def test_a_refused_kit_says_why_and_writes_nothing(connection, tmp_path):
    words = "host", "kit", "vm1", tmp_path / "kit", "--address", f"{LOOPBACK}:80"
    assert "has a port" in document(*words, status=1)["error"]
    assert not (tmp_path / "kit").exists()
    assert "vm1" in rlfleet("host", "remove", "vm1", status=1).stderr


@pytest.mark.slow
def test_check_knows_the_enrolled_hosts_without_a_controller(fleets, connection, tmp_path):
    fleet = fleets.write(ON_VM1)
    assert "vm1" in document("check", fleet.folder, status=1)["problems"][0]["message"]
    assert document("host", "kit", "vm1", tmp_path / "kit", "--address", LOOPBACK)["port"]
    connection.quit()
    rlfleet("check", fleet.folder)
    assert not connection.home.controller().is_running


@pytest.mark.slow
@posix_only
def test_start_and_stop_say_what_waits_for_a_host(fleets, connection, tmp_path):
    fleet = fleets.write(ON_VM1)
    connection.make_kit("vm1", tmp_path / "kit", LOOPBACK)
    assert "vm1 is not connected yet, and joins" in rlfleet("start", fleet.folder).stdout

    with agent_of(tmp_path / "kit"):
        pid = fleet.wait_until("game-1", state="running")["pid"]
        assert re.search(rf"\nvm1 +online +{LOOPBACK} ", rlfleet("status", fleet.folder).stdout)
        agent = psutil.Process(connection.hosts()["hosts"][0]["agent_pid"])
        agent.suspend()
        try:
            said = rlfleet("stop", fleet.folder).stdout
        finally:
            agent.resume()
        assert "1 process on vm1 could not be reached, and will be stopped" in said
        wait_for(lambda: not alive(pid), "the kept order to be carried out")


@pytest.mark.slow
def test_removing_a_silent_host_names_the_fleet_that_loses_it(fleets, connection, tmp_path):
    fleet = fleets.write(ON_VM1)
    connection.make_kit("vm1", tmp_path / "kit", LOOPBACK)
    with agent_of(tmp_path / "kit"):
        name = fleet.run().status()["fleet"]
    fleet.wait_until("game-1", state="unreachable")
    said = rlfleet("host", "remove", "vm1").stdout
    assert "only when its agent next calls while RL Fleet runs" in said
    assert f"{name} loses game-1@vm1" in said
    assert re.search(r"\nvm1 +removed +- +- +-\n", rlfleet("status", fleet.folder).stdout)


def test_a_restart_says_which_processes_have_to_wait_for_their_host():
    hosts = [host("local"), host("vm1", "offline"), host("vm2", "offline", removed=True)]
    processes = [
        {"name": f"game-{n}@{each['name']}", "host": each["name"]} for n, each in enumerate(hosts)
    ]
    status = {"fleet": "pinball", "hosts": hosts, "processes": processes}
    later = "vm1 is not connected. The restart of game-1@vm1 happens when it is back."
    assert restart_lines(status, "game-0") == ["Restarting game-0."]
    assert restart_lines(status, "game-1") == [later]
    assert restart_lines(status, None) == [
        "Restarting game-0@local.",
        later,
        "vm2 is no longer enrolled, so game-2@vm2 cannot be restarted.",
    ]


def test_status_says_in_full_and_once_what_ails_a_host():
    detail = "vm2 cannot reach the server. " * 20 + "Run:\nnetsh"
    figures = dict.fromkeys(["pid", "heartbeat_age", "cpu_percent", "memory_bytes"])
    waiting = {"host": "vm2", "state": "waiting", "detail": detail, "restarts": 0, **figures}
    status = {
        "fleet": "pinball",
        "state": "running",
        "active": True,
        "auto_restart": True,
        "health": {"state": "unprobed"},
        "latest": {},
        "processes": [{"name": f"game-{n}@vm2", **waiting} for n in (1, 2)],
        "hosts": [
            host("local"),
            host("vm1", "offline", detail="It is booting.", last_seen="2026-01-02T03:04:05Z"),
            host("vm2", warnings=["It has a clone."]),
        ],
    }
    lines = status_lines(status)
    assert [line.split()[:2] for line in lines[-6:-4]] == [["vm1", "offline"], ["vm2", "online"]]
    assert lines[-3:] == [
        "vm1: It is booting.",
        "vm2: It has a clone.",
        "game-1@vm2, game-2@vm2: " + detail.replace("\n", "\n  "),
    ]
    alone = status_lines({**status, "hosts": [host("local")], "processes": []})
    assert alone == ["pinball: running, auto-restart on"]


def test_host_commands_take_flags_anywhere_and_have_help(capsys):
    expected = {"name": "vm1", "folder": "kit", "address": "pc"}
    words = ["host", "--json", "kit", "--address", "pc", "vm1", "kit"]
    assert parse(words) == ("hosts.kit", expected)
    assert parse(["host", "--help"]) == parse(["help", "host"]) == parse(["--help"])
    with pytest.raises(SystemExit):
        parse(["help", "host", "kit"])
    assert "--address" in capsys.readouterr().out
