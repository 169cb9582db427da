"""Heeds the signals to stop, and ends a program at once, however it went.

Python's own shutdown is slow after RLlib's imports, and waits for any thread that a user's module
has left running.
"""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn


def on_stop(handler: Any) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), handler)


def ignore_stops() -> None:
    """For the learner's descendants: it saves, and then they end with it."""
    on_stop(signal.SIG_IGN)


def run_and_leave(main: Callable[[], int]) -> NoReturn:
    code = 1
    try:
        code = main()
    except SystemExit as asked:
        if isinstance(asked.code, int):
            code = asked.code
        else:
            traceback.print_exc()
    except BaseException:
        traceback.print_exc()
    finally:
        leave(code)


def leave(code: int) -> NoReturn:
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)
