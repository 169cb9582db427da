"""Logs on disk, read by the controller's own code, and a pane's model over them without Qt."""

import json
from datetime import datetime
from pathlib import Path

from rlfleet.app.window.logs.log import Log
from rlfleet.app.window.logs.source import Source
from rlfleet.controller.logs.finding import find_line
from rlfleet.controller.logs.pages import log_folder, page_before, read_page
from rlfleet.controller.logs.sifting import sifted_page
from rlfleet.controller.views import utc

HEIGHT = 20


def traceback(message="no ball", kind="ValueError"):
    return [
        "Traceback (most recent call last):",
        '  File "game.py", line 3, in <module>',
        "    play()",
        '  File "/venv/lib/python3.11/site-packages/gym/core.py", line 80, in step',
        "    return self.env.step(action)",
        f"{kind}: {message}",
    ]


def numbered(first, last):
    return [f"line {number}" for number in range(first, last + 1)]


class Stored:
    """Stands in for a Connection, leaving out only HTTP."""

    def __init__(self, run: Path):
        self.run = run
        self.now = 1_800_000_000.0
        self.names = ["game", "server"]

    def write(self, texts, process="game", stream="out", attempt=1, after=0.002):
        self.now += after
        time = utc(self.now, exact=True)
        folder = log_folder(self.run, process)
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / f"{0:015d}.log").open("a", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{time} {attempt} {stream} {text}\n" for text in texts)
        return time

    def logs(self, fleet, process, *, cursor=None, before=None, at=None, limit=None):
        names = [process] if process else self.names
        if before:
            page = page_before(self.run, names, before, limit)
        else:
            moment = at and datetime.fromisoformat(at)
            page = read_page(self.run, names, cursor, None, moment, limit)
        return json.loads(json.dumps(page))

    def read(self, route, fleet, process, cursor, **query):
        assert route == "sift"
        return sifted_page(self.run, [process] if process else self.names, cursor or "", **query)

    def find(self, fleet, process, cursor, *, text, backwards):
        return find_line(self.run, [process] if process else self.names, cursor, text, backwards)

    def open(self, process="game"):
        log = Log(Source(self, Path(), self.run.name, process))
        log.resize(HEIGHT)
        return caught_up(log)


def caught_up(log):
    log.wake()
    for _ in range(1000):
        if not (errand := log.errand()):
            return log
        errand.take(errand.fetch())
    raise AssertionError("The log never stops fetching.")


def texts(log):
    return [row.text for row in log.rows]


def screen(log):
    return texts(log)[log.top : log.top + log.height]
