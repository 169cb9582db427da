"""Fleets whose clients need a game, leave their match, and are restarted by plan."""

import sys
import time
from itertools import pairwise

import pytest

from tests.kits import agent_of
from tests.ports import free_port
from tests.waiting import alive, wait_for

by_port = pytest.mark.skipif(sys.platform == "win32", reason="Wine tells no port's owner")

DIARY = """
import os, sys, time
def write(what):
    with open(os.environ["DIARY"], "a") as diary:
        diary.write(f"{time.time()} {os.environ['RLFLEET_PROCESS']} {what}\\n")
"""
GAME = f"""{DIARY}
import socket
try:
    write("starts")
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    time.sleep(600)
except KeyboardInterrupt:
    write("ends")
"""
BOT = f"""{DIARY}
from rlfleet.client import heartbeat
try:
    write("starts")
    time.sleep(float(os.environ.get("LOADING", 0)))
    write("works")
    hoard = b""
    while True:
        heartbeat()
        if os.path.exists("leak"):
            os.remove("leak")
            hoard = b"x" * 150_000_000
        time.sleep(0.05)
except KeyboardInterrupt:
    time.sleep(0.2)
    write("ends")
"""
LEAVE = f"""{DIARY}
write("leaves")
print("left as", os.getpid())
if os.path.exists("stuck"):
    time.sleep(600)
sys.exit(3)
"""
# Its episodes last until a file says otherwise.
PLAYER = f"""{DIARY}
from rlfleet.client import PolicyClient
client = PolicyClient()
try:
    while True:
        episode = client.start_episode()
        client.get_action(episode, 0)
        write("works")
        while not os.path.exists("over"):
            client.get_action(episode, 0)
            time.sleep(0.05)
        os.remove("over")
        client.end_episode(episode, 0)
        write("scores")
except KeyboardInterrupt:
    write("ends")
"""
POLICY = """
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"step": 0, "action": 1}')
    def log_message(self, *_):
        pass
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever(0.05)
"""
BOTS = """
[clients.bot]
command = ["{python}", "bot.py"]
"""


def write(fleets, tmp_path, text):
    text += f"[hosts.local]\nenv = {{ DIARY = '{tmp_path / 'diary'}' }}\n"
    return fleets.write(BOTS + text, bot=BOT, game=GAME, leave=LEAVE)


def companion():
    port = free_port()
    return f'companion = {{ command = "{{python}} game.py {port}", port = {port} }}\n'


def diary(tmp_path, *deeds):
    path = tmp_path / "diary"
    rows = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
    return [(float(at), who.split("@")[0], what) for at, who, what in rows if what in deeds]


def story(tmp_path):
    return [f"{who} {what}" for _, who, what in diary(tmp_path, "starts", "leaves", "ends")]


def at_work(tmp_path, times):
    wait_for(lambda: len(diary(tmp_path, "works")) >= times, f"{times} starts of work")


@pytest.mark.shared_home
@by_port
def test_a_game_comes_first_outlives_its_bots_restarts_and_goes_last(fleets, tmp_path):
    text = 'before_restart = "{python} leave.py"\nrestart_delay = 0.3\n' + companion()
    fleet = write(fleets, tmp_path, text).run()
    assert [(each["name"], each["role"]) for each in fleet.status()["processes"]] == [
        ("bot.companion@local", "companion"),
        ("bot-1@local", "client"),
    ]
    at_work(tmp_path, 1)
    fleets.connection.restart(fleet.path, "bot")
    at_work(tmp_path, 2)
    fleet.kill("bot.companion")
    at_work(tmp_path, 3)
    assert fleet.stop()["state"] == "stopped"

    told = story(tmp_path)
    told[5:7] = sorted(told[5:7])  # the bot winds down while the new game loads
    assert told == [
        *("bot.companion starts", "bot-1 starts"),
        *("bot-1 ends", "bot-1 leaves", "bot-1 starts"),
        *("bot-1 ends", "bot.companion starts", "bot-1 leaves", "bot-1 starts"),
        *("bot-1 ends", "bot.companion ends"),
    ]
    (left, _, _), (started, _, _) = diary(tmp_path, "leaves", "starts")[-2:]
    assert started - left >= 0.3
    assert fleet.output("bot")[0].startswith("left as")
    (incident,) = fleet.incidents()
    assert incident["processes"] == ["bot.companion@local", "bot-1@local"]
    assert incident["trigger"] == "exit"


@pytest.mark.shared_home
def test_a_stuck_before_restart_is_ended_by_its_time_limit_or_by_stop(fleets, tmp_path):
    text = 'before_restart = "{python} leave.py"\nbefore_restart_timeout = 0.5\n'
    fleet = write(fleets, tmp_path, text).run()
    fleet.tell("stuck")
    fleet.kill("bot-1")
    fleet.wait_until("bot-1", state="running", attempt=2)
    assert any("was not done in 0.5 s" in line["text"] for line in fleet.lines("bot"))

    said = len(fleet.output("bot"))
    fleet.path.write_text(fleet.path.read_text().replace("= 0.5", "= 600"))
    fleets.connection.restart(fleet.path, "bot")
    left = wait_for(lambda: [x for x in fleet.output("bot")[said:] if "left" in x], "the command")
    assert fleet.stop()["processes"][0]["attempt"] == 2
    assert not alive(int(left[0].split()[-1]))


@pytest.mark.slow
@by_port
@pytest.mark.shared_home
def test_another_fleets_game_is_not_adopted(fleets, tmp_path):
    text = companion()
    first = write(fleets, tmp_path, text).run()
    text = text.replace("game.py", "-c pass").replace(" }\n", ", ready_timeout = 0.2 }\n")
    second = write(fleets, tmp_path, text)
    second.start()
    summary = wait_for(second.incidents, "the time limit")[0]["summary"]
    assert f"pid {first.process('bot.companion')['pid']}, which belongs to another" in summary
    assert second.process("bot-1")["attempt"] == 0


@pytest.mark.slow
@pytest.mark.shared_home
def test_a_fleet_finishes_with_its_clients_and_takes_their_game_along(fleets, tmp_path):
    fleet = write(fleets, tmp_path, "repeat = false\n" + companion())
    (fleet.folder / "bot.py").write_text("pass")
    fleet.start()
    wait_for(lambda: fleet.status()["state"] == "finished", "the end")
    assert story(tmp_path) == ["bot.companion starts", "bot.companion ends"]
    assert fleet.incidents() == []


@pytest.mark.slow
def test_a_schedule_restarts_one_client_at_a_time_across_hosts(fleets, tmp_path):
    fleets.connection.make_kit("vm1", tmp_path / "kit", "127.0.0.1")
    env = f"env = {{ LOADING = '1', DIARY = '{tmp_path / 'diary'}' }}\n"
    fleet = write(fleets, tmp_path, f'hosts = ["local", "vm1"]\nrestart_every = 2\n{env}')
    with agent_of(tmp_path.resolve() / "kit"):
        fleet.run(auto_restart=False)
        wait_for(lambda: len(diary(tmp_path, "works")) == 2, "both to work")
        overdue = diary(tmp_path, "works")[-1][0] + 2.5
        wait_for(lambda: time.time() > overdue, "both to be overdue")
        assert diary(tmp_path, "ends") == []

        fleets.connection.set_auto_restart(fleet.path, True)
        at_work(tmp_path, 5)
        deeds = diary(tmp_path, "ends", "works")[2:8]
        assert fleet.incidents() == []
        fleet.stop()

    assert [what for _, _, what in deeds] == ["ends", "works"] * 3
    assert all(one != other for one, other in pairwise(who for _, who, _ in deeds[::2]))


@pytest.mark.slow
@pytest.mark.shared_home
def test_a_client_over_its_memory_limit_is_restarted_as_an_incident(fleets, tmp_path):
    fleet = write(fleets, tmp_path, "memory_limit_mb = 100\n").run()
    fleet.tell("leak")
    fleet.wait_until("bot-1", state="running", attempt=2)
    (incident,) = wait_for(fleet.incidents, "the incident")
    assert "over its limit of 100 MiB" in incident["summary"]
    assert incident["action"] == "restarted"


@pytest.mark.slow
@pytest.mark.shared_home
def test_a_planned_restart_waits_for_the_end_of_the_episode(fleets, tmp_path):
    server = '[server]\ncommand = "{python} server.py {port}"\nhealth = "tcp"\n'
    fleet = write(fleets, tmp_path, f"restart_every = 1\n{server}")
    (fleet.folder / "server.py").write_text(POLICY)
    (fleet.folder / "bot.py").write_text(PLAYER)
    fleet.run(auto_restart=False)
    at_work(tmp_path, 1)
    fleets.connection.set_auto_restart(fleet.path, True)
    notes = lambda: [line["text"] for line in fleet.lines("bot")]  # noqa: E731
    wait_for(lambda: any("between episodes" in note for note in notes()), "its turn")
    heard = time.time() + 1  # the hook looks for requests more often than that
    wait_for(lambda: time.time() > heard, "it to play on")
    fleet.tell("over")
    at_work(tmp_path, 2)
    deeds = [what for _, _, what in diary(tmp_path, "works", "scores", "ends")]
    assert deeds[:4] == ["works", "scores", "ends", "works"]
    assert fleet.incidents() == []


@pytest.mark.slow
@pytest.mark.shared_home
@by_port
def test_a_game_that_is_stopped_or_removed_goes_after_its_bot(fleets, tmp_path):
    game = companion()
    other = '[clients.other]\ncommand = "{python} client.py"\n'
    fleet = write(fleets, tmp_path, game + other).run()
    at_work(tmp_path, 1)
    status = fleets.connection.stop_process(fleet.path, "bot.companion")
    assert [each["state"] for each in status["processes"]] == ["stopped", "waiting", "running"]
    fleets.connection.start_process(fleet.path, "bot.companion")
    at_work(tmp_path, 2)
    fleet.path.write_text(fleet.path.read_text().replace(game, game + "count = 0\n"))
    assert len(fleets.connection.apply(fleet.path)["removed"]) == 2
    wait_for(lambda: len(fleet.status()["processes"]) == 1, "both to leave")

    once = ["bot.companion starts", "bot-1 starts", "bot-1 ends", "bot.companion ends"]
    assert story(tmp_path) == once * 2
    assert fleet.incidents() == []
