"""Decides what of a fleet deserves a notification, and when, so that there is never a storm."""

import math
from dataclasses import dataclass, replace
from pathlib import PurePath

from ....controller.views import Incident, Status
from ... import host_wording, wording
from ..overview import Overview, Sign, Tone, sign_of_incident

_GATHERING = 3.0  # one cause brings several pieces of news
_GAP = 60.0
_ROUTINE_GAP = 15 * 60.0  # for what has mended itself
_LONGEST_TEXT = 200  # Windows cuts a notification at 255


def in_brief(overview: Overview) -> Sign:
    """For where one sign must do: every process may run, and the server still not answer."""
    state, health = overview.state, overview.health
    return health if (state.tone, health.tone) == ("good", "bad") else state


@dataclass(frozen=True)
class News:
    tone: Tone
    title: str
    text: str
    urgency: int  # 0 for what has mended itself
    incident: Incident | None = None


@dataclass
class Newsdesk:
    """It is told the time, in seconds of a monotonic clock."""

    _status: Status | None = None
    _newest_run: int = 0
    _known: dict[str, list[Incident]] | None = None  # by their time, which is cut to seconds
    _lead: News | None = None
    _others: int = 0
    _ready: float = 0.0
    _told: float = -math.inf

    def observe(self, status: Status, now: float) -> None:
        before, self._status = self._status, status
        self._newest_run = max(0 if status["active"] else self._newest_run, _run_of(status))
        if not (before and before["active"]):
            return
        if status["state"] == "finished" and before["state"] != "finished":
            reward = status["latest"].get("reward")
            text = f"Reward {wording.point(reward)}." if reward else "The run has ended by itself."
            self._add(News("good", "finished", text, urgency=3), now)
        lost = sorted(_hosts(before, "online") & _hosts(status, "offline"))
        if lost and status["active"]:
            title = f"{host_wording.names(lost)} {'is' if len(lost) == 1 else 'are'} offline"
            self._add(News("warning", title, "Its agent has fallen silent.", urgency=1), now)

    def observe_incidents(self, incidents: list[Incident], now: float) -> None:
        """One is news when the list before lacked it, and again when it comes to need a person."""
        known, self._known = self._known, {}
        for incident in incidents:
            self._known.setdefault(incident["time"], []).append(incident)
        # An earlier run becomes the latest again when the one after it is deleted.
        if known is None or (self._status and _run_of(self._status) < self._newest_run):
            return
        for incident in incidents:
            action, rivals = incident["action"], known.get(incident["time"], ())
            told = {each["action"] for each in rivals if _are_one(each, incident)}
            if not told or action not in (*told, "restarted"):
                sign = sign_of_incident(incident)
                urgency = {"held": 2, "reported": 1}.get(action, 0)
                self._add(News(sign.tone, sign.text, sign.detail, urgency, incident), now)

    @property
    def due(self) -> float | None:
        """When there is something to `take`."""
        if not self._lead:
            return None
        return max(self._ready, self._told + (_GAP if self._lead.urgency else _ROUTINE_GAP))

    def take(self, now: float) -> News | None:
        """The most urgent of what has gathered, which also counts the rest."""
        if not self._lead or now < (self.due or 0):
            return None
        lead, others = self._lead, self._others
        self.drop()
        self._told = now
        text = lead.text if len(lead.text) <= _LONGEST_TEXT else f"{lead.text[:_LONGEST_TEXT]}…"
        rest = f"\nAnd {wording.count(others, 'more event')}." if others else ""
        return replace(lead, text=text + rest)

    def drop(self) -> None:
        """The user has seen it for themselves."""
        self._lead, self._others = None, 0

    def _add(self, news: News, now: float) -> None:
        if not self._lead:
            self._lead, self._ready = news, now + _GATHERING
            return
        own, other = self._lead.incident, news.incident
        self._others += not (own and other and _are_one(own, other))
        if news.urgency >= self._lead.urgency:
            self._lead = news


def _are_one(earlier: Incident, later: Incident) -> bool:
    """An incident takes in more processes as it grows, and an outage may have none."""
    ours, theirs = earlier["processes"], later["processes"]
    is_shared = ours == theirs or not set(ours).isdisjoint(theirs)
    return earlier["time"] == later["time"] and is_shared


def _run_of(status: Status) -> int:
    folder = status["run_dir"]
    return int(PurePath(folder).name) if folder else status.get("damaged_run", 0)


def _hosts(status: Status, state: str) -> set[str]:
    return {host["name"] for host in host_wording.remote(status) if host["state"] == state}
