"""A lock that the system holds for a process, and so lets go however the process ends."""

from __future__ import annotations

import os
import sys
import time
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def release(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)  # closing alone may let go only later
        os.close(descriptor)

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    release = os.close


def acquire(path: Path, patience: float = 0.0) -> int | None:
    """Take the lock until `release`, or this process's end. Returns its descriptor, or None."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + patience
    while True:
        try:
            _lock(descriptor)
        except (BlockingIOError, PermissionError):
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return None
            time.sleep(0.01)
        else:
            return descriptor


def is_held(path: Path) -> bool:
    """Looking takes the lock for an instant, so whoever wants to keep it needs some patience."""
    try:
        descriptor = acquire(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    if descriptor is not None:
        release(descriptor)
    return descriptor is None
