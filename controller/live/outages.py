"""Stores for how long the hosts that a run counts on were silent."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial

from .. import run_clock
from ..hosts.host import Host
from ..orders import Order
from ..stored.store import Store


class Outages:
    """`attempts` is the latest of each process, and is kept up to date by its owner."""

    def __init__(
        self, order: Order, store: Store, attempts: Mapping[str, int], hosts: Iterable[Host]
    ) -> None:
        self.silent = {outage.host for outage in store.outages() if outage.ended is None}
        self._order = order
        self._store = store
        self._attempts = attempts
        self._was_online = {host.name for host in hosts if host.is_online}
        self._unstored: deque[Callable[[], None]] = deque()

    def note(self, host: Host) -> None:
        """It came or went, which may begin or end one."""
        name = host.name
        if host.is_online:
            self._was_online.add(name)
            self._end(name)
        elif host.is_away and name not in self.silent and self._counts_on(name):
            self.silent.add(name)
            self._write(partial(self._store.begin_outage, name, run_clock.now() - host.offline_for))

    def note_reset(self, host: str) -> None:
        self._write(partial(self._store.count_reset, host))

    def catch_up(self) -> None:
        """Store what a full disk or a lock has held back, or an outage would seem never to end."""
        with suppress(sqlite3.Error):
            while self._unstored:
                self._unstored[0]()
                self._unstored.popleft()

    def take_edit(self, hosts: Iterable[Host]) -> None:
        """A host that has left the fleet is missed no longer."""
        self._was_online |= {host.name for host in hosts if host.is_online}
        for name in self.silent - {spec.host for spec in self._order.plan.processes}:
            self._end(name)

    def _end(self, host: str) -> None:
        if host in self.silent:
            self.silent.remove(host)
            self._write(partial(self._store.end_outage, host, run_clock.now()))

    def _write(self, write: Callable[[], None]) -> None:
        self._unstored.append(write)
        self.catch_up()

    def _counts_on(self, host: str) -> bool:
        """Not on one that has nothing to run, or whose agent is still on its way up."""
        order = self._order
        attempts = [self._attempts[s.name] for s in order.plan.processes if s.host == host]
        was_there = any(attempts) or (bool(attempts) and host in self._was_online)
        is_needed = host in order.hosts_at_work and not order.lingers
        return was_there and is_needed and host in order.joined
