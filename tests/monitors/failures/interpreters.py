"""Real interpreters, to raise real tracebacks."""

import os
import subprocess
import sys
import textwrap

import pytest

from tests.needs import PYENV


def _installed():
    """This interpreter, and each other version from 3.7 up that pyenv has."""
    found = {}
    for python in sorted(PYENV.glob("versions/3.*/bin/python")) if os.name == "posix" else []:
        minor = python.parents[1].name.split(".")[1]
        if minor.isdigit() and int(minor) >= 7:
            found[int(minor)] = str(python)
    return {**found, sys.version_info.minor: sys.executable}


def pythons(since=7):
    """Runs a test for every version; other than this interpreter, only among the slow tests."""
    slow = pytest.mark.slow
    return pytest.mark.parametrize(
        "python",
        [
            pytest.param(python, id=f"3.{minor}", marks=[] if python == sys.executable else [slow])
            for minor, python in _installed().items()
            if minor >= since
        ],
    )


def stderr_of(source, folder, python=sys.executable, **env):
    script = folder / "bot.py"
    script.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    ended = subprocess.run(
        [python, "-S", str(script)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "PYTHONIOENCODING": "utf-8", "PYTHON_COLORS": "0", **env},
        timeout=120,
    )
    return ended.stderr
