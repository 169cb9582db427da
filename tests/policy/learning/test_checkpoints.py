"""What a run saves, and what the next one carries on from."""

import multiprocessing
import os
import signal
import sys

import pytest

from rlfleet.launchers.problems import FleetError
from rlfleet.policy.settings import CannotStart
from tests.policy.learning.runs import BATCH, ONLY, Run, numbers_in, trained
from tests.policy.servers import settings

pytestmark = pytest.mark.slow


@pytest.fixture
def torch():
    """Imported late, so that collecting the tests does not take seconds."""
    import torch

    return torch


def files(run_dir):
    return sorted((run_dir / "checkpoints").glob("step-*.pt"))


def test_a_resumed_run_has_the_weights_optimiser_steps_and_returns(tmp_path):
    first = trained(tmp_path, 2)
    second = Run(tmp_path)
    assert first.state().optimizer
    assert numbers_in(second.state()) == numbers_in(first.state())
    assert second.serving.totals() == first.serving.totals()
    second.update()
    assert second.state().optimizer[0]["step"] == 3 * 2


def test_a_changed_learning_rate_takes_effect_on_resuming(tmp_path):
    first = trained(tmp_path, 1, algorithm={"lr": 0.1})
    second = trained(tmp_path, 1, algorithm={"lr": 1e-9})
    before, after = (numbers_in(run.state().weights) for run in (first, second))
    assert after == pytest.approx(before, abs=1e-6)


def test_its_own_run_comes_first_and_then_the_newest_that_has_a_checkpoint(tmp_path):
    old, newer, empty, own = (tmp_path / name for name in ("old", "newer", "empty", "own"))
    trained(old, 2)
    trained(newer, 1)
    before = files(newer)
    run = trained(own, 2, earlier_runs=[empty, newer, old])
    assert run.steps == 3 * BATCH
    assert Run(own, [empty, newer, old]).steps == 3 * BATCH
    assert files(newer) == before


def test_a_fresh_run_that_was_killed_at_once_is_still_the_one_to_carry_on_from(tmp_path):
    trained(tmp_path / "old", 1)
    Run(tmp_path / "fresh")
    assert Run(tmp_path / "next", [tmp_path / "fresh", tmp_path / "old"]).steps == 0


def test_only_the_newest_checkpoints_are_kept(tmp_path):
    trained(tmp_path, 3, keep_checkpoints=2)
    assert [path.name for path in files(tmp_path)] == [f"step-{n:012}.pt" for n in (40, 60)]


def test_the_best_holds_the_weights_that_earned_it_and_passes_to_the_next_run(tmp_path):
    from rlfleet.policy.learning.checkpoints import weights_in

    def is_best(run_dir, state):
        saved = weights_in(run_dir / "checkpoints" / "best.pt", ONLY)
        return all((saved[name] == array).all() for name, array in state.arrays().items())

    old, new = tmp_path / "old", tmp_path / "new"
    run, played = Run(old, keep_checkpoints=2), []
    for reward in (-5, -1, -3, -4):
        played.append(run.state())
        run.update(reward=lambda action, reward=reward: reward + action / 10)
    assert [is_best(old, state) for state in played] == [False, True, False, False]

    Run(new, [old]).update(reward=lambda action: -2)
    assert is_best(new, played[1])
    restarted = Run(new, [old])
    before = restarted.state()
    restarted.update(reward=lambda action: action)
    assert is_best(new, before)


def test_a_few_lucky_episodes_make_no_best(tmp_path):
    trained(tmp_path, 1, algorithm={"train_batch_size": 19})
    assert not (tmp_path / "checkpoints" / "best.pt").exists()


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-999], lambda data: data[:50_000] + b"flipped" + data[50_007:]],
    ids=["cut short", "overwritten"],
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path, capsys, damage):
    trained(tmp_path, 2)
    newest = files(tmp_path)[-1]
    newest.write_bytes(damage(newest.read_bytes()))
    assert Run(tmp_path).steps == BATCH
    assert f"{newest} is damaged" in capsys.readouterr().err
    assert newest.with_suffix(".damaged").exists()


def test_a_save_that_fails_halfway_loses_nothing_older(tmp_path, capsys, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    run = trained(tmp_path, 1)
    best = (tmp_path / "checkpoints" / "best.pt").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full_disk)
        run.update(reward=lambda action: 2)
        assert run.training.run(stopping=lambda: True) is False
    assert "No space left" in capsys.readouterr().err
    assert (tmp_path / "checkpoints" / "best.pt").read_bytes() == best
    assert Run(tmp_path).steps == BATCH


@pytest.mark.skipif(sys.platform != "linux", reason="only a fork is spared the imports")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_halfway_through_a_save_loses_nothing_older(tmp_path):
    def save_until_killed(save):
        def die(descriptor):
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)

        os.fsync = die
        save(checkpoint)

    run = trained(tmp_path, 1, keep_checkpoints=2)
    checkpoints = run.training._checkpoints
    _, checkpoint = checkpoints.newest()
    before = {path: path.read_bytes() for path in tmp_path.glob("checkpoints/*.pt")}
    for save in (checkpoints.save, checkpoints.save_best):
        saving = multiprocessing.get_context("fork").Process(target=save_until_killed, args=[save])
        saving.start()
        saving.join()
        assert saving.exitcode == -signal.SIGKILL
    assert len(before) == 3
    assert {path: path.read_bytes() for path in tmp_path.glob("checkpoints/*.pt")} == before
    assert trained(tmp_path, 1).steps == 2 * BATCH
    assert not list(tmp_path.glob("checkpoints/*.tmp"))


@pytest.mark.parametrize(
    "change",
    [
        {"observation_space": {"type": "discrete", "n": 4}},
        {"action_space": {"type": "discrete", "n": 3}},
        {"model": {"fcnet_activation": "relu"}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_checkpoint_that_no_longer_fits_names_the_key_and_fresh(tmp_path, change):
    (key,) = change
    Run(tmp_path / "old")
    with pytest.raises(FleetError, match="--fresh") as refusal:
        settings(tmp_path / "new", [tmp_path / "old"], **change)
    (problem,) = refusal.value.problems
    assert (problem.kind, problem.key) == ("checkpoint-mismatch", f"server.{key}")

    (tmp_path / "old" / "checkpoints" / "fit.json").unlink()
    with pytest.raises(CannotStart, match=f"Their {key} is .*--fresh"):
        Run(tmp_path / "new", [tmp_path / "old"], **change)


def test_weights_of_another_shape_are_refused_though_the_outline_fits(tmp_path, torch):
    Run(tmp_path)
    content = torch.load(files(tmp_path)[0], weights_only=True)
    weights = content["policies"][ONLY]["weights"]
    weights[next(iter(weights))] = torch.zeros(3)
    torch.save(content, files(tmp_path)[0])
    with pytest.raises(CannotStart, match=r"has changed.*size mismatch.*--fresh"):
        Run(tmp_path)


def test_changed_bounds_still_fit(tmp_path):
    trained(tmp_path / "old", 1)
    bounded = {"type": "box", "shape": [4], "low": -9, "high": 9}
    assert Run(tmp_path / "new", [tmp_path / "old"], observation_space=bounded).steps == BATCH


def test_only_the_checkpoints_that_would_be_resumed_have_to_fit(tmp_path):
    old, fresh, model = tmp_path / "old", tmp_path / "fresh", {"fcnet_hiddens": [8]}
    Run(old)
    trained(fresh, 1, model=model)
    assert Run(fresh, [old], model=model).steps == BATCH
    assert Run(tmp_path / "next", [fresh, old], model=model).steps == BATCH
    with pytest.raises(FleetError, match=r"fcnet_hiddens = \[8\]"):
        settings(fresh, [old])


def test_a_trained_policy_can_be_frozen_beside_a_new_one(tmp_path):
    first = Run(tmp_path, policies={"red": {}})
    first.update(name="red")
    second = Run(tmp_path, policies={"red": {"train": False}, "blue": {}})
    second.play(name="red")
    second.update(name="blue")
    assert second.serving.published == ["blue"]
    third = Run(tmp_path, policies={"red": {}, "blue": {}})
    for name, run in (("red", first), ("blue", second)):
        assert numbers_in(third.state(name)) == numbers_in(run.state(name))


def test_a_checkpoint_of_a_newer_version_is_refused_not_passed_over(tmp_path, torch):
    Run(tmp_path)
    torch.save({"format": "rlfleet-checkpoint", "version": 3}, files(tmp_path)[0])
    with pytest.raises(CannotStart, match=r"version 3.*Update"):
        Run(tmp_path)
