"""Makes all of a host's trials side by side, within a time limit. As a program, it prints JSON."""

from __future__ import annotations

import json
import locale
import platform
import struct
import sys
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Callable, Mapping

from ..programs import software
from ..programs.activation import Installation
from ..system import desktop
from ..system.wine import is_wine
from ..threads import in_background
from . import processes
from .bench import Bench
from .long_paths import long_paths
from .ports import ports
from .results import REPORT_IT, Examination, Result, Settled, anonymous

Trial = Callable[[Bench], Result]

_CLEARING_TIME = 10.0
TIME_LIMIT = 30.0
TRIALS: dict[str, Trial] = {
    "tree-ends-with-attempt": processes.tree_ends_with_attempt,
    "tree-ends-with-agent": processes.tree_ends_with_agent,
    "ctrl-c": processes.ctrl_c,
    "ports": ports,
    "long-paths": long_paths,
}


def examine(trials: Mapping[str, Trial] = TRIALS, limit: float = TIME_LIMIT) -> Examination:
    began = time.monotonic()
    benches: dict[str, Bench] = {}
    work: dict[str, Future[Result]] = {}
    checks: dict[str, Result] = {}
    try:
        for name, trial in trials.items():
            try:
                benches[name] = Bench()
            except OSError as error:
                advice = "Free some space for temporary files, or set TEMP to another folder."
                checks[name] = Result("untried", f"It has no scratch folder: {error}", advice)
            else:
                work[name] = in_background(trial, benches[name])
        wait_until(began + limit, *work.values())
        checks.update({name: _result_of(each, limit) for name, each in work.items()})
    finally:
        clearing = {bench.folder: in_background(bench.clear) for bench in benches.values()}
        wait_until(time.monotonic() + _CLEARING_TIME, *clearing.values())
    left = [str(folder) for folder, each in clearing.items() if not _came_true(each)]
    if left:
        evidence = f"These could not be removed: {', '.join(left)}"
        checks["clearing-up"] = Result("warning", evidence, "Delete them in a minute.")
    return Examination(_facts(), checks).reworded(anonymous)


def wait_until(deadline: float, *futures: Future[Any]) -> None:
    """In short waits, since on Windows Ctrl+C does not end one."""
    while wait(futures, 0.1).not_done and time.monotonic() < deadline:
        pass


def _came_true(future: Future[bool]) -> bool:
    return future.done() and not future.exception() and future.result()


def _result_of(future: Future[Result], limit: float) -> Result:
    if not future.done():
        advice = "Try again when the machine is less busy. If it stays so, report it as a bug."
        return Result("untried", f"It had not finished after {limit:g} s.", advice)
    try:
        return future.result()
    except Settled as early:
        return early.result
    except Exception as error:
        return Result("untried", f"It broke down: {type(error).__name__}: {error}", REPORT_IT)


def _facts() -> dict[str, str]:
    bits, kind = 8 * struct.calcsize("P"), Installation.at(sys.prefix).kind
    facts = {
        "system": software.system() + (" (Wine)" if is_wine() else ""),
        "python": f"{platform.python_version()}, {bits}-bit, {kind}",
        "encoding": _encoding(),
    }
    if obstacle := desktop.obstacle():
        facts["desktop"] = obstacle
    return facts


def _encoding() -> str:
    """The system's, which users' programs get, and not that of our own UTF-8 mode."""
    if sys.version_info >= (3, 11):
        return locale.getencoding()
    with suppress(ValueError):
        return locale.getdefaultlocale()[1] or "unknown"
    return "unknown"


if __name__ == "__main__":
    print(json.dumps(asdict(examine())))
