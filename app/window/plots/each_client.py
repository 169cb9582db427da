"""Decides what the plot of each client's reward shows, and says who lags."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ... import wording
from .client_rewards import ClientRewards
from .curve import Axis, Drawing, Stretch
from .envelope import Numbers
from .picture import Line, Picture, Reading
from .scales import duration
from .source import Source
from .subjects import Subject, when

_MOST_NAMED = 6
_MOST_POINTS = 8000  # of all the lines together
_PIXELS_FOR_A_MEAN = 5


class EachClient(Subject):
    """It is always by time, since each client counts steps of its own."""

    def __bool__(self) -> bool:
        return bool(self._first and self._first.client_rewards)

    @property
    def axis(self) -> Axis:
        return "time"

    @property
    def caption(self) -> str:
        return verdict(self._rewards) if self else ""

    def picture(self, width: int, sharpness: float = 1) -> Picture:
        assert self._first
        source, stretch, rewards = self._first, self._gaze.stretch(self.whole), self._rewards
        names = [each.name for each in rewards.clients]
        most = min(width // _PIXELS_FOR_A_MEAN, max(_MOST_POINTS // len(names), 20))
        most = max(int(most * (1 - 0.9 * self._choices.smoothing)), 8)
        times, means, extremes = rewards.means(stretch.low, stretch.high, most)

        def line(label: str, look: int | None, rows: list[int]) -> Line:
            read = partial(_read, source, [names[row] for row in rows], times, means[rows])
            return Line(label, look, Drawing(_joined(times, means[rows])), read)

        lagging = [each.row for each in rewards.standings.laggards]
        named = list(range(len(names))) if len(names) <= _MOST_NAMED else lagging[:_MOST_NAMED]
        lines = [
            line(names[row] + (" (lags)" if row in lagging else ""), look, [row])
            for look, row in enumerate(named, len(names) > _MOST_NAMED)
        ]
        if rest := [row for row in range(len(names)) if row not in named]:
            lines.append(line(wording.count(len(rest), "other" if named else "client"), None, rest))
        band = np.vstack([times, extremes])[:, ~np.isnan(extremes[0])]
        return replace(self._picture_of(lines, stretch, width, source.started), band=band)

    @property
    def _rewards(self) -> ClientRewards:
        assert self._first
        assert self._first.client_rewards
        return self._first.client_rewards

    def _ends(self) -> Iterator[float]:
        return iter(self._rewards.span)


def verdict(rewards: ClientRewards) -> str:
    """A host is named if all its clients lag, and no others."""
    (typical, laggards), clients = rewards.standings, rewards.clients
    usual = wording.number(typical)
    if not laggards:
        return f"{usual} lately" if len(clients) == 1 else f"None lags: {usual} lately"
    worst = laggards[0]
    who, host = clients[worst.row].name, clients[worst.row].host
    its = {row for row, client in enumerate(clients) if client.host == host}
    is_the_host = len(its) > 1 and its == {each.row for each in laggards}
    who = f"Host {host}" if is_the_host else who
    more = f", and {len(laggards) - 1} more" if len(laggards) > 1 and not is_the_host else ""
    if math.isnan(worst.recent):
        return f"{who} has told none for {duration(worst.silence)}{more}"
    return f"{who} lags: {wording.number(worst.recent)} against {usual}{more}"


def _joined(times: Numbers, means: Numbers) -> Numbers:
    """One line after another. A stretch in which no episode ended is no gap."""
    ends = np.full((len(means), 1), np.nan)
    places = np.tile(np.append(times, times[-1]), (len(means), 1))
    kept = np.hstack([~np.isnan(means), np.isnan(ends)])
    return np.vstack([places[kept], np.hstack([means, ends])[kept]])


def _read(
    source: Source,
    names: list[str],
    times: Numbers,
    means: Numbers,
    around: Stretch,
    towards: float,
) -> Reading | None:
    """Of a crowd, the one nearest the pointer, or else the lowest."""
    columns = np.flatnonzero(~np.isnan(means).all(axis=0))
    if not columns.size:
        return None
    column = columns[np.abs(times[columns] - (around.low + around.high) / 2).argmin()]
    values, time = means[:, column], float(times[column])
    row = int(np.nanargmin(values if math.isnan(towards) else np.abs(values - towards)))
    return Reading(names[row], time, float(values[row]), float(values[row]), when(source, time))
