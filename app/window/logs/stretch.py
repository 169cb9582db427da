"""An unbroken stretch of a stored log, which grows and shrinks at both ends by pages.

Pages far from the ends keep only their rows. So memory goes by what is shown, however many lines
a filter hides and however often a failure repeats.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from sys import intern
from typing import cast

from ....controller.views import LogLine, LogPage
from .rows import Filter, Key, Reading, Row, gathered

PAGE = 250  # lines; three pages of nothing but tracebacks are parsed without a felt pause
MOST_WEIGHT = 6000

_REACH = 200  # lines beside a page that are read with it, for a failure across its edge
_LONGEST_REACH = 3500
_CHARACTERS_PER_LINE = 200
_FEW_ROWS = 50  # pages that have no more are joined, whatever they weigh, to count their repeats


@dataclass(eq=False)
class _Page:
    start: str | None  # a cursor; None at the start of the log
    end: str
    lines: list[LogLine]
    rows: list[Row] = field(default_factory=list)
    weight: int = 0
    is_spanned: bool = False  # by one failure
    is_final: bool = False  # its rows stay as they are; any lines only help to read a neighbour

    def hold(self, rows: list[Row]) -> None:
        self.rows = rows
        folded = (line for row in rows if row.fold for line, _ in row.fold.parts)
        self.weight = _weight([*(row.line for row in rows), *folded])

    def is_inside_a_traceback(self) -> bool:
        """Until its exception is read, only its looks tell."""
        framed = sum('File "' in line["text"] for line in self.lines)
        looks_so = 5 * framed > len(self.lines) and not any(row.fold for row in self.rows)
        return self.is_spanned or looks_so


class Stretch:
    def __init__(
        self, pages: list[LogPage], wanted: Filter, opened: Container[Key], pin: Key | None = None
    ) -> None:
        """A failure that is opened, or has the line `pin`, is never counted as a repeat."""
        self.wanted, self._opened, self._pin = wanted, opened, pin
        self._pages = [_Page(page["earlier"], page["cursor"], page["lines"]) for page in pages]
        self.more = pages[-1]["more"]  # later lines were stored when it last asked
        self._read(self._pages, self._pages)

    @property
    def start(self) -> str | None:
        return self._pages[0].start

    @property
    def end(self) -> str:
        return self._pages[-1].end

    @property
    def weight(self) -> int:
        """Roughly the lines that its rows hold; a long one counts as several."""
        return sum(page.weight for page in self._pages)

    def lacks_lines(self, at_end: bool) -> bool:
        """Whether to grow there it must be given its own outermost lines again."""
        page = self._pages[-1 if at_end else 0]
        return page.is_final and not page.lines

    def rows(self) -> list[Row]:
        rows: list[Row] = []
        for row in self._gathered(chain.from_iterable(page.rows for page in self._pages)):
            rows.append(row)
            if row.fold and row.key in self._opened:
                rows += row.fold.unfolded()
        return rows

    def grow(self, page: LogPage, at_end: bool, outermost: list[LogLine]) -> None:
        edge = self._pages[-1 if at_end else 0]
        edge.lines = edge.lines or outermost
        if at_end:
            self.more = page["more"]
        if not page["lines"]:  # the log ends there, or all that was read has been left out
            if at_end:
                edge.end = page["cursor"] or edge.end
            else:
                edge.start = page["earlier"]
            return
        if at_end and not edge.is_final and _weight(edge.lines + page["lines"]) <= PAGE:
            edge.lines, edge.end = [*edge.lines, *map(_lean, page["lines"])], page["cursor"]
        else:
            new = _Page(page["earlier"], page["cursor"], page["lines"])
            self._pages.insert(len(self._pages) if at_end else 0, new)
        self._read_edge(at_end)
        self._compact()

    def trim(self, first: Key | None, last: Key | None) -> bool:
        """While it is too heavy, drops pages above the row `first` and below the row `last`."""
        if self.weight <= MOST_WEIGHT:
            return False
        count = len(self._pages)
        above = self._page_of(first) if first else 0
        below = count - 1 - self._page_of(last) if last else 0
        while self.weight > MOST_WEIGHT and (above or below):
            if above >= below:
                del self._pages[0]
                above -= 1
            else:
                del self._pages[-1]
                below -= 1
                self.more = True
        return len(self._pages) < count

    def shed(self, first: Key) -> bool:
        """Drops the pages above the row `first`, but for those that new lines are read with."""
        inwards = reversed(self._pages[:-1])
        beside, beyond = _within_reach(inwards), _within_reach(inwards)
        spare = min(self._page_of(first), len(self._pages) - 1 - len(beside) - len(beyond))
        del self._pages[:spare]
        return spare > 0

    def _page_of(self, key: Key) -> int:
        return next(
            number
            for number, page in enumerate(self._pages)
            for row in page.rows
            if row.key == key or (row.fold and row.fold.holds(key))
        )

    def _gathered(self, rows: Iterable[Row]) -> list[Row]:
        def stands_apart(row: Row) -> bool:
            pinned = self._pin and row.fold and row.fold.holds(self._pin)
            return bool(pinned) or row.key in self._opened

        return gathered(rows, stands_apart)

    def _read_edge(self, at_end: bool) -> None:
        """Reads the new page, and again those beside it, whose failures it may continue."""
        step = -1 if at_end else 1
        inwards = iter(self._pages[::step])
        new = next(inwards)
        beside = _within_reach(inwards)
        beyond = [] if beside and beside[-1].is_final else _within_reach(inwards)
        changing = [new, *(page for page in beside if not page.is_final)]
        if beyond and not beyond[0].lines:
            changing.pop()  # read alone, it would lose the failure that runs into it
        self._read([new, *beside, *beyond][::step], changing)

    def _read(self, pages: list[_Page], changing: list[_Page]) -> None:
        reading = Reading(chain.from_iterable(page.lines for page in pages))
        for page in changing:
            page.hold(self._gathered(reading.rows(page.lines, self.wanted)))
            page.is_spanned = reading.spans(page.lines)

    def _compact(self) -> None:
        outer = {*_near_the_edge(self._pages), *_near_the_edge(reversed(self._pages))}
        kept: list[_Page] = []
        for page in self._pages:
            if page not in outer:
                page.lines, page.is_final = [], True
                before = kept[-1]
                are_few = len(before.rows) + len(page.rows) <= _FEW_ROWS
                if before not in outer and (are_few or before.weight + page.weight <= PAGE):
                    before.end = page.end
                    before.hold(self._gathered(before.rows + page.rows))
                    continue
            kept.append(page)
        self._pages = kept


def _within_reach(pages: Iterator[_Page]) -> list[_Page]:
    taken: list[_Page] = []
    weight = 0
    for page in pages:
        taken.append(page)
        weight += _weight(page.lines)
        reach = _LONGEST_REACH if page.is_inside_a_traceback() else _REACH
        if page.is_final or weight >= reach:
            break
    return taken


def _near_the_edge(pages: Iterable[_Page]) -> Iterator[_Page]:
    """Those whose lines may be read again."""
    weight = 0
    for number, page in enumerate(pages):
        if number >= 3 and (weight >= _LONGEST_REACH or not page.lines):
            return
        yield page
        weight += _weight(page.lines)


def _lean(line: LogLine) -> LogLine:
    """Each answer brings its own copies of the names, which outweigh a line that came alone."""
    fields = {intern(name): value for name, value in line.items()}
    fields.update(process=intern(line["process"]), stream=intern(line["stream"]))
    return cast(LogLine, fields)


def _weight(lines: list[LogLine]) -> int:
    return max(len(lines), sum([len(line["text"]) for line in lines]) // _CHARACTERS_PER_LINE)
