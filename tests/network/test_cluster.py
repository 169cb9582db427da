"""The policy server with its learners on a real Ray cluster of two nodes."""

import json

import pytest

from tests.network.clusters import CREDENTIALS, RayCluster
from tests.policy.learning.runs import Run
from tests.policy.servers import Server
from tests.waiting import wait_for

LAYERS = """
import torch

def layers(size):
    # A table. With shared weights, imitation can end the exploring that the other lesson needs.
    return torch.nn.Linear(2, size, bias=False)
"""
MODULE = """
import hashlib, pathlib, socket, torch
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from cluster_layers import layers

class Witness(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.policy, self.value, self.unused = layers(3), layers(1), layers(1)

    def _forward(self, batch, **_):
        inputs = self.policy(batch["obs"])
        if "advantages" in batch and torch.distributed.is_initialized():
            diary = pathlib.Path(self.model_config["diaries"], socket.gethostname())
            weights = b"".join(each.detach().numpy().tobytes() for each in self.parameters())
            with diary.open("a") as lines:
                print(hashlib.sha1(weights).hexdigest(), len(inputs), file=lines)
            if diary.with_suffix(".poison").exists():
                diary.with_suffix(".poison").unlink()
                inputs = inputs * torch.nan
        return {"action_dist_inputs": inputs}

    def compute_values(self, batch, embeddings=None):
        return self.value(batch["obs"]).squeeze(-1)
"""
SHOWN, REWARDED = [1, 0], [0, 1]  # what is seen in the two kinds of episode
MASK = [0, 1, 1]
BATCH = 101


@pytest.fixture
def project(tmp_path):
    """The user's files, which the worker does not have. Only they teach action 1 for SHOWN."""
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "cluster_layers.py").write_text(LAYERS)
    (folder / "cluster_module.py").write_text(MODULE)
    lines = [{"format": "rlfleet-demonstrations", "version": 1}]
    lines += [{"observation": SHOWN, "action": 1}] * 200
    (folder / "shown.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return folder


@pytest.fixture
def cluster(network, project, tmp_path, monkeypatch):
    for name, value in CREDENTIALS.items():  # for the server
        monkeypatch.setenv(name, value)
    cluster = RayCluster(network, tmp_path, hidden=[project])
    yield cluster
    cluster.close()


def play(client):
    """Play 50 one-step episodes. Returns how often each kind got its right action."""
    right = {1: [], 2: []}
    for seen, best in [(SHOWN, 1), (REWARDED, 2)] * 25:
        episode = client.start_episode()
        action = client.get_action(episode, seen, action_mask=MASK)
        assert MASK[action]
        client.log_returns(episode, float(seen is REWARDED and action == best))
        client.end_episode(episode, seen)
        right[best].append(action == best)
    return [sum(each) / len(each) for each in right.values()]


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_learners_on_two_nodes_learn_in_step_and_the_death_of_one_loses_nothing(
    cluster, project, tmp_path
):
    diaries, run_dir = tmp_path / "diaries", tmp_path / "run"
    diaries.mkdir()
    keys = {
        "observation_space": {"type": "box", "shape": [2], "low": 0, "high": 1},
        "action_space": {"type": "discrete", "n": 3},
        "module": f"{project / 'cluster_module.py'}:Witness",
        "model": {"diaries": str(diaries)},
        "algorithm": {"train_batch_size": BATCH, "minibatch_size": 50, "num_epochs": 4, "lr": 0.05},
        "demonstrations": str(project / "shown.jsonl"),
        "pretrain_epochs": 5,
        "checkpoint_interval": 3600,
    }
    cluster.start()
    with Server(run_dir, ray_address=cluster.address, num_learners=2, **keys) as server:
        client = server.wait_until_serving().client(patience=10)
        assert f"on cpu at {cluster.head.address}, {cluster.worker.address}." in server.output
        wait_for(lambda: "epoch 5 of 5" in server.output, "the pretraining")

        def has_learned():
            shares, bc_loss = play(client), server.curve("bc_loss")
            return min(shares) > 0.9 and bc_loss[-1] < bc_loss[0] / 4

        wait_for(has_learned, "both lessons to be learned", timeout=120)

        (diaries / "worker.poison").touch()
        wait_for(lambda: play(client) and "rolled back" in server.output, "the overflow")
        updates = len(server.curve("policy_loss"))
        wait_for(lambda: play(client) and len(server.curve("policy_loss")) > updates + 2, "updates")

        cluster.learners()[1].kill()
        assert server.process.wait(120) == 1
        assert "Traceback" not in server.output
        last_line = server.output.splitlines()[-1]
        assert f'error: The Ray cluster at "{cluster.address}" has lost the learner' in last_line
        wait_for(lambda: not cluster.learners(), "the other learner to end")

    one, other = ([*map(str.split, each.read_text().splitlines())] for each in diaries.iterdir())
    steps = list(zip(one, other, strict=False))  # the survivor may have begun one more
    assert len({weights for weights, _ in one}) > 20
    assert all(mine[0] == theirs[0] for mine, theirs in steps)
    assert any(mine[1] != theirs[1] for mine, theirs in steps), "the shards were never uneven"

    at_home = Run(run_dir, **keys)
    assert at_home.steps >= server.reports[-1]["step"] > 0
    assert at_home.state().optimizer
    assert at_home.outputs(REWARDED)[0][1:].argmax() == 1
    at_home.update(REWARDED)
    assert "policy_loss" in at_home.losses
