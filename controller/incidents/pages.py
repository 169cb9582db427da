"""Hands out a run's incidents by pages, and afterwards only those that are new or have changed."""

import os
from bisect import bisect_right
from dataclasses import dataclass, field

from ..stored.database import is_row_number
from ..views import Incident, IncidentPage

_PAGE = 200


@dataclass(frozen=True)
class Ledger:
    """A cursor names the ledger, the revision that its holder saw, and how many it has."""

    incidents: list[Incident] = field(default_factory=list)
    # For each, the revision since which it and all before it are as they are now.
    since: list[int] = field(default_factory=list)
    revision: int = 0
    name: str = field(default_factory=lambda: os.urandom(6).hex())

    def revised(self, incidents: list[Incident]) -> "Ledger":
        pairs = zip(self.incidents, incidents, strict=False)
        unequal = (at for at, (old, new) in enumerate(pairs) if old != new)
        same = next(unequal, min(len(self.incidents), len(incidents)))
        since = self.since[:same] + [self.revision + 1] * (len(incidents) - same)
        return Ledger(incidents, since, self.revision + 1, self.name)

    def is_amid(self, cursor: str) -> bool:
        """Whether its holder is still turning the pages of this very revision."""
        revision, count = self._read(cursor)
        return revision == self.revision and count < len(self.incidents)

    def page(self, cursor: str) -> IncidentPage:
        revision, count = self._read(cursor)
        keep = min(count, bisect_right(self.since, revision))
        end = min(keep + _PAGE, len(self.incidents))
        return {
            "keep": keep,
            "incidents": self.incidents[keep:end],
            "cursor": f"{self.name}-{self.revision}-{end}",
            "more": end < len(self.incidents),
        }

    def _read(self, cursor: str) -> tuple[int, int]:
        """One of another run or controller, or nonsense, stands for having none."""
        match cursor.split("-"):
            case [self.name, revision, count] if is_row_number(revision) and is_row_number(count):
                return int(revision), int(count)
        return -1, 0
