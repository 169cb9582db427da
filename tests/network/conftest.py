"""Puts each test on the PC of a network of its own."""

import site

import pytest

from tests.needs import CACHE, do_without
from tests.network.vms import Vms
from tests.network.witnesses import Witnesses
from tools import testnet


@pytest.fixture(autouse=True)  # so that it is there before the controller, and outlasts it
def network(tmp_path_factory, monkeypatch):
    if obstacle := testnet.obstacle():
        do_without(obstacle)
    # RLlib writes into ~/ray_results, whatever it is told.
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE))
    monkeypatch.setenv("PYTHONUSERBASE", site.getuserbase())
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
    with testnet.Network() as network:
        yield network


@pytest.fixture
def vms(network, connection, tmp_path, tmp_path_factory):
    """Hosts that run real kits, and can see neither the fleets' folders nor the PC's home."""
    disks = tmp_path_factory.mktemp("vms").resolve()
    vms = Vms(network, connection, disks, hidden=[tmp_path, connection.home.root])
    yield vms
    for log in vms.logs():
        text = log.read_text(encoding="utf-8", errors="replace")
        print(f"--- {log}\n{text}")
        assert "Traceback" not in text


@pytest.fixture
def witnesses(fleets, vms, tmp_path_factory):
    """Writes such a fleet. Its status and incidents are shown if the test fails."""
    made = []

    def write(*hosts, **options):
        made.append(Witnesses(fleets, tmp_path_factory.mktemp("diaries"), hosts, **options))
        return made[-1]

    yield write
    for each in made:
        status = each.fleet.status()
        print(*status["hosts"], *status["processes"], *each.fleet.incidents(), sep="\n")
