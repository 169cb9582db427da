"""Figures, as people read them."""

import pytest

from rlfleet.app import wording


@pytest.mark.parametrize(
    ("word", "value", "words"),
    [
        (wording.age, None, "-"),
        (wording.age, -0.01, "0.0 s"),
        (wording.age, 0.44, "0.4 s"),
        (wording.age, 9.99, "10 s"),
        (wording.age, 59.7, "1 min 0 s"),
        (wording.age, 7830, "2 h 10 min"),
        (wording.age, 7 * 86400 + 3600, "7 d 1 h"),
        (wording.size, 0, "0 B"),
        (wording.size, 1023, "1.0 KiB"),
        (wording.size, 340 * 2**20, "340 MiB"),
        (wording.size, 3 * 2**29, "1.5 GiB"),
        (wording.percent, 187.4, "187%"),
        (wording.latency, 0.84, "0.8 ms"),
        (wording.latency, 35.2, "35 ms"),
        (wording.latency, 999.9, "1.0 s"),
        (wording.number, 0.693147, "0.6931"),
        (wording.number, -123456.7, "-123,457"),
        (wording.point, (12000, None), "NaN at step 12,000"),
        (wording.health, {"state": "healthy", "latency_ms": 2}, "healthy, 2.0 ms"),
        (wording.health, {"state": "missing", "latency_ms": 2}, "not answering"),
    ],
)
def test_figures_are_rounded_into_the_unit_that_suits_them(word, value, words):
    assert word(value) == words
