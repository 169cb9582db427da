"""When a host is said to be running out of something, and when it no longer is."""

from contextlib import closing

import pytest

from rlfleet.controller.hosts.shortages import Gauges, vitals_in
from rlfleet.controller.stored.store import Store
from tests.controller.nights import Night
from tests.stored_runs import START

pytestmark = pytest.mark.portable

GIB = 2**30
PLENTY = {
    "ports_used": 10,
    "ports": 16384,
    "memory_available": 8 * GIB,
    "memory": 16 * GIB,
    "commit": 10 * GIB,
    "commit_limit": 20 * GIB,
    "disk_free": 100 * GIB,
    "disk": 2000 * GIB,
}


def warnings(figure, values):
    """After each reading, ten seconds apart."""
    gauges, said = Gauges(), []
    for number, value in enumerate(values):
        gauges.read(vitals_in({**PLENTY, figure: int(value)}), 10.0 * number)
        said.append(gauges.lacks)
    return said


@pytest.mark.parametrize(
    ("figure", "value", "words"),
    [
        ("ports_used", 12000, "is short of ports for new connections: 4,384 of 16,384 are free"),
        ("memory_available", GIB / 2, "is short of memory: 512 MiB of 16.0 GiB is free"),
        (
            "commit",
            19 * GIB,
            "is short of room below its commit limit: 1.0 GiB of 20.0 GiB is free",
        ),
        ("disk_free", GIB, "is short of disk space: 1.0 GiB of 2,000.0 GiB is free"),
    ],
)
def test_each_resource_is_warned_of_before_it_runs_out(figure, value, words):
    before, (lack,) = warnings(figure, [PLENTY[figure], value])
    assert (before, lack.words) == ([], words)


def test_a_warning_outlasts_a_figure_that_wavers_and_goes_after_a_minute_of_room():
    said = warnings("ports_used", [12000, 11000, 12000, 2000, *[10000] * 10, *[2000] * 7])
    assert list(map(bool, said)) == [True] * 19 + [False] * 2


def test_a_steady_leak_is_foretold_once_and_long_before_the_memory_is_short():
    leak = [8 * GIB - n * GIB / 100 - (n % 3) * GIB / 10 for n in range(770)]
    states = [
        lacks[0].is_forecast if lacks else None for lacks in warnings("memory_available", leak)
    ]
    first = states.index(True)
    assert 400 < first < 450  # an hour before the 800th reading
    assert states == sorted(states, key=[None, True, False].index)
    assert "no memory left in about 60 min" in warnings("memory_available", leak)[first][0].words


@pytest.mark.parametrize(
    "free",
    [
        [9] * 170 + [3] * 200,  # a model is loaded
        [9 - (n % 100) * 0.06 for n in range(600)],  # a batch is gathered, and dropped
        [9 - min(n, 60) * 0.1 for n in range(400)],  # a buffer fills
    ],
    ids=["step", "sawtooth", "plateau"],
)
def test_what_is_no_leak_is_no_trend(free):
    assert not any(warnings("memory_available", [each * GIB for each in free]))


def test_figures_that_make_no_sense_are_left_out():
    gauges = Gauges()
    gauges.read(vitals_in({"memory": 0, "memory_available": 0, "disk": "C:", "disk_free": -1}), 0)
    assert (gauges.lacks, vitals_in([1]), vitals_in({})) == ([], None, None)


def test_a_shortage_is_stored_once_across_a_new_controller_and_ends(tmp_path):
    (lacks,) = warnings("disk_free", [GIB])
    with closing(Night(tmp_path / "run").store) as store:
        store.shortages.note("vm1", lacks, START)
        store.shortages.note("vm2", [], START)
    with closing(Store(tmp_path / "run")) as store:
        store.shortages.note("vm1", lacks, START + 10)
        assert [each["ended"] for each in store.shortages.all()] == [None]
        store.shortages.note("vm1", [], START + 60)
        (shortage,) = store.shortages.all()
    assert shortage["summary"].startswith("vm1 is short of disk space")
    assert (shortage["time"][-9:], shortage["ended"][-9:]) == ("15:06:40Z", "15:07:40Z")
