"""Finds the Python interpreters on this PC, for a user to choose from."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from .agent.programs.activation import ActivationError, Installation, conda_environments
from .agent.programs.environments import WINDOWS, canonical, path_entries, users_folder
from .agent.programs.own_installation import user_environment
from .agent.programs.program import Program
from .agent.programs.software import software_of
from .setup.workshop import finished_python

PACKAGES = ("mlagents", "ray", "torch")

_LEVELS = 3  # the fleet's folder and those above it, in which a project keeps its venv
_MOST_ENTRIES = 10_000  # of one folder, which may be full of recordings

_Place = tuple[Path, str]  # an installation's folder, or an interpreter; and its origin


@dataclass(frozen=True)
class Interpreter:
    python: str  # what to write as `python` in a fleet file
    origin: str  # such as "conda environment unity", "venv in the fleet's folder" or "py launcher"
    version: str  # such as 3.10.12; empty if its files do not tell
    packages: Mapping[str, str]  # the versions of those of mlagents, ray and torch that it has


def find(folder: Path, environ: Mapping[str, str], home: Path) -> list[Interpreter]:
    """Those nearest to a fleet's `folder` first. It runs none of them, but may block."""
    env = user_environment(environ)
    places = [
        *_near(folder),
        *_built_in(home),
        *((Path(p), f"conda environment {name}") for name, p in _conda(env)),
        *_kept_by_tools(env),
        *_registered(),
        *_on_path(env),
    ]
    found: dict[str, Interpreter] = {}
    for place, origin in places:
        with suppress(OSError, ActivationError):
            key, interpreter = _examined(place, origin, env)
            found.setdefault(key, interpreter)
    return list(found.values())


def _near(folder: Path) -> Iterator[_Place]:
    for level, parent in enumerate([folder, *folder.parents][:_LEVELS]):
        where = "the fleet's folder" if level == 0 else parent.name or str(parent)
        for child in _children(parent):
            kind = Installation.at(str(child)).kind
            if kind != "plain" and not os.path.isdir(child / "condabin"):
                yield child, f"{'venv' if kind == 'venv' else 'conda environment'} in {where}"


def _built_in(home: Path) -> Iterator[_Place]:
    for folder in _children(home / "interpreters"):
        if finished_python(folder):
            yield folder, f"set up by RL Fleet for {folder.name}"


def _conda(env: Mapping[str, str]) -> list[tuple[str, str]]:
    return sorted(conda_environments(env).items())


def _kept_by_tools(env: Mapping[str, str]) -> Iterator[_Place]:
    users = Path(users_folder(env))
    if active := env.get("VIRTUAL_ENV"):
        yield Path(active), "active venv"
    for parent in filter(None, [env.get("WORKON_HOME"), users / ".virtualenvs", users / "Envs"]):
        yield from ((venv, f"venv {venv.name}") for venv in _children(Path(parent)))
    pyenv = Path(env.get("PYENV_ROOT") or users / ".pyenv")
    for versions in (pyenv / "versions", pyenv / "pyenv-win" / "versions"):
        yield from ((version, "pyenv") for version in _children(versions))


def _registered() -> Iterator[_Place]:
    """What the py launcher lists: the installations that follow PEP 514."""
    if sys.platform != "win32":
        return
    import winreg

    def names(root: int, path: str) -> Iterator[str]:
        with suppress(OSError), winreg.OpenKey(root, path) as key:
            for index in count():  # until it raises
                yield rf"{path}\{winreg.EnumKey(key, index)}"

    for root in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
        for company in names(root, r"Software\Python"):
            for tag in names(root, company):
                with suppress(OSError), winreg.OpenKey(root, rf"{tag}\InstallPath") as key:
                    for value in ("ExecutablePath", ""):
                        with suppress(OSError):
                            if path := winreg.QueryValueEx(key, value)[0]:
                                yield Path(str(path)), "py launcher"
                                break


def _on_path(env: Mapping[str, str]) -> Iterator[_Place]:
    for folder in map(Path, path_entries(env)):
        # These hold stand-ins: the Store's, which may have no Python behind them, and pyenv's.
        if folder.is_absolute() and folder.name.lower() not in ("windowsapps", "shims"):
            name = re.compile(r"python\.exe" if WINDOWS else r"python3(\.\d+)?", re.IGNORECASE)
            with suppress(OSError):
                named = sorted(filter(name.fullmatch, os.listdir(folder)))
                yield from ((folder / each, "on PATH") for each in named)


def _examined(place: Path, origin: str, env: dict[str, str]) -> tuple[str, Interpreter]:
    """With a key that is the same whichever way it was found. Raises if it is no Python."""
    if place.is_dir():
        installation = Installation.at(str(place))
        program = installation.interpreter()
    else:
        installation, program = Installation.around(str(place)), str(place)
        place.stat()
    python = program
    if installation.kind != "plain":
        installation.interpreter()  # a venv whose base is gone
        python = str(Path(installation.prefix))
    software = software_of(Program([program], ".", env, program))
    packages = {name: it for name, it in software["libraries"].items() if name in PACKAGES}
    return canonical(python), Interpreter(python, origin, software["python"] or "", packages)


def _children(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return sorted(Path(entry.path) for entry in islice(entries, _MOST_ENTRIES))
    except OSError:
        return []
