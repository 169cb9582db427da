"""Gives a test a fleet whose past it can write."""

import pytest

from tests.past_runs import POLICY_FLEET, Past


@pytest.fixture
def past(fleets):
    """Of a fleet with the bundled server, which is never started."""
    return Past(fleets.write(POLICY_FLEET).path, fleets.connection.home)
