"""A policy's PPO. Only this module calls its LearnerGroup, and never reaches into a learner."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.policy.sample_batch import SampleBatch
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED_LIFETIME

from ..network.modules import module_spec
from ..play import Batch
from ..settings import CannotStart, PolicySettings, Settings
from . import imitation
from .checkpoints import PolicyState
from .cluster import Cluster
from .config import ppo_config
from .demonstrations import Demonstrations
from .fragments import harmless
from .learner import DecoupledLearner
from .outliers import drowning
from .sharing import SharingLearner

# Below this many weights, one CPU thread is faster than a GPU or several threads.
_LARGE_MODEL = 1_000_000
_THREADS = max(1, torch.get_num_threads() - 1)  # a core is left to serving
_WARNING_INTERVAL = 60.0


class Diverged(FloatingPointError):
    """An update has left the finite numbers."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"An update made {what} NaN or infinite, and is not saved. If this repeats, lower `lr`"
            " in [server.algorithm], or scale the rewards, observations and actions down."
        )
        self.what = what


class Policy:
    """Its `state` is a copy that has been checked, and is all that is ever played or saved."""

    def __init__(
        self,
        policy: PolicySettings,
        settings: Settings,
        demonstrations: Demonstrations | None,
        cluster: Cluster | None,
    ) -> None:
        self._policy = policy
        self._imitates = demonstrations is not None
        self._config = ppo_config(policy)
        spec = module_spec(policy)
        self._module: Any = spec.build()
        weights = {name: tensor.clone() for name, tensor in self._module.state_dict().items()}
        self.state = PolicyState(weights, {}, {})
        self.device = None
        self._next_warnings: dict[str, float] = {}  # by topic
        if not policy.train:
            return
        large = _is_large(self._module)
        specs = MultiRLModuleSpec(rl_module_specs={DEFAULT_MODULE_ID: spec})
        self._group: Any
        if cluster:
            resources = cluster.resources(policy, large)
            device = "cuda" if resources["GPU"] else "cpu"
            threads = max(1, int(resources["CPU"]))
            self._configure(SharingLearner, device=device, threads=threads, seed=settings.seed)
            self._group = cluster.learner_group(self._config, specs, resources)
            self.device = f"{device} at {', '.join(self._group.nodes)}"
        else:
            self.device = _choose_device(settings.device, large)
            self._configure(DecoupledLearner, device=self.device, threads=_THREADS if large else 1)
            self._group = self._config.build_learner_group(rl_module_spec=specs)
        self._ask_each(lambda learner: learner.set_up(policy, demonstrations))
        self._hand_out(self.state)

    def restore(self, state: PolicyState) -> None:
        """Raises ValueError if it is another network's."""
        try:
            self._module.load_state_dict(state.weights)
        except RuntimeError as error:
            raise ValueError(" ".join(str(error).split()[:60])) from None
        if self._policy.train:
            self._hand_out(state)
        self.state = state

    @property
    def lacks_pretraining(self) -> bool:
        done = self.state.imitation.get("pretrained_epochs", 0)
        return self._imitates and done < self._policy.pretrain_epochs

    @property
    def has_been_updated(self) -> bool:
        return bool(self.state.optimizer)

    def pretrain(self, progress: Callable[[], None], report: Callable[[float], None]) -> None:
        """Its `state` is up to date at each `report`, and also if `progress` raises."""

        def measured(bc_loss: float) -> None:
            self.state = self._checked_state()
            report(bc_loss)

        try:
            imitation.pretrain(
                self._policy, lambda: self._ask_first(DecoupledLearner.pretrain), progress, measured
            )
        finally:
            self.state = self._checked_state()
        self._hand_out(self.state)

    def learn(self, batch: Batch, steps: int, progress: Callable[[], None]) -> dict[str, float]:
        """Update, and return the curves. An update that raises `Diverged` has been rolled back."""
        if not self._config.clip_rewards and (reward := drowning(batch.rewards)):
            self._warn(
                "outliers",
                f"was given a reward of {reward:.4g}, which drowns the others. If that is not"
                " meant, correct the client, or set `clip_rewards` in [server.algorithm].",
            )
        rows, kept, trouble = self._ask_first(lambda learner: learner.appraise(batch))
        if trouble:
            self._warn(
                "left out",
                f"does not learn from {len(batch.rewards) - kept:,} steps of a batch, on which its"
                f" network fails: {trouble}.",
            )
        if rows is None:
            raise Diverged("the loss")
        # Counted here, since all learners must take the same number of gradient steps.
        wanted = kept // self._policy.algorithm["minibatch_size"]
        learners = max(1, self._config.num_learners or 0)
        while len(rows[Columns.ACTION_LOGP]) < learners:  # or one would have nothing to learn from
            rows = {name: np.concatenate([column, column]) for name, column in rows.items()}
        table = SampleBatch(rows)
        results: Any = self._group.update(
            batch=table.as_multi_agent(),
            timesteps={NUM_ENV_STEPS_SAMPLED_LIFETIME: steps},
            minibatches=max(1, min(wanted, len(table) // learners)),
            progress=progress,
        )
        try:
            if not all(result["finite"] for result in results):
                raise Diverged("the loss")
            self.state = self._checked_state()
        except Diverged:
            self._hand_out(self.state)
            raise
        curves = [result["curves"] for result in results]
        return {name: float(np.mean([each[name] for each in curves])) for name in curves[0]}

    def diverges_by_itself(self, batch: Batch, steps: int, progress: Callable[[], None]) -> bool:
        """Whether it does so on harmless steps too, so that no client is to blame."""
        before = self.state
        try:
            self.learn(harmless(batch, self._policy), steps, progress)
        except Diverged:
            return True
        self.state = before
        self._hand_out(before)
        return False

    def _warn(self, topic: str, words: str) -> None:
        if time.monotonic() >= self._next_warnings.get(topic, 0):
            self._next_warnings[topic] = time.monotonic() + _WARNING_INTERVAL
            print(f'"{self._policy.name}" {words}', file=sys.stderr)

    def _configure(self, learner_class: type[DecoupledLearner], **told: Any) -> None:
        self._config.learners(
            learner_class=learner_class,
            learner_config_dict=told,
            add_default_connectors_to_learner_pipeline=False,
        )

    def _checked_state(self) -> PolicyState:
        state: PolicyState = self._ask_first(DecoupledLearner.snapshot)
        moments = [tensor for moment in state.optimizer.values() for tensor in moment.values()]
        for what, tensors in (("the gradient", moments), ("the weights", state.weights.values())):
            if not all(tensor.isfinite().all() for tensor in tensors):
                raise Diverged(what)
        return state

    def _hand_out(self, state: PolicyState) -> None:
        self._ask_each(lambda learner: learner.restore(state))

    def _ask_first(self, question: Callable[[Any], Any]) -> Any:
        return self._ask_each(question, remote_actor_ids=[0])[0]

    def _ask_each(self, question: Callable[[Any], Any], **which: Any) -> list[Any]:
        return [result.get() for result in self._group.foreach_learner(question, **which)]


def _is_large(module: Any) -> bool:
    """A convolution has few weights, but uses each of them many times."""
    acting = module.get_state(inference_only=True).values()
    convolves = any(isinstance(layer, torch.nn.Conv2d) for layer in module.modules())
    return convolves or sum(np.size(weights) for weights in acting) >= _LARGE_MODEL


def _choose_device(asked: str, large: bool) -> str:
    if asked == "auto":
        return "cuda" if large and torch.cuda.is_available() else "cpu"
    if asked == "cuda" and not torch.cuda.is_available():
        raise CannotStart(
            f'The fleet file says device = "cuda", but PyTorch {torch.__version__} finds no GPU.'
            ' Install a CUDA build of PyTorch, or say device = "auto".'
        )
    return asked
