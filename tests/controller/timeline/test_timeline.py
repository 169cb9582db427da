"""A run's bands tell each state, in a bounded answer that hides no fault."""

import random
from contextlib import closing

import pytest

from rlfleet.controller.connection import ControllerError
from rlfleet.controller.stored.store import Store
from rlfleet.controller.timeline.bands import Question, Timelines
from rlfleet.controller.timeline.tracks import RANKS, Track
from tests.app.cli.shell import document, rlfleet
from tests.fleets import CLIENT_ALONE
from tests.stored_runs import StoredRun

pytestmark = pytest.mark.portable

WEEK = 7 * 86_400
NAMES = "game@vm1", "other@vm1", "server"


@pytest.fixture
def run(tmp_path):
    with closing(StoredRun(tmp_path / "0001", tmp_path / "fleet.toml", *NAMES)) as run:
        for name in NAMES:
            run.went((0, "starting"), (2, "running"), process=name)
        yield run


def ask(run, timelines=None, is_live=False, **question):
    with Store.reading(run.folder) as store:
        return (timelines or Timelines()).of(store, is_live, Question(**question))


def first_band(answer):
    return answer["hosts"][0]["processes"][0]


def changes(band, after=2):
    return [each for each in zip(band["began"], band["states"], strict=True) if each[0] > after]


def die(run, moment, lasting=1):
    run.troubled(moment, "waiting")
    run.went((moment, "starting"), (moment + lasting, "running"))


def test_a_process_is_down_from_a_fault_until_it_runs_but_not_in_a_clean_repeat(run):
    run.went((20, "backoff"), (21, "starting"), (22, "running"))
    run.troubled(40, "backoff")
    run.went((45, "starting"), (50, "running"))
    run.troubled(60, "failed")
    run.went((70, "stopped"), (80, "starting"), (81, "running"), (99, "finished"))
    run.end(100)
    assert changes(first_band(ask(run))) == [
        *[(20, "waiting"), (21, "starting"), (22, "running"), (40, "down"), (50, "running")],
        *[(60, "failed"), (70, "stopped"), (80, "starting"), (81, "running"), (99, "finished")],
    ]


def test_a_hang_is_dated_from_its_last_progress_and_a_warning_lasts_until_the_next(run):
    run.troubled(40, "hung", trigger="hang", lasted=30)
    run.went((41, "stopping"), (42, "starting"), (43, "running"))
    run.troubled(70, "running", trigger="probe", lasted=10)
    run.recovered(80)
    run.end(100)
    told = [(10, "hung"), (41, "down"), (43, "running"), (60, "hung"), (80, "running")]
    assert changes(first_band(ask(run))) == told


def test_what_a_reboot_ended_is_down_until_it_runs_as_in_the_time_lost(run):
    run.troubled(40, "stopped", trigger="host-offline")
    run.went((60, "waiting"), (61, "starting"), (70, "running"))
    run.end(100)
    assert changes(first_band(ask(run))) == [(40, "down"), (70, "running")]
    with Store.reading(run.folder) as store:
        assert store.uptime(False)["processes"][0]["seconds"]["down"] == 30


def test_a_silent_host_veils_its_own_processes_unless_they_had_stopped(run):
    run.went((10, "stopped"), process="other@vm1")
    run.silent("vm1", 20, 30)
    run.end(100)
    answer = ask(run)
    vm, local = answer["hosts"]
    assert changes(vm["processes"][0]) == [(20, "unreachable"), (30, "running")]
    assert changes(vm["processes"][1]) == [(10, "stopped")]
    assert changes(local["together"]) == []
    fleet = answer["fleet"]
    assert 0 < fleet["running"][fleet["states"].index("unreachable")] < 1


def test_what_befalls_a_hosts_processes_at_once_is_one_change_of_its_band(run):
    run.silent("vm1", 20, 30)
    run.end(100)
    assert changes(ask(run)["hosts"][0]["together"]) == [(20, "unreachable"), (30, "running")]


def test_one_second_of_a_week_shows_in_every_band_at_any_coarseness(run):
    repeats = [(100 * n, "running" if n % 2 else "starting") for n in range(1, 2000)]
    run.went(*repeats)
    die(run, 200_000.5)
    run.went(*((200_100 + moment, state) for moment, state in repeats))
    run.end(WEEK)
    timelines = Timelines()
    for slices in (1, 7, 300):
        answer = ask(run, timelines, slices=slices)
        for band in (first_band(answer), answer["hosts"][0]["together"], answer["fleet"]):
            spells = zip(band["began"], [*band["began"][1:], WEEK], band["states"], strict=True)
            down = [(began, ended) for began, ended, state in spells if state == "down"]
            assert down[0][0] <= 200_000.5 < down[-1][1] <= down[0][0] + 3 * WEEK / slices
            assert len(band["states"]) <= 2 * slices + 1
    close_up = first_band(ask(run, timelines, since=199_990, until=200_010))
    assert changes(close_up) == [(199_990, "running"), (200_000.5, "down"), (200_001.5, "running")]


def test_a_live_run_is_read_on_from_where_it_was_and_says_when_nothing_is_new(run):
    timelines = Timelines()
    edition = ask(run, timelines, is_live=True)["edition"]
    assert ask(run, timelines, is_live=True, known=edition) is None
    die(run, 50)
    later = ask(run, timelines, is_live=True, known=edition, until=100)
    assert later["live"]
    assert later["hosts"] == ask(run, is_live=True, until=100)["hosts"]
    run.end(100)
    assert ask(run, timelines, known=later["edition"])["length"] == 100


def test_a_run_that_nobody_saw_end_stops_at_its_last_sign_of_life(run):
    run.reported("reward", [(1, 1.0)], at=300)
    assert ask(run)["length"] == 300
    run.went((WEEK, "stopped"))
    run.end(WEEK, "interrupted")
    assert ask(run)["length"] == 300


@pytest.mark.parametrize("seed", range(20))
def test_a_summary_is_bounded_and_keeps_the_worst_state_and_the_time_spent_running(seed):
    chance = random.Random(seed)
    track, spells, now = Track(0, "running"), [], 0.0
    rank = RANKS["running"]
    for _ in range(500):
        began, now = now, now + chance.choice([0.001, 1, 1, 500]) * chance.random()
        spells.append((began, now, rank))
        track.add(now, rank := chance.choice([RANKS["running"], chance.randrange(len(RANKS))]))
    since, until = sorted(chance.uniform(0, now) for _ in range(2))
    slices = chance.choice([1, 10, 50])
    found = track.summary(since, until, slices)
    assert len(found) <= 2 * slices + 1
    for stretch, end in zip(found, [*(each.began for each in found[1:]), until], strict=True):
        within = [(min(b, end) - max(a, stretch.began), rank) for a, b, rank in spells]
        assert stretch.rank == max(rank for seconds, rank in within if seconds > 0)
        ran = sum(seconds for seconds, rank in within if seconds > 0 and rank == RANKS["running"])
        assert stretch.running * (end - stretch.began) == pytest.approx(ran, abs=1e-3)


@pytest.mark.shared_home
def test_the_route_and_the_command_read_any_run_and_refuse_what_makes_no_sense(fleets):
    fleet = fleets.write(CLIENT_ALONE)
    connection = fleet.connection
    assert connection.read("timeline", fleet.path)["timeline"] is None
    for number in (1, 2):
        folder = connection.home.runs_of(fleet.path) / f"000{number}"
        with closing(StoredRun(folder, fleet.path, "game@vm1")) as run:
            run.went((0, "running"))
            die(run, WEEK / 2 + 9)
            run.end(number * WEEK)
    assert document("timeline", fleet.folder, "--until", "60.5")["timeline"]["until"] == 60.5
    printed = rlfleet("timeline", fleet.folder, "--run", 1).stdout
    assert f"game@vm1  {'=' * 28}x{'=' * 27}\n" in printed
    for question, words in [
        ({"since": 2, "until": 1}, "must not come before"),
        ({"slices": 10**6}, "slices"),
        ({"since": float("nan")}, "since"),
        ({"run": 3}, "no run 3"),
    ]:
        with pytest.raises(ControllerError, match=words):
            connection.call("timeline", fleet.path, **question)
