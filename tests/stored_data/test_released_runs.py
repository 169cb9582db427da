"""The run and the enrolment that each release left in `released/` still open, and open whole.

`tools/keep_stored_data.py` wrote them, and says what happened in that run.
"""

import asyncio
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from rlfleet.controller.home import Home
from rlfleet.controller.orders import OrderBook
from rlfleet.launchers.agent.kit.folders import read_enrolment
from rlfleet.launchers.ports import pick_port
from tests.checkout import RELEASED
from tests.controller.callers import Caller, states, until
from tests.fleets import Fleet

RELEASES = sorted(RELEASED.glob("[0-9]*"))
GAME = "game-1@vm1"

pytestmark = pytest.mark.parametrize("kept", RELEASES, ids=lambda folder: folder.name)


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}


def restore(kept, connection, tmp_path):
    """As if that release had been used on this machine. Returns the fleet and the kit."""
    home = connection.home
    fleet = Fleet(shutil.copytree(kept / "fleet", tmp_path.resolve() / "fleet"), connection)
    (runs,) = (kept / "home" / "runs").iterdir()
    fleet.run_dir = shutil.copytree(runs, home.runs_of(fleet.path)) / "0001"
    folder = shutil.copytree(kept / "home" / "controller", home.controller().folder)
    port = pick_port()  # its own may be taken here
    hosts = json.loads((folder / "hosts.json").read_bytes())
    (folder / "hosts.json").write_text(json.dumps(hosts | {"port": port}))
    return fleet, replace(read_enrolment(kept / "kit"), port=port)


def test_its_run_is_read_whole_and_left_as_it_is_and_its_kit_is_let_in(kept, connection, tmp_path):
    fleet, enrolment = restore(kept, connection, tmp_path)
    before = contents(fleet.run_dir)

    (host,) = connection.hosts()["hosts"]
    assert (host["name"], host["machine"], host["awaits_kit"]) == ("vm1", "sample", False)

    async def call():
        await Caller.call(enrolment)
        await until(lambda: states(connection) == {"vm1": "online"})

    asyncio.run(call())

    status = fleet.status()
    assert (status["fleet"], status["state"]) == ("kept", "stopped")
    assert {it["name"]: it["restarts"] for it in status["processes"]} == {"server": 0, GAME: 1}
    for name in ("server", GAME):
        (log,) = (fleet.run_dir / "logs" / name).iterdir()
        read = ("{time} {attempt} {stream} {text}\n".format(**line) for line in fleet.lines(name))
        assert "".join(read).encode() == log.read_bytes()
    assert {"saved", "partie gagnée, 勝った"} <= set(fleet.output())
    assert fleet.series() == {
        "reward": [[100, 10], [200, 20], [300, 30]],
        "bc_loss": [[100, 1], [200, 1 / 2], [300, 1 / 3]],
        f"score/{GAME}": [[1, 0.5], [2, 1]],
    }
    (incident,) = connection.incidents(fleet.path, evidence=True)
    assert (incident["action"], "the game is gone" in incident["summary"]) == ("restarted", True)
    assert incident["evidence"]
    (failure,) = connection.failures(fleet.path)
    assert (failure["count"], failure["processes"]) == (1, [GAME])
    versions = connection.versions(fleet.path)
    assert versions["rlfleet"] == kept.name.partition("-")[0]
    assert "stop_timeout" not in versions["fleet_file"]
    assert [it["fleet_file"] for it in versions["edits"]] == [fleet.path.read_text("utf-8")]
    (run,) = connection.runs(fleet.path)["runs"]
    assert (run["number"], run["condition"], run["incidents"]) == (1, "sound", 1)
    for route in ("glance", "uptime", "timeline"):
        assert connection.read(route, fleet.path)[route]
    assert contents(fleet.run_dir) == before
    assert (fleet.run_dir.with_name("checkpoints-0001") / "model.bin").read_bytes() == b"\r\n\n"


def test_its_orders_are_understood(kept, tmp_path):
    shutil.copy(kept / "orders-in-mid-run.json", tmp_path / "orders.json")
    (order,) = OrderBook(tmp_path).orders
    assert (order.phase, order.joined, order.edits) == ("running", ["local", "vm1"], 1)
    assert [(it.name, it.host) for it in order.specs] == [("server", "local"), (GAME, "vm1")]
    assert order.specs[1].stop_timeout == 20


@pytest.mark.skipif(os.name != "posix", reason="the kept fleet had a POSIX path")
def test_its_runs_are_looked_for_where_it_put_them(kept):
    assert Home(kept / "home").runs_of(Path("/sample/fleet/fleet.toml")).is_dir()
