"""RLlib's fully connected network in NumPy, where PyTorch's overhead would be most of the work."""

from collections.abc import Callable

import numpy as np

from ..play import Question, Weights
from ..settings import PolicySettings
from .actions import Gaussian
from .encoding import Encoding, as_rows
from .observations import BuiltInObservations

Activation = Callable[[np.ndarray], np.ndarray]


def _silu(values: np.ndarray) -> np.ndarray:
    return values / (1 + np.exp(-values))


_ACTIVATIONS: dict[str, Activation | None] = {
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
    "silu": _silu,
    "swish": _silu,
    "linear": None,
}
_NEED_PYTORCH = ("use_lstm", "fcnet_use_layernorm", "head_fcnet_use_layernorm")


def is_plain(policy: PolicySettings, encoding: Encoding) -> bool:
    return (
        isinstance(encoding.seen, BuiltInObservations)
        and not encoding.seen.images
        and not any(policy.model.get(key) for key in _NEED_PYTORCH)
        and all(name in _ACTIVATIONS for name in _activation_names(policy))
    )


class PlainNetwork:
    """The policy's half of RLlib's default PPO module."""

    memory_size = 0

    def __init__(
        self, policy: PolicySettings, encoding: Encoding, random: np.random.Generator
    ) -> None:
        self._encoding = encoding
        self._random = random
        self._activations = [_ACTIVATIONS[name] for name in _activation_names(policy)]
        self._is_box = isinstance(encoding.parts[0], Gaussian) and not encoding.parts[0].field.path
        self._layers: list[tuple[np.ndarray, np.ndarray, Activation | None]] = []
        self._limits: tuple[np.ndarray, np.ndarray] | None = None

    def load(self, weights: Weights) -> None:
        in_encoder, in_head = self._activations
        encoder = _layers(weights, "encoder.actor_encoder.") or _layers(weights, "encoder.encoder.")
        *head, (matrix, bias) = _layers(weights, "pi.")
        if "pi.log_std" in weights:  # free_log_std: the same for every observation
            matrix = np.hstack([matrix, np.zeros_like(matrix)])
            bias = np.hstack([bias, weights["pi.log_std"][None]])
        self._layers = [
            *((*layer, in_encoder) for layer in encoder),
            *((*layer, in_head) for layer in head),
            (matrix, bias, None),
        ]
        if self._is_box:  # RLlib clips the log-deviations of no other space
            largest = [np.inf, weights["pi.log_std_clip_param_const"][0]]
            high = np.repeat(largest, self._encoding.numbers)
            self._limits = -high, high

    def sample(
        self, questions: list[Question], allowed: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, list[bytes]]:
        rows = as_rows([question.observation for question in questions])
        values = self._encoding.observations(rows)
        for matrix, bias, activation in self._layers:
            values = values.dot(matrix)
            values += bias
            if activation:
                values = activation(values)
        if self._limits:
            values = np.minimum(np.maximum(values, self._limits[0]), self._limits[1])
        samples, logp = self._encoding.draw(values, allowed, self._random)
        return samples, logp, [b""] * len(questions)


def _activation_names(policy: PolicySettings) -> tuple[str, str]:
    in_encoder = policy.model.get("fcnet_activation", "tanh")
    return str(in_encoder), str(policy.model.get("head_fcnet_activation", "relu"))


def _layers(weights: Weights, owner: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """The matrix and bias of each layer of one of RLlib's MLPs, in order."""
    prefix = f"{owner}net.mlp."
    places = {int(name[len(prefix) :].split(".")[0]) for name in weights if name.startswith(prefix)}
    return [
        (weights[f"{prefix}{place}.weight"].T.copy(), weights[f"{prefix}{place}.bias"][None].copy())
        for place in sorted(places)
    ]
