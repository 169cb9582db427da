"""This host's share of a run, and whose silence counts when."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, Callable, Iterator

from ...monitors.failures.catalogue import Catalogue
from .companions.pairing import Pairing
from .heartbeats import Silence
from .machine import Machine
from .process import Process
from .renewal import Turns
from .server_watch import ServerWatch
from .statement import ProcessOrder, RunOrder, Verdict
from .supervision import State, Trouble
from .workplace import Workplace

_TURN_INTERVAL = 0.1
_SLOW = 1.0
_HEARSAY = 1.5  # a client's heartbeat may take this long to show in a verdict


class Run:
    """A client's silence counts only while the server is healthy, and the server's only while
    clients are stepping. Both are known only afterwards, so verdicts do the counting."""

    def __init__(
        self,
        order: RunOrder,
        folder: Path,
        machine: Machine,
        workplace: Workplace,
        earlier: list[Run],
        on_news: Callable[[], None],
        on_change: Callable[[], None],
    ) -> None:
        self.order = order
        self.folder = folder
        self.machine = machine
        self.on_news = on_news
        self.workplace = workplace
        self.server = ServerWatch(order, machine.contact)
        self.processes: dict[str, Process] = {}
        self.has_new_beats = False  # since the last snapshot
        self.pairing = Pairing(self)
        self._turns = Turns(self)
        self._earlier = earlier  # of the same fleet, whose Stop came late to this host
        self._kinds: list[dict[str, Any]] = []
        self._catalogue = Catalogue([])
        self._on_change = on_change

    @property
    def is_at_rest(self) -> bool:
        return all(process.is_at_rest for process in self.processes.values())

    @property
    def cannot_reach_its_server(self) -> bool:
        states = (process.state for process in self.processes.values())
        return self.server.is_unreached and State.WAITING in states

    def catalogue(self) -> Catalogue:
        kinds = [*self.machine.contact.kinds, *self.order.own_kinds]
        if kinds != self._kinds:
            self._kinds, self._catalogue = kinds, Catalogue(kinds)
        return self._catalogue

    async def turn(self, on_blocked: Callable[[str], None]) -> None:
        """Return once nothing is left of the fleet's earlier runs."""
        while not all(run.is_at_rest for run in self._earlier):
            on_blocked("waiting for the fleet's last run to stop on this host")
            await asyncio.sleep(_TURN_INTERVAL)
        self._earlier = []

    def obey(self, order: RunOrder) -> None:
        self.order = order
        self.server.obey(order)
        for each in order.processes:
            if each.spec.name not in self.processes:
                self.processes[each.spec.name] = Process(self, each)
            process = self.processes[each.spec.name]
            if self.pairing.must_wait(each):
                process.obey(replace(each, wanted=True), auto_restart=False)
            else:
                process.obey(each, order.auto_restart)
        for process in self._left_out():
            process.obey(ProcessOrder(process.spec, wanted=False), auto_restart=False)

    def stop(self) -> None:
        unwanted = [replace(each, wanted=False) for each in self.order.processes]
        self.obey(replace(self.order, processes=unwanted))

    def on_change(self, process: Process) -> None:
        if process.spec.role == "server":
            self.server.see(process.state)
        self.pairing.see(process)
        self._on_change()

    def tick(self, slept: bool) -> None:
        """Read heartbeats, and count the clients' silence if no verdicts come to do so."""
        now = time.monotonic()
        self.server.look_out()
        for process in self._left_out():
            if process.is_at_rest:
                self.processes.pop(process.spec.name).record.close()
        for process, silence in self._listen(now):
            if slept:
                silence.excuse(now)
            elif self.server.verdict:
                continue
            elif process.spec.role == "server":
                silence.skip(now)
            else:
                self._count_client(process, silence, now, latency=0.0)
            process.judge_silence()
        self._turns.tick(now)

    def hear(self, verdict: Verdict) -> None:
        now = time.monotonic()
        self.server.hear(verdict if verdict.known else None)
        if not verdict.known:
            return
        for process, silence in self._listen(now):
            if process.spec.role != "server":
                self._count_client(process, silence, now, verdict.latency)
            elif process.supervision.standing.attempt == verdict.attempt:
                if process.state is State.RUNNING and verdict.clients_idle is not None:
                    silence.count(until=now - verdict.clients_idle)
                    silence.skip(until=now - _HEARSAY)
                else:
                    silence.skip(until=now)
                self._apply(verdict, process)
            process.judge_silence()

    def close(self) -> None:
        self.server.close()
        for process in self.processes.values():
            process.record.close()

    def _left_out(self) -> list[Process]:
        """Those of the host that this one was before it was given another kit."""
        if len(self.processes) == len(self.order.processes):
            return []
        ordered = {each.spec.name for each in self.order.processes}
        return [process for name, process in self.processes.items() if name not in ordered]

    def _listen(self, now: float) -> Iterator[tuple[Process, Silence]]:
        for process in self.processes.values():
            if not process.is_worth_a_look(now):
                continue
            self.has_new_beats |= process.listen()
            if process.attempt and process.attempt.tree:
                yield process, process.attempt.silence

    def _count_client(self, client: Process, silence: Silence, now: float, latency: float) -> None:
        if self.server.is_out or client.waits_for_server:
            silence.excuse(now)
        elif self.server.is_up:
            if latency > _SLOW:  # it may have been busy for long before the probe came
                silence.skip(until=now - latency - _SLOW)
            silence.count(until=now - latency)
        silence.skip(until=now)

    @staticmethod
    def _apply(verdict: Verdict, server: Process) -> None:
        hang = server.supervision.hang
        if verdict.hung:
            server.hung(Trouble("probe", verdict.hung))
        elif verdict.healthy and not (hang and hang.trigger != "probe"):
            server.supervision.ready()
