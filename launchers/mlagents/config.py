"""Reads a trainer config, within bounds, and knows on which line each setting stands."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ...client.mlagents.config_text import decode
from ..problems import FleetError, Problem, Severity

MAX_SIZE = 1024 * 1024
MAX_VALUES = 100_000  # with aliases spelled out, as ML-Agents does when it copies the settings
MAX_DEPTH = 50

Place = tuple[str, ...]  # such as ("behaviors", "Catch", "max_steps")

_MERGE = "tag:yaml.org,2002:merge"
_ESCAPES = (
    " Between double quotes a backslash begins an escape. Write the path with forward slashes,"
    " which Windows takes too."
)


@dataclass
class Config:
    """A trainer config that is sound as YAML."""

    path: Path
    settings: dict[Any, Any] = field(default_factory=dict)
    lines: dict[Place, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)  # that did not keep it from being read

    def table(self, *place: Any) -> dict[Any, Any]:
        """Empty if there is none, or something else in its place."""
        found: Any = self.settings
        for key in place:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    def problem(
        self,
        kind: str,
        place: tuple[Any, ...],
        message: str,
        severity: Severity = "error",
    ) -> Problem:
        names = tuple(map(str, place))
        known = (self.lines.get(names[:length]) for length in range(len(names), 0, -1))
        line, key = next(filter(None, known), None), ".".join(names)[:200] or None
        return Problem(severity, kind, str(self.path), message, line, key)


class _Refused(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def read(path: Path) -> Config:
    """Raises FleetError."""
    config = Config(path)
    try:
        _parse(_text(path), config)
    except _Refused as refusal:
        problem = Problem("error", "trainer-config", str(path), str(refusal), refusal.line)
        raise FleetError([problem]) from None
    return config


def _text(path: Path) -> str:
    if not os.path.isfile(path):
        raise _Refused("There is no such file. Check its name and its folder.")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SIZE + 1)
    except OSError as error:
        raise _Refused(f"This cannot be read: {error.strerror}.") from None
    if len(data) > MAX_SIZE:
        raise _Refused("This is over 1 MiB, far more than a trainer config. Name the right file.")
    return decode(data)


def _parse(text: str, config: Config) -> None:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise _Refused("This has no settings. A trainer config begins with `behaviors:`.")
        for count, _ in enumerate(_walk(root, (), config)):
            if count > MAX_VALUES:
                raise _Refused(f"Its aliases make over {MAX_VALUES:,} values of it. Use fewer.")
        config.settings = dict(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        raise _mistake(error, text) from None
    except yaml.YAMLError:
        raise _Refused("This is not text, so it is no trainer config. Name a YAML file.") from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise _Refused(f"YAML cannot read one of its values: {str(error)[:200]}.") from None
    config.problems = list(dict.fromkeys(config.problems))


class _Loader(yaml.SafeLoader):
    """Gives up early on what would take long, or overflow the stack."""

    _depth = 0
    _count = 0

    def compose_node(self, parent: yaml.Node | None, index: int) -> yaml.Node | None:
        self._depth += 1
        self._count += 1
        if self._depth > MAX_DEPTH:
            raise _too_deep(self.line + 1)
        if self._count > MAX_VALUES:
            raise _Refused(f"This has over {MAX_VALUES:,} values, so it is no trainer config.")
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def _too_deep(line: int) -> _Refused:
    return _Refused(f"This is nested over {MAX_DEPTH} deep, which no trainer config is.", line)


def _walk(node: yaml.Node, place: Place, config: Config) -> Iterator[yaml.Node]:
    """Every value, as often as aliases repeat it. Notes lines and repeated keys on the way."""
    if len(place) > MAX_DEPTH:
        raise _too_deep(node.start_mark.line + 1)
    yield node
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from _walk(item, (*place, str(index)), config)
    elif isinstance(node, yaml.MappingNode):
        seen: dict[str, int] = {}
        for key, value in node.value:
            name, line = key.value if isinstance(key.value, str) else "?", key.start_mark.line + 1
            config.lines[*place, name] = line
            if name in seen and key.tag != _MERGE and len(config.problems) < 20:
                message = f"This replaces the one on line {seen[name]}, unseen. Remove one of them."
                config.problems.append(
                    config.problem("repeated-key", (*place, name), message, "warning")
                )
            seen[name] = line
            yield from _walk(key, (*place, name), config)
            yield from _walk(value, (*place, name), config)


def _mistake(error: yaml.MarkedYAMLError, text: str) -> _Refused:
    mark, fault = error.problem_mark, (error.problem or "")[:200]
    if "'\\t'" in fault:
        return _Refused("YAML allows no tab here. Use spaces.", mark and mark.line + 1)
    hint = " Look at the indentation and the colons, here and just above."
    if "double-quoted" in (error.context or "") and "escape" in fault:
        hint = _ESCAPES
    elif re.search("^```", text, re.MULTILINE):
        hint = " Remove the ``` lines, which were copied along with the text."
    elif "\xa0" in text:
        line = text.count("\n", 0, text.index("\xa0")) + 1
        hint = f" Line {line} has a no-break space, as web pages do. Type a plain one."
    elif re.search("constructor|another document|alias", fault):
        hint = " ML-Agents takes one document of plain values."
    return _Refused(f"This is not YAML: {fault}.{hint}", mark and mark.line + 1)
