"""Puts together the status of a fleet, running or not."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..launchers.agent.companions.pairing import NOT_READY
from ..launchers.agent.placeholders import fill, used_in
from ..launchers.agent.server_watch import NOT_UP
from ..launchers.agent.supervision import AT_REST
from ..launchers.fleet_file.model import Fleet
from ..launchers.fleet_file.reading import load
from ..launchers.fleet_file.tables import ProcessTable
from ..launchers.membership import process_names, with_host_settings
from ..launchers.plan import LOCAL
from ..launchers.problems import FleetError
from .live.run import LiveRun
from .orders import Order
from .stored import history
from .stored.store import ProcessRow, Store
from .views import FleetState, HostView, ProcessView, Status

STOPPED_BY_HAND = "it was stopped by hand"


def of_live_run(run: LiveRun, hosts: list[HostView], revision: int) -> Status:
    order, processes = run.order, _live_processes(run)
    status: Status = {
        "fleet": order.plan.name,
        "path": order.fleet_file,
        "state": _state(processes, order) if order.phase == "running" else "stopping",
        "active": True,
        "auto_restart": order.auto_restart,
        "controller_pid": os.getpid(),
        "run_dir": str(run.store.folder),
        "hosts": hosts,
        "processes": processes,
        "health": run.health.view,
        "latest": {},
        "revision": revision,
        "writes": run.recorder.writes,
    }
    _add_figures(status, run.store)
    return status


def has_failed(run: LiveRun) -> bool:
    return _state(_live_processes(run), run.order) == "failed"


def at_rest(fleet_file: Path, run: Path | None, unaware: Collection[str], revision: int) -> Status:
    """From the latest run and, as far as it can be read, from the fleet file. This blocks.

    `unaware` are the hosts that have yet to hear of a Stop. `hosts` is left for the caller to fill.
    """
    status: Status = {
        "fleet": fleet_file.parent.name,
        "path": str(fleet_file),
        "state": "stopped",
        "active": False,
        "auto_restart": True,
        "controller_pid": os.getpid(),
        "run_dir": str(run) if run else None,
        "hosts": [],
        "processes": [],
        "health": {"state": "down", "latency_ms": None, "detail": "the fleet is not running"},
        "latest": {},
        "revision": revision,
    }
    rows: list[ProcessRow] = []
    if run:
        with history.reading(run) as store:
            stored, rows = store.run(), store.processes()
            _add_figures(status, store)
        status["fleet"], status["auto_restart"] = stored.name, bool(stored.auto_restart)
        status["state"] = "finished" if stored.outcome == "finished" else "stopped"
    folders: dict[str, str | None] = {}
    with suppress(FleetError):
        fleet = load(fleet_file)
        status["fleet"], status["auto_restart"] = fleet.name or status["fleet"], fleet.auto_restart
        rows = rows or [ProcessRow(*each, "stopped", "", 0) for each in process_names(fleet)]
        folders = {row.name: _folder(row, fleet, fleet_file) for row in rows}
    for row in rows:
        seen = {} if row.state in AT_REST else {"state": "stopped", "detail": ""}
        if row.host in unaware:
            seen = {"state": "unreachable", "detail": f"it is stopped when {row.host} is back"}
        status["processes"].append(_process(row, {**seen, "folder": folders.get(row.name)}))
    return status


def _folder(row: ProcessRow, fleet: Fleet, fleet_file: Path) -> str | None:
    """Where a process on this PC works, unless that depends on its run."""
    table: ProcessTable | None = fleet.server
    if row.role != "server":
        group = fleet.clients.get(_group(row) or "")
        table = group.companion if group and row.role == "companion" else group
    if not table or row.host != LOCAL:
        return None
    cwd = with_host_settings(fleet, table, LOCAL).cwd or "."
    return None if used_in(cwd) else os.path.abspath(fleet_file.parent / os.path.expanduser(cwd))


def _add_figures(status: Status, store: Store) -> None:
    provisional = store.behaviors.latest()
    status["latest"] = provisional | store.points.headlines()
    if provisional:
        status["provisional"] = provisional


def _live_processes(run: LiveRun) -> list[ProcessView]:
    rows = {row.name: row for row in run.store.processes()}
    processes = []
    stopped, paused = set(run.order.stopped), run.order.paused
    for spec in run.shown:
        host, seen = run.hosts[spec.host], run.view_of(spec)
        view = _process(rows[spec.name], seen)
        if run.roster.lacks(host.name):
            view["state"], view["detail"] = "stopped", f"{host.name} is no longer enrolled"
            if host.name in run.roster.untold:
                view["state"] = "unreachable"
                view["detail"] += ", and its agent stops what it runs when it next calls"
        elif spec.name in stopped and (view["state"] == "stopped" or not view["attempt"]):
            view["state"], view["detail"] = "stopped", STOPPED_BY_HAND
        elif spec.name in paused and view["state"] == "stopped" and run.order.phase == "running":
            view["state"] = "waiting"
            view["detail"] = f"it waits until {paused[spec.name]} is started again"
        elif run.order.broke_at and host.name == LOCAL and run.order.phase == "running":
            view["state"], view["held_up"] = "waiting", bool(run.awaited)
            view["detail"] = f"it resumes once {run.awaited} is there" if run.awaited else ""
        elif not seen and host.is_online:
            view["state"], view["detail"] = "waiting", ""
        elif not seen:
            is_missed = view["attempt"] or host.name in run.outages.silent
            may_run = host.name in run.order.joined and is_missed
            view["state"] = "unreachable" if may_run else "waiting"
            view["detail"] = f"the agent on {host.name} is not connected"
            if spec.name in stopped:
                view["detail"] = f"it is stopped when {host.name} is back"
        if not view["folder"] and not spec.launch.in_copy and not used_in(spec.launch.cwd):
            view["folder"] = fill(spec.launch.cwd, {}) if spec.launch.unfilled else spec.launch.cwd
        if view["heartbeat_age"] is not None:
            view["heartbeat_age"] = round(view["heartbeat_age"] + host.silence, 2)
        if view["state"] == "starting" and spec.ready:
            view["detail"] = f"waiting for {spec.ready}"
        elif view["state"] == "starting" and run.health.view["state"] == "starting":
            why = view["detail"] or run.health.view["detail"]
            view["detail"] = f"waiting for its first answer ({why})"
        processes.append(view)
    return processes


def _process(row: ProcessRow, seen: dict[str, Any]) -> ProcessView:
    attempt = seen.get("attempt", row.attempt)
    return {
        "name": row.name,
        "role": row.role,
        "host": row.host,
        "group": _group(row),
        "folder": seen.get("folder"),
        "state": seen.get("state", row.state),
        "detail": seen.get("detail", row.detail),
        "held_up": seen.get("held_up", False),
        "pid": seen.get("pid"),
        "attempt": attempt,
        "restarts": max(0, attempt - 1),
        "heartbeat_age": seen.get("heartbeat_age"),
        "cpu_percent": seen.get("cpu_percent"),
        "memory_bytes": seen.get("memory_bytes"),
    }


def _group(row: ProcessRow) -> str | None:
    ending = r"\.companion(-\d+)?@[^@]*$" if row.role == "companion" else r"-\d+@[^@]*$"
    return None if row.role == "server" else re.sub(ending, "", row.name)


def _state(processes: list[ProcessView], order: Order) -> FleetState:
    """A fleet has failed when nothing can train until somebody acts, and nobody wanted it so."""
    plan, unwanted = order.plan, order.unwanted
    processes = [p for p in processes if p["name"] not in unwanted]
    failed = {p["name"] for p in processes if p["state"] == "failed"}
    wanted = (spec for spec in plan.clients if spec.name not in unwanted)
    lost = [spec.name in failed or spec.companion in failed for spec in wanted]
    if (plan.server and plan.server.name in failed) or (lost and all(lost)):
        return "failed"
    # Clients that something on their own host holds up do not keep the fleet from running.
    clients = [p for p in processes if p["role"] == "client"]
    clients = [
        p for p in clients if p["attempt"] or p["detail"] in ("", NOT_UP, NOT_READY)
    ] or clients
    first_start = any(
        process["attempt"] == 0 or (process["attempt"] == 1 and process["state"] == "starting")
        for process in (*clients, *(p for p in processes if p["role"] == "server"))
    )
    return "starting" if first_start else "running"
