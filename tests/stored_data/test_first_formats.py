"""What version 1 of the formats stored, as that release wrote it, still opens whole."""

import json
import sqlite3
from contextlib import closing

import pytest

from rlfleet.controller.orders import OrderBook
from tests.checkout import RELEASED
from tests.fleets import CLIENT_ALONE

STORED = RELEASED / "version_1"


@pytest.fixture
def old(fleets):
    fleet = fleets.write(CLIENT_ALONE)
    fleet.run_dir = fleets.connection.home.runs_of(fleet.path) / "0001"
    fleet.run_dir.mkdir(parents=True)
    with closing(sqlite3.connect(fleet.run_dir / "run.sqlite")) as db:
        db.executescript((STORED / "run.sql").read_text())
    return fleet


def assert_whole(fleet):
    assert fleet.series()["reward"] == [[1, 2.5], [1, 2.5]]
    assert "the game is gone" in fleet.incidents()[0]["summary"]


@pytest.mark.shared_home
def test_an_ended_run_is_read_and_left_as_it_is(old):
    content = (old.run_dir / "run.sqlite").read_bytes()
    assert_whole(old)
    assert old.process("game-1")["restarts"] == 1
    assert (old.run_dir / "run.sqlite").read_bytes() == content


def test_a_live_run_is_carried_on(old):
    folder = old.connection.home.controller().folder
    folder.mkdir()
    OrderBook(folder).commit()
    this_boot = json.loads((folder / "orders.json").read_text())
    orders = json.loads((STORED / "orders.json").read_text())
    orders.update(booted=this_boot["booted"], logon=this_boot["logon"])
    (order,) = orders["orders"]
    order.update(fleet_file=str(old.path), run=f"{old.run_dir.parent.name}/0001")
    order["plan"]["processes"][0]["launch"]["cwd"] = str(old.folder)
    (folder / "orders.json").write_text(json.dumps(orders))

    old.wait_until("game-1", state="running", attempt=3)

    assert_whole(old)
    with closing(sqlite3.connect(old.run_dir / "run.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM outages").fetchone() == (0,)
