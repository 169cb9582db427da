"""Makes this host match the controller's statement, and keeps it so while that is away."""

from __future__ import annotations

import asyncio
import os
import shutil
import time
from pathlib import Path
from typing import Any, Iterator

from .daemons import first_of
from .machine import Machine
from .process import Process
from .run import Run
from .spool import Spool
from .statement import RunOrder, Statement, Verdict
from .supervision import AT_REST
from .system import desktop, heap, vitals
from .system.awake import Awake
from .threads import off_loop
from .training import results
from .troubles.crash_dialogs import CrashDialogs
from .troubles.stacks import ASK_STACKS
from .usage import Meter
from .wire.clock import until_next
from .wire.link import Declined, Frame, Link, Message
from .workplace import Workplace

TICK = 1
_SLEEP = 3.0  # a tick that is this late means that the whole host stood still
_METER_INTERVAL = 2
_STALE = 1.5  # a snapshot that is older is renewed at the next tick, unless it would be the same
_VITALS_INTERVAL = 10


class Agent:
    """The runs on this host. What comes over the link reaches it through its methods."""

    def __init__(self, folder: Path, machine: Machine) -> None:
        self.statement: Statement | None = None
        self.news = asyncio.Event()  # something is spooled, or the snapshot is out of date
        self.snapshot_due = False
        self.folder = folder
        self.clock = machine.contact.clock
        self._folder = folder / "runs"
        self._machine = machine
        self._awake = Awake()
        self._runs: dict[str, Run] = {}
        self._workplaces: dict[str, Workplace] = {}  # by fleet
        self._ticked_at = self._snapshot_at = time.monotonic()
        self._may_have_litter = True  # folders of runs that it no longer has
        self._vitals: dict[str, Any] = {}
        self._last_snapshot: dict[str, Any] | None = None

    @property
    def is_idle(self) -> bool:
        """Nothing runs here, and no earlier agent has left a run to be carried on."""
        return not self._runs and (self.statement is not None or not self._stored_runs())

    @property
    def has_runs(self) -> bool:
        """False means that nothing of this agent's would end with it."""
        return bool(self._runs)

    async def work(self) -> None:
        await first_of(self.watch_heartbeats(), self.measure(), self.take_vitals())

    def find_controller(self, link: Link) -> None:
        self._machine.contact.make(link)
        results.serve(link, self._results_of, self._changed)
        link.answer(ASK_STACKS, self._tell_stacks)

    def learn(self, kinds: list[dict[str, Any]]) -> None:
        self._machine.contact.kinds = kinds

    def obey(self, statement: Statement) -> None:
        self.statement, self._may_have_litter = statement, True
        for order in statement.runs:
            if order.run not in self._runs:
                self._runs[order.run] = self._new_run(order)
            self._runs[order.run].obey(order)
        self._clear_away()
        self._changed()

    def hear(self, verdict: Verdict) -> None:
        if verdict.run in self._runs:
            if self._slept():
                self._tick()
            self._runs[verdict.run].hear(verdict)

    def confirm(self, run: str, process: str, spool: str, stored: int) -> None:
        if run in self._runs and process in self._runs[run].processes:
            confirmed = self._runs[run].processes[process].record.spools[spool]
            confirmed.confirm(stored)
            if confirmed.has_news:
                self.news.set()

    def lose_controller(self) -> None:
        for run in self._runs.values():
            run.server.hear(None)
        for process in self._processes():
            for spool in process.record.spools.values():
                spool.forget_chunk()

    def undelivered(self) -> list[tuple[dict[str, str], Spool]]:
        return [
            ({"run": key, "process": name, "spool": kind}, spool)
            for key, run in self._runs.items()
            for name, process in run.processes.items()
            for kind, spool in process.record.spools.items()
            if spool.has_news
        ]

    def snapshot(self) -> dict[str, Any]:
        self.snapshot_due, self._snapshot_at = False, time.monotonic()
        for run in self._runs.values():
            run.has_new_beats = False
        self._last_snapshot = self._view()
        return self._last_snapshot

    async def watch_heartbeats(self) -> None:
        while True:
            await asyncio.sleep(until_next(TICK))
            self._tick()

    async def measure(self) -> None:
        meter, dialogs = Meter(), CrashDialogs()
        while True:
            await asyncio.sleep(until_next(_METER_INTERVAL))
            pids = self._pids()
            attempts = {process: process.attempt for process in pids}
            for process, usage in zip(pids, meter.read(list(pids.values()))):
                process.usage = usage
            for process in pids:
                if process.spec.role == "server" and process.attempt is attempts[process]:
                    await process.find_port(pids[process])
            await dialogs.look({p: pids[p] for p in pids if p.attempt is attempts[p]})

    async def take_vitals(self) -> None:
        while True:
            await asyncio.sleep(until_next(_VITALS_INTERVAL))
            heap.trim()
            self._vitals = await off_loop(vitals.read, self.folder) if self._runs else {}
            self._last_snapshot = None  # a trend needs its readings, even if they are alike

    def _view(self) -> dict[str, Any]:
        runs = {
            key: {name: process.view() for name, process in run.processes.items()}
            for key, run in self._runs.items()
        }
        return {
            "statement": self.statement and self.statement.number,
            "runs": runs,
            "vitals": self._vitals,
            "unreached": [key for key, run in self._runs.items() if run.cannot_reach_its_server],
        }

    def _new_run(self, order: RunOrder) -> Run:
        earlier = [run for run in self._runs.values() if run.order.fleet == order.fleet != ""]
        if order.fleet not in self._workplaces:
            self._workplaces[order.fleet] = Workplace(
                self.folder, order.fleet, self._machine.contact
            )
        folder, workplace = self._folder / order.run, self._workplaces[order.fleet]
        return Run(order, folder, self._machine, workplace, earlier, self.news.set, self._changed)

    def _mind_the_desktop(self) -> None:
        needy = [p for p in self._processes() if p.spec.desktop and p.state not in AT_REST]
        self._awake.keep(system=self.has_runs, display=bool(needy))
        if needy and (obstacle := desktop.obstacle()):
            for process in needy:
                process.pause(obstacle)

    def _processes(self) -> Iterator[Process]:
        for run in self._runs.values():
            yield from run.processes.values()

    def _pids(self) -> dict[Process, list[int]]:
        """Of each process that is launched or adopted."""
        attempts = {each: each.attempt for each in self._processes() if each.attempt}
        trees = {each: attempt.tree for each, attempt in attempts.items() if attempt.tree}
        members = dict(zip(trees, self._machine.trees.glimpse(list(trees.values()))))
        pids = {each: members.get(each, []) + attempts[each].outsiders for each in attempts}
        return {each: its for each, its in pids.items() if its}

    def _results_of(self, run: str) -> results.Results | None:
        processes = self._runs[run].processes.values() if run in self._runs else ()
        return next((each.result_files for each in processes if each.spec.role == "server"), None)

    async def _tell_stacks(self, question: Message) -> Frame:
        run = self._runs.get(question["run"])
        process = run and run.processes.get(question["process"])
        attempt = process and process.attempt
        if not attempt or not (pids := attempt.pids() + attempt.outsiders):
            raise Declined("it is not running")
        stacks = await attempt.hook.stacks(pids)
        return {"stacks": stacks and stacks.text, "place": stacks and stacks.place}, b""

    def _stored_runs(self) -> list[str]:
        return os.listdir(self._folder) if self._folder.is_dir() else []

    def _slept(self) -> bool:
        return time.monotonic() - self._ticked_at > TICK + _SLEEP

    def _tick(self) -> None:
        slept = self._slept()
        self._ticked_at = time.monotonic()
        for run in self._runs.values():
            run.tick(slept)
        self._mind_the_desktop()
        self._clear_away()
        if any(run.has_new_beats for run in self._runs.values()):
            self._changed()
        elif self._ticked_at - self._snapshot_at > _STALE:
            self._snapshot_at = self._ticked_at
            if self._view() != self._last_snapshot:
                self._changed()

    def _clear_away(self) -> None:
        """Stop the runs that the statement leaves out, and delete what is kept for them."""
        if not self.statement:
            return
        stated = {order.run for order in self.statement.runs}
        for key in set(self._runs) - stated:
            self._runs[key].stop()
            if self._runs[key].is_at_rest:
                self._runs.pop(key).close()
                self._may_have_litter = True
                self._changed()
        if self._may_have_litter:
            litter = set(self._stored_runs()) - set(self._runs)
            for key in litter:
                shutil.rmtree(self._folder / key, ignore_errors=True)
            self._may_have_litter = bool(litter)  # so that it is tried until it is gone

    def _changed(self) -> None:
        self.snapshot_due = True
        self.news.set()
