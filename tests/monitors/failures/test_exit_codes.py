"""Exit codes and signals, in words."""

import signal
import sys

import pytest

from rlfleet.monitors.failures.exit_codes import describe_exit


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (0, "ended with code 0"),
        (1, "ended with code 1"),
        (-9, "was killed by SIGKILL"),
        (-40, "was killed by signal 40"),
        (3221225477, "crashed with 0xC0000005 (access violation)"),
        (-1073741819, "crashed with 0xC0000005 (access violation)"),
        (0xC0000999, "crashed with 0xC0000999"),
        (0xC000013A, "was ended by Ctrl+C"),
        (4294967295, "ended with code -1"),
        (0x80004005, "ended with code 0x80004005"),
    ],
)
def test_exit_codes_are_put_into_words(code, words):
    assert describe_exit(code) == words


@pytest.mark.skipif(sys.platform != "linux", reason="the numbers are Linux's")
def test_signals_have_the_names_that_the_system_gives_them():
    for number in range(1, 16):
        assert describe_exit(-number) == f"was killed by {signal.Signals(number).name}"
