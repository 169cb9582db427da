"""A curve is drawn with its peaks, its gaps and its resumes, from few points."""

import math
import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlfleet.app.window.plots.curve import Curve, Stretch


def curve_of(*pages):
    """A point comes every ten seconds."""
    curve = Curve()
    for page in pages:
        times = 10.0 * (len(curve) + np.arange(len(page)))
        curve.extend([step for step, _ in page], [value for _, value in page], times)
    return curve


def whole(curve, axis="steps"):
    return Stretch(axis, *curve.span(axis))


def strokes(line):
    """The runs of points that are joined."""
    runs = [[]]
    for step, value in line.T.tolist():
        if math.isnan(value):
            runs.append([])
        else:
            runs[-1].append((step, value))
    return [run for run in runs if run]


def test_an_empty_curve_draws_nothing():
    drawing = curve_of([]).draw(Stretch("steps", 0, 1), 400, 0.6)
    assert [part.size for part in vars(drawing).values()] == [0] * 5


def test_what_is_no_number_leaves_a_gap_in_both_lines():
    curve = curve_of([(1, 1.0), (2, 1.0), (3, None), (4, 1.0), (5, math.inf)])
    drawing = curve.draw(whole(curve), 400, 0.5)
    assert strokes(drawing.raw) == strokes(drawing.line) == [[(1, 1), (2, 1)], [(4, 1)]]
    assert curve.latest == (5, None)


def test_a_resume_is_marked_and_not_joined_also_across_pages():
    curve = curve_of([(10, 1.0), (20, 2.0), (30, 3.0)], [(20, 1.5), (40, 4.0)])
    drawing = curve.draw(whole(curve), 400)
    assert [(each.step, each.before.step) for each in curve.resumes()] == [(20, 30)]
    assert strokes(drawing.line) == [[(10, 1), (20, 2)], [(20, 1.5), (40, 4)]]
    assert strokes(drawing.undone) == [[(20, 2), (30, 3)]]
    by_time = curve.draw(whole(curve, "time"), 400)
    assert strokes(by_time.line) == [[(0, 1), (10, 2), (20, 3)], [(30, 1.5), (40, 4)]]


def test_a_repeated_step_is_no_resume():
    assert curve_of([(1, 1.0), (1, 2.0), (2, 3.0)]).resumes() == []


def test_a_clock_that_is_set_back_loses_no_point():
    curve = Curve()
    curve.extend([1, 2, 3], [1.0, 9.0, 3.0], [100.0, 50.0, 110.0])
    assert strokes(curve.draw(whole(curve, "time"), 400).line) == [[(100, 1), (100, 9), (110, 3)]]


def test_steps_and_times_are_turned_into_each_other_across_a_resume():
    curve = curve_of([(100, 1), (200, 1), (300, 1), (150, 1), (250, 1)])
    times = np.array([-5.0, 5, 25, 35, 99])
    assert curve.steps_at(times).tolist() == [100, 150, 300, 200, 250]
    assert curve.steps_at(times, is_resumed=True).tolist() == [100, 150, 150, 200, 250]
    assert curve.converted(Stretch("time", 22, 28)) == ("steps", 150, 300)
    assert curve.converted(Stretch("steps", 200, 240)) == ("time", 30, 40)


@pytest.mark.parametrize("weight", [0.2, 0.6, 0.999])
def test_smoothing_is_tensorboards_however_the_points_come(weight):
    chance = random.Random(1)
    points = [(n, None if n % 97 == 5 else chance.gauss(n, 50)) for n in range(70_000)]
    expected, mean = [], 0.0
    for count, value in enumerate((value for _, value in points if value is not None), 1):
        mean = mean * weight + (1 - weight) * value
        expected.append(mean / (1 - weight**count))
    curve = curve_of(points[:6])
    curve.draw(whole(curve), 10, weight)
    curve.extend(*zip(*points[6:], strict=True), np.arange(6.0, 70_000))
    line = curve.draw(whole(curve), 70_000, weight).line[1]
    np.testing.assert_allclose(line[~np.isnan(line)], expected, rtol=1e-9, atol=1e-9)


def test_a_new_point_shows_though_the_same_stretch_was_drawn_before():
    curve, stretch = curve_of([(1, 1.0), (2, 2.0)]), Stretch("steps", 0, 9)
    curve.draw(stretch, 400)
    curve.extend([3], [5.0], [20.0])
    assert strokes(curve.draw(stretch, 400, 0.5).raw) == [[(1, 1), (2, 2), (3, 5)]]


def test_smoothing_starts_anew_where_the_training_did():
    curve = curve_of([(1, 500.0), (2, 500.0), (0, 10.0), (1, 10.0)])
    assert strokes(curve.draw(whole(curve), 400, 0.9).line.round(6)) == [[(0, 10), (1, 10)]]


def test_a_million_points_are_drawn_from_few_and_the_pointer_finds_a_spike():
    values = np.zeros(1_000_000)
    values[123_457], values[765_431] = 9, -7
    curve = Curve()
    curve.extend(range(len(values)), values, np.arange(1e6))
    line = curve.draw(whole(curve), 500).line
    assert line.shape[1] < 1100
    assert (np.nanmin(line[1]), np.nanmax(line[1])) == (-7, 9)
    assert (line[0, 0], line[0, -1]) == (0, 999_999)
    close = curve.draw(Stretch("steps", 123_456, 123_458), 500).line
    assert strokes(close) == [[(n, values[n]) for n in range(123_455, 123_460)]]
    assert curve.nearest(Stretch("steps", 120_000, 124_000), towards=8).step == 123_457
    assert curve.nearest(Stretch("steps", 120_000, 124_000)).step == 122_000


def test_steps_in_any_order_still_draw_few_points():
    steps = random.Random(1).choices(range(10_000), k=100_000)
    drawing = curve_of([(step, 1.0) for step in steps]).draw(Stretch("steps", 0, 10_000), 500)
    assert 1000 < sum(part.shape[1] for part in vars(drawing).values()) < 3000


@settings(max_examples=150, deadline=None)
@given(
    seed=st.integers(0, 2**32),
    count=st.integers(2, 4000),
    gaps=st.sampled_from([0, 0.01, 0.9]),
    resumes=st.sampled_from([0, 0.002, 0.3]),
    axis=st.sampled_from(["steps", "time"]),
    zoom=st.tuples(st.floats(-0.1, 0.9), st.floats(0.01, 1.2)),
    columns=st.integers(1, 200),
    smoothing=st.sampled_from([0, 0.9]),
)
def test_no_spike_is_lost_to_downsampling(
    seed, count, gaps, resumes, axis, zoom, columns, smoothing
):
    """Within a column of every point in view, something is drawn as high, and something as low."""
    chance = np.random.default_rng(seed)
    steps = np.cumsum(np.where(chance.random(count) < resumes, -300, chance.integers(0, 9, count)))
    times = np.cumsum(chance.exponential(1, count))
    values = np.where(chance.random(count) < gaps, np.nan, chance.standard_cauchy(count))
    curve = Curve()
    for page in np.array_split(np.arange(count), 3):
        curve.extend(steps[page].tolist(), values[page].tolist(), times[page])
    first, last = curve.span(axis)
    low = first + zoom[0] * (last - first)
    high = low + zoom[1] * max(last - first, 1)
    drawing = curve.draw(Stretch(axis, low, high), columns, smoothing)

    drawn = np.hstack([drawing.raw if smoothing else drawing.line, drawing.undone, drawing.dots])
    xs, ys = drawn[:, ~np.isnan(drawn[1])]
    places = steps if axis == "steps" else times
    seen = (low <= places) & (places <= high) & ~np.isnan(values)
    near = np.abs(places[seen, None] - xs) <= 1.001 * (high - low) / columns
    assert (near & (ys >= values[seen, None])).any(axis=1).all()
    assert (near & (ys <= values[seen, None])).any(axis=1).all()
    assert np.isin(ys, values).all()  # and nothing is made up


def test_one_nan_among_many_points_is_still_a_gap():
    curve = curve_of([(step, None if step == 5432 else 1.0) for step in range(10_000)])
    before, after = strokes(curve.draw(whole(curve), 100).line)
    assert 5400 <= before[-1][0] < after[0][0] <= 5500


def test_a_curve_holds_little_more_than_its_points_however_often_it_is_drawn():
    curve, count = Curve(), 100_000
    tracemalloc.start()
    for start in range(0, count, 1000):
        curve.extend(range(start, start + 1000), [1.0] * 1000, np.arange(1000.0) + start)
        curve.draw(whole(curve), 500, 0.6)
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*plots*")])
    tracemalloc.stop()
    assert 32 <= sum(each.size for each in held.traces) / count <= 41
