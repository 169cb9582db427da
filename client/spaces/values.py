"""Reads numbers out of lists and arrays, and words what is wrong with them."""

from __future__ import annotations

import json
import reprlib
from itertools import chain
from typing import Any, Sequence

# The learner squares numbers in 32 bits, where anything larger soon becomes infinite.
LARGEST = 1e15

_FORMATS = frozenset("bBhHiIlLqQfd?")  # those that a memoryview can read
_LONGEST_KEY = 128
_IN_JSON = frozenset({bool, int, float, str, list, dict, type(None)})


class Misfit(ValueError):
    """A value that does not belong. The message starts with its place, and `field` is its name."""

    def __init__(self, place: str, complaint: str) -> None:
        super().__init__(f"{place} {complaint}")
        self.field = place.partition("[")[0]


def flatten(value: Any, shape: tuple[int, ...]) -> Sequence[Any] | None:
    """The elements in a row, or None for another shape. An array's stay in its memory."""
    if not isinstance(value, (list, tuple)):
        try:
            view = memoryview(value)
        except (TypeError, ValueError):
            view = None
        if view is not None and view.shape != shape:
            return None
        if view is not None and view.format in _FORMATS:
            whole = view if view.c_contiguous else memoryview(view.tobytes())
            code: Any = view.format
            return whole.cast("B").cast(code)
        if isinstance(value, memoryview) or not hasattr(value, "tolist"):
            return None
        value = value.tolist()
        if not isinstance(value, list):
            return None
    if len(value) != shape[0]:
        return None
    if len(shape) == 1:
        return value
    elements: list[Any] = []
    for row in value:
        flat = flatten(row, shape[1:])
        if flat is None:
            return None
        elements += flat
    return elements


def plain(value: Any) -> Any:
    """A scalar of NumPy or PyTorch as Python's own, and anything else as it is."""
    return value.tolist() if getattr(value, "shape", None) == () else value


def is_row(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or bool(getattr(value, "shape", None))


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and -LARGEST <= value <= LARGEST


def is_whole(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, float) and value.is_integer())


def not_a_number(value: Any) -> str:
    return f"{describe(value)}, but must be a number between {-LARGEST:g} and {LARGEST:g}"


def not_whole(value: Any, low: float, high: float) -> str:
    return f"{describe(value)}, but must be a whole number from {low:.0f} to {high:.0f}"


def describe(value: Any) -> str:
    """What a value is, in a few words that follow its place."""
    if isinstance(value, (bytes, bytearray)):
        return f"has {len(value):,} bytes"
    shape: list[int] = []
    level = [value]
    kinds = {type(value)}  # one pass in C for each level, since there may be millions of elements
    while level and all(issubclass(kind, (list, tuple)) for kind in kinds):
        if len(set(map(len, level))) > 1:
            return "has rows of different lengths"
        shape.append(len(level[0]))
        level = level[0] if len(level) == 1 else list(chain.from_iterable(level))
        kinds = set(map(type, level))
    if kinds <= _IN_JSON:
        if list in kinds:
            return "mixes numbers with lists"
    elif any(map(is_row, level)):
        if not all(map(is_row, level)):
            return "mixes numbers with lists"
        rest = {tuple(row.shape) if hasattr(row, "shape") else (len(row),) for row in level}
        if len(rest) > 1:
            return "has rows of different lengths"
        shape += rest.pop()
    return f"has shape {reprlib.repr(shape)}" if shape else f"is {reprlib.repr(plain(value))}"


def subscript(key: object) -> str:
    """`["image"]` or `[3]`, to follow a place."""
    if isinstance(key, str):
        return f"[{json.dumps(key[:_LONGEST_KEY], ensure_ascii=not key.isprintable())}]"
    return f"[{reprlib.repr(key)}]"
