"""Finding the users' interpreters that tools/trainer-envs.sh sets up."""

import os
import sys
from pathlib import Path

import pytest

from tests.needs import CACHE, do_without


def ray_python() -> Path:
    """The Python that has Ray 2.38. Skip the test where it is missing, but in CI fail it."""
    return _python("ray238", "Ray 2.38")


def mlagents_python() -> Path:
    """The Python that has ML-Agents 1.1.0, or the one that RLFLEET_TEST_MLAGENTS names."""
    if chosen := os.environ.get("RLFLEET_TEST_MLAGENTS"):
        return Path(chosen)
    return _python("mlagents", "ML-Agents")


def _python(folder: str, having: str) -> Path:
    if sys.platform == "win32":
        pytest.skip("tools/trainer-envs.sh runs on Linux")
    cache = CACHE / "rlfleet-trainers"
    if not (cache / folder / ".done").exists():
        do_without(f"needs a Python with {having}: run tools/trainer-envs.sh")
    return cache / folder / "bin" / "python"
