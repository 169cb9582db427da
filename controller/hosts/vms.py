"""Works out which VMs the live runs need, and has those booted and watched."""

import asyncio
from typing import TYPE_CHECKING

from ...launchers.agent.wire.link import SILENCE_LIMIT
from ..orders import Order
from .power import Power

if TYPE_CHECKING:
    from ..controller import Controller


class Vms:
    def __init__(self, controller: "Controller") -> None:
        self._controller = controller
        self._power = Power(self._silence_of, self._announce, self._note_reset)

    def boot_for(self, order: Order) -> None:
        def boot(name: str) -> None:
            is_needed = order.phase == "running" and name in order.hosts_at_work
            if is_needed and (vm := order.plan.host(name).vm):
                self._power.boot(name, vm)

        for name in order.plan.hosts:
            # One whose VM was switched off just now is still online.
            if self._controller.host(name).is_online:
                asyncio.get_running_loop().call_later(SILENCE_LIMIT + 1, boot, name)
            else:
                boot(name)

    def watch(self) -> None:
        """Call it after each change of the orders."""
        orders = (run.order for run in self._controller.runs.values())
        self._power.watch(
            {
                name: vm
                for order in orders
                if order.phase == "running"
                for name in order.hosts_at_work
                if (vm := order.plan.host(name).vm) and name in self._controller.roster.entries
            }
        )

    def detail(self, host: str) -> str:
        """A phrase for the status of an offline host, or nothing."""
        return self._power.detail(host)

    def _silence_of(self, name: str) -> float | None:
        host = self._controller.host(name)
        if host.is_online:
            return None
        # While nobody can call, a silence says nothing of the VM.
        return 0.0 if self._controller.port_trouble else host.offline_for

    def _announce(self, host: str) -> None:
        self._controller.changes.announce_to_all()

    def _note_reset(self, host: str) -> None:
        for run in self._controller.runs.values():
            run.outages.note_reset(host)
