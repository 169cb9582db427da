"""The small parent that keeps a kit's agent running, and keeps its log.

A parent outlives updates, so all that it asks of an agent is this, in every release: it runs as
`python BUILD --agent KIT HOME BASE PARENT_PID`, holds `data/lock`, ends when its parent does, and
keeps to builds.py. A frozen agent is left alone, since its end would be the end of its processes.
"""

from __future__ import annotations

import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from typing import IO, Callable

from ..daemons import REFUSAL
from ..files import remove_file
from ..programs.own_installation import own_python
from ..programs.redirector import without_redirector
from ..system import locks
from . import status
from .builds import SWITCH, Builds, Bundle
from .folders import NEW_KIT, Kit, KitError

_LOCK = "parent.lock"
_STOP = "stop"
_LOG_LIMIT = 1024 * 1024  # and as much again in the file before
_LINE_LIMIT = 16 * 1024
_TICK = 0.2
_LONGEST_PAUSE = 60.0
_HEALTHY_TIME = 60.0
_TRIAL_STARTS = 3
_TRIAL_TIME = 120.0  # for an update to reach the controller, which was there a moment ago

log = logging.getLogger(__name__)


class _Stop(Exception):
    """Somebody has asked for it."""


def is_running(kit: Kit) -> bool:
    return locks.is_held(kit.data / _LOCK)


def ask_to_stop(kit: Kit) -> None:
    (kit.data / _STOP).touch()


def python() -> list[str]:
    """This interpreter, as bare as it was started."""
    return [own_python(), *["-I"] * sys.flags.isolated, *["-S"] * sys.flags.no_site, "-X", "utf8"]


def pause_after(quick_deaths: int) -> float:
    return min(2.0 ** min(quick_deaths - 2, 10), _LONGEST_PAUSE) if quick_deaths > 1 else 0.0


class Parent:
    def __init__(self, kit: Kit, environment: dict[str, str], show: Callable[[str], None]) -> None:
        self._kit = kit
        self._environment = environment
        self._show = show
        self._shown = status.STARTING
        self._builds = Builds(kit)
        self._in_kit: Bundle | None = None
        self._failed_trials = 0

    def run(self) -> bool:
        """Until it is stopped. False if this kit has a parent already."""
        if locks.acquire(self._kit.data / _LOCK, patience=0.5) is None:
            return False
        _open_log(self._kit)
        remove_file(self._kit.data / _STOP)
        self._builds.forget_failure()
        status.write(self._kit, status.STARTING)
        with suppress(_Stop, KeyboardInterrupt):
            self._keep_an_agent()
        self._tell(status.STOPPED)
        return True

    def _keep_an_agent(self) -> None:
        quick_deaths = 0
        while True:
            began = time.monotonic()
            try:
                code = self._run_an_agent()
                fault = self._refusal() or f"The agent ended with code {code}. The log may say why."
            except (OSError, KitError) as error:
                code, fault = None, f"The agent could not be started: {error}"
            if code == SWITCH:
                quick_deaths = 0
                continue
            quick_deaths = 1 if time.monotonic() - began > _HEALTHY_TIME else quick_deaths + 1
            pause = pause_after(quick_deaths)
            self._tell(f"{fault}\nIt starts again {f'in {pause:g} s' if pause else 'now'}.")
            for _ in range(round(pause / _TICK)):
                self._attend()
                time.sleep(_TICK)

    def _refusal(self) -> str | None:
        with suppress(OSError):
            reason = (self._kit.data / REFUSAL).read_text("utf-8")
            return (
                f"{reason}\nCopy a kit of that release over this one. Or, to do without what it"
                f" stored, stop the agent and delete {self._kit.data}."
            )
        return None

    def _run_an_agent(self) -> int:
        while locks.is_held(self._kit.data / "lock"):  # the last one's processes are being ended
            self._attend()
            time.sleep(_TICK / 10)
        remove_file(self._kit.data / REFUSAL)
        self._in_kit = self._builds.in_kit() or self._in_kit
        if not self._in_kit:
            raise KitError(f"{self._kit.program} is damaged. {NEW_KIT}")
        base = self._in_kit.build
        bundle = self._builds.update_of(base) or self._in_kit

        def is_on_trial() -> bool:
            return bundle.build != base and not self._builds.is_proven(bundle.build)

        try:
            code = self._watch(self._start(bundle, base), is_on_trial)
        except OSError:
            if not is_on_trial():
                raise
            log.exception("The update could not be started")
            code = None
        self._failed_trials = self._failed_trials + 1 if is_on_trial() else 0
        if code is None or self._failed_trials >= _TRIAL_STARTS:
            _note(f"Build {bundle.build} does not work here. Going back to {base}.")
            self._builds.roll_back(bundle.build, base)
            self._failed_trials = 0
            return SWITCH
        return code

    def _start(self, bundle: Bundle, base: str) -> subprocess.Popen[bytes]:
        kit, build = self._kit, self._builds.unpack(bundle)
        self._builds.prune(bundle.build, base)
        arguments = map(str, (build, "--agent", kit.folder, kit.home, base, os.getpid()))
        command, environment = without_redirector([*python(), *arguments], self._environment)
        return subprocess.Popen(
            command,
            cwd=kit.data,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=subprocess.CREATE_NO_WINDOW if sys.platform == "win32" else 0,
        )

    def _watch(self, agent: subprocess.Popen[bytes], is_on_trial: Callable[[], bool]) -> int | None:
        """Its exit code, or None if its trial ran out."""
        try:
            copier = threading.Thread(target=_copy_to_log, args=[agent.stdout], daemon=True)
            copier.start()
            ticks = 0  # and not the clock, which goes on while a VM is paused
            while agent.poll() is None:
                self._attend()
                ticks += 1
                if ticks == round(_TRIAL_TIME / _TICK) and is_on_trial():
                    return None
                if copier.is_alive():
                    copier.join(_TICK)  # it ends with the agent's output, so at once
                else:
                    time.sleep(_TICK / 10)
            return agent.returncode
        finally:
            agent.kill()
            agent.wait()

    def _attend(self) -> None:
        if (self._kit.data / _STOP).exists():
            raise _Stop
        self._show_once(status.read(self._kit))

    def _tell(self, text: str) -> None:
        _note(text)
        status.write(self._kit, text)
        self._show_once(text)

    def _show_once(self, text: str) -> None:
        if text and text != self._shown:
            self._shown = text
            self._show(text)


def _open_log(kit: Kit) -> None:
    logging.raiseExceptions = False  # a full disk costs lines, and nothing else
    log.addHandler(
        RotatingFileHandler(
            kit.log_file, maxBytes=_LOG_LIMIT, backupCount=1, encoding="utf-8", delay=True
        )
    )
    log.setLevel(logging.INFO)


def _note(text: str) -> None:
    _log_line(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {os.getpid()} {text}")


def _copy_to_log(output: IO[bytes]) -> None:
    with output:
        while line := output.readline(_LINE_LIMIT):
            _log_line(line.decode(errors="replace").rstrip())


def _log_line(line: str) -> None:
    with suppress(OSError):
        log.info("%s", line)
