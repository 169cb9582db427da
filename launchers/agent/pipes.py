"""Reads both pipes of a process tree, to the last line that it wrote."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import Callable

from .output import OutputReader
from .trees.tree import Tree

# The tree is gone by then, so only a stranger that was handed a pipe can keep it open this long.
DRAIN_TIME = 2.0


class Pipes:
    def __init__(self, on_lines: Callable[[str, bytes], None]) -> None:
        """`on_lines` gets the stream, `out` or `err`, and some whole lines of it."""
        self.out, self.err = (OutputReader(partial(on_lines, name)) for name in ("out", "err"))
        self._transports: list[asyncio.BaseTransport] = []

    async def connect(self, tree: Tree) -> None:
        connect = asyncio.get_running_loop().connect_read_pipe
        self._transports.append((await connect(lambda: self.out, tree.root.stdout))[0])
        self._transports.append((await connect(lambda: self.err, tree.root.stderr))[0])

    async def close(self) -> None:
        """Once the tree has been killed."""
        await asyncio.wait([self.out.closed, self.err.closed], timeout=DRAIN_TIME)
        for transport in self._transports:
            transport.close()
