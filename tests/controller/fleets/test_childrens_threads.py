"""A thread that dies in a subprocess shows in its parent's output, but is not the parent's."""

import pytest

from tests.waiting import wait_for

pytestmark = [pytest.mark.shared_home, pytest.mark.portable]

BOT = """
import errno, os, subprocess, sys, threading, time

def fail(error):
    raise error

def lose(error):
    thread = threading.Thread(target=fail, args=[error])
    thread.start()
    thread.join()

if sys.argv[1] == "child":
    lose(OSError(errno.ENOSPC, "No space left on device"))
    sys.exit()
subprocess.run([sys.executable, __file__, "child"])
while not os.path.exists("go"):
    time.sleep(0.05)
time.sleep(1)  # two deaths at one moment are not told apart
lose(MemoryError())
time.sleep(3600)
"""


def test_only_the_programs_own_thread_is_an_incident(fleets, connection):
    command = 'command = ["{python}", "client.py", "parent"]'
    fleet = fleets.write(f"[clients.bot]\n{command}\n", client=BOT).run()
    wait_for(lambda: connection.failures(fleet.folder), "the child's failure")

    (fleet.folder / "go").touch()

    (incident,) = wait_for(fleet.incidents, "an incident")
    assert "lost a thread: MemoryError" in incident["summary"]
