"""The figures of nights that are written straight into a store."""

import random
import sqlite3
from contextlib import closing

import pytest

from rlfleet.controller.glance import losses, progress
from rlfleet.controller.glance.tally import Tallies
from rlfleet.controller.glance.verdict import judge
from rlfleet.controller.stored.store import FILE_NAME, Store
from rlfleet.monitors.metrics import CLIENTS, Sample
from tests.checkout import RELEASED
from tests.stored_runs import START, StoredRun

pytestmark = pytest.mark.portable

NAMES = ("server", "a@vm1", "b@vm1", "c@vm2", "d@vm2")


class Tallied(StoredRun):
    """Every process runs from second 0 on, and one tally follows it all."""

    def __init__(self, folder, monkeypatch, names=NAMES):
        super().__init__(folder / "0001", folder / "fleet.toml", *names)
        self._names, self._monkeypatch, self._tallies = names, monkeypatch, Tallies()
        for name in names:
            self.went((0, "starting"), (0, "running"), process=name)

    def down(self, name, began, ended):
        self.troubled(began, "waiting", process=name)
        self.went((ended, "starting"), (ended, "running"), process=name)

    def trained(self, moments, step, attempt=1, name="reward", source="server", value=lambda _: 1):
        samples = [(Sample(name, source, step(t), value(t)), START + t, attempt) for t in moments]
        with self.store.transaction():
            self.store.points.add(samples)

    def tally(self, now=None):
        """Live at `now`, or else as it is stored."""
        with self._monkeypatch.context() as patch:
            if now is not None:
                patch.setattr("time.time", lambda: START + now)
            return self._tallies.of(self.store, is_live=now is not None)

    def figure(self, name, now=None):
        return self.tally(now).figures[name]

    def verdict(self):
        roles = [{"name": n, "role": "server" if n == "server" else "client"} for n in self._names]
        return judge({"processes": roles, "latest": self.store.points.headlines()}, self.tally())


@pytest.fixture
def night(tmp_path, monkeypatch):
    with closing(Tallied(tmp_path, monkeypatch)) as night:
        yield night


def test_a_server_costs_all_of_its_time_and_a_client_its_share_but_no_second_twice(night):
    night.down("a@vm1", 100, 140)
    assert night.figure("seconds_lost", 150) == 10
    night.down("b@vm1", 210, 260)  # it falls over for want of a server, which is found hung later
    night.troubled(230, "hung", process="server", trigger="hang", lasted=30)
    assert night.figure("seconds_lost", 260) == 10 + 60
    night.went((240, "starting"), (240, "running"), process="server")
    assert (night.figure("seconds_lost", 300), night.figure("restarts", 300)) == (10 + 40 + 5, 3)


def test_what_was_asked_for_and_a_clean_repeat_are_no_restarts_and_cost_nothing(night):
    night.went((10, "backoff"), (11, "starting"), (12, "running"), process="a@vm1")
    night.went((20, "stopping"), (21, "stopped"), (80, "starting"), (81, "running"))
    assert (night.figure("restarts", 100), night.figure("seconds_lost", 100)) == (0, 0)


def test_a_held_client_loses_time_until_it_is_stopped_and_then_the_others_weigh_more(night):
    night.troubled(100, "failed", process="a@vm1")
    assert (night.figure("seconds_lost", 140), night.tally(140).down) == (10, ["a@vm1"])
    night.went((180, "stopped"), process="a@vm1")
    night.down("b@vm1", 200, 230)
    assert (night.figure("seconds_lost", 1000), night.tally(1000).down) == (20 + 10, [])


def test_a_silent_host_costs_the_share_of_its_clients_and_that_of_the_server_everything(night):
    night.silent("vm1", 100, 200)
    night.down("a@vm1", 150, 220)
    assert night.figure("seconds_lost", 300) == 50 + 5
    night.silent("local", 400, 1000)
    night.silent("vm2", 900, None)
    assert night.figure("seconds_lost", 1100) == 55 + 600 + 50


def test_summing_up_old_faults_changes_no_figure(night, monkeypatch):
    monkeypatch.setattr(losses, "_MOST_SPANS", 8)
    dice, lost = random.Random(1), 0
    for began in range(10, 1000, 10):
        name = dice.choice(NAMES)
        night.down(name, began, began + 4)
        lost += 4 if name == "server" else 1
        assert night.figure("seconds_lost", began + 5) == lost


def test_the_pace_is_that_of_the_last_minute_and_zero_once_reports_are_overdue(night):
    assert night.figure("steps_per_second", 1) is None
    night.trained(range(600), lambda t: 100 * t)
    night.trained(range(600, 700), lambda t: 60_000 + 20 * (t - 599))
    assert [night.figure("steps_per_second", now) for now in (700, 750, 800)] == [20, 20, 0]


def test_rare_reports_give_a_pace_too(night):
    night.trained([600, 1200], lambda t: 50 * t)
    assert night.figure("steps_per_second", 1790) == 50


def test_a_resume_bends_no_pace_and_what_it_went_back_on_is_lost(night):
    night.trained(range(1001), lambda t: 100 * t, value=lambda t: t)
    night.down("server", 1000, 1010)
    night.trained(range(1010, 1100, 5), lambda t: 70_000 + 100 * (t - 1010), attempt=2)
    figures = night.tally(1100).figures
    assert (figures["steps_per_second"], figures["best_reward"]) == (100, (100_000, 1000))
    assert (figures["seconds_down"], figures["seconds_redone"]) == (10, 300)
    night.end(1100)
    assert (night.figure("steps_per_second"), night.figure("seconds_lost")) == (100, 310)


def test_the_history_in_a_result_file_is_not_training_and_cannot_be_lost(night):
    night.trained([5 + n / 1000 for n in range(500)], lambda t: round(2e6 * (t - 5)))
    night.trained(range(15, 106, 10), lambda t: 998_000 + 10 * (t - 5))
    assert night.figure("steps_per_second", 110) == pytest.approx(10, rel=0.01)
    night.trained([200], lambda t: 0, attempt=2)
    assert night.figure("seconds_redone", 210) == pytest.approx(100, abs=1)


def test_the_clients_stand_in_until_the_server_reports(night):
    for name in ("a@vm1", "c@vm2"):
        night.trained(range(100), lambda t: 30 * t, name=f"reward/{name}", source=name)
    night.trained(range(100), lambda t: 30 * t, source=CLIENTS, value=lambda t: t)
    assert night.figure("steps_per_second", 100) == 60
    assert night.figure("best_reward", 100) == (2970, 99)
    night.troubled(100, "failed", process="a@vm1")
    assert night.figure("steps_per_second", 101) == 30
    night.trained(range(100, 110), lambda t: 7 * t, value=lambda t: None if t % 2 else -t)
    assert night.figure("steps_per_second", 110) == 7
    assert night.figure("best_reward", 110) == (700, -100)


def test_a_long_run_is_read_over_several_answers_which_say_so(night, monkeypatch):
    monkeypatch.setattr(progress, "_PAGE", 100)
    monkeypatch.setattr(progress, "_PATIENCE", -1)
    night.trained(range(250), lambda t: 10 * t, value=lambda t: t)
    answers = [night.tally(250).figures for _ in range(3)]
    assert [(each["whole"], each["steps_per_second"]) for each in answers] == [
        (False, None),
        (False, None),
        (True, 10),
    ]
    assert answers[-1]["best_reward"] == (2490, 249)


def test_an_interrupted_run_ends_at_its_last_sign_of_life(night):
    night.troubled(100, "failed", process="server")
    night.trained([160], int, name="reward/a@vm1", source="a@vm1")
    night.end(86_400, "interrupted")
    assert (night.figure("seconds"), night.figure("seconds_lost")) == (160, 60)
    assert night.verdict() == ("unhealthy", "cut short by a shutdown or a logoff")


@pytest.mark.parametrize(
    ("name", "began", "ended", "verdict"),
    [
        ("server", 100, 130, ("healthy", "")),
        ("server", 100, 400, ("degraded", "30% of its time lost")),
        ("a@vm1", 990, None, ("degraded", "a@vm1 down at the end")),
        ("server", 990, None, ("unhealthy", "server down at the end")),
    ],
)
def test_an_ended_run_is_judged_by_its_end_and_by_what_it_lost(night, name, began, ended, verdict):
    if ended:
        night.down(name, began, ended)
    else:
        night.troubled(began, "failed", process=name)
    for each in NAMES:
        night.went((999, "stopped"), process=each)
    night.end(1000)
    assert night.verdict() == verdict


def test_a_companion_costs_its_clients_share_once(night):
    night._execute("INSERT INTO processes (name, role, host) VALUES ('game', 'companion', 'vm1')")
    night._execute("UPDATE processes SET companion = 'game' WHERE name = 'a@vm1'")
    night._attempts["game"] = 1
    night.down("game", 100, 140)
    night.down("a@vm1", 120, 180)
    assert night.figure("seconds_lost", 200) == 20


def test_a_run_of_the_first_release_has_figures_too(tmp_path):
    folder = tmp_path / "0001"
    folder.mkdir()
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        db.executescript((RELEASED / "version_1" / "run.sql").read_text())
    with Store.reading(folder) as store:
        figures = Tallies().of(store, is_live=False).figures
        assert (store.version, figures["best_reward"], figures["restarts"]) == (1, (1, 2.5), 1)
