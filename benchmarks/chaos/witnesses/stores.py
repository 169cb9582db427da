"""Whatever is stored opens, at any moment."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path


def unreadable(disk: Path) -> Iterator[str]:
    for path in disk.rglob("*.json"):
        try:
            with suppress(FileNotFoundError):
                json.loads(path.read_bytes())
        except ValueError as error:
            yield f"stores: {path} does not open: {error}"
    for path in disk.rglob("*.sqlite"):
        try:
            with closing(
                sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=30, uri=True)
            ) as store:
                (verdict,) = store.execute("PRAGMA integrity_check").fetchone()
        except sqlite3.Error as error:
            verdict = error
        if verdict != "ok":
            yield f"stores: {path} does not open: {verdict}"
