"""Small files that are whole whenever their writer is killed."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ...client.held_files import despite_sharing


class NewerFormatError(Exception):
    """Stored data comes from a later release. It is left as it is."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was written by a newer RL Fleet. Update RL Fleet to open it.")


def replace_file(path: Path, content: bytes, *, sync: bool = False) -> None:
    """Replace a file at a stroke, readable by this user alone. `sync` outlasts a power cut."""
    draft = path.with_name(path.name + ".new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        if sync:
            file.flush()
            os.fsync(file.fileno())
    despite_sharing(lambda: os.replace(draft, path))


def overwrite_text(path: Path, text: bytes) -> None:
    """In the room that a small file has already: one write, padded with spaces to its length."""
    with open(path, "r+b", buffering=0) as file:
        file.write(text.ljust(os.fstat(file.fileno()).st_size))


def write_json(
    path: Path, version: int, data: dict[str, Any], *, sync: bool = False, in_place: bool = False
) -> None:
    """`in_place` is the last resort on a disk with no room for a draft. The file must exist."""
    text = json.dumps({"version": version, **data}).encode()
    if in_place:
        overwrite_text(path, text)
    else:
        replace_file(path, text, sync=sync)


def read_json(path: Path, version: int) -> dict[str, Any] | None:
    """The data, or None if the file is missing or damaged."""
    try:
        data = json.loads(despite_sharing(path.read_bytes))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(data, dict) or not isinstance(data.get("version"), int):
        return None
    if data.pop("version") > version:
        raise NewerFormatError(path)
    return data


def remove_file(path: Path) -> None:
    despite_sharing(lambda: path.unlink(missing_ok=True))
