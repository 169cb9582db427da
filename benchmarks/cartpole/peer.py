"""The peer: RLlib's own PPO, with the game in its process and a fleet's settings."""

import os
import site
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import psutil

from rlfleet.launchers.fleet_file.policy import PolicyServer
from rlfleet.launchers.kinds.policy_settings import settings_here
from rlfleet.policy.settings import DEFAULT_POLICY


def keep_within(folder: str) -> None:
    """Ray writes a token and results into the home, and its logs into the temporary folder."""
    os.environ["PYTHONUSERBASE"] = site.getuserbase()  # it may be installed in the real home
    os.environ.update(HOME=folder, RAY_TMPDIR=folder, RAY_USAGE_STATS_ENABLED="0")
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: loopback, and no search


def steps_to_reach(goal: float, server: PolicyServer) -> int:
    import torch
    from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

    from rlfleet.policy.learning.config import ppo_config
    from rlfleet.policy.serving.experience import RETURN_WINDOW

    torch.set_num_threads(1)  # as the server does, since it is faster for so small a network
    policy = settings_here(server, Path.cwd()).policies[DEFAULT_POLICY]
    config = ppo_config(policy)
    config.rl_module(model_config=DefaultModelConfig(**policy.model, vf_share_layers=False))
    config.environment("CartPole-v1")
    config.reporting(metrics_num_episodes_for_smoothing=RETURN_WINDOW)
    algorithm: Any = config.build_algo()
    while True:
        sampled = algorithm.train()["env_runners"]
        if sampled.get("episode_return_mean", 0) >= goal:
            return int(sampled["num_env_steps_sampled_lifetime"])


def main() -> None:
    # Even a Ray node on loopback may look for cloud metadata.
    if [name for name, link in psutil.net_if_stats().items() if link.isup] != ["lo"]:
        sys.exit("This starts Ray, so it runs only where there is no network.")
    fleet = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True) as scratch:
        keep_within(scratch)
        import ray  # only now, since it reads the environment as it loads

        ray.init("local", include_dashboard=False)
        try:
            steps = steps_to_reach(float(sys.argv[2]), PolicyServer(**fleet["server"]))
            print("reached at step", steps, flush=True)
        finally:
            ray.shutdown()  # or it would go on writing there


if __name__ == "__main__":
    main()
