"""Turns packed observations into what a network reads."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...client.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple, leaves

VALUES = "values"  # beside images, the key of everything else
_SMALLEST_IMAGE = 16  # pixels on a side


class Field(NamedTuple):
    """A leaf of a space, and its place in the packed value."""

    path: tuple[Any, ...]
    leaf: Any
    place: slice

    @property
    def size(self) -> int:
        return math.prod(self.leaf.shape)

    @property
    def choices(self) -> list[int]:
        """How many options each of its numbers has, if they are one-hot."""
        if isinstance(self.leaf, Discrete):
            return [self.leaf.n]
        return list(self.leaf.nvec) if isinstance(self.leaf, MultiDiscrete) else []

    @property
    def scale(self) -> float:
        """Bytes count from 0 to 1, which those of a mask do already."""
        is_bytes = isinstance(self.leaf, Box) and self.leaf.dtype == "uint8"
        return 1 / 255 if is_bytes and self.path != ("action_mask",) else 1

    def read(self, rows: np.ndarray) -> np.ndarray:
        """A flat view of it in each row."""
        return rows[:, self.place].view(self.leaf.dtype)


def fields(space: Space) -> list[Field]:
    found, start = [], 0
    for path, leaf in leaves(space):
        found.append(Field(tuple(path), leaf, slice(start, start + leaf.nbytes)))
        start += leaf.nbytes
    return found


def nested(space: Space, values: Iterable[Any], as_dict: Any = dict, as_tuple: Any = tuple) -> Any:
    """One value for each leaf, put together as the space is."""
    rest: Iterator[Any] = iter(values)
    if isinstance(space, Dict):
        parts = space.items()
        return as_dict({key: nested(part, rest, as_dict, as_tuple) for key, part in parts})
    if isinstance(space, Tuple):
        return as_tuple([nested(part, rest, as_dict, as_tuple) for part in space.spaces])
    return next(rest)


def image_layout(shape: tuple[int, ...]) -> tuple[tuple[int, int, int], bool]:
    """Height, width and channels, and whether the channels come first."""
    if len(shape) == 2:
        return (shape[0], shape[1], 1), False
    first, middle, last = shape
    if first < min(middle, last):
        return (middle, last, first), True
    return (first, middle, last), False


class BuiltInObservations:
    """One flat array, with choices one-hot. With images, a dictionary of them and that array."""

    def __init__(self, space: Space, all_grids: bool) -> None:
        """With `all_grids`, any box of two or three dimensions is an image."""
        every = fields(space)
        images = [field for field in every if _is_image(field, all_grids)]
        self.images = {f"image{number}": field for number, field in enumerate(images)}
        self.values = [field for field in every if not _is_image(field, all_grids)]
        self.width = sum(sum(field.choices) or field.size for field in self.values)
        self._as_packed = all(field.leaf.dtype == "float32" for field in every) and not images

    def gymnasium_space(self) -> Any:
        from gymnasium import spaces

        values = spaces.Box(-np.inf, np.inf, (self.width,), np.float32)
        if not self.images:
            return values
        images: Any = {key: gymnasium_leaf(field.leaf) for key, field in self.images.items()}
        return spaces.Dict({**images, VALUES: values} if self.values else images)

    def encode(self, rows: np.ndarray) -> Any:
        if self._as_packed:
            return rows.view(np.float32).copy()
        if not self.images:
            return self._flat(rows)
        # They stay bytes, a quarter of the size, until a minibatch of them is in the network.
        images = {key: _shaped(field, rows, field.leaf.dtype) for key, field in self.images.items()}
        return {**images, VALUES: self._flat(rows)} if self.values else images

    def _flat(self, rows: np.ndarray) -> np.ndarray:
        flat = np.zeros((len(rows), self.width), np.float32)
        start = 0
        for field in self.values:
            numbers, choices = field.read(rows), field.choices
            part = flat[:, start : start + (sum(choices) or field.size)]
            if choices:
                part[np.arange(len(rows))[:, None], numbers + np.cumsum([0, *choices[:-1]])] = 1
            else:
                np.multiply(numbers, np.float32(field.scale), out=part)
            start += part.shape[1]
        return flat


class TrueObservations:
    """As RLlib gives them to a module of the user's: nested, unscaled, in Gymnasium's types."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._fields = fields(space)

    def gymnasium_space(self) -> Any:
        from gymnasium import spaces

        parts = [gymnasium_leaf(field.leaf) for field in self._fields]
        return nested(self._space, parts, spaces.Dict, spaces.Tuple)

    def encode(self, rows: np.ndarray) -> Any:
        parts = [_shaped(field, rows, gymnasium_type(field.leaf)) for field in self._fields]
        return nested(self._space, parts)


def gymnasium_type(leaf: Any) -> str:
    if isinstance(leaf, Box):
        return leaf.dtype
    return "int64" if isinstance(leaf, Discrete | MultiDiscrete) else "int8"


def gymnasium_leaf(leaf: Any) -> Any:
    from gymnasium import spaces

    if isinstance(leaf, Box):
        low, high = (bound.astype(leaf.dtype).reshape(leaf.shape) for bound in bounds(leaf))
        return spaces.Box(low, high, dtype=np.dtype(leaf.dtype).type)
    if isinstance(leaf, Discrete):
        return spaces.Discrete(leaf.n)
    if isinstance(leaf, MultiDiscrete):
        return spaces.MultiDiscrete(list(leaf.nvec))
    return spaces.MultiBinary(leaf.n)


def bounds(box: Box) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest of each element, flat."""
    size = math.prod(box.shape)
    low, high = (np.broadcast_to(np.array(bound, float), size) for bound in (box.low, box.high))
    return low, high


def dummy_observations(space: Space, count: int) -> np.ndarray:
    """Packed observations within the space, in which any mask allows everything."""
    random = np.random.default_rng(0)
    rows = np.zeros((count, space.nbytes), np.uint8)
    for field in fields(space):
        numbers = field.read(rows)
        if "action_mask" in field.path or isinstance(field.leaf, MultiBinary):
            numbers[:] = 1
        elif isinstance(field.leaf, Box):
            numbers[:] = random.uniform(0.5, 2, numbers.shape).clip(*bounds(field.leaf))
    return rows


def _shaped(field: Field, rows: np.ndarray, dtype: str) -> np.ndarray:
    return field.read(rows).astype(dtype).reshape(len(rows), *field.leaf.shape)


def _is_image(field: Field, all_grids: bool) -> bool:
    leaf = field.leaf
    if not isinstance(leaf, Box) or len(leaf.shape) not in (2, 3):
        return False
    (height, width, _), _ = image_layout(leaf.shape)
    return all_grids or (leaf.dtype == "uint8" and min(height, width) >= _SMALLEST_IMAGE)
