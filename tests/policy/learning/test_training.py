"""The real learner, inside the test's process."""

import dataclasses
import itertools
import math
import random
import re
import statistics

import numpy as np
import pytest

from rlfleet.policy.learning.advantages import advantages
from rlfleet.policy.play import Batch
from rlfleet.policy.settings import CannotStart
from tests.policy.learning.runs import BATCH, ONLY, STILL, Run, demonstrations, numbers_in, trained
from tests.policy.servers import settings

pytestmark = pytest.mark.slow

BOX = {"type": "box", "shape": [1]}
TINY = """
import torch
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule

class Tiny(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.pi, self.vf, self.unused = (torch.nn.Linear(4, size) for size in (2, 1, 1))

    def _forward(self, batch, **kwargs):
        return {"action_dist_inputs": self.pi(batch["obs"])}

    def compute_values(self, batch, embeddings=None):
        return self.vf(batch["obs"]).squeeze(-1)
"""


@pytest.fixture
def torch():
    """Imported late, so that collecting the tests does not take seconds."""
    import torch

    return torch


def configured(run_dir, **algorithm):
    return settings(run_dir, algorithm=algorithm).policies[ONLY]


def with_bias(run, index, value):
    """Set one bias of the policy's last layer, for the learner and for play."""
    weights = {name: tensor.clone() for name, tensor in run.state().weights.items()}
    *_, bias = (w for name, w in weights.items() if re.fullmatch(r"pi\..*bias", name))
    bias[index] = value
    run.training.policies[ONLY].restore(dataclasses.replace(run.state(), weights=weights))
    run.serving.publish(ONLY, run.state().arrays())


def appraised(run, batch):
    """The rows that the learner would learn from."""
    return run.training.policies[ONLY]._ask_first(lambda learner: learner.appraise(batch)).rows


def bandit(actions, logp, rewards):
    """A batch of one-step episodes, all at one observation."""
    count = len(actions)
    return Batch(
        ONLY,
        lengths=np.ones(count, np.int32),
        terminated=np.ones(count, bool),
        observations=np.zeros((2 * count, 16), np.uint8),
        masks=np.ones((count, 3), np.uint8),
        samples=np.array(actions, np.float32)[:, None],
        logp=np.array(logp, np.float32),
        rewards=np.array(rewards, np.float32),
        memories=np.zeros((count, 0), np.uint8),
    )


def test_settings_reach_rllib_over_the_defaults_also_by_their_old_names(tmp_path):
    from rlfleet.policy.learning.config import notice, ppo_config

    schedule = [[0, 0.01], [100, 0]]
    old = {"lambda": 0.5, "num_sgd_iter": 3, "sgd_minibatch_size": 7, "lr_schedule": schedule}
    policy = configured(tmp_path, use_kl_loss=True, kl_coeff=0.3, **old)
    config = ppo_config(policy)
    assert (config.lambda_, config.num_epochs, config.minibatch_size) == (0.5, 3, 7)
    assert (config.lr, config.use_kl_loss, config.kl_coeff) == (schedule, True, 0.3)
    assert config.vf_clip_param == math.inf
    assert notice(policy) is None


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"vf_clip_parm": 1}, "`vf_clip_parm`.*Did you mean `vf_clip_param`"),
        ({"zzz": 1}, "`zzz`.*Remove it"),
        ({"use_kl_loss": "yes"}, '`use_kl_loss` is "yes".*true or false'),
        ({"grad_clip_by": "nrom"}, '`grad_clip_by` is "nrom".*"norm"'),
        ({"lr_schedule": [[5, 1], [9, 0]]}, "`lr_schedule`.*starts at step 0"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, setting, words):
    with pytest.raises(CannotStart, match=words):
        Run(tmp_path, algorithm=setting)


def test_settings_without_effect_get_one_notice(tmp_path, capsys):
    idle = {"num_workers": 4, "evaluation_interval": 1, "num_gpus": 1, "kl_coeff": 0.1}
    Run(tmp_path, algorithm=idle | {"use_kl_loss": False}, policies={"red": {}, "blue": {}})
    (line,) = (line for line in capsys.readouterr().out.splitlines() if "no effect" in line)
    assert all(f"`{key}`" in line for key in [*idle, "device"])


def test_a_schedule_is_followed_from_the_first_update(tmp_path):
    run = Run(tmp_path, algorithm={"lr": [[0, 0.01], [BATCH, 0], [2 * BATCH, 0.01]]})
    before = run.state().weights
    run.update()
    assert numbers_in(run.state().weights) == numbers_in(before)
    run.update()
    assert numbers_in(run.state().weights) != numbers_in(before)


def test_the_optimiser_is_pytorchs_adam(torch):
    from rlfleet.policy.learning.adam import Adam

    # Worked by hand, since PyTorch's own class takes seconds to load.
    weight = torch.nn.Parameter(torch.zeros(1))
    optimizer = Adam([weight], lr=0.1)
    for gradient in (2.0, -1.0):
        weight.grad = torch.tensor([gradient])
        optimizer.step()
    mean, square = (0.9 * 0.2 - 0.1) / 0.19, (0.999 * 0.004 + 0.001) / (1 - 0.999**2)
    assert weight.item() == pytest.approx(-0.1 - 0.1 * mean / math.sqrt(square))


@pytest.mark.parametrize(
    ("ratios", "expected", "targets"),
    [
        ([1, 1, 1], [1.5, 2, 2], [2.5, 4, 5]),
        ([1, 9, 9], [1.5, 2, 2], [2.5, 4, 5]),
        ([0.5, 0.5, 0], [1.25, 2, 2], [1.625, 3, 3]),
    ],
    ids=["fresh", "more likely now", "less likely now"],
)
def test_advantages_are_gae_with_truncated_traces(ratios, expected, targets):
    rewards, values, next_values = np.array([[1, 2, 5], [1, 2, 3], [2, 4, 0]], float)
    ends = np.array([False, True, True])
    found = advantages(rewards, values, next_values, ends, np.array(ratios), 0.5, 0.5)
    assert [each.tolist() for each in found] == [expected, targets]


def test_stale_steps_give_the_gradient_of_the_weights_of_now(tmp_path, torch):
    """For a uniform policy, the gradient by each logit is proportional to reward less its mean."""
    run = Run(tmp_path, action_space={"type": "discrete", "n": 3})
    rewards, shares = np.array([0, 3, 1.0]), np.array([0.6, 0.2, 0.2])
    actions = np.repeat([0, 1, 2], [6, 2, 2])
    with_bias(run, slice(None), 0)
    with_bias(run, slice(None), torch.tensor(-run.outputs()[0]))

    def gradient(logp):
        rows = appraised(run, bandit(actions, logp, rewards[actions]))
        assert rows["action_logp"] == pytest.approx(math.log(1 / 3), abs=1e-5)
        found = rows["advantages"] @ (np.eye(3)[actions] - 1 / 3)
        return found / np.linalg.norm(found)

    exact = (rewards - rewards.mean()) / np.linalg.norm(rewards - rewards.mean())
    assert gradient(np.log(shares[actions])) == pytest.approx(exact, abs=1e-4)
    assert gradient(np.full(10, math.nan)) != pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize(("end", "goes_on"), [("terminated", 0), ("truncated", 1)])
def test_only_a_truncated_episode_counts_on_later_reward(tmp_path, end, goes_on):
    run = Run(tmp_path, algorithm={"gamma": 0.5, "clip_rewards": 2})
    seen = [1, 2, 3, 4]
    run.play(seen, reward=lambda action: 7, end=end)
    _, value = run.outputs(seen)
    targets = appraised(run, run.serving.next_batch(0))["value_targets"]
    assert abs(value) > 0.01
    assert targets == pytest.approx(2 + goes_on * 0.5 * value, abs=1e-4)


def test_a_forbidden_action_gets_no_gradient_and_adds_no_entropy(tmp_path):
    algorithm = {"entropy_coeff": 0.1, "use_kl_loss": True, "lr": 0.01}
    run = Run(tmp_path, action_space={"type": "discrete", "n": 3}, algorithm=algorithm)
    before = run.state().weights
    for _ in range(2):
        run.update([1, 2, 3, 4], reward=lambda action: action, mask=b"\1\0\1")
    for name in ("pi.net.mlp.0.weight", "pi.net.mlp.0.bias"):
        moved = (run.state().weights[name] != before[name]).reshape(3, -1).any(1)
        assert moved.tolist() == [True, False, True]
    assert 0 < run.losses["entropy"] < math.log(2)
    assert 0 < run.losses["mean_kl_loss"] < 1


def test_a_recurrent_network_is_judged_as_it_played(tmp_path):
    model = {"use_lstm": True, "lstm_cell_size": 8, "max_seq_len": 3}
    run, numbers = Run(tmp_path, model=model), random.Random(0)
    for length in (1, 3, 7, 6, 13, 4, 6):  # the fifth goes on in the second batch
        seen = [[numbers.gauss(0, 3) for _ in range(4)] for _ in range(length)]
        run.episode(seen, lambda action: 1)
        if batch := run.serving.next_batch(0):
            rows = appraised(run, batch)
            assert rows["action_logp"][rows["loss_mask"]] == pytest.approx(batch.logp, abs=1e-5)
            last = batch
    assert last.memories[0].any()


def test_a_recurrent_network_learns_to_remember(tmp_path):
    model = {"use_lstm": True, "lstm_cell_size": 8, "max_seq_len": 4, "fcnet_hiddens": [8]}
    run = Run(
        tmp_path, model=model, algorithm={"train_batch_size": 60, "lr": 0.02, "num_epochs": 6}
    )
    for _ in range(10):
        right = [
            run.episode([[cue * 4 - 2, 0, 0, 0], STILL], lambda action, cue=cue: action == cue)
            == cue
            for cue in [0, 1] * 15
        ]
        run.learn()
    assert sum(right) >= 27


def test_each_policy_learns_for_itself_and_has_its_own_curves(tmp_path):
    shown = demonstrations(tmp_path, [([1, 0, 0, 0], 0)])
    policies = {"red": {}, "blue": {}}
    run = Run(
        tmp_path, policies=policies, algorithm={"lr": 0.01}, demonstrations=shown, bc_weight=0
    )
    for _ in range(4):
        run.play(reward=lambda action: action, name="red")
        run.update(reward=lambda action: -action, name="blue")
    red, blue = run.reports[-2:]
    assert blue["red/reward"] > 0.7
    assert blue["blue/reward"] > -0.3
    assert blue["bc_loss"] == pytest.approx((red["red/bc_loss"] + blue["blue/bc_loss"]) / 2)
    assert {"reward", "policy_loss", "blue/policy_loss", "skipped_steps"} <= blue.keys()


def test_reward_is_reported_where_no_policy_learns(tmp_path):
    run = Run(tmp_path, policies={"red": {"train": False}})
    run.update(name="red", reward=lambda action: 3)
    assert run.losses["reward"] == 3


def test_overflows_are_rolled_back_and_those_that_clients_cause_never_end_it(tmp_path, capsys):
    run = trained(tmp_path, 1)
    before = run.state()
    for _ in range(6):
        run.update(reward=lambda action: 3e38)
    assert run.state() is before
    assert run.serving.published == [ONLY]
    assert run.losses["rolled_back_updates"] == capsys.readouterr().err.count("rolled back") == 6
    run.update()
    assert run.state().optimizer[0]["step"] == before.optimizer[0]["step"] + 2


def test_five_overflows_in_a_row_that_no_client_causes_end_it(tmp_path):
    def spoil(learner):
        return next(learner.module[ONLY].parameters()).register_hook(lambda g: g * math.nan)

    run = Run(tmp_path)
    hook = run.training.policies[ONLY]._ask_first(spoil)
    for _ in range(4):
        run.update()
    hook.remove()
    run.update()
    run.training.policies[ONLY]._ask_first(spoil)
    for _ in range(4):
        run.update()
    with pytest.raises(FloatingPointError, match="the loss NaN or infinite"):
        run.update()
    assert numbers_in(Run(tmp_path).state()) == numbers_in(run.state())


def test_the_others_are_learned_from_while_one_client_overflows_every_update(tmp_path):
    run = Run(tmp_path, algorithm={"lr": 0.01})
    for _ in range(6):
        run.episode([STILL, STILL], lambda action: 1e22)
        actions = [run.episode([[1, 0, 0, 0]], lambda a: 1e15 * a) for _ in range(BATCH - 2)]
        run.learn()
    assert run.losses["rolled_back_updates"] == len(run.serving.published) == 6
    assert sum(actions) >= BATCH - 4


def test_a_reward_that_drowns_the_others_is_told_of_and_learned_from_as_it_came(tmp_path, capsys):
    run, rewards = Run(tmp_path), itertools.cycle([1, 1e9])
    for _ in range(2):
        run.update(reward=lambda action: next(rewards))
    assert run.losses["vf_loss"] > 1e16
    assert capsys.readouterr().err.count("a reward of 1e+09, which drowns the others") == 1


def test_with_clip_rewards_the_others_are_learned_from_beside_absurd_ones(tmp_path, capsys):
    run = Run(tmp_path, algorithm={"lr": 0.01, "clip_rewards": 1.0})
    for _ in range(6):
        run.episode([[0, 1, 0, 0]], lambda action: -1e15, chosen=1)
        actions = [run.episode([[1, 0, 0, 0]], lambda action: action) for _ in range(BATCH - 1)]
        run.learn()
    assert sum(actions) >= BATCH - 3
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("fault", ["assert (seen >= 0).all()", "seen = seen.sqrt()"])
def test_a_module_that_fails_where_serving_never_tried_it_still_learns(tmp_path, capsys, fault):
    code = TINY.replace(
        'return self.vf(batch["obs"])',
        f'seen = batch["obs"]\n        {fault}\n        return self.vf(seen)',
    )
    (tmp_path / "picky.py").write_text(code)
    run = Run(tmp_path, module=f"{tmp_path / 'picky.py'}:Tiny")
    for end in ("terminated", "truncated"):
        run.update(end=end, last=[-1] * 4)
    assert run.serving.published == [ONLY] * 2
    assert capsys.readouterr().err == ""

    run.episode([STILL, [-1] * 4, STILL], lambda action: 1)
    run.update()
    assert run.serving.published == [ONLY] * 3
    assert "does not learn from 3 steps" in capsys.readouterr().err
    for _ in range(6):
        run.update([-1] * 4)
    assert numbers_in(Run(tmp_path, module=run.settings.policies[ONLY].module).state())


def test_an_outsized_demonstration_does_not_end_pretraining(tmp_path):
    shown = demonstrations(tmp_path, [(STILL, [1e15]), *[(STILL, [1])] * 3])
    keys = {"action_space": BOX, "algorithm": {"minibatch_size": 2}, "pretrain_epochs": 3}
    run = Run(tmp_path, demonstrations=shown, **keys)
    before = run.outputs()[0][0]
    run.update()
    assert run.outputs()[0][0] > before
    assert run.losses["rolled_back_updates"] == 0


def test_pretraining_is_saved_as_it_goes(tmp_path):
    shown = demonstrations(tmp_path, [(STILL, 0)])
    keys = {"demonstrations": shown, "pretrain_epochs": 99, "checkpoint_interval": 1e-6}
    run, saved = Run(tmp_path, **keys), []

    def stopping():
        _, checkpoint = run.training._checkpoints.newest()
        saved.append(checkpoint.policies[ONLY].imitation.get("pretrained_epochs", 0))
        return len(saved) == 4

    run.training.run(stopping)
    assert saved[-1] == 2


def test_kl_coeff_alone_asks_for_the_penalty_which_adapts_within_bounds_and_resumes(tmp_path):
    algorithm = {"kl_coeff": 0.3, "lr": 1e-9}
    run = trained(tmp_path, 2, algorithm=algorithm)
    assert "mean_kl_loss" in run.losses
    resumed = trained(tmp_path, 1, algorithm=algorithm)
    assert resumed.state().kl_factor == pytest.approx(0.5**3)
    resumed.training.policies[ONLY].restore(dataclasses.replace(resumed.state(), kl_factor=1e-6))
    resumed.update()
    assert resumed.state().kl_factor == 1e-6


@pytest.mark.parametrize("model", [{}, {"use_lstm": True, "lstm_cell_size": 8}], ids=["", "lstm"])
def test_without_exploring_the_likeliest_allowed_action_is_played(tmp_path, model):
    space = {"type": "tuple", "spaces": [{"type": "discrete", "n": 3}, BOX]}
    run = Run(tmp_path, action_space=space, model=model, algorithm={"explore": False})
    with_bias(run, slice(0, 3), run.state().weights["pi.net.mlp.0.bias"].new_tensor([1, 9, 2]))
    first, *others = run.update(mask=b"\1\0\1")
    assert first[0] == 2
    assert others == [first] * (BATCH - 1)
    assert run.losses["rolled_back_updates"] == 0


def test_the_learner_is_compiled_when_asked(tmp_path, torch):
    graphs = []
    torch._dynamo.register_backend(lambda graph, _: graphs.append(graph) or graph, "counting")
    (tmp_path / "tiny.py").write_text(TINY)
    keys = {"module": f"{tmp_path / 'tiny.py'}:Tiny"}
    algorithm = {"torch_compile_learner": True, "torch_compile_learner_dynamo_backend": "counting"}
    assert trained(tmp_path, 1, algorithm=algorithm, **keys).serving.published == [ONLY]
    assert any("linear" in graph.code for graph in graphs)
    with pytest.raises(CannotStart, match="refuses `torch_compile_learner`"):
        Run(tmp_path / "new", algorithm=algorithm | {"torch_compile_learner_dynamo_backend": "zzz"})


def test_a_gradient_that_is_not_finite_is_rolled_back_though_the_loss_is(tmp_path, capsys):
    def spoil(learner):
        return next(learner.module[ONLY].parameters()).register_hook(lambda g: g * math.nan)

    run = Run(tmp_path, algorithm={"num_epochs": 1})
    before = run.state()
    hook = run.training.policies[ONLY]._ask_first(spoil)
    run.update()
    assert run.state() is before
    assert "the gradient" in capsys.readouterr().err
    hook.remove()
    run.update()
    assert run.serving.published == [ONLY]


def test_the_largest_numbers_that_are_let_in_leave_the_weights_sound(tmp_path):
    run = Run(tmp_path)
    run.update([1e15, -1e15, 1e15, 0], reward=lambda action: 1e15 * action)
    assert run.losses["rolled_back_updates"] == 0


@pytest.mark.parametrize(("weight", "imitates"), [(1, True), (0, False)])
def test_demonstrations_teach_what_reward_does_not(tmp_path, weight, imitates):
    shown = demonstrations(tmp_path, [([1, 0, 0, 0], 0), ([-1, 0, 0, 0], 1)])
    algorithm = {"lr": 0.003, "num_epochs": 10}
    run = Run(tmp_path, algorithm=algorithm, demonstrations=shown, bc_weight=weight)
    for _ in range(3):
        run.update(reward=lambda action: 0)
    assert (run.losses["bc_loss"] < 0.1) == imitates


def test_pretraining_is_played_and_saved_and_never_follows_ppo(tmp_path):
    shown = demonstrations(tmp_path, [([1, 0, 0, 0], 0), ([-1, 0, 0, 0], 1)])
    Run(tmp_path, demonstrations=shown, pretrain_epochs=60)  # killed before it began
    first = Run(tmp_path, demonstrations=shown, pretrain_epochs=60)
    first.learn()
    assert first.losses["bc_loss"] < 0.1
    assert sum(first.play([1, 0, 0, 0])) <= 3

    second = Run(tmp_path, demonstrations=shown, pretrain_epochs=60)
    second.learn()
    assert second.reports == []
    second.update()
    third = Run(tmp_path, demonstrations=shown, pretrain_epochs=99)
    third.learn()
    assert third.reports == []


def test_a_continuous_action_is_learned_within_its_bounds(tmp_path):
    run = Run(
        tmp_path,
        observation_space={"type": "discrete", "n": 3},
        action_space={"type": "box", "shape": [1, 2], "low": [10, -1], "high": [20, 1]},
        algorithm={"train_batch_size": 100, "lr": 0.002, "num_epochs": 5},
    )
    batches = [run.update(2, lambda action: -abs(action[0][0] - 18)) for _ in range(12)]
    assert all(10 <= a <= 20 and -1 <= b <= 1 for batch in batches for [[a, b]] in batch)
    misses = [statistics.fmean(abs(action[0][0] - 18) for action in batch) for batch in batches]
    assert misses[-1] < misses[0] / 2


@pytest.mark.parametrize("model", [{}, {"use_lstm": True, "lstm_cell_size": 8}], ids=["", "lstm"])
def test_nested_spaces_are_learned_from_under_masks(tmp_path, model):
    parts = {
        "a": {"type": "multi_discrete", "nvec": [3, 2]},
        "b": {"type": "tuple", "spaces": [BOX, {"type": "multi_binary", "n": 2}]},
    }
    space = {"type": "dict", "spaces": parts}
    algorithm = {"use_kl_loss": True, "entropy_coeff": 0.01, "minibatch_size": 8}
    run = Run(
        tmp_path, observation_space=space, action_space=space, model=model, algorithm=algorithm
    )
    seen = {"a": [2, 1], "b": [[0.5], [0, 1]]}
    run.update(seen, lambda action: action["a"][1], mask=b"\1\0\1" + b"\1\1" + b"\0\1\1\1")
    assert run.serving.published == [ONLY]
    assert 0 < run.losses["mean_kl_loss"] < 1


@pytest.mark.parametrize(("size", "largest"), [(1, 300), (1, 1e15), (500, 300)])
def test_logged_actions_far_from_the_policy_leave_learning_sound(tmp_path, size, largest):
    numbers = random.Random(0)
    space = {"type": "box", "shape": [size]}
    run = Run(tmp_path, action_space=space, algorithm={"lr": 0.003, "num_epochs": 8})
    for _ in range(4):
        run.update(
            [1, 2, 3, 4],
            reward=lambda action: action[0] / largest,
            chosen=lambda: [numbers.uniform(0, largest) for _ in range(size)],
        )
        assert abs(run.losses["policy_loss"]) < 100


def test_a_logged_action_with_no_probability_at_all_is_learned_from(tmp_path):
    run = Run(tmp_path, action_space=BOX)
    with_bias(run, 1, -12)  # the logarithm of the standard deviation
    turns = itertools.cycle([[1e15], None])
    run.update(reward=lambda action: action[0] > 1, chosen=lambda: next(turns))
    assert abs(run.losses["policy_loss"]) < 100


@pytest.mark.parametrize("sign", [1, -1], ids=["good", "bad"])
def test_only_a_good_logged_action_draws_the_policy_from_afar(tmp_path, sign):
    def deviations_away():
        mean, log_deviation = run.outputs()[0]
        return (300 - mean) / math.exp(log_deviation)

    run = Run(tmp_path, action_space=BOX, algorithm={"lr": 0.003})
    turns = itertools.cycle([[300.0], None])
    before = deviations_away()
    for _ in range(10):
        actions = run.update(
            reward=lambda action: sign * (action == [300]), chosen=lambda: next(turns)
        )
    assert actions[0] == [300]
    assert deviations_away() < before / 10 if sign > 0 else deviations_away() > before


def test_images_are_learned_from(tmp_path):
    screen = {"type": "box", "shape": [84, 84, 3], "dtype": "uint8"}
    run = Run(tmp_path, observation_space=screen, algorithm={"train_batch_size": 4})
    run.update(np.full((84, 84, 3), 200, np.uint8), reward=lambda action: action)
    assert run.serving.published == [ONLY]


@pytest.mark.parametrize("model", [{}, {"use_lstm": True, "lstm_cell_size": 8}], ids=["", "lstm"])
def test_the_rows_can_be_dealt_out_to_several_learners(tmp_path, model):
    from ray.rllib.core.learner.training_data import TrainingData
    from ray.rllib.policy.sample_batch import SampleBatch

    run = Run(tmp_path, model=model)
    run.play(reward=lambda action: action)
    table = SampleBatch(appraised(run, run.serving.next_batch(0))).as_multi_agent()
    for shard in TrainingData(batch=table).shard(2):
        assert len(shard.batch[ONLY]) == BATCH / 2
        result = run.training.policies[ONLY]._ask_first(
            lambda learner, shard=shard: learner.update(
                training_data=shard, timesteps={"num_env_steps_sampled_lifetime": 0}, minibatches=2
            )
        )
        assert result["finite"]


def test_the_users_module_learns(tmp_path):
    (tmp_path / "tiny.py").write_text(TINY)
    run = Run(tmp_path, module=f"{tmp_path / 'tiny.py'}:Tiny", algorithm={"lr": 0.3})
    for _ in range(5):
        actions = run.update(reward=lambda action: action)
    assert sum(actions) >= BATCH - 2


def test_a_gpu_is_used_when_asked_for_or_its_absence_is_explained(tmp_path, torch):
    import ray

    if torch.cuda.is_available():
        shown = demonstrations(tmp_path, [(STILL, 0)])
        for name, keys in (("a", {"demonstrations": shown}), ("b", {"model": {"use_lstm": True}})):
            for _ in ("new", "resumed"):
                run = Run(tmp_path / name, device="cuda", **keys)
                run.update(mask=b"\0\1")
                assert run.serving.published == [ONLY]
        assert torch.cuda.memory_allocated()
    else:
        with pytest.raises(CannotStart, match="finds no GPU"):
            Run(tmp_path, device="cuda")
    assert not ray.is_initialized()
