"""Follows the runs and posts their news, beside all else and never in its way."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from ...launchers.agent.files import NewerFormatError, read_json, write_json
from .. import run_clock
from ..home import Home
from ..incidents.assembly import RecentIncidents
from ..orders import Order
from ..settings import Address, SettingsFile
from ..stored import start_secrets
from . import wording
from .digest import Digest, Fact
from .masking import masked
from .outbox import Outbox
from .reading import Reading, read

_VERSION = 1
_INTERVAL = 1.0

log = logging.getLogger(__name__)


@dataclass
class _Followed:
    """A run, until its end has been told."""

    fleet: str
    digest: Digest
    resumes: list[Fact] = field(default_factory=list)


class Alerting:
    """News counts as told, and lies in the outboxes, by one write of one file."""

    def __init__(
        self,
        home: Home,
        settings: SettingsFile,
        live: Callable[[], Iterable[Order]],
        on_change: Callable[[], None],
    ) -> None:
        self._home = home
        self._settings = settings
        self._live = live
        self._on_change = on_change
        self._path = home.controller().folder / "alerts.json"
        self._runs: dict[str, _Followed] = {}
        self._outboxes: dict[int, Outbox] = {}
        self._readings: dict[str, Reading] = {}  # the latest that succeeded
        self._incidents = RecentIncidents()
        self._environments: dict[str, dict[str, str]] = {}  # whose secrets a log may quote
        self._deliveries: dict[int, asyncio.Task[None]] = {}
        self._may_save = True
        self._load()

    @property
    def is_busy(self) -> bool:
        addresses = self._settings.now.addresses
        return any(self._runs or self.outbox(address).letters for address in addresses)

    @property
    def warnings(self) -> list[str]:
        if self._settings.fault:
            return [f"No alerts are sent. {self._settings.fault}"]
        return [
            f"Alerts do not reach {masked(address.url)}: {failure} See `rlfleet alerts list`."
            for address in self._settings.now.addresses
            if (failure := self.outbox(address).failure)
        ]

    def outbox(self, address: Address) -> Outbox:
        return self._outboxes.setdefault(address.number, Outbox())

    def follow(self, order: Order) -> None:
        """What happened before there was an address is no news."""
        if order.lingers or not (addresses := self._settings.now.addresses):
            return
        variables = (spec.launch.env for spec in order.plan.processes)
        own = {name: value for each in variables for name, value in each.items()}
        self._environments[order.run] = (order.environment or {}) | own
        if order.run not in self._runs:
            floor = min(int(address.added) for address in addresses)
            self._runs[order.run] = _Followed(order.plan.name, Digest(floor))
            self._save()

    def note_resume(self, order: Order, broke_at: float, text: str) -> None:
        if run := self._runs.get(order.run):
            run.resumes = [Fact("resume", f"resumed {broke_at}", "", text)]
            self._save()

    def take_in_changes(self) -> None:
        """Of the addresses, or of an outbox."""
        addresses = self._settings.now.addresses
        self._outboxes = {address.number: self.outbox(address) for address in addresses}
        if not addresses:
            self._runs.clear()
        for order in self._live():
            self.follow(order)
        self._save()
        self._on_change()

    async def work(self) -> None:
        while True:
            await asyncio.sleep(_INTERVAL)
            for key in list(self._runs):
                try:
                    await self._look_at(key)
                except Exception:  # a fault of ours in here must not end the controller
                    log.exception("No more alerts are sent of run %s", key)
                    self._runs.pop(key, None)
            for address in self._settings.now.addresses:
                delivery = self._deliveries.get(address.number)
                if self.outbox(address).letters and (not delivery or delivery.done()):
                    self._deliveries[address.number] = asyncio.create_task(self._deliver(address))

    async def _look_at(self, key: str) -> None:
        is_live = any(order.run == key for order in self._live())
        folder = self._home.root / "runs" / key
        try:
            self._readings[key] = await asyncio.to_thread(read, folder, self._incidents)
        except (OSError, sqlite3.Error, NewerFormatError):
            if is_live:
                return
        if not (run := self._runs.get(key)):
            return
        reading = self._readings.get(key, Reading([], [], None))
        news = run.digest.untold([*reading.facts, *run.resumes], reading.incidents)
        outcome = None if is_live else reading.outcome or "interrupted"
        if not outcome and not (news := run.digest.take(news, run_clock.now())):
            return
        if outcome != "stopped":  # whoever did that is there to see the rest
            handed = self._environments.get(key, {}), start_secrets.kept(self._path.parent)
            message = wording.message(run.fleet, news, outcome, *handed)
            for address in self._settings.now.addresses:
                self.outbox(address).post(message)
        if outcome:
            for kept in (self._runs, self._readings, self._environments):
                kept.pop(key, None)
        self._save()

    async def _deliver(self, address: Address) -> None:
        outbox = self.outbox(address)
        before = outbox.failure
        await outbox.try_first(address.url, self._path.parent, self._save)
        if outbox.failure != before:
            log.info("Alerts to address %d: %s", address.number, outbox.failure or "sent again")
            self._on_change()

    def _load(self) -> None:
        try:
            data: dict[str, Any] = read_json(self._path, _VERSION) or {"runs": {}, "outboxes": {}}
            for key, run in data["runs"].items():
                resumes = list(map(Fact._make, run["resumes"]))
                self._runs[key] = _Followed(run["fleet"], Digest(**run["digest"]), resumes)
            self._outboxes = {int(key): Outbox(**box) for key, box in data["outboxes"].items()}
        except (NewerFormatError, OSError, KeyError, TypeError, ValueError) as error:
            self._may_save = not isinstance(error, NewerFormatError)
            log.warning("What was told before is not known: %s", error)

    def _save(self) -> None:
        data = {
            "runs": {key: asdict(run) for key, run in self._runs.items()},
            "outboxes": {number: asdict(outbox) for number, outbox in self._outboxes.items()},
        }
        try:
            if self._may_save:
                write_json(self._path, _VERSION, data, sync=True)
        except OSError as error:  # a full disk is just what there is to tell
            log.warning("The alerts could not be stored: %s", error)
