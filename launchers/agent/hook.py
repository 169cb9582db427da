"""The agent's side of the hook that runs inside an attempt's Python processes."""

from __future__ import annotations

import asyncio
import json
import logging
import math
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, NamedTuple

from ...client.hook import role
from ...client.hook.deputy import HALT
from ...client.hook.stacks import CRASH, DUMP
from ...client.mlagents.news import NEWS as TRAINER
from .machine import Machine
from .programs.environments import path_entries
from .programs.program import is_python
from .statement import ProcessSpec
from .training.trainer_choice import TrainerChoice
from .training.trainer_news import TrainerNews
from .troubles.stacks import Stacks, stacks_of

_FRESH = 2.0  # a process says that it waits four times a second
_ONE_OUTAGE = 9.0  # within which the processes of a tree tell of the same one
_LATELY = 10.0  # the hook does not repeat a death for 5 s
_POLL = 0.1
_CRASH_SIZE = 256 * 1024
_ABORTED = 3  # the exit code of abort() on Windows
_SHUTS_THE_HOOK_OUT = re.compile(r"-[bBdiOPqsuvx]*[EIS]")

log = logging.getLogger(__name__)


class Death(NamedTuple):
    """A thread ended with an exception."""

    thread: str
    is_main: bool
    traceback: str
    pid: int


class Hook:
    """The process tells its news among its reports, and is asked by files in a folder."""

    def __init__(
        self,
        spec: ProcessSpec,
        folder: Path,
        attempt: int,
        on_death: Callable[[Death], None],
        on_lost_server: Callable[[float, str, str], None],
    ) -> None:
        self.listens_at: tuple[str, int] | None = None  # the lowest port, if there are several
        self.trainer = TrainerNews()  # which comes the same way, but needs no hook
        self._spec = spec
        self._folder = folder / f"hook-{attempt}"
        self._on_death = on_death
        self._on_lost_server = on_lost_server
        self._is_on = False
        self._path: list[str] = []
        self._trainers = TrainerChoice()
        self._waited_at = self._lost_at = self._death_at = -math.inf
        self._players: dict[int, str | None] = {}  # by pid: the last request that it halted for
        self._asking = asyncio.Lock()

    @property
    def waits_for_server(self) -> bool:
        return time.monotonic() - self._waited_at < _FRESH

    @property
    def denies_a_death(self) -> bool:
        """The program would have told of a thread of its own, so one in the output is a child's."""
        has_told = time.monotonic() - self._death_at < _LATELY
        return not has_told and any(self._folder.glob(DUMP.format("*")))

    def equip(self, env: dict[str, str], machine: Machine) -> dict[str, str]:
        launch = self._spec.launch
        self._path = [os.path.dirname(launch.command[0]), *path_entries(env)]
        if not self._spec.hook:
            return env
        for left in self._folder.parent.glob("hook-*"):  # by an agent that was killed
            shutil.rmtree(left, ignore_errors=True)
        with suppress(OSError):  # on a full disk, the hook does what needs no files
            self._folder.mkdir()
        self._is_on = True
        python_path = filter(None, [str(machine.hook_path), env.get("PYTHONPATH")])
        env = {**env, "PYTHONPATH": os.pathsep.join(python_path), role.FOLDER: str(self._folder)}
        if _runs_without_the_hook(launch.command):
            env[role.SPEAKER] = "0"  # or its children would take themselves for the program
        return env

    def sift(self, lines: list[bytes]) -> list[bytes]:
        """Take in the hook's own messages, and return the reports."""
        reports = []
        for line in lines:
            if line[:1] != role.MARK:
                reports.append(line)
                continue
            try:
                reports += self._hear(json.loads(line[1:]))
            except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
                log.warning("%s sent a message that no hook sends", self._spec.name)
        return reports

    async def stacks(self, pids: list[int]) -> Stacks | None:
        """`pids` are the tree's, its root first. It takes about 3 s at most, and never raises."""
        try:
            async with self._asking:
                return await stacks_of(pids, self._folder if self._is_on else None, self._path)
        except Exception:
            log.exception("The stacks of %s could not be read", self._spec.name)
            return None

    async def between_episodes(self) -> None:
        """Return once the process has halted with no episode open. Cancelling lets it go on."""
        if not self._playing():
            return
        self._release()
        request = f"{HALT}{time.monotonic_ns()}"
        try:
            (self._folder / request).touch()
            while any(self._players[pid] != request for pid in self._playing()):
                await asyncio.sleep(_POLL)
        except OSError:
            pass
        except asyncio.CancelledError:
            self._release()
            raise

    def crash_dump(self, code: int) -> bytes:
        """On Windows, the lines of the fault handler, if the tree ended as a crash does."""
        status = code & 0xFFFFFFFF
        if status == _ABORTED or 0x80000000 <= status < 0xFFFF0000:
            for file in self._folder.glob(CRASH.format("*")):
                with suppress(OSError), file.open("rb") as opened:
                    if dump := opened.read(_CRASH_SIZE):
                        return dump.replace(b"\r\n", b"\n").rstrip() + b"\n"
        return b""

    def close(self) -> None:
        self._waited_at = -math.inf
        self._players.clear()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _hear(self, message: dict[str, Any]) -> list[bytes]:
        news, pid, now = message["news"], int(message["pid"]), time.monotonic()
        if news == "result" and not self._spec.launch.results:
            row = json.dumps({"step": message["step"], "values": message["values"]}).encode()
            trainer = pid, int(message["trainer"])
            return self._trainers.admit(trainer, row, float(message["took"]), now)
        if news == "waiting":
            self._waited_at = now
        elif news == TRAINER:
            self.trainer.hear(pid, message)
        elif news == "death":
            self._death_at = now
            thread, traceback = str(message["thread"]), str(message["traceback"])
            self._on_death(Death(thread, bool(message["is_main"]), traceback, pid))
        elif news == "lost" and now - self._lost_at > _ONE_OUTAGE:
            self._lost_at = now
            error, kind = str(message["error"]), str(message["kind"])
            self._on_lost_server(float(message["seconds"]), error, kind)
        elif news == "listens":
            host, port = message["address"]
            if not self.listens_at or int(port) <= self.listens_at[1]:
                self.listens_at = str(host), int(port)
        elif news == "plays":
            self._players = {each: self._players[each] for each in self._playing()}
            self._players.setdefault(pid, None)
        elif news == "halted" and pid in self._players:
            self._players[pid] = message["request"]
        return []

    def _playing(self) -> list[int]:
        """A wrapper may have gone on to its next Python."""
        return [pid for pid in self._players if (self._folder / DUMP.format(pid)).exists()]

    def _release(self) -> None:
        for request in self._folder.glob(f"{HALT}*"):
            with suppress(OSError):
                request.unlink()


def _runs_without_the_hook(command: list[str]) -> bool:
    """`python -I`, `-E` and `-S` read no `sitecustomize` of ours."""
    if not (is_python(command[0]) or command[0] == "{python}"):
        return False
    for before, word in zip(command, command[1:]):
        if _SHUTS_THE_HOOK_OUT.match(word):
            return True
        if word in ("-c", "-m") or not (word.startswith("-") or before in ("-W", "-X")):
            break
    return False
