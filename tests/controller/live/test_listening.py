"""Servers that have their address and port written in them are followed there."""

import json

import pytest

from rlfleet.controller.live.health import PORT_PATIENCE, Health
from rlfleet.launchers.ports import pick_port
from rlfleet.monitors.probes import Answer, Probe
from tests.waiting import wait_for

pytestmark = pytest.mark.shared_home

# It stands in for RLlib's class, which is such a server too, so that the real hook tells of it.
INPUT = """
import http.server, os, time

class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        while os.path.exists("frozen"):
            time.sleep(0.05)
        self.send_response(200)
        self.end_headers()

class PolicyServerInput(http.server.ThreadingHTTPServer):
    def __init__(self, *address):
        super().__init__(address, Handler)
"""

# Like a Ray, it has ports of its own long before the one for its clients.
SERVER = """
import os, socket, sys, time
from ray.rllib.env.policy_server_input import PolicyServerInput

own = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print("loading")
while os.path.exists("slow"):
    time.sleep(0.05)
PolicyServerInput(sys.argv[1], int(sys.argv[2])).serve_forever(0.05)
"""

FLEET = """
[server]
kind = "rllib"
command = ["{{python}}", "server.py", "{host}", "{real}"]
env = {{ PYTHONPATH = {library} }}
health_interval = 0.2
health_timeout = 1
stop_timeout = 1
{port}

[clients.fixed]
command = ["{{python}}", "client.py"]
"""

TOLD = """
[clients.told]
command = ["{python}", "client.py", "{server_url}"]
"""


@pytest.fixture
def write(fleets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    (folder / "ray-2.38.0.dist-info").mkdir()
    (folder / "ray/rllib/env").mkdir(parents=True)
    (folder / "ray/__init__.py").touch()
    (folder / "ray/rllib/env/policy_server_input.py").write_text(INPUT)

    def write(host, real, port=None):
        key, library = f"port = {port}" if port else "", json.dumps(str(folder))
        text = FLEET.format(host=host, real=real, port=key, library=library)
        return fleets.write(text + (TOLD if port else ""), server=SERVER)

    return write


def wait_for_hold_up(fleet):
    fleet.wait_until("fixed-1", state="running", restarts=0)
    return fleet.wait_until("told-1", state="waiting", attempt=0, held_up=True)["detail"]


def test_a_server_on_another_address_is_healthy_there(write):
    port = pick_port()
    fleet = write("127.0.0.2", port, port)
    fleet.start()

    assert f"sent to 127.0.0.1:{port}" in wait_for_hold_up(fleet)
    health = fleet.status()["health"]
    assert health["state"] == "healthy"
    assert health["detail"] == f"it listens on 127.0.0.2:{port}, expected 127.0.0.1:{port}"
    assert fleet.incidents() == []


@pytest.mark.slow
def test_a_server_on_another_port_is_reported_and_watched_there(write):
    real, port = sorted([pick_port(), pick_port()])
    fleet = write("127.0.0.1", real, port)
    words = f"listens on 127.0.0.1:{real}, expected 127.0.0.1:{port}"
    fleet.start()

    assert f"sent to port {port}" in wait_for_hold_up(fleet)
    fleet.wait_until("server", state="running", restarts=0, detail=f"it {words}")
    assert words in fleet.status()["health"]["detail"]
    (incident,) = wait_for(fleet.incidents, "the incident")
    assert (incident["trigger"], incident["action"]) == ("probe", "reported")
    assert (incident["summary"], incident["scope"]) == (f"server {words}.", "one-process")
    assert f"port = {real}" in incident["advice"]

    (fleet.folder / "frozen").touch()
    fleet.wait_until("server", restarts=1)
    (fleet.folder / "frozen").unlink()
    fleet.wait_until("server", state="running", restarts=1)


@pytest.mark.slow
def test_with_no_port_given_clients_wait_for_the_one_that_rllib_opens(write):
    real = pick_port()
    fleet = write("127.0.0.1", real)
    (fleet.folder / "slow").touch()
    fleet.start()

    fleet.wait_for_output("server", "loading")
    wait_for(lambda: fleet.process("server")["cpu_percent"] is not None, "a look at the server")
    assert fleet.process("server")["state"] == "running"
    assert fleet.process("fixed-1")["attempt"] == 0

    (fleet.folder / "slow").unlink()
    fleet.wait_until_running()
    health = fleet.status()["health"]
    assert (health["state"], health["detail"]) == ("healthy", f"http://127.0.0.1:{real}/")
    assert fleet.incidents() == []


def test_only_a_server_that_answers_is_called_stalled():
    health = Health(Probe("head", "http://127.0.0.1:1/"))
    for answer, state in [(Answer(0.01), "stalled"), (Answer(5, "no answer"), "missing")]:
        health.judge(answer, 1, False, 0)
        health.stalled()
        assert health.view["state"] == state


def test_clients_do_not_wait_for_ever_on_a_script_that_opens_no_port():
    health = Health(None)
    assert health.awaits_port(1, 0, is_awaited=True)
    assert not health.awaits_port(1, PORT_PATIENCE, is_awaited=True)
    assert health.view["state"] == "unprobed"
    assert health.awaits_port(2, PORT_PATIENCE, is_awaited=True)
    assert not health.awaits_port(2, PORT_PATIENCE, is_awaited=False)


def test_a_probe_that_is_moved_keeps_its_path_and_its_login():
    probe = Probe("url", "http://me:p%40ss@localhost:80/health?deep=1")
    assert probe.at(("::1", 81)).url == "http://me:p%40ss@[::1]:81/health?deep=1"
