"""Stop on a real disk that is full to its last block, where not even a reserve is left."""

import json
import os
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from benchmarks.chaos.disks import Disk
from rlfleet.controller.connection import Connection
from rlfleet.controller.home import Home
from tests.fleets import CLIENT_ALONE, Fleets
from tests.needs import do_without
from tests.waiting import alive, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the disk is a tmpfs"),
]

WITH_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
QUIET = """
import time
print("stored before")
time.sleep(600)
"""


def test_each_new_controller_serves_and_stop_works(tmp_path, request):
    if subprocess.run([*WITH_OWN_MOUNTS, "true"]).returncode:
        do_without("needs a mount namespace")
    command = [*WITH_OWN_MOUNTS, sys.executable, "-m", __name__, tmp_path]
    subprocess.run(command, cwd=request.config.rootpath, check=True)


def leave_no_block(disk, home):
    """Not even by deleting our own files, as when another program takes all that is freed."""
    for file in (home.api_file, home.agent().folder / "enrolment.json"):
        os.link(file, disk.folder / file.name)
    reserve = home.controller().folder / "reserve"
    wait_for(reserve.exists, "the reserve")
    reserve.rename(disk.folder / "taken")
    with pytest.raises(OSError, match="No space"):
        (disk.folder / "ballast").write_bytes(bytes(16 * 2**20))


def stop_after_two_kills(disk, fleet):
    def serving():
        with suppress(FileNotFoundError):
            return json.loads(home.api_file.read_bytes()).get("pid")  # it is JSON at every moment

    home = fleet.connection.home
    fleet.run().wait_for_output("game-1", "stored before")
    game = fleet.process("game-1")["pid"]
    leave_no_block(disk, home)
    for _ in range(2):
        psutil.Process(killed := serving()).kill()
        wait_for(lambda: serving() not in (None, killed), "the agent's new controller")
        assert fleet.wait_until("game-1", state="running")["pid"] == game
    assert not fleet.stop()["active"]
    assert not alive(game)
    (disk.folder / "ballast").unlink()
    assert "stored before" in fleet.output()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with closing(Disk(folder / "disk", 8)) as disk:
        connection = Connection(Home(disk.folder / "home"))
        try:
            stop_after_two_kills(disk, Fleets(folder, connection).write(CLIENT_ALONE, client=QUIET))
        finally:
            (disk.folder / "ballast").unlink(missing_ok=True)
            connection.quit()
