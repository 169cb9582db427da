"""Curves from result files that no fleet made."""

import json
import os

import pytest

from rlfleet.launchers import result_files
from rlfleet.launchers.result_files import ResultsError, load
from tests.app.cli.shell import document, rlfleet
from tests.monitors.results.samples import scalars, shared

REWARD, BC_LOSS = "Environment/Cumulative Reward", "Losses/Pretraining Loss"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_every_scalar_of_mlagents_equals_what_tensorboard_reads():
    expected = json.loads(shared("mlagents.expected.json").read_text())["scalars"]
    names = {REWARD: "reward", BC_LOSS: "bc_loss"}

    assert load(shared("mlagents")).series == {
        names.get(tag, tag): [(point["step"], point["value"]) for point in points]
        for tag, points in expected.items()
    }


@pytest.mark.parametrize(
    ("folder", "rewards"),
    [("tune-1.13", [(200, 3.2), (400, 3.25)]), ("tune-2.61", [(400, 17.136), (800, 19.068)])],
)
def test_each_file_of_tune_and_their_folder_give_the_reward_once(folder, rewards):
    for path in (shared(folder), *shared(folder).iterdir()):
        loaded = load(path)
        assert [(step, round(value, 3)) for step, value in loaded.series["reward"]] == rewards
        assert "bc_loss" not in loaded.series
        assert not loaded.notes


def test_behaviours_are_told_apart_and_their_launches_follow_each_other(tmp_path):
    write(tmp_path / "Goalie/events.out.tfevents.200.pc", scalars(10, {REWARD: 3}))
    write(tmp_path / "Goalie/events.out.tfevents.100.pc", scalars(20, {REWARD: 2, "ELO": 9}))
    write(tmp_path / "Striker/events.out.tfevents.100.pc", scalars(5, {REWARD: 1, BC_LOSS: 4}))
    write(tmp_path / "Striker/events.out.tfevents.200.pc", scalars(6, {"ELO": 8}))

    assert load(tmp_path).series == {
        "reward": [(20, 2), (10, 3)],
        "reward/Goalie": [(20, 2), (10, 3)],
        "ELO": [(20, 9)],
        "reward/Striker": [(5, 1)],
        "bc_loss": [(5, 4)],
        "bc_loss/Striker": [(5, 4)],
        "ELO/Striker": [(6, 8)],
    }


def test_the_latest_trial_has_the_plain_names(tmp_path):
    os.utime(write(tmp_path / "a/result.json", b'{"step": 1, "reward": 1}\n'), (1e9, 1e9))
    write(tmp_path / "b/result.json", b"")
    write(tmp_path / "b/progress.csv", b"step,reward\n2,2\n")

    assert load(tmp_path).series == {"reward": [(2, 2)], "reward/b": [(2, 2)], "reward/a": [(1, 1)]}


@pytest.mark.parametrize(
    "content", [scalars(1, {"x": 2}), '{"step": 1, "x": 2}'.encode("utf-16"), b"step,x\n1,2\n"]
)
def test_a_file_of_any_name_is_known_by_what_it_holds(tmp_path, content):
    assert load(write(tmp_path / "copy", content)).series == {"x": [(1, 2)]}


def test_a_workbook_and_too_many_points_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(result_files, "POINT_LIMIT", 2)

    with pytest.raises(ResultsError, match="Save the table as CSV"):
        load(write(tmp_path / "progress.xlsx", b"PK\x03\x04"))
    with pytest.raises(ResultsError, match="more than 2 points"):
        load(write(tmp_path / "progress.csv", b"x\n1\n2\n3\n"))


def test_the_command_needs_no_controller_and_says_what_it_left_out(tmp_path, home_folder):
    write(tmp_path / "trial/result.json", b'{"step": 1, "reward": NaN}\n{"step": 2, "rew')
    junk = write(tmp_path / "events.out.tfevents.1", b"junk" * 99)

    ended = rlfleet("metrics", tmp_path / "trial", "--json")

    assert json.loads(ended.stdout) == {"series": {"reward": [[1, None]]}}
    assert "result.json: left out the last line, which is half written" in ended.stderr
    assert "holds no results" in document("metrics", junk, status=1)["error"]
    assert "There is no file" in document("metrics", tmp_path / "progres.csv", status=1)["error"]
    assert not list(home_folder.iterdir())
