"""What some tests need of the machine, and what comes of its lack."""

import os
import shutil
import subprocess
import sys
from functools import lru_cache
from pathlib import Path

import pytest

# Read once, since some tests move the home.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PYENV = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")


def do_without(reason):
    """Skip the test, but in CI fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@lru_cache(maxsize=None)
def find_python(version):
    """Its path, or None."""
    if sys.platform == "win32":  # where neither of these places is known, but Wine shows Linux's
        return None
    candidates = [*PYENV.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    for python in filter(None, candidates):
        if subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return str(python)
    return None


def other_python(version):
    return find_python(version) or pytest.skip(f"needs Python {version}")
