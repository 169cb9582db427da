"""The two forms of a request or an answer: JSON, and JSON with its arrays as bytes.

The compact form is the length of a JSON head in four little-endian bytes, the head, and then data.
In the head, `{"$bytes": [offset, length], "dtype": "float32", "shape": [2, 3]}` stands for an array
in the data. Without a dtype and a shape, it stands for the bytes themselves.
"""

from __future__ import annotations

import json
import math
import reprlib
from binascii import b2a_base64
from struct import calcsize
from typing import Any, Callable, Mapping, Sequence

STEP_PATH = "/v1/step"
REQUEST_LIMIT = 16 * 1024 * 1024

JSON = "application/json"
COMPACT = "application/vnd.rlfleet.step"

_REFERENCE = "$bytes"
_MOST_AXES = 16
_CODES: dict[str, Any] = {
    "bool": "?",
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float32": "f",
    "float64": "d",
}
_DTYPES = {code: dtype for dtype, code in _CODES.items()}
_DTYPES.update(l=f"int{8 * calcsize('l')}", L=f"uint{8 * calcsize('L')}")
_PLAIN = json.JSONDecoder()


class BrokenReference(ValueError):
    """Stands in a decoded head for a reference that leads to no array."""

    def __repr__(self) -> str:
        return f"a broken {_REFERENCE}"


def to_json(message: Mapping[str, Any]) -> bytes:
    """NaN is let through, here and in the compact form, for the server to say where it is."""
    return _dumps(message, _as_json)


def to_compact(message: Mapping[str, Any]) -> bytes:
    data = bytearray()

    def refer(value: Any) -> Any:
        try:
            view = memoryview(value)
        except (TypeError, ValueError):
            return _as_json(value)
        span = len(data), view.nbytes
        if isinstance(value, (bytes, bytearray)):
            data.extend(value)
            return {_REFERENCE: span}
        if not (view.ndim and view.nbytes and view.format in _DTYPES):
            return _as_json(value)
        # NumPy gathers a strided array many times as fast as a memoryview does.
        data.extend(view if view.c_contiguous else value.tobytes())
        return {_REFERENCE: span, "dtype": _DTYPES[view.format], "shape": view.shape}

    head = _dumps(message, refer)
    return len(head).to_bytes(4, "little") + head + data


def from_compact(body: bytes) -> tuple[Any, bool]:
    """The head with memoryviews for its arrays, and whether it holds no `BrokenReference`.

    Raises ValueError or RecursionError if there is no head to read.
    """
    start = 4 + head_length(body)
    if start > len(body):
        raise ValueError("the head is longer than the body")
    head = body[4:start].decode()
    if _REFERENCE not in head:
        return _PLAIN.decode(head), True
    data = _Data(memoryview(body)[start:])
    return json.JSONDecoder(object_hook=data.resolve).decode(head), data.sound


def head_length(body: bytes) -> int:
    return int.from_bytes(body[:4], "little")


class _Data:
    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._unclaimed = len(data)
        self.sound = True

    def resolve(self, table: dict[str, Any]) -> Any:
        if _REFERENCE not in table:
            return table
        try:
            return self._array(table)
        except BrokenReference as broken:
            self.sound = False
            return broken.with_traceback(None)

    def _array(self, reference: dict[str, Any]) -> bytes | memoryview:
        span, dtype, shape = reference[_REFERENCE], reference.get("dtype"), reference.get("shape")
        if not (_are_counts(span, 0) and len(span) == 2 and sum(span) <= len(self._data)):
            wanted = f"[offset, length] within the {len(self._data):,} bytes of data"
            raise _broken(_REFERENCE, span, wanted)
        offset, length = span
        # Or a short request could have its data copied thousands of times.
        if length > self._unclaimed:
            raise BrokenReference("shares its bytes with another array")
        self._unclaimed -= length
        chunk = self._data[offset : offset + length]
        if dtype is None and shape is None:
            return chunk.tobytes()
        if not (isinstance(dtype, str) and dtype in _CODES):
            raise _broken("dtype", dtype, f"one of {', '.join(_CODES)}")
        if not (shape and _are_counts(shape, 1)):
            raise _broken("shape", shape, f"1 to {_MOST_AXES} whole numbers above 0")
        if math.prod(shape) * calcsize(_CODES[dtype]) != length:
            raise _broken("shape", shape, f"that of {length:,} bytes of {dtype}")
        return chunk.cast(_CODES[dtype], shape)


def dtype_of(view: memoryview) -> str:
    return _DTYPES[view.format]


def _are_counts(row: Any, least: int) -> bool:
    if type(row) is not list or len(row) > _MOST_AXES:
        return False
    return all(type(count) is int and least <= count <= REQUEST_LIMIT for count in row)


def _broken(key: str, value: Any, wanted: str) -> BrokenReference:
    return BrokenReference(f'has the "{key}" {reprlib.repr(value)}, but that must be {wanted}')


def _dumps(message: Mapping[str, Any], default: Callable[[Any], Any]) -> bytes:
    return json.JSONEncoder(separators=(",", ":"), default=default).encode(message).encode()


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist"):  # arrays and scalars of NumPy and PyTorch
        return value.tolist()
    if isinstance(value, (bytes, bytearray)):
        return b2a_base64(value, newline=False).decode()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__array__"):  # such as Gym's stacked frames
        return value.__array__()
    if isinstance(value, Sequence):
        return list(value)
    raise TypeError(
        "Observations, actions and masks are numbers, lists, arrays, bytes or dictionaries,"
        f" not {type(value).__name__}."
    )
