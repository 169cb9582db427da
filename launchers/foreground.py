"""Runs one program while the user watches, as a tree that ends with this process."""

import asyncio
import signal
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .agent.pipes import Pipes
from .agent.programs.program import Program
from .agent.trees.system import Trees
from .agent.trees.tree import Tree

_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP")]
_ECHO = 1.0  # a wrapper may pass on the very Ctrl+C that the terminal has sent us too

Show = Callable[[str], None]


class Ending(NamedTuple):
    code: int
    was_asked: bool  # to stop


def run(program: Program, folder: Path, lock: int, out: Show, err: Show) -> Ending:
    """The first signal asks it to stop, and a second Ctrl+C kills it.

    The caller holds `lock` on `folder`, and it stays held until the last of the tree is gone.
    """
    return asyncio.run(_run(program, folder, lock, out, err))


async def _run(program: Program, folder: Path, lock: int, out: Show, err: Show) -> Ending:
    loop = asyncio.get_running_loop()
    trees = Trees(folder, lock)
    await asyncio.sleep(0)  # for its warden, which must be there first
    asked, insisted = loop.create_future(), loop.create_future()

    def hear(number: int) -> None:
        if not asked.done():
            asked.set_result(loop.time())
        elif number == signal.SIGINT and loop.time() > asked.result() + _ECHO:
            insisted.cancel()

    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda heard, _: loop.call_soon_threadsafe(hear, heard))

    try:
        code = await _see_through(trees.spawn(program), asked, insisted, out, err)
        return Ending(code, asked.done())
    finally:
        for number in _STOP_SIGNALS:  # this process is ending, and one more press changes nothing
            signal.signal(number, signal.SIG_IGN)


async def _see_through(
    tree: Tree, asked: asyncio.Future[float], insisted: asyncio.Future[None], out: Show, err: Show
) -> int:
    def show(stream: str, lines: bytes) -> None:
        (out if stream == "out" else err)(lines.decode(errors="replace").removesuffix("\n"))

    pipes = Pipes(show)
    try:
        await pipes.connect(tree)
        await asyncio.wait([tree.exit_code, asked], return_when=asyncio.FIRST_COMPLETED)
        if not tree.exit_code.done():
            err("Stopping. To stop at once, without saving, press Ctrl+C again.")
            stopping = asyncio.ensure_future(tree.interrupt())
            await asyncio.wait([tree.exit_code, insisted], return_when=asyncio.FIRST_COMPLETED)
            stopping.cancel()
    finally:
        await tree.kill()
        await pipes.close()
    return tree.exit_code.result()
