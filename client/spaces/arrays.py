"""Checks and packs the numbers of a space that is one array.

They are little-endian, as they are on every machine that runs a fleet.
"""

from __future__ import annotations

import math
import sys
from array import array
from binascii import a2b_base64
from functools import cached_property
from operator import le
from typing import Any, Iterator, Sequence

from .values import (
    LARGEST,
    Misfit,
    describe,
    flatten,
    is_number,
    is_row,
    is_whole,
    not_a_number,
    not_whole,
    plain,
)

_CODES: dict[str, Any] = {"float32": "f", "int32": "i", "uint8": "B"}
_WORTH_NUMPY = 64  # elements; for fewer, its calls cost more than they save


class Array:
    """Numbers of one type in one shape. A bound is flat: one number for all, or one for each."""

    shape: tuple[int, ...]
    dtype: str
    low: tuple[float, ...]
    high: tuple[float, ...]

    @cached_property
    def count(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def nbytes(self) -> int:
        return self.count * array(_CODES[self.dtype]).itemsize

    def pack(self, value: Any, field: str) -> bytes:
        """Check a value and return it packed. Bytes are taken to be packed already."""
        flat = flatten(value, self.shape) if type(value) is list else self._elements(value, field)
        if flat is None:
            raise self._wrong_shape(value, field)
        numbers = self._converted(flat)
        if numbers is None or not self._holds(numbers):
            numbers = array(_CODES[self.dtype], self._one_by_one(flat, value, field))
        return numbers.tobytes()

    def unpack(self, packed: bytes) -> Any:
        """Nested lists of numbers."""
        return memoryview(packed).cast(_CODES[self.dtype], self.shape).tolist()

    def _elements(self, value: Any, field: str) -> Sequence[Any] | None:
        if isinstance(value, str) and self.dtype == "uint8":
            value = _from_base64(value, field)
        if self.shape == (1,) and isinstance(plain(value), (int, float)):
            return [value]  # from Gymnasium's box of shape ()
        if not isinstance(value, (bytes, bytearray)):
            return flatten(value, self.shape)
        if len(value) != self.nbytes:
            wanted = f"{self.nbytes:,}, for {self.dtype} of shape {list(self.shape)}"
            raise Misfit(field, f"{describe(value)}, but must have {wanted}")
        return memoryview(value).cast(_CODES[self.dtype])

    def _converted(self, flat: Sequence[Any]) -> Any:
        """The elements in this space's type, or None if they need a closer look."""
        code = _CODES[self.dtype]
        if isinstance(flat, memoryview):
            if flat.format == code:
                return flat
            if numpy := self.count >= _WORTH_NUMPY and sys.modules.get("numpy"):
                given = numpy.asarray(flat)
                with numpy.errstate(all="ignore"):
                    numbers = given.astype(self.dtype)
                return numbers if code == "f" or (numbers == given).all() else None
        try:
            return array(code, flat)
        except (TypeError, ValueError, OverflowError):
            return None

    @cached_property
    def _limits(self) -> tuple[float, float]:
        """What lies between these is within every element's bounds."""
        return max(*self.low, -LARGEST), min(*self.high, LARGEST)

    def _holds(self, numbers: Any) -> bool:
        low, high = self._limits
        if self.dtype == "uint8" and low <= 0 and high >= 255:
            return True
        if numpy := self.count >= _WORTH_NUMPY and sys.modules.get("numpy"):
            numbers = numpy.asarray(numbers)
            least, most = float(numbers.min()), float(numbers.max())
        else:
            numbers = numbers.tolist()
            if math.isnan(sum(numbers)):
                return False
            least, most = min(numbers), max(numbers)
        if low <= least and most <= high:
            return True
        return (
            least >= -LARGEST
            and most <= LARGEST
            and all(map(le, self._for_each(self.low), numbers))
            and all(map(le, numbers, self._for_each(self.high)))
        )

    def _for_each(self, bound: tuple[float, ...]) -> tuple[float, ...]:
        return bound * self.count if len(bound) == 1 else bound

    def _one_by_one(self, flat: Sequence[Any], value: Any, field: str) -> Iterator[float]:
        """The slow way, which takes any kind of number and names the first that does not fit."""
        bounded = zip(flat, self._for_each(self.low), self._for_each(self.high))
        for position, (item, low, high) in enumerate(bounded):
            if is_row(item):
                raise self._wrong_shape(value, field)
            number = plain(item)
            if self.dtype != "float32":
                if not (is_whole(number) and low <= number <= high):
                    raise Misfit(field + self._index(position), not_whole(number, low, high))
                yield int(number)
            elif not is_number(number):
                raise Misfit(field + self._index(position), not_a_number(number))
            elif low <= array("f", [number])[0] <= high:
                yield number
            else:
                complaint = f"is {number:.7g}, outside its bounds of {low:.7g} and {high:.7g}"
                raise Misfit(field + self._index(position), complaint)

    def _wrong_shape(self, value: Any, field: str) -> Misfit:
        return Misfit(field, f"{describe(value)}, but must have shape {list(self.shape)}")

    def _index(self, position: int) -> str:
        index = ""
        for length in reversed(self.shape):
            position, last = divmod(position, length)
            index = f"[{last}]{index}"
        return index


def _from_base64(text: str, field: str) -> bytes:
    try:
        data = a2b_base64(text)
        # The decoder skips what is not base64, which leaves it short.
        if (len(data) + 2) // 3 * 4 == len(text) - text.count("\n") - text.count("\r"):
            return data
    except ValueError:
        pass
    raise Misfit(field, f"{describe(text)}, but must be numbers, or their bytes in base64")
