"""None of RL Fleet's own programs meets an exception that it did not expect."""

from collections.abc import Iterable, Iterator
from pathlib import Path

_SHOWN = 2000  # characters


def tracebacks(logs: Iterable[Path]) -> Iterator[str]:
    """A log that has moved would otherwise pass for a clean one."""
    for log in logs:
        if not log.exists():
            yield f"tracebacks: there is no {log} to look in"
        for edition in sorted(log.parent.glob(f"{log.stem}.*")):  # with those rotated away
            _, found, rest = edition.read_text("utf-8", "replace").partition("Traceback")
            if found:
                yield f"tracebacks: {edition} has one:{rest[:_SHOWN]}"
