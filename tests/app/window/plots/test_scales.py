"""An axis's labels tell its ticks apart."""

import pytest

from rlfleet.app.window.plots.scales import number_ticks


def test_large_round_numbers_are_short():
    assert [text for _, text in number_ticks(0, 1e6, 2)] == ["0", "0.5M", "1M"]


@pytest.mark.parametrize("low", [0, 999_990, 86_093_900, 4_000_000_000, 950_000_000_000])
def test_each_label_is_its_ticks_value_however_far_it_is_zoomed_in(low):
    for width in (10**power * factor for power in range(1, 10) for factor in (1, 3)):
        for value, text in number_ticks(low, low + width, 6, least_spacing=1):
            unit = {"k": 1e3, "M": 1e6, "G": 1e9}.get(text[-1], 1)
            assert round(float(text.rstrip("kMG").replace(",", "")) * unit) == value, text
