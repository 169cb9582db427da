"""Times the window's start, its pauses, its idle cost and its memory, beside an empty Qt window."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from rlfleet.controller.connection import Connection

from ..fleets import CHECKOUT, scratch_home, write_fleet
from ..gauges import cpu_seconds, own_mebibytes, wait
from ..report import Report
from ..screens import find_a_screen

PROBE = f"{__package__}.probe"
STARTS = 7
SECONDS = 30  # of watching the pauses, and the idle cost
SETTLING = 10

# It reports, prints and beats at an interval, and crashes once in about that many turns.
GAME = """
import itertools, random, sys, time
from rlfleet.client import heartbeat, report

interval, life = map(float, sys.argv[1:])
try:
    for turn in itertools.count():
        heartbeat()
        if interval:
            step = int(10 * time.time()) % 10**8
            report(step=step, reward=random.gauss(turn, 9), loss=1 / (turn + 1))
            print("episode", turn, "ended", flush=True)
        if life and random.random() < 1 / life:
            raise ConnectionResetError("the game closed the connection")
        time.sleep(interval or 1)
except KeyboardInterrupt:
    pass
"""


class Bench:
    def __init__(self, scratch: Path, connection: Connection) -> None:
        self.connection = connection
        self.report = Report()
        self._scratch = scratch

    def row(self, what: str, ours: float, peer: float, bar: float, unit: str) -> None:
        self.report.row(what, f"{ours:.3g}{unit}", f"{peer:.3g}{unit}", f"{bar:g}{unit}")
        self.report.bar(what, ours <= bar)

    @contextmanager
    def running(self, count: int, interval: float, life: float = 0) -> Iterator[Path]:
        game = {"command": ["{python}", "game.py", str(interval), str(life)], "count": count}
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        fleet = write_fleet(folder, {"clients": {"game": game}}, game=GAME)

        def all_beat() -> bool:
            processes = self.connection.status(fleet)["processes"]
            return all(each["heartbeat_age"] is not None for each in processes)

        self.connection.start(fleet)
        wait(all_beat, "The fleet's start", pause=0.5)
        yield fleet
        self.connection.stop(fleet)

    @contextmanager
    def window(self, fleet: Path | None, seconds: float = 0) -> Iterator["Window"]:
        """With no fleet, an empty Qt window."""
        command = [sys.executable, "-m", PROBE, str(seconds), *([fleet] if fleet else [])]
        began = time.time()
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=CHECKOUT) as process:
            try:
                yield Window(process, began)
            finally:
                process.kill()


class Window:
    def __init__(self, process: subprocess.Popen[bytes], began: float) -> None:
        self._process = process
        self.shown_after = self.said()["shown"] - began

    def said(self) -> dict[str, float]:
        line = self._process.stdout and self._process.stdout.readline()
        return json.loads(line) if line else sys.exit("The window closed too soon.")

    def cpu_seconds(self) -> float:
        return sum(map(cpu_seconds, self._tree()))

    def mebibytes(self) -> float:
        return sum(map(own_mebibytes, self._tree()))

    def _tree(self) -> list[psutil.Process]:
        """On Windows, a venv's python.exe runs the interpreter as its child."""
        top = psutil.Process(self._process.pid)
        return [top, *(each for each in top.children() if PROBE in each.cmdline())]


def start(bench: Bench) -> None:
    with bench.running(4, interval=1) as fleet:
        times: dict[Path | None, list[float]] = {fleet: [], None: []}
        for _ in range(STARTS):
            for which, taken in times.items():
                with bench.window(which) as window:
                    taken.append(window.shown_after)
    ours, peer = map(statistics.median, times.values())
    bench.row("Launch to first paint, median", ours, peer, 1.5, " s")
    bench.row(f"The worst of {STARTS}", max(times[fleet]), max(times[None]), 1.5, " s")


def pauses(bench: Bench) -> None:
    with (
        bench.running(200, interval=1, life=1000) as fleet,
        bench.window(fleet, SECONDS) as window,
        bench.window(None, SECONDS) as empty,
    ):
        ours, peer = window.said(), empty.said()
    bench.row("200 processes report: p99 pause", ours["p99"], peer["p99"], 100, " ms")
    bench.row("The longest pause", ours["longest"], peer["longest"], 100, " ms")


def idle(bench: Bench) -> None:
    def share(what: str, *windows: Window) -> None:
        time.sleep(SETTLING)
        before = [window.cpu_seconds() for window in windows]
        time.sleep(SECONDS)
        ours, peer = (w.cpu_seconds() - was for w, was in zip(windows, before, strict=True))
        bench.row(what, 100 * ours / SECONDS, 100 * peer / SECONDS, 1, "%")

    with (
        bench.running(4, interval=0) as fleet,
        bench.window(fleet) as window,
        bench.window(None) as empty,
    ):
        share("CPU while four clients only send heartbeats", window, empty)
        bench.connection.stop(fleet)
        share("CPU while the fleet is stopped", window, empty)


def memory(bench: Bench, minutes: float) -> None:
    """The first sixth fills the log pane and the caches."""
    with (
        bench.running(20, interval=1, life=1000) as fleet,
        bench.window(fleet) as window,
        bench.window(None) as empty,
    ):
        sizes = []
        for _ in range(6):
            time.sleep(10 * minutes)
            sizes.append((window.mebibytes(), empty.mebibytes()))
    ours, peer = (100 * (last / first - 1) for first, last in zip(sizes[0], sizes[-1], strict=True))
    course = ", ".join(f"{size:.1f}" for size, _ in sizes)
    bench.row(f"Growth in {minutes:g} minutes ({course} MiB)", ours, peer, 5, "%")


def main() -> int:
    parts: dict[str, Callable[[Bench], None]] = {"start": start, "pauses": pauses, "idle": idle}
    parts["memory"] = lambda bench: memory(bench, chosen.minutes)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--minutes", type=float, default=60, help="of watching the memory")
    chosen = parser.parse_args()
    find_a_screen()
    with scratch_home() as (scratch, connection):
        bench = Bench(scratch, connection)
        bench.report.table("", "RL Fleet", "An empty Qt window", "bar")
        for name in chosen.only:
            parts[name](bench)
    return bench.report.conclude()


if __name__ == "__main__":
    sys.exit(main())
