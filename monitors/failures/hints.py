"""What can be said of a text without a traceback, such as the one line that somebody has pasted."""

from __future__ import annotations

import re
from typing import Sequence, TypedDict

from .catalogue import Catalogue, Kind
from .failure import Failure, Raised
from .judging import judge

_EXCEPTION = re.compile(r"(?:E )?\s*([A-Za-z_][\w.]{0,200}(?:Error|Exception)): (.+)")
_LINE_SIZE = 2000


class Hint(TypedDict):
    """Less than a failure: nothing shows that the error was raised, or not caught."""

    text: str  # the line
    kind: str
    title: str
    advice: str | None


def hint_in(last_lines: Sequence[str], catalogue: Catalogue) -> Hint | None:
    """The last line that begins with an exception of a known kind, or is a kind's plain line."""
    lines = [line.strip()[:_LINE_SIZE] for line in last_lines]
    for line in reversed(lines):
        if found := _EXCEPTION.match(line):
            error = Raised(found[1], found[2], [])
            judgement = judge(Failure("plain", [error], error, error, []), catalogue)
            if judgement.kind:
                return _hint(line, judgement.kind, judgement.advice)
    kind, line = catalogue.match_end(1, lines) or (None, "")
    return _hint(line, kind, kind.advice) if kind and line else None


def _hint(line: str, kind: Kind, advice: str | None) -> Hint:
    return {"text": line, "kind": kind.id, "title": kind.title, "advice": advice}
