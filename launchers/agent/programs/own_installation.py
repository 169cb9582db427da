"""Finds RL Fleet's own Python, and keeps it out of what the user's programs inherit."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping

from .activation import Installation
from .environments import canonical, inside, variables

_NEVER_INHERITED = (
    "__PYVENV_LAUNCHER__",
    "RLFLEET_ATTEMPT",
    "RLFLEET_COMMAND",
    "RLFLEET_FLEET_FILE",
    "RLFLEET_HEARTBEAT_FILE",
    "RLFLEET_HOOK",
    "RLFLEET_HOOK_SPEAKER",
    "RLFLEET_LISTEN_HOST",
    "RLFLEET_PLAYER_PORTS",
    "RLFLEET_PROCESS",
    "RLFLEET_REPORT_ADDRESS",
    "RLFLEET_RUN_DIR",
    "RLFLEET_SERVER_TOKEN",
    "RLFLEET_SERVER_URL",
)
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
_QT_PREFIXES = ("QT_", "QML", "PYSIDE")


def own_python() -> str:
    """RL Fleet's own interpreter, with a console even if this process has none."""
    folder, name = os.path.split(sys.executable)
    console = os.path.join(folder, re.sub(r"(?i)^(python)w", r"\1", name))
    return console if os.path.isfile(console) else sys.executable


def user_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The environment as it would be without RL Fleet, its Python environment and its Qt."""
    env = variables(environ)
    for name in _NEVER_INHERITED:
        env.pop(name, None)
    own = own_installation()
    if own:
        env = own.deactivate(env)
    libraries = _own_libraries(own)
    roots = {canonical(root) for root in (_own_code(), *([own.prefix] if own else []))}

    def is_ours(name: str, entry: str) -> bool:
        if name.startswith("PYTHON") and os.path.isabs(entry) and canonical(entry) in roots:
            return True
        return inside(entry, libraries)

    for name in [name for name in env if name in _SEARCH_PATHS or name.startswith(_QT_PREFIXES)]:
        kept = [entry for entry in env[name].split(os.pathsep) if not is_ours(name, entry)]
        if kept:
            env[name] = os.pathsep.join(kept)
        else:
            del env[name]
    return env


def own_installation() -> Installation | None:
    """None if RL Fleet is installed in the system's Python or conda's base, or runs from a kit."""
    own = Installation.at(sys.prefix)
    shared = own.kind == "plain" or os.path.isdir(os.path.join(sys.prefix, "condabin"))
    return None if shared or runs_from_a_kit() else own


def runs_from_a_kit() -> bool:
    """Then its interpreter is one of the user's."""
    return os.path.isfile(os.path.join(_own_code(), "__main__.py"))


def _own_libraries(own: Installation | None) -> list[str]:
    # Not the whole prefix: a venv may have been made in the very folder of a project.
    folders = [os.path.join(own.prefix, name) for name in ("lib", "Lib", "Library")] if own else []
    for entry in filter(os.path.isabs, sys.path):
        folders += filter(os.path.isdir, (os.path.join(entry, q) for q in ("PySide6", "shiboken6")))
    return folders


def _own_code() -> str:
    """The folder that RL Fleet is imported from: a checkout, or the one around `rlfleet`."""
    top = os.path.abspath(os.path.join(__file__, *[os.pardir] * 4))
    is_checkout = os.path.isfile(os.path.join(top, "pyproject.toml"))
    return top if is_checkout else os.path.dirname(top)
