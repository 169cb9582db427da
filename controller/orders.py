"""What should run, stored so that a new controller carries on where the last one stopped."""

import logging
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import psutil

from ..launchers.agent.files import read_json, remove_file, write_json
from ..launchers.agent.statement import ProcessSpec
from ..launchers.plan import LOCAL, SERVER, Plan
from .home import ORDERS_FILE, ORDERS_VERSION
from .views import Applied

_BOOT_TIME_WOBBLE = 60.0
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")

Outcome = Literal["stopped", "finished", "interrupted"]

log = logging.getLogger(__name__)


@dataclass
class Order:
    """All that was ordered for one run."""

    fleet_file: str
    run: str  # its folder, as `<fleet>/<number>` under `runs`
    plan: Plan
    environment: dict[str, str] | None
    auto_restart: bool
    phase: Literal["running", "stopping clients", "stopping server"] = "running"
    outcome: Outcome = "stopped"
    starts: int = 0
    restarts: dict[str, int] = field(default_factory=dict)
    last_restart: str | None = None  # its id, so that a request sent twice restarts once
    joined: list[str] = field(default_factory=lambda: [LOCAL])  # the hosts that were told of it
    lingers: bool = False  # it has ended, but for hosts that were away and are yet to hear so
    broke_at: float | None = None  # when a reboot ended it; set until it has resumed
    stopped: list[str] = field(default_factory=list)  # by hand, until somebody starts them
    clients_go_first: bool = False  # the server is among those, but its clients are not yet gone
    removed: list[ProcessSpec] = field(default_factory=list)  # by an edit, and not yet gone
    notes: dict[str, str] = field(default_factory=dict)  # the latest for each process's log
    edits: int = 0  # how many have been applied
    last_edit: str | None = None  # its id, so that a request sent twice gets the same answer
    last_applied: Applied | None = None

    @property
    def specs(self) -> list[ProcessSpec]:
        """All that hosts are told of."""
        return [*self.plan.processes, *self.removed]

    @property
    def paused(self) -> dict[str, str]:
        """The clients that wait for a server or a companion that was stopped, with its name."""
        stopped = set(self.stopped)
        return {
            spec.name: needed
            for spec in self.plan.clients
            for needed in (spec.companion, SERVER)
            if needed and needed in stopped and spec.name not in stopped
        }

    @property
    def unwanted(self) -> set[str]:
        """The processes that should not run, though the run goes on."""
        names = {*self.stopped, *self.paused, *(spec.name for spec in self.removed)}
        return names - {SERVER} if self.clients_go_first else names

    @property
    def hosts_at_work(self) -> set[str]:
        unwanted = self.unwanted
        return {spec.host for spec in self.plan.processes if spec.name not in unwanted}

    def stop(self, names: Iterable[str]) -> None:
        """Clients cannot work without their server or their game, so they leave before it."""
        stopped = set(self.stopped)
        new, paused = [name for name in names if name not in stopped], self.paused
        self.stopped += new
        self.clients_go_first |= SERVER in new
        self.notes |= dict.fromkeys(new, "Stopped by hand, until it is started again")
        for name, needed in self.paused.items():
            if name not in paused:
                self.notes[name] = f"Waiting until {needed}, which was stopped, is started again"

    def restart(self, names: Iterable[str]) -> None:
        """Whatever their state."""
        restarted, idle = set(names), {*self.stopped, *self.paused}
        self.restarts |= {name: self.restarts.get(name, 0) + 1 for name in restarted}
        self.stopped = [name for name in self.stopped if name not in restarted]
        self.clients_go_first &= SERVER in self.stopped
        self.notes |= dict.fromkeys(idle - {*self.stopped, *self.paused}, "Started again by hand")

    def wind_down(self, outcome: Outcome) -> None:
        if self.phase == "running":
            self.phase, self.outcome = "stopping clients", outcome

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Order":
        removed = [ProcessSpec.from_json(spec) for spec in data.get("removed", [])]
        return cls(**{**data, "plan": Plan.from_json(data["plan"]), "removed": removed})


class OrderBook:
    """The orders in force, under one number that every change raises."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / ORDERS_FILE
        data = read_json(self._path, ORDERS_VERSION) or {"number": 0, "orders": [], "booted": 0}
        self.number: int = data["number"]
        self.orders = [Order.from_json(order) for order in data["orders"]]
        self.from_an_earlier_boot = _is_of_an_earlier_boot(data)
        self.last_sign_of_life = self._path.stat().st_mtime if self.orders else 0.0
        self._is_stored = True

    def show_life(self) -> None:
        """The file's date then tells the next controller when this PC went down."""
        if self.orders:
            with suppress(OSError):
                os.utime(self._path)

    def retry_refused_write(self) -> None:
        """Store the latest commit, if the disk would not take it then."""
        if not self._is_stored:
            self._store()

    def commit(self) -> None:
        """A full disk must not keep anybody from stopping a fleet, so this never fails."""
        self.number += 1
        self._store()

    def _store(self) -> None:
        data = {
            "number": self.number,
            "booted": psutil.boot_time(),
            "boot_id": _boot_id(),
            "logon": _logon(),
            "orders": [asdict(order) for order in self.orders],
        }
        try:
            write_json(self._path, ORDERS_VERSION, data, sync=True)
            self._is_stored = True
        except OSError as error:
            if self._is_stored:
                log.warning("The orders could not be stored: %s", error)
            self._is_stored = False
            if not self.orders:  # or the next controller would start what has been stopped
                with suppress(OSError):
                    remove_file(self._path)


def _is_of_an_earlier_boot(book: dict[str, Any]) -> bool:
    """The time of the boot is the last resort, since it moves whenever the clock is set."""
    logon, boot_id = _logon(), _boot_id()
    if logon or book.get("logon"):
        return book.get("logon") != logon
    if boot_id and book.get("boot_id"):
        return book["boot_id"] != boot_id
    return abs(psutil.boot_time() - book["booted"]) > _BOOT_TIME_WOBBLE


def _boot_id() -> str | None:
    with suppress(OSError):
        return _BOOT_ID.read_text().strip() if sys.platform == "linux" else None
    return None


def _logon() -> int | None:
    """When the user logged on to Windows, whose "Shut down" by default keeps the boot time."""
    if sys.platform == "win32":
        import winreg

        with (
            suppress(OSError),
            winreg.OpenKey(winreg.HKEY_CURRENT_USER, "Volatile Environment") as key,
        ):
            return winreg.QueryInfoKey(key)[2]
    return None
