"""Finding the Windows Pythons that tools/windows-python.sh sets up."""

import shutil
import sys

import pytest

from tests.needs import CACHE, do_without


def wine_cache():
    """Skip the test where they are missing, but in CI fail it."""
    if sys.platform == "win32":
        pytest.skip("this is Windows itself")
    cache = CACHE / "rlfleet-wine"
    if not (shutil.which("wine") and (cache / "bin" / "winpy38").exists()):
        do_without("needs Windows Python under Wine: run tools/windows-python.sh")
    return cache


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")
