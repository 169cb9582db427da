"""Tells which system, Python and libraries a program runs on, from names of files alone.

Nothing is imported or started, so this costs a launch about a millisecond.
"""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Iterator, Mapping
from typing import TypedDict

from .activation import Installation
from .environments import WINDOWS
from .peeking import names_in, text_of
from .program import Program

LIBRARIES = ("ray", "torch", "tensorflow", "gymnasium", "gym", "numpy", "mlagents")
OWN_PYTHON = sys.version.split()[0]  # `platform` is large, and the agent is to stay small

_DISTRIBUTION = re.compile(rf"(?i)({'|'.join(LIBRARIES)})-(\d[^-]*?)(-.*)?\.(dist|egg)-info")
_VERSION = r"(\d+\.\d+\.\d+)"


class Software(TypedDict):
    system: str
    agent_python: str
    program: str  # the interpreter, or whatever else was launched
    python: str | None  # None if that is no Python, or one behind a launcher such as py.exe
    libraries: dict[str, str]


def system() -> str:
    if sys.platform == "win32":  # `platform` would start a cmd
        return "Windows {}.{}.{}".format(*sys.getwindowsversion()[:3])
    return f"{os.uname().sysname} {os.uname().release}"


def software_of(program: Program) -> Software:
    path = program.interpreter or program.argv[0]
    home = Installation.around(path)
    is_python = program.interpreter is not None or home.kind != "plain"
    python = _python_version(home, path) if is_python else None
    libraries: dict[str, str] = {}
    for folder in _import_path(home, path, python, program.env) if python else ():
        for found in filter(None, map(_DISTRIBUTION.fullmatch, names_in(folder))):
            libraries.setdefault(found[1].lower(), found[2])
    return {
        "system": system(),
        "agent_python": OWN_PYTHON,
        "program": path,
        "python": python,
        "libraries": libraries,
    }


def _python_version(home: Installation, program: str) -> str | None:
    if home.kind == "conda":
        packages = "\n".join(names_in(os.path.join(home.prefix, "conda-meta")))
        return _first(rf"^python-{_VERSION}", packages)
    if stated := _first(rf"^version(?:_info)? *= *{_VERSION}", _venv_settings(home)):
        return stated
    prefix = _base_prefix(home, program)
    if WINDOWS:
        library = _first(r"^python3(\d+)\.dll$", "\n".join(names_in(prefix)))
        short, headers = library and f"3.{library}", "include"
    else:
        short = _first(r"python(\d+\.\d+)$", os.path.realpath(program))
        headers = f"include/python{short}*"
    for header in glob.glob(os.path.join(glob.escape(prefix), headers, "patchlevel.h")):
        return _first(rf'PY_VERSION\s+"{_VERSION}', text_of(header)) or short
    return short


def _import_path(
    home: Installation, program: str, python: str, env: Mapping[str, str]
) -> Iterator[str]:
    """The folders of installed packages, in the order in which Python looks."""
    short = ".".join(python.split(".")[:2])
    packages = r"Lib\site-packages" if WINDOWS else f"lib/python{short}/site-packages"
    yield from filter(os.path.isabs, env.get("PYTHONPATH", "").split(os.pathsep))
    if home.kind == "venv":
        yield os.path.join(home.prefix, packages)
        if not _first(r"^include-system-site-packages *= *(true)", _venv_settings(home)):
            return
    if WINDOWS and "APPDATA" in env:
        yield rf"{env['APPDATA']}\Python\Python{short.replace('.', '')}\site-packages"
    elif "HOME" in env:
        yield os.path.join(env["HOME"], ".local", packages)
    prefix = _base_prefix(home, program)
    yield os.path.join(prefix, packages)
    if not WINDOWS:  # as Debian has them
        yield f"{prefix}/local/lib/python{short}/dist-packages"
        yield f"{prefix}/lib/python3/dist-packages"


def _base_prefix(home: Installation, program: str) -> str:
    """That of the installation itself, or of the one that a venv was made from."""
    if home.kind == "conda":
        return home.prefix
    made_from = _first(r"^home *= *(.*\S)", _venv_settings(home))
    folder = made_from or os.path.dirname(os.path.realpath(program))
    return folder if WINDOWS else os.path.dirname(folder)


def _venv_settings(home: Installation) -> str:
    return text_of(os.path.join(home.prefix, "pyvenv.cfg"))


def _first(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else None
