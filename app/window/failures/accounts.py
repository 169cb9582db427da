"""What the window tells of one failure, whether it is a run's, an incident's or any log's."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PureWindowsPath

from ....controller.views import FailureGroup, Incident
from ....monitors.failures.views import FailureView, FrameView
from ... import wording
from ...spelling import respelled
from ..overview import Tone

TRACEBACK = "Traceback"

_NAMED = 4
_RESTARTS = {
    True: "A restart can help",
    False: "A restart will not help",
    None: "A restart may or may not help",
}


@dataclass(frozen=True)
class Account:
    failure: FailureView
    traceback: str  # empty where it is not known
    count: int | None  # None for an incident, whose own count has the after-effects too
    where: str  # and when; a list shows its first line
    is_cause: bool = False

    @property
    def often(self) -> str:
        return "Once" if self.count == 1 else f"{self.count:,} times" if self.count else ""

    @property
    def facts(self) -> str:
        return ", ".join(filter(None, [self.often, self.where]))

    @property
    def title(self) -> str:
        return self.failure["title"] or self.failure["root"]

    @property
    def tone(self) -> Tone:
        if self.failure["origin"] == "ignored":
            return "idle"
        return "bad" if self.failure["restart_helps"] is False else "warning"

    @property
    def exception(self) -> str:
        return ": ".join(filter(None, [self.failure["root"], self.failure["root_message"]]))

    @property
    def restart(self) -> str:
        """Empty for a failure of no known kind, of which nothing is guessed."""
        helps = self.failure["restart_helps"]
        return "" if helps is None and not self.failure["kind"] else _RESTARTS[helps]

    @property
    def advice(self) -> str:
        return respelled(self.failure["advice"] or "")

    @property
    def parts(self) -> list[tuple[str, str, str]]:
        """Each a heading, its words, and the code that goes with them."""
        failure, advice = self.failure, [self.restart and f"{self.restart}.", self.advice]
        surfaced = failure["raised"] != failure["root"]
        parts = [("Root exception" if surfaced else "Exception", "", self.exception)]
        if frame := failure["user_frame"] or failure["root_frame"]:
            heading = "Your line" if failure["user_frame"] else "Raised in a library"
            parts.append((heading, wording.place(frame), frame["source"]))
        parts.append(("What to do", "\n".join(filter(None, advice)), ""))
        parts.append((TRACEBACK, "", self.traceback.rstrip()))
        return [part for part in parts if part[1] or part[2]]

    def __str__(self) -> str:
        return copied(self.title, self.facts, self.parts)


def copied(title: str, facts: str, parts: list[tuple[str, str, str]]) -> str:
    paragraphs = [(title, facts), *((f"{heading}:", words, code) for heading, words, code in parts)]
    return "\n\n".join("\n".join(filter(None, each)) for each in paragraphs) + "\n"


def of_problem(group: FailureGroup) -> Account:
    first, last = moment(group["first"]), moment(group["last"])
    when = f"at {first}" if first == last else f"first {first}, last {last}"
    where = f"on {_listed(group['hosts'])}, {when}\nIn {_listed(group['processes'])}"
    return Account(group, group["text"], group["count"], where)


def of_incident(incident: Incident, problems: Sequence[FailureGroup]) -> Account | None:
    """The traceback is that of the problem which it is a repeat of."""
    if not (failure := incident["diagnosis"]):
        return None
    texts = (each["text"] for each in problems if each["fingerprint"] == failure["fingerprint"])
    where = f"The incident of {moment(incident['time'])}\nIn {_listed(incident['processes'])}"
    return Account(failure, next(texts, ""), None, where)


def moment(utc: str) -> str:
    """In local time, such as "Fri 14:50:54", or with its date once the day would not tell."""
    then = datetime.fromisoformat(utc).astimezone()
    is_recent = (datetime.now(UTC) - then).days < 6
    return then.strftime("%a %H:%M:%S" if is_recent else "%Y-%m-%d %H:%M:%S")


def short_place(frame: FrameView) -> str:
    """Such as "client.py:12", whichever system the path is of."""
    name = PureWindowsPath(frame["file"]).name or frame["function"] or ""
    return f"{name}:{frame['line']}" if frame["line"] else name


def _listed(names: list[str]) -> str:
    if len(names) > _NAMED + 1:
        return f"{', '.join(names[:_NAMED])} and {wording.count(len(names) - _NAMED, 'other')}"
    return ", ".join(names)
