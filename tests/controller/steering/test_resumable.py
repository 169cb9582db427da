"""A new run carries on a past one, wherever its kind of server allows."""

import json

import pytest

from rlfleet.controller.connection import ControllerError
from rlfleet.controller.steering import resumable
from rlfleet.controller.stored import history
from rlfleet.launchers.fleet_file.reading import load
from rlfleet.launchers.planning import make_plan
from tests.controller.steering.test_differences import COMMAND, POLICY, TRAINER

# It counts the runs that it has been in.
COUNTING = """
import pathlib, sys, time
file = pathlib.Path(sys.argv[1], "count")
file.write_text(str(int(file.read_text()) + 1 if file.exists() else 1))
print("count", file.read_text())
time.sleep(600)
"""


@pytest.fixture
def runs(tmp_path):
    for number in (1, 2, 3):
        history.numbered(tmp_path / "runs", number).mkdir(parents=True)
    return tmp_path / "runs"


def obstacles(runs, text):
    (runs.parent / "fleet.toml").write_text(text, encoding="utf-8")
    return resumable.obstacles(runs.parent / "fleet.toml", runs)


def test_the_policy_server_carries_on_any_run_that_saved_and_passes_over_the_later(runs):
    for number in ("0001", "0003"):
        (runs / number / "checkpoints").mkdir()
        (runs / number / "checkpoints" / "step-100.pt").touch()
    assert obstacles(runs, POLICY) == {1: None, 2: "Run 2 has no checkpoint.", 3: None}

    path, earlier = runs.parent / "fleet.toml", history.resumable_runs(runs, from_run=1)
    plan = make_plan(load(path), path, runs / "0004", earlier)
    settings = json.loads(plan.server.launch.command[-1])
    assert settings["earlier_checkpoints"] == [str(runs / "0001" / "checkpoints")]


@pytest.mark.parametrize(
    ("text", "words", "is_latest_free"),
    [
        (TRAINER, "set `run_id`", True),
        (COMMAND + "checkpoints = 'saved/*'\nresume_args = ['{checkpoint}']", "newest", True),
        (COMMAND + "checkpoints = '{run_dir}/*'\nresume_args = ['{checkpoint}']", "new in", False),
        (COMMAND, "resumes from no checkpoint", False),
        ("broken [", "has a mistake", False),
    ],
)
def test_other_servers_say_why_a_run_cannot_be_carried_on(runs, text, words, is_latest_free):
    found = obstacles(runs, text)
    assert words in found[1]
    assert found[3] == (None if is_latest_free else found[1])


@pytest.mark.shared_home
def test_a_run_from_before_a_fresh_start_is_carried_on_and_so_are_its_heirs(fleets):
    text = '[server]\ncommand = ["{python}", "server.py", "{checkpoint_dir}"]'
    fleet = fleets.write(text, server=COUNTING)

    def count(**options):
        fleet.stop()
        fleet.start(**options)
        fleet.wait_for_output("server", "count")
        return fleet.output("server")[0]

    def refusal(**options):
        with pytest.raises(ControllerError) as refused:
            fleet.start(**options)
        return str(refused.value)

    assert [count(), count(fresh=True), count(from_run=1)] == ["count 1", "count 1", "count 2"]
    assert fleet.start(from_run=1)["run_dir"].endswith("0003")  # a repeat begins nothing
    assert "Stop it first" in refusal(from_run=2)
    assert count() == "count 3"
    fleet.stop()
    assert "Run 4 has since trained on" in refusal(from_run=1)
    assert "no run 9" in refusal(from_run=9)
    assert "one or the other" in refusal(from_run=2, fresh=True)
    assert fleet.status()["run_dir"].endswith("0004")
