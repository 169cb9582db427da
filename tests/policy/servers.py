"""The real policy server, launched as a fleet launches it, and games to play against it."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading

import gymnasium
import psutil
import requests
import tomllib

from rlfleet.client import PolicyClient
from rlfleet.launchers.fleet_file.policy import PolicyServer
from rlfleet.launchers.kinds.kind import RunPaths
from rlfleet.launchers.kinds.policy import PolicyKind
from rlfleet.policy.settings import Settings
from tests.checkout import TEMPLATES
from tests.ports import free_port
from tests.waiting import wait_for

TEMPLATE = TEMPLATES / "cartpole"
CARTPOLE = tomllib.loads((TEMPLATE / "fleet.toml").read_text())["server"]


def command(run_dir, earlier_runs=(), **keys):
    table = PolicyServer.model_validate({**CARTPOLE, **keys})
    return PolicyKind().command(table, RunPaths(TEMPLATE, run_dir, earlier_runs))


def settings(run_dir, earlier_runs=(), **keys):
    return Settings.parse(command(run_dir, earlier_runs, **keys)[-1])


class Server:
    """One run of the server, in the agent's place: it takes the reports and the heartbeats."""

    def __init__(self, run_dir, earlier_runs=(), prelude=None, **keys):
        self.run_dir = run_dir
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.reports = []
        self.marks = []
        fill = {
            "{python}": sys.executable,
            "{port}": str(self.port),
            "{checkpoint_dir}": str(run_dir),
        }
        self._command = [fill.get(word, word) for word in command(run_dir, earlier_runs, **keys)]
        if prelude:  # code that runs in the server first, to break it
            main = "from rlfleet.policy.__main__ import main; main()"
            self._command[2:4] = ["-c", f"{prelude}\n{main}"]
        run_dir.mkdir(parents=True, exist_ok=True)
        self._log = run_dir / "output"
        self._heartbeat = run_dir / "heartbeat"
        self._heartbeat.touch()
        self._agent = socket.create_server(("127.0.0.1", 0))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._agent.close()

    def start(self):
        environment = {
            **os.environ,
            "PYTHONUNBUFFERED": "1",
            "RLFLEET_HEARTBEAT_FILE": str(self._heartbeat),
            "RLFLEET_REPORT_ADDRESS": f"{self._agent.getsockname()[1]}:token",
        }
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, env=environment)
        threading.Thread(target=self._take_reports, daemon=True).start()

    def wait_until_serving(self):
        def serving():
            assert self.process.poll() is None, self.output
            return "Serving at" in self.output

        wait_for(serving, "the server to serve", timeout=150)
        return self

    def kill(self):
        if self.process.poll() is None:
            # On Windows, a venv's python.exe has the interpreter as its child.
            for child in psutil.Process(self.process.pid).children():
                child.kill()
            self.process.kill()
        self.process.wait()

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def last_heartbeat(self):
        return self._heartbeat.stat().st_mtime_ns

    def health(self):
        with requests.Session() as session:
            session.trust_env = False
            return session.get(f"{self.url}/health", timeout=30).json()

    def curve(self, name):
        return [report["values"][name] for report in self.reports if name in report["values"]]

    def client(self, patience=150):
        return PolicyClient(self.url, patience=patience)

    def _take_reports(self):
        try:
            connection, _ = self._agent.accept()
            with connection, connection.makefile("rb") as lines:
                lines.readline()
                connection.sendall(b"\n")
                for line in lines:
                    told = json.loads(line)
                    (self.marks if "mark" in told else self.reports).append(told)
        except OSError:
            pass


def cartpole(client):
    """Play CartPole, one step for each `next()`."""
    game = gymnasium.make("CartPole-v1")
    observation, _ = game.reset(seed=0)
    while True:
        episode = client.start_episode()
        terminated = truncated = False
        while not (terminated or truncated):
            action = client.get_action(episode, observation)
            yield
            observation, reward, terminated, truncated, _ = game.step(action)
            client.log_returns(episode, reward)
        client.end_episode(episode, observation, truncated=not terminated)
        observation, _ = game.reset()
