"""What is known of a fleet and what was asked of it, and so what the window shows and offers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...controller.views import NO_SUCH_RUN, Incident, ProcessView, Status
from ...launchers.problems import Problem
from .. import wording
from ..host_wording import LOCAL
from .glance.notices import Notice, Tone, listed, notice_of_damage, notice_of_hosts, notice_of_start

Order = Literal["start", "stop", "restart", "auto-restart", "apply"]
ProcessOrder = Literal["start", "stop", "restart"]

_TONES: dict[str, Tone] = {
    "running": "good",
    "healthy": "good",
    "finished": "good",
    "waiting": "busy",
    "starting": "busy",
    "stopping": "busy",
    "backoff": "warning",
    "missing": "warning",
    "unreachable": "warning",
    "stalled": "bad",
    "hung": "bad",
    "failed": "bad",
}
_TROUBLES = ("failed", "hung", "unreachable")
_REFUSALS: dict[Order, str] = {
    "start": "The fleet did not start",
    "stop": "The fleet did not stop",
    "restart": "Nothing was restarted",
    "auto-restart": "Auto-restart was not changed",
    "apply": "The edits were not applied",
}
_UNDONE: dict[ProcessOrder, str] = {"start": "started", "stop": "stopped", "restart": "restarted"}
_DELETED = Notice(
    "warning", "This run has been deleted", "What is shown was read before that.", lasting=True
)


class Sign(NamedTuple):
    """A state in words, with the tone of the mark beside them."""

    tone: Tone
    text: str
    detail: str = ""


def sign_of(state: str, detail: str = "") -> Sign:
    return Sign(_TONES.get(state, "idle"), wording.state(state).capitalize(), detail)


def sign_of_incident(incident: Incident) -> Sign:
    """Such as "game-1@local and 2 more restarted", with the summary as its detail."""
    names, count = incident["processes"], incident["count"]
    words = (
        [*names[:1], f"and {len(names) - 1:,} more"] if len(names) > 2 else [" and ".join(names)]
    )
    words.append(incident["action"])
    if count > max(len(names), 1):
        words.append(f"({count:,} times)")
    is_over = incident["action"] == "reported" and incident.get("downtime") is not None
    tone = "warning" if incident["action"] == "restarted" or is_over else "bad"
    return Sign(tone, " ".join(words), incident["summary"])


@dataclass
class Overview:
    status: Status | None = None
    pending: list[Order] = field(default_factory=list)  # given, and not yet answered
    choice: bool | None = None  # where the user put the toggle, until the fleet has it too
    lost: Notice | None = None  # why there is no news of the fleet
    message: Notice | None = None
    steered: dict[str, ProcessOrder] = field(default_factory=dict)  # as `pending`, by process
    is_past: bool = False  # a run from the history, which takes no orders
    is_deleted: bool = False  # such a run, since it was opened

    def observe(self, status: Status) -> None:
        before, self.lost = self.status, None
        replaced = before and before["controller_pid"] != status["controller_pid"]
        if before and not replaced and status["revision"] < before["revision"]:
            return  # the answer to an order overtook it
        self.status = status
        if status["active"] and not self.pending:
            self.choice = None
        if replaced and status["active"] and not self.message:
            self.message = Notice("good", "The controller was lost, and a new one has taken over")

    def lose(self, reason: str | None) -> None:
        """No status came: with the reason that was given, or with none."""
        self.is_deleted |= self.is_past and (reason or "").startswith(NO_SUCH_RUN)
        if self.is_deleted:
            self.lost = None
            return
        title = "The fleet cannot be shown" if reason else "No contact with the controller"
        text = reason or "What is shown may be out of date. Training goes on without a controller."
        self.lost = Notice("warning", f"{title}; trying again", text, lasting=True)

    def give(self, order: Order) -> None:
        self.pending.append(order)
        retried = self.message and self.message.title == _REFUSALS[order]
        if order == "start" or retried:
            self.message = None

    def succeed(self, order: Order, status: Status, warnings: list[Problem]) -> None:
        self.observe(status)
        self.pending.remove(order)
        if warnings:
            title = f"The fleet started with {wording.count(len(warnings), 'warning')}"
            self.message = Notice("warning", title, listed(warnings), about_file=True)

    def fail(self, order: Order, reason: str, problems: list[Problem]) -> None:
        self.pending.remove(order)
        if order == "auto-restart":
            self.choice = None
        text = listed(problems) or reason
        self.message = Notice("bad", _REFUSALS[order], text, about_file=bool(problems))

    def give_to(self, process: str, order: ProcessOrder) -> None:
        self.steered[process] = order
        if self.message and self.message.title == _undone(process, order):
            self.message = None

    def succeed_with(self, process: str, status: Status) -> None:
        del self.steered[process]
        self.observe(status)

    def fail_with(self, process: str, reason: str, problems: list[Problem]) -> None:
        title = _undone(process, self.steered.pop(process))
        self.message = Notice("bad", title, listed(problems) or reason, about_file=bool(problems))

    @property
    def active(self) -> bool:
        return bool(self.status and self.status["active"])

    @property
    def will_run(self) -> bool:
        """Whether the fleet runs once the pending orders are through."""
        decisive = [order for order in self.pending if order in ("start", "stop")]
        return decisive[-1] == "start" if decisive else self.active

    @property
    def processes(self) -> list[ProcessView]:
        return self.status["processes"] if self.status else []

    @property
    def auto_restart(self) -> bool:
        if self.choice is not None:
            return self.choice
        return self.status["auto_restart"] if self.status else True

    @property
    def toggle_to_send(self) -> bool | None:
        if self.pending or not self.status or not self.active:
            return None
        return None if self.choice == self.status["auto_restart"] else self.choice

    @property
    def can_start(self) -> bool:
        if "start" in self.pending or self._stopping or self.is_past:
            return False
        return not self.active or any(each["state"] == "failed" for each in self.processes)

    @property
    def can_start_afresh(self) -> bool:
        failed = bool(self.status and self.status["state"] == "failed")
        return self.can_start and (failed or not self.active)

    @property
    def can_stop(self) -> bool:
        return self.will_run and not self._stopping and not self.is_past

    @property
    def can_restart(self) -> bool:
        return self.active and not self._stopping and not self.is_past

    @property
    def state(self) -> Sign:
        if self.lost:
            return Sign("warning", "Unknown")
        if self._stopping:
            return sign_of("stopping")
        if "start" in self.pending:
            return sign_of("starting")
        if not self.status:
            return Sign("busy", "Connecting")
        sign = sign_of(self.status["state"])
        troubles = counted(each for each in self.processes if each["state"] in _TROUBLES)
        if self.status["state"] == "running" and troubles:
            return Sign("warning", f"{sign.text}, {troubles}")
        return sign

    @property
    def census(self) -> str:
        """Such as "2 running, 1 failed"."""
        return counted(self.processes) if self.active else ""

    @property
    def health(self) -> Sign:
        if self.lost or not self.status:
            return Sign("idle", "Server unknown")
        health = self.status["health"]
        if self.processes and all(each["role"] != "server" for each in self.processes):
            return Sign("idle", "No server")
        tone = _TONES.get(health["state"], "idle")
        if health["state"] == "down" and self.status["state"] in ("running", "failed"):
            tone = "bad"
        return Sign(tone, f"Server {wording.health(health)}", health["detail"])

    @property
    def notice(self) -> Notice | None:
        if self.is_deleted:
            return _DELETED
        return self.lost or self.message or (self.status and notice_of_damage(self.status)) or None

    @property
    def host_notice(self) -> Notice | None:
        """What holds the fleet up, short of a held process."""
        if not self.status or self.lost or self.is_past:
            return None
        return notice_of_hosts(self.status) or notice_of_start(self.status)

    def process(self, name: str | None) -> ProcessView | None:
        return next((each for each in self.processes if each["name"] == name), None)

    def host_of(self, name: str) -> str:
        """Also of a process that an edit has removed, whose log is still there."""
        process = self.process(name)
        return process["host"] if process else name.partition("@")[2] or LOCAL

    def detail(self, name: str | None) -> str:
        """Why a process is in its state."""
        process = self.process(name)
        return process["detail"] if process else ""

    def awaiting(self, metric: str) -> str:
        """What an empty plot says."""
        if self.state == sign_of("starting"):
            return "Waiting for the fleet to start."
        if self.will_run:
            return f"No points yet. A process adds them with\nreport(step=…, {metric}=…)"
        if self.is_past:
            return "This run has no such curve."
        if self.status and self.status["run_dir"]:
            return "The last run has no such curve."
        return "Press Start fleet to see this curve."

    @property
    def _stopping(self) -> bool:
        return "stop" in self.pending or bool(self.status and self.status["state"] == "stopping")


def counted(processes: Iterable[ProcessView]) -> str:
    counts = Counter(each["state"] for each in processes)
    return ", ".join(f"{n:,} {wording.state(state)}" for state, n in counts.most_common())


def _undone(process: str, order: ProcessOrder) -> str:
    return f"{process} was not {_UNDONE[order]}"
