"""What is selected in a pane, how the keys move that, and the text that it copies."""

import re

from .log import Log, Spot

END_OF_ROW = 2**31

Extent = tuple[tuple[int, int], tuple[int, int]]  # from and to, each a row's number and a column


def select(log: Log, start: Spot, end: Spot) -> None:
    is_empty = (start.row.key, start.column) == (end.row.key, end.column)
    log.selection = None if is_empty else (start, end)
    if log.selection:
        log.pause()


def select_word(log: Log, spot: Spot) -> None:
    for word in re.finditer(r"\w+", spot.row.text):
        if word.start() <= spot.column <= word.end():
            select(log, Spot(spot.row, word.start()), Spot(spot.row, word.end()))


def step(log: Log, rows: int, extends: bool) -> None:
    """Move the current row as a key does, and if it `extends`, the selection with it."""
    if not log.rows:
        return
    screen = range(log.top, min(log.top + log.height, len(log.rows)))
    here = log.number(log.current) if log.current and not log.following else -1
    if here not in screen:  # the first press only shows where the keyboard is
        here = screen[-1 if rows < 0 else 0]
        rows = 0 if abs(rows) == 1 and not log.following else rows
    if rows > 0 and not extends and (log.following or here == len(log.rows) - 1):
        log.selection = None
        log.scroll_to(log.last_top)
        return
    origin = log.selection[0].row if log.selection else log.rows[here]
    if abs(rows) > 1:
        log.bring_to_top(log.top + rows)
    log.go_to(here + rows)
    log.selection = None
    if extends and log.current:
        ends = (0, END_OF_ROW) if log.number(origin) <= here + rows else (END_OF_ROW, 0)
        select(log, Spot(origin, ends[0]), Spot(log.current, ends[1]))


def extent(log: Log) -> Extent | None:
    if not (log.selection and log.rows):
        return None
    first, last = sorted((log.number(spot.row), spot.column) for spot in log.selection)
    return first, last


def columns(selected: Extent | None, number: int) -> tuple[int, int] | None:
    """The part of one row that is selected."""
    if not selected:
        return None
    (first, start), (last, end) = selected
    if not first <= number <= last:
        return None
    return start if number == first else 0, end if number == last else END_OF_ROW


def copied(log: Log) -> str:
    """The selection, or else the current row. A headline stands for its whole failure."""
    selected = extent(log)
    if not selected:
        if not (log.current and log.rows):
            return ""
        number = log.number(log.current)
        selected = (number, 0), (number, END_OF_ROW)
    texts, whole = [], None
    for number in range(selected[0][0], selected[1][0] + 1):
        row = log.rows[number]
        start, end = columns(selected, number) or (0, 0)
        if row.fold and row.is_headline and end:
            whole = row.fold
            texts.append(whole.text)
        elif not (whole and row.fold is whole):
            texts.append(row.text[start:end])
    return "\n".join(texts)
