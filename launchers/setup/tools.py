"""Finds the programs on this PC that can make a Python environment for ML-Agents."""

import glob
import os
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..agent.programs.activation import conda_environments
from ..agent.programs.environments import WINDOWS, path_entries, users_folder

NAMES = ("micromamba", "conda", "uv", "python")  # the best first
OLDEST, NEWEST = "3.10.1", "3.10.12"

_EXE = ".exe" if WINDOWS else ""  # never conda.bat: cmd would read a path's characters as syntax
_SUITS = f"""
import sys, sysconfig
oldest, newest = (tuple(map(int, each.split("."))) for each in ("{OLDEST}", "{NEWEST}"))
suits = oldest <= sys.version_info[:3] <= newest and sys.implementation.name == "cpython"
sys.exit(not suits or sys.maxsize < 2**32 or sysconfig.get_platform() == "win-arm64")
"""


@dataclass(frozen=True)
class Tool:
    name: str  # one of NAMES
    command: tuple[str, ...]


def find(name: str, env: Mapping[str, str]) -> Tool | None:
    """Looks on PATH, and where its installer puts it, since most leave PATH alone."""
    if name == "python":
        suitable = (command for command in _pythons(env) if _suits(command, env))
        return next((Tool(name, command) for command in suitable), None)
    folders = [*path_entries(env), *_usual_folders(env)]
    return next((Tool(name, (program,)) for program in _programs(name, folders)), None)


def _programs(name: str, folders: list[str]) -> Iterator[str]:
    for folder in folders:
        program = os.path.abspath(os.path.join(folder, name + _EXE))
        if os.path.isfile(program) and os.access(program, os.X_OK):
            yield program


def _usual_folders(env: Mapping[str, str]) -> Iterator[str]:
    yield from (os.path.dirname(env[name]) for name in ("MAMBA_EXE", "CONDA_EXE") if env.get(name))
    if base := conda_environments(env).get("base"):
        yield os.path.join(base, "Scripts" if WINDOWS else "bin")
    yield os.path.join(users_folder(env), ".local", "bin")
    if WINDOWS and env.get("LOCALAPPDATA"):
        yield os.path.join(env["LOCALAPPDATA"], "micromamba")


def _pythons(env: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
    folders = path_entries(env)
    pyenv = env.get("PYENV_ROOT") or os.path.join(users_folder(env), ".pyenv")
    versions = os.path.join(glob.escape(pyenv), "versions", "3.10.*")
    folders += sorted(glob.glob(versions if WINDOWS else os.path.join(versions, "bin")))
    if WINDOWS:
        yield from ((launcher, "-3.10") for launcher in _programs("py", folders))
        if env.get("LOCALAPPDATA"):
            folders.append(os.path.join(env["LOCALAPPDATA"], "Programs", "Python", "Python310"))
    yield from ((python,) for python in _programs("python" if WINDOWS else "python3.10", folders))


def _suits(python: tuple[str, ...], env: Mapping[str, str]) -> bool:
    try:
        ended = subprocess.run(
            [*python, "-I", "-"],
            input=_SUITS.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            # Asking for a version must not make Windows' `py` install it.
            env={**env, "PYTHON_MANAGER_AUTOMATIC_INSTALL": "false"},
            timeout=60,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return ended.returncode == 0
