"""A full disk costs lines, and neither a process nor the news of a death."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import psutil
import pytest

from rlfleet.controller import controller, exchange
from rlfleet.controller.connection import Connection, ControllerError
from rlfleet.controller.home import Home
from rlfleet.controller.hosts import identity
from rlfleet.controller.orders import Order, OrderBook
from rlfleet.controller.stored.store import Store
from rlfleet.launchers.agent.daemons import CONTROLLER
from rlfleet.launchers.agent.system import locks
from tests.controller.deliveries import PLAN
from tests.controller.wired import Side
from tests.fleets import CLIENT_ALONE
from tests.full_disks import needs_limits, no_room
from tests.waiting import wait_for

pytestmark = needs_limits


def test_a_death_is_told_at_once_and_its_successor_is_put_on_record_later(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    before = fleet.status()
    with no_room(before["hosts"][0]["agent_pid"]):
        psutil.Process(before["processes"][0]["pid"]).kill()
        pid = fleet.wait_until("game-1", state="running", restarts=1)["pid"]
        (incident,) = wait_for(fleet.incidents, "the incident")
    assert incident["trigger"] == "exit"
    (standing,) = fleets.connection.home.agent().folder.glob("runs/*/*/standing.json")
    wait_for(lambda: json.loads(standing.read_text())["pid"] == pid, "what the next agent needs")


def test_a_controller_that_finds_no_room_starts_once_there_is_some(tmp_path):
    home = Home(tmp_path)
    folder = home.controller().folder
    folder.mkdir()
    identity.load(folder)
    home.agent().folder.mkdir()
    command = [sys.executable, "-B", "-m", CONTROLLER, folder]
    with no_room():
        daemon = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    with daemon:
        try:
            assert any("Waiting for room" in line for line in daemon.stderr)
            daemon.rlimit(psutil.RLIMIT_FSIZE, psutil.Process().rlimit(psutil.RLIMIT_FSIZE))
            wait_for((folder / "reserve").exists, "a reserve for the next")
            assert json.loads(home.api_file.read_text())["pid"] == daemon.pid
        finally:
            daemon.kill()


def test_while_none_can_start_a_command_names_the_full_disk(tmp_path, monkeypatch):
    home = Home(tmp_path)
    home.controller().folder.mkdir()
    monkeypatch.setattr(exchange, "_FULL_DISK_TIME", -1)
    monkeypatch.setattr(exchange, "_LOADING_TIME", 0.2)
    lock = locks.acquire(home.controller().lock_file)  # as one that waits for room does
    try:
        with no_room(), pytest.raises(ControllerError) as full:
            Connection(home).stop(tmp_path)
        with pytest.raises(ControllerError, match="did not start"):
            Connection(home).stop(tmp_path)
    finally:
        locks.release(lock)
    assert f"The disk of {tmp_path} is full" in str(full.value)


def test_a_new_controller_waits_for_room_however_long_and_ends_no_run(tmp_path, monkeypatch):
    home, fleet = Home(tmp_path), tmp_path / "fleet.toml"
    home.controller().folder.mkdir()
    Store.create(tmp_path / "runs/night/0001", fleet, PLAN, fresh=False, auto_restart=True).close()
    book = OrderBook(home.controller().folder)
    book.orders.append(Order(str(fleet), "night/0001", PLAN, None, True))
    book.commit()
    loop, pauses = Side(), []

    def pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 3:
            fullness.close()

    monkeypatch.setattr(controller, "_REOPENING_TIME", -1)
    monkeypatch.setattr(time, "sleep", pause)
    with ExitStack() as fullness:
        fullness.enter_context(no_room())
        runs = loop.do(lambda: controller.Controller(home)).runs
    loop.die()
    with closing(runs[fleet]):
        assert len(pauses) == 3


def test_the_wait_for_room_is_not_held_against_the_agent(tmp_path, monkeypatch):
    home, loop = Home(tmp_path), Side()
    home.controller().folder.mkdir()
    new = loop.do(lambda: controller.Controller(home))
    local = new.host("local")
    an_hour_on = time.monotonic() + 3600
    monkeypatch.setattr(time, "monotonic", lambda: an_hour_on)
    loop.do(new.count_silence)
    loop.die()
    assert local.silence == 0


def test_a_stop_that_the_disk_refused_is_not_undone_by_the_next_controller(tmp_path):
    book = OrderBook(tmp_path)
    book.orders += [Order(name, f"{name}/0001", PLAN, None, True) for name in ("day", "night")]
    book.commit()

    with no_room():
        book.orders.pop()
        book.commit()
    book.retry_refused_write()
    assert [order.run for order in OrderBook(tmp_path).orders] == ["day/0001"]

    with no_room():
        book.orders.pop()
        book.commit()
    assert OrderBook(tmp_path).orders == []
