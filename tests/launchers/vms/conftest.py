"""Gives a test the stand-ins for the hypervisors."""

import pytest

from tests.launchers.vms.hypervisors import stand_ins


@pytest.fixture
def hypervisors(tmp_path, monkeypatch):
    with stand_ins(tmp_path, monkeypatch) as hypervisors:
        yield hypervisors
