"""The `logs` command, which holds one page of a log at a time."""

import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from ...controller.connection import Connection
from ...controller.views import LogLine
from ..wording import local_time
from .link import controller
from .output import Output

_PAUSE = 0.05  # between looks, so that a chatty fleet is read in pages rather than line by line


def logs(
    output: Output, fleet: str, process: str | None, follow: bool, tail: int | None, run: int | None
) -> None:
    with controller(run) as connection:
        read = _followed if follow else _stored
        pages = takewhile(lambda _: not output.closed, read(connection, fleet, process, tail))
        if output.json:
            output.list_json("lines", pages)
            return
        try:
            width = 0
            for page in pages:
                width = max([width, *(len(line["process"]) for line in page)])
                output.say(*(_format(line, width) for line in page))
        except KeyboardInterrupt:
            if not follow:  # for which Ctrl+C is the ordinary way out
                raise


def _stored(
    connection: Connection, fleet: str, process: str | None, tail: int | None
) -> Iterator[list[LogLine]]:
    page = connection.logs(fleet, process, tail=tail)
    yield page["lines"]
    if not page["more"]:
        return
    # A fleet may print faster than this reads, so the end is fixed now.
    last_lines = connection.logs(fleet, process, tail=1)["lines"]
    end = max((line["time"] for line in last_lines), default="")
    while page["more"] and not (page["lines"] and page["lines"][0]["time"] > end):
        page = connection.logs(fleet, process, cursor=page["cursor"])
        if page["reset"]:  # a new run has begun, and this one can no longer be read
            return
        yield page["lines"]


def _followed(
    connection: Connection, fleet: str, process: str | None, tail: int | None
) -> Iterator[list[LogLine]]:
    # The status is read before the lines, so nothing can slip in between the two unnoticed.
    status = connection.status(fleet)
    page = connection.logs(fleet, process, tail=tail)
    while True:
        yield page["lines"]
        if not page["more"]:
            if not status["active"]:
                return
            time.sleep(_PAUSE)
            status = connection.status(fleet, after=status["revision"])
        page = connection.logs(fleet, process, cursor=page["cursor"])


def _format(line: LogLine, width: int) -> str:
    mark = "*" if line["stream"] == "fleet" else "|"
    text = f"[{line['file']}] {line['text']}" if "file" in line else line["text"]
    return f"{_second(line['time'][:19])} {line['process']:<{width}} {mark} {text}"


@lru_cache(maxsize=1)
def _second(utc: str) -> str:
    return local_time(f"{utc}Z")
