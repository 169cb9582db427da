"""The provisional ends of ML-Agents' curves give way to summaries and resumes."""

import json
import sqlite3
from contextlib import closing

import pytest

from rlfleet.controller.live.recorder import Recorder
from rlfleet.controller.live.result_intake import Intake
from rlfleet.controller.stored.behaviors import POINT_LIMIT, Behaviors
from tests.controller.deliveries import PLAN, create, deliver
from tests.monitors.results.samples import scalars

pytestmark = pytest.mark.portable


class Run:
    """Takes the hook's reports and pieces of event files as a controller does."""

    def __init__(self, store, recorder):
        self.store, self._recorder = store, recorder
        self._intake = Intake(store.results, recorder, "server")

    def tell(self, step, behavior="Catch", attempt=1, process="server", **values):
        report = {"behavior": behavior, "step": step, "values": values}
        event = {"type": "report", "time": 0, "attempt": attempt, "report": report}
        deliver(self._recorder, process, "reports", json.dumps(event).encode() + b"\n")

    def summarise(self, step, behavior="Catch", attempt=1, loss=None):
        intake = self._intake
        known = [trial for trial in intake.trials if trial.folder == behavior]
        trial = known[0] if known else intake.new_trial(behavior, behavior, 1)
        file = intake.new_file(f"{behavior}/{step}.tfevents.{attempt}", trial, "events")
        file.attempt = attempt
        tags = {"Environment/Cumulative Reward": 0.5}
        tags |= {} if loss is None else {"Losses/Pretraining Loss": loss}
        intake.take(file, file.reader.feed(scalars(step, tags)) + file.reader.catch_up())

    @property
    def page(self):
        return self.store.points.page(None)

    def steps(self, name="reward"):
        return [step for step, _ in self.page["provisional"].get(name, [])]


@pytest.fixture
def run(tmp_path):
    with create(tmp_path / "0001") as store, closing(Recorder(store, PLAN)) as recorder:
        yield Run(store, recorder)


def test_a_summary_replaces_what_it_covers_whichever_arrives_first(run):
    assert "provisional" not in run.page
    run.tell(40, reward=1)
    run.tell(60, bc_loss=0.25)
    assert run.page["series"] == {}
    assert run.store.behaviors.latest() == {"reward": (40, 1), "bc_loss": (60, 0.25)}
    run.tell(110, reward=3)
    run.summarise(100)
    assert run.page["provisional"] == {"reward": [(110, 3)]}
    run.summarise(200)
    run.tell(190, reward=4)
    run.tell(210, reward=float("nan"))
    assert run.page["provisional"] == {"reward": [(210, None)]}
    assert run.page["series"]["reward"] == [(100, 0.5), (200, 0.5)]


def test_a_resume_voids_only_what_it_went_back_behind(run):
    run.summarise(100)
    run.tell(120, reward=1)
    run.tell(160, reward=1, bc_loss=1)
    run.tell(130, attempt=2)
    assert (run.steps(), run.steps("bc_loss")) == ([120], [])
    run.tell(50, attempt=3)
    run.tell(70, attempt=3, reward=2)
    assert run.steps() == [70]


def test_the_summaries_of_an_earlier_run_cover_nothing_of_this_one(run):
    run.tell(210, reward=1)
    run.summarise(400, attempt=0)
    run.tell(220, reward=1)
    assert run.steps() == [210, 220]


def test_each_behaviours_end_has_the_name_of_its_curve(run):
    run.tell(10, "Goalie", reward=1, bc_loss=1)
    run.tell(120, "Striker", reward=2)
    run.summarise(100, "Striker")
    assert [each["name"] for each in run.page["behaviors"]] == ["Striker", "Goalie"]
    assert run.page["provisional"] == {
        "reward": [(120, 2)],
        "reward/Striker": [(120, 2)],
        "reward/Goalie": [(10, 1)],
        "bc_loss": [(10, 1)],
        "bc_loss/Goalie": [(10, 1)],
    }


def test_a_loss_of_zero_ends_cloning_until_a_resume_goes_back_before_it(run):
    def ended():
        return run.page["behaviors"][0]["cloning_ended"]

    run.tell(50, bc_loss=0.5)
    run.tell(80, bc_loss=0)
    assert (ended(), run.steps("bc_loss")) == (80, [50])
    run.summarise(100, loss=0.25)  # the mean of both
    assert ended() == 80
    run.tell(60, attempt=2)
    assert ended() is None
    run.summarise(200, attempt=2, loss=0)
    assert (ended(), run.page["series"]["bc_loss"]) == (200, [(100, 0.25)])


def test_an_end_is_thinned_but_keeps_its_first_and_its_latest_point(run):
    with run.store.transaction():
        for step in range(POINT_LIMIT + 1):
            report = {"behavior": "Catch", "step": step, "values": {"reward": 1}}
            run.store.behaviors.take_report(report, 1)
    assert run.steps() == list(range(0, POINT_LIMIT + 1, 2))


def test_junk_and_a_clients_word_are_left_out(run):
    run.tell(1, process="a", reward=1)
    run.tell(None, reward=1)
    run.tell(1, ["Catch"], reward=1)
    run.tell(1, reward="much")
    assert (run.page["series"], run.page.get("provisional")) == ({}, None)


def test_a_store_of_an_earlier_version_has_none():
    with closing(sqlite3.connect(":memory:")) as db:
        assert (Behaviors(db).views(), Behaviors(db).latest()) == ([], {})
