"""Every host dates its records by the controller's clock."""

from types import SimpleNamespace

import pytest

from rlfleet.launchers.agent.wire import clock
from rlfleet.launchers.agent.wire.clock import Clock, until_next


@pytest.fixture
def here(monkeypatch):
    here = SimpleNamespace(wall=5.0, elapsed=100.0)
    own = SimpleNamespace(time=lambda: here.wall, monotonic=lambda: here.elapsed)
    monkeypatch.setattr(clock, "time", own)
    return here


def test_once_the_controller_has_spoken_the_hosts_own_time_counts_for_nothing(here):
    subject = Clock()
    assert subject.now() == 5
    subject.hear(9000)
    here.wall, here.elapsed = -77, 160
    assert subject.now() == 9060


def test_a_reading_that_was_held_up_changes_nothing(here):
    subject = Clock()
    subject.hear(9000)
    here.elapsed += 10
    subject.hear(9003)
    assert subject.now() == 9010


@pytest.mark.parametrize(("step", "expected"), [(3600, 12600), (-3600, 5400), (-0.1, 9000)])
def test_it_follows_a_step_of_the_controllers_clock_but_not_back_by_a_hair(here, step, expected):
    subject = Clock()
    subject.hear(9000)
    subject.now()
    for _ in range(20):
        subject.hear(9000 + step)
    assert subject.now() == expected


@pytest.mark.parametrize("now", [99.99, 100.0, 100.01, 100.4])
def test_a_timer_that_fires_early_or_late_is_set_for_the_next_whole_period(now):
    assert now + until_next(1, now) == pytest.approx(101)
    assert now + until_next(10, now) == pytest.approx(110)
