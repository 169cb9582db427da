"""Environment variables and the paths in them, as this system compares them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping

WINDOWS = sys.platform == "win32"


def variables(environment: Mapping[str, str]) -> dict[str, str]:
    """A copy in which, as in `os.environ`, Windows' names are in upper case."""
    return {name.upper() if WINDOWS else name: value for name, value in environment.items()}


def path_entries(environment: Mapping[str, str]) -> list[str]:
    entries = environment.get("PATH", os.defpath).split(os.pathsep)
    return [entry.strip('"') for entry in entries if entry]


def users_folder(environment: Mapping[str, str]) -> str:
    return environment.get("USERPROFILE" if WINDOWS else "HOME") or os.path.expanduser("~")


def canonical(path: str) -> str:
    try:
        return os.path.normcase(os.path.realpath(path))
    except (OSError, ValueError):  # a drive that is not ready, or no path at all
        return os.path.normcase(path)


def inside(path: str, folders: Iterable[str]) -> bool:
    """Whether `path` is absolute, and is one of `folders` or lies in one."""
    if not os.path.isabs(path):
        return False
    real = os.path.join(canonical(path), "")
    return real.startswith(tuple(os.path.join(canonical(folder), "") for folder in folders))
