"""Reads an attempt's output for failures as it comes, and tells of each within a second."""

from __future__ import annotations

import asyncio
import logging
import math
import time
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Callable, NamedTuple

from ...monitors.failures.catalogue import Catalogue
from ...monitors.failures.diagnosis import Diagnosis, diagnose
from ...monitors.failures.failure import Failure
from ...monitors.failures.parser import Parser
from .troubles.casualties import is_a_threads_end
from .troubles.endings import Sighting

DISTINCT_LIMIT = 200  # of an attempt; as many again if they have a kind or were not caught

_TICK = 0.3  # a failure that has not grown for a whole tick is complete
_REMEMBERED = 50  # failures that may yet explain an end or a hang
_ARRIVALS = 1024
_TEXT_SIZE = 16 * 1024

log = logging.getLogger(__name__)


class _Arrival(NamedTuple):
    """Of some lines that came together."""

    first_line: int
    time_of_day: float
    moment: float  # monotonic
    printed_before: int  # lines that the process itself had printed, on either stream


@dataclass
class _Stream:
    kind: str
    parser: Parser = field(default_factory=Parser)
    arrivals: list[_Arrival] = field(default_factory=list)
    read_at_last_tick: int = 0

    def arrival_of(self, line: int) -> _Arrival:
        return self.arrivals[max(0, bisect_right(self.arrivals, (line, math.inf)) - 1)]


class _Seen(NamedTuple):
    diagnosis: Diagnosis
    stream: str
    time_of_day: float
    moment: float
    printed_before: int


class Watch:
    """Repeats are counted and told together, so sixty a second cost little."""

    def __init__(
        self,
        catalogue: Catalogue,
        on_event: Callable[[dict[str, Any]], None],
        on_note: Callable[[str], None],
        on_dead_thread: Callable[[Diagnosis], None] = lambda _: None,
    ) -> None:
        self.catalogue = catalogue
        self._on_event = on_event
        self._streams: dict[str, _Stream] = {}
        self._printed = 0
        self._seen: dict[str, _Seen] = {}  # by fingerprint, in the order of first appearance
        self._described: set[str] = set()
        self._untold: dict[str, dict[str, Any]] = {}
        self._on_note = on_note
        self._on_dead_thread = on_dead_thread
        self._stop_asked_at = math.inf
        self._has_slipped = self._has_overflowed = False
        self._timer: asyncio.TimerHandle | None = None

    def feed(self, name: str, lines: bytes, time_of_day: float) -> int:
        """Returns how many lines that was."""
        if name not in self._streams:
            self._streams[name] = _Stream(name.partition(":")[0])
        stream = self._streams[name]
        before = stream.parser.lines_read
        if len(stream.arrivals) >= 2 * _ARRIVALS:
            del stream.arrivals[:_ARRIVALS]
        stream.arrivals.append(_Arrival(before, time_of_day, time.monotonic(), self._printed))
        self._take(name, lambda parser: parser.feed(lines))
        count = stream.parser.lines_read - before
        if stream.kind != "file":  # a game writes on while its client dies
            self._printed += count
        self._timer = self._timer or asyncio.get_running_loop().call_later(_TICK, self._tick)
        return count

    def recognise(self, traceback: str, time_of_day: float) -> Diagnosis | None:
        """A failure that the hook has told of. If the output has not shown it, it does now."""
        parser = Parser()
        failures = [*parser.feed(traceback.encode(errors="replace") + b"\n"), *parser.close()]
        if not failures:
            return None
        told = diagnose(failures[-1], self.catalogue)
        for each in self._seen.values():
            if (each.diagnosis.root, each.diagnosis.root_frame) == (told.root, told.root_frame):
                return each.diagnosis
        self._on_note(traceback.rstrip())
        self._take_in(_Seen(told, "err", time_of_day, time.monotonic(), self._printed))
        self._tell()
        return told

    def expect_a_stop(self) -> None:
        self._stop_asked_at = time.monotonic()

    def sightings(self) -> list[Sighting]:
        now = time.monotonic()
        return [
            Sighting(
                each.diagnosis, each.stream, now - each.moment, self._printed - each.printed_before
            )
            for each in self._seen.values()
        ]

    def vouch_for(self, fingerprint: str | None) -> None:
        """An incident will name this failure, so it is told of even past the limit."""
        if fingerprint in self._seen and fingerprint not in self._described:
            self._count(self._seen[fingerprint])
            self._tell()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        for name in list(self._streams):
            self._take(name, Parser.close)
        self._tell()

    def _tick(self) -> None:
        self._timer = None
        for name, stream in list(self._streams.items()):
            parser, earlier = stream.parser, stream.read_at_last_tick
            self._take(name, partial(Parser.settle, before=earlier))
            stream.read_at_last_tick = parser.lines_read
            if parser.lines_read > earlier and not self._timer:
                self._timer = asyncio.get_running_loop().call_later(_TICK, self._tick)
        self._tell()

    def _take(self, name: str, read: Callable[[Parser], list[Failure]]) -> None:
        stream = self._streams[name]
        try:
            diagnoses = [diagnose(each, self.catalogue) for each in read(stream.parser)]
        except Exception:  # it costs a diagnosis, where it would otherwise close the process's pipe
            if not self._has_slipped:
                log.exception("Some output could not be read for failures")
            self._has_slipped = True
            del self._streams[name]
            return
        for diagnosis in diagnoses:
            began, ended = map(stream.arrival_of, (diagnosis.first_line, diagnosis.last_line))
            own = 0 if stream.kind == "file" else diagnosis.last_line - ended.first_line + 1
            printed = ended.printed_before + max(own, 0)
            self._take_in(_Seen(diagnosis, stream.kind, began.time_of_day, ended.moment, printed))

    def _take_in(self, seen: _Seen) -> None:
        self._remember(seen)
        if not self._is_noise_of_a_stop(seen) and self._has_room_for(seen.diagnosis):
            self._count(seen)
        if seen.stream != "file" and is_a_threads_end(seen.diagnosis):
            self._on_dead_thread(seen.diagnosis)

    def _is_noise_of_a_stop(self, seen: _Seen) -> bool:
        """Pipes and sockets close under threads that are still at work. A failed save is news."""
        diagnosis = seen.diagnosis
        if diagnosis.is_stop or seen.moment < self._stop_asked_at:
            return diagnosis.is_stop
        if diagnosis.kind == "pipe-closed" or diagnosis.fault == "network":
            return True
        return not diagnosis.kind and diagnosis.toll != "program"

    def _has_room_for(self, diagnosis: Diagnosis) -> bool:
        is_telling = diagnosis.kind or diagnosis.toll != "handled"
        room = DISTINCT_LIMIT * (2 if is_telling else 1) - len(self._described)
        if room > 0 or diagnosis.fingerprint in self._described:
            return True
        if not self._has_overflowed:
            self._on_note(f"Over {DISTINCT_LIMIT} distinct failures: others show only in this log")
        self._has_overflowed = True
        return False

    def _remember(self, seen: _Seen) -> None:
        """What was caught makes room first, since a dead thread may explain an end hours later."""
        earlier = self._seen.get(seen.diagnosis.fingerprint)
        if earlier and (earlier.diagnosis.toll, seen.diagnosis.toll) == ("program", "part"):
            seen = seen._replace(diagnosis=earlier.diagnosis)  # Ray passes a worker's copy on late
        self._seen[seen.diagnosis.fingerprint] = seen
        if len(self._seen) > _REMEMBERED:
            others = (each for each in self._seen.values() if each is not seen)
            least = min(others, key=lambda each: (each.diagnosis.toll == "part", each.moment))
            del self._seen[least.diagnosis.fingerprint]

    def _count(self, seen: _Seen) -> None:
        diagnosis, fingerprint = seen.diagnosis, seen.diagnosis.fingerprint
        event = self._untold.setdefault(
            fingerprint, {"fingerprint": fingerprint, "count": 0, "first": seen.time_of_day}
        )
        event.update(count=event["count"] + 1, last=seen.time_of_day)
        if fingerprint not in self._described:
            self._described.add(fingerprint)
            event.update(diagnosis=diagnosis.view(), text=_text_of(diagnosis.failure))

    def _tell(self) -> None:
        untold, self._untold = self._untold, {}
        for event in untold.values():
            self._on_event(event)


def _text_of(failure: Failure) -> str:
    text = "\n".join(line.text for line in failure.lines)
    if len(text) <= _TEXT_SIZE and not failure.cut:
        return text
    half = min(_TEXT_SIZE, len(text)) // 2
    return f"{text[:half]}\n  [the middle is cut here; the log has all of it]\n{text[-half:]}"
