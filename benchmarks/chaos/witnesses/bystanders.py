"""No process ends but by a fault."""

from collections import Counter
from collections.abc import Iterator, Set

from ..census import Resident


class Bystanders:
    def __init__(self) -> None:
        self._known: set[Resident] = set()

    def look(self, residents: list[Resident], doomed: Set[Resident] = frozenset()) -> Iterator[str]:
        """`doomed` are those whom a fault has cost since the last look."""
        for each in sorted(self._known - doomed - {*residents}):
            yield f"bystanders: {each} ended for no reason"
        # Of two daemons that start at once, one leaves.
        counts = Counter(each.post for each in residents)
        self._known = {each for each in residents if counts[each.post] == 1}
