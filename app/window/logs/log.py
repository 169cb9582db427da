"""One pane's hold on a stored log: which rows it has, where the user is, and what to fetch next.

It never waits. `errand()` says what to fetch, and whoever runs that hands the answer back.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ....controller.views import LogLine, LogPage
from .rows import Filter, Key, Row, key_of
from .source import Source
from .stretch import Stretch

MARGIN = 100  # rows that are kept ready above and below the screen
SEARCHING = "Searching\N{HORIZONTAL ELLIPSIS}"

_MOST_BEHIND = 200  # rows, before following skips to the end
_LEAST_PER_PAGE = 1  # of those, so that it also skips when a filter hides nearly all
_MOST_OPENED = 200


class Errand(NamedTuple):
    fetch: Callable[[], Any]  # blocks, on any thread
    take: Callable[[Any], object]


class Spot(NamedTuple):
    row: Row
    column: int


class Log:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.filter = Filter()
        self.query = ""
        self.remark = ""  # on a search, or on a file that could not be opened
        self.rows: list[Row] = []
        self.top = 0
        self.height = 1  # rows on the screen
        self.left = 0  # pixels scrolled sideways
        self.following = True
        self.held = False  # the scroll bar is being dragged, so its range must not change
        self.current: Row | None = None  # where the keyboard is, and a search goes on from
        self.selection: tuple[Spot, Spot] | None = None  # where it began, and where it ends
        self.opened: dict[Key, None] = {}  # oldest first
        self.ordered: Errand | None = None  # by the user; it goes before any paging
        self._stretch: Stretch | None = None
        self._numbers: dict[Key, int] = {}
        self._place: LogLine | None = None  # at the top, when there last were rows
        self._has_news = False
        self._behind = 0
        self._layouts = 0
        self._went_later = False

    @property
    def source(self) -> Source:
        return replace(self._source, level=self.filter.level)

    @property
    def last_top(self) -> int:
        return max(0, len(self.rows) - self.height)

    @property
    def is_whole(self) -> bool:
        """No stored line lies outside what it has read."""
        stretch = self._stretch
        return stretch is not None and stretch.start is None and not stretch.more

    @property
    def outline(self) -> object:
        """It differs after an errand that has changed what there is to see."""
        current = self.current and self.current.key
        place = self.top, self.left, current, self.following
        return self._layouts, place, bool(self.selection), self.remark, self.is_whole

    def wake(self) -> None:
        """There may be new lines."""
        self._has_news = True

    def rest(self) -> None:
        """Forget the rows, but not the place."""
        self._stretch, self.rows, self._numbers, self.top = None, [], {}, 0
        self.current = self.selection = self.ordered = None
        self.remark = ""

    def errand(self) -> Errand | None:
        stretch = self._stretch
        if order := self.ordered:
            return Errand(order.fetch, partial(self._take_ordered, order))
        if stretch is None or stretch.wanted != self.filter:
            self._reload()
            return self.errand()
        if self.held:
            return None
        near_end = self.following or self.last_top - self.top < MARGIN
        later = near_end and (stretch.more or self._has_news)
        earlier = self.top < MARGIN and stretch.start is not None
        if not (later or earlier):
            return None
        self._went_later = later = later and not (earlier and self._went_later)
        self._has_news &= not later
        cursor = stretch.end if later else stretch.start or ""
        fetch = partial(self.source.beyond, cursor, later, stretch.lacks_lines(later))
        return Errand(fetch, partial(self._grow, stretch, later))

    def resize(self, height: int) -> None:
        self.height = max(1, height)
        self._move(self.last_top if self.following else self.top)

    def scroll_to(self, top: int) -> None:
        """As the user does, so that following pauses, and resumes at the end."""
        self._move(top)
        self.remark = self.remark if self.remark == SEARCHING else ""
        at_end = self._stretch is not None and not self._stretch.more
        self.following = at_end and self.top == self.last_top and not self.selection

    def pause(self) -> None:
        self.following = False

    def follow(self) -> None:
        self.following, self.remark, self.left = True, "", 0
        self.current = self.selection = self.ordered = None
        self._move(self.last_top)
        if self._stretch and self._stretch.more:
            self._reload()

    def stop_seeking(self) -> None:
        if self.remark == SEARCHING:
            self.ordered = None
        self.remark = ""

    def go_to_start(self) -> None:
        def take(pages: list[LogPage]) -> None:
            self.adopt(self.read(pages))
            self._move(0)

        self.following, self.remark, self.left = False, "", 0
        self.ordered = Errand(self.source.around, take)

    def choose(self, wanted: Filter) -> None:
        if wanted != self.filter:
            self.filter, self.remark, self.ordered = wanted, "", None

    def toggle(self, row: Row) -> None:
        """Fold or unfold the failure that a row belongs to."""
        if row.fold:
            headline = self.rows[self.number_of(row.fold.parts[0][0], headline=True)]
            self.pause()
            self.set_opened(headline.key, headline.key not in self.opened)
            self.go_to(self.number_of(headline.line, headline=True))

    def set_opened(self, headline: Key, on: bool) -> None:
        self.opened.pop(headline, None)
        if on:
            self.opened[headline] = None
        if len(self.opened) > _MOST_OPENED:
            del self.opened[next(iter(self.opened))]
        self._lay_out()

    def go_to(self, number: int, *, with_context: bool = False) -> None:
        """Make a row the current one, and bring it onto the screen."""
        if not self.rows:
            return
        number = min(max(number, 0), len(self.rows) - 1)
        self.current, self.following = self.rows[number], False
        # Inside a failure, its headline covers the top row.
        covered = int(self.current.fold is not None and not self.current.is_headline)
        top = min(max(self.top, number - self.height + 1), number - covered)
        self._move(number - self.height // 3 if with_context and top != self.top else top)

    def bring_to_top(self, number: int) -> None:
        self._move(number)

    def number_of(self, line: LogLine, headline: bool = False) -> int:
        """Of the line's row, or else of the failure that hides it, or else of the next row."""
        number = self._numbers.get(key_of(line, headline))
        return number_near(self.rows, line) if number is None else number

    def number(self, row: Row) -> int:
        return self.number_of(row.line, row.is_headline)

    def read(self, pages: list[LogPage], pin: Key | None = None) -> Stretch:
        return Stretch(pages, self.filter, self.opened, pin)

    def adopt(self, stretch: Stretch) -> None:
        """Leave the rows for those of another part of the log."""
        self._stretch, self._behind = stretch, 0
        self.rows, self.current, self.selection = [], None, None
        self._lay_out()

    def _take_ordered(self, order: Errand, answer: Any) -> None:
        if order is self.ordered:
            self.ordered = None
            order.take(answer)

    def _reload(self) -> None:
        place = self._place

        def take_latest(page: LogPage) -> None:
            if self.following or not self.rows:  # or the user has stopped at a row meanwhile
                self.adopt(self.read([page]))

        def take_around(pages: list[LogPage]) -> None:
            assert place
            self.adopt(self.read(pages))
            if not self.following:
                self._move(self.number_of(place))
                self._place = place  # also while a filter hides it

        if self.following or place is None:
            self.ordered = Errand(self.source.before, take_latest)
        else:
            fetch = partial(self.source.around, self.source.cursor_at(place))
            self.ordered = Errand(fetch, take_around)

    def _grow(self, stretch: Stretch, later: bool, answer: tuple[LogPage, list[LogLine]]) -> None:
        page, outermost = answer
        if stretch is not self._stretch or page["reset"] or self.held:
            self._has_news |= self.held
            return
        had = len(self.rows)
        stretch.grow(page, later, outermost)
        if page["lines"]:
            self._lay_out()
        if later and self.following:
            gained = max(len(self.rows) - had, _LEAST_PER_PAGE)
            self._behind = self._behind + gained if stretch.more else 0
            if self._behind > _MOST_BEHIND and not self.ordered:
                self._reload()
        first, last = map(self._key_at, (self.top - MARGIN, self.top + self.height + MARGIN))
        # What has scrolled by unread is not worth its memory, and can be fetched again.
        has_shed = later and self.following and first and stretch.shed(first)
        if stretch.trim(first, last) or has_shed:
            self._lay_out()

    def _key_at(self, number: int) -> Key | None:
        return self.rows[number].key if 0 <= number < len(self.rows) else None

    def _lay_out(self) -> None:
        """The row that is at the top stays there."""
        anchor = self.rows[self.top] if self.rows else None
        self._layouts += 1
        self.rows = self._stretch.rows() if self._stretch else []
        self._numbers = {row.key: number for number, row in enumerate(self.rows)}
        if self.following:
            self._move(self.last_top)
        else:
            self._move(self.number(anchor) if anchor else 0, remember=False)

    def _move(self, top: int, *, remember: bool = True) -> None:
        self.top = min(max(top, 0), self.last_top)
        if self.rows and (remember or self._place is None):
            self._place = self.rows[self.top].line


def number_near(rows: list[Row], line: LogLine) -> int:
    """Of the first row that has the line, or else of the first after it, or else of the last."""
    key, time, following = key_of(line), line["time"], None
    for number, row in enumerate(rows):
        if row.key == key or (row.is_headline and row.fold and row.fold.holds(key)):
            return number
        if following is None:
            same = row.key[0] == key[0]
            if row.key[1] > key[1] if same else row.line["time"] > time:
                following = number
    return max(len(rows) - 1, 0) if following is None else following
