"""Which rows of a log are on the screen and where, and what is under a point."""

from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QPoint, QRectF, QSize

from .log import Log, Spot
from .painting import RowPainter
from .rows import STREAM_NAMES, Row
from .selection import END_OF_ROW
from .text import local_time


@dataclass(frozen=True)
class Sight:
    log: Log
    painter: RowPainter
    size: QSize

    def rows(self) -> Iterator[tuple[Row, QRectF]]:
        """The headline of a failure whose top has scrolled away stays in sight."""
        log, height = self.log, self.painter.height
        for place, row in enumerate(log.rows[log.top : log.top + log.height + 1]):
            if place == 0 and row.fold and not row.is_headline:
                row = log.rows[log.number_of(row.fold.parts[0][0], headline=True)]
            yield row, QRectF(0, place * height, self.size.width(), height)

    def spot_at(self, point: QPoint) -> Spot | None:
        """The nearest, if the point is on no row."""
        if not (shown := list(self.rows())):
            return None
        if point.y() >= shown[-1][1].bottom():
            return Spot(shown[-1][0], END_OF_ROW)
        row, x = self._row_at(point) or shown[0][0], point.x() - self.painter.gutter
        if row.is_headline:
            return Spot(row, max(x, 0))
        return Spot(row, self.painter.column_at(row, x + self.log.left))

    def clickable_at(self, point: QPoint) -> Row | None:
        row = self._row_at(point)
        if not row or row.is_headline:
            return row
        x = point.x() - self.painter.gutter
        is_on_text = x >= 0 and x + self.log.left <= self.painter.x_of(row, END_OF_ROW)
        return row if row.link and is_on_text else None

    def tip_at(self, point: QPoint) -> str:
        if not (row := self._row_at(point)):
            return ""
        line = row.line
        if point.x() < self.painter.gutter:
            source = line.get("file") or STREAM_NAMES.get(line["stream"], "")
            where = f"{line['process']}, attempt {line['attempt']}"
            return f"{local_time(line['time'])}\n{where}\n{source}"
        if row.fold and row.is_headline:
            last = local_time(row.fold.latest["time"])[:19]
            repeats = f"\n{row.fold.count:,} times, last at {last}" if row.repeats else ""
            return row.fold.cause + repeats
        return "Open the file at this line" if self.clickable_at(point) else ""

    def _row_at(self, point: QPoint) -> Row | None:
        shown = (row for row, box in self.rows() if box.top() <= point.y() < box.bottom())
        return next(shown, None)
