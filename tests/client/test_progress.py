"""`heartbeat` and `report` never harm the program that calls them."""

import os
import socket
import subprocess
import sys

CALLS = """
from rlfleet.client import heartbeat, report
for _ in range(3):
    heartbeat()
    report(step=1, reward=2.0, level="forest")
print("done")
"""


def run(prelude="", **variables):
    env = {**os.environ, **variables}
    command = [sys.executable, "-c", prelude + CALLS]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_outside_a_fleet_they_do_nothing():
    result = run()
    assert (result.stdout, result.stderr) == ("done\n", "")


def test_neither_a_missing_agent_nor_a_value_that_is_no_number_ends_the_program(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = run(
            RLFLEET_REPORT_ADDRESS=f"{unused.getsockname()[1]}:token",
            RLFLEET_HEARTBEAT_FILE=str(tmp_path / "gone" / "beat"),
        )
    assert result.stdout == "done\n"
    (notice,) = result.stderr.splitlines()
    assert "level" in notice


def test_a_notice_that_cannot_be_written_does_not_end_the_program():
    result = run("import sys; sys.stderr.close()", RLFLEET_REPORT_ADDRESS="no port")
    assert result.stdout == "done\n"
