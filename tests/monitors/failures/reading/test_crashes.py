"""Reading the dumps of a Python that crashed."""

import os

import pytest

from tests.monitors.failures.interpreters import pythons, stderr_of
from tests.monitors.failures.parsing import only, parse, places

DUMP = [
    "Windows fatal exception: access violation",
    "",
    "Thread 0x00000001 (most recent call first):",
    '  File "beat.py", line 6 in beat',
    "",
    "Current thread 0x00000002 (most recent call first):",
    '  File "bot.py", line 9 in observe',
    '  File "bot.py", line 17 in <module>',
]


@pytest.mark.skipif(os.name == "nt", reason="Windows may show a dialog for a crash")
@pythons()
def test_a_real_crash_is_a_failure(python, tmp_path):
    source = """
        import faulthandler
        def observe():
            faulthandler._sigsegv()
        faulthandler.enable()
        observe()
    """
    failure = only(stderr_of(source, tmp_path, python).splitlines())
    assert str(failure.root) == "Fatal Python error: Segmentation fault"
    assert [frame.function for frame in failure.root.frames] == ["<module>", "observe"]


@pytest.mark.parametrize("prefix", ["", "(pid=7) ", "12:00:01 ERROR "])
def test_only_the_current_thread_counts(prefix):
    failure = only([*(prefix + line for line in DUMP), "", "step 2"])
    assert (failure.origin, failure.root.type) == ("crash", "Windows fatal exception")
    assert places(failure.root) == [("bot.py", 17, "<module>"), ("bot.py", 9, "observe")]
    assert len(failure.lines) == len(DUMP)


def test_a_crash_needs_no_stack():
    assert only(DUMP[:1]).root.message == "access violation"


def test_a_dump_that_was_asked_for_is_no_failure():
    assert parse(["Timeout (0:00:05)!", *DUMP[2:]]) == []
