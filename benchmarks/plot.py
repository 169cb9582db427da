"""Times a redraw of a plot with a million points, beside pyqtgraph with the same curves."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PySide6.QtWidgets import QApplication, QWidget

from rlfleet.app.window import application
from rlfleet.app.window.plots.board import Board
from rlfleet.app.window.plots.curve import Stretch
from rlfleet.app.window.plots.envelope import Numbers
from rlfleet.app.window.plots.smoothing import Average

from .gauges import mebibytes
from .report import Report
from .screens import rest

BAR = 16  # milliseconds
SIZE = 1200, 500
SECONDS = 2.0  # of CPU for each row, or three redraws if they take longer
SMOOTHING = 0.6


def rewards(count: int) -> Numbers:
    """As noisy as single episodes are, so that every column of pixels is full."""
    noise = np.random.default_rng(1).normal(0, 60, count)
    return (500 * (1 - np.exp(-3 * np.arange(count) / count)) + noise).round(2)


def timed(report: Report, name: str, redraw: Callable[[int], object]) -> float:
    """Prints a row, and returns the mean CPU time, which Windows counts too coarsely for more."""
    redraw(0)
    walls, began = [], time.thread_time()
    while time.thread_time() - began < SECONDS or len(walls) < 3:
        start = time.perf_counter()
        redraw(len(walls) + 1)
        walls.append(1000 * (time.perf_counter() - start))
    cpu = 1000 * (time.thread_time() - began) / len(walls)
    report.row(name, *(f"{each:,.1f}" for each in (cpu, statistics.median(walls), max(walls))))
    return cpu


def show(widget: QWidget) -> None:
    widget.resize(*SIZE)
    widget.show()
    rest(0.2)


def ours(report: Report, values: Numbers, folder: Path) -> None:
    count, table = len(values), folder / "progress.csv"
    rows = (f"{step},{value}\n" for step, value in enumerate(values.tolist()))
    with table.open("w") as file:
        file.write("step,reward\n")
        file.writelines(rows)
    board = Board(None, table, folder)
    board.choices.pin("bc_loss", False)
    board.choices.set_smoothing(SMOOTHING)
    show(board)
    while board.sources.progress is not None:
        rest(0.1)
    gaze, whole = board.gaze, board.subject("reward").whole
    assert whole.high == count - 1

    def row(name: str, change: Callable[[int], object]) -> float:
        return timed(report, name, lambda turn: (change(turn), QApplication.processEvents()))

    def zoom(turn: int) -> None:
        gaze.look_at(Stretch("steps", 1 + turn % 100, count - 1), whole)

    def smooth(turn: int) -> None:
        board.choices.set_smoothing(SMOOTHING + turn % 2 / 10)

    slowest = row("RL Fleet: zoom, with all points in view", zoom)
    before = mebibytes(psutil.Process())
    row("RL Fleet: move the crosshair", lambda turn: gaze.point("steps", turn * 997 % count))
    gaze.point("steps", None)
    board.choices.set_logarithmic("reward", True)
    slowest = max(slowest, row("RL Fleet: zoom, on a log scale", zoom))
    board.choices.set_logarithmic("reward", False)
    grown = mebibytes(psutil.Process()) - before
    slowest = max(slowest, row("RL Fleet: smooth anew", smooth))
    began = time.process_time()
    rest(2)
    idle = 100 * (time.process_time() - began) / 2
    aside = f"RL Fleet: {grown:+.1f} MiB over those redraws, {idle:.2f}% of a core idle"
    report.row(aside, "", "", "")
    report.bar(f"A redraw of all points within {BAR} ms", slowest <= BAR)
    board.sources.close()
    board.hide()


def peer(report: Report, values: Numbers, reduces: bool) -> None:
    import pyqtgraph as pg

    smoothed, steps = np.empty(len(values)), np.arange(len(values), dtype=np.float64)
    Average(SMOOTHING).add(values, smoothed)
    widget: Any = pg.PlotWidget()
    widget.setDownsampling(auto=reduces, mode="peak")
    widget.setClipToView(reduces)
    widget.plot(steps, values, pen=(31, 95, 209, 77))
    widget.plot(steps, smoothed, pen=(31, 95, 209))
    show(widget)

    def zoom(turn: int) -> None:
        widget.setXRange(1 + turn % 100, len(values) - 1, padding=0)
        QApplication.processEvents()

    how = "with its peak downsampling" if reduces else "plain"
    timed(report, f"pyqtgraph {pg.__version__}, {how}: zoom", zoom)
    widget.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=1_000_000)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application.prepare("light")
    values = rewards(options.points)
    report = Report()
    report.table(
        f"Milliseconds for {options.points:,} points", "CPU, mean", "Wall, median", "Worst"
    )
    with tempfile.TemporaryDirectory() as folder:
        ours(report, values, Path(folder))
    for reduces in () if options.no_peer else (True, False):
        peer(report, values, reduces)
    return report.conclude()


if __name__ == "__main__":
    sys.exit(main())
