"""Decides what a host may have over its link: which runs' files, and which ways to a server."""

from functools import partial
from typing import TYPE_CHECKING

from ...launchers.agent.wire.link import Link
from ...launchers.agent.wire.tunnel import parts_of
from ...launchers.plan import Copy
from . import routing
from .copies import Copies
from .relay import Relay

if TYPE_CHECKING:
    from ..controller import Controller


class Access:
    """Each question is judged by the orders as they are when it comes."""

    def __init__(self, controller: "Controller") -> None:
        self._controller = controller
        self._copies = Copies()
        self._relay = Relay(self._exit_of)

    def grant(self, host: str, link: Link) -> None:
        """Call it for each new link, before that is listened to."""
        self._relay.attach(host, link)
        self._copies.serve(link, partial(self._copy_of, host))

    def _copy_of(self, host: str, run: str) -> Copy | None:
        live = self._controller.undelivered.get(run)
        specs = live.order.plan.processes if live else []
        needs_it = any(spec.host == host and spec.launch.in_copy for spec in specs)
        return live.order.plan.copy if live and needs_it else None

    def _exit_of(self, host: str, way: str) -> str | None:
        run, client = parts_of(way)
        live = self._controller.undelivered.get(run)
        if not live or host not in live.order.joined or not live.order.plan.server:
            return None
        may_pass = routing.may_tunnel(live.order.plan, host, client, self._controller.roster)
        there = self._controller.host(live.order.plan.server.host)
        return there.name if may_pass and there.is_online else None
