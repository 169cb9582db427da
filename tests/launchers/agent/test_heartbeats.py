"""When silence is a hang."""

import os
import time
from types import SimpleNamespace

from rlfleet.launchers.agent import heartbeats
from rlfleet.launchers.agent.heartbeats import HeartbeatFile, Silence


def too_long_at(silence, moment):
    silence.count(moment)
    return silence.too_long


def test_without_a_timeout_a_process_that_never_beat_is_not_judged():
    assert not too_long_at(Silence(None, 0), 10**6)


def test_with_a_timeout_silence_counts_from_the_start():
    silence = Silence(30, 0)
    assert not too_long_at(silence, 29)
    assert too_long_at(silence, 31)


def test_without_a_timeout_the_limit_is_ten_minutes():
    silence = Silence(None, 0)
    silence.beat(500)  # a slow start is not a gap
    assert not too_long_at(silence, 1099)
    assert too_long_at(silence, 1101)


def test_or_ten_times_the_longest_healthy_gap():
    silence = Silence(None, 0)
    for moment in (0, 100, 101):
        silence.beat(moment)
    assert not too_long_at(silence, 1100)
    assert too_long_at(silence, 1102)


def test_a_hang_that_passed_is_no_healthy_gap():
    silence = Silence(None, 0)
    silence.beat(0)
    silence.beat(5000)
    assert too_long_at(silence, 5601)


def test_skipped_time_is_left_out_and_an_excuse_starts_afresh():
    silence = Silence(30, 0)
    silence.count(20)
    silence.skip(1000)
    assert not too_long_at(silence, 1009)
    silence.excuse(2000)
    assert not too_long_at(silence, 2029)
    assert too_long_at(silence, 2031)


def test_each_touch_is_seen_once_whatever_the_wall_clock_says(tmp_path):
    file = HeartbeatFile(tmp_path / "beat")
    assert file.look() is None
    for wall_time in (time.time() + 86400, time.time() - 86400):
        before = time.monotonic()
        os.utime(file.path, (wall_time, wall_time))
        assert before <= file.look() <= time.monotonic()
        assert file.look() is None


def test_a_file_that_stays_untouched_is_looked_at_less_often_but_every_four_seconds(
    tmp_path, monkeypatch
):
    now, looks = 0, []
    monkeypatch.setattr(heartbeats, "time", SimpleNamespace(monotonic=lambda: now))
    file = HeartbeatFile(tmp_path / "beat")
    for now in range(1, 31):
        if file.is_worth_a_look(now):
            assert file.look() is None
            looks.append(now)
    assert looks == [1, 2, 3, 4, 6, 8, 11, 15, 19, 23, 27]
