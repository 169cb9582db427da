"""The short chaos run: a fault of every kind, with all the witnesses looking."""

import subprocess
import sys

import pytest

from benchmarks.chaos.rig import obstacle
from benchmarks.chaos.schedule import SHORT_RUN
from tests.checkout import CHECKOUT
from tests.needs import do_without

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


def test_a_learning_fleet_is_whole_after_a_fault_of_every_kind():
    if found := obstacle():
        do_without(found)
    command = [sys.executable, "-m", "benchmarks", "chaos", "--seed=1", f"--faults={SHORT_RUN}"]
    assert subprocess.run(command, cwd=CHECKOUT).returncode == 0
