"""Which time counts as up, lost, waiting or unknown."""

from contextlib import closing

import pytest

from rlfleet.controller.stored.store import Store
from rlfleet.controller.timeline.uptime import SLICES
from tests.stored_runs import StoredRun

pytestmark = pytest.mark.portable


@pytest.fixture
def run(tmp_path):
    with closing(StoredRun(tmp_path / "0001", tmp_path / "fleet.toml", "game@vm1")) as run:
        yield run


def uptime_of(run, is_live=False):
    with Store.reading(run.folder) as store:
        return store.uptime(is_live)


def seconds(run):
    (process,) = uptime_of(run)["processes"]
    return {condition: total for condition, total in process["seconds"].items() if total}


def test_time_is_lost_from_a_fault_until_it_runs_again_but_not_in_a_first_start(run):
    run.went((5, "starting"), (10, "running"))
    run.troubled(40, "backoff")
    run.went((45, "waiting"), (46, "starting"), (50, "running"), (95, "stopping"), (96, "stopped"))
    run.end(100)
    assert seconds(run) == {"waiting": 10, "up": 75, "down": 10, "off": 5}


def test_a_clean_repeat_loses_nothing(run):
    run.went((0, "running"), (40, "backoff"), (41, "starting"), (42, "running"))
    run.end(100)
    assert seconds(run) == {"up": 98, "waiting": 2}


def test_a_hang_counts_from_the_last_progress(run):
    run.went((0, "running"))
    run.troubled(70, "hung", trigger="hang", lasted=30)
    run.went((70, "stopping"), (75, "starting"), (80, "running"))
    run.end(100)
    assert seconds(run) == {"up": 60, "down": 40}


def test_a_warning_loses_nothing(run):
    run.went((0, "running"))
    run.troubled(50, "running", trigger="thread-died")
    run.end(100)
    assert seconds(run) == {"up": 100}


def test_a_client_that_keeps_trying_to_connect_loses_time_until_it_makes_progress(run):
    run.went((0, "running"))
    run.troubled(20, "running", trigger="probe", lasted=5)
    run.recovered(75)
    run.end(100)
    assert seconds(run) == {"up": 40, "down": 60}


def test_a_silent_host_is_unknown_and_never_up(run):
    run.went((0, "running"))
    run.silent("vm1", 20, 30)
    run.silent("vm2", 40, 50)
    run.silent("vm1", 90, None)
    run.end(100)
    assert seconds(run) == {"up": 80, "unknown": 20}
    assert uptime_of(run)["processes"][0]["last"] == "unknown"


def test_a_reboot_that_the_run_outlived_is_unknown_however_its_processes_ended(run):
    run.went((0, "running"), (20, "finished"), (60, "stopped"), (70, "running"))
    run.silent("vm1", 20, 60)
    run.end(100)
    assert seconds(run) == {"up": 50, "unknown": 40, "waiting": 10}


def test_after_its_last_sign_of_life_nothing_is_known_of_an_interrupted_run(run):
    run.went((0, "running"), (99, "stopped"))
    run.reported("reward", [(1, 1.0)], at=30)
    run.end(100, "interrupted")
    assert seconds(run) == {"up": 30, "unknown": 69, "off": 1}


def test_a_run_that_never_ended_and_is_not_live_does_not_last_until_now(run):
    run.went((0, "starting"), (10, "running"))
    assert (uptime_of(run)["outcome"], seconds(run)) == ("interrupted", {"waiting": 10})
    assert uptime_of(run, is_live=True)["outcome"] is None


def test_the_shortest_fault_of_a_week_shows_on_the_timeline(run):
    run.went((0, "running"))
    run.troubled(1000, "waiting")
    run.went((1000.01, "running"))
    run.end(7 * 86400)
    assert uptime_of(run)["processes"][0]["timeline"] == [("down", 1), ("up", SLICES - 1)]


def test_a_process_that_is_stopped_by_hand_loses_nothing_from_then_on(run):
    run.went((0, "running"))
    run.troubled(10, "failed")
    run.went((20, "stopped"), (80, "waiting"), (85, "running"))
    run.end(100)
    assert seconds(run) == {"up": 25, "down": 10, "off": 60, "waiting": 5}
