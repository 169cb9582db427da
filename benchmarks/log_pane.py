"""Times the window's pauses while a process floods its log, beside a plain QPlainTextEdit."""

import argparse
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPlainTextEdit

from rlfleet.app.window import application
from rlfleet.app.window.main_window import MainWindow
from rlfleet.app.window.preferences import Preferences
from rlfleet.app.window.widgets import theme
from rlfleet.controller.connection import Connection

from .fleets import scratch_home, write_fleet
from .gauges import mebibytes
from .report import Report
from .screens import find_a_screen, pauses, rest

BAR = 100  # milliseconds
PATIENCE = 60
PEER_LINES = 6000  # that it keeps, as the pane does at most

# Of each thousand lines, one is followed by a traceback.
FLOOD = r"""
import itertools, json, sys, time, traceback

try:
    json.loads("{")
except ValueError:
    failure = traceback.format_exc()

batch, started = int(sys.argv[1]) // 100, time.monotonic()
try:
    for tick in itertools.count(1):
        sys.stdout.write("".join(
            f"step {n} \x1b[32mINFO\x1b[0m episode {n // 200} reward {n % 977 / 7:.3f}\n"
            + failure * (n % 1000 == 999)
            for n in range((tick - 1) * batch, tick * batch)
        ))
        sys.stdout.flush()
        time.sleep(max(0, started + tick / 100 - time.monotonic()))
except KeyboardInterrupt:
    pass
"""


class Result(NamedTuple):
    longest: float  # milliseconds
    p99: float
    mebibytes: float  # of this process, afterwards
    rate: float  # lines a second that reached the stored log, or the peer


def watch(seconds: float, progress: Callable[[], int]) -> Result:
    before, began = progress(), time.perf_counter()
    longest, p99 = pauses(seconds)
    took = time.perf_counter() - began
    return Result(longest, p99, mebibytes(psutil.Process()), (progress() - before) / took)


def step_of(texts: list[str]) -> int:
    return max((int(text.split()[1]) for text in texts if text.startswith("step ")), default=0)


def measure_window(connection: Connection, fleet: Path, seconds: float) -> dict[str, Result]:
    window = MainWindow(connection, fleet, Preferences())
    window.resize(1366, 768)
    window.show()
    session, bar = window.session, window.dashboard.log.view.verticalScrollBar()
    connection.start(fleet)
    deadline = time.monotonic() + PATIENCE
    while not any(row.fold for row in session.logs.log.rows):
        if time.monotonic() > deadline:
            sys.exit(f"No failure was shown within {PATIENCE} s.")
        rest(0.1)

    def stored() -> int:
        lines = connection.logs(fleet, "flood", before="end", limit=100)["lines"]
        return step_of([line["text"] for line in lines])

    def phase(name: str, moves_on: bool) -> None:
        before = session.logs.log.rows[session.logs.log.top].line["time"]
        results[name] = watch(seconds, stored)
        if (session.logs.log.rows[session.logs.log.top].line["time"] > before) != moves_on:
            sys.exit(f"{name}: the pane did not move as it should.")

    results: dict[str, Result] = {}
    phase("Following", moves_on=True)
    wheel = QTimer(interval=50)
    wheel.timeout.connect(lambda: bar.setValue(bar.value() - 80))
    bar.setValue(0)
    wheel.start()
    phase("Scrolling up", moves_on=False)
    wheel.stop()
    session.show(None)
    while not session.logs.log.rows and time.monotonic() < deadline + PATIENCE:
        rest(0.1)
    phase("Merged, following", moves_on=True)
    window.leave()
    return results


def measure_peer(script: Path, rate: int, seconds: float) -> Result:
    """Ten times a second it appends what has come. It stores nothing and parses nothing."""
    peer = QPlainTextEdit(readOnly=True, maximumBlockCount=PEER_LINES)
    peer.setFont(theme.log_font())
    peer.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    peer.resize(800, 400)
    peer.show()
    come: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    flood = subprocess.Popen([sys.executable, script, str(rate)], stdout=subprocess.PIPE)

    def read() -> None:
        while flood.stdout and (lines := flood.stdout.readlines(65536)):
            come.put(b"".join(lines))

    def append() -> None:
        if text := b"".join(come.get() for _ in range(come.qsize())).decode():
            peer.appendPlainText(text.rstrip())

    threading.Thread(target=read, daemon=True).start()
    feeder = QTimer(interval=100)
    feeder.timeout.connect(append)
    feeder.start()
    try:
        return watch(seconds, lambda: step_of(peer.toPlainText().splitlines()))
    finally:
        feeder.stop()
        flood.kill()
        flood.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=50_000, help="lines a second")
    parser.add_argument("--seconds", type=float, default=10, help="of each of the four parts")
    size = parser.parse_args()
    report = Report()
    find_a_screen()
    print("Qt on", application.prepare("light").platformName(), flush=True)
    rates = {"flood": size.rate, "quiet": 100}
    clients = {name: {"command": ["{python}", "flood.py", str(rates[name])]} for name in rates}
    with scratch_home() as (scratch, connection):
        fleet = write_fleet(scratch / "fleet", {"clients": clients}, flood=FLOOD)
        results = measure_window(connection, fleet, size.seconds)
        connection.quit()
        peer = measure_peer(fleet.with_name("flood.py"), size.rate, size.seconds)

    flood = f"{size.rate:,} lines a second, for {size.seconds:g} s each"
    report.table(flood, f"Longest pause (bar {BAR} ms)", "p99", "Memory")
    for name, each in {**results, "A plain `QPlainTextEdit`, following": peer}.items():
        report.row(
            name, f"{each.longest:.0f} ms", f"{each.p99:.0f} ms", f"{each.mebibytes:.0f} MiB"
        )
    report.bar("The longest pause", max(each.longest for each in results.values()) <= BAR)
    slowest = min(each.rate for each in results.values())
    report.bar(f"The flood kept its rate: {slowest:,.0f}", slowest >= 0.9 * size.rate)
    return report.conclude()


if __name__ == "__main__":
    sys.exit(main())
