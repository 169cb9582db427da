"""Brings a running fleet in line with its edited file, touching no process that it need not."""

import asyncio
from dataclasses import asdict
from pathlib import Path
from typing import cast

from ...launchers.plan import Plan
from ...launchers.problems import Problem
from ..controller import Controller
from ..live.run import LiveRun
from ..refusals import Refusal
from ..stored import versions
from ..views import Applied, ProblemView
from . import differences, edits
from .differences import Differences
from .review import review

_HELD = ("failed", "backoff")


async def apply(
    controller: Controller, fleet: Path, text: str | None, dry_run: bool, request: str | None
) -> Applied:
    """Returns once the hosts in reach have taken the edit. Asked twice, it answers the same."""
    if dry_run or text is not None:
        return await _weigh(controller, controller.running(fleet), text, request, dry_run=True)
    async with controller.turns[fleet]:
        run = controller.running(fleet)
        order = run.order
        if request and request == order.last_edit and order.last_applied:
            applied = order.last_applied
        else:
            applied = await _weigh(controller, run, None, request, dry_run=False)
        if applied["ok"]:
            controller.vms.boot_for(run.order)
            await controller.enforce(run)
        return applied


async def _weigh(
    controller: Controller, run: LiveRun, text: str | None, request: str | None, dry_run: bool
) -> Applied:
    """Unless it is a dry run, the order is changed, and is yet to be stored and stated."""
    order, members = run.order, list(run.recorder.attempts)
    surroundings = controller.home, controller.roster.pythons, members
    problems, plan, text = await asyncio.to_thread(review, order, text, *surroundings)
    if controller.running(run.fleet) is not run:
        raise Refusal("The fleet was started again while its file was being checked. Try again.")
    if plan and (clash := edits.folder_clash(run.fleet, plan, controller.runs)):
        problems, plan = [Problem("error", "run-id-conflict", order.fleet_file, clash)], None
    if not plan:
        return _answer(Differences([], [], [], []), problems, dry_run)
    held = {s.name for s in order.plan.processes if run.view_of(s).get("state") in _HELD}
    found = differences.between(order.plan, plan, held, {*order.stopped, *order.paused})
    applied = _answer(found, problems, dry_run)
    if not dry_run and (any(found) or plan != order.plan):
        _carry_out(run, plan, found, text)
        order.last_edit, order.last_applied = request, applied
        controller.alerts.follow(order)  # which masks the secrets among its variables
    return applied


def _carry_out(run: LiveRun, plan: Plan, found: Differences, text: str) -> None:
    """The records come first: with them alone, as after a kill, the run goes on as it was."""
    order, old = run.order, run.order.plan
    run.store.members.take_in(plan)
    order.edits += 1
    versions.note_edit(run.store.folder, order.edits, text, found._asdict())

    names = {spec.name for spec in plan.processes}
    order.removed = [spec for spec in order.specs if spec.name not in names]
    order.stopped = [name for name in order.stopped if name in names]
    order.plan = plan
    if plan.auto_restart != old.auto_restart:  # otherwise the toggle stays as the user has set it
        order.auto_restart = plan.auto_restart
    # Also the new ones, so that their hosts bring the copy of the folder up to date for them.
    order.restart([*found.added, *found.restarted])
    deeds = ("added it", "removed it", "restarts it", "changed its settings, with no restart")
    for touched, deed in zip(found, deeds, strict=True):
        order.notes |= dict.fromkeys(touched, f"Edit {order.edits} of the fleet file {deed}")
    run.take_edit()


def _answer(found: Differences, problems: list[Problem], dry_run: bool) -> Applied:
    return {
        "ok": all(problem.severity != "error" for problem in problems),
        "dry_run": dry_run,
        "added": found.added,
        "removed": found.removed,
        "restarted": found.restarted,
        "updated": found.updated,
        "problems": [cast(ProblemView, asdict(problem)) for problem in problems],
    }
