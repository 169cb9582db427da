"""Takes the time of some work, and the CPU time and memory of a process."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

PATIENCE = 300
MIB = 2**20


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    began = clock()
    work()
    return clock() - began


def wait(condition: Callable[[], object], what: str, pause: float = 0.1) -> float:
    """The seconds until the condition holds. The benchmark ends if it never does."""
    began = time.perf_counter()
    while not condition():
        if time.perf_counter() - began > PATIENCE:
            sys.exit(f"{what}: not within {PATIENCE} s.")
        time.sleep(pause)
    return time.perf_counter() - began


def cpu_seconds(process: psutil.Process) -> float:
    if sys.platform == "linux":  # whose /proc counts in hundredths, too coarse for an idle process
        return time.clock_gettime(~process.pid << 3 | 2)  # what clock_getcpuclockid() gives
    return sum(process.cpu_times()[:2])


def mebibytes(process: psutil.Process) -> float:
    return process.memory_info().rss / MIB


def own_mebibytes(process: psutil.Process) -> float:
    """For growth. It leaves out the pages of files, which the system takes back as it likes."""
    if sys.platform == "win32":
        return process.memory_info().private / MIB
    return _from_status(process, "RssAnon", "VmSwap")


def peak_mebibytes(process: psutil.Process) -> float:
    """The system's own high-water mark, so that no peak falls between two looks."""
    if sys.platform == "win32":  # where a venv's python.exe only starts the real one
        return max(each.memory_info().peak_wset for each in [process, *process.children()]) / MIB
    return _from_status(process, "VmHWM")


def _from_status(process: psutil.Process, *names: str) -> float:
    lines = Path(f"/proc/{process.pid}/status").read_text(encoding="utf-8").splitlines()
    return sum(int(line.split()[1]) / 1024 for line in lines if line.startswith(names))
