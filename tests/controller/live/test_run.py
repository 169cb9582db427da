"""A live run in this process, on a loop that turns only when the test says so."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from rlfleet.controller.controller import Controller
from rlfleet.controller.home import Home
from rlfleet.controller.orders import Order
from rlfleet.controller.stored.store import FILE_NAME, Store
from rlfleet.launchers.agent.wire.link import SILENCE_LIMIT
from rlfleet.launchers.plan import LOCAL
from tests.controller.deliveries import PLAN
from tests.controller.wired import Side

pytestmark = pytest.mark.portable


@pytest.fixture
def loop():
    yield (loop := Side())
    loop.die()


@pytest.fixture
def controller(loop, tmp_path):
    home = Home(tmp_path)
    home.controller().folder.mkdir()
    return loop.do(lambda: Controller(home))


@pytest.fixture
def run(loop, controller, tmp_path):
    fleet, folder = tmp_path / "fleet.toml", tmp_path / "runs" / "night" / "0001"
    with closing(Store.create(folder, fleet, PLAN, fresh=False, auto_restart=True)) as store:
        order = Order(str(fleet), "night/0001", PLAN, None, True)
        yield loop.do(lambda: controller.begin(order, store))


@pytest.mark.parametrize("turns", range(4))
def test_probing_ends_with_the_run_however_soon_after_a_change(loop, controller, run, turns):
    async def change_and_end():
        run.verdicts.hurry()
        for _ in range(turns):
            await asyncio.sleep(0)
        controller.end(run)

    loop.do(change_and_end)
    assert not asyncio.all_tasks(loop)


def test_an_outage_that_could_not_be_stored_at_the_time_is_stored_later(loop, controller, run):
    def take_note(is_online):
        host.is_online, host.offline_for = is_online, 0 if is_online else SILENCE_LIMIT
        loop.do(lambda: controller.host_changed(host, came_or_went=True))

    host = controller.host(LOCAL)
    take_note(is_online=True)
    take_note(is_online=False)
    with closing(sqlite3.connect(run.store.folder / FILE_NAME)) as editor:
        editor.execute("BEGIN IMMEDIATE")
        for is_online in (True, False, True):
            take_note(is_online)
    loop.do(lambda: controller.host_changed(host, came_or_went=False))
    assert [outage.ended is not None for outage in run.store.outages()] == [True, True]
