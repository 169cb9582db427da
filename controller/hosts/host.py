"""The controller's side of a host's link, and what its agent last said."""

import asyncio
import logging
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NotRequired, Protocol

from pydantic import NonNegativeInt, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from ...launchers.agent.fields import build
from ...launchers.agent.spool import Spans
from ...launchers.agent.statement import Statement, Verdict
from ...launchers.agent.wire.link import (
    SILENCE_LIMIT,
    Declined,
    FellSilent,
    Link,
    LinkError,
    Message,
)
from ...launchers.plan import LOCAL
from ...monitors.probes import Answer, Probe
from .. import run_clock
from .shortages import Gauges, Lack, vitals_in

_LOADING_TIME = 60
_RETRY_PAUSE = 2.0  # before asking again for a chunk that could not be stored

log = logging.getLogger(__name__)


class _View(TypedDict):
    state: str
    detail: str
    held_up: NotRequired[bool]
    awaits_answer: NotRequired[bool]  # of a server that takes its connections
    listens_at: NotRequired[tuple[str, int] | None]  # a server, if not where it was planned to
    stalled: NotRequired[bool]  # it is hung, and not for missing its probes
    turn: NotRequired[str | None]  # for a planned restart: wanted or taken
    folder: NotRequired[str | None]  # in which its latest attempt worked
    pid: int | None
    attempt: int
    heartbeat_age: float | None
    cpu_percent: float | None
    memory_bytes: int | None
    spooled: dict[str, int]


class _Snapshot(TypedDict):
    statement: int
    runs: dict[str, dict[str, _View]]
    unreached: list[str]


class _Chunk(TypedDict):
    run: str
    process: str
    spool: str
    offset: NonNegativeInt


# What one host gets wrong must cost that host its link, and not everybody their status.
_SNAPSHOT, _CHUNK = TypeAdapter(_Snapshot), TypeAdapter(_Chunk)


class Listener(Protocol):
    """What hosts need of the controller."""

    def statement_for(self, host: "Host") -> Statement: ...

    def host_called(self, host: "Host", link: Link) -> None: ...

    def host_changed(self, host: "Host", came_or_went: bool) -> None: ...

    def take(
        self, host: "Host", run: str, process: str, spool: str, offset: int, lines: bytes
    ) -> int | None:
        """Store a chunk. Returns where its spool carries on, or None if it could not."""
        ...


class Host:
    """A host is online from its agent's first snapshot until the link breaks."""

    def __init__(self, name: str, listener: Listener) -> None:
        self.name = name
        self.link: Link | None = None
        self.agent_pid: int | None = None  # the last that was known
        self.is_online = False
        self.offline_for = 0  # whole seconds for which this PC was awake
        self.obeyed = 0  # the number of the statement that its snapshot reflects
        self.runs: dict[str, dict[str, Any]] = {}
        self.has_turns = False  # some process wants or has taken one, for a planned restart
        self.unreached: list[str] = []  # the runs whose server it cannot reach
        self.own_warnings: list[str] = []  # from its agent's hello
        self.twin_warning: str | None = None
        self.gauges: Gauges | None = None  # while it has runs, and so tells its vitals
        self._heard_at = time.monotonic()
        self._patience = SILENCE_LIMIT
        self._listener = listener
        self._spans = Spans()

    @property
    def silence(self) -> float:
        """The age of the snapshot or, when offline, how long the host has been so."""
        return time.monotonic() - self._heard_at

    @property
    def is_away(self) -> bool:
        """For longer than it takes to start a new agent, or to find a new controller."""
        return self.offline_for >= self._patience

    @property
    def lacks(self) -> list[Lack]:
        return self.gauges.lacks if self.gauges and self.is_online else []

    def expect_a_new_agent(self) -> None:
        """The time that it takes to load, which is long on a busy PC, is no outage."""
        if not (self.is_online or self.is_away):
            self._patience = _LOADING_TIME

    def begin_counting(self) -> None:
        """No agent could call while the controller waited for room on the disk."""
        if not self.is_online:
            self._heard_at = time.monotonic()

    def count_a_second(self) -> None:
        if not self.is_online:
            self.offline_for += 1
            if self.offline_for == self._patience:
                self._listener.host_changed(self, came_or_went=True)

    def state(self) -> None:
        if self.link:
            self.link.ping()  # so that a new run is dated right from its first event
            self.link.send("statement", **asdict(self._listener.statement_for(self)))

    def tell(self, verdict: Verdict) -> None:
        if self.link:
            self.link.send("verdict", **asdict(verdict))

    async def probe(self, probe: Probe) -> Answer | None:
        """Have its agent probe a server. None if nothing came of it, which is no miss."""
        try:
            if self.link:
                async with asyncio.timeout(2 * probe.timeout + SILENCE_LIMIT):
                    answer, _ = await self.link.ask("probe", **asdict(probe))
                return build(Answer, answer, latency=float(answer["latency"]))
        except (LinkError, Declined, TimeoutError, KeyError, TypeError, ValueError):
            pass
        return None

    async def converse(self, link: Link, pid: int) -> None:
        """Until the link ends."""
        if self.link:
            self.link.abort()
        self.link, self.agent_pid = link, pid
        link.time_of_day = run_clock.now
        link.on("snapshot", self._take_snapshot)
        link.on("chunk", partial(self._take_chunk, link))
        if self.name == LOCAL:  # no other host may name a file of this PC
            link.on("span", partial(self._take_span, link))
        link.on_close(self._lose_link)
        self._listener.host_called(self, link)
        try:
            await link.listen()
        except ValidationError as error:
            log.warning("The link to %s is dropped for a senseless %s", self.name, error.title)
        except LinkError as error:
            log.info("The link to %s ended: %s", self.name, error)
            if isinstance(error, FellSilent) and not self.link:
                self._patience = SILENCE_LIMIT
                self.offline_for = max(self.offline_for, SILENCE_LIMIT)
                self._listener.host_changed(self, came_or_went=True)

    def _lose_link(self) -> None:
        self.link, self.is_online, self.runs, self.unreached = None, False, {}, []
        self.has_turns = False
        self._heard_at = time.monotonic()
        self._listener.host_changed(self, came_or_went=True)

    def _take_snapshot(self, message: Message, _: bytes) -> None:
        snapshot = _SNAPSHOT.validate_python({"unreached": [], **message})
        came, self.is_online, self.offline_for = not self.is_online, True, 0
        self._patience = SILENCE_LIMIT
        self.obeyed, self.runs = snapshot["statement"], snapshot["runs"]
        self.unreached = snapshot["unreached"]
        self.has_turns = any(it.get("turn") for run in self.runs.values() for it in run.values())
        self._heard_at = time.monotonic()
        lacked = self._lacking()
        if vitals := vitals_in(message.get("vitals")):
            self.gauges = self.gauges or Gauges()
            self.gauges.read(vitals, self._heard_at)
        elif not self.runs:
            self.gauges = None
        # A warning that comes or goes is news to the list of hosts too.
        self._listener.host_changed(self, came or lacked != self._lacking())

    def _lacking(self) -> list[tuple[str, bool]]:
        return [(lack.resource, lack.is_forecast) for lack in self.lacks]

    def _take_chunk(self, link: Link, message: Message, lines: bytes) -> None:
        chunk = _CHUNK.validate_python(message)
        self.offline_for = 0  # on a slow network, a backlog comes long before the first snapshot
        self._confirm(link, chunk, self._listener.take(self, **chunk, lines=lines))

    def _take_span(self, link: Link, message: Message, _: bytes) -> None:
        span = Path(message["folder"]), message["offset"], message["end"]
        if chunk := self._spans.first_chunk(*span):
            offset, lines = chunk
            self._take_chunk(link, {**message, "offset": offset}, lines)
        else:
            self._confirm(link, _CHUNK.validate_python(message), None)

    @staticmethod
    def _confirm(link: Link, chunk: _Chunk, stored: int | None) -> None:
        confirm = partial(link.send, "stored", **chunk)
        if stored is not None:
            confirm(stored=stored)
        else:
            ask_again = partial(confirm, stored=chunk["offset"])
            asyncio.get_running_loop().call_later(_RETRY_PAUSE, ask_again)
