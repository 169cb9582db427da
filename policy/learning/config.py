"""Turns a policy's `algorithm` table into RLlib's configuration, and says what is wrong with it."""

import difflib
import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from ray.rllib.algorithms.ppo import PPOConfig

from ..network.faults import described
from ..settings import DEFAULT_POLICY, CannotStart, PolicySettings

_DEFAULTS = {
    # RLlib's default of 10 leaves no gradient once a value is off by more than about 3.
    "vf_clip_param": math.inf,
    "grad_clip_by": "norm",  # or the value function's large gradients would shrink the policy's
}
_OTHER_NAMES = {
    "lambda": "lambda_",
    "sgd_minibatch_size": "minibatch_size",
    "num_sgd_iter": "num_epochs",
    "shuffle_sequences": "shuffle_batch_per_epoch",
    "train_batch_size_per_learner": "train_batch_size",
    "lr_schedule": "lr",
    "entropy_coeff_schedule": "entropy_coeff",
}
_ELSEWHERE = {
    "model": "[server.model]",
    "model_config": "[server.model]",
    "vf_share_layers": "[server.model]",
    "num_gpus": "`device` in [server]",
    "num_gpus_per_learner": "`device` in [server]",
    "observation_space": "that key in [server]",
    "action_space": "that key in [server]",
    "policies": "[server.policies]",
    "policies_to_train": "`train` in [server.policies]",
    "rl_module_spec": "`module` in [server]",
    "num_learners": "`num_learners` in [server]",
    "seed": "`seed` in [server]",
}
# What scripts for older versions of RLlib set, and `PPOConfig` no longer has.
_RETIRED = frozenset(
    {
        *("callbacks", "create_env_on_driver", "framework", "horizon", "ignore_worker_failures"),
        *("input", "multiagent", "no_done_at_end", "num_cpus_for_driver", "num_cpus_per_worker"),
        *("num_envs_per_worker", "num_gpus_per_worker", "num_rollout_workers", "num_workers"),
        *("evaluation_num_workers", "recreate_failed_workers", "sample_async", "soft_horizon"),
    }
)


class _Kind(NamedTuple):
    """What a setting may be. RLlib itself finds most mistakes only in the middle of an update."""

    words: str
    takes: Callable[[Any], bool]


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf


def _is_schedule(value: Any) -> bool:
    if not isinstance(value, list) or len(value) < 2:
        return False
    if not all(isinstance(p, list) and len(p) == 2 and all(map(_is_amount, p)) for p in value):
        return False
    steps = [step for step, _ in value]
    return steps[0] == 0 and steps == sorted(set(steps))


def _one_of(*words: str) -> _Kind:
    return _Kind("one of " + ", ".join(map(json.dumps, words)), lambda value: value in words)


_NAME = _Kind("a name in quotes", lambda value: isinstance(value, str))
_FLAG = _Kind("true or false", lambda value: isinstance(value, bool))
_COUNT = _Kind("a whole number above 0", lambda value: type(value) is int and value > 0)
_SHARE = _Kind("a number from 0 to 1", lambda value: _is_amount(value) and value <= 1)
_AMOUNT = _Kind("a number from 0 up", _is_amount)
_LIMIT = _Kind("a number above 0, or inf", lambda value: type(value) in (int, float) and value > 0)
_SCHEDULE = _Kind(
    "a number from 0 up, or a schedule of [step, number] pairs that starts at step 0, such as"
    " [[0, 0.001], [1000000, 0.0001]]",
    lambda value: _is_amount(value) or _is_schedule(value),
)

# All that bears on learning and acting. The rest of `PPOConfig` is for what an `Algorithm` runs.
_EFFECTIVE = {
    "lr": _SCHEDULE,
    "entropy_coeff": _SCHEDULE,
    "gamma": _SHARE,
    "lambda_": _SHARE,
    "train_batch_size": _COUNT,
    "minibatch_size": _COUNT,
    "num_epochs": _COUNT,
    "shuffle_batch_per_epoch": _FLAG,
    "clip_param": _LIMIT,
    "clip_rewards": _Kind("true, false or a limit", lambda v: _FLAG.takes(v) or _LIMIT.takes(v)),
    "normalize_actions": _FLAG,
    "use_critic": _FLAG,
    "use_gae": _FLAG,
    "vf_loss_coeff": _AMOUNT,
    "vf_clip_param": _LIMIT,
    "use_kl_loss": _FLAG,
    "kl_coeff": _AMOUNT,
    "kl_target": _AMOUNT,
    "grad_clip": _LIMIT,
    "grad_clip_by": _one_of("value", "norm", "global_norm"),
    "explore": _FLAG,
    "torch_compile_learner": _FLAG,
    "torch_compile_learner_dynamo_backend": _NAME,
    "torch_compile_learner_dynamo_mode": _NAME,
}
# What a learner takes of a Ray cluster. `cluster` reads these from the table itself.
_RESOURCES = {
    "num_cpus_per_learner": _Kind(
        'a number above 0, or "auto"', lambda v: v == "auto" or (_is_amount(v) and v > 0)
    ),
    "num_gpus_per_learner": _SHARE,
    "custom_resources_per_learner": _Kind(
        "a table of amounts, such as { fast_disk = 1 }",
        lambda value: isinstance(value, dict) and all(map(_is_amount, value.values())),
    ),
}


def ppo_config(policy: PolicySettings) -> PPOConfig:
    """The settings over the server's defaults. Raises `CannotStart` for a wrong one."""
    config = PPOConfig()
    known = _known(config)
    settings: dict[str, Any] = _DEFAULTS | {"use_kl_loss": uses_kl_loss(policy)}
    # Other names last: the table always has the usual ones, if only as defaults.
    for key in sorted(policy.algorithm, key=lambda key: key in _OTHER_NAMES):
        name, value = _OTHER_NAMES.get(key, key), policy.algorithm[key]
        if name not in known:
            raise CannotStart(f"{_table(policy)} has `{key}`, {_unknown(key, known)}")
        if (kind := (_EFFECTIVE | _RESOURCES).get(name)) and not kind.takes(value):
            raise CannotStart(
                f"In {_table(policy)}, `{key}` is {json.dumps(value)}. Make it {kind.words}."
            )
        if name in _EFFECTIVE:
            settings[name] = value
    settings["minibatch_size"] = min(settings["minibatch_size"], settings["train_batch_size"])
    config.update_from_dict(settings)
    if config.torch_compile_learner:
        _check_compiler(config, policy)
    config.training(train_batch_size_per_learner=settings["train_batch_size"])
    return config.env_runners(num_env_runners=0)


def uses_kl_loss(policy: PolicySettings) -> bool:
    """RLlib has it on by default, so a script that wants it sets only its coefficient or target."""
    given = policy.algorithm
    return bool(given.get("use_kl_loss", given.get("kl_coeff", "kl_target" in given)))


def notice(policy: PolicySettings, on_cluster: bool = False) -> str | None:
    """What to tell the user of the settings that RLlib has, but that change nothing here."""
    idle = {
        key: f"`{key}` (use {_ELSEWHERE[key]})" if key in _ELSEWHERE else f"`{key}`"
        for key in policy.algorithm
        if _OTHER_NAMES.get(key, key) not in _EFFECTIVE and not (on_cluster and key in _RESOURCES)
    }
    if policy.algorithm.get("use_kl_loss") is False:
        needless = {"kl_coeff", "kl_target"} & set(policy.algorithm)
        idle |= {key: f"`{key}` (needs use_kl_loss = true)" for key in sorted(needless)}
    if not idle:
        return None
    return (
        "These settings of `algorithm` have no effect here, where the clients play and RLlib only"
        f" learns: {', '.join(idle.values())}."
    )


def _check_compiler(config: PPOConfig, policy: PolicySettings) -> None:
    """PyTorch would find only in the first update that there is no C++ compiler."""
    mode = config.torch_compile_learner_dynamo_mode
    backend: Any = config.torch_compile_learner_dynamo_backend
    try:
        torch.compile(lambda numbers: numbers + 1, backend=backend, mode=mode)(torch.zeros(2))
    except Exception as error:
        raise CannotStart(
            f"In {_table(policy)}, PyTorch refuses `torch_compile_learner` ({described(error)})."
            " Install what it lacks, correct its backend or its mode, or remove it."
        ) from None


def _known(config: PPOConfig) -> set[str]:
    return {*vars(config), *_RETIRED, *_ELSEWHERE, *_EFFECTIVE}


def _unknown(key: str, known: set[str]) -> str:
    for names in ([*_EFFECTIVE, *_OTHER_NAMES], sorted(known)):
        if nearest := difflib.get_close_matches(key, names, n=1):
            return f"which is not a setting of RLlib's PPO. Did you mean `{nearest[0]}`?"
    return "which is not a setting of RLlib's PPO. Remove it."


def _table(policy: PolicySettings) -> str:
    if policy.name == DEFAULT_POLICY:
        return "[server.algorithm]"
    return f'the `algorithm` of the policy "{policy.name}"'
