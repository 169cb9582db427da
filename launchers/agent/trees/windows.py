"""Process trees on Windows: a Job Object for each."""

from __future__ import annotations

import asyncio
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Callable
from weakref import WeakSet

if sys.platform != "win32":
    raise ImportError("this module is for Windows")

from asyncio import windows_utils

from ..daemons import run_python
from ..programs.program import Program
from ..programs.redirector import without_redirector
from ..threads import off_loop
from . import batch, win32
from .tree import Tree

_PRESSING_TIME = 60.0  # a console that is ended meanwhile may never answer

# Ctrl+C goes only to the sender's own console, so another process joins the child's to send it.
_PRESS_CTRL_C = """
import ctypes, sys
kernel32 = ctypes.windll.kernel32
kernel32.FreeConsole()
if not any(kernel32.AttachConsole(int(pid)) for pid in sys.argv[1:]):
    sys.exit(1)
kernel32.SetConsoleCtrlHandler(None, True)
sys.exit(not kernel32.GenerateConsoleCtrlEvent(0, 0))
"""


class JobTree(Tree):
    def __init__(self, program: Program) -> None:
        self._is_batch = batch.is_batch(program.argv[0])
        if self._is_batch:
            command, env = batch.through_cmd(program.argv, program.env)
        else:
            command, env = without_redirector(program.argv, program.env)
        self.job = win32.Job()
        root = None
        try:
            # A console of its own that has no window. The program's own windows show as usual.
            root = windows_utils.Popen(
                command,
                cwd=program.cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                creationflags=win32.CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
            )
            self.job.adopt(root.pid)
        except BaseException:
            if root:
                root.kill()
            self.job.close()
            raise
        super().__init__(root)
        _in_thread(root.wait, lambda: self.exit_code.set_result(root.returncode or 0))

    async def interrupt(self) -> None:
        heirs = self.job.pids() if self.exit_code.done() else []  # of a launcher's console
        pids = map(str, heirs or [self.root.pid])
        was_pressed = await off_loop(_press_ctrl_c, *pids)
        if not was_pressed or self._is_batch:  # a game, or a `cmd` that may be waiting for one
            win32.close_windows(self.job.pids())
        await asyncio.shield(self.exit_code)
        win32.close_windows(self.job.pids())
        await asyncio.gather(*map(gone, self.job.pids()))

    async def kill(self) -> None:
        # A terminated process leaves the list before it has let go of its files and sockets.
        ending = [_ending(pid) for pid in self.job.pids()]
        self.job.terminate()
        await asyncio.gather(*ending, *map(gone, self.job.pids()))
        await self.exit_code
        self.job.close()


class Trees:
    """Starts trees that cannot outlive this agent."""

    def __init__(self, folder: Path, lock: int) -> None:
        win32.prepare_inheritance()
        self._trees: WeakSet[JobTree] = WeakSet()

    def spawn(self, program: Program) -> Tree:
        tree = JobTree(program)
        self._trees.add(tree)
        return tree

    def holds(self, pid: int) -> bool:
        """Whether a process is in one of this agent's trees."""
        return any(pid in tree.job.pids() for tree in self._trees)

    def members(self, trees: list[Tree]) -> list[list[int]]:
        return [tree.job.pids() for tree in trees if isinstance(tree, JobTree)]

    glimpse = members  # a job lists them cheaply


def _press_ctrl_c(*pids: str) -> bool:
    """False if none of them has a console."""
    try:
        return run_python(_PRESS_CTRL_C, *pids, timeout=_PRESSING_TIME) == 0
    except subprocess.TimeoutExpired:
        return False


async def gone(pid: int) -> None:
    """Wait until a process has ended, whoever its parent is."""
    await _ending(pid)


def _ending(pid: int) -> asyncio.Future[None]:
    ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    process = win32.open_to_wait(pid)
    if process:
        _in_thread(lambda: win32.wait_and_close(process), lambda: _settle(ended))
    else:
        _settle(ended)
    return ended


def _settle(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def _in_thread(wait: Callable[[], object], then: Callable[[], None]) -> None:
    """A wait may last a week, so it gets a thread of its own and not one of a pool."""
    loop = asyncio.get_running_loop()

    def run() -> None:
        wait()
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(then)

    threading.Thread(target=run, daemon=True).start()
