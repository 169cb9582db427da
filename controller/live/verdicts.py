"""Probes a run's server, and tells the run's hosts how it is."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ...launchers.agent.statement import ProcessSpec, Verdict
from ...launchers.plan import LOCAL
from ...monitors.probes import Address, Answer, Probe, ask_in_time
from .. import run_clock
from ..hosts import routing
from ..hosts.host import Host

if TYPE_CHECKING:
    from .run import LiveRun

_INTERVAL = 1.0  # for a server that has no probe
_OBSTACLE_INTERVAL = 5.0
_BUSY_CPU = 10
_PROBED_STATES = ("starting", "running", "hung")


class Verdicts:
    def __init__(self, run: "LiveRun", server: ProcessSpec, on_change: Callable[[], None]) -> None:
        self._run = run
        self._server = server
        self._on_change = on_change
        self._beating: set[str] = set()
        self._latest: Verdict | None = None
        self._seen: object = None
        self._changed = asyncio.Event()
        self._obstacles: dict[str, str] = {}
        self._inquiries: dict[str, asyncio.Task[None]] = {}
        self._probing = asyncio.create_task(self._keep_probing())

    def notice(self) -> None:
        """Probe at once if the server has changed, and look into what hosts cannot reach."""
        run = self._run
        view = run.view_of(self._server)
        seen = (view.get("state"), view.get("pid"), view.get("listens_at"))
        if seen != self._seen:
            self._seen = seen
            self._changed.set()
        for host in run.hosts.values():
            if run.key in host.unreached and host.name not in self._inquiries:
                self._inquiries[host.name] = asyncio.create_task(self._inquire(host))

    def hurry(self) -> None:
        """An edit may have brought new hosts, or another probe."""
        self._changed.set()

    def repeat_to(self, host: Host) -> None:
        """So that it need not wait for the next probe."""
        if self._latest:
            host.tell(replace(self._latest, obstacle=self._obstacles.get(host.name, "")))

    def close(self) -> None:
        for task in (self._probing, *self._inquiries.values()):
            task.cancel()

    async def _keep_probing(self) -> None:
        while True:
            self._changed.clear()
            pause = await self._pronounce()
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):  # `wait_for` may swallow a cancellation
                    await self._changed.wait()

    async def _pronounce(self) -> float:
        """Tell the hosts how the server is, and return how long that holds."""
        run, pause = self._run, _INTERVAL
        plan, view = run.order.plan, run.view_of(self._server)
        if not view:
            run.health.down(f"nothing is known of the server on {self._server.host}")
            self._tell(Verdict(run.key, 0, healthy=False, known=False))
            return pause
        healthy = bool(view["pid"]) and view["state"] in _PROBED_STATES
        found: Address | None = view.get("listens_at")
        probe = plan.probe or (plan.later_probe if found else None)
        latency = 0.0
        if not healthy:
            run.health.down()
        elif probe:
            probe = probe.at(found) if found else probe
            health = run.health
            health.aim(probe)
            answer = await self._ask(probe)
            if not answer:
                return pause
            if run.view_of(self._server).get("pid") != view["pid"] or run.health is not health:
                return 0.0  # the answer is of an earlier attempt, or to a probe that an edit ended
            starting = view["state"] == "starting"
            busy = (view["cpu_percent"] or 0) > _BUSY_CPU
            pause = run.health.judge(answer, view["attempt"], starting, time.monotonic(), busy)
            run.probes.note(run_clock.now(), answer)
            healthy, latency = not answer.problem, answer.latency
        elif plan.later_probe:
            healthy = not run.health.awaits_port(
                view["attempt"], time.monotonic(), is_awaited=bool(plan.clients)
            )
        if view.get("stalled"):
            run.health.stalled()
        idle, stalled = self._clients_idle(), view["state"] == "hung"
        facts = healthy, latency, run.health.hung, idle, stalled
        self._tell(Verdict(run.key, view["attempt"], *facts, listens_at=found))
        self._on_change()
        return pause

    def _tell(self, verdict: Verdict) -> None:
        self._latest = verdict
        for host in self._run.hosts.values():
            self.repeat_to(host)

    async def _ask(self, probe: Probe) -> Answer | None:
        """From the server's own host, so that no network is held against it."""
        if self._server.host == LOCAL:
            return await ask_in_time(probe)
        return await self._run.hosts[self._server.host].probe(probe)

    async def _inquire(self, host: Host) -> None:
        run, name = self._run, host.name
        try:
            while run.key in host.unreached:
                plan, found = run.order.plan, self._latest and self._latest.listens_at
                obstacle = await routing.obstacle(plan, name, run.roster, self._ask, found)
                self._obstacles[name] = obstacle
                self.repeat_to(host)
                await asyncio.sleep(_OBSTACLE_INTERVAL)
        finally:
            del self._inquiries[name]
            self._obstacles.pop(name, None)

    def _clients_idle(self) -> float | None:
        """A client that is not known to send heartbeats is taken to step while it runs."""
        run = self._run
        ages = []
        for spec in run.order.plan.clients:
            view = run.view_of(spec)
            if view.get("state") != "running":
                continue
            if view.get("awaits_answer"):
                ages.append(0.0)
            elif view["heartbeat_age"] is not None:
                self._beating.add(spec.name)
                ages.append(view["heartbeat_age"] + run.hosts[spec.host].silence)
            elif spec.heartbeat_timeout is None and spec.name not in self._beating:
                ages.append(0.0)
        # A server that never had clients in the fleet has its own, which are taken to step.
        return min(ages, default=None if len(run.recorder.attempts) > 1 else 0.0)
