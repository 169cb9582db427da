"""RL Fleet, PM2 and supervisord behind one interface, each with a folder and daemons of its own."""

import json
import os
import shlex
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import psutil

from rlfleet.controller.connection import Connection
from rlfleet.controller.home import Home
from rlfleet.controller.logs.pages import log_folder

from ..fleets import RLFLEET, write_fleet
from ..gauges import PATIENCE, wait
from . import installing

Programs = Mapping[str, list[str]]  # commands by name. Each runs in its supervisor's folder.
Kind = TypeVar("Kind", bound="Supervisor")


class Supervisor(ABC):
    name: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environ = dict(os.environ)

    @abstractmethod
    def start(self, programs: Programs) -> None:
        """Start the daemons, and return once every program runs."""

    @abstractmethod
    def status(self) -> str:
        """Run its own command for that."""

    @abstractmethod
    def daemons(self) -> dict[str, psutil.Process]:
        """By name. The first owns the programs."""

    @abstractmethod
    def log_files(self, program: str) -> list[Path]:
        """Where its output ends up, oldest first."""

    @abstractmethod
    def quit(self) -> None: ...

    def _run(self, *command: str | Path) -> str:
        done = subprocess.run(command, env=self.environ, stdout=subprocess.PIPE, timeout=PATIENCE)
        if done.returncode:
            raise SystemExit(f"{shlex.join(map(str, command))} failed: {done.stdout.decode()}")
        return done.stdout.decode()


class Ours(Supervisor):
    name = "RL Fleet"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.environ["RLFLEET_HOME"] = str(folder / "home")
        self.connection = Connection(Home(folder / "home"))

    def start(self, programs: Programs) -> None:
        clients = {name: {"command": command} for name, command in programs.items()}
        self.connection.start(write_fleet(self.folder, {"clients": clients}))
        status = self.connection.status(self.folder)
        self._run_folder = Path(status["run_dir"] or "")
        # Asking for the status all along would itself be work that grows with the square.
        agent = psutil.Process(status["hosts"][0]["agent_pid"])
        wait(lambda: len(agent.children()) > len(programs), "RL Fleet's launches")
        wait(self._all_run, "RL Fleet's start")

    def status(self) -> str:
        return self._run(*RLFLEET, "status", self.folder)

    def daemons(self) -> dict[str, psutil.Process]:
        status = self.connection.status(self.folder)
        agent = psutil.Process(status["hosts"][0]["agent_pid"])
        (warden,) = (it for it in agent.children() if ".warden" in str(it.as_dict(["cmdline"])))
        controller = psutil.Process(status["controller_pid"])
        return {"agent": agent, "warden": warden, "controller": controller}

    def log_files(self, program: str) -> list[Path]:
        return sorted(log_folder(self._run_folder, f"{program}-1@local").glob("*.log"))

    def quit(self) -> None:
        self.connection.quit()

    def _all_run(self) -> bool:
        processes = self.connection.status(self.folder)["processes"]
        return all(each["state"] == "running" for each in processes)


class Pm2(Supervisor):
    """With its defaults, by which it stamps no line."""

    name = f"PM2 {installing.PM2_VERSION}"

    def start(self, programs: Programs) -> None:
        self.environ["PM2_HOME"] = str(self.folder / "home")
        for quiet in ("PM2_DISCRETE_MODE", "PM2_DISABLE_VERSION_CHECK", "PM2_NO_INTERACTION"):
            self.environ[quiet] = "true"
        shared = {"interpreter": "none", "cwd": str(self.folder)}
        apps = [
            {"name": name, "script": script, "args": rest, "out_file": f"{name}.log", **shared}
            for name, (script, *rest) in programs.items()
        ]
        (self.folder / "apps.json").write_text(json.dumps({"apps": apps}), encoding="utf-8")
        self._run("node", installing.PM2, "start", self.folder / "apps.json")
        wait(lambda: self.status().count('"status":"online"') == len(apps), "PM2's start")

    def status(self) -> str:
        return self._run("node", installing.PM2, "jlist")

    def daemons(self) -> dict[str, psutil.Process]:
        return {"daemon": psutil.Process(int((self.folder / "home" / "pm2.pid").read_text()))}

    def log_files(self, program: str) -> list[Path]:
        return list(self.folder.glob(f"{program}.log"))

    def quit(self) -> None:
        if "PM2_HOME" in self.environ:
            self._run("node", installing.PM2, "kill")


class Supervisord(Supervisor):
    """Tuned: a program counts as started at once, and no log is rotated."""

    name = f"supervisord {installing.SUPERVISOR_VERSION}"
    _daemon: psutil.Popen | None = None

    _CONFIG = """
[supervisord]
nodaemon = true
silent = true
logfile = %(here)s/supervisord.txt
pidfile = %(here)s/pid
[unix_http_server]
file = %(here)s/socket
[supervisorctl]
serverurl = unix://%(here)s/socket
[rpcinterface:supervisor]
supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface
"""
    _PROGRAM = """
[program:{name}]
command = {command}
directory = %(here)s
autorestart = true
startsecs = 0
killasgroup = true
stopasgroup = true
stdout_logfile = %(here)s/{name}.log
stdout_logfile_maxbytes = 0
stderr_logfile = %(here)s/{name}.err
"""

    def start(self, programs: Programs) -> None:
        sections = (self._PROGRAM.format(name=n, command=shlex.join(programs[n])) for n in programs)
        self._config = self.folder / "supervisord.conf"
        self._config.write_text(self._CONFIG + "".join(sections), encoding="utf-8")
        self._daemon = daemon = psutil.Popen([installing.SUPERVISORD, "-c", self._config])
        wait(lambda: len(daemon.children()) == len(programs), "supervisord's start")

    def status(self) -> str:
        return self._run(installing.SUPERVISORCTL, "-c", self._config, "status")

    def daemons(self) -> dict[str, psutil.Process]:
        return {"daemon": self._daemon} if self._daemon else {}

    def log_files(self, program: str) -> list[Path]:
        return list(self.folder.glob(f"{program}.log"))

    def quit(self) -> None:
        if self._daemon:
            self._daemon.terminate()
            self._daemon.wait(PATIENCE)


@contextmanager
def fresh(kind: Callable[[Path], Kind]) -> Iterator[Kind]:
    with tempfile.TemporaryDirectory() as folder:
        supervisor = kind(Path(folder).resolve())
        try:
            yield supervisor
        finally:
            supervisor.quit()


@contextmanager
def all_three() -> Iterator[list[Supervisor]]:
    """Ours first, then PM2, which sets the bars."""
    with ExitStack() as stack:
        yield [stack.enter_context(fresh(kind)) for kind in (Ours, Pm2, Supervisord)]
