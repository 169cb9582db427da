"""Puts together a run's incidents: what broke, why, what was done, and what it cost."""

from collections.abc import Hashable
from pathlib import Path
from threading import Lock
from time import monotonic, thread_time
from typing import TYPE_CHECKING, NamedTuple

from ..stored.evidence import StoredEvidence
from ..stored.probe_history import AROUND, Stretch
from ..views import Evidence, Incident, IncidentPage, ProbeStretch, utc
from .grouping import Group, groups, lost_a_connection, onset
from .observations import Observations, Occurrence
from .pages import Ledger
from .wording import describe

if TYPE_CHECKING:
    from ..stored.store import Store

_ACTIONS = ("restarted", "reported", "held")  # the later, the more it needs a person
_WITNESSES = 5  # processes whose evidence an incident shows
_STRETCHES = 12
_BEFORE = 10.0  # seconds before an incident, from which its probes are shown
_RUNS_KEPT = 8
_SLOW = 0.25  # seconds of CPU, as it takes for thousands of troubles
_REST = 5  # times as long as that took
_LOOK_AT_THE_HOST = (
    "Its agent goes on restarting what it runs, unless it is down itself. Check that the machine"
    " is on and logged on, that it does not sleep, and its network."
)
_RIDDEN_OUT = (
    "A client keeps trying, and needs no restart. If this comes again, check the network between"
    " it and the server, and any firewall."
)


def incidents_of(store: "Store", evidence: bool = False, time: str | None = None) -> list[Incident]:
    """In order of time. With `time`, only those that have that as theirs."""
    seen = store.observations()
    found = []
    for group in _in_order(seen):
        if time in (None, utc(group.began)):
            found.append(_incident(group, seen))
            if evidence:
                stored = store.evidence if store.version >= 3 else None
                found[-1]["evidence"] = _evidence(group, seen, stored)
    return found


class _Answer(NamedTuple):
    edition: Hashable
    ledger: Ledger
    stands_until: float  # even if it is stale


class RecentIncidents:
    """A window asks many times a second, and a very bad week must not keep the controller busy."""

    def __init__(self) -> None:
        self._answers: dict[Path, _Answer] = {}
        self._lock = Lock()

    def of(self, store: "Store") -> list[Incident]:
        return self._ledger(store).incidents

    def page(self, store: "Store", cursor: str) -> IncidentPage:
        answer = self._answers.get(store.folder)
        is_amid = answer and answer.ledger.is_amid(cursor)
        return (answer.ledger if answer and is_amid else self._ledger(store)).page(cursor)

    def _ledger(self, store: "Store") -> Ledger:
        with self._lock:
            edition, began = store.edition(), monotonic()
            answer = self._answers.pop(store.folder, None)
            may_lag = answer and began < answer.stands_until and store.run().ended is None
            if not answer or not (answer.edition == edition or may_lag):
                spent = thread_time()
                found, took = incidents_of(store), thread_time() - spent
                ledger = (answer.ledger if answer else Ledger()).revised(found)
                answer = _Answer(edition, ledger, began + (_REST * took if took > _SLOW else 0))
            self._answers[store.folder] = answer
            if len(self._answers) > _RUNS_KEPT:
                del self._answers[next(iter(self._answers))]
            return answer.ledger


def incidents(seen: Observations) -> list[Incident]:
    return [_incident(group, seen) for group in _in_order(seen)]


def _in_order(seen: Observations) -> list[Group]:
    return sorted(groups(seen), key=lambda group: group.began)


def _incident(group: Group, seen: Observations) -> Incident:
    everyone = _everyone(group)
    began, until = _span(group, seen)
    seen = seen.at(group.began, {each.process for each in everyone})
    summary, scope = describe(group, seen, until)
    silent = {outage.host for outage in group.outages}
    there = [name for name, each in seen.members.items() if each.host in silent] if silent else []
    processes = [name for name in there if name not in seen.on_leave]
    incident: Incident = {
        "time": utc(group.began),
        "processes": list(dict.fromkeys([*processes, *(each.process for each in everyone)])),
        "trigger": "host-offline",
        "kind": None,
        "summary": summary,
        "action": _action(group),
        "advice": _LOOK_AT_THE_HOST,
        "count": 1,
        "diagnosis": None,
        "scope": scope,
        "downtime": None if until is None else round(max(until - began, 0.0), 1),
    }
    if group.outages:
        lost = next(filter(lost_a_connection, everyone), None)
        incident["kind"] = lost and lost.trouble.kind
    else:
        cause = everyone[0].trouble
        only_waited = all(each.ran_on and each.trouble.trigger == "probe" for each in everyone)
        is_ridden_out = only_waited and cause.kind == "connect-timeout"
        incident.update(
            {
                "trigger": cause.trigger,
                "kind": cause.kind,
                "advice": _RIDDEN_OUT if is_ridden_out else cause.advice,
                "count": len(everyone),
                "diagnosis": seen.diagnoses.get(cause.fingerprint or ""),
            }
        )
    return incident


def _everyone(group: Group) -> list[Occurrence]:
    return group.causes + group.effects


def _lasts(group: Group) -> list[Occurrence]:
    """Each process's last."""
    in_order = sorted(_everyone(group), key=lambda each: each.time)
    return list({each.process: each for each in in_order}.values())


def _action(group: Group) -> str:
    if any(outage.resets for outage in group.outages):
        return "restarted"
    if any(outage.ended is None for outage in group.outages):
        return "reported"
    # A client that only had to wait needs nobody.
    actions = [each.action for each in _lasts(group) if not each.ran_on]
    return max(actions, key=_ACTIONS.index, default="reported")


def _span(group: Group, seen: Observations) -> tuple[float, float | None]:
    """When work stopped, and when all were at it again, or wanted no more."""
    stopped = [each for each in _everyone(group) if not each.ran_on or lost_a_connection(each)]
    if not stopped and not group.outages:
        # A side thread's death stops nothing. What another warning has cost is not known.
        is_harmless = group.causes[0].trouble.trigger == "thread-died"
        return group.began, group.began if is_harmless else None
    began = min([onset(each, seen) for each in stopped] + [it.began for it in group.outages])
    ends = [seen.settled(each) for each in _lasts(group)] + [it.ended for it in group.outages]
    return began, None if None in ends else max(end or 0.0 for end in ends)


def _evidence(group: Group, seen: Observations, stored: StoredEvidence | None) -> Evidence:
    witnesses: dict[str, Occurrence] = {}
    for each in _everyone(group):
        known = witnesses.get(each.process)
        if not known or (each.place and not known.place):  # a hang has the stacks
            witnesses[each.process] = each
    gathered = [
        stored and stored.at(each.process, seen.members[each.process].host, each.time)
        for each in list(witnesses.values())[:_WITNESSES]
    ]
    began, until = _span(group, seen)
    latest = max((each.time for each in _everyone(group)), default=began)
    stretches = seen.probes.between(began - _BEFORE, until or latest + AROUND, _STRETCHES)
    return {"processes": list(filter(None, gathered)), "probes": list(map(_shown, stretches))}


def _shown(stretch: Stretch) -> ProbeStretch:
    return {
        "first": utc(stretch.first),
        "last": utc(stretch.last),
        "count": stretch.probes,
        "problem": stretch.problem,
        "slowest_ms": round(stretch.slowest * 1000, 1),
    }
