"""What comes between a client's attempts: its `before_restart` command, and its `restart_delay`."""

from __future__ import annotations

import asyncio
import os
from dataclasses import replace
from typing import Callable

from ....monitors.failures.exit_codes import describe_exit
from ..machine import Machine
from ..pipes import Pipes
from ..programs.program import LaunchError, resolve
from ..record import Record
from ..statement import Launch, ProcessSpec
from ..threads import off_loop
from ..trees.tree import Tree


class Interlude:
    """Nothing that goes wrong here keeps the client from starting. Cancelling ends the command."""

    def __init__(self, machine: Machine, record: Record, on_step: Callable[[str], None]) -> None:
        self._machine = machine
        self._record = record
        self._on_step = on_step
        self._after = 0  # the latest attempt that has had its command
        self._stage = asyncio.Lock()  # a cancelled command may still be on its way out

    @property
    def is_busy(self) -> bool:
        return self._stage.locked()

    async def play(
        self, attempt: int, spec: ProcessSpec, launch: Launch, environment: dict[str, str]
    ) -> None:
        """`attempt` is the one that has ended, and `launch` is as it is meant on this host."""
        async with self._stage:
            if launch.before_restart and self._after < attempt:
                self._on_step("running its `before_restart` command")
                launch = replace(launch, command=launch.before_restart)
                outcome = await self._run(attempt, launch, environment, spec.before_restart_timeout)
                self._record.note(attempt, f"`before_restart` {outcome}")
                self._after = attempt
        if spec.restart_delay:
            self._on_step(f"waiting out its `restart_delay` of {spec.restart_delay:g} s")
            await asyncio.sleep(spec.restart_delay)

    async def _run(
        self, attempt: int, launch: Launch, environment: dict[str, str], timeout: float
    ) -> str:
        try:
            program = await off_loop(resolve, launch, environment)
            python_path = [str(self._machine.python_path), program.env.get("PYTHONPATH")]
            env = {**program.env, "PYTHONPATH": os.pathsep.join(filter(None, python_path))}
            tree = self._machine.trees.spawn(replace(program, env=env))
        except (LaunchError, OSError, ValueError) as error:
            return f"could not start: {error}"
        self._record.note(attempt, f"`before_restart` started, pid {tree.root.pid}")
        if await self._watch(attempt, tree, timeout):
            return describe_exit(tree.exit_code.result())
        return f"was not done in {timeout:g} s, so it was killed"

    async def _watch(self, attempt: int, tree: Tree, timeout: float) -> bool:
        def write(stream: str, lines: bytes) -> None:
            self._record.output(attempt, stream, lines)

        pipes = Pipes(write)
        try:
            await pipes.connect(tree)
            done, _ = await asyncio.wait([tree.exit_code], timeout=timeout)
            return bool(done)
        finally:
            await tree.kill()
            await pipes.close()
