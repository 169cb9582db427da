"""The signs by which a kind of failure is known, as `docs/failures/kinds.md` describes them."""

from __future__ import annotations

import re
from typing import Any, Callable, Iterable, Mapping

from .failure import Failure, Frame, Raised

_NUMBER = re.compile(r"\[(Errno|WinError) (\d{1,9})\]|Error\((\d{1,5}), ['\"]")
_WINSOCK = 10000  # Python prints numbers from here up under either name
_WINDOWS_PATH = re.compile(r"(?:\b[A-Za-z]:[\\/]|\\\\)[^'\"]*")
_NO_FRAME = Frame("", 0, None)


class Evidence:
    """One exception of a failure, in the form that signs look at."""

    def __init__(self, exception: Raised, failure: Failure) -> None:
        self.exception = exception
        self.failure = failure
        self.number = error_number(exception.message)
        self.message = squeezed(exception.message)
        self.frame = exception.frames[-1] if exception.frames else _NO_FRAME
        self._texts: dict[str, str] = {}

    def text(self, key: str) -> str:
        """What the words under a sign's key are looked for in."""
        if key not in self._texts:
            self._texts[key] = squeezed(_TEXTS[key](self))
        return self._texts[key]


_TEXTS: dict[str, Callable[[Evidence], str]] = {
    "file": lambda it: it.frame.file,
    "source": lambda it: it.frame.source,
    "through": lambda it: "\0".join(f"{f.file}:{f.function}" for f in it.exception.frames),
    "near": lambda it: lines_before(it.failure),
    "alongside": lambda it: "\0".join(f"{e.type}:{e.message}" for e in it.failure.exceptions),
}


class Sign:
    """Every key that is given must hold, each by any one of its values."""

    def __init__(self, entry: Mapping[str, Any]) -> None:
        given = {key: v if isinstance(v, list) else [v] for key, v in entry.items()}
        self.remark: str | None = entry.get("remark")  # advice that fits no other sign of its kind
        self._types = given.get("type", [])
        self._functions = given.get("function", [])
        self._origins = given.get("origin", [])
        self._numbers = {
            _number(name, value)
            for name in ("Errno", "WinError")
            for value in given.get(name.lower(), [])
        }
        self._message = _Words(given["message"]) if "message" in given else None
        self._words = [(key, _Words(given[key])) for key in _TEXTS if key in given]
        self.near = dict(self._words).get("near")
        self._path_length = entry.get("path_length")
        self._codes = {code & 0xFFFFFFFF for code in given.get("exit_code", [])}
        self._line = _Words(given["line"]) if "line" in given else None
        self._is_of_an_end = bool(self._codes or self._line)

    def fits_type(self, name: str) -> bool:
        """A type may be given with or without its module."""
        return not self._is_of_an_end and (not self._types or _is_named(name, self._types))

    def fits_the_rest(self, it: Evidence) -> bool:
        return (
            (not self._numbers or it.number in self._numbers)
            and (not self._origins or it.failure.origin in self._origins)
            and (not self._message or self._message.are_in(it.message))
            and (not self._functions or _is_named(it.frame.function or "", self._functions))
            and all(words.are_in(it.text(key)) for key, words in self._words)
            and (not self._path_length or _longest_path(it.exception) >= self._path_length)
        )

    def shown_by(self, it: Evidence) -> bool:
        return self.fits_type(it.exception.type) and self.fits_the_rest(it)

    def is_near(self, before: str) -> bool:
        return self.near is not None and self.near.are_in(before)

    def shown_by_end(self, code: int, line: str) -> bool:
        return (
            self._is_of_an_end
            and (not self._codes or code & 0xFFFFFFFF in self._codes)
            and (not self._line or self._line.are_in(squeezed(line)))
        )


class _Words:
    """Phrases in which `*` stands for anything. Unlike a pattern, none can take long to find."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = [squeezed(phrase).split("*") for phrase in phrases]

    def are_in(self, text: str) -> bool:
        return any(parts[0] in text and _follow_in(text, parts) for parts in self._phrases)


def squeezed(text: str) -> str:
    """Without what varies from one copy to another: case, spaces, wrapping, kind of slash."""
    return "".join(text.split()).lower().replace("\\\\", "/").replace("\\", "/")


def lines_before(failure: Failure) -> str:
    return squeezed("\0".join([*failure.before, failure.lead]))


def error_number(message: str) -> str | None:
    """Such as "Errno 28" or "WinError 112"."""
    found = _NUMBER.search(message)
    return found and _number(found[1] or "Errno", int(found[2] or found[3]))


def _number(name: str, value: int) -> str:
    return f"{'WinError' if value >= _WINSOCK else name} {value}"


def _follow_in(text: str, parts: Iterable[str]) -> bool:
    at = 0
    for part in parts:
        at = text.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return True


def _is_named(name: str, names: Iterable[str]) -> bool:
    # Ray's `RayTaskError(ValueError)` is both.
    outer, _, inner = name.rstrip(")").partition("(")
    text = f".{outer}\0.{inner}\0"
    return any(_follow_in(text, f".{each}\0".split("*")) for each in names)


def _longest_path(exception: Raised) -> int:
    message = exception.message.replace("\n", "").replace("\\\\", "\\")
    return max(map(len, _WINDOWS_PATH.findall(message)), default=0)
