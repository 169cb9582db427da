"""Keeps room on the disk for the next controller to start in, and waits where there is none."""

import asyncio
import errno
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..launchers.agent.files import overwrite_text, remove_file

_FILE_NAME = "reserve"
_SIZE = 512 * 1024
_NEEDED = 128 * 1024  # to open a run's store
_KEEPING_INTERVAL = 30.0
_RETRY_PAUSE = 0.5
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

log = logging.getLogger(__name__)


def release(folder: Path) -> None:
    with suppress(OSError):
        remove_file(folder / _FILE_NAME)


async def keep(folder: Path) -> None:
    """A controller that has started on a full disk can make it only later."""
    file = folder / _FILE_NAME
    while True:
        with suppress(OSError):
            if not file.exists() or file.stat().st_size < _SIZE:
                file.write_bytes(os.urandom(_SIZE))  # which no disk can compress
        await asyncio.sleep(_KEEPING_INTERVAL)


def is_full(folder: Path) -> bool:
    """By trying, since the free space says nothing of a quota."""
    trial = folder / f"{_FILE_NAME}.trial"
    try:
        trial.write_bytes(os.urandom(_NEEDED))
    except OSError as error:
        return error.errno in _NO_ROOM
    finally:
        with suppress(OSError):
            remove_file(trial)
    return False


def is_spent(folder: Path) -> bool:
    """Whether the disk is full, and no reserve is left to change that."""
    with suppress(OSError):
        if (folder / _FILE_NAME).stat().st_size >= _NEEDED:
            return False
    return is_full(folder)


def withdraw(file: Path) -> None:
    """Remove a file that is soon written again. On a full disk it keeps its room, as `{}`."""
    with suppress(OSError):
        if file.exists() and is_full(file.parent):
            return overwrite_text(file, b"{}")
    return remove_file(file)


async def once_there_is_room(write: Callable[..., None]) -> None:
    """Whatever has filled the disk may have taken the reserve too. `write` takes `in_place`."""
    has_waited = False
    while True:
        try:
            return write()
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            with suppress(OSError):  # the file is new, or the disk copies whatever is written
                return write(in_place=True)
            if not has_waited:
                log.warning("Waiting for room on the disk: %s", error)
            has_waited = True
        await asyncio.sleep(_RETRY_PAUSE)
