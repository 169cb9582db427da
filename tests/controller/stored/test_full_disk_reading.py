"""A past run can be read, and so weighed and deleted, when the disk takes nothing more."""

import sqlite3

import pytest

from rlfleet.controller.glance.tally import Tallies
from rlfleet.controller.stored.store import FILE_NAME, Store
from rlfleet.controller.timeline.bands import Question, Timelines
from tests.full_disks import needs_limits, no_room
from tests.stored_runs import StoredRun

pytestmark = needs_limits


@pytest.fixture
def run(tmp_path):
    run = StoredRun(tmp_path / "50% #1?" / "0001", tmp_path / "fleet.toml", "server")
    run.went((0, "starting"), (1, "running"), (9, "stopped"))
    yield run
    run.store.close()


def test_a_closed_run_is_read_whole(run):
    run.store.close()
    with no_room(), Store.reading(run.folder) as store:
        assert [each.state for each in store.processes()] == ["stopped"]
        assert Timelines().of(store, False, Question())
        assert Tallies().of(store, False)


def test_one_whose_end_is_still_in_its_log_is_not_read_in_part(run, tmp_path):
    for name in (FILE_NAME, f"{FILE_NAME}-wal"):
        (tmp_path / name).write_bytes((run.folder / name).read_bytes())
    with no_room(), pytest.raises(sqlite3.OperationalError, match="I/O"):
        Store.reading(tmp_path)
