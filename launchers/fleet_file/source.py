"""Where each key stands in a fleet file, so that a problem can point at it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..problems import Problem, Severity
from .tables import Key


@dataclass(frozen=True)
class Source:
    """A fleet file, and the line of each of its keys."""

    path: Path
    lines: Mapping[Key, int] = field(default_factory=dict)
    warnings: Sequence[Problem] = ()  # from reading it

    def line(self, key: Key) -> int | None:
        """The line of `key` or, if the file leaves it out, of the nearest table around it."""
        around = (key[:length] for length in range(len(key), 0, -1))
        return next((self.lines[outer] for outer in around if outer in self.lines), None)

    def problem(
        self,
        kind: str,
        key: Key,
        message: str,
        severity: Severity = "error",
        line: int | None = None,
    ) -> Problem:
        return Problem(
            severity, kind, str(self.path), message, line or self.line(key), dotted(key) or None
        )


def dotted(key: Key) -> str:
    """A key as TOML spells it. Positions in lists are left out: the line tells those."""
    return ".".join(
        part if re.fullmatch(r"[\w-]+", part) else json.dumps(part, ensure_ascii=False)
        for part in key
        if isinstance(part, str)
    )
