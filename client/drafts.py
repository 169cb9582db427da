"""Writes a file that gets its name only once it is whole and on the disk."""

from __future__ import annotations

import os
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Iterator

from .held_files import move


@contextmanager
def replacing(path: Path, draft_name: str = ".saving") -> Iterator[BinaryIO]:
    """A folder with one writer has one name for its drafts, so that kills leave no heap of them."""
    draft = path.with_name(draft_name)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        move(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()
