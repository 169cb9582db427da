"""Turns stored lines into rows, in which a failure and its repeats are one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from ....controller.views import LogLine
from ....monitors.failures.failure import Failure, Frame, Line
from ....monitors.failures.fingerprints import fingerprint
from ....monitors.failures.parser import Parser
from ....monitors.failures.places import file_name, users_deepest_frame
from .text import Level, level_of, plain, seconds

STREAM_NAMES = {
    "out": "Standard output",
    "err": "Standard error",
    "file": "Followed files",
    "fleet": "RL Fleet's notes",
}
STREAMS = frozenset(STREAM_NAMES)

_NEAR = 20  # rows, within which a repeat is counted rather than shown
_SILENCE = 0.5  # seconds, after which a line is no part of the message before it
_LONGEST_CAUSE = 500
_ORIGINS = {"ignored": "Ignored: ", "thread": "In a thread: ", "logging": "While logging: "}

Key = tuple[str, int, bool]  # process, offset, and whether it is the headline of a failure


def key_of(line: LogLine, headline: bool = False) -> Key:
    return line["process"], line["offset"], headline


@dataclass(frozen=True)
class Filter:
    level: Level = Level.DEBUG  # the least; RL Fleet's notes have none
    streams: frozenset[str] = STREAMS

    def passes(self, line: LogLine) -> bool:
        """For a line that is no part of a failure."""
        if line["stream"] not in self.streams:
            return False
        if self.level == Level.DEBUG or line["stream"] == "fleet":
            return True
        return self.level < Level.FAILURE and level_of(line["text"]) >= self.level


@dataclass(frozen=True, eq=False)
class Fold:
    """A failure, which also stands for the repeats that closely follow it."""

    failure: Failure
    parts: list[tuple[LogLine, Line | None]]  # None for what the parser left out of a long one
    identity: tuple[str, int, str]  # process, attempt, fingerprint
    latest: LogLine  # the first line of the last repeat
    count: int = 1

    @property
    def cause(self) -> str:
        failure = self.failure
        return _ORIGINS.get(failure.origin, "") + plain(str(failure.root)[:_LONGEST_CAUSE])

    @property
    def place(self) -> str:
        """The user's deepest frame, or failing that the function that raised it."""
        frame = users_deepest_frame([self.failure.root, *self.failure.exceptions])
        if frame is None:
            frames = self.failure.root.frames
            return plain(f"in {frames[-1].function}") if frames and frames[-1].function else ""
        if not frame.file:
            return plain(frame.function or "")
        return plain(file_name(frame) + (f":{frame.line}" if frame.line else ""))

    @property
    def text(self) -> str:
        return "\n".join(plain(line["text"]) for line, _ in self.parts)

    def holds(self, key: Key) -> bool:
        return key[0] == self.identity[0] and any(key[1] == x["offset"] for x, _ in self.parts)

    def unfolded(self) -> Iterator["Row"]:
        return (Row(key_of(line), line, self, part) for line, part in self.parts)


class Row(NamedTuple):
    key: Key
    line: LogLine  # of a headline, the failure's first
    fold: Fold | None = None
    part: Line | None = None

    @property
    def is_headline(self) -> bool:
        return self.key[2]

    @property
    def text(self) -> str:
        if not (self.fold and self.is_headline):
            return plain(self.line["text"])
        return "  ".join(filter(None, [self.fold.cause, self.fold.place, self.repeats]))

    @property
    def repeats(self) -> str:
        count = self.fold.count if self.fold else 1
        return f"\N{MULTIPLICATION SIGN}{count:,}" if count > 1 else ""

    @property
    def link(self) -> Frame | None:
        """The frame whose file this row names."""
        frame = self.part and self.part.frame
        if not (self.part and frame and frame.file) or frame.file.startswith("<"):
            return None
        text = self.part.text  # where a console wrapped it, the name may be on the next row
        return frame if file_name(frame) in text or 'File "' in text else None


class Reading:
    """The failures in consecutive lines, of any processes and streams."""

    def __init__(self, lines: Iterable[LogLine]) -> None:
        self._folds: dict[int, Fold] = {}  # by the identity of each of their lines
        streams: defaultdict[object, list[LogLine]] = defaultdict(list)
        for line in lines:
            if line["stream"] != "fleet":
                source = line["process"], line["attempt"], line["stream"], line.get("file")
                streams[source].append(line)
        for stream in streams.values():
            for failure in _failures_in(stream):
                self._claim(stream, failure)

    def rows(self, lines: Iterable[LogLine], wanted: Filter) -> Iterator[Row]:
        """A failure stands where its first line is."""
        for line in lines:
            if not (fold := self._folds.get(id(line))):
                if wanted.passes(line):
                    yield Row(key_of(line), line)
            elif line is fold.latest and line["stream"] in wanted.streams:
                yield Row(key_of(line, True), line, fold)

    def spans(self, lines: list[LogLine]) -> bool:
        """Whether one failure runs through all of them."""
        fold = self._folds.get(id(lines[0])) if lines else None
        return fold is not None and fold is self._folds.get(id(lines[-1]))

    def _claim(self, stream: list[LogLine], failure: Failure) -> None:
        read: dict[int, Line | None] = {line.number: line for line in failure.lines}
        if failure.cut:
            before, after = max(pairwise(sorted(read)), key=lambda pair: pair[1] - pair[0])
            read.update(dict.fromkeys(range(before + 1, after)))
        parts = [(stream[number], read[number]) for number in sorted(read)]
        first = parts[0][0]
        identity = first["process"], first["attempt"], fingerprint(failure)
        fold = Fold(failure, parts, identity, first)
        self._folds.update((id(line), fold) for line, _ in parts)
        # Blank lines after it go too, or they would fill the pane in place of its repeats.
        after = max(read) + 1
        for line in takewhile(lambda each: not each["text"].strip(), stream[after : after + 3]):
            self._folds.setdefault(id(line), fold)


def gathered(rows: Iterable[Row], stands_apart: Callable[[Row], bool]) -> list[Row]:
    """Counts each repeat with the same failure a little above it."""
    kept: list[Row] = []
    places: dict[object, int] = {}
    for row in rows:
        if fold := row.fold:
            place = places.get(fold.identity)
            if place is not None and len(kept) - place <= _NEAR and not stands_apart(row):
                first = kept[place].fold
                assert first
                both = replace(first, count=first.count + fold.count, latest=fold.latest)
                kept[place] = kept[place]._replace(fold=both)
                continue
            places[fold.identity] = len(kept)
        kept.append(row)
    return kept


def _failures_in(stream: list[LogLine]) -> Iterator[Failure]:
    """The lines' stamps are the parser's clock, so a log reads the same whenever it is read."""
    parser, begun = Parser(), 0

    def feed(end: int) -> list[Failure]:
        text = "".join([f"{line['text']}\n" for line in stream[begun:end]])
        return parser.feed(text.encode(errors="replace"))

    for number, (before, line) in enumerate(pairwise(stream), 1):
        then, now = before["time"], line["time"]
        if then != now and seconds(now) - seconds(then) > _SILENCE:
            yield from feed(number)
            begun = number
            if parser.peek():
                yield from parser.settle(number)
    yield from feed(len(stream))
    yield from parser.close()
