"""A policy as one PyTorch function from a client's observation to its best action, for export."""

from typing import Any

import numpy as np
import torch
import tree
from ray.rllib.core.models.torch.heads import TorchFreeLogStdMLPHead
from torch import Tensor, nn

from ...client.spaces import MultiBinary
from ..play import Weights
from ..settings import PolicySettings
from .actions import Choices, Gaussian
from .encoding import Encoding
from .masks import masked
from .memories import Memories
from .observations import (
    VALUES,
    Field,
    TrueObservations,
    dummy_observations,
    fields,
    gymnasium_type,
    nested,
)
from .running import acting_module, as_tensors, is_standard, load_weights, one_step

_MASK = "action_mask"
_LOWEST = float(np.finfo(np.float32).min)


class Player(nn.Module):
    """Takes the tensors that `example` names, in that order, and gives those of `outputs`."""

    def __init__(self, policy: PolicySettings, weights: Weights) -> None:
        super().__init__()
        self.module = acting_module(policy)
        load_weights(self.module, weights)
        if isinstance(getattr(self.module, "pi", None), TorchFreeLogStdMLPHead):
            self.module.pi = _FreeDeviations(self.module.pi)
        self._space = policy.observation_space
        self._fields = fields(self._space)
        self._encoding = Encoding(policy)
        self._choices = [part for part in self._encoding.parts if isinstance(part, Choices)]
        self._distribution = self.module.get_inference_action_dist_cls()
        self._is_standard = is_standard(self._distribution, self._encoding)
        self._initial = as_tensors(Memories(self.module).initial)
        self._memory_sizes = [part.numel() for part in tree.flatten(self._initial)]
        self.outputs = [_name("action", part.field) for part in self._encoding.parts]
        if self._memory_sizes:
            self.outputs.append("next_memory")

    def example(self, count: int) -> dict[str, Tensor]:
        rows = dummy_observations(self._space, count)
        seen = tree.flatten(as_tensors(TrueObservations(self._space).encode(rows)))
        inputs = {_name("observation", f): x for f, x in zip(self._fields, seen, strict=True)}
        for field in (part.field for part in self._choices):
            flags = sum(field.choices) or field.size
            inputs[_name(_MASK, field)] = torch.ones(count, flags, dtype=torch.bool)
        if self._memory_sizes:
            inputs["memory"] = torch.zeros(count, sum(self._memory_sizes))
        return inputs

    def forward(self, *given: Tensor) -> tuple[Tensor, ...]:
        rest = iter(given)
        seen = {field.path: next(rest) for field in self._fields}
        allowed = {part: _allowed(part, next(rest), seen) for part in self._choices}
        state = self._state(next(rest)) if self._memory_sizes else None
        inputs, state = one_step(self.module.forward_inference, self._encoded(seen), state)
        best = self._best(inputs, allowed) if self._is_standard else self._own_best(inputs, allowed)
        actions = [_for_client(*pair) for pair in zip(self._encoding.parts, best, strict=True)]
        return (*actions, self._memory(state)) if self._memory_sizes else tuple(actions)

    def _encoded(self, seen: dict[Any, Tensor]) -> Any:
        """What `Encoding.observations` does, in operations that can be traced."""
        reader = self._encoding.seen
        if isinstance(reader, TrueObservations):
            return nested(self._space, seen.values())
        images = {key: seen[field.path] for key, field in reader.images.items()}
        if not reader.values:
            return images
        values = torch.cat([_flat(field, seen[field.path]) for field in reader.values], dim=1)
        return {**images, VALUES: values} if images else values

    def _best(self, inputs: Tensor, allowed: dict[Choices, Tensor]) -> list[Tensor]:
        return [
            inputs[:, part.means]
            if isinstance(part, Gaussian)
            else _likeliest(part, inputs[:, part.inputs], allowed[part])
            for part in self._encoding.parts
        ]

    def _own_best(self, inputs: Tensor, allowed: dict[Choices, Tensor]) -> list[Tensor]:
        if allowed:
            if inputs.shape[1] != self._encoding.inputs:
                raise ValueError("its action distribution does not take a logit for each option")
            whole = [
                allowed[part]
                if isinstance(part, Choices)
                else torch.ones_like(inputs[:, part.inputs], dtype=torch.bool)
                for part in self._encoding.parts
            ]
            inputs = masked(inputs, torch.cat(whole, dim=1))
        return tree.flatten(self._distribution.from_logits(inputs).to_deterministic().sample())

    def _state(self, memory: Tensor) -> Any:
        """A memory is the state less the initial one, so that every episode starts with zeros."""
        initial = tree.flatten(self._initial)
        pieces = memory.split(self._memory_sizes, dim=1)
        parts = [
            (piece.reshape(-1, *start.shape) + start).to(start.dtype)
            for piece, start in zip(pieces, initial, strict=True)
        ]
        return tree.unflatten_as(self._initial, parts)

    def _memory(self, state: Any) -> Tensor:
        pairs = zip(tree.flatten(state), tree.flatten(self._initial), strict=True)
        parts = [(now.float() - start.float()).reshape(now.shape[0], -1) for now, start in pairs]
        return torch.cat(parts, dim=1)


class _FreeDeviations(nn.Module):
    """RLlib's head for `free_log_std`, which as it stands is traced for one size of batch."""

    def __init__(self, head: Any) -> None:
        super().__init__()
        self.head = head

    def forward(self, features: Tensor) -> Tensor:
        mean = self.head.net(features)
        return torch.cat([mean, self.head.log_std.expand_as(mean)], dim=-1)


def _name(stem: str, field: Field) -> str:
    return ".".join(map(str, (stem, *field.path)))


def _flat(field: Field, value: Tensor) -> Tensor:
    numbers = value.reshape(-1, field.size)
    if not field.choices:
        return numbers.float() * field.scale
    owners = torch.from_numpy(np.repeat(np.arange(field.size), field.choices))
    options = torch.from_numpy(np.concatenate([np.arange(n) for n in field.choices]))
    return (numbers.index_select(1, owners) == options).float()


def _allowed(part: Choices, mask: Tensor, seen: dict[Any, Tensor]) -> Tensor:
    """One flag for each logit: what the mask allows, and the observation's own mask too."""
    stem = (_MASK, *part.field.path)
    within = [value for path, value in seen.items() if path[: len(stem)] == stem]
    if within:
        mask = mask & (torch.cat([value.float().flatten(1) for value in within], dim=1) > 0)
    if isinstance(part.field.leaf, MultiBinary):  # a flag may always be off
        return torch.stack([torch.ones_like(mask), mask], dim=2).flatten(1)
    return mask


def _likeliest(part: Choices, logits: Tensor, allowed: Tensor) -> Tensor:
    # No allowed logit is left as low as the forbidden ones, or NaN.
    logits = torch.where(logits > _LOWEST, logits, _LOWEST)
    logits = torch.where(allowed, logits, -torch.inf)
    widths = [place.stop - place.start for _, place, _ in part.runs]
    picks = [
        run.reshape(run.shape[0], -1, options).argmax(dim=2)
        for run, (_, _, options) in zip(logits.split(widths, dim=1), part.runs, strict=True)
    ]
    return torch.cat(picks, dim=1)


def _for_client(part: Choices | Gaussian, sample: Tensor) -> Tensor:
    leaf = part.field.leaf
    if isinstance(part, Gaussian):
        numbers = (part.middle, part.reach, part.low, part.high)
        middle, reach, low, high = (torch.from_numpy(x.astype(np.float32)) for x in numbers)
        sample = torch.minimum(torch.maximum(middle + sample * reach, low), high)
        sample = sample if leaf.dtype == "float32" else sample.round()
    return sample.reshape(-1, *leaf.shape).to(getattr(torch, gymnasium_type(leaf)))
