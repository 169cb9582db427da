"""A cap on the memory of a real process, for the tests of limits."""

import subprocess
import sys

import psutil
import pytest

from tests.app.cli.shell import COMMAND

CAPPED = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the cap is a limit of Linux's"),
]

KIB, MIB = 2**10, 2**20
CAP = 384 * MIB  # of each process, counting what it has only reserved, such as its threads' stacks


def cap(pid):
    psutil.Process(pid).rlimit(psutil.RLIMIT_DATA, (CAP, psutil.RLIM_INFINITY))


def command(*words):
    """The exit status and all that it said."""
    ended = subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, preexec_fn=lambda: cap(None)
    )
    assert "Traceback" not in ended.stderr
    return ended.returncode, ended.stdout + ended.stderr
