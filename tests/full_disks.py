"""A disk that takes nothing more, for one process and those that it starts. Only on Linux."""

from contextlib import contextmanager

import psutil
import pytest

needs_limits = pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit a process's files")


@contextmanager
def no_room(pid=None):
    process = psutil.Process(pid)
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, before)
