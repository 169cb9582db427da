"""A host stays awake while it has a share in a run. A script stands in for systemd-inhibit."""

import ctypes
import os
import sys

import pytest

from rlfleet.launchers.agent.system import shutdown
from rlfleet.launchers.agent.system.awake import Awake
from tests.waiting import alive, wait_for

windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
linux = pytest.mark.skipif(sys.platform == "win32", reason="needs Linux")

INHIBIT = """#!/bin/sh
echo $$ "$1" >>"$0.log"
case $1 in {refused}) exit 1 ;; esac
shift 3
exec "$@"
"""


@pytest.fixture
def inhibit(tmp_path, monkeypatch):
    """Installs it, and gives a function that lists its calls as (pid, lock)."""

    def install(refused):
        script, log = tmp_path / "systemd-inhibit", tmp_path / "systemd-inhibit.log"
        script.write_text(INHIBIT.format(refused=refused))
        script.chmod(0o755)
        log.touch()
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        return lambda: [(int(a), b) for a, b in map(str.split, log.read_text().splitlines())]

    return install


@linux
@pytest.mark.slow
def test_the_lock_ends_with_the_run_or_with_a_killed_agent(inhibit, own_host, tmp_path):
    calls = inhibit(refused="nothing")
    own_host.start_agent()
    client = own_host.launch_python(tmp_path, "import time; time.sleep(600)")
    ((first, lock),) = wait_for(calls, "the lock")
    assert (alive(first), lock) == (True, "--what=idle:sleep")

    client.stop()
    own_host.state([])
    wait_for(lambda: not alive(first), "the lock to end with the run")

    own_host.launch_python(tmp_path, "import time; time.sleep(600)")
    ((second, _),) = wait_for(lambda: calls()[1:], "the next lock")
    own_host.kill_agent()
    wait_for(lambda: not alive(second), "the lock to end with the agent")


@linux
def test_a_refused_lock_is_followed_by_a_weaker_one_and_then_by_none(inhibit, caplog):
    calls, awake = inhibit(refused="*"), Awake()
    caplog.set_level("INFO")

    wait_for(lambda: awake.keep(True, False) or "may sleep" in caplog.text, "it to give up")
    awake.keep(True, False)

    assert [lock for _, lock in calls()] == ["--what=idle:sleep", "--what=idle"]


@windows
@pytest.mark.parametrize(
    ("system", "display", "needs"),
    [(True, True, 0x80000003), (True, False, 0x80000001), (False, False, 0x80000000)],
)
def test_windows_is_told_what_is_needed_when_that_changes(system, display, needs):
    exchange = ctypes.WinDLL("kernel32").SetThreadExecutionState
    exchange.restype, exchange.argtypes = ctypes.c_uint32, [ctypes.c_uint32]
    awake = Awake()

    awake.keep(not system, not display)
    awake.keep(system, display)
    assert exchange(0x80000002) == needs
    awake.keep(system, display)
    assert exchange(0x80000000) == 0x80000002


@windows
def test_a_daemon_is_ended_first_at_a_shutdown_and_sees_none_now():
    level, flags = ctypes.c_uint32(), ctypes.c_uint32()

    shutdown.go_first()

    ctypes.WinDLL("kernel32").GetProcessShutdownParameters(ctypes.byref(level), ctypes.byref(flags))
    assert (level.value, shutdown.is_under_way()) == (0x3FF, False)
