"""Refuses an agent's folder that a newer release has written in, before an agent works there.

An agent deletes the runs that it has no order for, unread, so they are all looked at first.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from . import record, workplace
from .files import read_json
from .training import results, resuming, run_id_folder
from .wire import claim

_VERSIONS = {
    "claim.json": claim.VERSION,
    "runs/*/copy.json": workplace.VERSION,
    "runs/*/*/standing.json": record.VERSION,
    "runs/*/*/results.json": results.VERSION,
    "runs/*/*/resuming.json": resuming.VERSION,
    "runs/*/*/run-ids.json": run_id_folder.VERSION,
}


def require_known(folder: Path) -> None:
    """Raises NewerFormatError."""
    for pattern, version in _VERSIONS.items():
        for file in folder.glob(pattern):
            with suppress(OSError):
                read_json(file, version)
