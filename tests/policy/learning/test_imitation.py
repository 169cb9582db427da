"""Learning from demonstrations: on a real RLModule, and the whole way with the real server."""

import base64
import json
import math
import random
import statistics

import gymnasium
import numpy as np
import pytest
import torch

from rlfleet.policy.learning.demonstrations import load_demonstrations
from rlfleet.policy.learning.imitation import Imitation, pretrain
from rlfleet.policy.learning.ppo import Policy
from rlfleet.policy.network.modules import module_spec
from rlfleet.policy.play import Batch
from rlfleet.policy.settings import CannotStart
from tests.policy.servers import Server, settings
from tests.waiting import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

TWO = {"type": "discrete", "n": 2}
SPACES = {"observation_space": TWO, "action_space": TWO}
COPYING = [{"observation": seen, "action": seen} for seen in (0, 1)] * 64


def write(folder, steps, version=2):
    path = folder / "steps.jsonl"
    lines = [{"format": "rlfleet-demonstrations", "version": version}, *steps]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return str(path)


@pytest.fixture
def imitating(tmp_path):
    def make(steps, version=2, **keys):
        keys = {**SPACES, **keys, "demonstrations": write(tmp_path, steps, version)}
        (policy,) = settings(tmp_path, **keys).policies.values()
        torch.manual_seed(0)
        torch.set_num_threads(1)
        module = module_spec(policy).build()
        shown = load_demonstrations(policy, None)
        return policy, Imitation(policy, shown, module, torch.device("cpu"))

    return make


def pretrained(policy, imitation, progress=lambda: None):
    losses = []
    pretrain(policy, imitation.pretrain, progress, losses.append)
    return losses


def test_pretraining_reports_a_falling_loss_for_each_epoch(imitating):
    losses = pretrained(*imitating(COPYING, pretrain_epochs=40))
    assert len(losses) == 41
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0] / 4


def test_stopped_pretraining_goes_on_with_the_epochs_that_are_left(imitating):
    policy, first = imitating(COPYING, pretrain_epochs=5)

    def stop():
        if first.state()["pretrained_epochs"] == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pretrained(policy, first, stop)
    _, second = imitating(COPYING, pretrain_epochs=5)
    second.restore(first.state())
    assert len(pretrained(policy, second)) == 1 + 3
    assert pretrained(policy, second) == []


def test_the_values_warm_up_once_after_pretraining_even_over_a_restart(imitating):
    def warming(imitation, updates):
        return [imitation.begin_update(0) or imitation.warming_up for _ in range(updates)]

    policy, first = imitating(COPYING, pretrain_epochs=1)
    assert warming(first, 1) == [False]
    pretrained(policy, first)
    assert warming(first, 1) == [True]
    _, second = imitating(COPYING, pretrain_epochs=1)
    second.restore(first.state())
    pretrained(policy, second)
    assert warming(second, 3) == [True, True, False]


def test_large_returns_do_not_undo_the_pretraining_of_shared_layers(tmp_path):
    path = write(tmp_path, COPYING)
    keys = {"demonstrations": path, "pretrain_epochs": 60, "bc_weight": 0, **SPACES}
    algorithm = {"lr": 0.003, "num_epochs": 10}
    told = settings(tmp_path, algorithm=algorithm, model={"vf_share_layers": True}, **keys)
    (wanted,) = told.policies.values()
    torch.manual_seed(0)
    policy = Policy(wanted, told, load_demonstrations(wanted, None), None)
    policy.pretrain(lambda: None, lambda _: None)
    seen = np.array([0, 0, 1, 1] * 32, np.int32)
    batch = Batch(
        wanted.name,
        lengths=np.ones(64, np.int32),
        terminated=np.ones(64, bool),
        observations=seen[:, None].view(np.uint8),
        masks=np.ones((64, 2), np.uint8),
        samples=seen[::2, None].astype(np.float32),
        logp=np.zeros(64, np.float32),
        rewards=np.full(64, 100, np.float32),
        memories=np.zeros((64, 0), np.uint8),
    )
    updates = [policy.learn(batch, 0, lambda: None) for _ in range(3)]
    assert updates[-1]["vf_loss"] < updates[0]["vf_loss"]
    assert updates[-1]["bc_loss"] < 0.1


@pytest.mark.parametrize(("steps", "weight"), [(0, 2), (750, 0.5), (1000, 0), (5000, 0)])
def test_the_weight_is_that_of_the_step_from_the_first_update_on(imitating, steps, weight):
    _, imitation = imitating(COPYING[:1], bc_weight=2, bc_decay_steps=1000)
    imitation.begin_update(steps)
    curves = imitation.curves()
    assert curves["bc_weight"] == weight
    with torch.no_grad():
        assert float(imitation.loss()) == pytest.approx(weight * curves["bc_loss"], rel=1e-4)


def test_an_action_that_was_the_only_one_allowed_teaches_nothing(imitating):
    free = {"observation": 0, "action": 1}
    forced = {**free, "action_mask": [0, 1]}
    alone, mixed = (
        imitating(steps)[1].curves()["bc_loss"] for steps in ([free], [free, forced] * 2)
    )
    assert mixed == pytest.approx(alone / 2, rel=1e-4)


def test_images_and_nested_actions_are_learned(imitating):
    def step(side):
        image = base64.b64encode(bytes([200 * side, 200 - 200 * side] * 32)).decode()
        action = {"keys": [side, 1], "moves": [2 * side, 0], "aim": [10 * side]}
        return {"observation": {"image": image, "level": 0}, "action": action}

    seen = {"image": {"type": "box", "shape": [8, 8], "dtype": "uint8"}, "level": TWO}
    done = {
        "keys": {"type": "multi_binary", "n": 2},
        "moves": {"type": "multi_discrete", "nvec": [3, 2]},
        "aim": {"type": "box", "shape": [1], "low": 0, "high": 10},
    }
    losses = pretrained(
        *imitating(
            [step(0), step(1)] * 8,
            observation_space={"type": "dict", "spaces": seen},
            action_space={"type": "dict", "spaces": done},
            pretrain_epochs=40,
        )
    )
    # Without a look at the image, the two choices that depend on it would cost more than this.
    assert losses[-1] < 2 * math.log(2) < losses[0]


RECURRENT = {"use_lstm": True, "max_seq_len": 2, "lstm_cell_size": 32}


def test_a_recurrent_network_learns_what_only_memory_tells(imitating):
    """The episodes are interleaved, and the last action lies beyond one `max_seq_len`."""
    steps = [
        {"episode": str(episode), "observation": 0 if number else episode % 2}
        | {"action": episode % 2}
        for number in range(3)
        for episode in range(8)
    ]
    losses = pretrained(*imitating(steps, model=RECURRENT, pretrain_epochs=100))
    assert losses[-1] < math.log(2) / 3 / 2  # half of what one forgotten step in three would cost


def test_a_recurrent_network_refuses_steps_of_no_episode(imitating):
    with pytest.raises(CannotStart, match=r"steps\.jsonl: A recurrent network"):
        imitating(COPYING, version=1, model=RECURRENT)


def play(client, game, script=None):
    """One episode of CartPole, and its return."""
    observation, _ = game.reset(seed=random.randrange(1000))
    episode = client.start_episode(training_enabled=script is None)
    total, terminated, truncated = 0, False, False
    while not (terminated or truncated):
        if script:
            client.log_action(episode, observation, action := script(observation))
        else:
            action = client.get_action(episode, observation)
        observation, reward, terminated, truncated, _ = game.step(action)
        client.log_returns(episode, reward)
        total += reward
    client.end_episode(episode, observation, truncated=not terminated)
    return total


def test_a_script_is_recorded_and_the_next_launch_plays_well_from_the_start(tmp_path):
    folder = str(tmp_path / "recordings")
    keys = {"record": folder, "demonstrations": folder, "pretrain_epochs": 30, "seed": 1}
    keys |= {"bc_decay_steps": 4000, "algorithm": {"train_batch_size": 500}}
    game = gymnasium.make("CartPole-v1", max_episode_steps=200)
    random.seed(0)
    with Server(tmp_path / "run", **keys) as server:
        client = server.client()
        assert statistics.fmean(play(client, game) for _ in range(5)) < 60
        shown = sum(play(client, game, lambda s: int(s[2] + s[3] / 2 > 0)) for _ in range(10))
        assert "Nothing is recorded here yet" in server.output
        server.interrupt()

        server.start()
        wait_for(lambda: len(server.curve("bc_loss")) > 30, "the pretraining", timeout=300)
        wait_for(lambda: server.health()["learner"]["state"] == "waiting", "its weights to play")
        assert f"Imitating {shown:,.0f} steps" in server.output
        assert server.curve("bc_loss")[30] < server.curve("bc_loss")[0] / 2
        assert statistics.fmean(play(client, game) for _ in range(5)) > 150

        while len(server.curve("bc_weight")) < 6:
            assert server.process.poll() is None, server.output
            play(client, game)
        assert statistics.fmean(play(client, game) for _ in range(5)) > 150
        weights = server.curve("bc_weight")
        assert weights[-1] < weights[0]
        client.close()
