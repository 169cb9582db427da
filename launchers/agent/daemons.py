"""Starts the controller and the local agent, detached from whoever asked for them."""

from __future__ import annotations

import errno
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Awaitable, Callable, NoReturn

from .files import NewerFormatError, replace_file
from .programs.own_installation import own_python
from .programs.redirector import without_redirector
from .system import locks
from .system.private_folders import make_private_folder

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

CONTROLLER = "rlfleet.controller"
AGENT = "rlfleet.launchers.agent"
REFUSAL = "refusal.txt"  # in its folder, why a daemon will not run

_OPEN_FILES = 16384  # a thousand processes need about seven descriptors each
_START_TIME = 10.0  # how long a daemon may take to get its lock before another is started
_LOG_LIMIT = 1024 * 1024

# Starting through a parent that exits at once takes the daemon out of the caller's process tree,
# so neither "End process tree" nor a closing terminal reaches it.
_GO_BETWEEN = """
import subprocess, sys
def start(**options):
    subprocess.Popen(sys.argv[1:], stdin=0, stdout=1, stderr=2, **options)
if sys.platform != "win32":
    start(start_new_session=True)
else:
    flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        start(creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except OSError:
        start(creationflags=flags)
"""


@dataclass
class Daemon:
    """A module of ours that runs once for its folder, which holds its lock and its log."""

    module: str
    folder: Path
    _started_at: float | None = field(default=None, init=False)
    _has_started: bool = field(default=False, init=False)

    @property
    def lock_file(self) -> Path:
        return self.folder / "lock"

    @property
    def log_file(self) -> Path:
        return self.folder / "log.txt"

    @property
    def is_running(self) -> bool:
        return locks.is_held(self.lock_file)

    @property
    def refusal(self) -> str | None:
        """Why the one that `ensure` has started will not run, if it has said so."""
        with suppress(OSError):
            return self._refusal_file.read_text("utf-8") if self._has_started else None
        return None

    @property
    def _refusal_file(self) -> Path:
        return self.folder / REFUSAL

    def ensure(self) -> bool:
        """Start it unless it runs or is about to, and say whether that was needed.

        If two start at once, the lock picks one.
        """
        now = time.monotonic()
        if self.is_running:
            self._started_at = None
        elif self._started_at is None or now - self._started_at > _START_TIME:
            self._started_at = now
            self._start()
            return True
        return False

    def kill(self, pid: int) -> None:
        """End a frozen one, unless its pid has gone to another program."""
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(pid)  # only one and the same object sees a pid change hands
            if process.cmdline()[-2:] == [self.module, str(self.folder)]:
                process.kill()

    def run(self, work: Callable[[int], Awaitable[None]], loop: AbstractEventLoop) -> NoReturn:
        """Be this daemon, unless another process is. `work` is given the lock's descriptor.

        Nothing is tidied up at the end: every end is handled as a kill is, so that way is tested.
        """
        import logging  # those who only start daemons do not pay for it

        from .system import heap, shutdown

        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(process)d %(message)s")
        lock = locks.acquire(self.lock_file, patience=0.5)
        if lock is not None:
            try:
                _allow_many_files()
                heap.prepare()
                if self.module in (CONTROLLER, AGENT):  # a kit's parent would only restart it
                    shutdown.go_first()
                loop.set_exception_handler(_log_unless_a_peer_left)
                loop.run_until_complete(work(lock))
            except NewerFormatError as error:
                logging.error("%s", error)
                with suppress(OSError):
                    replace_file(self._refusal_file, str(error).encode(errors="replace"))
                os._exit(1)
            except BaseException:
                logging.exception("%s broke down", self.module)
                os._exit(1)
        os._exit(0)

    def _start(self) -> None:
        make_private_folder(self.folder)  # it will hold secrets
        with suppress(OSError):
            self._refusal_file.unlink()
        self._has_started = True
        with suppress(OSError):
            if self.log_file.stat().st_size > _LOG_LIMIT:
                os.replace(self.log_file, self.log_file.with_suffix(".old.txt"))
        command = [own_python(), "-X", "utf8", "-m", self.module, str(self.folder)]
        with self.log_file.open("ab") as log:
            start_detached(command, self.folder, output=log.fileno())


def start_detached(
    command: list[str],
    cwd: Path,
    output: int = subprocess.DEVNULL,
    environment: dict[str, str] | None = None,
) -> None:
    run_python(_GO_BETWEEN, *command, cwd=cwd, output=output, environment=environment)


def _log_unless_a_peer_left(loop: AbstractEventLoop, context: dict[str, Any]) -> None:
    """On Windows, asyncio logs a traceback for a connection that is reset at the wrong moment."""
    error = context.get("exception")
    not_connected = isinstance(error, OSError) and error.errno == errno.ENOTCONN
    if not (not_connected or isinstance(error, ConnectionError)):
        loop.default_exception_handler(context)


def _allow_many_files() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


async def first_of(*duties: Awaitable[object]) -> None:
    """Carry out a daemon's duties until one of them ends or fails."""
    import asyncio

    tasks = [asyncio.ensure_future(duty) for duty in duties]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        next(task for task in tasks if task.done()).result()
    finally:
        for task in tasks:
            task.cancel()  # which also keeps asyncio from logging a second one's failure


def run_python(
    source: str,
    *arguments: str,
    cwd: Path | None = None,
    output: int = subprocess.DEVNULL,
    environment: dict[str, str] | None = None,
    timeout: float | None = None,
) -> int:
    """Run a few lines in a bare interpreter that shows no console, and return its exit code."""
    command = [own_python(), "-I", "-S", "-c", source, *arguments]
    command, environment = without_redirector(command, environment or dict(os.environ))
    return subprocess.call(
        command,
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        timeout=timeout,
        creationflags=subprocess.CREATE_NO_WINDOW if sys.platform == "win32" else 0,
    )
