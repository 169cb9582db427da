"""Finds a Python installation and activates it, as `activate` or `conda activate` would."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .conda_scripts import ScriptError, after_scripts
from .environments import WINDOWS, canonical, inside, path_entries, users_folder, variables
from .peeking import names_in, text_of

_MARKS = {
    "venv": ("VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT"),
    "conda": ("CONDA_PREFIX", "CONDA_DEFAULT_ENV", "CONDA_PROMPT_MODIFIER", "CONDA_SHLVL"),
}
_CONDA_FOLDERS_ON_WINDOWS = (
    "",
    *(rf"Library\{msys2}\bin" for msys2 in ("ucrt64", "clang64", "mingw64", "clangarm64")),
    r"Library\mingw-w64\bin",
    r"Library\usr\bin",
    r"Library\bin",
    "Scripts",
    "bin",
)
_CONDA_INSTALLERS = ("miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", "conda")


class ActivationError(Exception):
    """An installation cannot be used. The message is fit to show."""


@dataclass(frozen=True)
class Installation:
    """A venv, a conda environment, or a plain Python in the folder `prefix`."""

    kind: Literal["venv", "conda", "plain"]
    prefix: str

    @classmethod
    def at(cls, folder: str) -> Installation:
        if os.path.isfile(os.path.join(folder, "pyvenv.cfg")):
            return cls("venv", folder)
        if os.path.isdir(os.path.join(folder, "conda-meta")):
            return cls("conda", folder)
        return cls("plain", folder)

    @classmethod
    def around(cls, program: str) -> Installation:
        """The installation that a program is in. Links stay: a venv's interpreter is one."""
        folder = os.path.dirname(program)
        if os.path.basename(folder).lower() in ("bin", "scripts"):
            outer = cls.at(os.path.dirname(folder))
            if outer.kind != "plain":
                return outer
        return cls.at(folder)

    @property
    def folders(self) -> list[str]:
        """What activating it puts on PATH."""
        if not WINDOWS:
            names = ("", "bin") if self.kind == "plain" else ("bin",)
        elif self.kind == "conda":
            names = _CONDA_FOLDERS_ON_WINDOWS
        else:
            names = ("", "Scripts") if self.kind == "plain" else ("Scripts",)
        return [os.path.normpath(os.path.join(self.prefix, name)) for name in names]

    def interpreter(self) -> str:
        base = self._base()
        if base and not os.path.isdir(base):
            raise ActivationError(
                f"The venv {self.prefix} was made from a Python in {base}, which is gone."
                " Make the venv again."
            )
        for folder in self.folders:
            for name in ("python.exe",) if WINDOWS else ("python", "python3"):
                if os.path.isfile(os.path.join(folder, name)):
                    return os.path.join(folder, name)
        raise ActivationError(
            f"There is no Python in {self.prefix}. Give `python` an interpreter, or the folder of"
            " a venv or a conda environment that has one."
        )

    def activate(self, environment: Mapping[str, str]) -> dict[str, str]:
        """`environment` with this installation active, in the place of any other."""
        env = dict(environment)
        was_active = self.is_active(env)
        for kind in ("venv", "conda"):
            prefix = env.get(_MARKS[kind][0])
            # A venv is activated on top of a conda environment, whose libraries it may need.
            if prefix and not was_active and (kind == "venv" or self.kind == "conda"):
                env = Installation(kind, prefix).deactivate(env)
        env.pop("PYTHONHOME", None)
        folders = [folder for folder in self.folders if os.path.isdir(folder)]
        base = self._base()
        if WINDOWS and base and Installation.at(base).kind == "conda":
            folders.append(os.path.join(base, "Library", "bin"))  # or `import ssl` fails
        env["PATH"] = os.pathsep.join([*folders, *_other_entries(env, folders)])
        if self.kind == "venv":
            env["VIRTUAL_ENV"] = self.prefix
        elif self.kind == "conda" and not was_active:
            env = _activate_conda(self.prefix, env)
        return env

    def deactivate(self, environment: Mapping[str, str]) -> dict[str, str]:
        """`environment` without what activating this installation has added to it."""
        env = dict(environment)
        if "PATH" in env:
            env["PATH"] = os.pathsep.join(_other_entries(env, self.folders))
        if not self.is_active(env):
            return env
        for name in _MARKS[self.kind]:
            env.pop(name, None)
        if self.kind == "conda":
            # Its scripts point variables such as SSL_CERT_FILE at its own files.
            own = [os.path.join(self.prefix, name) for name in ("Library", "lib", "share", "ssl")]
            stated = _stated_variables(self.prefix)
            for name, value in list(env.items()):
                if stated.get(name) == value or (os.pathsep not in value and inside(value, own)):
                    del env[name]
        return env

    def is_active(self, environment: Mapping[str, str]) -> bool:
        active = environment.get(_MARKS[self.kind][0]) if self.kind in _MARKS else None
        return bool(active) and canonical(active or "") == canonical(self.prefix)

    def _base(self) -> str | None:
        """The folder of the interpreter that a venv was made from."""
        if self.kind == "venv":
            for line in text_of(os.path.join(self.prefix, "pyvenv.cfg")).splitlines():
                key, _, value = line.partition("=")
                if key.strip() == "home" and "\ufffd" not in value:
                    return value.strip()
        return None


def conda_environments(environment: Mapping[str, str]) -> dict[str, str]:
    """The folder of each conda environment by name, found without running conda, which is slow."""
    home = users_folder(environment)
    known = text_of(os.path.join(home, ".conda", "environments.txt")).splitlines()
    roots = [root for root in _conda_roots(environment, home) if os.path.isdir(root)]
    roots += [prefix for prefix in known if os.path.isdir(os.path.join(prefix, "condabin"))]
    parents = [
        *environment.get("CONDA_ENVS_PATH", "").split(os.pathsep),
        *environment.get("CONDA_ENVS_DIRS", "").split(os.pathsep),
        *(os.path.join(root, "envs") for root in roots),
        os.path.join(home, ".conda", "envs"),
    ]
    prefixes = [os.path.join(parent, name) for parent in parents for name in names_in(parent)]
    named = [("base", root) for root in roots]
    named += [(os.path.basename(prefix), prefix) for prefix in (*prefixes, *known)]
    return {
        os.path.normcase(name): prefix
        for name, prefix in reversed(named)
        if prefix and Installation.at(prefix).kind == "conda"
    }


def _conda_roots(env: Mapping[str, str], home: str) -> Iterator[str]:
    if env.get("CONDA_EXE"):
        yield os.path.dirname(os.path.dirname(env["CONDA_EXE"]))
    yield env.get("MAMBA_ROOT_PREFIX", "")
    for entry in path_entries(env):
        if os.path.basename(entry) == "condabin":
            yield os.path.dirname(entry)
    shared = [env.get(name) for name in ("LOCALAPPDATA", "APPDATA", "PROGRAMDATA")]
    for parent in filter(None, (home, *shared) if WINDOWS else (home, "/opt")):
        yield from (os.path.join(parent, name) for name in _CONDA_INSTALLERS)
    yield os.path.join(home, ".local", "share", "mamba")


def _other_entries(env: Mapping[str, str], folders: list[str]) -> list[str]:
    unwanted = {canonical(folder) for folder in folders}
    entries = env.get("PATH", os.defpath).split(os.pathsep)
    return [
        entry
        for entry in entries
        if entry and not (os.path.isabs(entry) and canonical(entry) in unwanted)
    ]


def _activate_conda(prefix: str, env: dict[str, str]) -> dict[str, str]:
    parent, name = os.path.split(prefix)
    if os.path.basename(parent) != "envs":
        name = "base" if os.path.isdir(os.path.join(prefix, "condabin")) else prefix
    env.update(CONDA_PREFIX=prefix, CONDA_DEFAULT_ENV=name, CONDA_SHLVL="1")
    env.update(_stated_variables(prefix))
    folder = os.path.join(prefix, "etc", "conda", "activate.d")
    scripts = tuple(_files_in(folder, ".bat" if WINDOWS else ".sh"))
    if not scripts:
        return env
    try:
        return after_scripts(scripts, env)
    except ScriptError as error:
        raise ActivationError(str(error)) from None
    except OSError as error:
        raise ActivationError(f"The scripts in {folder} could not be run: {error}") from None


def _stated_variables(prefix: str) -> dict[str, str]:
    """Those that packages declare, then those of `conda env config vars set`."""
    declared = _files_in(os.path.join(prefix, "etc", "conda", "env_vars.d"), ".json")
    tables = [_read_table(path) for path in declared]
    tables.append(_read_table(os.path.join(prefix, "conda-meta", "state")).get("env_vars", {}))
    merged = {k: str(v) for table in tables if isinstance(table, dict) for k, v in table.items()}
    return variables({name: value for name, value in merged.items() if value != "***unset***"})


def _files_in(folder: str, suffix: str) -> list[str]:
    return [os.path.join(folder, name) for name in names_in(folder) if name.endswith(suffix)]


def _read_table(path: str) -> dict[str, Any]:
    try:
        table = json.loads(text_of(path))
    except ValueError:
        return {}
    return table if isinstance(table, dict) else {}
