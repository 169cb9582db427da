"""One launch of a process, from its start until its whole tree is gone."""

from __future__ import annotations

import asyncio
import dataclasses
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Callable

from ...monitors.failures.catalogue import Catalogue
from ...monitors.failures.exit_codes import describe_exit
from .files import NewerFormatError
from .heartbeats import HeartbeatFile, Silence
from .hook import Hook
from .listening import Listening
from .machine import Machine
from .pipes import DRAIN_TIME, Pipes
from .preparation import Preparation
from .programs.program import LaunchError, Program
from .programs.software import software_of
from .record import Record
from .reports import Inbox
from .statement import Launch, ProcessSpec
from .supervision import Trouble
from .threads import off_loop
from .trees.tree import Tree
from .troubles.evidence import Evidence
from .troubles.inquest import Inquest, Owner

_SAVING_POLL = 0.1
_MARK = b'{"mark"'  # a save or a resume, which is no progress


class Attempt:
    def __init__(
        self,
        number: int,
        spec: ProcessSpec,
        machine: Machine,
        record: Record,
        catalogue: Catalogue,
        owner: Owner,
    ) -> None:
        self.tree: Tree | None = None
        self.began = time.monotonic()
        self.silence = Silence(spec.heartbeat_timeout, self.began, spec.role == "server")
        self.inquest = inquest = Inquest(self, number, record, catalogue, owner)
        self.hook = Hook(
            spec, record.folder, number, inquest.hear_of_death, inquest.hear_of_lost_server
        )
        self.evidence = Evidence(record, number, self.hook, self.pids)
        self.listening = Listening(owner.warn)
        self._owner = owner
        self._number = number
        self._spec = spec
        self._machine = machine
        self._record = record
        self._preparation = Preparation(number, record, self._output)
        self._reported_at: float | None = None
        self._heartbeats = HeartbeatFile(record.folder / f"heartbeat-{number}")
        self._stop_asked: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def pid(self) -> int | None:
        return self.tree.root.pid if self.tree else None

    @property
    def folder(self) -> str | None:
        """In which it works."""
        return self._preparation.folder

    @property
    def results(self) -> Path | None:
        return self._preparation.results

    @property
    def outsiders(self) -> list[int]:
        """Its processes that are not in its tree."""
        return []

    @property
    def is_at_work(self) -> bool:
        return bool(self.tree and not self.tree.exit_code.done() and not self._stop_asked.done())

    @property
    def made_progress(self) -> bool:
        return self.silence.last_beat is not None

    @property
    def detail(self) -> str:
        """What it is busy with, or what is amiss, where its state does not say."""
        trainer = self.hook.trainer
        waiting = trainer.waiting if trainer.is_saving or not self._stop_asked.done() else ""
        return waiting or self.inquest.casualties.warning or self.listening.warning

    def take_timeouts(self, spec: ProcessSpec) -> None:
        """An edit of these needs no new attempt."""
        timeouts = {"heartbeat_timeout": spec.heartbeat_timeout, "stop_timeout": spec.stop_timeout}
        self._spec = dataclasses.replace(self._spec, **timeouts)
        self.silence.timeout = spec.heartbeat_timeout

    def stop(self) -> None:
        if not self._stop_asked.done():
            self._stop_asked.set_result(None)
            self.inquest.failures.expect_a_stop()

    def pids(self) -> list[int]:
        """Of its tree, the launched program first."""
        if not self.tree:
            return []
        root = self.tree.root.pid
        return sorted(self._machine.trees.members([self.tree])[0], key=lambda pid: pid != root)

    def progress(self) -> None:
        """It has done something that is as good as a heartbeat."""
        self._reported_at = time.monotonic()

    def is_worth_a_look(self, now: float) -> bool:
        is_judged = self.silence.has_a_timeout or self.inquest.casualties.has_a_dead_main_thread
        return is_judged or self._heartbeats.is_worth_a_look(now)

    def listen(self) -> bool:
        """Look for a new heartbeat."""
        beat = self._heartbeats.look()
        if self._reported_at is not None:
            beat, self._reported_at = max(beat or 0.0, self._reported_at), None
        if self.hook.trainer.waiting:
            self.silence.excuse(time.monotonic())
        if beat is not None:
            self.silence.beat(beat)
        return beat is not None

    async def run(
        self,
        localise: Callable[[Launch], Launch],
        environment: dict[str, str],
        on_launch: Callable[[], None],
    ) -> Trouble | None:
        """Returns what went wrong, or None if the process ended cleanly or was asked to."""
        inbox = Inbox(self._machine.reports, self._reports)
        try:
            launch = localise(self._spec.launch)
            program = await self._preparation.program(launch, environment, self._spec.role)
            if self._stop_asked.done():
                return None
            self.tree = self._machine.trees.spawn(self._equip(program, inbox))
        except (LaunchError, NewerFormatError, OSError, ValueError) as error:
            self._note(f"Attempt {self._number} could not start: {error}")
            fault = "unknown" if isinstance(error, OSError) else "code"
            return Trouble("exit", f"could not start: {error}", fault, fingerprint=str(error))
        else:
            self._note(f"Attempt {self._number} started, pid {self.tree.root.pid}")
            self.silence.skip(time.monotonic())
            software = off_loop(software_of, program)
            software.add_done_callback(lambda it: self._record.software(self._number, it.result()))
            return await self._watch(self.tree, on_launch)
        finally:
            await inbox.close(DRAIN_TIME)
            self._heartbeats.remove()
            self.hook.close()

    def _equip(self, program: Program, inbox: Inbox) -> Program:
        python_path = [str(self._machine.python_path), program.env.get("PYTHONPATH")]
        env = {
            **program.env,
            "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
            "RLFLEET_ATTEMPT": str(self._number),
            "RLFLEET_HEARTBEAT_FILE": str(self._heartbeats.path),
            "RLFLEET_REPORT_ADDRESS": inbox.address,
        }
        return dataclasses.replace(program, env=self.hook.equip(env, self._machine))

    async def _watch(self, tree: Tree, on_launch: Callable[[], None]) -> Trouble | None:
        following, saves = self._preparation.following, self._preparation.saves
        pipes = Pipes(self._output)
        reading = following and asyncio.ensure_future(following.run())
        saving = saves and asyncio.ensure_future(saves.follow())
        try:
            await pipes.connect(tree)
            on_launch()
            await self._see_through(tree)
        finally:
            await tree.kill()
            self.tree = None
            await pipes.close()
            if following and reading:
                reading.cancel()
                await following.finish()
            if saves and saving:
                saving.cancel()
                await saves.finish()
            if tree.exit_code.done() and (dump := self.hook.crash_dump(tree.exit_code.result())):
                self._output("err", dump)
            self.inquest.failures.close()
        code = tree.exit_code.result()
        self._note(f"Attempt {self._number} {describe_exit(code)}")
        if self._stop_asked.done():
            self.inquest.name_after_effects()
            return None
        self.listen()
        trouble = await self.inquest.cause_of_end(code, pipes.out, pipes.err)
        lasted = time.monotonic() - self.began
        self._preparation.resumption.ended(trouble, lasted, self.made_progress)
        return trouble

    async def _see_through(self, tree: Tree) -> None:
        """Until the program has ended, or has had its time to."""
        await asyncio.wait([tree.exit_code, self._stop_asked], return_when=asyncio.FIRST_COMPLETED)
        await self.evidence.taken()  # before Ctrl+C unwinds the stacks
        if not tree.exit_code.done():
            await self._ask_to_stop(tree)

    async def _ask_to_stop(self, tree: Tree) -> None:
        grace, asked_at = self._spec.stop_timeout, time.monotonic()
        trainer = self.hook.trainer
        going = asyncio.ensure_future(tree.interrupt())
        try:
            await asyncio.wait([going], timeout=grace)
            while not going.done() and time.monotonic() - asked_at < trainer.time_to_stop:
                await asyncio.wait([going], timeout=_SAVING_POLL)
                grace = round(time.monotonic() - asked_at, 1)
            with suppress(OSError):
                if going.done():
                    going.result()
                    return
        finally:
            going.cancel()
        self._note(f"Not gone {grace:g} s after it was asked to stop, so it is killed")

    def _reports(self, reports: list[bytes]) -> None:
        if not (reports := self.hook.sift(reports)):
            return
        self._record.reports(self._number, reports)
        if all(report.startswith(_MARK) for report in reports):
            return
        # A report is progress, but must not by itself get a process judged: it may be hourly.
        if self._spec.heartbeat_timeout is not None or self.made_progress:
            self.progress()

    def _output(self, stream: str, lines: bytes) -> None:
        stamped_at = self._record.output(self._number, stream, lines)
        if stream != "fleet":
            self.evidence.see(lines)
            self.inquest.see(stream, lines, stamped_at)

    def _note(self, text: str) -> None:
        self._record.note(self._number, text)
