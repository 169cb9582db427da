"""Carries out what people ask of a running fleet and of its processes, and quitting."""

import asyncio
from pathlib import Path

from ..controller import Controller
from ..hosts import local_agent
from ..live.run import LiveRun
from ..refusals import Refusal, matching
from . import edits

_DOWN = ("failed", "finished", "backoff")


class Steering:
    """Each method returns once the hosts have taken the order, and may be called twice."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._runs = controller.runs
        self._turns = controller.turns

    async def stop(self, fleet: Path) -> None:
        if fleet not in self._runs:
            async with self._turns[fleet]:  # a Start that is being checked must not overtake us
                pass
        if run := self._runs.get(fleet):
            await self._controller.wind_up(run)
        elif not await local_agent.wait_for_disowned(self._controller, fleet):
            raise Refusal("This PC's agent does not answer, so the fleet may still be running.")

    async def restart(self, fleet: Path, process: str | None, request: str | None) -> None:
        async with self._turns[fleet]:
            run = self._controller.running(fleet)
            order = run.order
            names = matching(process, [spec.name for spec in order.plan.processes])
            if request is None or request != order.last_restart:
                edited = await edits.as_edited(run, self._controller.home)
                if not edits.fits(order.plan, edited):
                    raise Refusal(edits.NOT_TAKEN_IN)
                await edits.adopt(self._controller, run, edited, names)
                order.last_restart = request
                order.restart(names)
            await self._controller.enforce(run)

    async def stop_process(self, fleet: Path, process: str) -> None:
        """Returns once it is gone. It takes no turn, so that no slow check holds it up."""
        run = self._controller.running(fleet)
        names = matching(process, [spec.name for spec in run.order.plan.processes])
        run.order.stop(names)
        await self._controller.enforce(run, until=lambda: run.are_gone(names))

    async def start_process(self, fleet: Path, process: str) -> None:
        """As the fleet file now has it, if that fits beside the others."""
        async with self._turns[fleet]:
            run = self._controller.running(fleet)
            order = run.order
            names = matching(process, [spec.name for spec in order.plan.processes])
            if down := [name for name in _down(run) if name in names]:
                edited = await edits.as_edited(run, self._controller.home)
                if edits.fits(order.plan, edited):
                    await edits.adopt(self._controller, run, edited, down)
                order.restart(set(down).intersection(_down(run)))
                self._controller.vms.boot_for(run.order)
            await self._controller.enforce(run)

    async def set_auto_restart(self, fleet: Path, on: bool) -> None:
        run = self._controller.running(fleet)
        run.order.auto_restart = on
        await self._controller.enforce(run)

    async def stop_everything(self) -> None:
        self._controller.is_quitting = True
        await asyncio.gather(*map(self._controller.wind_up, list(self._runs.values())))
        await local_agent.dismiss(self._controller)


def _down(run: LiveRun) -> list[str]:
    """The processes that are known to need a person to start them now."""
    stopped = set(run.order.stopped)
    return [
        spec.name
        for spec in run.order.plan.processes
        if spec.name in stopped or run.view_of(spec).get("state") in _DOWN
    ]
