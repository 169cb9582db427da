"""Holds the live runs: states their orders to the hosts, and sees each through to its end."""

import asyncio
import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..launchers import catalogue
from ..launchers.agent.files import NewerFormatError
from ..launchers.agent.statement import Statement
from ..launchers.agent.wire.link import Link
from ..launchers.plan import LOCAL
from . import reserve
from .alerts.alerting import Alerting
from .changes import Changes
from .home import Home
from .hosts.access import Access
from .hosts.host import Host
from .hosts.roster import Roster
from .hosts.vms import Vms
from .live.run import LiveRun
from .live.shares import share_of
from .orders import Order, OrderBook
from .refusals import Refusal
from .settings import SettingsFile
from .steering.reboots import Reboots, held_back
from .stored import start_secrets
from .stored.store import FILE_NAME, Store

_REOPENING_TIME = 90.0
RETURN_TIME = 10.0  # a local agent that is away for longer is not waited for

log = logging.getLogger(__name__)


class Controller:
    """Fleets are known by their resolved file, which `Path` compares as the system does."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.roster = Roster(home)
        self.runs: dict[Path, LiveRun] = {}  # each fleet's, between Start and Stop
        self.undelivered: dict[str, LiveRun] = {}  # by key: those, and the ones that linger
        self.turns: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)  # by fleet
        self.changes = Changes()
        self.vms = Vms(self)
        self.port_trouble: str | None = None  # why no enrolled host can call
        self.agent_refusal: str | None = None  # why this PC's agent will not run
        self.is_quitting = False
        self._hosts: dict[str, Host] = {}
        self._to_advance: set[LiveRun] = set()
        self._book = OrderBook(home.controller().folder)
        self._access = Access(self)
        self.settings = SettingsFile(home.controller().folder)
        self.alerts = Alerting(home, self.settings, self._live_orders, self.changes.announce_to_all)
        self.reboots = Reboots(self, self._book)
        self._take_over()

    def host(self, name: str) -> Host:
        if name not in self._hosts:
            self._hosts[name] = Host(name, self)
        return self._hosts[name]

    def running(self, fleet: Path) -> LiveRun:
        run = self.runs.get(fleet)
        if not run or run.order.phase != "running":
            raise Refusal(f"The fleet {fleet} is not running. Start it first.")
        return run

    def begin(self, order: Order, store: Store) -> LiveRun:
        self.host(LOCAL).offline_for = 0  # its agent is only wanted from now on
        run = self._attach(order, store)
        self._book.orders.append(order)
        self._publish(run)
        return run

    async def enforce(self, run: LiveRun, until: Callable[[], bool] | None = None) -> None:
        """State a run's order as it is now, and wait until the hosts in reach have taken it."""
        self._publish(run)
        run.note_leaves()
        await self._wait(run, until or (lambda: run.is_obeyed))

    async def wind_up(self, run: LiveRun) -> bool:
        """False if the local agent is away. The order then stands until it returns."""
        run.order.wind_down("stopped")
        self._publish(run)
        await self._wait(run, lambda: False)
        return run not in self.runs.values()

    def end(self, run: LiveRun) -> None:
        run.close()
        if not run.order.lingers:
            del self.runs[run.fleet]
        del self.undelivered[run.key]
        self._book.orders.remove(run.order)
        self._publish(run)

    def dismiss(self, name: str) -> None:
        """A host is no longer enrolled: its last statement is empty, and no run waits for it."""
        host = self.host(name)
        runs = [run for run in self.undelivered.values() if name in run.order.joined]
        for run in runs:
            run.order.joined.remove(name)
        if host.link:
            host.state()
            host.link.close()
        host.own_warnings, host.twin_warning = [], None
        self._publish(*runs)
        self.host_changed(host, came_or_went=True)

    async def count_silence(self) -> None:
        """By ticks, since on Windows even the monotonic clock runs on while the PC sleeps."""
        for host in self._hosts.values():
            host.begin_counting()
        while True:
            await asyncio.sleep(1)
            for host in list(self._hosts.values()):
                host.count_a_second()

    def statement_for(self, host: Host) -> Statement:
        runs = (run for run in self.undelivered.values() if host.name in run.order.joined)
        shares = [held_back(run.order, host.name, share_of(run, host.name)) for run in runs]
        return Statement(self._book.number, shares)

    def host_called(self, host: Host, link: Link) -> None:
        link.send("catalogue", kinds=catalogue.built_in())
        self._access.grant(host.name, link)
        servers = [run.order.plan.server for run in self.runs.values()]
        if any(server and server.host == host.name != LOCAL for server in servers):
            self._publish()  # the way to it may have changed
            return
        if self._take_in():
            self._book.commit()
        host.state()

    def host_changed(self, host: Host, came_or_went: bool) -> None:
        for run in list(self.undelivered.values()):
            if host.name in run.hosts:
                if came_or_went:
                    run.note_presence(host)
                run.note_shortages(host)
                self._advance(run)
        if came_or_went:
            self.changes.announce_to_all()
        else:
            self.changes.announce()

    def take(
        self, host: Host, run: str, process: str, spool: str, offset: int, lines: bytes
    ) -> int | None:
        live = self.undelivered.get(run)
        if not live or not live.recorder.expects(host.name, process, spool):
            return offset + len(lines)
        taken = live.recorder.take(process, spool, offset, lines)
        stored = live.recorder.stored(process)[spool]
        if live.order.phase == "running" and not live.order.removed:
            self.changes.announce(live.fleet)  # only a run or a process that ends awaits a chunk
        else:
            self._advance_soon(live)
        return stored if taken else None

    def _live_orders(self) -> list[Order]:
        return [run.order for run in self.runs.values()]

    def _take_over(self) -> None:
        """Carry on with the stored orders."""
        rebooted = self._book.from_an_earlier_boot and not self.home.agent().is_running
        for order in list(self._book.orders):
            order.joined = [name for name in order.joined if name in (LOCAL, *self.roster.entries)]
            try:
                self._reopen(order)
            except (OSError, sqlite3.Error, NewerFormatError) as error:
                log.error("Run %s cannot be carried on, so it is stopped: %s", order.run, error)
                self._book.orders.remove(order)
            if rebooted and not order.lingers:
                self.reboots.take_over(order)
        self._publish(*self.undelivered.values())

    def _reopen(self, order: Order) -> None:
        """A backup or a virus scanner may hold the run's files. A full disk ends no run."""
        folder = self.home.root / "runs" / order.run
        deadline = time.monotonic() + _REOPENING_TIME
        while True:
            (folder / FILE_NAME).stat()  # SQLite would make a new one
            try:
                self._attach(order, Store(folder).brought_up_to_date())
                return
            except (OSError, sqlite3.OperationalError) as error:
                if reserve.is_full(folder):
                    deadline = time.monotonic() + _REOPENING_TIME
                elif time.monotonic() > deadline:
                    raise
                log.warning(
                    "Run %s is held by something else, or has no room: %s", order.run, error
                )
                time.sleep(1)

    def _attach(self, order: Order, store: Store) -> LiveRun:
        on_change = partial(self.changes.announce, Path(order.fleet_file))
        run = LiveRun(order, store, self.host, self.roster, on_change)
        self.undelivered[run.key] = run
        self.alerts.follow(order)
        if not order.lingers:
            self.runs[run.fleet] = run
        return run

    def _advance(self, run: LiveRun) -> None:
        is_over = run.is_over
        if is_over and not run.absent:
            self.end(run)
        elif is_over and run.absent != run.order.joined:
            if not run.order.lingers:
                del self.runs[run.fleet]
            run.linger()
            self._publish(run)
        elif run.advance():
            self._publish(run)
        else:
            self.changes.announce(run.fleet)

    def _advance_soon(self, run: LiveRun) -> None:
        """Once for the chunks that came together, since it looks at every process."""

        def advance() -> None:
            self._to_advance.remove(run)
            if self.undelivered.get(run.key) is run:
                self._advance(run)

        if run not in self._to_advance:
            self._to_advance.add(run)
            asyncio.get_running_loop().call_soon(advance)

    def _take_in(self) -> bool:
        return any([run.take_in() for run in self.runs.values()])  # noqa: C419

    def _publish(self, *changed: LiveRun) -> None:
        self._take_in()
        self._book.commit()
        for host in self._hosts.values():
            host.state()
        for run in changed:
            start_secrets.keep(self.home.controller().folder, run.order)
            run.ordered_in = self._book.number
            self.changes.announce(run.fleet)
        self.vms.watch()

    async def _wait(self, run: LiveRun, condition: Callable[[], bool]) -> None:
        """Until the condition holds, the run has ended, or the local agent is away for too long."""
        local = self.host(LOCAL)

        def done() -> bool:
            return run not in self.runs.values() or condition()

        while not done() and (local.is_online or local.silence < RETURN_TIME):
            if local.is_online:
                await self.changes.until(lambda: done() or not local.is_online)
            else:
                patience = RETURN_TIME - local.silence
                await self.changes.until(lambda: done() or local.is_online, patience)
