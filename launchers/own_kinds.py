"""Reads a user's failures.toml, and names its mistakes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from ..monitors.failures.catalogue import Fault
from .fleet_file.mistakes import bad_value, closest, key_in
from .fleet_file.reading import text_of
from .fleet_file.source import Source
from .fleet_file.syntax import MAX_PROBLEMS, Document, parse
from .fleet_file.tables import Key, Table
from .problems import FleetError, Problem

_MAX_BYTES = 64 * 1024  # every agent is sent all of it, and tries it on every failure
_T = TypeVar("_T")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _words(text: str) -> str:
    if not text.replace("*", "").strip():
        raise ValueError("This would match everything. Give some words, or leave the key out.")
    if re.search(r"\.\*|\\[dws][+*]|^\^|\(\?", text):
        raise ValueError(
            "This looks like a regular expression. Write plain words, with * for whatever varies."
        )
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w.*<> ]+", text) or not text.strip("* "):
        raise ValueError('Give only a name, such as "ValueError". Words belong in `message`.')
    return text.strip()


def _restart_helps(value: Any) -> Any:
    if not isinstance(value, bool) and value != "depends":
        raise ValueError('This must be true or false, without quotes, or "depends".')
    return value


_AnyOf = Annotated[list[_T], Field(min_length=1), BeforeValidator(_as_list)]
_Words = _AnyOf[Annotated[str, AfterValidator(_words)]]
_Names = _AnyOf[Annotated[str, AfterValidator(_name)]]
_Numbers = _AnyOf[Annotated[int, Field(ge=1, le=0xFFFFFFFF)]]


class _Sign(Table):
    type: _Names = Field(default=[])
    errno: _Numbers = Field(default=[])
    winerror: _Numbers = Field(default=[])
    message: _Words = Field(default=[])
    file: _Words = Field(default=[])
    function: _Names = Field(default=[])
    source: _Words = Field(default=[])
    through: _Words = Field(default=[])
    origin: _AnyOf[Literal["plain", "thread", "logging", "crash", "unity"]] = Field(default=[])
    near: _Words = Field(default=[])
    alongside: _Words = Field(default=[])
    path_length: int = Field(default=0, ge=1, le=32767)
    exit_code: _AnyOf[Annotated[int, Field(ge=-(2**31), le=0xFFFFFFFF)]] = Field(default=[])
    line: _Words = Field(default=[])
    remark: str = Field(default="", min_length=1, max_length=1000)

    @model_validator(mode="after")
    def _can_be_shown(self) -> Self:
        given, of_an_end = self.model_fields_set, {"exit_code", "line"}
        if not given - {"remark"}:
            raise ValueError('This sign is empty. Write one such as { type = "GameCrashed" }.')
        if given & of_an_end and given - of_an_end:
            raise ValueError(
                "`exit_code` and `line` are for an end without a traceback, so they cannot go with"
                f" `{min(given - of_an_end)}`. Make two signs of this."
            )
        if 0 in self.exit_code:
            raise ValueError("Code 0 is a clean end, so it cannot be a sign of a failure.")
        return self


_Signs = Annotated[list[_Sign], BeforeValidator(_as_list)]


class _Kind(Table):
    title: str = Field(default="", min_length=1, max_length=100)
    advice: str = Field(default="", min_length=1, max_length=1000)
    restart_helps: Annotated[Any, AfterValidator(_restart_helps)] = "depends"
    fault: Fault = "unknown"
    catch_all: bool = False
    signs: _Signs = Field(default=[])
    after_effects: _Signs = Field(default=[])
    unless: _Signs = Field(default=[])


class _File(Table):
    version: Literal[1] = 1
    kinds: dict[str, _Kind] = Field(default={})


def read(path: Path, known: set[str]) -> list[dict[str, Any]]:
    document = parse(text_of(path, f"a {path.name}", _MAX_BYTES), path)
    version = document.data.get("version")
    if isinstance(version, int) and version > 1:  # whose keys would all look like mistakes
        message = "This is for a newer RL Fleet. Update RL Fleet: this one reads only version = 1."
        raise FleetError([document.source.problem("bad-value", ("version",), message)])
    # The warnings are about paths, which a sign has no use for.
    problems = [problem for problem in document.problems if problem.severity == "error"]
    kinds: dict[str, _Kind] = {}
    try:
        kinds = _File.model_validate(document.data).kinds
    except ValidationError as failure:
        problems += _mistakes(failure.errors(include_url=False)[:MAX_PROBLEMS], document)
    if not problems:
        problems += _gaps(kinds, known, document.source)
    if problems:
        problems.sort(key=lambda problem: problem.line or 0)
        raise FleetError(problems[:MAX_PROBLEMS])
    return [
        {"id": name, **kind.model_dump(exclude_unset=True)}
        | ({} if name in known else {"users_own": True})
        for name, kind in kinds.items()
    ]


def _mistakes(errors: list[ErrorDetails], document: Document) -> Iterator[Problem]:
    for error in errors:
        key = key_in(document.data, error)
        if error["type"] == "extra_forbidden":
            yield document.source.problem("unknown-key", key, _unknown_key(key, error["input"]))
        elif not any(key[:length] in document.unread_values for length in range(len(key) + 1)):
            yield document.source.problem("bad-value", key, _bad_value(key, error))


def _unknown_key(key: Key, value: Any) -> str:
    name = str(key[-1])
    known = (_File if len(key) == 1 else _Kind if len(key) == 3 else _Sign).model_fields
    if len(key) == 3 and name in _Sign.model_fields:
        return f"This key belongs in a sign: write signs = [{{ {name} = ... }}]."
    if len(key) > 3 and name in _Kind.model_fields:
        return "This key belongs to the kind, not to one of its signs."
    if meant := closest(name, known):
        return f"There is no such key. Did you mean `{meant}`?"
    if len(key) == 1:
        return f"A kind begins with [kinds.{name if isinstance(value, dict) else 'NAME'}]."
    return f"There is no such key. The keys here are {', '.join(sorted(known))}."


def _bad_value(key: Key, error: ErrorDetails) -> str:
    if key == ("version",):
        return "This version of RL Fleet reads only version = 1."
    if error["type"] not in ("dict_type", "model_type"):
        return bad_value(key, error)
    if len(key) <= 2:
        return "Each kind has a name, in single brackets: [kinds.game-crashed]."
    return 'A sign is a table, such as { message = "the game froze" }.'


def _gaps(kinds: dict[str, _Kind], known: set[str], source: Source) -> Iterator[Problem]:
    for name, kind in kinds.items():
        key = ("kinds", name)
        if not re.fullmatch(r"[\w-]{1,64}", name):
            message = "A kind's name has up to 64 letters, digits, - and _."
            yield source.problem("bad-value", key, message)
        elif name not in known and not (kind.signs or kind.after_effects):
            meant = closest(name, known)
            guess = f" Or did you mean to change `{meant}`?" if meant else ""
            message = f'A new kind needs signs, such as signs = [{{ message = "..." }}].{guess}'
            yield source.problem("missing-key", key, message)
        elif kind.fault == "code" and kind.restart_helps is True:
            message = (
                'fault = "code" holds the process, though a restart helps. Change one of them.'
            )
            yield source.problem("bad-value", (*key, "fault"), message)
