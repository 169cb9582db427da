"""Runs a dummy batch through a policy's module, so that its faults are named before they cost."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import tree
from ray.rllib.core.columns import Columns

from ..learning.config import uses_kl_loss
from ..settings import PolicySettings
from .custom import defined_at, module_class
from .encoding import Encoding
from .faults import MISSING_METHOD, Fault, described, raised_at
from .memories import Memories
from .modules import build_module
from .observations import dummy_observations
from .running import acting_module, as_tensors, load_weights, way_to_act

# Unlike each other and the usual sizes of layers, so that no wrong shape is right by chance.
_ROWS, _STEPS = 7, 3
_METHODS = {
    "setup": ("setup", "__init__"),
    "acting": ("_forward_exploration", "_forward"),
    "training": ("_forward_train", "_forward"),
    "value function": ("compute_values",),
    "memory": ("get_initial_state",),
}


def try_policy(policy: PolicySettings) -> None:
    """Raise a `Fault` for the first thing that would keep the network from acting or learning."""
    _Trial(policy).run()


class _Trial:
    def __init__(self, policy: PolicySettings) -> None:
        self._policy = policy
        self._encoding = Encoding(policy)
        self._stage = "setup"
        self._module: Any = None

    def run(self) -> None:
        with self._trying("setup"):
            self._module = build_module(self._policy, inference_only=False)
            actor = acting_module(self._policy)
            state = self._module.state_dict()
            load_weights(actor, {name: tensor.numpy() for name, tensor in state.items()})
        with self._trying("memory"):
            self._module.is_stateful()  # RLlib's own check of the initial state
            self._memories = Memories(self._module)
        with self._trying("acting"), torch.inference_mode():
            self._act(actor, _ROWS)
            self._act(actor, 1)  # where a bare `squeeze()` takes the batch's axis too
        if self._policy.train:
            self._learn()

    def _act(self, actor: Any, rows: int) -> None:
        batch, shape = self._batch(rows, steps=1)
        forward, distribution = way_to_act(actor, self._encoding)
        outputs = forward(batch)
        self._logp(outputs, distribution, shape)
        if not self._memories.nbytes:
            return
        if Columns.STATE_OUT not in outputs:
            raise self._fault("has an initial state, but returns no `Columns.STATE_OUT`. Add it.")
        wanted = tree.map_structure(lambda part: (rows, *part.shape), self._memories.initial)
        given = tree.map_structure(lambda part: tuple(part.shape), outputs[Columns.STATE_OUT])
        if given != wanted:
            raise self._fault(
                f"returns a `Columns.STATE_OUT` of shapes {given} for a batch of {rows}. Make them"
                f" {wanted}: those of `get_initial_state`, with the batch's axis in front."
            )

    def _learn(self) -> None:
        module = self._module
        steps = min(_STEPS, self._policy.model.get("max_seq_len", _STEPS))
        with self._trying("value function"):
            batch, shape = self._batch(_ROWS, steps)
            self._check_values(module.compute_values(batch), shape)
        with self._trying("training"):
            batch, shape = self._batch(_ROWS, steps)
            samples = np.zeros((*shape, self._encoding.numbers), np.float32)
            batch[Columns.ACTIONS] = as_tensors(self._encoding.actions(samples))
            outputs = module.forward_train(batch)
            logp = self._logp(outputs, module.get_train_action_dist_cls(), shape, learning=True)
        with self._trying("value function"):
            values = module.compute_values(batch, embeddings=outputs.get(Columns.EMBEDDINGS))
            self._check_values(values, shape)
        with self._trying("training"):
            (logp.sum() + values.sum()).backward()

    def _batch(self, rows: int, steps: int) -> tuple[dict[str, Any], tuple[int, ...]]:
        """A batch and its leading axes, which include time if the module is recurrent."""
        shape = (rows, steps) if self._memories.nbytes else (rows,)
        packed = dummy_observations(self._policy.observation_space, int(np.prod(shape)))
        seen = self._encoding.observations(packed)
        batch = {Columns.OBS: tree.map_structure(lambda x: x.reshape(*shape, *x.shape[1:]), seen)}
        if self._memories.nbytes:
            batch[Columns.STATE_IN] = self._memories.unpack(np.zeros((rows, 0), np.uint8))
        return as_tensors(batch), shape

    def _logp(
        self, outputs: Any, distribution: Any, shape: tuple[int, ...], learning: bool = False
    ) -> torch.Tensor:
        """Check the distribution's inputs, and use them as the server will."""
        if not isinstance(outputs, dict) or Columns.ACTION_DIST_INPUTS not in outputs:
            raise self._fault(
                f"gives no `Columns.ACTION_DIST_INPUTS` in {self._stage}. Add `_forward(self,"
                " batch, **kwargs)`, which returns a dictionary with the logits under that key.",
                MISSING_METHOD,
            )
        inputs = outputs[Columns.ACTION_DIST_INPUTS]
        what = "`Columns.ACTION_DIST_INPUTS`"
        self._check_tensor(what, inputs, (*shape, self._width(distribution, inputs)), learning)
        if not learning:  # the actor takes away the axis of time
            inputs, shape = inputs.reshape(shape[0], -1), shape[:1]
        made = distribution.from_logits(inputs)
        if learning:
            made.entropy()
            if uses_kl_loss(self._policy):
                made.kl(made)
        logp = made.logp(tree.map_structure(torch.detach, made.sample()))
        self._check_tensor("log-probabilities", logp, shape, learning)
        return logp

    def _width(self, distribution: Any, inputs: Any) -> int:
        try:
            return int(distribution.required_input_dim(space=self._encoding.action_space))
        except (NotImplementedError, TypeError):  # a distribution of the user's need not say
            return inputs.shape[-1]

    def _check_values(self, values: Any, shape: tuple[int, ...]) -> None:
        if values is None:
            raise self._fault("gives no values. Return them from `compute_values`.", MISSING_METHOD)
        self._check_tensor("values", values, shape, learning=True)

    def _check_tensor(self, what: str, given: Any, shape: tuple[int, ...], learning: bool) -> None:
        if not isinstance(given, torch.Tensor):
            raise self._fault(f"gives {what} as {type(given).__name__}. Return a tensor.")
        if given.shape != shape:
            advice = "Add `.squeeze(-1)`." if given.shape == (*shape, 1) else "Correct the shape."
            raise self._fault(
                f"gives {what} of shape {list(given.shape)} for a batch of {shape[0]}, where"
                f" {list(shape)} is needed. {advice}"
            )
        if given.isnan().any():
            raise self._fault(f"gives {what} with NaN, for observations that are within the space.")
        if learning and not given.requires_grad:
            raise self._fault(
                f"gives {what} with no gradient, so it cannot learn. Compute them from its layers,"
                " outside `torch.no_grad()`."
            )

    @contextmanager
    def _trying(self, stage: str) -> Iterator[None]:
        self._stage = stage
        try:
            yield
        except Fault:
            raise
        except Exception as error:
            if not self._policy.module:
                raise self._fault(f"cannot use these settings ({described(error)}).") from None
            kind = MISSING_METHOD if isinstance(error, NotImplementedError) else None
            doing = "as it was built" if stage == "setup" else f"on a dummy batch, in its {stage}"
            words = f"raised {described(error)}. That was {doing}."
            if kind:
                words += (
                    f" Write the method `{traceback.extract_tb(error.__traceback__)[-1].name}`."
                )
            raise self._fault(words, kind, error) from None

    def _fault(self, words: str, kind: str | None = None, error: Exception | None = None) -> Fault:
        if not self._policy.module:
            return Fault("model", f"The built-in network {words} Correct `model`.")
        cls = module_class(self._policy.module)
        place = raised_at(error) if error else (None, None)
        place = place if place[0] else defined_at(cls, *_METHODS[self._stage])
        return Fault("module", f"{cls.__name__} {words}", kind, place)
