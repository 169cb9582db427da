"""Carries on the runs that a reboot broke, if the user wants that, and else winds them up."""

import asyncio
import logging
import os
import sqlite3
import time
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from ...launchers.agent.statement import ProcessSpec, RunOrder
from ...launchers.agent.supervision import Trouble
from ...launchers.logon import LogonError
from ...launchers.plan import LOCAL
from ..alerts.views import ResumeView
from ..incidents.wording import duration
from ..live.run import LiveRun
from ..logon import entry_of
from ..orders import Order, OrderBook
from ..refusals import Refusal

if TYPE_CHECKING:
    from ..controller import Controller

_DRIVE_TIME = 600.0  # after that a run starts without what it lacks, and says why it fails
_LOOK_INTERVAL = 1.0
_LIFE_INTERVAL = 30.0
_INSTANT = 0.001
_BREAK = Trouble(
    "host-offline",
    "went down when this PC restarted, or its user logged off",
    advice="If the system restarted to update itself, pause its updates during long runs.",
)
_NO_ENTRY = (
    "The entry that starts RL Fleet at logon is missing, switched off or out of date, so fleets"
    " resume only once RL Fleet is opened. `rlfleet resume-at-logon on` mends that."
)

log = logging.getLogger(__name__)


class Reboots:
    """A run stays the same run, and so keeps its port, its checkpoints and its other hosts."""

    def __init__(self, controller: "Controller", book: OrderBook) -> None:
        self._controller = controller
        self._book = book

    def view(self) -> ResumeView:
        settings = self._controller.settings
        settings.require_readable()
        on = settings.now.resume_at_logon
        is_lame = on and not entry_of(self._controller.home).is_in_force()
        return {"resume_at_logon": on, "warnings": [_NO_ENTRY] if is_lame else []}

    def switch(self, on: bool) -> None:
        settings, entry = self._controller.settings, entry_of(self._controller.home)
        settings.require_readable()
        try:
            entry.add() if on else entry.remove()
        except LogonError as error:
            raise Refusal(str(error)) from None
        except OSError as error:
            raise Refusal(f"The list of what starts at logon cannot be changed: {error}.") from None
        settings.change(resume_at_logon=on)

    def take_over(self, order: Order) -> None:
        """An order of an earlier boot. One that was on its way to an end keeps that outcome."""
        if order.phase == "running" and self._controller.settings.now.resume_at_logon:
            order.broke_at = order.broke_at or self._book.last_sign_of_life
        else:
            order.wind_down("interrupted")
            order.phase, order.broke_at = "stopping server", None

    async def watch(self) -> None:
        broken = [run for run in self._controller.runs.values() if run.order.broke_at]
        await asyncio.gather(self._keep_the_book_current(), *map(self._resume, broken))

    async def _keep_the_book_current(self) -> None:
        """After a reboot it is all that tells what should run, and until when it did."""
        while True:
            await asyncio.sleep(_LIFE_INTERVAL)
            self._book.retry_refused_write()
            self._book.show_life()

    async def _resume(self, run: LiveRun) -> None:
        """Until its last step is stored, all of this may be done again."""
        controller, order = self._controller, run.order
        broke_at, starts = order.broke_at or 0.0, order.starts
        specs = [spec for spec in order.plan.processes if spec.host == LOCAL]
        done = _done_for_good(run, specs) | {*order.stopped, *order.paused}
        specs = [spec for spec in specs if spec.name not in done]
        _note_break(run, specs, broke_at)
        controller.vms.boot_for(run.order)

        deadline, places = time.monotonic() + _DRIVE_TIME, _places(order, specs)
        while order.phase == "running" and order.starts == starts and time.monotonic() < deadline:
            missing = await asyncio.to_thread(_first_missing, places)
            if not missing:
                break
            if run.awaited != missing:
                run.awaited = missing
                controller.changes.announce(run.fleet)
            await asyncio.sleep(_LOOK_INTERVAL)
        # Having heard that nothing is wanted, the agent blames nobody for the missing processes.
        local = controller.host(LOCAL)
        await controller.changes.until(lambda: order.phase != "running" or run.key in local.runs)
        if order.phase != "running":
            return

        pause = duration(time.time() - broke_at)
        note = f"This PC restarted, or its user logged off. The run resumed after {pause}."
        controller.alerts.note_resume(order, broke_at, note)
        _renew_display_key(order)
        # As a person's Restart does, this undoes whatever the shutdown made of a process.
        order.restart(spec.name for spec in specs if spec.name not in order.stopped)
        order.broke_at = None
        await controller.enforce(run)


def held_back(order: Order, host: str, share: RunOrder) -> RunOrder:
    """A host's share, in which this PC starts nothing until the run resumes."""
    if host != LOCAL or not order.broke_at:
        return share
    return replace(share, processes=[replace(each, wanted=False) for each in share.processes])


def _done_for_good(run: LiveRun, specs: list[ProcessSpec]) -> set[str]:
    finished = {row.name for row in run.store.processes() if row.state == "finished"}
    return finished & {spec.name for spec in specs if spec.role == "client" and not spec.repeats}


def _note_break(run: LiveRun, specs: list[ProcessSpec], broke_at: float) -> None:
    """As a trouble of each process, which makes one incident and counts as downtime."""
    store = run.store
    event: dict[str, Any] = {"state": "waiting", "detail": _BREAK.summary, "action": "restarted"}
    try:
        since = (each for each in store.observations().occurrences if each.time >= broke_at)
        if any(each.trouble.summary == _BREAK.summary for each in since):
            return
        event |= {"time": max(broke_at, store.last_change() + _INSTANT), "trouble": asdict(_BREAK)}
        with store.transaction():
            for spec in specs:
                store.add_change(spec.name, event | {"attempt": run.recorder.attempts[spec.name]})
    except sqlite3.Error as error:
        log.warning("The break in %s could not be stored: %s", run.order.run, error)


def _places(order: Order, specs: list[ProcessSpec]) -> list[str]:
    """What this PC's processes cannot start without. A mount point is there even while empty."""
    paths = [order.fleet_file] if specs else []
    for launch in (spec.launch for spec in specs):
        paths += [launch.cwd, launch.python or "", launch.command[0]]
    return [path for path in dict.fromkeys(paths) if os.path.isabs(path) and "{" not in path]


def _first_missing(paths: list[str]) -> str | None:
    """Windows finds a program without its extension."""
    forms = ("", *os.environ.get("PATHEXT", "").split(os.pathsep))
    return next((path for path in paths if not any(os.path.exists(path + x) for x in forms)), None)


def _renew_display_key(order: Order) -> None:
    """Linux desktops make a new file at each logon, without which no game opens a window."""
    environment, new = order.environment or {}, os.environ.get("XAUTHORITY")
    if new and not os.path.exists(environment.get("XAUTHORITY", os.curdir)):
        environment["XAUTHORITY"] = new
