"""Counts a run's restarts and the time that faults have cost it, reading each event once."""

import math
import sqlite3
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from ...launchers.plan import SERVER
from ..stored.database import version_of
from ..timeline.uptime import Change, ChangeReader, is_down_after, silences

Span = tuple[float, float]

_MOST_SPANS = 2000  # past it, the older half is summed up for good
_EVERYWHERE = ""  # as a host


class Losses:
    """While the server is down all time is lost, and while a client is, its share of it."""

    def __init__(self) -> None:
        self.restarts = 0
        self.down: dict[str, float] = {}  # since when, by process
        self.have_run: set[str] = set()
        self.last_sign = 0.0  # of life
        self.hosts: dict[str, str] = {}  # by process
        self._reader = ChangeReader()
        self._stopped: dict[str, float] = {}  # when, of those that were down until then
        self._clients: dict[str, list[str]] = {}  # whose work a process's fault stops
        self._wanted: set[str] = set()  # clients
        self._crews: defaultdict[str, _Crew] = defaultdict(_Crew)  # by host
        self._outages: defaultdict[str, list[Span]] = defaultdict(list)
        self._of_server: list[Span] = []
        self._of_clients: list[tuple[str, Span]] = []
        self._settled = 0.0

    def catch_up(self, db: sqlite3.Connection) -> None:
        companion = "companion" if version_of(db) >= 3 else "NULL"
        self._clients = {}
        for name, role, host, beside in db.execute(
            f"SELECT name, role, host, {companion} FROM processes ORDER BY rowid"
        ):
            self.hosts[name] = host
            for each in filter(None, [name, beside] if role == "client" else []):
                self._clients.setdefault(each, []).append(name)
        self._outages = silences(db)
        for name, change in self._reader.read(db):
            self._take(name, change)

    def down_at(self, end: float, within: float) -> list[str]:
        """Those that are down, or were until they were stopped no longer than `within` before."""
        late = (name for name, moment in self._stopped.items() if moment >= end - within)
        return [*self.down, *late]

    def silent_at(self, moment: float) -> list[str]:
        return [
            host
            for host, outages in self._outages.items()
            if any(began <= moment < ended for began, ended in outages)
        ]

    def seconds(self, until: float) -> float:
        """Nothing is known of a silent host, so its processes count as down."""
        lasting = [(name, (since, until)) for name, since in self.down.items()]
        server = self._server_cover(until)
        lost = self._settled + server.within((-math.inf, until))
        open_spans = [(c, span) for name, span in lasting for c in self._clients.get(name, ())]
        lost += self._cost([*self._of_clients, *open_spans], server, until)
        for host, outages in self._outages.items():
            for began, ended in _merged(outages):
                span = began, max(began, min(ended, until))
                share = self._crews[host].at(began) / max(self._crews[_EVERYWHERE].at(began), 1)
                lost += share * (span[1] - began - server.within(span))
        return lost

    def _take(self, name: str, change: Change) -> None:
        moment, state = change.time, change.state
        if state != "stopped":
            self.last_sign = max(self.last_sign, moment)
        if state == "running":
            self.have_run.add(name)
        self.restarts += state == "starting" and name in self.down
        self._stopped.pop(name, None)
        if is_down_after(change, name in self.down):
            self.down.setdefault(name, moment)
        elif (since := self.down.pop(name, None)) is not None:
            self._close(name, (since, max(since, moment)))
            if state == "stopped":
                self._stopped[name] = moment
        is_wanted = state != "stopped" or name in self.down
        if name in self._clients.get(name, ()) and is_wanted != (name in self._wanted):
            self._wanted ^= {name}
            for host in (self.hosts[name], _EVERYWHERE):
                self._crews[host].change(moment, 1 if is_wanted else -1)

    def _close(self, name: str, span: Span) -> None:
        if name == SERVER:
            self._of_server.append(span)
        self._of_clients += [(client, span) for client in self._clients.get(name, ())]
        # The recent ones stay open to news, since a server's hang is known only after a while.
        if len(self._of_clients) > _MOST_SPANS:
            older = self._of_clients[: _MOST_SPANS // 2]
            self._settled += self._cost(older, self._server_cover(span[1]), span[1])
            del self._of_clients[: len(older)]

    def _server_cover(self, until: float) -> "_Cover":
        lasting = [(self.down[SERVER], until)] if SERVER in self.down else []
        silent = self._outages.get(self.hosts.get(SERVER, _EVERYWHERE), [])
        return _Cover([*self._of_server, *lasting, *silent], until)

    def _cost(self, spans: list[tuple[str, Span]], server: "_Cover", until: float) -> float:
        """Without the time that counts already, as the server's or as their host's."""
        by_client: defaultdict[str, list[Span]] = defaultdict(list)
        for client, span in spans:
            by_client[client].append(span)
        covers = {
            host: _Cover([*server.spans, *self._outages[host]], until)
            for host in self._outages.keys() & {self.hosts[client] for client in by_client}
        }
        crew, lost = self._crews[_EVERYWHERE], 0.0
        for client, own in by_client.items():
            cover = covers.get(self.hosts[client], server)
            for began, ended in _merged(own):
                span = began, max(began, min(ended, until))
                lost += (span[1] - began - cover.within(span)) / max(*map(crew.at, span), 1)
        return lost


class _Crew:
    """How many clients were wanted, over time."""

    def __init__(self) -> None:
        self._times, self._counts = [-math.inf], [0]

    def change(self, moment: float, by: int) -> None:
        self._times.append(max(moment, self._times[-1]))
        self._counts.append(self._counts[-1] + by)

    def at(self, moment: float) -> int:
        return self._counts[bisect_right(self._times, moment) - 1]


class _Cover:
    """Stretches of time, which may overlap and then count once."""

    def __init__(self, spans: Iterable[Span], until: float) -> None:
        self.spans = list(_merged((min(a, until), min(b, until)) for a, b in spans))
        self._beginnings = [began for began, _ in self.spans]
        self._sums = list(accumulate(ended - began for began, ended in self.spans))

    def within(self, span: Span) -> float:
        return self._up_to(span[1]) - self._up_to(span[0])

    def _up_to(self, moment: float) -> float:
        index = bisect_right(self._beginnings, moment) - 1
        return self._sums[index] - max(self.spans[index][1] - moment, 0) if index >= 0 else 0.0


def _merged(spans: Iterable[Span]) -> Iterator[Span]:
    current: Span | None = None
    for began, ended in sorted(spans):
        if current and began <= current[1]:
            current = current[0], max(current[1], ended)
            continue
        if current:
            yield current
        current = began, max(began, ended)
    if current:
        yield current
