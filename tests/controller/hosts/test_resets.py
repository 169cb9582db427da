"""When a silent host is due for a reset, over days that take no time."""

import pytest

from rlfleet.controller.hosts.resets import FORGIVEN_AFTER, ResetSchedule

pytestmark = pytest.mark.portable


def waits(schedule, reset_after, count):
    """Let the host fall silent, and return the seconds before each of so many resets."""
    found, last, silence = [], 0, 0
    while len(found) < count:
        silence += 10
        schedule.observe(silence, now=0)
        if schedule.is_due(reset_after):
            schedule.tried(was_reset=True)
            found.append(silence - last)
            last = silence
    return found


def be_online(schedule, seconds):
    schedule.observe(None, now=0)
    schedule.observe(None, now=seconds)


def test_the_wait_doubles_up_to_an_hour():
    assert waits(ResetSchedule(), 300, 6) == [300, 600, 1200, 2400, 3600, 3600]


def test_the_cap_never_shortens_what_the_user_asked_for():
    assert waits(ResetSchedule(), 7200, 2) == [7200, 7200]


def test_months_of_failures_change_nothing():
    schedule = ResetSchedule()
    for _ in range(5000):
        schedule.tried(was_reset=False)

    assert waits(schedule, 300.0, 1) == [3600]
    assert schedule.resets == 1


def test_a_short_return_keeps_the_backoff_and_a_healthy_while_forgives_it():
    schedule = ResetSchedule()
    waits(schedule, 300, 1)

    be_online(schedule, FORGIVEN_AFTER - 1)
    assert (waits(schedule, 300, 1), schedule.resets) == ([600], 2)

    be_online(schedule, FORGIVEN_AFTER)
    assert (waits(schedule, 300, 1), schedule.resets) == ([300], 1)


def test_a_return_between_two_looks_begins_a_new_silence():
    schedule = ResetSchedule()
    schedule.observe(5000, now=0)
    schedule.count_from_here()

    assert waits(schedule, 300, 1) == [300]


def test_a_night_that_the_pc_slept_through_does_not_count():
    schedule = ResetSchedule()
    schedule.observe(200, now=200)
    schedule.observe(201, now=30_000)

    assert not schedule.is_due(300)
