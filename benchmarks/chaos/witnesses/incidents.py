"""One incident for each fault that killed a process or outlasted its detection, and no other."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rlfleet.controller.views import Incident

from ..rig import process_on
from ..schedule import BRIEF, LONG, PC, VMS, Fault

_OVERRUN = 2.0  # seconds by which a busy machine may draw out a brief fault, before it might show


class Due(NamedTuple):
    trigger: str
    processes: frozenset[str]
    is_certain: bool = True


def due_for(fault: Fault, lasted: float = 0) -> list[Due]:
    dues = [due for part in fault.parts if (due := _due_for(part, lasted))]
    match dues:
        case [silence, death] if fault.role == "agent" and death.processes <= silence.processes:
            return [silence]  # a silent host is one incident, with all that its agent's end cost
    return dues


def _due_for(fault: Fault, lasted: float) -> Due | None:
    """The controller and the window are no processes of the fleet, and training needs neither."""
    if fault.deed not in ("kill", "freeze", "partition") or fault.role in ("controller", "window"):
        return None
    if fault.seconds == BRIEF and lasted < BRIEF + _OVERRUN:
        return None
    if fault.role in ("agent", ""):
        trigger = "host-offline"
    elif fault.deed == "kill":
        trigger = "exit"
    else:
        trigger = "hang" if fault.role == "client" else "probe"
    hosts = VMS if fault.deed == "partition" and fault.host == PC else [fault.host]
    return Due(trigger, frozenset(map(process_on, hosts)), fault.seconds in (0, LONG, None))


class Incidents:
    def __init__(self) -> None:
        self.known: list[Incident] = []

    def news(self, incidents: list[Incident]) -> list[Incident]:
        return _without(incidents, self.known)

    def take(self, incidents: list[Incident], dues: Iterable[Due]) -> Iterator[str]:
        """All of the run's, once the fleet is over a fault."""
        for each in _without(self.known, incidents):
            yield f"incidents: an earlier one has changed or gone: {_told(each)}"
        news, self.known = self.news(incidents), incidents
        for due in dues:
            if fitting := next((each for each in news if _fits(each, due)), None):
                news.remove(fitting)
            elif due.is_certain:
                yield f"incidents: none of {due.trigger} for {', '.join(sorted(due.processes))}"
        for each in news:
            yield f"incidents: no fault accounts for {_told(each)}"


def _fits(incident: Incident, due: Due) -> bool:
    named = set(incident["processes"])
    # Clients may be named with their server, for having lost it.
    names_them = due.processes <= named if "server" in due.processes else due.processes == named
    return names_them and incident["trigger"] == due.trigger


def _without(these: list[Incident], those: list[Incident]) -> list[Incident]:
    left, found = Counter(map(_identity, those)), []
    for each in these:
        left[_identity(each)] -= 1
        if left[_identity(each)] < 0:
            found.append(each)
    return found


def _identity(incident: Incident) -> tuple[str, ...]:
    return incident["time"], incident["trigger"], *sorted(incident["processes"])


def _told(incident: Incident) -> str:
    return f"{' '.join(_identity(incident))} ({incident['summary']})"
