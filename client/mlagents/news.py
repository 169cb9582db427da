"""What the trainer and its workers tell the agent, with or without the hook."""

from __future__ import annotations

import os

from ..hook.role import MARK
from ..progress import send

NEWS = "trainer"
# What a kill would cost at this moment.
UNSAVED, SAVING, SAVED = "unsaved", "saving", "saved"
INTERRUPTED = 130  # the exit code after Ctrl+C
LONG = 600.0  # a lease for work that cannot say how far it has come


def waiting(detail: str, lease: float = 10.0) -> None:
    """Show this as the process's detail, and excuse its silence, for `lease` seconds at most."""
    _tell(waiting=detail, lease=lease)


def done_waiting() -> None:
    _tell(waiting="", lease=0)


def model_is(state: str) -> None:
    _tell(model=state)


def ending(summary: str, kind: str | None = None) -> None:
    """Why the process is about to end unfinished. `kind` is one of the catalogue's."""
    _tell(ending=summary, kind=kind)


def _tell(**fields: object) -> None:
    send({"news": NEWS, "pid": os.getpid(), **fields}, MARK)
