"""Writes a kit into a folder that is new, empty, or an earlier kit of the same host."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

from .. import shipped
from ..agent.files import NewerFormatError, replace_file
from ..agent.kit.folders import EXECUTABLE, PROGRAM, KitError, read_enrolment
from ..agent.system.private_folders import make_private_folder
from ..agent.wire.enrolment import FILE_NAME, Enrolment
from .bundle import current_bundle
from .runtime import add_runtime
from .scripts import texts

__all__ = ["KitError", "check_folder", "write_kit"]

_LITTER = {"desktop.ini", "Thumbs.db", ".DS_Store"}  # what a file manager leaves in an empty folder


def check_folder(folder: Path, host: str) -> None:
    """Raises KitError if `write_kit` would refuse the folder."""
    try:
        nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
        if not nearest.is_dir():
            raise KitError(f"{nearest} is a file, not a folder. Choose a new or empty folder.")
        if nearest == folder and set(os.listdir(folder)) - _LITTER:
            _require_kit_of(host, folder)
    except StopIteration:
        raise KitError(f"There is no drive or share {folder.anchor} for the kit.") from None
    except OSError as error:
        raise _unwritable(folder, error) from None


def write_kit(folder: Path, enrolment: Enrolment) -> None:
    """An earlier kit keeps its data. Raises KitError."""
    check_folder(folder, enrolment.host)
    build = shipped.folder()
    files = {PROGRAM: current_bundle().content, **texts(enrolment.host, has_python=bool(build))}
    was_kit = (folder / FILE_NAME).exists()
    try:
        make_private_folder(folder)
        if build:
            add_runtime(build, folder)
        for name, content in files.items():
            replace_file(folder / name, content, sync=True)
        enrolment.save(folder)  # last, so that an earlier kit keeps its key if this fails
    except OSError as error:
        names = [*files, FILE_NAME, EXECUTABLE]
        for name in [f"{name}.new" for name in names] + ([] if was_kit else names):
            with suppress(OSError):
                (folder / name).unlink()
        if not was_kit:
            shutil.rmtree(folder / shipped.RUNTIME, ignore_errors=True)
        raise _unwritable(folder, error) from None


def _require_kit_of(host: str, folder: Path) -> None:
    try:
        earlier = read_enrolment(folder)
    except KitError as error:
        if isinstance(error.__cause__, NewerFormatError):
            raise KitError(f"{error.__cause__} Or choose another folder.") from None
        earlier = None
    if not earlier or earlier.controller_folder:
        raise KitError(
            f"{folder} holds other files. Choose a new or empty folder, such as {folder / host}."
        )
    if earlier.host != host:
        raise KitError(f"{folder} is the kit of {earlier.host}. Choose another folder for {host}.")


def _unwritable(folder: Path, error: OSError) -> KitError:
    return KitError(
        f"The kit cannot be written to {folder}: {error.strerror or error}. Choose another folder."
    )
