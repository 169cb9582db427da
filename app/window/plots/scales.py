"""Where values lie on a plot's axes, and which of them are labelled."""

import math
import time
from dataclasses import dataclass

import numpy as np

from .envelope import Numbers

Ticks = list[tuple[float, str]]

_DAY = 86_400
_DURATIONS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)
_PADDING = 0.06
_FARTHEST = 1e6  # pixels; Qt's painter overflows not far beyond


@dataclass(frozen=True)
class Scale:
    """From values to pixels. A logarithmic one puts zero and what is below it at its `start`."""

    low: float
    high: float
    start: float
    end: float
    is_logarithmic: bool = False

    @classmethod
    def around(cls, values: Numbers, start: float, end: float, is_logarithmic: bool) -> "Scale":
        values = np.log10(values[values > 0]) if is_logarithmic else values[~np.isnan(values)]
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        room = (high - low) * _PADDING
        if high - low <= max(abs(high) * 1e-9, 1e-290):  # one value, but for rounding
            room = 0.5 if is_logarithmic or abs(high) < 1e-280 else abs(high) / 10
        low, high = low - room, high + room
        if is_logarithmic:
            low, high = 10 ** max(low, -300), 10 ** max(high, -299)
        return cls(low, high, start, end, is_logarithmic)

    def pixels(self, values: Numbers) -> Numbers:
        low, high = self._ends
        if self.is_logarithmic:
            values = np.log10(np.where(values <= 0, self.low, values))
        with np.errstate(over="ignore"):
            pixels = self.start + (values - low) / (high - low) * (self.end - self.start)
        return pixels.clip(-_FARTHEST, _FARTHEST)

    def pixel(self, value: float) -> float:
        return float(self.pixels(np.array([value]))[0])

    def value(self, pixel: float) -> float:
        low, high = self._ends
        value = low + (pixel - self.start) / (self.end - self.start) * (high - low)
        return 10 ** min(value, 300) if self.is_logarithmic else value

    @property
    def _ends(self) -> tuple[float, float]:
        ends = self.low, self.high
        return (math.log10(self.low), math.log10(self.high)) if self.is_logarithmic else ends


def number_ticks(low: float, high: float, most: int, least_spacing: float = 0) -> Ticks:
    """250000 is written as 250k, with as many digits as tell the ticks apart."""
    spacing = max(_round_up((high - low) / max(most, 2)), least_spacing)
    values = _multiples(low, high, spacing)
    largest = max(map(abs, values), default=0)
    for unit, suffix in [(1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if unit <= largest < min(1e12, 1e5 * spacing) and spacing >= unit / 100:
            return [(value, f"{value / unit:.6g}{suffix}" if value else "0") for value in values]
    return [(value, f"{value:,.12g}") for value in values]


def logarithmic_ticks(low: float, high: float, most: int) -> Ticks:
    decades = math.log10(high) - math.log10(low)
    if decades < 1:
        return [tick for tick in number_ticks(low, high, most) if tick[0] > 0]
    stride = math.ceil(decades / max(most, 2))
    factors = (1, 2, 5) if 3 * decades <= most else (1, 3) if decades <= max(most / 2, 2) else (1,)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    values = [each * 10.0**power for power in powers if not power % stride for each in factors]
    return [(value, f"{value:g}") for value in values if low <= value <= high]


def time_ticks(low: float, high: float, most: int, started: float | None) -> Ticks:
    """By this PC's clock if `started` is known, and otherwise as the time since the start."""
    least = (high - low) / max(most, 2)
    days = _DAY * math.ceil(_round_up(max(least / _DAY, 1)))
    spacing = next((each for each in _DURATIONS if each >= least), days)
    if started is None:
        return [(each, duration(each)) for each in _multiples(max(low, 0), high, spacing)]
    shift = started + _local(started + low).tm_gmtoff
    form = "%H:%M:%S" if spacing < 60 else "%H:%M" if high - low < _DAY else "%a %H:%M"
    form = "%d %b" if spacing >= _DAY else form
    values = [each - shift for each in _multiples(low + shift, high + shift, spacing)]
    return [(each, time.strftime(form, _local(round(started + each)))) for each in values]


def duration(seconds: float) -> str:
    """Such as "0", "45s", "1m 30s" or "2d 6h"."""
    rest, parts = round(seconds), []
    for unit, size in [("d", _DAY), ("h", 3600), ("m", 60), ("s", 1)]:
        count, rest = divmod(rest, size)
        parts += [f"{count}{unit}"] if count else []
    return " ".join(parts) or "0"


def clock(moment: float) -> str:
    return time.strftime("%a %H:%M:%S", _local(moment))


def _local(moment: float) -> time.struct_time:
    """Windows has no local time before 1970 or after 3000."""
    return time.localtime(min(max(moment, _DAY), 3e10))


def _round_up(spacing: float) -> float:
    power = 10.0 ** math.floor(math.log10(spacing))
    return next(each * power for each in (1, 2, 5, 10, 20) if each * power >= spacing)


def _multiples(low: float, high: float, spacing: float) -> list[float]:
    counts = range(math.ceil(low / spacing), math.floor(high / spacing) + 1)
    return [count * spacing for count in counts]
