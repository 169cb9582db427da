"""Decides which troubles and outages are one incident, and which of them is its cause."""

import math
import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from .observations import Observations, Occurrence, Outage

TOGETHER = 10.0  # seconds between two troubles of one kind
UNMENDED = 120.0  # the same, while a process has not recovered: it is longer than any backoff

_MARGIN = 5.0  # by which a client may notice earlier than an agent does, or later
_TICKS = 2.0  # after a server's return, by which its clients' silence is counted again
_WINDING_DOWN = 60.0  # for a server that is away to be found dead or hung
_AFTERMATH = 60.0  # after a server's return, for a client to trip over the episode that it had
_UNSEEN_START = 60.0  # for a server to listen, where nothing tells when it does
_UNSEEN_MISSES = 30.0  # for probes to find a server hung, where they were not kept
_AT_ONE_STROKE = 4.0  # between the last words of hosts that one fault has silenced
_OUTAGE_MARGIN = 3.0

_NO_CONNECTION = frozenset({"connect-refused", "connect-timeout", "port-exhaustion"})
_SERVER_ERROR = re.compile(r"\b((5\d\d|Internal) Server Error|HTTP (Error )?5\d\d)\b|\bReadTimeout")


@dataclass
class Group:
    """The cause is its outages if it has any, and otherwise its causes."""

    began: float
    outages: list[Outage] = field(default_factory=list)  # of hosts that fell silent together
    causes: list[Occurrence] = field(default_factory=list)  # all alike
    effects: list[Occurrence] = field(default_factory=list)
    guesses: list[Occurrence] = field(default_factory=list)  # effects by their timing alone


class _Fault(NamedTuple):
    """A time for which a server or a companion was of no use to its clients."""

    began: float
    ended: float
    cause: Occurrence
    group: Group


def lost_a_connection(each: Occurrence) -> bool:
    trouble = each.trouble
    is_of_the_network = trouble.fault == "network" or trouble.kind == "connection-reset"
    return each.role == "client" and (is_of_the_network or trouble.kind in _NO_CONNECTION)


def onset(each: Occurrence, seen: Observations) -> float:
    """When it began, as opposed to when it was noticed."""
    began = each.time - each.trouble.lasted
    if each.role == "server" and not each.ran_on:
        return min(began, seen.probes.missing_since(each.time) or began)
    return began


def groups(seen: Observations) -> list[Group]:
    """Only observations are stored, so one that comes late can still regroup them."""
    grouping = _Grouping(seen)
    # What clients depend on comes first, since they may have noticed before its agent did.
    for each in sorted(seen.occurrences, key=lambda each: each.role == "client"):
        grouping.place(each)
    return grouping.groups


class _Grouping:
    def __init__(self, seen: Observations) -> None:
        self.groups: list[Group] = []
        self._seen = seen
        self._silences: dict[str, list[tuple[Outage, Group]]] = {}  # by host
        self._faults: dict[str, list[_Fault]] = {}  # by process, in the order of being noticed
        # By likeness and in order of time, each with who is in it:
        self._alikes: dict[Hashable, list[tuple[Group, set[str]]]] = {}
        self._latest: dict[str, tuple[Occurrence, Group]] = {}  # by process
        self._dead_threads: dict[Hashable, Group] = {}
        self._known: set[str] = set()  # processes whose first trouble has been seen
        for outage in seen.outages:
            if not self.groups or not _struck_together(self.groups[-1].outages, outage):
                self.groups.append(Group(outage.began))
            self.groups[-1].outages.append(outage)
            self._silences.setdefault(outage.host, []).append((outage, self.groups[-1]))

    def place(self, each: Occurrence) -> None:
        if self._outlived_the_training(each) or self._awaited_the_start(each):
            return
        thread = (each.process, each.attempt, each.trouble.fingerprint)
        group = (
            self._dead_threads.get(thread)
            or self._silence_behind(each)
            or self._fault_behind(each)
            or self._carried_on_by(each)
        )
        if group:
            group.effects.append(each)
        else:
            group = self._alike(each)
        if each.ran_on and each.trouble.trigger == "thread-died" and not lost_a_connection(each):
            self._dead_threads[thread] = group
        self._latest[each.process] = each, group
        if each.role != "client" and not each.ran_on:
            self._faults.setdefault(each.process, []).append(self._fault(each, group))

    def _outlived_the_training(self, each: Occurrence) -> bool:
        finished_at = self._seen.server_finished_at
        is_late = finished_at is not None and each.time > finished_at - TOGETHER
        return is_late and (lost_a_connection(each) or _missed_the_server(each))

    def _awaited_the_start(self, each: Occurrence) -> bool:
        """Nothing holds a client back until a server without a probe listens."""
        if self._seen.probes.stretches or each.process in self._known:
            return False
        self._known.add(each.process)
        is_early = each.attempt == 1 and each.time - each.launched <= _UNSEEN_START
        is_waiting = each.ran_on and each.trouble.trigger == "probe" and lost_a_connection(each)
        return is_early and is_waiting and not self._had_failed(each.time)

    def _had_failed(self, moment: float) -> bool:
        return any(it.began <= moment for it in self._around(self._seen.server, moment))

    def _silence_behind(self, each: Occurrence) -> Group | None:
        members, server = self._seen.members, self._seen.server
        # A lost connection may be noticed first. A death of any other kind would be a coincidence.
        may_lead = lost_a_connection(each) or each.trouble.trigger == "host-offline"
        # An agent calls the server away for what it has heard of it, never for being cut off.
        hosts = [members[each.process].host] if may_lead else []
        if server and (lost_a_connection(each) or _missed_the_server(each)):
            hosts.append(members[server].host)
        latest = each.time + (_OUTAGE_MARGIN if may_lead else 0)
        for host in hosts:
            known = self._silences.get(host, [])
            index = bisect_left(known, latest, key=lambda it: it[0].began)
            if index:
                outage, group = known[index - 1]  # a new agent reports only on its return
                if each.time - each.trouble.lasted <= (outage.ended or math.inf) + _OUTAGE_MARGIN:
                    return group
        return None

    def _fault(self, each: Occurrence, group: Group) -> _Fault:
        seen, began = self._seen, onset(each, self._seen)
        absence = seen.absence(each.process, each.time, each.time)
        ended = absence.ended if absence else each.time
        if each.role == "server" and not seen.probes.stretches:
            if each.trouble.trigger == "probe":
                began = min(began, each.time - _UNSEEN_MISSES)
            # It was called running at its launch. Only a heartbeat can have told more.
            has_beaten = each.recovered is not None and each.recovered > ended + 1
            ended = each.recovered if has_beaten and each.recovered else ended + _UNSEEN_START
        return _Fault(began, ended, each, group)

    def _fault_behind(self, each: Occurrence) -> Group | None:
        if each.role != "client" or each.trouble.trigger == "host-offline":
            return None
        games = self._around(self._seen.members[each.process].companion, each.time)
        servers = self._around(self._seen.server, each.time)
        is_surely_the_server = each.ran_on and each.trouble.trigger == "probe"
        for faults, explains in [
            ([] if is_surely_the_server else games, _lost_its_game),
            (servers, _met_the_fault),
            (servers, _met_the_new_server),
            (servers, _saw_it_coming),
        ]:
            for fault in faults:
                if explains(fault, each) and not self._got_over(fault, each):
                    if explains is _met_the_new_server and not _got_an_error(each):
                        fault.group.guesses.append(each)
                    return fault.group
        return None

    def _got_over(self, fault: _Fault, each: Occurrence) -> bool:
        """Before this hang, however soon after the fault it began."""
        if each.trouble.trigger != "hang" or each.process not in self._latest:
            return False
        last, group = self._latest[each.process]
        return group is fault.group and last.ran_on and _has_recovered(last, each.time)

    def _around(self, process: str | None, moment: float) -> list[_Fault]:
        """Its last fault before that moment, and its first after."""
        faults = self._faults.get(process or "", [])
        index = bisect_right(faults, moment, key=lambda fault: fault.cause.time)
        return faults[max(0, index - 1) : index + 1]

    def _carried_on_by(self, each: Occurrence) -> Group | None:
        """A client that could not connect goes on to hang, or gives up."""
        if each.process not in self._latest:
            return None
        last, group = self._latest[each.process]
        if not (last.ran_on and lost_a_connection(last) and last.attempt == each.attempt):
            return None
        follows = lost_a_connection(each) or each.trouble.trigger == "hang" or _got_an_error(each)
        return group if follows and not _has_recovered(last, each.time) else None

    def _alike(self, each: Occurrence) -> Group:
        known = self._alikes.setdefault(_likeness(each), [])
        # Those of servers and companions are all there before a client's, the later ones too.
        index = bisect_right(known, each.time + TOGETHER, key=lambda it: it[0].began)
        group, struck = known[index - 1] if index else (None, set[str]())
        if not group or not _joins(each, group.causes[-1], each.process in struck):
            group, struck = Group(each.time), set[str]()
            insort(known, (group, struck), key=lambda it: it[0].began)
            self.groups.append(group)
        group.causes.append(each)
        struck.add(each.process)
        return group


def _struck_together(earlier: list[Outage], outage: Outage) -> bool:
    follows = any(other.ended is not None and other.ended <= outage.began for other in earlier)
    return not follows and outage.began - earlier[0].began <= _AT_ONE_STROKE


def _likeness(each: Occurrence) -> Hashable:
    trouble = each.trouble
    if lost_a_connection(each):
        return "connection", trouble.kind == "port-exhaustion"
    if trouble.trigger == "host-offline":
        return trouble.trigger
    if trouble.trigger == "thread-died" or each.ran_on:
        return trouble.trigger, each.ran_on, trouble.fingerprint or trouble.summary
    if trouble.trigger != "exit":
        return trouble.trigger, each.role, trouble.kind
    kind = None if trouble.fault == "code" else trouble.kind  # two mistakes need two mends
    return kind or trouble.fingerprint or trouble.summary


def _joins(each: Occurrence, last: Occurrence, is_a_repeat: bool) -> bool:
    """One process's repeats are one incident only if they are known to be one fault."""
    is_one_fault = bool(each.trouble.fingerprint) or lost_a_connection(each)
    if is_a_repeat and not is_one_fault:
        return False
    began = each.time - each.trouble.lasted if lost_a_connection(each) else each.time
    lasts = is_one_fault and not _has_recovered(last, began)
    return began - last.time <= (UNMENDED if lasts else TOGETHER)


def _has_recovered(each: Occurrence, by: float) -> bool:
    return each.recovered is not None and each.recovered <= by


def _got_an_error(each: Occurrence) -> bool:
    """From a server that took its connection."""
    trouble = each.trouble
    return trouble.kind == "connection-reset" or bool(_SERVER_ERROR.search(trouble.summary))


def _missed_the_server(each: Occurrence) -> bool:
    """A client may fail in many ways for want of its server, but that fills no disk."""
    trouble = each.trouble
    lost_a_thread = each.ran_on and trouble.trigger == "thread-died" and not lost_a_connection(each)
    return trouble.server_away and trouble.fault != "machine" and not lost_a_thread


def _is_within(fault: _Fault, moment: float) -> bool:
    return fault.began - _MARGIN <= moment <= fault.ended + _MARGIN


def _lost_its_game(fault: _Fault, each: Occurrence) -> bool:
    """A bot with no game fails in any way at all."""
    return each.launched < fault.ended and _is_within(fault, each.time)


def _met_the_fault(fault: _Fault, each: Occurrence) -> bool:
    trouble, cause = each.trouble, fault.cause
    if trouble.trigger == "hang":
        # It may be noticed long after the server's return, but it stood still with the server.
        since = each.time - trouble.lasted
        return (
            each.launched < fault.ended and fault.began - _MARGIN <= since <= fault.ended + _TICKS
        )
    if not _is_within(fault, each.time):
        return False
    if _missed_the_server(each) and each.time <= fault.ended:
        return True
    takes_connections = cause.trouble.trigger in ("hang", "thread-died") and (
        cause.action == "reported" or each.time < cause.time - _MARGIN
    )
    is_cut_off = lost_a_connection(each) and trouble.kind != "port-exhaustion"
    return _got_an_error(each) or (is_cut_off and not takes_connections)


def _met_the_new_server(fault: _Fault, each: Occurrence) -> bool:
    """Which knows nothing of its episode. That it cannot connect is another matter by then."""
    trouble = each.trouble
    if not each.launched < fault.ended <= each.time <= fault.ended + _AFTERMATH:
        return False
    is_obscure = bool(trouble.fingerprint) and trouble.fault == "unknown"
    return _got_an_error(each) or (_missed_the_server(each) and is_obscure)


def _saw_it_coming(fault: _Fault, each: Occurrence) -> bool:
    """A server may close its port long before it exits, or before it is given up on."""
    is_ahead = 0 <= fault.cause.time - each.time <= _WINDING_DOWN
    return is_ahead and each.trouble.server_away and lost_a_connection(each)
