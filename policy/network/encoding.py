"""Translates between the packed values of clients and those of a policy's network.

A sample is an action as the network gave it: a row of floats, neither scaled nor clipped.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ..settings import PolicySettings
from .actions import Choices, Gaussian, NoChance, action_parts, draw_one
from .observations import BuiltInObservations, TrueObservations, nested

_FEW_OPTIONS = 32  # up to here, Python draws one choice in less time than NumPy's calls take


class Encoding:
    """Every method takes and gives NumPy's arrays, with a row for each step."""

    def __init__(self, policy: PolicySettings) -> None:
        self._action_space = policy.action_space
        self.seen = (
            TrueObservations(policy.observation_space)
            if policy.module
            else BuiltInObservations(
                policy.observation_space, all_grids=bool(policy.model.get("conv_filters"))
            )
        )
        scaled = bool(policy.algorithm.get("normalize_actions", True))
        self.explores = bool(policy.algorithm.get("explore", True))
        self.parts = action_parts(policy.action_space, scaled)
        self.numbers: int = self.parts[-1].numbers.stop  # in a sample
        self.inputs: int = self.parts[-1].inputs.stop  # of RLlib's distribution for the actions
        is_logit = np.zeros(self.inputs, bool)
        for part in self.parts:
            is_logit[part.inputs] = isinstance(part, Choices)
        self._logits = np.flatnonzero(is_logit)
        self.options = len(self._logits)  # in a mask

    @cached_property
    def observation_space(self) -> Any:
        return self.seen.gymnasium_space()

    @cached_property
    def action_space(self) -> Any:
        """In the terms that RLlib has distributions for: a box is flat, and a flag is a choice."""
        from gymnasium import spaces

        parts = [part.gymnasium_space() for part in self.parts]
        return nested(self._action_space, parts, spaces.Dict, spaces.Tuple)

    def observations(self, packed: np.ndarray) -> Any:
        """The network's input: an array, or dictionaries and tuples of them."""
        return self.seen.encode(packed)

    def samples(self, packed: np.ndarray) -> np.ndarray:
        """The samples that give these packed actions."""
        columns = [part.to_sample(part.field.read(packed)) for part in self.parts]
        return np.concatenate(columns, axis=1, dtype=np.float32)

    def packed_actions(self, samples: np.ndarray) -> np.ndarray:
        """What clients are answered, scaled and clipped. Each row's bytes are a packed action."""
        if len(self.parts) == 1:
            return self.parts[0].to_action(samples)
        return np.hstack([part.to_action(samples).view(np.uint8) for part in self.parts])

    def actions(self, samples: np.ndarray) -> Any:
        """The samples as RLlib's distribution takes them."""
        return nested(self._action_space, [part.for_distribution(samples) for part in self.parts])

    def allowed(self, masks: np.ndarray) -> np.ndarray:
        """For each of the distribution's inputs, false if it is the logit of a forbidden option."""
        if self.options == self.inputs:
            return masks != 0
        allowed = np.ones((*masks.shape[:-1], self.inputs), bool)
        allowed[..., self._logits] = masks
        return allowed

    def draw(
        self, inputs: np.ndarray, allowed: np.ndarray | None, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Samples of RLlib's distribution, and log-probabilities: finite only for sound ones."""
        if allowed is not None:
            inputs = inputs + np.where(allowed, 0, -np.inf)  # a sum, so that no NaN is hidden
        if self.explores and len(inputs) == self.numbers == 1 and 0 < self.options <= _FEW_OPTIONS:
            pick, logp = draw_one(inputs[0].tolist(), random.random())
            return np.array([[pick]], np.float32), np.array([logp])
        inputs = inputs.astype(np.float64, copy=False)
        samples = np.empty((len(inputs), self.numbers), np.float32)
        first, *others = self.parts
        chance = random if self.explores else NoChance()
        logp = first.draw(inputs, chance, samples)
        for part in others:
            logp += part.draw(inputs, chance, samples)
        return samples, logp

    def permits(self, samples: np.ndarray, allowed: np.ndarray | None) -> bool:
        """Whether all these samples are actions, and none is forbidden."""
        if samples.shape[1] != self.numbers or not np.isfinite(samples).all():
            return False
        choices = [part for part in self.parts if isinstance(part, Choices)]
        return all(part.permits(samples, allowed) for part in choices)

    def within_reach(self, samples: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """The nearest samples that the distributions of these inputs could have given.

        A logged action can lie anywhere, and its gradient grows with the square of its distance.
        No choice is nearer to another, and an unlikely one has no larger gradient.
        """
        near = samples.copy()
        if inputs.shape[-1] == self.inputs:
            for part in self.parts:
                if isinstance(part, Gaussian):
                    near[..., part.numbers] = part.within_reach(samples, inputs)
        return near


def as_rows(packed: list[bytes]) -> np.ndarray:
    """Values of one size as one array of bytes."""
    # A large join of bytes lets other threads run meanwhile.
    return np.frombuffer(b"".join(packed), np.uint8).reshape(len(packed), len(packed[0]))
