"""Carries out Start: begins a run, or starts what is down in the one that goes on."""

import asyncio
import os
from pathlib import Path
from typing import NamedTuple

from ...launchers.agent.programs.own_installation import user_environment
from ...launchers.agent.supervision import ALIVE
from ...launchers.checks.fleet_checks import check
from ...launchers.fleet_file.reading import load
from ...launchers.mlagents import run_id
from ...launchers.plan import LOCAL
from ...launchers.planning import make_plan
from ...launchers.problems import FleetError, Problem
from .. import status
from ..controller import Controller
from ..home import Home
from ..live.run import LiveRun
from ..orders import Order
from ..past import trainer_config
from ..refusals import Refusal
from ..stored import history, start_secrets
from ..stored.store import Store
from . import edits, resumable

_AGENT_START_TIME = 60.0


class Start(NamedTuple):
    """How a fleet is asked to start."""

    fresh: bool
    auto_restart: bool | None  # None: as its file says
    environment: dict[str, str] | None
    resume: bool  # consent to carry on in a run id's folder, whosever
    from_run: int | None


async def start(controller: Controller, fleet: Path, wish: Start) -> list[Problem]:
    """Returns warnings, once the hosts have taken the order. It may be called twice."""
    if wish.fresh and wish.from_run:
        raise Refusal("A fresh start carries on no run. Choose one or the other.")
    async with controller.turns[fleet]:
        run = controller.runs.get(fleet)
        if run and not await _makes_way(run, wish, controller.home):
            return await _start_what_is_down(controller, run, wish)
        if wish.from_run:  # now, or a failed run would be ended for nothing
            runs = controller.home.runs_of(fleet)
            await asyncio.to_thread(_require_resumable, fleet, runs, wish.from_run)
        if run and not await controller.wind_up(run):
            raise Refusal("The last run is still stopping: its agent does not answer.")
        return await _start_new_run(controller, fleet, wish)


async def _makes_way(run: LiveRun, wish: Start, home: Home) -> bool:
    """Whether Start means a new run: this one is ending, or has failed and cannot be revived."""
    if run.order.phase != "running":
        return True
    if not status.has_failed(run):
        return False
    if wish.fresh or wish.from_run:
        return True
    return not edits.fits(run.order.plan, await edits.as_edited(run, home))


def _require_resumable(fleet: Path, runs: Path, number: int) -> None:
    load(fleet)  # its mistakes are told as at any start
    if obstacle := resumable.obstacles(fleet, runs).get(number, history.absence(runs, number)):
        raise Refusal(obstacle)


async def _start_new_run(controller: Controller, fleet: Path, wish: Start) -> list[Problem]:
    fresh, auto_restart, environment, resume, from_run = wish
    inherited = environment or user_environment(os.environ)
    runs = controller.home.runs_of(fleet)
    surroundings = inherited, controller.roster.pythons, controller.home.root, runs.name
    findings = await asyncio.to_thread(check, fleet, *surroundings)
    if fresh or resume:
        findings = findings.without(run_id.CONFLICT)
    if not findings.ok or not findings.fleet:
        raise FleetError(findings.problems)
    start_secrets.require_known(controller.home.controller().folder, runs.name)
    folder = history.next_run(runs)
    earlier = [] if fresh else await asyncio.to_thread(history.resumable_runs, runs, from_run)
    shared = await asyncio.to_thread(history.shared_checkpoints, earlier)
    arguments = findings.fleet, fleet, folder, earlier
    plan = await asyncio.to_thread(make_plan, *arguments, checkpoints=shared)
    plan = await asyncio.to_thread(edits.with_own_kinds, plan, fleet, controller.home)
    if controller.is_quitting:
        raise Refusal("RL Fleet is quitting. Start the fleet again in a moment.")
    if clash := edits.folder_clash(fleet, plan, controller.runs):
        raise Refusal(clash)

    auto_restart = plan.auto_restart if auto_restart is None else auto_restart
    store = Store.create(folder, fleet, plan, fresh=fresh, auto_restart=auto_restart)
    if from_run:
        history.note_origin(folder, from_run)
    Path(plan.checkpoint_dir).mkdir(exist_ok=True)
    order = Order(str(fleet), f"{runs.name}/{folder.name}", plan, environment, auto_restart)
    run = controller.begin(order, store)
    controller.vms.boot_for(run.order)
    await asyncio.to_thread(trainer_config.note, folder, findings.fleet, fleet)
    await controller.changes.until(
        lambda: run.is_obeyed or controller.agent_refusal, _AGENT_START_TIME
    )
    if not run.is_obeyed and not controller.host(LOCAL).is_online:
        why = controller.agent_refusal or f"See {controller.home.agent().log_file}."
        controller.end(run)
        raise Refusal(f"The agent did not start. {why}")
    return findings.problems


async def _start_what_is_down(controller: Controller, run: LiveRun, wish: Start) -> list[Problem]:
    """As the fleet file now has it. The rest runs on."""
    if wish.from_run and wish.from_run != _origin(run):
        raise Refusal(f"The fleet is running. Stop it first, to carry on run {wish.from_run}.")
    order, edited = run.order, await edits.as_edited(run, controller.home)
    if edits.fits(order.plan, edited):
        down = [s.name for s in order.plan.processes if run.view_of(s).get("state") not in ALIVE]
        await edits.adopt(controller, run, edited, [*order.stopped, *down], wish.resume)
    order.environment = wish.environment or order.environment
    order.starts += 1
    order.restart(order.stopped)
    controller.vms.boot_for(run.order)
    await controller.enforce(run)
    notes = []
    if wish.fresh:
        notes.append("The fleet was running already, and carries on. Stop it to start afresh.")
    if (edited.processes, edited.probe) != (order.plan.processes, order.plan.probe):
        notes.append(edits.NOT_TAKEN_IN)
    return [Problem("warning", "already-running", order.fleet_file, note) for note in notes]


def _origin(run: LiveRun) -> int | None:
    """The run that its Start named, by which a repeat of that request is known."""
    folder = run.store.folder
    return history.Lineage(folder.parent).origins.get(int(folder.name))
