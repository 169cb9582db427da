"""What comes before an attempt's launch: its program is found, and its files are made ready."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Callable

from .following import Following, resolved
from .programs.program import Program, resolve
from .record import Record
from .statement import Launch
from .threads import off_loop
from .training import run_id_folder
from .training.resuming import Resumption
from .training.saves import Saves


class Preparation:
    """Any step may touch a network drive or run activation scripts, so each is on a thread."""

    def __init__(self, number: int, record: Record, output: Callable[[str, bytes], None]) -> None:
        self.resumption = Resumption(record.folder)
        self.folder: str | None = None  # in which the program works
        self.results: Path | None = None
        self.saves: Saves | None = None
        self.following: Following | None = None
        self._number = number
        self._record = record
        self._output = output
        self._loop = asyncio.get_running_loop()

    async def program(self, launch: Launch, environment: dict[str, str], role: str) -> Program:
        """Raises LaunchError, NewerFormatError, OSError or ValueError."""
        program = await off_loop(resolve, launch, environment)
        self.folder = str(program.cwd)
        if role == "server":
            program = await off_loop(self.resumption.resumed, launch, program, self._note)
        cwd, env = program.cwd, program.env
        if launch.checkpoints:
            self.saves = Saves(resolved(launch.checkpoints, cwd, env), self._record, self._number)
            await self.saves.begin(self.resumption.resumed_from)
        if launch.results:
            self.results = Path(resolved(launch.results, cwd, env, str))
            await self._ready_results(self.results, launch)
        if launch.follow:
            self.following = await off_loop(Following, launch.follow, cwd, env, self._output)
        return program

    async def _ready_results(self, folder: Path, launch: Launch) -> None:
        """Only ML-Agents' folder is RL Fleet's to set aside. Any other is the program's own."""
        if run_id_folder.runs_mlagents(launch):
            memory = self._record.folder
            await off_loop(run_id_folder.prepare, folder, launch, memory, self._note)

    def _note(self, text: str) -> None:
        """From a thread."""
        self._loop.call_soon_threadsafe(self._record.note, self._number, text)
