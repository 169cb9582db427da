"""Gives the turn for a planned restart to one client of each group at a time, across hosts."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from ...launchers.agent.statement import ProcessSpec


class Turns:
    """Nothing is stored: agents say who wants a turn and who has taken one."""

    def __init__(self) -> None:
        self.holders: set[str] = set()
        self._queue: dict[str, None] = {}  # the longest wait first

    def hand_out(
        self, specs: Iterable[ProcessSpec], view_of: Callable[[ProcessSpec], dict[str, Any]]
    ) -> bool:
        """True if the holders changed. A client of which nothing is known loses its turn."""
        groups: defaultdict[str | None, dict[str, str]] = defaultdict(dict)
        for spec in specs:
            if turn := view_of(spec).get("turn"):
                groups[spec.group][spec.name] = turn
        everyone = (pair for turns in groups.values() for pair in turns.items())
        wanting = dict.fromkeys(name for name, turn in everyone if turn == "wanted")
        self._queue = dict.fromkeys([*(name for name in self._queue if name in wanting), *wanting])
        holders: set[str] = set()
        for turns in groups.values():
            if "taken" not in turns.values():
                holders.add(next(name for name in self._queue if name in turns))
        before, self.holders = self.holders, holders
        return holders != before
