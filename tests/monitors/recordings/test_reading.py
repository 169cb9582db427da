"""A recording is summed up rightly, and no file can upset the reader or fill memory."""

import json
import math
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlfleet.launchers.checks.recording_checks import problems
from rlfleet.monitors.recordings.demo_file import RecordingError, Spec
from rlfleet.monitors.recordings.reading import read
from rlfleet.monitors.recordings.repairing import repair
from tests.monitors.recordings import samples
from tests.monitors.recordings.samples import DEMOS, GOOD, demo, step, steps, write


def bars(histogram):
    return [(bar.label, bar.count, bar.is_bad) for bar in histogram.bars() if bar.count]


@samples.needs_shared
@pytest.mark.parametrize("folder", ["generated", "public"])
def test_shared_recordings_read_as_ml_agents_reads_them(folder):
    for name, known in json.loads((DEMOS / folder / "expected.json").read_text()).items():
        found = read(DEMOS / folder / name)
        shapes, branches = tuple(map(tuple, known["obs_shapes"])), tuple(known["discrete_branches"])
        assert found.spec == Spec(known["continuous_size"], branches, shapes)
        assert (found.name, found.behavior) == (known["demonstration_name"], known["behavior_name"])
        assert (found.header_steps, found.records) == (known["steps"], known["records"])
        assert found.episodes == (known["episodes"] or known["done_records"])
        assert found.is_old != known["has_action_spec"]
        if known["steps"]:
            assert found.mean_reward == pytest.approx(known["mean_reward"], rel=1e-4)
        ranges = [[int(bars(each)[end][0]) for end in (0, -1)] for each in found.branches]
        assert ranges == ([[0, 3]] if name == "last.demo" else known["discrete_min_max"])


def test_bad_values_have_bars_of_their_own_in_order(tmp_path):
    records = [step(value, 99) for value in (10, 0, 2, 2, -1, 4, -20, 5, 6, 7, 8)]
    small, large = read(write(tmp_path, demo(records, (3, 100)))).branches
    assert [bar.label for bar in small.bars()] == [
        *("-20", "-1", "0", "1", "2"),
        *("4", "5", "6", "10", "others"),
    ]
    assert bars(small)[1:4] == [("-1", 1, True), ("0", 1, False), ("2", 2, False)]
    assert small.bad_count == 8
    assert bars(large) == [("96 to 99", 11, False)]


def test_a_continuous_action_is_bad_only_if_it_is_not_finite(tmp_path):
    records = [step(continuous=[value]) for value in (-7, -1, -1e-30, 0, 1, 1.5, math.nan)]
    (histogram,) = read(write(tmp_path, demo(records, (), 1))).continuous
    labels = ["< -1", "-1 to -0.8", "-0.2 to 0", "0 to 0.2", "0.8 to 1", "> 1", "NaN"]
    assert bars(histogram) == [(label, 1, label == "NaN") for label in labels]


def test_images_and_huge_claims_take_little_memory(tmp_path):
    images = demo(
        steps(count=200, png=bytes(50_000), shape=(3, 84, 84)), (2**31 - 1,), closed=False
    )
    path = write(tmp_path, images + samples.varint(2**31) + bytes(64))
    tracemalloc.start()
    try:
        recording, done = read(path), repair(path, tmp_path / "new.demo")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (recording.records, done.records, recording.faults) == (200, 200, {})
    assert peak < len(images) / 10
    with pytest.raises(RecordingError, match="2,000,000,000 actions"):
        read(write(tmp_path, demo(steps(), (), 2_000_000_000)))


def test_reading_stops_once_it_is_not_wanted(tmp_path):
    with pytest.raises(InterruptedError):
        read(write(tmp_path, GOOD), iter([True, True, False]).__next__)


@pytest.mark.slow
@settings(max_examples=300, deadline=None)
@given(
    original=st.sampled_from([files[0] for files in samples.SOUND.values()] + [samples.UNCLOSED]),
    edits=st.lists(st.tuples(st.integers(0, 600), st.integers(0, 6), st.binary(max_size=6))),
    end=st.none() | st.integers(0, 600),
)
def test_any_damage_gets_a_verdict_and_any_repair_is_sound(tmp_path_factory, original, edits, end):
    content = bytearray(original)
    for start, length, other in edits:
        content[start : start + length] = other
    path = write(tmp_path_factory.getbasetemp() / "damaged", content[:end])
    new = path.with_name("new.demo")
    new.unlink(missing_ok=True)
    found = problems(path)
    with suppress(RecordingError):
        assert (problems(new) if repair(path, new).is_needed else found) == []
