"""Each recording gets the verdict that ML-Agents would reach, with the place of each fault."""

import math

import pytest

from rlfleet.launchers.checks.recording_checks import is_recordings, problems
from tests.monitors.recordings import samples
from tests.monitors.recordings.samples import BAD, DEMOS, GOOD, demo, step, steps, write


@pytest.mark.parametrize("name", samples.SOUND)
def test_what_ml_agents_trains_on_has_no_problem(tmp_path, name):
    assert problems(write(tmp_path, *samples.SOUND[name])) == []


@pytest.mark.parametrize("name", [*samples.WARNED, *samples.FATAL])
def test_a_fault_is_named(tmp_path, name):
    files, kind, words = {**samples.WARNED, **samples.FATAL}[name]
    found = problems(write(tmp_path, *files))
    severity = "error" if name in samples.FATAL else "warning"
    assert {(problem.severity, problem.kind) for problem in found} == {(severity, kind)}
    assert words in found[0].message
    assert found[0].file.endswith(".demo")


def test_many_bad_actions_are_summed_up(tmp_path):
    found = problems(write(tmp_path, demo(steps(count=400, action=[3]))))
    assert len(found) == 11
    assert "wrong in 399 records of 100 episodes, up to record 398" in found[-1].message


def test_faults_in_many_branches_are_summed_up(tmp_path):
    found = problems(write(tmp_path, demo(steps({1: step(*[2] * 30)}, action=[0] * 30), [2] * 30)))
    assert len(found) == 11
    assert "20 more faults" in found[-1].message


def test_only_actions_are_forgiven_where_training_uses_none(tmp_path):
    path = write(tmp_path, demo(steps({1: step(3), 2: step(0, reward=math.nan)})))
    assert [each.severity for each in problems(path, uses_actions=False)] == ["warning", "error"]


def test_a_folder_is_read_as_ml_agents_lists_it(tmp_path):
    write(tmp_path / "below", BAD)
    for name in ("b.DEMO", "a.demo.meta"):
        (tmp_path / name).write_bytes(GOOD)
    for path, words in [("", "subfolders"), ("b.DEMO", "lower case"), ("gone", "no such file")]:
        (problem,) = problems(tmp_path / path)
        assert (problem.kind, words in problem.message) == ("demo-missing", True)
    write(tmp_path, GOOD)
    assert problems(tmp_path) == []
    (tmp_path / "folder.demo").mkdir()
    assert "not a file" in problems(tmp_path)[0].message


def test_a_folder_with_a_fleet_file_is_a_fleet(tmp_path):
    assert not is_recordings(tmp_path)
    write(tmp_path, GOOD)
    assert is_recordings(tmp_path)
    (tmp_path / "fleet.toml").touch()
    assert not is_recordings(tmp_path)


@samples.needs_shared
def test_every_shared_recording_gets_its_verdict():
    found = {path.stem: problems(path) for path in DEMOS.glob("*/*.demo")}
    assert len(found) == 11
    (unclosed,) = found.pop("unclosed")
    assert (unclosed.severity, unclosed.kind) == ("warning", "demo-unclosed")
    for name, value in [("bad", 3), ("old-high", 3), ("negative", -1)]:
        (problem,) = found.pop(name)
        assert (problem.severity, problem.kind) == ("error", "demo-mismatch")
        assert f"record 101, episode 19, branch 0 has the action {value}," in problem.message
    assert not any(found.values())
