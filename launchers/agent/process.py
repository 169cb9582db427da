"""Carries out what supervision decides for one process."""

from __future__ import annotations

import asyncio
import logging
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Coroutine

from .attempt import Attempt
from .companions.companion import CompanionAttempt
from .readiness import Readiness
from .record import Record
from .renewal import Renewal
from .statement import Launch, ProcessOrder
from .supervision import ALIVE, AT_REST, Change, Standing, State, Supervision, Trouble
from .system import desktop
from .training.results import Results
from .usage import Usage

if TYPE_CHECKING:
    from .run import Run

_UNLOCK = (
    "It starts again by itself. Turn off the screen lock, and leave Remote Desktop without"
    " locking: docs/vms.md says how."
)
_NO_TUNNEL = (
    "The tunnel was down, since its agent had lost the controller. The server is not at fault."
)
_ORPHANED = Trouble("host-offline", "went down with an agent")

log = logging.getLogger(__name__)


class Process:
    """Each state that takes time has a task, which ends by telling supervision what happened."""

    def __init__(self, run: Run, order: ProcessOrder) -> None:
        self.spec = order.spec
        self.attempt: Attempt | None = None
        self._latest: Attempt | None = None  # which may have ended
        self._troubled_at: float | None = None  # until its next progress
        self._beats = False  # some attempt has sent a heartbeat
        self.usage: Usage | None = None
        self.record = Record(
            run.folder / self.spec.name, order, run.machine.contact.clock, run.on_news
        )
        self.result_files = Results(self.record.folder, self.note)
        self.renewal = Renewal(self)
        self._run = run
        self._task: asyncio.Future[None] | None = None
        standing, leftover = self.record.recall()
        self._readiness = Readiness(self, run, leftover)
        standing = standing or Standing()
        standing.attempt = max(standing.attempt, order.attempt)
        if standing.attempt:  # it was down while there was no agent, as after a reboot
            self._troubled_at = time.monotonic()
        if standing.state in (State.WAITING, State.BACKOFF):
            standing.state = State.STOPPED  # their timers died with the last agent
        if standing.state in ALIVE and standing.is_adopted:
            standing.state = State.STOPPED  # its game did not, and is adopted again
        self.supervision = Supervision(order, run.order.auto_restart, self._changed, standing)
        if self.state in ALIVE:
            self.note(f"Attempt {self.number} {_ORPHANED.summary}; its last lines may be missing")
            self.supervision.ended(_ORPHANED)

    @property
    def state(self) -> State:
        return self.supervision.state

    @property
    def is_at_rest(self) -> bool:
        return self.state in AT_REST and not self._readiness.is_busy

    @property
    def is_in_trouble(self) -> bool:
        return self._troubled_at is not None

    @property
    def waits_for_server(self) -> bool:
        return bool(self.attempt and self.attempt.hook.waits_for_server)

    @property
    def number(self) -> int:
        """Of its latest attempt."""
        return self.supervision.standing.attempt

    @property
    def environment(self) -> dict[str, str]:
        return self._run.order.environment or self._run.machine.environment

    @property
    def _pid(self) -> int | None:
        tree = self.attempt and self.attempt.tree
        return tree.root.pid if tree else None

    def view(self) -> dict[str, Any]:
        beat = self.attempt.silence.last_beat if self.attempt else None
        pid = self.attempt and self.attempt.pid
        usage = self.usage if pid else None
        is_leaving = self.state in AT_REST and not self.is_at_rest
        attempt, hang = self.attempt, self.supervision.hang
        return {
            "state": (State.STOPPING if is_leaving else self.state).value,
            "detail": self.supervision.standing.detail or (attempt.detail if attempt else ""),
            "awaits_answer": self.waits_for_server and self._run.server.takes_connections(),
            "held_up": self._readiness.is_held_up and self.state is State.WAITING,
            "listens_at": attempt and attempt.listening.found,
            "stalled": bool(hang and hang.trigger != "probe"),
            "turn": self.renewal.turn,
            "folder": self._latest and self._latest.folder,
            "pid": pid,
            "attempt": self.number,
            "heartbeat_age": None if beat is None else round(time.monotonic() - beat, 3),
            "cpu_percent": usage and usage.cpu_percent,
            "memory_bytes": usage and usage.memory_bytes,
            "spooled": {name: spool.end for name, spool in self.record.spools.items()},
        }

    def obey(self, order: ProcessOrder, auto_restart: bool) -> None:
        self.spec = order.spec  # for its next attempt
        if self.attempt:
            self.attempt.take_timeouts(order.spec)
        for name, spool in self.record.spools.items():
            spool.resume(order.stored.get(name, 0))
        standing = self.supervision.standing
        is_new = (
            order.start_order > standing.start_order or order.restart_order > standing.restart_order
        )
        if has_news := order.note not in ("", standing.noted):
            standing.noted = order.note
            self.note(order.note)
        self.supervision.obey(order, auto_restart)
        if is_new or has_news:
            self.record.remember(standing, self._pid)  # or the next agent would take it for new
        if is_new and self.state is State.WAITING and self._task:
            self._task.cancel()  # it may be past the copying
            self._begin(self._wait())

    def pause(self, obstacle: str) -> None:
        if self.spec.role == "companion":  # it needs a desktop to start, but not to stay
            return
        summary = f"was paused, since {obstacle}"
        self.supervision.pause(Trouble("probe", summary, "machine", None, "no-desktop", _UNLOCK))

    def is_worth_a_look(self, now: float) -> bool:
        """Many clients send no heartbeats at all, and so have no silence to be judged by."""
        if self._beats or self.spec.role == "server":
            return True
        return self.attempt is not None and self.attempt.is_worth_a_look(now)

    def listen(self) -> bool:
        """Look for a new heartbeat."""
        if not self.attempt or not self.attempt.listen():
            return False
        hang = self.supervision.hang
        if hang and hang.trigger == "hang":
            self.supervision.ready()
        self._beats = True
        self._recover(self.attempt.silence.last_beat or 0)
        return True

    def _recover(self, at_work_at: float) -> None:
        if self._troubled_at is not None and self._troubled_at <= at_work_at:
            self._troubled_at = None
            self.record.event("recovered", self.number, {"time": self.record.now()})

    def judge_silence(self) -> None:
        if self.attempt:
            self.attempt.inquest.judge_threads()
        silence = self.attempt and self.attempt.silence
        if self.state is State.RUNNING and silence and silence.too_long:
            summary = f"sent no heartbeat for {silence.counted:.0f} s"
            if self.spec.role == "server" and self.spec.probed:
                summary = (
                    f"has stalled: it answers, but {summary} although its clients were at work"
                )
            stalled = self.spec.role == "server" and not self.spec.resumes
            advice = (
                "A restart could lose its training, so it is left running. If it resumes from a"
                " checkpoint, set `resumes = true` and it will be restarted."
            )
            self.hung(
                Trouble("hang", summary, advice=advice if stalled else None, lasted=silence.counted)
            )

    async def find_port(self, pids: list[int]) -> None:
        if self.attempt:
            await self.attempt.listening.look(self, self._run.order, pids)

    def hung(self, trouble: Trouble) -> None:
        self.supervision.hung(self.attempt.inquest.explained(trouble) if self.attempt else trouble)

    def warn(self, trouble: Trouble) -> None:
        trouble = replace(trouble, server_away=self._has_lost_its_server())
        self.note(f"Warning: it {trouble.summary}")
        self._put_on_record(Change(self.state, self.state, trouble, "reported"))

    def note(self, text: str) -> None:
        self.record.note(self.number, text)

    def localise(self, launch: Launch) -> Launch:
        run = self._run
        return run.workplace.localise(launch, run.order, run.server.place(self.spec))

    def desktop_obstacle(self) -> str | None:
        return desktop.obstacle() if self.spec.desktop else None

    def _put_on_record(self, change: Change) -> None:
        moment = self.record.change(change, self.supervision.standing)
        if change.trouble:
            self._troubled_at = time.monotonic()
        if change.trouble and self._latest:
            self._latest.evidence.take(moment, with_stacks=change.new is State.HUNG)

    def _has_lost_its_server(self) -> bool:
        """A server that is new knows nothing of the episodes that a client has open."""
        if self.spec.role != "client":
            return False
        server = self._run.server
        return not server.is_up or bool(self._latest and server.is_new_to(self._latest.began))

    def _changed(self, change: Change) -> None:
        standing = self.supervision.standing
        self.record.remember(standing, self._pid)
        self._put_on_record(change)
        if change.new is State.RUNNING and not self._beats:
            self._recover(time.monotonic())
        self._run.on_change(self)
        if change.old in (State.WAITING, State.BACKOFF) and self._task:
            self._task.cancel()
        if change.new is State.WAITING:
            self._begin(self._wait())
        elif change.new is State.STARTING:
            self.attempt = self._latest = self._new_attempt()
            self.usage = None
            self._begin(self._launch(self.attempt))
        elif change.new is State.STOPPING and self.attempt:
            self.note("Asked to stop")
            self.attempt.stop()
        elif change.new is State.BACKOFF:
            self.note(f"Starting again in {self.supervision.delay:.1f} s")
            self._begin(self._back_off())
        elif change.new is State.HUNG:
            self.note(f"Hung: it {standing.detail}")
        elif change.new is State.FAILED:
            why = standing.detail if standing.hopeless else "auto-restart is off"
            self.note(f"Not restarted: {why}")

    def _new_attempt(self) -> Attempt:
        machine, catalogue = self._run.machine, self._run.catalogue()
        if self.spec.role == "companion":
            return CompanionAttempt(self.number, machine, catalogue, self)
        return Attempt(self.number, self.spec, machine, self.record, catalogue, self)

    def _begin(self, work: Coroutine[Any, Any, None]) -> None:
        self._task = asyncio.ensure_future(work)

    async def _wait(self) -> None:
        await self._readiness.reached()
        self.supervision.clear()

    async def _back_off(self) -> None:
        await asyncio.sleep(self.supervision.delay)
        self.supervision.due()

    async def _launch(self, attempt: Attempt) -> None:
        try:
            trouble = await attempt.run(self.localise, self.environment, self._launched)
        except Exception as error:  # a fault of ours must not take the other processes with it
            log.exception("Attempt %d of %s went wrong", self.number, self.spec.name)
            trouble = Trouble("exit", f"was ended by a fault in RL Fleet's agent: {error!r}")
        self.attempt = None
        if trouble and (obstacle := self.desktop_obstacle()):
            self.pause(obstacle)  # it noticed before we did
        if trouble and trouble.fault == "network" and self._run.server.lacks_its_tunnel:
            trouble = replace(trouble, advice=_NO_TUNNEL)
        self.supervision.ended(trouble, server_away=self._has_lost_its_server())

    def _launched(self) -> None:
        if self.attempt:
            self.result_files.follow(self.attempt, self.number)
        if self.spec.probed or self.spec.ready:
            self.record.remember(self.supervision.standing, self._pid)
            self._run.on_change(self)
        else:
            self.supervision.ready()
