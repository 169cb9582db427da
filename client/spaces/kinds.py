"""The six kinds of space, and how their values are checked and packed.

A packed value is its leaves end to end, with no padding.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Mapping, Sequence, Union

from .arrays import Array
from .values import Misfit, describe, is_whole, not_whole, plain, subscript


@dataclass(frozen=True)
class Box(Array):
    """Arrays of one shape, of "float32" or "uint8". A bound may be infinite."""

    shape: tuple[int, ...]
    low: tuple[float, ...] = (-math.inf,)
    high: tuple[float, ...] = (math.inf,)
    dtype: str = "float32"

    def __str__(self) -> str:
        return f"a box of shape {list(self.shape)}{' in uint8' if self.dtype == 'uint8' else ''}"

    @property
    def size(self) -> int:
        return self.count


@dataclass(frozen=True)
class Discrete:
    """The whole numbers from 0 to n - 1."""

    n: int

    shape = ()
    dtype = "int32"
    count = 1
    nbytes = 4

    def __str__(self) -> str:
        return f"a discrete space of {self.n}"

    @property
    def size(self) -> int:
        return self.n

    def pack(self, value: Any, field: str) -> bytes:
        number = value if type(value) is int else plain(value)
        if not (is_whole(number) and 0 <= number < self.n):
            raise Misfit(field, not_whole(number, 0, self.n - 1))
        return int(number).to_bytes(4, "little")

    def unpack(self, packed: bytes) -> int:
        return int.from_bytes(packed, "little")


@dataclass(frozen=True)
class MultiDiscrete(Array):
    """Several choices at once, each with its own number of options."""

    nvec: tuple[int, ...]

    def __post_init__(self) -> None:
        high = tuple(n - 1 for n in self.nvec)
        vars(self).update(shape=(len(self.nvec),), dtype="int32", low=(0,), high=high)

    def __str__(self) -> str:
        return f"a multi-discrete space of {list(self.nvec)}"

    @property
    def size(self) -> int:
        return sum(self.nvec)


@dataclass(frozen=True)
class MultiBinary(Array):
    """n flags, each 0 or 1."""

    n: int

    def __post_init__(self) -> None:
        vars(self).update(shape=(self.n,), dtype="uint8", low=(0,), high=(1,))

    def __str__(self) -> str:
        return f"a multi-binary space of {self.n}"

    @property
    def size(self) -> int:
        return self.n


class _Nest:
    """Spaces within a space."""

    def items(self) -> list[tuple[Any, Space]]:
        """Each with its key or position, in the order in which they are packed."""
        raise NotImplementedError

    @cached_property
    def parts(self) -> list[tuple[Any, Space, str, slice]]:
        """The items, each with its subscript and with where it lies in a packed value."""
        parts, start = [], 0
        for key, space in self.items():
            parts.append((key, space, subscript(key), slice(start, start + space.nbytes)))
            start += space.nbytes
        return parts

    @cached_property
    def count(self) -> int:
        return sum(space.count for _, space in self.items())

    @cached_property
    def size(self) -> int:
        return sum(space.size for _, space in self.items())

    @cached_property
    def nbytes(self) -> int:
        return sum(space.nbytes for _, space in self.items())

    def _joined(self, value: Any, field: str) -> bytes:
        return b"".join([space.pack(value[key], field + at) for key, space, at, _ in self.parts])


@dataclass(frozen=True)
class Dict(_Nest):
    """Spaces by name. They are packed in sorted order, as RLlib flattens them."""

    spaces: Mapping[str, Space]

    def __hash__(self) -> int:
        return hash(tuple(self.items()))

    def __str__(self) -> str:
        return f"a dict of {', '.join(f'{key} ({space})' for key, space in self.items())}"

    def items(self) -> list[tuple[Any, Space]]:
        return sorted(self.spaces.items())

    def pack(self, value: Any, field: str) -> bytes:
        if type(value) is not dict or value.keys() != self.spaces.keys():
            self.check_outline(value, field)
            for key, _, at, _ in self.parts:
                if key not in value:
                    raise Misfit(field + at, "is missing")
        return self._joined(value, field)

    def unpack(self, packed: bytes) -> dict[str, Any]:
        return {key: space.unpack(packed[where]) for key, space, _, where in self.parts}

    def check_outline(self, value: Any, field: str) -> None:
        """Refuse anything but a dictionary with some of this space's keys."""
        keys = ", ".join(sorted(self.spaces))
        if not isinstance(value, Mapping):
            raise Misfit(field, f"{describe(value)}, but must be a dictionary with the keys {keys}")
        for key in value:
            if key not in self.spaces:
                raise Misfit(field + subscript(key), f"is not in the space, whose keys are {keys}")


@dataclass(frozen=True)
class Tuple(_Nest):
    """Spaces in a row."""

    spaces: tuple[Space, ...]

    def __str__(self) -> str:
        return f"a tuple of ({', '.join(map(str, self.spaces))})"

    def items(self) -> list[tuple[Any, Space]]:
        return list(enumerate(self.spaces))

    def pack(self, value: Any, field: str) -> bytes:
        return self._joined(self.row(value, field), field)

    def unpack(self, packed: bytes) -> tuple[Any, ...]:
        return tuple(space.unpack(packed[where]) for _, space, _, where in self.parts)

    def row(self, value: Any, field: str) -> Sequence[Any]:
        """A value's parts. Like Gymnasium, this takes them from an array too."""
        wanted = len(self.spaces)
        if getattr(value, "shape", ())[:1] == (wanted,) and math.prod(value.shape) <= self.size:
            value = value.tolist()
        if not isinstance(value, (list, tuple)):
            raise Misfit(field, f"{describe(value)}, but must be a tuple of {wanted} parts")
        if len(value) != wanted:
            raise Misfit(field, f"has length {len(value)}, but must have {wanted} parts")
        return value


# Each has `count` numbers in a value, and `size` numbers once its choices are one-hot.
Leaf = Union[Box, Discrete, MultiDiscrete, MultiBinary]
Space = Union[Leaf, Dict, Tuple]


def leaves(space: Space) -> list[tuple[tuple[str | int, ...], Leaf]]:
    """The spaces that hold numbers, each with the keys that lead to it, in packed order."""
    if not isinstance(space, (Dict, Tuple)):
        return [((), space)]
    return [((key, *path), leaf) for key, part in space.items() for path, leaf in leaves(part)]
